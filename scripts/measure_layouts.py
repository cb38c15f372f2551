"""How often a corpus that states no pattern gives its words, a refusal, or other words.

    python scripts/measure_layouts.py MANIFEST... [--trials N]

Each trial draws 2 to 10 words, 2 to 4 speakers and up to 3 takes each from one of the manifests,
and lays them out in every way below.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from recognizer import audio, corpora
from recognizer.errors import CorpusError

# A take's path, and what is drawn: several words, one word, one voice, or phrases in one voice.
LAYOUTS = [
    ("{word}/{speaker}/{take}", "words"),
    ("{word}/{speaker}_{take}", "words"),
    ("{word}/{take}", "one voice"),
    ("{word}_{speaker}_{take}", "words"),
    ("{word}/{speaker}/{take}", "one word"),
    ("{word}_{speaker}_{take}", "one word"),
    ("{word}_{take}", "one voice"),
    ("{speaker}/{word}/{take}", "words"),
    ("{speaker}/{word}_{take}", "words"),
    ("{speaker}_{word}_{take}", "words"),
    ("kitchen/{word}/{take}", "one voice"),
    ("kitchen/{word}/{take}", "phrases"),
    ("{word}_{take}", "phrases"),
]
NAMES = "ann", "bo", "cy", "di"


def draw(takes, rng, kind):
    """Return {(word, speaker): recordings}."""
    while True:
        speakers = rng.choice(sorted(takes), rng.integers(2, 5), replace=False)
        speakers = speakers[:1] if kind in ("one voice", "phrases") else speakers
        shared = sorted(set.intersection(*(set(takes[speaker]) for speaker in speakers)))
        size = {"one word": 1, "phrases": 4}.get(kind) or rng.choice([2, 3, 5, 10])
        if len(shared) >= size:
            break
    said = {
        ("".join(filter(str.isalpha, word)), name): [
            audio.read(p) for p in takes[speaker][word][:3]
        ]
        for word in rng.choice(shared, size, replace=False)
        for name, speaker in zip(NAMES, speakers, strict=False)
    }
    if kind != "phrases":
        return said
    words, recordings = [word for word, _ in said], list(said.values())
    pairs = [(0, 2), (0, 3), (1, 2), (1, 3)][: rng.integers(2, 5)]
    return {  # Such as lights_on, lights_off and fan_on.
        (f"{words[a]}_{words[b]}", NAMES[0]): list(
            map(run_together, recordings[a], recordings[b], strict=False)
        )
        for a, b in pairs
    }


def run_together(*recordings):
    """Join words with no pause."""
    parts = []
    for samples, _ in recordings:
        loud = np.flatnonzero(np.abs(samples) > 0.05 * np.abs(samples).max())
        parts.append(samples[loud[0] : loud[-1]])
    return audio.Audio(np.concatenate(parts), recordings[0].rate)


def outcome(template, said):
    with tempfile.TemporaryDirectory() as folder:
        for (word, speaker), recordings in said.items():
            for take, recording in enumerate(recordings, 1):
                path = Path(folder, template.format(word=word, speaker=speaker, take=take) + ".wav")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(audio.wav_bytes(recording))
        try:
            words = {take.word for take in corpora.load(folder).utterances}
        except CorpusError:
            return "refused"
    return "right" if words == {word for word, _ in said} else "wrong"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifests", nargs="+")
    parser.add_argument("--trials", type=int, default=100, help="for each manifest")
    options, rng, counts = parser.parse_args(), np.random.default_rng(0), defaultdict(Counter)
    for manifest in options.manifests:
        takes = defaultdict(lambda: defaultdict(list))
        for take in corpora.load(manifest).utterances:
            takes[take.speaker][take.word].append(take.path)
        # Someone who lays out a corpus has more than one take of a word.
        takes = {s: {w: p for w, p in own.items() if len(p) > 2} for s, own in takes.items()}
        takes = {speaker: own for speaker, own in takes.items() if len(own) > 3}
        for _ in range(options.trials):
            for template, kind in LAYOUTS:
                counts[template, kind][outcome(template, draw(takes, rng, kind))] += 1
    print("| Layout | Holding | Right | Refused | Wrong |\n|---|---|--:|--:|--:|")
    for (template, kind), own in counts.items():
        print(f"| `{template}` | {kind} | {own['right']} | {own['refused']} | {own['wrong']} |")


if __name__ == "__main__":
    main()
