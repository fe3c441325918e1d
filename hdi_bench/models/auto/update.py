"""Taking new ratings, users and items into a trained `auto`."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from hdi_bench.arrays import UNKNOWN, Array, Flags, Floats
from hdi_bench.data.ratings import Ratings
from hdi_bench.kernels.dot_products import dot_pairs
from hdi_bench.kernels.row_layout import Side, as_rows
from hdi_bench.models.auto.assembly import Fitted
from hdi_bench.models.auto.feature_posterior import FeaturePosterior
from hdi_bench.models.auto.feature_regression import centre_of
from hdi_bench.models.auto.increment import Belief, moved_rows
from hdi_bench.models.auto.new_priors import Growth, shift_items, shift_users
from hdi_bench.models.auto.newcomers import with_newcomers
from hdi_bench.models.auto.posterior import USER_TABLES, WEIGHT_DEGREES, Posterior, with_new_ids
from hdi_bench.models.auto.profiles import LOG_COUNT
from hdi_bench.models.solver_input import RowRatings, mean_and_unit, standardise
from hdi_bench.models.task import Task

_SWEEPS = 4
_MOST_GROWTH = 1.125  # since the sampler ran: beyond it, sampling again is clearly more accurate
_MOST_SPREAD_CHANGE = 0.1  # the priors, the noise and the intervals were learned for the old spread
_MOST_SURPRISE = 0.05  # for each sampled rating
_FEWEST_RATINGS = 20_000  # sampling fewer takes less than a second
_ITEM_TABLES = (
    *("item_rows", "item_noise", "item_variance", "item_exposure", "item_effects"),
    *("popularity_weights", "group_residuals"),
)
_NAMES = ("user", "item")


def can_continue(previous: Posterior, task: Task, changed: Ratings) -> bool:
    """Return whether an increment will be about as good as sampling again."""
    sampled, train = previous.sampled_ratings, task.train
    if sampled is None or previous.lane_precisions is None or previous.gates is None:
        return False
    has_features = getattr(previous, "user_shifts", None), getattr(previous, "new_items", None)
    same_features = all(
        (had is None) == (has is None)
        for had, has in zip(has_features, (task.user_features, task.item_features), strict=True)
    )
    growth = max(len(train), sampled + len(changed)) / max(sampled, 1)
    spread_change = abs(mean_and_unit(train.values)[1] - previous.unit)
    is_alike = same_features and spread_change <= _MOST_SPREAD_CHANGE * previous.unit
    is_small = growth <= _MOST_GROWTH and _surprise(previous, changed) <= _MOST_SURPRISE * sampled
    return is_alike and is_small and sampled >= _FEWEST_RATINGS


def _surprise(previous: Posterior, changed: Ratings) -> float:
    """How far the sum of squared errors, each over its variance, exceeds what is expected."""
    users, items = (
        np.where(indices + 1 < len(rows), indices, UNKNOWN)
        for indices, rows in (
            (changed.users, previous.user_rows),
            (changed.items, previous.item_rows),
        )
    )
    expected = dot_pairs(previous.user_rows, previous.item_rows, users + 1, items + 1)
    errors = standardise(changed.values, previous.mean, previous.unit) - expected
    return float(np.square(errors / previous.deviations(users, items)).sum() - len(changed))


def updated(previous: Posterior, task: Task, changed: Ratings) -> Posterior:
    """Return `previous` with all of `task.train`, of which it lacks only the `changed` ratings."""
    train, tables = task.train, _padded_tables(previous, task.train)
    fitted = Fitted(train, previous.mean, previous.unit)
    is_changed, is_added, old_residuals = _changes(previous, fitted.by_user, changed)
    added = _only(fitted.by_user, is_added)
    users = Growth(fitted.by_user, added, task.threads)
    items = Growth(fitted.by_item, added.transposed(train.n_items + 1), task.threads)
    earlier = tables["user_rows"].copy(), tables["item_rows"].copy()
    # A user's prior needs the items' effects, and a new item's needs the users' rows.
    shift_users(tables, users)
    user_effects = _shift_described_users(tables, previous, users, task)
    shift_items(tables, items, users.counts, task)
    beliefs = [_belief(tables, side, (users, items)[side], earlier[side]) for side in Side]

    errors, theirs = np.zeros(len(train), np.float32), _only(fitted.by_user, is_changed)
    expected = dot_pairs(beliefs[0].rows, beliefs[1].rows, theirs.rows, theirs.others)
    errors[is_changed] = theirs.targets - expected - old_residuals
    rows = moved_rows(beliefs, replace(fitted.by_user, targets=errors), _SWEEPS, task)
    task.trace.iterations = _SWEEPS
    tables["user_rows"], tables["item_rows"] = rows
    residuals = fitted.residuals(*rows)
    _learn_user_noise(tables, users, residuals[is_added])
    tables |= fitted.tables(residuals, previous.needs_times)
    tables["sampled_ratings"] -= int(np.count_nonzero(is_changed & ~is_added))
    tables["lowest"], tables["highest"] = train.scale
    return with_newcomers(Posterior(**tables), task, user_effects)


def _belief(tables: dict[str, Any], side: Side, growth: Growth, earlier: Floats) -> Belief:
    """`tables` has the side's shifted rows. A new row starts there, and an old one as it was."""
    name, other = _NAMES[side], _NAMES[side.other]
    _narrow(tables[f"{name}_variance"], growth)
    # A row's uncertainty is noise to the other side.
    noise = tables[f"{name}_noise"] + tables[f"{name}_variance"] / tables[f"{other}_noise"][0]
    centres = tables[f"{name}_rows"]
    rows = np.where(growth.is_new[:, None], centres, earlier)
    return Belief(rows, centres, growth.counts, 1 / noise, tables["lane_precisions"][side])


