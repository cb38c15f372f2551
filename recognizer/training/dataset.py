"""Read a corpus once into chunks of trimmed band power, which stay with the workers."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median_high
from typing import Any, NamedTuple

import numpy as np

from recognizer import audio
from recognizer.corpora import Utterance
from recognizer.errors import AudioError
from recognizer.features.endpoints import FAULTS, Speech, find_speech
from recognizer.features.filterbank import Filterbank
from recognizer.features.settings import HIGHEST_CHOSEN_RATE, FrontEnd
from recognizer.features.spectra import Spectrum, spectra
from recognizer.parallel import Progress, Workers, no_progress
from recognizer.recognition.clips import read_clip
from recognizer.recognition.model import Recognizer
from recognizer.recognition.results import Result
from recognizer.training.pretrained import voice_finder
from recognizer.wording import counted

CHUNK_CLIPS = 320
SHARD_CHUNKS = 16  # A shard is a random sample of the corpus that one task can hold.
NOISE_PIECES = 30  # The seconds that are used of one long noise recording.
NOISE_LABELS = ("_silence_", "_background_noise_")
LONGEST_WORD_SECONDS = 15  # A longer one would take minutes to train, and then never be heard.
TOO_LONG = (
    f"holds over {LONGEST_WORD_SECONDS} s of sound, the limit for a word or phrase; "
    "`split` cuts a recording of many takes"
)
NARROW_SHARE = 0.1  # Of the takes: so many may have a lower rate than the model.

Crop = Callable[[Spectrum], Spectrum]


class Chunk(NamedTuple):
    """Clips in the order of their words. A long noise recording gives several clips."""

    speech: Speech
    takes: np.ndarray  # Each clip's index among the utterances.
    rates: np.ndarray  # Of each clip's recording; 0 if it could not be read.
    errors: dict[int, str]  # By take; such a take's clip is an empty stand-in.
    fingerprints: np.ndarray  # Of each clip's recording.

    @property
    def nbytes(self) -> int:
        return self.speech.power.nbytes


@dataclass(frozen=True)
class Dataset:
    """A corpus, read. Each array has one entry for each utterance."""

    utterances: Sequence[Utterance]
    filterbank: Filterbank
    workers: Workers
    chunks: list[Any]  # Handles of Chunks, shard after shard.
    members: list[np.ndarray]  # Each chunk's takes.
    shards: list[int]  # Each chunk's shard.
    errors: dict[int, str]  # Why a take could not be read.
    faults: dict[int, str]  # Why a take cannot be its word.
    frames: np.ndarray  # Of the clearly loud part.
    pause_seconds: np.ndarray
    fingerprints: np.ndarray  # Equal for copies of one recording.
    rates: np.ndarray  # Of the recordings; 0 for one that could not be read.

    @property
    def front_end(self) -> FrontEnd:
        return self.filterbank.front_end

    def notes(self) -> list[str]:
        """Say if some takes lack a part of the model's band."""
        narrow = np.flatnonzero((self.rates > 0) & (self.rates < self.front_end.rate))
        return [
            f"the model is for {self.front_end.rate} Hz, and has {counted(len(narrow), 'take')} "
            f"at a lower rate, such as {self.utterances[take].path}"
            for take in narrow[:1]
        ]

    def problem(self, take: int) -> str | None:
        """Return the line that says why a take is unusable, if it is."""
        if take in self.faults:
            return f"{self.utterances[take].path}: {self.faults[take]}"
        return self.errors.get(take)

    def recognize(self, model: Recognizer, takes: Sequence[int]) -> list[Result]:
        """Recognize some takes without reading them again. The front ends must be the same."""
        wanted = np.zeros(len(self.utterances), bool)
        wanted[list(takes)] = True
        found: dict[int, Result] = {}
        for results in self.workers.map(_recognize, self.chunks, model, wanted):
            found.update(results)
        for take, error in self.errors.items():
            found[take] = Result(error=error)
        return [replace(found[take], path=self.utterances[take].path) for take in takes]


def _recognize(chunk: Chunk, model: Recognizer, wanted: np.ndarray) -> dict[int, Result]:
    clips = np.flatnonzero(wanted[chunk.takes])
    results = model.decide(chunk.speech.select(clips)) if len(clips) else []
    return dict(zip(chunk.takes[clips].tolist(), results, strict=True))


