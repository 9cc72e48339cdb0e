"""Which clips rank the regions, which fit the SVMs, and which are scored."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, train_test_split

from occaware.core.arrays import Array
from occaware.core.errors import OccawareError
from occaware.core.facs import EXPRESSIONS
from occaware.motion.ranking import one_against_rest
from occaware.motion.settings import Protocol
from occaware.motion.sweep import Folds, ten_folds

MIN_PEOPLE = 8  # per expression: enough for every fold to fit and calibrate its SVMs
_DETECTOR_SHARE = 0.4


def require_enough_people(labels: Array, people: Array, folds: int) -> None:
    for index, expression in enumerate(EXPRESSIONS):
        if (count := len(set(people[labels == index]))) < max(MIN_PEOPLE, folds):
            raise OccawareError(
                f"{expression} has clips of {count} people; at least {max(MIN_PEOPLE, folds)} are needed"
            )


@dataclass(frozen=True)
class Design:
    labels: Array  # indices into EXPRESSIONS
    people: Array
    protocol: Protocol
    seed: int

    def rng(self, *keys: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *keys])

    @cached_property
    def folds(self) -> Folds:
        if self.protocol.optimistic:
            return list(
                StratifiedKFold(self.protocol.folds, shuffle=True, random_state=self.seed).split(
                    self.labels, self.labels
                )
            )
        splitter = StratifiedGroupKFold(self.protocol.folds, shuffle=True, random_state=self.seed)
        return list(splitter.split(self.labels, self.labels, self.people))

    @cached_property
    def rankings(self) -> list[Array]:
        """The rows of each ranking. The first, on all clips, is for the model that is kept."""
        return [
            np.arange(len(self.labels)),
            *([] if self.protocol.optimistic else (train for train, _ in self.folds)),
        ]

    def ranking_of(self, fold: int) -> int:
        return 0 if self.protocol.optimistic else fold + 1

    def ranking_set(self, ranking: int, expression: int) -> Array:
        return one_against_rest(
            self.labels, self.rankings[ranking], expression, self.rng(0, ranking, expression)
        )

    def binary_sets(self, fold: int, expression: int) -> tuple[Array, Array]:
        """Balanced training and test rows for one expression against the rest."""
        ranked_on, (train, test) = self.ranking_set(self.ranking_of(fold), expression), self.folds[fold]
        if self.protocol.optimistic:
            return ranked_on[np.isin(ranked_on, train)], ranked_on[np.isin(ranked_on, test)]
        return ranked_on, one_against_rest(self.labels, test, expression, self.rng(1, fold, expression))

    def two_stages(self, rows: Array, key: int) -> tuple[Array, Array]:
        """40% of the rows for the binary SVMs, and 60% for the fusion SVM."""
        state = int(self.rng(2, key).integers(2**31))
        first, second = train_test_split(
            rows, train_size=_DETECTOR_SHARE, stratify=self.labels[rows], random_state=state
        )
        return first, second

    def fusion_rounds(self) -> Iterator[tuple[int, Array, Folds]]:
        """A ranking, the binary SVMs' rows, and the fusion SVM's training and test rows."""
        for repeat in range(self.protocol.repeats):
            if self.protocol.optimistic:
                first, rest = self.two_stages(self.rankings[0], repeat)
                yield 0, first, [(rest[train], rest[test]) for train, test in ten_folds(self.labels[rest])]
            else:
                for fold, (train, test) in enumerate(self.folds):
                    first, rest = self.two_stages(train, repeat * len(self.folds) + fold)
                    yield self.ranking_of(fold), first, [(rest, test)]
