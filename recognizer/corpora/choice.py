"""Choose among the readings of a corpus's names by how its takes sound, or refuse to guess.

The limits were set on small corpora drawn from the three training sets: see
scripts/measure_layouts.py.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import cached_property

import numpy as np

from recognizer.corpora.likeness import Likeness, Sounds
from recognizer.corpora.readings import Reading

WHOLE_CORPUS = 60  # Up to so many takes are all heard.
ANCHORS = 20  # Or else so many, each with a partner that shares its word in each reading.

# Where two readings cross, as words and speakers do, the lead of one's pairs over the other's.
CLEAR_LEAD = 0.08
CHANCE_LEAD = 0.3  # Over the root of the takes compared.
SHARED_PART = 0.07  # How much nearer two phrases are for a shared word. A voice gives 0.04.
SHARED_ROOM = 1.6  # But takes that also share their background share a speaker.
# Where one reading parts the takes of another's word, the likeness of those parts.
NO_DIFFERENCE = 0.05  # From that of the takes within them.
VOICES_WORST, PHRASES_WORST = 1.1, 1.19
PHRASES_DISTANCE, MANY_WORDS_DISTANCE, WORDS_DISTANCE = 1.05, 1.12, 1.16
OTHER_ROOM = 2.0  # One person's words share their background, and two people's takes seldom do.
MEDLEY_TAKES, MEDLEY_CONTRAST = 12, 0.16  # With fewer takes, a bad one or two would decide.


class Parted(Enum):
    """What differs between the parts that a finer reading makes of a word's takes."""

    UNHEARD = auto()  # No pair of them holds speech.
    NOTHING = auto()
    VOICES = auto()
    UNCLEAR = auto()
    PHRASES = auto()  # Some of what is said.
    WORDS = auto()


class Evidence:
    """Compares readings on a sample of the takes, which is read only if a question needs it."""

    def __init__(self, readings: Sequence[Reading], locate: Callable[[str], str]) -> None:
        self.readings, self._locate = readings, locate

    @cached_property
    def _paths(self) -> list[str]:
        paths = sorted({path for reading in self.readings for path in reading.names})
        if len(paths) <= WHOLE_CORPUS:
            return paths
        rng, chosen = np.random.default_rng(0), set()
        paths = [paths[at] for at in rng.permutation(len(paths))]
        for reading in self.readings:
            covered, of_word = [path for path in paths if path in reading.names], defaultdict(list)
            for path in covered:
                of_word[reading.names[path].word].append(path)
            for path in covered[:ANCHORS]:
                partners = of_word[reading.names[path].word]
                chosen |= {path, partners[rng.integers(len(partners))]}
        return sorted(chosen)

    @cached_property
    def _sounds(self) -> Sounds:
        return Sounds([self._locate(path) for path in self._paths])

    def _pairs(self, a: Reading, b: Reading) -> tuple[np.ndarray, np.ndarray]:
        """Mark the pairs that each reading calls one word, of the takes that both can read."""
        both = np.array([path in a.names and path in b.names for path in self._paths])
        labels = (np.array([r.names.get(p, ("",))[0] for p in self._paths]) for r in (a, b))
        first, second = ((own == own[:, None]) & both & both[:, None] for own in labels)
        return first, second

    def _within(self, reading: Reading) -> Likeness | None:
        return self._sounds.compare(self._pairs(reading, reading)[0])

    def contrast(self, reading: Reading) -> float:
        """Return how much nearer the takes of one word are than those of two. 0 if unheard."""
        same = self._pairs(reading, reading)[0]
        covered = np.diagonal(same)
        within = self._within(reading)
        across = self._sounds.compare(covered & covered[:, None] & ~same)
        return across.distance - within.distance if within and across else 0

    def is_medley(self, reading: Reading) -> bool:
        """Whether its "words" each hold many, as a speaker's folder of unlabelled takes does."""
        within = self._within(reading)
        if not within or within.takes < MEDLEY_TAKES or within.distance < PHRASES_DISTANCE:
            return False
        return self.contrast(reading) < MEDLEY_CONTRAST

    def lead(self, a: Reading, b: Reading) -> tuple[float, float]:
        """Return how much better the pairs of only ``a`` align than those of only ``b``.

        The second number is what chance alone could give.
        """
        in_a, in_b = self._pairs(a, b)
        own, other = self._sounds.compare(in_a & ~in_b), self._sounds.compare(in_b & ~in_a)
        if not own or not other:
            return 0, np.inf
        lead = other.distance - own.distance
        return lead, CHANCE_LEAD / np.sqrt(min(own.takes, other.takes))

    def also_aligns(self, a: Reading, b: Reading) -> bool:
        """Whether takes that only ``b`` joins are alike too, as lights_on and fan_on are."""
        in_a, in_b = self._pairs(a, b)
        covered = np.diagonal(in_a)
        neither = covered & covered[:, None] & ~in_a & ~in_b
        joined, apart = self._sounds.compare(in_b & ~in_a), self._sounds.compare(neither)
        own = self._sounds.compare(in_a & ~in_b)
        if not (own and joined and apart) or own.room > SHARED_ROOM * joined.room:
            return False
        return apart.distance - joined.distance > SHARED_PART

    def parted_by(self, coarse: Reading, fine: Reading) -> Parted:
        in_coarse, in_fine = self._pairs(coarse, fine)
        across, within = self._sounds.compare(in_coarse & ~in_fine), self._sounds.compare(in_fine)
        if not across:
            return Parted.UNHEARD
        if within and across.worst - within.worst < NO_DIFFERENCE:
            return Parted.NOTHING
        other_room = within is not None and across.room > OTHER_ROOM * within.room
        # Two parts may differ by chance, but many do not.
        least = MANY_WORDS_DISTANCE if len(fine.words) > 3 else WORDS_DISTANCE
        if across.distance > least and not (other_room and len(fine.words) < 3):
            return Parted.WORDS
        if across.distance > PHRASES_DISTANCE or (across.worst > PHRASES_WORST and not other_room):
            return Parted.PHRASES
        return Parted.VOICES if across.worst < VOICES_WORST or other_room else Parted.UNCLEAR

    def are_speakers(self, reading: Reading, one_word: Reading) -> bool:
        """Whether a reading's words are only the people who say the other's single word."""
        if len(reading.words) < 2 or _are_phrases(reading):
            return False
        parted = self.parted_by(one_word, reading)
        return parted is Parted.VOICES or (parted is Parted.UNCLEAR and len(reading.words) > 2)


