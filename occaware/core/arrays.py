"""Arrays, and batches whose fields are arrays with one row per face."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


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

    def to_arrays(self, name: str) -> dict[str, Array]:
        """Copies of the fields, under keys that start with `name`."""
        arrays: dict[str, Array] = {}
        for key, field in vars(self).items():
            if isinstance(field, ArrayBatch):
                arrays |= field.to_arrays(f"{name}.{key}")
            elif field is not None:
                arrays[f"{name}.{key}"] = field.copy()
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], name: str) -> Self:
        values: list[Any] = []
        for field in fields(cls):
            key = f"{name}.{field.name}"
            kind: Any = field.type
            if hasattr(kind, "from_arrays"):
                values.append(kind.from_arrays(arrays, key))
            else:
                values.append(np.array(arrays[key]) if key in arrays else None)
        return cls(*values)


def _joined(parts: list[Any]) -> Any:
    if isinstance(parts[0], ArrayBatch):
        return parts[0].concatenate(parts)
    return None if parts[0] is None else np.concatenate(parts)
