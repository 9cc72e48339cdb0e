"""Arrow columns, made from buffers: `pyarrow.array` imports pandas, which doubles the time to start."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from occaware.core.arrays import Array


def number_column(values: Array, kind: type[np.number]) -> pa.Array:
    """From (n,) values. NaN becomes null."""
    known = ~np.isnan(values)
    validity = None if known.all() else pa.py_buffer(np.packbits(known, bitorder="little"))
    data = pa.py_buffer(np.where(known, values, 0).astype(kind))
    return pa.Array.from_buffers(pa.from_numpy_dtype(kind), len(values), [validity, data])


def text_column(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(texts), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))