def _padded_tables(previous: Posterior, train: Ratings) -> dict[str, Any]:
    """Copies of the fields, in which a new user or item has the entries of UNKNOWN."""
    tables = {field.name: getattr(previous, field.name) for field in fields(Posterior)}
    for names, count in ((USER_TABLES, train.n_users), (_ITEM_TABLES, train.n_items)):
        for name in names:
            tables[name] = with_new_ids(tables[name], count)
    starts = tables["co_rated_starts"]
    tables["co_rated_starts"] = np.pad(starts, (0, train.n_items + 2 - len(starts)), mode="edge")
    tables["group_residuals"] = as_rows(tables["group_residuals"])
    return tables


def _changes(previous: Any, by_user: RowRatings, changed: Ratings) -> tuple[Flags, Flags, Floats]:
    """Which ratings are changed or added, which are added, and the former's earlier residuals."""
    width = np.int64(changed.n_items + 1)
    pairs = by_user.rows * width + by_user.others
    places, is_found = _find(pairs, (changed.users + 1) * width + changed.items + 1)
    is_changed = np.zeros(len(pairs), np.bool_)
    is_changed[places[is_found]] = True
    # An id may also lack a row because its ratings had been thinned out with a flood.
    for profiles, rows in (
        (previous.user_profiles, by_user.rows),
        (previous.item_profiles, by_user.others),
    ):
        is_changed |= np.append(profiles[:, LOG_COUNT] == 0, True).take(rows, mode="clip")
    stored = RowRatings(previous.rated_starts, previous.rated_items, previous.residuals)
    places, is_stored = _find(stored.rows * width + stored.others, pairs[is_changed])
    is_added = is_changed.copy()
    is_added[is_changed] = ~is_stored
    return is_changed, is_added, stored.targets[places] * is_stored


def _find(ordered: Array, wanted: Array) -> tuple[Array, Flags]:
    places = ordered.searchsorted(wanted).clip(max=len(ordered) - 1)
    return places, ordered[places] == wanted


def _only(ratings: RowRatings, kept: Flags) -> RowRatings:
    places = np.flatnonzero(kept)
    starts = places.searchsorted(ratings.starts)
    return RowRatings(starts, ratings.others[places], ratings.targets[places])


def _shift_described_users(
    tables: dict[str, Any], previous: Posterior, users: Growth, task: Task
) -> Floats:
    """Add what features say to the new users' rows, and return the features' coefficients."""
    features, size = task.user_features, len(previous.user_precision)
    if (
        features is None
        or not isinstance(previous, FeaturePosterior)
        or previous.user_shifts is None
    ):
        return np.zeros((0, size), np.float32)
    centred = (
        features.values - centre_of(features, users.old_counts[1:] > 0)
    ) * features.described[:, None]
    shifts = previous.user_shifts[1:]
    known = shifts.any(axis=1)
    effects = np.linalg.lstsq(centred[: len(shifts)][known], shifts[known], rcond=1e-4)[0]
    new_shifts = centred[users.is_new[1:]] @ effects
    tables["user_rows"][users.is_new] += np.insert(new_shifts, Side.ITEM, 0, axis=1)
    tables["user_precision"] = previous.described_precision
    return np.asarray(effects, np.float32)


def _narrow(variances: Floats, growth: Growth) -> None:
    """Lower the grown rows' posterior variance, as it falls with the count among all rows."""
    known = growth.old_counts > 0
    bands = np.unique(np.floor(3 * np.log2(growth.old_counts[known])), return_inverse=True)[1]
    counts, typical = (
        np.bincount(bands, values[known]) / np.bincount(bands)
        for values in (growth.old_counts, variances)
    )
    curve = np.append(0, counts), np.append(variances[0], typical)
    before, after = (np.interp(n[growth.grown], *curve) for n in (growth.old_counts, growth.counts))
    variances[growth.is_new] = variances[0]
    variances[growth.grown] *= after / np.maximum(before, 1e-12)


def _learn_user_noise(tables: dict[str, Any], users: Growth, residuals: Floats) -> None:
    added, noise = users.added, tables["user_noise"]
    squares = np.square(residuals) / tables["item_noise"][added.others]
    earlier = WEIGHT_DEGREES[Side.USER] + users.old_counts
    sums = earlier * noise + np.bincount(added.rows, squares, len(noise))
    noise[users.grown] = (sums / (earlier + added.counts))[users.grown]