def _pieces(whole: Spectrum, front_end: FrontEnd) -> list[Spectrum]:
    count = max(round(len(whole.power) * front_end.frame_seconds), 1)
    parts = np.array_split(whole.power, count)[:: -(-count // NOISE_PIECES)]
    return [whole._replace(power=part) for part in parts]


def _fingerprint(samples: np.ndarray) -> int:
    """Hash the length and about 256 samples: the same on any machine, in any lossless format."""
    spread = samples[:: len(samples) // 256 | 1].tobytes()
    digest = hashlib.blake2b(spread, digest_size=8, salt=len(samples).to_bytes(8)).digest()
    return int.from_bytes(digest, signed=True)


def _read(takes: list[tuple[int, Utterance]], filterbank: Filterbank, crop: Crop | None) -> Chunk:
    front_end, crop = filterbank.front_end, crop or voice_finder(filterbank).cropped
    errors, rates, prints = {}, [], []

    def recordings() -> Iterator[audio.Audio]:
        for index, take in takes:
            try:
                recording = read_clip(take)
            except AudioError as error:
                errors[index] = str(error)
                recording = audio.Audio(np.zeros(1, np.float32), front_end.rate)
            rates.append(0 if index in errors else recording.rate)
            prints.append(_fingerprint(recording.samples))
            yield recording

    pieces = [
        _pieces(whole, front_end) if take.word in NOISE_LABELS else [crop(whole)]
        for (_, take), whole in zip(takes, spectra(recordings(), filterbank), strict=True)
    ]
    speech = find_speech([piece for own in pieces for piece in own], front_end)
    per_take = [index for index, _ in takes], rates, prints
    owners, clip_rates, clip_prints = (np.repeat(c, list(map(len, pieces))) for c in per_take)
    return Chunk(speech, owners, clip_rates, errors, clip_prints)


def _summary(chunk: Chunk) -> tuple:
    speech = chunk.speech
    per_clip = (
        speech.faults,
        speech.stop - speech.first,
        speech.pause_seconds,
        chunk.fingerprints,
        chunk.rates,
    )
    return chunk.takes, chunk.errors, per_clip


def _first_rate(takes: list[tuple[int, Utterance]]) -> int:
    for _, take in takes:
        try:
            return audio.sample_rate(take.path) if take.samples is None else read_clip(take).rate
        except AudioError:
            continue
    return HIGHEST_CHOSEN_RATE


def _shared_rate(rates: np.ndarray, words: np.ndarray) -> int:
    """Return the highest rate that all but a few takes have, and that most of each word's do.

    A word whose takes alone were narrow would be known by its band, and not by its sound.
    """
    if not len(rates):
        return HIGHEST_CHOSEN_RATE
    rates = np.minimum(rates, HIGHEST_CHOSEN_RATE)
    few = min(max(NARROW_SHARE * len(rates), 1), (len(rates) - 1) // 2)
    rate = np.sort(rates)[int(few)]
    for word in np.unique(words[rates < rate]):
        rate = min(rate, np.quantile(rates[words == word], 0.5, method="higher"))
    return int(rate)


def _plan(utterances: Sequence[Utterance]) -> tuple[list[list], list[int]]:
    """Deal the takes onto shards, and cut each shard, sorted by word, into chunks."""
    order = np.random.default_rng(0).permutation(len(utterances))
    chunks: list[list] = []
    shards: list[int] = []
    for shard in np.array_split(order, -(-len(order) // (CHUNK_CLIPS * SHARD_CHUNKS))):
        takes = sorted(shard.tolist(), key=lambda take: (utterances[take].word, take))
        count = 1 if len(takes) < 100 else 2 * -(-len(takes) // (2 * CHUNK_CLIPS))
        shards += [len(chunks)] * count
        chunks += (
            [(t, utterances[t]) for t in part.tolist()] for part in np.array_split(takes, count)
        )
    return chunks, shards


def read_dataset(
    utterances: Sequence[Utterance],
    analysis: FrontEnd | Filterbank,
    workers: Workers,
    progress: Progress = no_progress,
    crop: Crop | None = None,
) -> Dataset:
    """Read every take, with a model's filterbank or a new one.

    A front end without a rate gets the band that the takes share. ``crop`` replaces the
    built-in encoder's search for the voice in a long take.
    """
    plan, shards = _plan(utterances)
    front_end = analysis if isinstance(analysis, FrontEnd) else analysis.front_end
    # Most corpora have one rate: guess it from a few headers, and read again if that was wrong.
    rate = front_end.rate or min(HIGHEST_CHOSEN_RATE, median_high(workers.map(_first_rate, plan)))
    for _ in range(2):
        chunks = []
        settled = (
            analysis
            if isinstance(analysis, Filterbank)
            else Filterbank.of(replace(front_end, rate=rate))
        )
        for chunk in workers.keep(_read, plan, settled, crop):
            chunks.append(chunk)
            progress("Reading", len(chunks), len(plan))
        takes, errors, per_clip = zip(*workers.map(_summary, chunks), strict=True)
        last_clips = np.zeros(len(utterances), np.int64)
        last_clips[np.concatenate(takes)] = np.arange(sum(map(len, takes)))
        codes, *columns = (np.concatenate(own)[last_clips] for own in zip(*per_clip, strict=True))
        spoken = np.flatnonzero((codes == 0) & [take.is_word for take in utterances])
        words = np.array([utterances[take].word for take in spoken.tolist()])
        if front_end.rate or rate == (rate := _shared_rate(columns[-1][spoken], words)):
            break

    unread = {take: error for part in errors for take, error in part.items()}
    faults = {
        take: str(FAULTS[codes[take]])
        for take in np.flatnonzero(codes).tolist()
        if take not in unread and utterances[take].word not in NOISE_LABELS
    }
    long = np.flatnonzero(columns[0] * settled.front_end.frame_seconds > LONGEST_WORD_SECONDS)
    faults = {take: TOO_LONG for take in long.tolist() if utterances[take].is_word} | faults
    return Dataset(
        utterances, settled, workers, chunks, list(takes), shards, unread, faults, *columns
    )
