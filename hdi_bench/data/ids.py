"""The ids of users or items, as they were typed."""

from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True, eq=False)
class Ids:
    text: pa.Array

    def __len__(self) -> int:
        return len(self.text)
