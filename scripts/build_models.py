"""Rebuild the shipped models from the training manifests, and print what their cards report."""

import argparse
from pathlib import Path

from common import TESTS

import recognizer
from recognizer.training.recipe import NETWORK_EPOCHS, Recipe

MODELS = Path(__file__).resolve().parent.parent / "models"
NAMES = "digits", "commands"
# With the learned stream: recognizer/corpora/likeness.py compares takes on these two models' own.
RECIPE = Recipe(network_epochs=NETWORK_EPOCHS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder that corpora/README.md describes")
    parser.add_argument("--models", nargs="+", choices=NAMES, default=NAMES)
    args = parser.parse_args()
    for name in args.models:
        model, path = (
            recognizer.train(args.corpora / name / "train.csv", RECIPE),
            MODELS / f"{name}.model",
        )
        model.save(path)
        report = recognizer.evaluate(model, args.corpora / name / TESTS[name])
        print(
            f"{name}: {path.stat().st_size / 1e6:.1f} MB, {report.errors} errors and "
            f"{report.rejected} rejected of {report.total}"
        )


if __name__ == "__main__":
    main()
