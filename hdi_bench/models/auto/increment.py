"""Moving a trained model's rows for a few new ratings, without sampling again.

The rows are posterior means, so the old ratings pull them nowhere. They only resist a move. The
increment is therefore a regression in which those ratings have no error, as in a Kalman filter.
"""

from typing import NamedTuple

import numpy as np

from hdi_bench.arrays import Array, Floats
from hdi_bench.kernels.gibbs.draw import Tables, draw_rows
from hdi_bench.kernels.gibbs.groups import grouped
from hdi_bench.kernels.row_layout import Side, as_rows
from hdi_bench.models.auto.frame import RowOrder
from hdi_bench.models.solver_input import RowRatings
from hdi_bench.models.task import Task


class Belief(NamedTuple):
    """What is known of one side's rows before the new ratings."""

    rows: Floats
    centres: Floats
    """The rows, moved by as much as their prior means have changed."""
    counts: Array
    """Of all ratings, old and new."""
    weights: Floats
    """A rating's precision is the product of its user's weight and its item's."""
    lane_precisions: Floats


def moved_rows(beliefs: list[Belief], errors: RowRatings, sweeps: int, task: Task) -> list[Floats]:
    """Return both sides' rows, moved towards the `errors`, which are listed by user."""
    orders = [RowOrder(belief.counts) for belief in beliefs]
    tables = [_tables(side, beliefs[side], orders[side]) for side in Side]
    users, items = (
        (order.places[1:] - 1)[rows]
        for order, rows in zip(orders, (errors.rows, errors.others), strict=True)
    )
    weighted = errors.targets * tables[Side.USER].roots[0, users]
    groups = grouped(users, items, weighted, *(len(order.indices) for order in orders))
    sides = list(zip(tables, groups, strict=True))
    for side in list(Side) * sweeps:
        precisions = beliefs[side].lane_precisions
        draw_rows(sides[side], sides[side.other], precisions, 1, 0, None, task.threads)
        task.log_pass()
    moved = [as_rows(belief.rows) for belief in beliefs]
    for rows, own, order in zip(moved, tables, orders, strict=True):
        rows[order.indices] = own.sample[:, : len(order.indices)].T
    return moved


def _tables(side: Side, belief: Belief, order: RowOrder) -> Tables:
    count = len(order.indices)
    tables = Tables.of(count, belief.rows.shape[1], side)
    tables.sample[:, :count] = belief.rows[order.indices].T
    tables.centres[:, :count] = belief.centres[order.indices].T
    tables.roots[0, :count] = np.sqrt(belief.weights[order.indices])
    return tables
