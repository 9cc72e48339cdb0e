"""Six binary SVMs, each on its expression's best regions, under one fusion SVM. Stored as arrays."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from itertools import combinations
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import SVC

from occaware.core.arrays import Array
from occaware.motion.ranking import one_against_rest, ranked


def of_regions(features: Array, regions: Array) -> Array:
    """(clips, 25, bins) features to one row per clip, of these regions alone."""
    return np.asarray(features[:, regions].reshape(len(features), -1))


@dataclass(frozen=True)
class StoredSVM:
    vectors: Array
    coefficients: Array
    intercepts: Array
    counts: Array  # support vectors per class
    gamma: Array

    @classmethod
    def of(cls, fitted: SVC, features: Array) -> StoredSVM:
        gamma = 1 / (features.shape[1] * features.var()) if features.var() else 1.0
        return cls(
            fitted.support_vectors_,
            fitted.dual_coef_,
            fitted.intercept_,
            fitted.n_support_,
            np.array([gamma]),
        )

    def decisions(self, features: Array) -> Array:
        """(n, pairs of classes), as scikit-learn's one-against-one decision function."""
        kernel = np.exp(-self.gamma * cdist(features, self.vectors, "sqeuclidean"))
        of_class = np.split(np.arange(len(self.vectors)), self.counts.cumsum()[:-1])
        sums = [
            kernel[:, of_class[a]] @ self.coefficients[b - 1, of_class[a]]
            + kernel[:, of_class[b]] @ self.coefficients[a, of_class[b]]
            for a, b in combinations(range(len(self.counts)), 2)
        ]
        return np.asarray(np.column_stack(sums) + self.intercepts)

    def predict(self, features: Array) -> Array:
        """Class indices, for three classes or more."""
        first, second = np.array(list(combinations(range(len(self.counts)), 2))).T
        winners: Array = np.where(self.decisions(features) > 0, np.asarray(first), np.asarray(second))
        return np.asarray((winners[..., None] == np.arange(len(self.counts))).sum(1).argmax(1))


@dataclass(frozen=True)
class Detector(StoredSVM):
    """One expression against the rest."""

    regions: Array
    sigmoid: Array  # slope and offset

    @classmethod
    def fit(cls, features: Array, positive: Array, regions: Array) -> Detector:
        chosen = of_regions(features, regions)
        calibrated = CalibratedClassifierCV(SVC(), cv=min(5, int(positive.sum())), ensemble=False).fit(
            chosen, positive
        )
        (fitted,) = calibrated.calibrated_classifiers_
        sigmoid = np.array([fitted.calibrators[0].a_, fitted.calibrators[0].b_])
        return cls(**vars(StoredSVM.of(fitted.estimator, chosen)), regions=regions, sigmoid=sigmoid)

    def probability(self, features: Array) -> Array:
        decision = self.decisions(of_regions(features, self.regions))[:, 0]
        return np.asarray(expit(-(self.sigmoid[0] * decision + self.sigmoid[1])))


def fit_detectors(
    features: Array, labels: Array, rows: Array, weights: Array, regions: int, rng: np.random.Generator
) -> list[Detector]:
    """`weights` is (expressions, 25), for the occlusion that `features` were made under."""
    detectors = []
    for expression, of_expression in enumerate(weights):
        some = one_against_rest(labels, rows, expression, rng, evenly=True)
        detectors.append(
            Detector.fit(features[some], labels[some] == expression, ranked(of_expression)[:regions])
        )
    return detectors


@dataclass(frozen=True)
class Classifier(ABC):
    """For one occlusion: a detector per expression, and the SVM that names the expression."""

    detectors: list[Detector]
    svm: StoredSVM

    @abstractmethod
    def predict(self, features: Array) -> Array:
        """Class indices, from (clips, 25, bins) features."""

    def to_arrays(self, prefix: str) -> dict[str, Array]:
        parts = {**{str(i): detector for i, detector in enumerate(self.detectors)}, "fusion": self.svm}
        return {
            f"{prefix}.{part}.{name}": value
            for part, svm in parts.items()
            for name, value in vars(svm).items()
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array], prefix: str) -> Self:
        svm = StoredSVM(*(arrays[f"{prefix}.fusion.{f.name}"] for f in fields(StoredSVM)))
        return cls(
            [
                Detector(*(arrays[f"{prefix}.{i}.{f.name}"] for f in fields(Detector)))
                for i in range(len(svm.counts))
            ],
            svm,
        )


class Fusion(Classifier):
    @classmethod
    def fit(cls, detectors: list[Detector], features: Array, labels: Array) -> Fusion:
        inputs = _both_probabilities(detectors, features)
        return cls(detectors, StoredSVM.of(SVC().fit(inputs, labels), inputs))

    def predict(self, features: Array) -> Array:
        return self.svm.predict(_both_probabilities(self.detectors, features))


def _both_probabilities(detectors: list[Detector], features: Array) -> Array:
    present = np.column_stack([detector.probability(features) for detector in detectors])
    return np.hstack([present, 1 - present])
