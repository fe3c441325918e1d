"""From the mean of a chain to a scorer: its rows by index, and the tables of its correction."""

from dataclasses import replace
from typing import Any

import numpy as np

from hdi_bench.arrays import Floats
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


class Fitted:
    """`ratings` in standard units beside a scorer's rows, whose first entries are UNKNOWN's."""

    def __init__(self, ratings: Ratings, mean: float, unit: float) -> None:
        self.ratings = ratings
        self.highest = float(standardise(np.array(ratings.scale[1]), mean, unit))
        starts, targets = np.append(0, ratings.user_starts), standardise(ratings.values, mean, unit)
        self.by_user = RowRatings(starts, ratings.items + np.int32(1), targets)
        self.by_item = self.by_user.transposed(ratings.n_items + 1)

    def residuals(self, user_rows: Floats, item_rows: Floats) -> Floats:
        """Return the residual of each rating."""
        by_user = self.by_user
        return by_user.targets - dot_pairs(user_rows, item_rows, by_user.rows, by_user.others)

    def tables(self, residuals: Floats, use_time: bool) -> dict[str, Any]:
        """Return the scorer's fields for the stored `residuals` and for the profiles."""
        starts, kept = kept_residuals(self.by_user.starts)
        return {
            "rated_starts": starts,
            "rated_items": self.by_user.others[kept],
            "rated_times": self.ratings.require_times("use_time")[kept] if use_time else None,
            "residuals": residuals[kept],
            "user_profiles": profiles_of(self.by_user, self.highest),
            "item_profiles": profiles_of(self.by_item, self.highest),
        }


def assemble(
    average: Average, frame: Frame, ratings: Ratings, use_time: bool, calibrated: Refined | None
) -> Refined:
    """Return the scorer of `average`, with its residuals on `ratings`.

    It takes its weights, its intervals' widths and its lists from `calibrated`, if that is given.
    """
    task, tables = average.chain.task, dict[str, Any]()
    orders = frame.users, frame.items
    for side, estimate, order in zip(("user", "item"), average.estimates(), orders, strict=True):
        tables[f"{side}_rows"] = as_rows(estimate.rows[order.places])
        tables[f"{side}_noise"] = estimate.noise[order.places]
        tables[f"{side}_variance"] = estimate.variance[order.places]
    fitted = Fitted(replace(ratings, declared_scale=task.train.scale), frame.mean, frame.unit)
    residuals = fitted.residuals(tables["user_rows"], tables["item_rows"])
    tables |= fitted.tables(residuals, use_time)
    by_item = replace(fitted.by_user, targets=residuals).transposed(ratings.n_items + 1)
    tables |= user_groups(tables["user_rows"], fitted.by_user.counts, by_item, task)
    if calibrated is None:
        stored = RowRatings(tables["rated_starts"], tables["rated_items"], tables["residuals"])
        tables |= _uncalibrated(use_time) | co_rated_lists(stored, by_item, task.threads)
    else:
        tables |= {name: getattr(calibrated, name) for name in _LEARNED_ONCE}
    return Refined(frame.mean, frame.unit, *task.train.scale, **tables)


def _uncalibrated(use_time: bool) -> dict[str, Any]:
    n_terms = term_count(use_time) + FURTHER_TERMS
    return {
        "blend": np.zeros(n_terms, np.float32),
        "gates": np.zeros((n_terms, N_CONTEXTS), np.float32),
        "context_ranges": np.zeros((3, N_CONTEXTS), np.float32),
        "half_widths": DEVIATIONS,
    }