def refines(fine: Reading, coarse: Reading) -> bool:
    """Whether no word of ``fine`` has takes of two words of ``coarse``."""
    pairs = {(n.word, coarse.names[p].word) for p, n in fine.names.items() if p in coarse.names}
    return len(pairs) == len(dict(pairs))


def _speaks_against(rival: Reading, usual: Reading, evidence: Evidence) -> bool:
    """Whether, going by the sound, a rival casts doubt on the reading that the names suggest."""
    if refines(usual, rival):
        return False
    if not refines(rival, usual):
        lead, chance = evidence.lead(usual, rival)
        if not rival.is_lettered:
            return lead < -chance
        return lead < 0 or (usual.is_flat and evidence.also_aligns(usual, rival))
    if _shares_speakers(usual) or (not rival.is_lettered and len(usual.words) > 1):
        return False
    parted = evidence.parted_by(usual, rival)
    if parted in (Parted.PHRASES, Parted.WORDS):
        return True
    if not rival.is_lettered or parted is Parted.UNHEARD:
        return False
    if len(usual.words) > 1:
        return usual.is_flat or (rival.level is not None and _are_phrases(rival))
    # Two words may well be as alike as two voices. Three seldom all are.
    doubtful = parted is Parted.UNCLEAR and len(rival.words) < 3
    return doubtful or (rival.level is not None and _are_phrases(rival))


def _are_phrases(reading: Reading) -> bool:
    """Whether words share a part, as "lights on" and "lights off" do, unlike people."""
    parts = [set(re.findall(r"[^\W\d_]{2,}", word)) for word in reading.words]
    tokens = [token for own in parts if len(own) > 1 for token in own]
    return len(set(tokens)) < len(tokens)


def _shares_speakers(reading: Reading) -> bool:
    """Whether its speakers say several words, unlike those of turn_on_1 and volume_up_1."""
    said = {name for name in reading.names.values() if name.speaker}
    return len(said) >= 1.5 * len({name.speaker for name in said}) > 0


def _beats(reading: Reading, rival: Reading, evidence: Evidence) -> bool:
    finer, coarser = refines(reading, rival), refines(rival, reading)
    if finer and coarser:
        return False  # The sound cannot tell how a word is spelled.
    if finer:
        return evidence.parted_by(rival, reading) is Parted.WORDS
    if coarser:
        harmless = not rival.is_lettered or _shares_speakers(reading)
        return harmless or evidence.parted_by(reading, rival) is Parted.VOICES
    lead, chance = evidence.lead(reading, rival)
    return lead > max(CLEAR_LEAD, chance) and not evidence.also_aligns(reading, rival)


def choose(usual: Reading | None, evidence: Evidence) -> Reading | None:
    """Return the usual reading unless the sound objects, or else one that beats every other."""
    readings = evidence.readings
    if usual and not any(_speaks_against(r, usual, evidence) for r in readings if r is not usual):
        return None if evidence.is_medley(usual) else usual
    for reading in readings:
        rivals = [rival for rival in readings if rival is not reading]
        if rivals and len(reading.words) > 1 and all(_beats(reading, r, evidence) for r in rivals):
            return reading
    return None
