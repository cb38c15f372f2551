"""Measure training and recognition at scale, and print Markdown tables.

  clips   peak memory and time of training on many varied copies of the commands' takes
  words   training and recognition with a large vocabulary: pairs of Arabic words, joined

Each training runs in a new, warmed process on all cores. Needs Linux, and room in TMPDIR:
about 3.2 GB of WAV files for 100,000 clips, and their features.
"""

import multiprocessing
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np
import soundfile
from common import (
    argument_parser,
    positive,
    print_machine,
    print_table,
    say,
    takes,
    timed,
    warm_up,
    write_manifest,
)

import recognizer
from recognizer import audio

TEST_CLIPS = 100


def _train(manifest, recipe):
    warm_up(recipe)
    seconds, model = timed(partial(recognizer.train, manifest, recipe))
    model.save(manifest.with_suffix(f".{recipe}"))
    # Not getrusage: its peak starts from that of the parent process.
    status = Path("/proc/self/status").read_text()
    return seconds, 1024 * int(status.partition("VmHWM:")[2].split()[0])


def growth(manifests, recipe):
    """Train on the manifest of each size. Yield the table's cells."""
    first = None
    for size, manifest in manifests.items():
        say(f"training {recipe} on {manifest.stem}")
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds, peak = pool.submit(_train, manifest, recipe).result()
        cells = [f"`{recipe}`", f"{size:,}", f"{seconds.wall:.1f}", f"{seconds.cpu:.1f}"]
        first = first or seconds.cpu / size
        yield [*cells, f"{seconds.cpu / size / first:.2f}x", f"{peak / 1e9:.2f}"]


def growth_header(unit):
    each = f"CPU a {unit}, against the smallest"
    return ["Recipe", f"{unit.title()}s", "Wall, s", "CPU, s", each, "Peak memory, GB"]


def varied(recording, rng):
    """Return the samples at another speed and level, with some noise."""
    speed = rng.uniform(0.9, 1.1)
    samples = audio.resample(recording, round(recording.rate / speed)).samples
    noise = samples.std() * 10 ** (-rng.uniform(20, 45) / 20)
    samples = samples + noise * rng.standard_normal(len(samples), np.float32)
    return np.clip(samples * rng.uniform(0.3, 1), -1, 1)


def clips(args, work, rng):
    real, rows = takes(args.corpora / "commands" / "train.csv"), []
    say(f"writing {max(args.clips):,} clips")
    for number, at in enumerate(np.resize(rng.permutation(len(real)), max(args.clips))):
        recording, path = audio.read(real[at].path), work / f"{number}.wav"
        soundfile.write(path, varied(recording, rng), recording.rate, "PCM_16")
        rows.append((path, real[at].word, real[at].speaker))
    manifests = {n: write_manifest(work / f"{n}-clips.csv", rows[:n]) for n in sorted(args.clips)}
    table = [cells for recipe in args.recipes for cells in growth(manifests, recipe)]
    print_table("Training on many clips", growth_header("clip"), table)


class Joiner:
    """Makes a long word from one speaker's takes of two words, without the silence between."""

    def __init__(self, manifest, model, folder, rng):
        self.folder, self.rng, self.takes = folder, rng, defaultdict(lambda: defaultdict(list))
        folder.mkdir()
        real = takes(manifest)
        for take, result in zip(real, model.recognize_many(real), strict=True):
            if result.best:
                self.takes[take.word][take.speaker].append(result)

    def rows(self, pair, count):
        """Write takes of a pair, going round the speakers, and return their manifest rows."""
        speakers = sorted(self.takes[pair[0]].keys() & self.takes[pair[1]].keys())
        word, rows = "+".join(pair), []
        for number, speaker in enumerate(np.resize(self.rng.permutation(speakers), count)):
            first, second = (self.rng.choice(self.takes[half][speaker]) for half in pair)
            head, tail = audio.read(first.path, 0, first.end), audio.read(second.path, second.start)
            path = self.folder / f"{word}-{number}.wav"
            soundfile.write(path, np.concatenate([head.samples, tail.samples]), head.rate, "PCM_16")
            rows.append((path, word, speaker))
        return rows


def recognition(model, rows):
    """Return the cells for recognizing the clips one at a time."""
    for path, *_ in rows[:20]:
        model.recognize(path)
    seconds, results = zip(*(timed(partial(model.recognize, row[0])) for row in rows), strict=True)
    walls = np.array([each.wall for each in seconds])
    shares = walls / [soundfile.info(row[0]).duration for row in rows]
    errors = sum(result.best != row[1] for result, row in zip(results, rows, strict=True))
    return [
        f"{1000 * walls.mean():.1f}",
        f"{shares.mean():.1%}",
        f"{shares.max():.1%}",
        f"{errors} of {len(rows)}",
    ]


def words(args, work, rng):
    folder, sizes = args.corpora / "arabic", sorted(args.words)
    timer = recognizer.train(takes(folder / "train.csv"), "fast")  # Finds where each word lies.
    pairs = list(permutations(timer.words, 2))
    if sizes[-1] > len(pairs):
        raise SystemExit(f"error: these words make only {len(pairs):,} pairs")
    pairs = [pairs[at] for at in rng.permutation(len(pairs))[: sizes[-1]]]
    say(f"writing {len(pairs) * args.takes:,} clips")
    train, test = (Joiner(folder / f"{s}.csv", timer, work / s, rng) for s in ("train", "dev"))
    rows = [row for pair in pairs for row in train.rows(pair, args.takes)]
    manifests = {n: write_manifest(work / f"{n}-words.csv", rows[: n * args.takes]) for n in sizes}
    table = [cells for recipe in args.recipes for cells in growth(manifests, recipe)]
    print_table(f"Training on many words, {args.takes} takes each", growth_header("word"), table)

    table = []
    for size, manifest in manifests.items():
        rows = [test.rows(pairs[at], 1)[0] for at in rng.permutation(size)[:TEST_CLIPS]]
        for recipe in args.recipes:
            model = recognizer.load(manifest.with_suffix(f".{recipe}"))
            table.append([f"`{recipe}`", f"{size:,}", *recognition(model, rows)])
    header = "Recipe", "Words", "A clip, ms", "Of its duration, mean", "Slowest"
    print_table("Recognizing one clip, wall time", [*header, "Errors, new speakers"], table)


def main():
    sections = {section.__name__: section for section in (clips, words)}
    parser = argument_parser(__doc__, list(sections))
    add = partial(parser.add_argument, type=positive, metavar="N")
    add("--clips", nargs="+", default=[10_000, 100_000], help="corpus sizes (%(default)s)")
    add("--words", nargs="+", default=[100, 1000], help="vocabulary sizes (%(default)s)")
    add("--takes", default=18, help="of each joined word (%(default)s)")
    args = parser.parse_args()
    print_machine()
    for name in args.sections:
        with tempfile.TemporaryDirectory() as work:
            sections[name](args, Path(work), np.random.default_rng(0))


if __name__ == "__main__":
    main()
