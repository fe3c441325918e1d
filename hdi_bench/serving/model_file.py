"""A model as one versioned .npz file, without pickle. docs/formats.md describes it."""

import json
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from hdi_bench import __version__
from hdi_bench.arrays import Array, Floats
from hdi_bench.data.features.load import FEATURE_KEYS
from hdi_bench.data.features.table import FeatureTable
from hdi_bench.data.ids import Ids
from hdi_bench.errors import InputError
from hdi_bench.files import atomic_write, require_format
from hdi_bench.models.auto.feature_posterior import FeaturePosterior
from hdi_bench.models.auto.posterior import Posterior
from hdi_bench.models.auto.refinement import REFINED_FIELDS
from hdi_bench.models.baselines import Biases, Constant
from hdi_bench.models.contract import Scorer
from hdi_bench.models.factors import Factors
from hdi_bench.models.ranking.ease import ItemWeights
from hdi_bench.models.ranking.two_stage import TwoStage
from hdi_bench.models.trained import Rated, Trained
from hdi_bench.outputs import FileKind, require_output
from hdi_bench.serving.kept_ratings import KeptRatings
from hdi_bench.serving.model_check import (
    check_fields,
    check_kept_ratings,
    check_model,
    check_tables,
    layout_of,
)
from hdi_bench.serving.model_header import Header
from hdi_bench.serving.plugin_scorers import PREFIX, origin_of, plugin_scorer

FORMAT = 2
SCORER_KINDS: dict[str, type[Scorer]] = {
    "Biases": Biases,
    "Constant": Constant,
    "Factors": Factors,
    "FeaturePosterior": FeaturePosterior,
    "ItemWeights": ItemWeights,
    "Posterior": Posterior,
    "TwoStage": TwoStage,
}
"""What a file calls each built-in scorer. These names are part of the format, and never change."""
_STORED_NAMES = {
    "user_variance": "user_doubt",
    "item_variance": "item_doubt",
    "user_exposure": "user_habits",
    "item_exposure": "item_habits",
    "popularity_weights": "item_reach",
    "new_item_offsets": "user_debut",
}
"""The fields of `Posterior` that a file stores under another name."""
_OPTIONAL_FIELDS = {
    Factors: ["user_prior", "schedule", "spectrum", "fitted_ratings"],
    Posterior: [
        "variance_by_count",
        "baseline_mix",
        "least_listed",
        "lane_precisions",
        "sampled_ratings",
        *REFINED_FIELDS,
    ],
}
_NONE = np.empty(0, "S1")


@dataclass(frozen=True, eq=False, repr=False)
class ModelContents:
    """All that a model file holds."""

    trained: Trained
    user_ids: Ids
    item_ids: Ids
    rated: Rated
    about: Mapping[str, Any]
    """The model's name and settings, its validation errors, and what it was trained on."""
    kept: KeptRatings | None = None
    """The value and any time of each of `rated`, or None if the file had none."""

    @property
    def has_all_users(self) -> bool:
        """False if it was saved without users. Any that it has were then folded in."""
        return len(self.user_ids) > 0 and not self.about.get("without_users")

    @property
    def rated_values(self) -> Floats | None:
        """The real rating or count of each item in `rated`, or None if the model lacks them."""
        return self.kept.values if self.kept is not None and self.kept.are_real else None


Contents = TypeVar("Contents", bound=ModelContents)


