"""Titles and other columns of text that are shown next to the items of a list."""

import logging
import os
import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from hdi_bench.arrays import UNKNOWN, Indices
from hdi_bench.data import arrow
from hdi_bench.data.ids import Ids
from hdi_bench.data.load import existing_path
from hdi_bench.data.read_options import ReadOptions
from hdi_bench.errors import InputError

logger = logging.getLogger(__name__)

Columns = dict[str, pa.Array]
_OWN_NAMES = r"user|rank|item|prediction|similar|similarity|because_\d+"


@dataclass(frozen=True, eq=False)
class Labels:
    """Columns with a cell for each of a model's items. An item without a label has empty text."""

    columns: Columns

    @classmethod
    def read(cls, source: Any, items: Ids, reading: ReadOptions) -> Self:
        """Return the labels of `items` from a path or a table. None gives no labels."""
        if source is None:
            return cls({})
        from hdi_bench.data.reader.keyed import read_keyed

        if isinstance(source, str | os.PathLike):
            source = existing_path(source)
        elif not hasattr(source, "columns"):
            raise InputError(f"labels is a path or a DataFrame, not a {type(source).__name__}.")
        table = read_keyed(source, "item", items, reading, errors="strict")
        rows = table.ids.find(items.text)
        if lacking := np.count_nonzero(rows == UNKNOWN):
            counts = f"{lacking:,} of the model's {len(items):,} items"
            logger.warning("%s has no labels for %s.", table.source, counts)
        places, columns = arrow.to_arrow(np.where(rows == UNKNOWN, len(table.ids), rows)), Columns()
        for name, cells in zip(table.names, table.columns, strict=True):
            cells = pa.concat_arrays([cells, arrow.text_array([""])])
            columns[_free_name(name, columns)] = cells.take(places)
        return cls(columns)

    def of(self, items: Indices) -> Columns:
        """Return all labels of `items`."""
        return {name: cells.take(arrow.to_arrow(items)) for name, cells in self.columns.items()}

    def titles(self, column: str, items: pa.Array) -> Columns:
        """Return the one label that names the `items` of another `column`, if there are labels."""
        titles = [name for name in self.columns if re.search("title|name", name, re.IGNORECASE)]
        chosen = (titles or list(self.columns))[:1]
        return {
            _free_name(f"{column}_{n}", self.columns): self.columns[n].take(items) for n in chosen
        }


def _free_name(name: str, taken: Columns) -> str:
    while name in taken or re.fullmatch(_OWN_NAMES, name):
        name = f"label_{name}"
    return name
