"""From the scores of region sets to a weight and a rank for each region."""

import numpy as np

from occaware.core.arrays import Array


def region_weights(sets: Array, scores: Array, hidden: list[int]) -> Array:
    """(25,) weights from the sets that avoid the hidden regions, which get 0."""
    visible = ~sets[:, hidden].any(1)
    sets, scores = sets[visible], scores[visible]
    sizes, weights = sets.sum(1), np.zeros(len(sets))
    for size in np.unique(sizes):
        some = scores[sizes == size]
        standard = (some - some.mean()) / some.std() if some.std() > 1e-12 else 0
        weights[sizes == size] = np.exp(standard - size)
    return np.asarray(weights @ sets / sets.sum(0).clip(1))


def ranked(weights: Array) -> Array:
    """The visible regions, best first."""
    return np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]


def one_against_rest(
    labels: Array, rows: Array, positive: int, rng: np.random.Generator, evenly: bool = False
) -> Array:
    """As many rows of other classes as of `positive`, in proportion to those classes or `evenly`."""
    others = rng.permutation(rows[labels[rows] != positive])
    place = np.zeros(len(others))
    for label in np.unique(labels[others]):
        members = labels[others] == label
        place[members] = (np.arange(members.sum()) + rng.random()) / (1 if evenly else members.sum())
    positives = rng.permutation(rows[labels[rows] == positive])[: len(others)]
    return np.concatenate([positives, rng.permutation(others[place.argsort()[: len(positives)]])])
