"""Arrays, and batches whose fields are arrays with one row per face."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True, eq=False)
class ArrayBatch:
    """Each field is an array, another batch, or None. Indexing picks the same rows of every field."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*[None if field is None else field[rows] for field in vars(self).values()])

    def __setitem__(self, rows: Any, other: Self) -> None:
        for name, field in vars(self).items():
            if field is not None:
                field[rows] = getattr(other, name)

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        return cls(*[_joined([getattr(batch, name) for batch in batches]) for name in vars(batches[0])])


def _joined(fields: list[Any]) -> Any:
    if isinstance(fields[0], ArrayBatch):
        return fields[0].concatenate(fields)
    return None if fields[0] is None else np.concatenate(fields)
