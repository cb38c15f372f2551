"""Find the patterns of a corpus that states none: the plain ones, or else a refusal."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from recognizer.corpora.choice import Evidence, Parted, choose, refines
from recognizer.corpora.likeness import is_sitting
from recognizer.corpora.parts import part_named
from recognizer.corpora.readings import FILLERS, USUAL_SHARE, Reading, by_folder, by_name
from recognizer.corpora.takes import is_added_take
from recognizer.errors import CorpusError
from recognizer.wording import some

# Names that say "audio is kept here". One that holds them among other words, as "open files" and
# speech_commands_v2 do, may still be a word.
STORAGE = "audios?|clips|commands|corpus|data|datasets?|digits|files|keywords|recordings|samples"
STORAGE += "|sounds|speech|takes|wavs?|words"
CONTAINER = re.compile(rf"((my|our|all|raw|voice|{STORAGE})[\W_\d]*)*({STORAGE})[\W_\d]*", re.I)
CONTAINER_HINT = re.compile(rf"(^|[\W_])({STORAGE})($|[\W_\d])", re.I)
NOHASH_NAME = re.compile(r"[^/_]+_nohash_\d+")
# In lights_on_1, the middle is no speaker. In other languages, only the sound can tell.
PARTICLES = {"on", "off", "up", "down", "in", "out", "left", "right", "open", "close", "stop"}
SAMPLE_PATHS = 1000  # The readings are compared on so many.
MOST_SHOWN = 5


class Ambiguous(CorpusError):
    """The names allow several readings, and the sound does not settle which."""


def _folder(path: str, level: int) -> str | None:
    parts = path.split("/")
    return parts[level] if len(parts) > level + 1 else None


def _is_plausible(reading: Reading) -> bool:
    return len(reading.words) > 1 and reading.repeats


def _is_generic(name: str) -> bool:
    """Whether a name, such as take or recordings, would suit any audio."""
    return bool(FILLERS.fullmatch(name) or CONTAINER.fullmatch(name))


class Guesser:
    """Reads paths below ``root``, which have no suffix. ``locate`` gives each one's file."""

    def __init__(self, root: str, locate: Callable[[str], str]) -> None:
        self.root, self.locate = root, locate

    def readings(self, paths: Sequence[str], level: int = 0) -> list[Reading]:
        """Read paths whose first ``level`` folders are known to be no words."""
        if len(paths) > SAMPLE_PATHS:
            paths = _sample(paths)
        loose = [path for path in paths if _folder(path, level) is None]
        # Our own takes lie in their word's folder, so they neither need a guess nor sway one.
        added = [p for p in paths if p.count("/") == level + 1 and is_added_take(p)]
        foldered = sorted(set(paths) - {*loose, *added})
        try:
            found = self._in_folders(foldered, level) if foldered else []
        except Ambiguous:
            if len(foldered) > (1 - USUAL_SHARE) * len(paths) or not loose:
                raise
            found = []  # A few folders beside a flat corpus are strays, or are counted.
        if added and not found:
            found = [by_folder(added, level, level)]
        return found + (self._loose(loose, level, len(paths) - len(loose)) if loose else [])

    def _in_folders(self, paths: list[str], level: int) -> list[Reading]:
        if inside := _wrapped(paths, level):
            rest = sorted(set(paths) - set(inside))
            return self.readings(inside, level + 1) + (self.readings(rest, level) if rest else [])
        usual = by_folder(paths, level, level)
        if all(NOHASH_NAME.fullmatch(path.split("/", level + 1)[-1]) for path in paths):
            return [usual]  # Speech Commands marks what each part of its names is.
        deeper = range(level + 1, max(path.count("/") for path in paths))
        others = [*(by_folder(paths, at, level) for at in deeper), *by_name(paths, level)]
        alone = len(usual.words) == 1
        offers = [r for r in others if _is_plausible(r) or (alone and r.is_lettered)]
        rivals = [rival for rival in offers if not refines(usual, rival)]
        evidence = Evidence([usual, *rivals], self.locate)
        partings = {evidence.parted_by(usual, r) for r in rivals if alone and r.repeats}
        is_hinted = CONTAINER_HINT.search(min(usual.words))
        if Parted.WORDS in partings or (is_hinted and Parted.PHRASES in partings):
            return self.readings(paths, level + 1)
        # A lone audio/ only holds takes, whatever they sound like.
        is_storage = alone and CONTAINER.fullmatch(min(usual.words)) and not _echoes(paths, level)
        chosen = choose(None if is_storage else usual, evidence)
        if not chosen or len(chosen.names) < USUAL_SHARE * len(paths):
            raise self._refusal([usual, *offers], len(paths))
        self._refuse_speakers(chosen, others)
        return [chosen]

    def _refuse_speakers(self, chosen: Reading, readings: list[Reading]) -> None:
        """In ann/jarvis/1 and bo/jarvis/1, the part that never changes may be the only word."""
        for lone in readings:
            word, *more = lone.words or [""]
            is_word = lone.is_lettered and not _is_generic(word)
            evidence = Evidence([chosen, lone], self.locate)
            if is_word and not more and evidence.are_speakers(chosen, lone):
                raise self._refusal([lone, chosen], len(chosen.names))

    def _loose(self, paths: list[str], level: int, others: int) -> list[Reading]:
        """Read the files that lie beside ``others`` takes in folders."""
        readings = by_name(paths, level)
        rivals = [r for r in readings if _is_plausible(r) or r.is_flat]
        rivals += [r for r in readings if r.is_lettered and r not in rivals]
        usual = _usual_name(rivals)
        # Beside word folders, one name that fits is chance, and a long recording is their source.
        if others and (
            not any(_is_plausible(r) or (r.is_flat and len(r.names) > 1) for r in rivals)
            or is_sitting(self.locate(paths[0]))
        ):
            return []
        contenders = [r for r in rivals if _is_plausible(r) or r is usual]
        chosen = choose(usual, Evidence(contenders, self.locate))
        if chosen and not _has_particles(chosen):
            self._refuse_speakers(chosen, readings)
            return [chosen]
        if others > len(paths) or not rivals:
            return []
        raise self._refusal(rivals, len(paths))

    def _refusal(self, readings: Sequence[Reading], takes: int) -> Ambiguous:
        evidence = Evidence(readings, self.locate)
        ranked = sorted(
            readings,
            key=lambda r: (not r.repeats, not r.is_lettered, -round(evidence.contrast(r), 2)),
        )
        cause = "the names do not settle what the words are"
        if all(map(evidence.is_medley, readings)):
            cause = "takes that are named alike do not sound like one word"
        offers = [
            f"--pattern '{reading.pattern}' gives {some(reading.words, 6)}"
            + (
                f" from {len(reading.names) / takes:.0%} of the takes"
                * (len(reading.names) < takes)
            )
            for reading in ranked[:MOST_SHOWN]
        ]
        return Ambiguous(f"{self.root}: {cause}; give a pattern or a manifest: {'; '.join(offers)}")


