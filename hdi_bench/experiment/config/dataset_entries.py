"""A config's dataset entries."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from hdi_bench.arrays import TEST, TRAIN, VALIDATION, Parts
from hdi_bench.data.catalogue.entries import dataset_names
from hdi_bench.data.features.load import FEATURE_KEYS
from hdi_bench.data.load import load, require_available
from hdi_bench.data.ratings import Ratings
from hdi_bench.data.read_options import ReadOptions
from hdi_bench.errors import InputError, suggest
from hdi_bench.evaluation.given_parts import load_parts
from hdi_bench.settings import SettingError, within

_PART_KEYS = {"train": TRAIN, "validation": VALIDATION, "test": TEST}


class _Keys(ReadOptions):
    name: str | None = None
    path: str | None = None
    data: str | None = None
    train: str | None = None
    validation: str | None = None
    test: str | None = None
    label: str | None = None
    user_features: str | None = None
    item_features: str | None = None


@dataclass(frozen=True)
class DatasetEntry:
    """One dataset of a config: its label, where its ratings are and how to read them."""

    label: str
    data: Any
    """A catalogue name, a `Path` or a table in memory. None if the dataset has `given` parts."""
    given: Mapping[int, Any]
    options: ReadOptions
    features: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def parse(cls, value: Any, folder: Path, tables: Mapping[str, Any] | None = None) -> Self:
        """Return the checked entry for a config's `value`. Paths are relative to `folder`.

        A text that is a key of `tables` stands for that table, wherever a path can.
        """
        tables = tables or {}
        if isinstance(value, str):
            value = {"name" if value.lower() in dataset_names() else "path": value}
        if not isinstance(value, Mapping):
            raise InputError("should be a name, a path, or keys such as {path: ratings.csv}.")
        entry = _Keys.parse(value)
        places = {key: getattr(entry, key) for key in ("name", "path", "data", *_PART_KEYS)}
        places = {key: text for key, text in places.items() if text is not None}
        if set(places) not in ({"name"}, {"path"}, {"data"}, {"train", "test"}, set(_PART_KEYS)):
            raise InputError("needs one of: name; path; train and test, with validation if any.")
        if entry.name is not None and entry.name.lower() not in dataset_names():
            hint = suggest(entry.name, dataset_names())
            raise SettingError(f"unknown dataset '{entry.name}'. {hint}", "name")
        texts = places | {key: text for key in FEATURE_KEYS if (text := getattr(entry, key))}
        found: dict[str, Any] = {}
        for key, text in texts.items():
            if key == "name":
                found[key] = text
            elif text in tables:
                found[key] = tables[text]
            else:
                found[key] = _path(text, folder)
                with within() if key == "path" else within(key):
                    require_available(found[key])
        first_key, first_text = next(iter(places.items()))
        return cls(
            entry.label or (first_text.strip("<>") if first_text in tables else first_text),
            None if first_key in _PART_KEYS else found[first_key],
            {part: found[key] for key, part in _PART_KEYS.items() if key in found},
            ReadOptions.parse({k: v for k, v in value.items() if k in ReadOptions.model_fields}),
            {key: found[key] for key in FEATURE_KEYS if key in found},
        )

    def load(self) -> tuple[Ratings, Parts | None]:
        """Return the ratings, and the part of each one if the entry is a given split."""
        if self.data is None:
            return load_parts(self.given, self.options)
        if isinstance(self.data, str | Path | Ratings):
            return load(self.data, self.options), None
        with within(self.label):  # a table has no name of its own for messages
            return replace(load(self.data, self.options), name=self.label), None


def _path(text: str, folder: Path) -> Path:
    return folder / (Path.home() / text[2:] if text.startswith("~/") else text)
