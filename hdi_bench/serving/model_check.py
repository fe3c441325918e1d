"""The check of the arrays of a model file. Each fault is raised as a `ValueError`.

Kernels index by a model's arrays without checking, so nothing is used before it has passed.
"""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, get_type_hints

import numpy as np

from hdi_bench.arrays import Array, Flags, Floats, Indices, Offsets, are_row_starts
from hdi_bench.data.features.load import FEATURE_KEYS
from hdi_bench.kernels.row_layout import BIAS_LANES
from hdi_bench.models.auto.posterior import Posterior
from hdi_bench.models.baselines import Biases, Constant
from hdi_bench.models.contract import Scorer
from hdi_bench.models.factors import Factors
from hdi_bench.models.gradient.presets import PRESETS
from hdi_bench.models.provenance import is_built_in
from hdi_bench.models.ranking.history import HistoryRanker
from hdi_bench.models.registry import BUILT_IN, REPLACEABLE
from hdi_bench.models.trained import Rated, Trained
from hdi_bench.serving.model_header import Header

_ID_TABLES = {"text": "uint8", "starts": "int64", "integer": "bool"}
_TABLES = {
    **{f"{ids}.{name}": kind for ids in ("users", "items") for name, kind in _ID_TABLES.items()},
    "rated.starts": "int64",
    "rated.items": "int32",
    "popularity.counts": "int64",
    "popularity.order": "float32",
}
"""The vectors that every file has besides its scorers, and their types."""
_KEPT_TABLES = {"levels": "float32", "codes": "uint8", "values": "float32"}
_FEATURE_TABLES = {"values": "float32", "described": "bool", "groups": "int32"}
_ARRAY_TYPES: dict[Any, str] = {
    Floats: "float32",
    Indices: "int32",
    Offsets: "int64",
    Flags: "bool",
}


def layout_of(arrays: Mapping[str, Array]) -> dict[str, str]:
    """Return each array's type and shape as text, which the header keeps to check them by."""
    return {name: f"{array.dtype.name} {array.shape}" for name, array in arrays.items()}


def check_tables(header: Header, arrays: Mapping[str, Array]) -> None:
    """Check that `arrays` are those that the header lists, and those that every model has."""
    for name in (*_TABLES, *(header.arrays or ())):
        _require(name in arrays, f"it lacks {name}")
    for name, found in layout_of(arrays).items():
        is_free = name.partition(".")[0] in ("scorer", "fallback", "rated", *FEATURE_KEYS)
        _require(name in _TABLES or is_free, f"{name} is unknown")
        if header.arrays is not None:
            expected = header.arrays.get(name, "absent")
            _require(found == expected, f"{name} should be {expected}, not {found}")
    for name, kind in _TABLES.items():
        _require_array(name, arrays[name], kind)
        _require(arrays[name].ndim == 1, f"{name} is not a vector")
    for group in FEATURE_KEYS:
        own = {k.partition(".")[2]: v for k, v in arrays.items() if k.startswith(f"{group}.")}
        if own:
            _check_features(group, own)


def _check_features(group: str, arrays: Mapping[str, Array]) -> None:
    _require(arrays.keys() == {*_FEATURE_TABLES, "names"}, f"{group} has the wrong arrays")
    for name, kind in _FEATURE_TABLES.items():
        _require_array(f"{group}.{name}", arrays[name], kind)
    _require(arrays["names"].dtype.kind == "U", f"{group}.names is not text")
    rows, width = arrays["described"].size, arrays["names"].size
    shapes = {"values": (rows, width), "described": (rows,), "names": (width,), "groups": (width,)}
    _require_shapes(group, arrays, **shapes)


def check_kept_ratings(rated: Mapping[str, Array]) -> None:
    """Check the ratings and times that lie beside the checked `starts` and `items` of `rated`."""
    names, items = rated.keys() - {"starts", "items"}, rated["items"]
    if not names:
        return
    forms = [{"levels", "codes"}, {"values"}, {"estimates"}]
    _require(names - {"times"} in forms, "rated has the wrong arrays")
    for name in names & _KEPT_TABLES.keys():
        _require_array(f"rated.{name}", rated[name], _KEPT_TABLES[name])
    _require_shapes("rated", rated, **dict.fromkeys(names - {"levels"}, items.shape))
    if "codes" in names:
        fits = rated["levels"].ndim == 1 and rated["codes"].max(initial=0) < rated["levels"].size
        _require(fits, "rated.codes does not fit rated.levels")
    if "estimates" in names:  # NaN stands for a rating that has no estimate yet
        known = np.nan_to_num(rated["estimates"], posinf=np.inf, neginf=-np.inf)
        _require_array("rated.estimates", known, "float32")
    if "times" in names:
        _require(rated["times"].dtype.name in ("uint32", "int64"), "rated.times holds no times")
    falls = np.flatnonzero(items[1:] <= items[:-1]) + 1
    _require(np.isin(falls, rated["starts"]).all(), "a user's rated.items are out of order")