def _wrapped(paths: list[str], level: int) -> list[str]:
    """Return the paths in folders, such as data/ or train/, that by their names hold words."""
    folders = {str(_folder(path, level)) for path in paths}
    parts = {name for name in folders if part_named(name)}
    only_folders = len(folders) == 1 and all(_folder(path, level + 1) for path in paths)
    if only_folders and _wrapped(paths, level + 1):
        return paths
    if not parts and not (len(folders) == 1 and CONTAINER.fullmatch(min(folders))):
        return []
    inside = [path for path in paths if _folder(path, level) in (parts or folders)]
    rest = set(paths) - set(inside)
    # Beside car/ann/1.wav, train/ann/1.wav is a word.
    if {path.count("/") for path in inside} & {path.count("/") for path in rest}:
        return []
    below = {_folder(path, level + 1) for path in inside} - {None}
    if below:
        return inside if not rest or len(parts) > 1 or below & folders else []
    named = [r for r in by_name(inside, level + 1) if _is_plausible(r) or r.is_flat]
    if any(set(reading.words) <= folders for reading in named) or _echoes(inside, level):
        return []
    return inside if any(reading.is_lettered or reading.is_flat for reading in named) else []


def _echoes(paths: Iterable[str], level: int) -> bool:
    """Whether most files are named after their folder, as in data/data_1.wav."""
    named = [path.rpartition("/")[2].startswith(f"{_folder(path, level)}") for path in paths]
    return 2 * sum(named) > len(named)


def _has_particles(reading: Reading) -> bool:
    return any(str(name.speaker).lower() in PARTICLES for name in reading.names.values())


def _usual_name(readings: list[Reading]) -> Reading | None:
    """Return the flat layout, or else the only reading whose words look like words."""
    most = max((len(reading.names) for reading in readings if reading.repeats), default=0)
    for reading in readings:
        if reading.is_flat and len(reading.names) >= 0.9 * most:
            word, *more = reading.words
            return reading if more or not _is_generic(word) else None
    lettered = [r for r in readings if r.is_lettered and len(r.words) > 1]
    lettered = [r for r in lettered if r.repeats] or [r for r in lettered if "{take}" in r.pattern]
    return lettered[0] if len(lettered) == 1 else None


def _sample(paths: Sequence[str]) -> list[str]:
    """Thin the paths evenly, but keep some of every depth."""
    kinds = Counter(path.count("/") for path in paths)
    shuffled = sorted(paths, key=lambda path: zlib.crc32(path.encode(errors="replace")))
    room = {kind: max(SAMPLE_PATHS * count // len(paths), 100) for kind, count in kinds.items()}
    kept = []
    for path in shuffled:
        room[kind := path.count("/")] -= 1
        if room[kind] >= 0:
            kept.append(path)
    return sorted(kept)
