"""The Gibbs sampler.

target ~ Normal(b_u + b_i + p_u . q_i, inverse of precision * weight_u * weight_i)
"""

import numpy as np

from hdi_bench.arrays import Array, Floats
from hdi_bench.kernels.dot_products import dot_pairs
from hdi_bench.kernels.gibbs.draw import Tables, draw_rows
from hdi_bench.kernels.gibbs.groups import grouped
from hdi_bench.kernels.row_layout import BIAS_LANES, RowLayout, Side, as_rows
from hdi_bench.models.auto.implicit_svd import Features
from hdi_bench.models.auto.plan import ROUND, Plan
from hdi_bench.models.auto.posterior import WEIGHT_DEGREES
from hdi_bench.models.auto.priors import FACTOR_SPREAD, LearnedPrior
from hdi_bench.models.auto.tall_products import cross_product, product
from hdi_bench.models.solver_input import RowRatings
from hdi_bench.models.task import Task

_OVERRELAXATION = 0.6
_START_PRECISION = 1.5
_LEAST_VARIANCE = 1e-4


class Rows:
    """The current sample of the users, or of the items."""

    def __init__(
        self, features: Features, side: Side, width: int, random: np.random.Generator, threads: int
    ) -> None:
        count = len(features.table)
        self.side, self.threads, self.tables = side, threads, Tables.of(count, width, side)
        self.sample, self.sums, self.centres = (
            table[:, :count].T
            for table in (self.tables.sample, self.tables.sums, self.tables.centres)
        )
        """Views with a line for each row. `sums` adds up the conditional means of the draws."""
        self.roots = self.tables.roots[0, :count]
        start = random.standard_normal((width - BIAS_LANES, count), np.float32)
        self.sample[:, BIAS_LANES:] = FACTOR_SPREAD * start.T
        self.prior = LearnedPrior(features, side, width, random, threads)
        self.counts = np.zeros(count, np.float32)

    def moments(self, other: Floats) -> Array:
        """Return the mean of `sample.T @ other` over the ratings."""
        weighted = self.sample * (self.counts / self.counts.sum())[:, None]
        return cross_product(weighted, other, self.threads)

    def transform(self, matrix: Array) -> None:
        """Multiply the factors by `matrix`. The next sweep draws the prior anew, so it can stay."""
        factors = self.sample[:, BIAS_LANES:]
        product(factors, matrix, self.threads, out=factors)


class Chain:
    """The sampler's state: both sides' rows, and the noise precision.

    The rows of each side are in the order of their counts, the largest first.
    """

    def __init__(self, features: tuple[Features, Features], plan: Plan, task: Task) -> None:
        self.task, self.plan, self.random = task, plan, task.random("chain")
        self.users, self.items = (
            Rows(features[side], side, RowLayout(plan.rank).width, self.random, task.threads)
            for side in Side
        )
        self.precision, self.sweeps = _START_PRECISION, 0

    def observe(self, by_user: RowRatings) -> None:
        """Make these the ratings that the following sweeps learn from."""
        users, items, sizes = (
            by_user.rows,
            by_user.others,
            (len(self.users.roots), len(self.items.roots)),
        )
        fitted = dot_pairs(as_rows(self.users.sample), as_rows(self.items.sample), users, items)
        residuals = (by_user.targets - fitted) * self.users.roots[users]
        self._groups, self._n_ratings = grouped(users, items, residuals, *sizes), len(users)
        self.users.counts[:] = by_user.counts
        self.items.counts[:] = np.bincount(items, minlength=sizes[1])

    def sweep(self) -> None:
        """Draw every user's row and then every item's."""
        self.sweeps += 1
        self.task.trace.iterations = self.sweeps
        self._draw(self.users, self.items)
        self._draw(self.items, self.users)

    def _draw(self, own: Rows, other: Rows) -> None:
        settled = self.sweeps >= ROUND  # until then, errors mostly reflect the start
        self._draw_prior(own, other)
        squares = draw_rows(
            (own.tables, self._groups[own.side]),
            (other.tables, self._groups[other.side]),
            own.prior.precisions,
            self.precision,
            _OVERRELAXATION if settled else 0.0,
            self.random,
            self.task.threads,
        )
        if settled:
            degrees = WEIGHT_DEGREES[own.side]
            draws = self.random.standard_gamma((degrees + own.counts) / 2)
            own.roots[:] = np.sqrt(2 * draws / (degrees + self.precision * squares))
        total = float((np.square(own.roots) * squares).sum(dtype=np.float64))
        self.precision = self.random.standard_gamma(1 + self._n_ratings / 2) / (1 + total / 2)
        self.task.log_pass()

    def _draw_prior(self, own: Rows, other: Rows) -> None:
        """With dense data the prior matters less, and the larger side's is costly to draw."""
        is_costly = self.plan.is_dense and len(own.roots) > len(other.roots)
        is_burnt_in = self.sweeps > self.plan.burn_in * ROUND
        if self.sweeps == 1 or (is_costly and is_burnt_in and self.sweeps % 2 == 0):
            return
        if self.sweeps % ROUND == 0 and not self.plan.is_dense:
            own.prior.draw_strengths(own.sample, own.centres)
            own.tables.strengths[0, : len(own.roots)] = own.prior.strengths
        own.prior.draw(own.sample, own.centres)

    def decorrelate(self) -> None:
        """Move both sides' factors to their common principal axes, the strongest first.

        That changes no prediction. Lanes are drawn one by one, which is slow if they correlate.
        """
        # So few rows leave axes without variance, which each call would stretch further.
        has_few_rows = min(len(self.users.roots), len(self.items.roots)) <= self.plan.rank
        floor, roots = FACTOR_SPREAD**2 if has_few_rows else _LEAST_VARIANCE, []
        for rows in (self.users, self.items):
            moments = rows.moments(rows.sample)
            mean = moments[rows.side.other, BIAS_LANES:]
            covariance = moments[BIAS_LANES:, BIAS_LANES:] - np.outer(mean, mean)
            roots.append(np.linalg.cholesky(covariance + floor * np.eye(len(mean))))
        left, strengths, right = np.linalg.svd(roots[0].T @ roots[1])
        # An axis's sign is arbitrary, and would otherwise depend on the CPU's rounding.
        scales = np.copysign(strengths**-0.5, left.sum(axis=0))
        self.users.transform(roots[1] @ right.T * scales)
        self.items.transform(roots[0] @ left * scales)
