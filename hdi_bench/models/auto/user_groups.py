"""Soft groups of users with a similar taste, and each group's mean residual on each item."""

from dataclasses import replace

import numpy as np

from hdi_bench.arrays import Array, Floats
from hdi_bench.kernels.row_layout import BIAS_LANES, LANES, as_rows
from hdi_bench.models.auto.correction import unit_rows
from hdi_bench.models.solver_input import RowRatings
from hdi_bench.models.task import Task

_MAX_GROUPS = 256
_SAMPLED_USERS = 16_384
_STEPS = 4
_UNRELATED = np.float32(0.05)
_SHRINK = np.float32(4)


def _directions(rows: Floats, centre: Array) -> Floats:
    """Return the unit vector from `centre` to each row's factors."""
    factors = rows - centre
    factors[:, :BIAS_LANES] = 0
    return unit_rows(factors)


def memberships(user_rows: Floats, group_rows: Floats) -> Floats:
    """Return each user's share in each group.

    `group_rows` holds the middle of all users, and then each group's direction from there.
    """
    from hdi_bench.kernels.dot_products import item_panels, score_block

    cosines = score_block(
        _directions(user_rows, group_rows[0]), item_panels(as_rows(group_rows[1:]))
    )
    shares = np.maximum(cosines[: len(user_rows), : len(group_rows) - 1], _UNRELATED)
    shares *= shares
    shares *= shares
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def group_count(user_counts: Array, n_item_rows: int) -> int:
    """Return the number of groups that the ratings support. Items with few support none."""
    per_item, n_users = user_counts.sum() / n_item_rows, np.count_nonzero(user_counts)
    return int(min(_MAX_GROUPS, per_item / 2, n_users / 8)) // LANES * LANES


def user_groups(
    user_rows: Floats, counts: Array, residuals_by_item: RowRatings, task: Task
) -> dict[str, Floats]:
    """Return the scorer's fields for the groups."""
    n_groups = group_count(counts, len(residuals_by_item.counts))
    if not n_groups:
        nothing = np.zeros((len(residuals_by_item.counts), 0), np.float32)
        return {"group_rows": np.zeros_like(user_rows[:1]), "group_residuals": nothing}
    chances = counts / counts.sum()
    centre = chances.astype(np.float32) @ user_rows
    drawn = task.random("user groups").choice(len(counts), _SAMPLED_USERS, p=chances)
    points = _directions(user_rows[drawn], centre)
    groups = points[:n_groups]
    for _ in range(_STEPS):  # spherical k-means
        members = np.eye(n_groups, dtype=np.float32)[(points @ groups.T).argmax(axis=1)]
        groups = unit_rows(members.T @ points)
    # In this last step every user counts, so no group's direction is that of a single user.
    members = memberships(user_rows[drawn], np.vstack([centre, groups]))
    group_rows = as_rows(np.vstack([centre, unit_rows(members.T @ points)]))
    shares = memberships(user_rows, group_rows)
    raters = replace(residuals_by_item, targets=np.ones_like(residuals_by_item.targets))
    sums, weights = (each.times(shares, task.threads) for each in (residuals_by_item, raters))
    return {"group_rows": group_rows, "group_residuals": as_rows(sums / (weights + _SHRINK))}