def _is_model(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return {"header.npy", "items.text.npy"} <= set(archive.namelist())
    return False


MODEL = FileKind("a model that hdi-bench saved", _is_model)


def strip_users(model: ModelContents) -> ModelContents:
    """Return `model` with nothing of any user in it, but ready to fold in new ones."""
    if model.trained.undirected:
        raise InputError("An undirected model cannot be saved without users: they are its items.")
    trained = replace(
        model.trained,
        scorer=model.trained.scorer.without_users(),
        fallback=model.trained.fallback.without_users(),
        user_counts=np.zeros(0, np.int64),
        user_features=None,
    )
    nobody = replace(model.user_ids, text=model.user_ids.text[:0])
    about = {**model.about, "without_users": True}  # which stays, whoever is folded in
    rated = np.zeros(1, np.int64), np.zeros(0, np.int32)
    return ModelContents(trained, nobody, model.item_ids, rated, about)


def write_model(model: ModelContents, path: Path) -> None:
    """Write `model` to `path`, atomically, for its owner alone to read."""
    trained = model.trained
    header = {
        "format": FORMAT,
        "version": __version__,
        "scorer": _kind(type(trained.scorer)),
        "plugin": origin_of(type(trained.scorer), model.about["model"]),
        "scale": trained.scale,
        "about": {"reading": {}, **model.about},  # a model of format 1 has no reading
    }
    kept = {} if model.kept is None else model.kept.to_arrays()
    groups: dict[str, Mapping[str, Array]] = {
        "scorer": _arrays_of(trained.scorer),
        "fallback": _arrays_of(trained.fallback),
        "users": model.user_ids.to_arrays(),
        "items": model.item_ids.to_arrays(),
        "rated": {"starts": model.rated[0], "items": model.rated[1], **kept},
        "popularity": {"counts": trained.item_counts, "order": trained.popularity},
    }
    for group in FEATURE_KEYS:
        if (features := getattr(trained, group)) is not None:
            groups[group] = features.to_arrays()
    arrays: dict[str, Any] = {
        f"{group}.{name}": array for group, named in groups.items() for name, array in named.items()
    }
    require_output(path, MODEL)
    header["arrays"] = layout_of(arrays)
    with atomic_write(path, private=True) as stream:
        np.savez(stream, header=np.array(json.dumps(header)), **arrays)


def read_model(path: str | Path) -> ModelContents:
    """Return the contents of the model file at `path`, or raise an `InputError`."""
    try:
        with Path(path).open("rb") as stream, np.lib.npyio.NpzFile(stream) as file:
            header = json.loads(file["header"].item())
            require_format(header["format"], FORMAT, path)
            arrays = {key: file[key] for key in file.files if key != "header"}
        return _assemble(Header.checked(header), arrays, path)
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror or error}.") from error
    except (InputError, MemoryError):
        raise
    except Exception as error:  # zipfile and NumPy raise many kinds on damaged bytes
        raise InputError(f"{path} is not an hdi-bench model, or is damaged: {error}") from error


def _assemble(header: Header, arrays: Mapping[str, Array], path: str | Path) -> ModelContents:
    check_tables(header, arrays)
    groups: dict[str, dict[str, Array]] = {"scorer": {}, "fallback": {}}
    for key, array in arrays.items():
        group, name = key.split(".", 1)
        groups.setdefault(group, {})[name] = array
    kind = SCORER_KINDS.get(header.scorer) or plugin_scorer(header, path)
    for base, names in _OPTIONAL_FIELDS.items():
        if issubclass(kind, base):
            groups["scorer"] = dict.fromkeys(names, _NONE) | groups["scorer"]
    try:
        users, items = Ids.from_arrays(groups["users"]), Ids.from_arrays(groups["items"])
    except InputError as error:
        raise ValueError(error) from error
    starts, rated = groups["rated"]["starts"], groups["rated"]["items"]
    if header.about.undirected and not users.text[: len(items)].equals(items.text):
        raise ValueError("its users and items are not one set of nodes")
    trained = Trained(
        _from_arrays(kind, groups["scorer"], "scorer"),
        _from_arrays(Biases, groups["fallback"], "fallback"),
        (header.scale[0], header.scale[1]),
        np.diff(starts),
        groups["popularity"]["counts"],
        groups["popularity"]["order"],
        header.about.undirected,
        header.about.latest_time,
        *(FeatureTable.from_arrays(groups[g]) if g in groups else None for g in FEATURE_KEYS),
    )
    check_model(header, trained, (starts, rated), len(users), len(items))
    about = header.about.model_dump(exclude_unset=True)
    check_kept_ratings(groups["rated"])
    kept = KeptRatings.from_arrays(groups["rated"])
    return ModelContents(trained, users, items, (starts, rated), about, kept)


def _arrays_of(scorer: Scorer) -> dict[str, Array]:
    """A field that is None is stored as an empty array of bytes."""
    advice = "To be saved, a scorer is a dataclass of NumPy arrays and numbers."
    if not is_dataclass(scorer):
        raise InputError(f"{type(scorer).__name__} cannot be saved. {advice}")
    arrays = {}
    for field in fields(scorer):
        if field.init:
            value = getattr(scorer, field.name)
            arrays[field.name] = _NONE if value is None else np.asarray(value)
            if arrays[field.name].dtype.hasobject:
                raise InputError(f"{type(scorer).__name__}.{field.name} cannot be saved. {advice}")
    names = _STORED_NAMES if isinstance(scorer, Posterior) else {}
    return {names.get(name, name): array for name, array in arrays.items()}


def _from_arrays(scorer: type[Scorer], arrays: Mapping[str, Array], group: str) -> Any:
    names = {v: k for k, v in _STORED_NAMES.items()} if issubclass(scorer, Posterior) else {}
    values = {names.get(name, name): _value(array) for name, array in arrays.items()}
    check_fields(scorer, values, group)
    return scorer(**values)


def _value(array: Array) -> Any:
    if array.dtype == _NONE.dtype and array.size == 0:
        return None
    return array.item() if array.ndim == 0 else array


def _kind(scorer: type[Scorer]) -> str:
    kinds = {built_in: kind for kind, built_in in SCORER_KINDS.items()}
    return kinds.get(scorer, PREFIX + scorer.__name__)