def check_fields(scorer: Any, values: Mapping[str, Any], group: str) -> None:
    """Check that `values` are the fields of the class `scorer`, with their declared types.

    A plug-in's annotations promise nothing, so only the fields that it inherits are typed.
    """
    names = {field.name for field in fields(scorer) if field.init}
    _require(names <= values.keys(), f"it lacks {group}.{min(names - values.keys(), default='')}")
    declared = get_type_hints(next(base for base in scorer.__mro__ if is_built_in(base)))
    for name, value in values.items():
        label, hint = f"{group}.{name}", declared.get(name)
        _require(name in names, f"{label} is unknown")
        if hint is None or (value is None and hint == hint | None):
            continue
        if hint in (float, float | None):
            is_number = isinstance(value, int | float) and not isinstance(value, bool)
            _require(is_number and np.isfinite(value), f"{label} is not a finite number")
        else:
            kinds = (kind for array, kind in _ARRAY_TYPES.items() if hint in (array, array | None))
            kind = next(kinds, None)
            _require(kind is None or np.ndim(value), f"{label} is not an array")
            _require_array(label, np.asarray(value), kind)


def check_model(header: Header, trained: Trained, rated: Rated, users: int, items: int) -> None:
    """Check that all parts of a model agree with each other, and on its `users` and `items`."""
    starts, rated_items = rated
    _require(items, "it has no items")
    _require_shapes("rated", {"starts": starts}, starts=(users + 1,))
    _require(are_row_starts(starts, len(rated_items)), "rated.starts does not fit rated.items")
    are_known = rated_items.min(initial=0) >= 0 and rated_items.max(initial=0) < items
    _require(are_known, "rated.items names an item that the model lacks")
    popularity = {"counts": trained.item_counts, "order": trained.popularity}
    _require_shapes("popularity", popularity, counts=(items,), order=(items,))
    _require(trained.item_counts.min() >= 0, "popularity.counts is negative")
    if trained.item_features is not None:
        _require_shapes("item_features", vars(trained.item_features), described=(items,))
    if trained.user_features is not None:  # users that were folded in have none
        _require(len(trained.user_features.described) <= users, "user_features has too many rows")
    _check_scorer("fallback", trained.fallback, users, items)
    _check_scorer("scorer", trained.scorer, users, items)
    has_time = trained.latest_time is not None
    _require(has_time or not trained.scorer.needs_times, "its header lacks the latest time")
    if isinstance(trained.scorer, Factors) and _is_built_in_model(header.about.model):
        _check_built_in_factors(trained.scorer, header.about.settings)


def _check_scorer(group: str, scorer: Scorer, users: int, items: int) -> None:
    values = vars(scorer)
    if isinstance(scorer, Biases):
        _require_shapes(group, values, user_bias=(users,), item_bias=(items,))
        _require(scorer.user_shrinkage >= 0, f"{group}.user_shrinkage is negative")
    elif isinstance(scorer, Constant):
        _require_shapes(group, values, item_scores=(items,))
    elif isinstance(scorer, HistoryRanker):
        scorer.check(users, items)
    elif isinstance(scorer, Factors):
        scorer.require_shape(users, items)
        lanes = BIAS_LANES + scorer.user_factors.shape[1]
        _require_shapes(group, values, user_prior=(lanes + 1, lanes))
        _check_schedule(group, scorer)
        _require(users or scorer.user_prior is not None, f"it lacks {group}.user_prior")
        arrays = {name: value for name, value in values.items() if np.ndim(value)}
        _require_shapes(group, arrays, user_bias=(users,), item_bias=(items,))
    elif isinstance(scorer, Posterior):  # which has compared its own tables with these
        _require_shapes(group, values, user_noise=(users + 1,), item_noise=(items + 1,))
        _require(scorer.lowest <= scorer.highest, f"{group}.lowest is above {group}.highest")
        for name in ("unit", "user_noise", "item_noise"):
            _require(np.min(values[name]) >= 0, f"{group}.{name} is negative")


def _check_schedule(group: str, scorer: Factors) -> None:
    schedule, spectrum = scorer.schedule, scorer.spectrum
    if schedule is not None or spectrum is not None or scorer.fitted_ratings is not None:
        fits = schedule is not None and np.ndim(schedule) == 2 and len(schedule)
        _require(fits, f"{group}.schedule is not a table of passes")
        shape = scorer.user_factors.shape[1:]
        fits = spectrum is not None and np.shape(spectrum) == shape and spectrum.min() >= 0
        _require(fits, f"{group}.spectrum does not fit the factors")


def _is_built_in_model(name: str) -> bool:
    return name in {*PRESETS, *BUILT_IN} - REPLACEABLE


def _check_built_in_factors(scorer: Factors, settings: Mapping[str, Any]) -> None:
    """A plug-in may fill `Factors` more freely, such as with integers or with one bias."""
    names = ["user_factors", "item_factors"]
    if settings.get("predictor") in (None, "biased", "svd++"):
        names += ["user_bias", "item_bias"]
    for name in names:
        table = np.asarray(getattr(scorer, name))
        _require(table.ndim and table.dtype.kind == "f", f"scorer.{name} is not an array of floats")


def _require_array(name: str, array: Array, kind: str | None) -> None:
    fits = array.dtype == kind if kind else array.dtype.kind in "biuf"
    _require(fits, f"{name} should hold {kind or 'numbers'}, not {array.dtype.name}")
    _require(array.dtype.kind != "f" or np.isfinite(array).all(), f"{name} is not finite")


def _require_shapes(group: str, values: Mapping[str, Any], /, **shapes: tuple[int, ...]) -> None:
    for name, shape in shapes.items():
        if values.get(name) is not None:
            found = np.shape(values[name])
            _require(found == shape, f"{group}.{name} should have the shape {shape}, not {found}")


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(problem)
