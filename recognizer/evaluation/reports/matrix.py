"""The confusion matrix, cut to the words that a page can label."""

from collections import Counter
from typing import NamedTuple

from recognizer.evaluation.measures import Measures

MATRIX_WORDS = 40  # More cannot be labelled on one screen.


class Matrix(NamedTuple):
    """Labels against argmaxes, for the clips of known words."""

    words: list[str]
    shown: list[str]  # All the words, or the most confused of them.
    counts: Counter[tuple[str, str]]
    totals: Counter[str]

    @classmethod
    def of(cls, report: Measures) -> Matrix:
        known = [outcome for outcome in report.outcomes if outcome.known]
        counts = Counter((o.label, o.best) for o in known if o.best is not None)
        totals = Counter(outcome.label for outcome in known)
        words = sorted({*totals, *(best for _, best in counts)})
        mistaken = (pair for pair, _ in counts.most_common() if pair[0] != pair[1])
        ranked = list(dict.fromkeys([*(word for pair in mistaken for word in pair), *words]))
        return cls(words, sorted(ranked[:MATRIX_WORDS]), counts, totals)

    def has_row(self, label: str) -> bool:
        return label in self.totals and label in self.shown

    def cell(self, label: str, best: str | None) -> tuple[str, str | None]:
        """Return where a pair is counted. None is the last column, for all that has no other."""
        return label, None if self.has_row(label) and best not in self.shown else best

    def elsewhere(self, label: str) -> int:
        """Count a row's clips that had no argmax, or one that is not shown."""
        return self.totals[label] - sum(self.counts[label, word] for word in self.shown)
