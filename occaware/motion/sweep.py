"""Scoring every connected set of regions with a cross-validated RBF SVM."""

import math
from functools import cache

import numpy as np
from joblib import Parallel, delayed
from scipy.spatial.distance import cdist
from sklearn.model_selection import StratifiedKFold

from occaware.core.arrays import Array
from occaware.core.regions import NEIGHBOURS, REGION_COUNT
from occaware.media.storage import atomic_path, cache_folder, digest
from occaware.motion.libsvm import fit_predict

PUBLISHED_SET_SIZE = 8
_SETS_PER_BLOCK = 16  # whose kernels stay in the CPU's cache
_SETS_PER_TASK = 1024

Folds = list[tuple[Array, Array]]


@cache
def connected_sets(max_size: int) -> Array:
    """(sets, 25) membership, by size."""
    layers = [{frozenset([region]) for region in range(REGION_COUNT)}]
    for _ in range(max_size - 1):
        layers.append({s | {new} for s in layers[-1] for region in s for new in NEIGHBOURS[region] - s})
    sets = [members for layer in layers for members in sorted(map(sorted, layer))]
    return np.array([[region in members for region in range(REGION_COUNT)] for members in sets])


def ten_folds(labels: Array) -> Folds:
    """As `cross_val_score(cv=10)` makes them; fewer if a class is smaller than that."""
    count = min(10, np.unique(labels, return_counts=True)[1].min())
    return list(StratifiedKFold(count).split(labels, labels))


def score_sets(features: Array, labels: Array, sets: Array, folds: Folds) -> Array:
    """The accuracy that `SVC()` gets on each set's regions of (clips, 25, bins) features.

    Squared distances add over regions, so 25 matrices serve every set.
    """
    distances = np.stack([cdist(region, region, "sqeuclidean") for region in features.swapaxes(0, 1)])
    members, correct = sets.astype(float), np.zeros(len(sets))
    sizes = members.sum(1)
    for train, test in folds:
        # SVC's gamma="scale", from the training clips alone.
        mean, square = (members @ (features[train] ** power).mean((0, 2)) / sizes for power in (1, 2))
        spread = sizes * features.shape[2] * (square - mean**2)
        weights = -members / np.where(spread > 0, spread, 1)[:, None]
        to_train = distances[:, np.concatenate([train, test])][:, :, train].reshape(REGION_COUNT, -1)
        known, truth = labels[train].astype(float), labels[test]
        for start in range(0, len(sets), _SETS_PER_BLOCK):
            kernels = np.exp(weights[start : start + _SETS_PER_BLOCK] @ to_train).reshape(
                -1, len(train) + len(test), len(train)
            )
            predicted = [fit_predict(kernel[: len(train)], known, kernel[len(train) :]) for kernel in kernels]
            correct[start : start + len(predicted)] += (np.array(predicted) == truth).mean(1)
    return correct / len(folds)


def sweep(features: Array, labels: Array, max_size: int) -> Array:
    """The score of each of `connected_sets(max_size)`, on all cores. Cached, so a broken run resumes."""
    path = cache_folder("sweeps") / f"{digest(features.tobytes(), labels.tolist(), max_size)}.npy"
    if not path.exists():
        sets, folds = connected_sets(max_size), ten_folds(labels)
        pairs = math.ceil(len(sets) / (2 * _SETS_PER_TASK))  # of tasks, so that two cores finish together
        pieces = np.array_split(sets, 2 * pairs)
        run = Parallel(n_jobs=-1 if len(sets) > _SETS_PER_TASK else 1, max_nbytes=None)
        scores = np.concatenate(run(delayed(score_sets)(features, labels, piece, folds) for piece in pieces))
        with atomic_path(path) as partial:
            np.save(partial, scores)
    return np.asarray(np.load(path))
