"""A config's dataset entries."""

from collections.abc import Mapping
from dataclasses import dataclass, field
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
    name_or_path: str | Path | None
    """A catalogue name or a file, unless the dataset comes in `given` parts."""
    given: Mapping[int, Path]
    options: ReadOptions
    features: Mapping[str, Path] = field(default_factory=dict)

    @classmethod
    def parse(cls, value: Any, folder: Path) -> Self:
        """Return the checked entry for a config's `value`. Paths are relative to `folder`."""
        if isinstance(value, str):
            value = {"name" if value.lower() in dataset_names() else "path": value}
        if not isinstance(value, Mapping):
            raise InputError("should be a name, a path, or keys such as {path: ratings.csv}.")
        entry = _Keys.parse(value)
        places = {key: getattr(entry, key) for key in ("name", "path", *_PART_KEYS)}
        places = {key: text for key, text in places.items() if text is not None}
        if set(places) not in ({"name"}, {"path"}, {"train", "test"}, set(_PART_KEYS)):
            raise InputError("needs one of: name; path; train and test, with validation if any.")
        if entry.name is not None and entry.name.lower() not in dataset_names():
            hint = suggest(entry.name, dataset_names())
            raise SettingError(f"unknown dataset '{entry.name}'. {hint}", "name")
        paths = {key: _path(text, folder) for key, text in places.items() if key != "name"}
        features = {k: _path(text, folder) for k in FEATURE_KEYS if (text := getattr(entry, k))}
        for key, path in (paths | features).items():
            with within() if key == "path" else within(key):
                require_available(path)
        return cls(
            entry.label or next(iter(places.values())),
            entry.name or paths.get("path"),
            {part: paths[key] for key, part in _PART_KEYS.items() if key in paths},
            ReadOptions.parse({k: v for k, v in value.items() if k in ReadOptions.model_fields}),
            features,
        )

    def load(self) -> tuple[Ratings, Parts | None]:
        """Return the ratings, and the part of each one if the entry is a given split."""
        if self.name_or_path is None:
            return load_parts(self.given, self.options)
        return load(self.name_or_path, self.options), None


def _path(text: str, folder: Path) -> Path:
    return folder / (Path.home() / text[2:] if text.startswith("~/") else text)
