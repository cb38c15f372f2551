"""Swap labels on purpose, and print how many `check` finds and how many others it flags.

python scripts/measure_check.py CORPORA
"""

import argparse
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

import recognizer
from recognizer import corpora

SWAPPED_SHARE = 0.02
TASKS = {"digits": ("train.csv", "test.csv"), "commands": ("dev.csv",), "arabic": ("dev.csv",)}


def swap(takes, count, rng):
    """Give some takes another word's label. Return all takes, and those takes' true words."""
    takes, words, truth = list(takes), sorted({take.word for take in takes}), {}
    for index in rng.permutation(len(takes))[:count]:
        take = takes[index]
        truth[take.path] = take.word
        takes[index] = replace(take, word=str(rng.choice([w for w in words if w != take.word])))
    return takes, truth


def measure(name, trials, rng):
    """Pool the trials, each a corpus and the number of its labels to swap."""
    counts, kinds, began = Counter(), Counter(), time.perf_counter()
    for takes, count in trials:
        takes, truth = swap(takes, count, rng)
        findings = [finding for finding in recognizer.check(takes).findings if finding.path]
        doubted = {f.path for f in findings if f.kind in ("mislabelled", "odd")}
        others = [f for f in findings if f.path not in truth]
        counts["swapped"] += len(truth)
        counts["found"] += len(doubted & truth.keys())
        counts["named"] += sum(f.other == truth[f.path] for f in findings if f.path in truth)
        counts["others"] += len(takes) - len(truth)
        counts["flagged"] += len({f.path for f in others})
        kinds.update(f.kind for f in others)
    print(f"{name} ({(time.perf_counter() - began) / len(trials):.1f} s a check)")
    for part, whole in ("found", "swapped"), ("flagged", "others"), ("named", "swapped"):
        share = f"{counts[part]:,} of {counts[whole]:,} ({counts[part] / counts[whole]:.1%})"
        print(f"  {whole} {part}: {share}")
    print(f"  findings on the others: {dict(kinds)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of digits/, commands/ and arabic/")
    parser.add_argument("--trials", type=int, default=3, help="random swaps of each corpus")
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    listed = {
        name: [
            take
            for manifest in manifests
            for take in corpora.load(arguments.corpora / name / manifest).utterances
        ]
        for name, manifests in TASKS.items()
    }
    for name, takes in listed.items():
        trials = [(takes, round(SWAPPED_SHARE * len(takes)))] * arguments.trials
        measure(name, trials, rng)
    few = [take for take in listed["digits"] if Path(take.path).stem[-2:] in ("_0", "_1", "_2")]
    speakers = sorted({take.speaker for take in few})
    trials = [([take for take in few if take.speaker == name], 1) for name in speakers]
    measure("digits, one speaker, three takes a word", trials * arguments.trials, rng)


if __name__ == "__main__":
    main()
