"""Names for the arrays that pass between the layers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int32]
Floats = NDArray[np.float32]
Offsets = NDArray[np.int64]
Times = NDArray[np.int64]
Flags = NDArray[np.bool_]
Parts = NDArray[np.uint8]
"""For each rating, the part of a split that it belongs to."""
Array = NDArray[Any]

UNKNOWN = -1
"""The index of an id that a model has not seen."""

TRAIN, VALIDATION, TEST = range(3)
"""The values of a `Parts` array."""


def are_row_starts(starts: Offsets, entries: int) -> bool:
    """Return whether `starts` divide so many `entries` among rows, as in a CSR matrix."""
    never_fall = np.all(starts[1:] >= starts[:-1])  # a difference could overflow
    return bool(starts[0] == 0 and starts[-1] == entries and never_fall)
