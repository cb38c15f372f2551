"""The one numbering of a model's states: the columns of its emission matrix."""

from collections.abc import Iterable

import numpy as np

from recognizer.ragged import Ragged

SILENCE = 0
OTHER = 1  # Speech that is none of the words.
BACKGROUND = 2  # How many states belong to no word.


class States:
    """Silence, other speech, and then each word's states in turn."""

    def __init__(self, sizes: Iterable[int]) -> None:
        self._words = Ragged.of(list(sizes))
        self._bounds = BACKGROUND + self._words.bounds
        self.sizes = self._words.lengths

    def __len__(self) -> int:
        return int(self._bounds[-1])

    def of(self, word: int) -> slice:
        return slice(*self._bounds[word : word + 2].tolist())

    def rows(self, word: int) -> slice:
        """Return a word's place in a table of the words' states alone."""
        return slice(*self._words.bounds[word : word + 2].tolist())

    def with_silence(self, word: int) -> np.ndarray:
        """Return the states that a word's own graph reads: silence, and then the word's."""
        return np.r_[SILENCE, self.of(word)]

    def with_background(self, words: np.ndarray) -> np.ndarray:
        return np.r_[:BACKGROUND, BACKGROUND + self._words.select(words)[0]]

    def along(self, words: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Return the state that lies a share, from 0 to under 1, of the way through each word."""
        return self._bounds[words] + (shares * self.sizes[words]).astype(np.int64)

    def words(self, states: np.ndarray) -> np.ndarray:
        """Return each state's word, or -1 for the background."""
        return np.searchsorted(self._bounds, states, "right") - 1
