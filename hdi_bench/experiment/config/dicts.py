"""A config that is a Python dict, spelled as its YAML file would be."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Number
from os import PathLike, fspath
from typing import Any

import numpy as np

from hdi_bench.data.ratings import Ratings
from hdi_bench.errors import InputError
from hdi_bench.experiment.config.strict_yaml import MAX_DEPTH
from hdi_bench.settings import within


@dataclass
class Spelling:
    """Turns a dict's values into text, so that it gives the runs that the same YAML gives."""

    tables: dict[str, Any] = field(default_factory=dict)
    """The datasets and features that are in memory, by the text that stands for each."""

    def of_config(self, config: Mapping[str, Any]) -> dict[str, Any]:
        """Return `config` as dicts, lists and text. Only its datasets may hold tables."""
        spelled = {}
        for key, value in config.items():
            with within(str(key)):
                is_data = key in ("dataset", "datasets")
                spelled[str(key)] = self._spell(_entries(value) if is_data else value, is_data, 1)
        return spelled

    def _spell(self, value: Any, is_data: bool, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise InputError(f"is nested more than {MAX_DEPTH} levels deep.")
        if value is None:
            return None
        if is_data and _is_table(value):
            text = f"<table {len(self.tables) + 1}>"
            self.tables[text] = value
            return text
        if isinstance(value, Mapping):
            return {str(key): self._spell(each, is_data, depth + 1) for key, each in value.items()}
        if isinstance(value, list | tuple | range | np.ndarray):
            return [self._spell(each, is_data, depth + 1) for each in value]
        if isinstance(value, bool | np.bool_):
            return str(value).lower()
        if isinstance(value, PathLike):
            return fspath(value)
        if isinstance(value, str | Number):
            return str(value)
        raise InputError(
            f"should hold text, numbers, lists or dicts, not a {type(value).__name__}."
        )


def _is_table(value: Any) -> bool:
    return isinstance(value, Ratings) or len(getattr(value, "shape", ())) == 2


def _entries(datasets: Any) -> Any:
    """A dict of tables by their labels is a list of entries. Any other value stays as it is."""
    is_entry = not isinstance(datasets, Mapping) or datasets.keys() & {"data", "path", "train"}
    if is_entry or not all(map(_is_table, datasets.values())):
        return datasets
    return [{"data": table, "label": label} for label, table in datasets.items()]
