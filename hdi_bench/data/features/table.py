"""Features as numbers, with a row for each user or item."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hdi_bench.arrays import Array, Flags, Floats, Indices


@dataclass(frozen=True, eq=False, repr=False)
class FeatureTable:
    """The features of the users, or of the items, as read-only arrays.

    Attributes:
        values: A row for each index and a column for each feature (float32). A number is
            standardised, and every other feature is 0 or 1.
        described: Whether each index has a row in the file. The values of the others are 0.
        names: The name of each feature, such as "genres = comedy".
        groups: A number from 0 for each feature (int32). It is the same for the features that
            encode one column of the file in one way.
    """

    values: Floats
    described: Flags
    names: tuple[str, ...]
    groups: Indices

    def __post_init__(self) -> None:
        """Runs share these arrays, so none may change them."""
        for array in (self.values, self.described, self.groups):
            array.flags.writeable = False

    def __repr__(self) -> str:
        return f"<hdi-bench features: {len(self.names):,} for {self.described.sum():,} ids>"

    @cached_property
    def digest(self) -> str:
        """The SHA-256 in hexadecimal. It covers the names, since a plug-in may choose by them."""
        state = hashlib.sha256(ascii((self.values.shape, self.names)).encode())
        for array in (self.values, self.described, self.groups):
            state.update(np.ascontiguousarray(array).data)
        return state.hexdigest()

    def to_arrays(self) -> dict[str, Array]:
        """Give the table as arrays, for storing.

        Returns:
            Each attribute as a NumPy array, by name.
        """
        arrays = {"values": self.values, "described": self.described, "groups": self.groups}
        return arrays | {"names": np.array(self.names, np.str_)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Restore a stored table.

        Args:
            arrays: What `to_arrays` returned.

        Returns:
            The table.
        """
        names = tuple(arrays["names"].tolist())
        return cls(arrays["values"], arrays["described"], names, arrays["groups"])
