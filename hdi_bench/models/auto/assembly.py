"""From the mean of a chain to a scorer: its rows by index, and the tables of its correction."""

from dataclasses import replace
from typing import Any

import numpy as np

from hdi_bench.data.ratings import Ratings
from hdi_bench.kernels.dot_products import dot_pairs
from hdi_bench.kernels.row_layout import as_rows
from hdi_bench.models.auto.average import Average
from hdi_bench.models.auto.co_rated import co_rated_lists
from hdi_bench.models.auto.correction import DEVIATIONS, kept_residuals, term_count
from hdi_bench.models.auto.frame import Frame
from hdi_bench.models.auto.profiles import profiles_of
from hdi_bench.models.auto.refinement import FURTHER_TERMS, N_CONTEXTS, Refined
from hdi_bench.models.auto.user_groups import user_groups
from hdi_bench.models.solver_input import RowRatings, standardise

_LEARNED_ONCE = (
    *("blend", "gates", "context_ranges", "half_widths"),
    *("co_rated_starts", "co_rated_items", "co_rated_weights"),
)


def assemble(
    average: Average, frame: Frame, ratings: Ratings, use_time: bool, calibrated: Refined | None
) -> Refined:
    """Return the scorer of `average`, with its residuals on `ratings`.

    It takes its weights, its intervals' widths and its lists from `calibrated`, if that is given.
    """
    task, (users, items) = average.chain.task, average.estimates()
    user_rows = as_rows(users.rows[frame.users.places])
    item_rows = as_rows(items.rows[frame.items.places])
    rated, n_items = ratings.items + np.int32(1), len(item_rows)
    by_user = RowRatings(np.append(0, ratings.user_starts), rated, frame.targets(ratings))
    residuals = by_user.targets - dot_pairs(user_rows, item_rows, by_user.rows, rated)
    by_item = replace(by_user, targets=residuals).transposed(n_items)
    starts, kept = kept_residuals(by_user.starts)
    stored = RowRatings(starts, rated[kept], residuals[kept])
    highest = float(standardise(np.array(task.train.scale[1]), frame.mean, frame.unit))
    if calibrated is None:
        once = _uncalibrated(use_time) | co_rated_lists(stored, by_item, task.threads)
    else:
        once = {name: getattr(calibrated, name) for name in _LEARNED_ONCE}
    tables: dict[str, Any] = once | user_groups(user_rows, by_user.counts, by_item, task)
    return Refined(
        frame.mean,
        frame.unit,
        *task.train.scale,
        user_rows=user_rows,
        user_noise=users.noise[frame.users.places],
        user_variance=users.variance[frame.users.places],
        item_rows=item_rows,
        item_noise=items.noise[frame.items.places],
        item_variance=items.variance[frame.items.places],
        rated_starts=starts,
        rated_items=stored.others,
        rated_times=ratings.require_times("use_time")[kept] if use_time else None,
        residuals=stored.targets,
        user_profiles=profiles_of(by_user, highest),
        item_profiles=profiles_of(by_user.transposed(n_items), highest),
        **tables,
    )


def _uncalibrated(use_time: bool) -> dict[str, Any]:
    n_terms = term_count(use_time) + FURTHER_TERMS
    return {
        "blend": np.zeros(n_terms, np.float32),
        "gates": np.zeros((n_terms, N_CONTEXTS), np.float32),
        "context_ranges": np.zeros((3, N_CONTEXTS), np.float32),
        "half_widths": DEVIATIONS,
    }
