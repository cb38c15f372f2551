"""Find the states, and the Gaussians of a mixture, that are too alike for an update to part.

Equal ones get equal updates. Nearly equal ones part so slowly that it looks like convergence.
"""

from collections import defaultdict

import numpy as np

from recognizer.models.emissions.base import Emissions
from recognizer.models.emissions.gaussian import Gaussians
from recognizer.models.hmm import HMM

# Nearly equal: the largest differences in root probabilities, in means as deviations, and in
# log variances.
NEAR_ROOTS, NEAR_MEANS, NEAR_VARIANCES = 0.05, 1.0, 0.5


def twin_states(hmm: HMM, nearly: bool = False) -> list[np.ndarray]:
    """Return the groups of equal states, but not those that always come in one order.

    Time tells those apart, so the flat start of a left-to-right model needs no help.
    """
    groups = _groups(hmm.emissions, np.zeros(hmm.states), nearly)
    if not groups:
        return []
    unordered = hmm.topology.reaches == hmm.topology.reaches.T
    return [group for group in groups if unordered[group][:, group].sum() > len(group)]


def twin_gaussians(own: Emissions, nearly: bool = False) -> list[np.ndarray]:
    """Return the groups of equal Gaussians in a mixture, numbered state by state."""
    if not isinstance(own, Gaussians) or own.mixtures == 1:
        return []
    index, used = np.arange(own.arrays[0].size), own.arrays[0].ravel() > 0
    return _groups(own.components, np.where(used, index // own.mixtures, -1 - index), nearly)


def _groups(own: Emissions, families: np.ndarray, nearly: bool) -> list[np.ndarray]:
    """Group the states of each family. ``rows`` measures them in the limits of nearness."""
    parts = [np.sqrt(array) / NEAR_ROOTS for array in own.distributions().values()]
    if isinstance(own, Gaussians):
        deviations = np.sqrt(own.variances.min(axis=(0, 1)))
        parts += [own.arrays[1] / deviations / NEAR_MEANS, np.log(own.variances) / NEAR_VARIANCES]
        if own.full:
            parts.append(own.roots / np.sqrt(own.variances)[..., None] / NEAR_VARIANCES)
    rows = np.hstack([part.reshape(own.states, -1) for part in (families, *parts)])
    groups = defaultdict(list)
    for i, row in enumerate(rows):
        key = (np.abs(rows - row).max(axis=1) < 1).argmax() if nearly else row.tobytes()
        groups[key].append(i)
    return [np.array(group) for group in groups.values() if len(group) > 1]
