"""Arithmetic on discrete distributions, which lie along an array's last axis."""

import numpy as np


def normalise(counts: np.ndarray, unseen: np.ndarray | float) -> np.ndarray:
    """Turn counts into probabilities. A row with no counts is taken from ``unseen``."""
    totals = counts.sum(axis=-1, keepdims=True)
    if np.count_nonzero(totals) == totals.size:
        return counts / totals
    return np.where(totals > 0, counts / np.where(totals > 0, totals, 1), unseen)


def softmax(logits: np.ndarray) -> np.ndarray:
    """A row that is all minus infinity gives zeros."""
    peaks = logits.max(axis=-1, keepdims=True)
    return normalise(np.exp(logits - np.where(peaks > -np.inf, peaks, 0)), 0.0)


def log_sum(logs: np.ndarray) -> np.ndarray:
    """Return log(sum(exp(logs))) for each row."""
    if logs.size < 256:  # One slow call beats seven fast ones.
        return np.logaddexp.reduce(logs, axis=-1)
    peaks = logs.max(axis=-1)
    shifted = logs - np.where(peaks > -np.inf, peaks, 0)[..., None]
    return peaks + np.log(np.maximum(np.exp(shifted).sum(axis=-1), 1))


def draw(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw one index from each row. An index of zero weight is never drawn."""
    edges = weights.cumsum(axis=-1)
    return (edges <= rng.random((*edges.shape[:-1], 1)) * edges[..., -1:]).sum(axis=-1)
