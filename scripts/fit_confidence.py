"""Fit the confidence of models with an encoder, and print the entry for recognizer/fitted.py.

It trains many small models on the commands and arabic training manifests, and on nothing that a
figure is measured on. It needs scikit-learn.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from pprint import pprint

import numpy as np
from common import print_table
from confidence_cases import cases
from sklearn.linear_model import LogisticRegression
from whisper_cache import remember_whisper

import recognizer
from recognizer import fitted
from recognizer.features.endpoints import find_speech
from recognizer.features.transforms import WHISPER, surest
from recognizer.recognition.clips import read_clip
from recognizer.recognition.decision import logistic
from recognizer.recognition.scoring import score

# What a missed word costs in each kind of test, and what an accepted other word does.
COSTS = {
    "own voice": (1, 1),
    "strangers": (0.3, 0.4),
    "few shots": (0.5, 0.6),
    "many takes": (1, 0.6),
    "one word": (0.8, 2),
    "phrases": (0.7, 0.8),
    "rough": (0.3, 0.3),
}
# whisper-tiny shares base's confidence, and is weaker at telling the enrolled voice's words apart.
WHISPER_COSTS = COSTS | {"own voice": (1, 2.5)}
OTHER_SHARE = 0.04  # How often the confidence expects a word that is none of the model's.


def collect(folder, rounds, encoder):
    """Return the surest stream's name, and columns with a row for each test clip."""
    columns = defaultdict(list)
    for training, tests in cases(folder, rounds):
        model = recognizer.train(training, encoder=encoder, jobs=1)
        acoustics, rules = model.acoustics, model.decision.rules
        for kind, own in tests.items():
            speech = find_speech(list(acoustics.spectra(map(read_clip, own))), model.front_end)
            scores = score(acoustics, rules, acoustics.features(*speech[:2]), speech.ragged)
            best, said = (
                np.array(model.words)[scores.log_likelihoods.argmax(1)],
                [t.word for t in own],
            )
            facts = {
                "kind": [kind] * len(own),
                "known": np.isin(said, model.words),
                "right": best == said,
            }
            facts["corpus"] = [Path(take.path).parent.parent.name for take in own]
            for name, values in (scores.cues | facts).items():
                columns[name].extend(values)
    return surest(acoustics.streams), {name: np.array(own) for name, own in columns.items()}


def groups(table):
    for corpus in np.unique(table["corpus"]):
        for kind in COSTS:
            yield corpus, kind, (table["corpus"] == corpus) & (table["kind"] == kind)


def fit(table, cues, kinds):
    """Weigh the cues and set the threshold by the costs. Then turn the evidence into chances."""
    right, known = table["right"], table["known"]
    costs, shares = np.zeros((2, len(right)))
    for _, kind, own in groups(table):
        for cost, side in zip(kinds[kind], (own & right, own & ~known), strict=True):
            costs[side] = cost / side.sum()
        for share, side in (1 - OTHER_SHARE, own & known), (OTHER_SHARE, own & ~known):
            shares[side] = share / side.sum()
    x = np.column_stack([table[cue] for cue in cues])
    first = LogisticRegression(C=0.1).fit((x - x.mean(0)) / x.std(0), right, costs / costs.mean())
    weights = (first.coef_[0] / x.std(0)).round(3)
    evidence, least = x @ weights, x.mean(0) @ weights - first.intercept_[0]
    line = LogisticRegression(C=1e3).fit(evidence[:, None], right, shares / shares.mean())
    slope, offset = round(line.coef_.item(), 3), round(line.intercept_.item(), 3)
    threshold = round(float(logistic(slope * least + offset)), 3)
    return fitted.Confidence(
        dict(zip(cues, weights.tolist(), strict=True)), slope, offset, threshold
    )


def report(table, found):
    evidence = sum(weight * table[cue] for cue, weight in found.weights.items())
    confidence, right, known = (
        logistic(found.slope * evidence + found.offset),
        table["right"],
        table["known"],
    )
    accepted, rows = confidence >= found.threshold, []
    for *names, own in groups(table):
        real = (accepted & right, right, confidence)
        shares = *(column[own & known].mean() for column in real), accepted[own & ~known].mean()
        rows.append([*names, *(f"{100 * share:.1f}" for share in shares)])
    header = ["Corpus", "Test", "Heard", "Right", "Mean confidence", "Others accepted"]
    print_table("Percent, on the clips that it was fitted to", header, rows)
    pprint(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder that corpora/README.md describes")
    parser.add_argument("--encoder", default="built-in")
    parser.add_argument("--rounds", type=int, default=8, help="each trains about 25 models")
    args = parser.parse_args()
    remember_whisper()
    name, table = collect(args.corpora, args.rounds, args.encoder)
    kinds = WHISPER_COSTS if name == WHISPER else COSTS
    report(table, fit(table, list(fitted.CONFIDENCES[name].weights), kinds))


if __name__ == "__main__":
    main()
