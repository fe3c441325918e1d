"""Alternating least squares with biases."""

import math
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from pydantic import Field

from hdi_bench.arrays import Array, Floats
from hdi_bench.data.ratings import Ratings
from hdi_bench.evaluation.metrics import errors
from hdi_bench.kernels.row_layout import RowLayout, Side
from hdi_bench.models.baselines import tails_for
from hdi_bench.models.contract import MAX_ITERATIONS, MAX_RANK, Model, Scorer
from hdi_bench.models.factors import Factors
from hdi_bench.models.provenance import is_built_in
from hdi_bench.models.registry import built_in
from hdi_bench.models.solver_input import RowRatings, mean_and_unit, standardise
from hdi_bench.models.task import Task

_START_SPREAD = 0.1
_ITERATIONS_IF_ALL_CHANGED = 50
_RESUME_NOISE = 0.1  # of a fresh start: a factor that had shrunk to zero could never grow again
_MIN_PENALTY = 1e-6  # keeps a row determined even when both penalties are set to zero
_CENTRE_REG = 0.1  # without it, centres could grow without bound while factors shrink


@built_in("als")
class Als(Model):
    """Alternating least squares with biases, on ratings scaled to unit variance."""

    rank: int = Field(20, ge=1, le=MAX_RANK)
    """Factors for each user and item."""
    reg: float = Field(0.03, ge=0, le=1e9)
    """The penalty on a row's squared distance from its centre, for each of its ratings."""
    row_reg: float = Field(8, ge=0, le=1e9)
    """A further penalty on that distance, whatever the row's number of ratings."""
    bias_reg: float = Field(0.5, gt=0, le=1e9)
    """The penalty on a bias, as a share of that on its row's factors."""
    max_iterations: int = Field(50, ge=1, le=MAX_ITERATIONS)
    """Stop after this many iterations."""
    tolerance: float = Field(2e-4, ge=0)
    """Stop when an iteration lowers the penalised training loss by less than this share."""

    search_space: ClassVar[Mapping[str, tuple[float, float]]] = {
        "reg": (0.003, 0.3),
        "row_reg": (1, 50),
    }

    def fit(self, task: Task) -> Factors:
        return self._train(task, None, self.max_iterations)

    def update(self, task: Task, previous: Scorer, changed: Ratings) -> Scorer:
        """Iterate from the rows that were learned: the more ratings have changed, the longer."""
        if not (is_built_in(self) and isinstance(previous, Factors)):
            return super().update(task, previous, changed)
        most = max(1, math.ceil(_ITERATIONS_IF_ALL_CHANGED * len(changed) / len(task.train)))
        return self._train(task, previous, min(most, self.max_iterations))

    def _train(self, task: Task, start: Factors | None, max_iterations: int) -> Factors:
        train, random = tails_for(task).winsorize(task.train), task.random()
        mean, unit = mean_and_unit(train.values)
        task.trace.unit = unit or 1.0
        by_user = RowRatings(train.user_starts, train.items, standardise(train.values, mean, unit))
        users = _Table(self, by_user, Side.USER, random)
        items = _Table(self, by_user.transposed(train.n_items), Side.ITEM, random)
        if start is not None:
            users.resume(start.user_factors, start.user_bias, unit or 1.0)
            items.resume(start.item_factors, start.item_bias, unit or 1.0)
        task.trace.stop_reason, previous = "max_iterations", np.inf
        for iteration in range(1, max_iterations + 1):
            task.trace.iterations = iteration
            users.solve(items, task.threads)
            task.log_pass()
            loss = items.solve(users, task.threads) + users.recentre() + items.recentre()
            task.log_pass(_validation_error(task, users.rows, items.rows, mean, unit))
            if previous - loss <= self.tolerance * loss:
                task.trace.stop_reason = "converged"
                break
            previous = loss
        p, q = users.unknowns(), items.unknowns()
        root = np.float32(unit**0.5)
        return Factors(p[:, 1:] * root, q[:, 1:] * root, p[:, 0] * unit, q[:, 0] * unit, mean)

    def warm_up(self, task: Task) -> None:
        first = task.train.select(np.arange(1))
        Als.parse({"rank": 1, "max_iterations": 1}).fit(Task(first, first))

    def memory(self, ratings: Ratings) -> int:
        row_bytes = 4 * RowLayout(self.rank).width
        # Rows, centres, three tables while recentring, and the results of earlier trials.
        return 9 * row_bytes * (ratings.n_users + ratings.n_items) + 32 * len(ratings)


class _Table:
    """One side's rows. Each is shrunk to a centre that is linear in the log of its count.

    Rarely rated items differ from popular ones, so this centre suits them far better than zero.
    """

    def __init__(
        self, als: Als, ratings: RowRatings, side: Side, random: np.random.Generator
    ) -> None:
        self.ratings, self.side, self.layout = ratings, side, RowLayout(als.rank)
        counts = ratings.counts
        start = _START_SPREAD * random.standard_normal((len(counts), als.rank), np.float32)
        self.rows = self.layout.table(side, start)
        self.centres = np.zeros((len(counts), 1 + als.rank), np.float32)
        self.shares = np.array([als.bias_reg] + [1] * als.rank, np.float32)
        self.strengths = np.maximum(als.reg * counts + als.row_reg, _MIN_PENALTY).astype(np.float32)
        self.ones = np.ones(len(counts), np.float32)
        # Two features, orthonormal under the penalties, so that each is fitted on its own.
        weights, logs = self.strengths * (counts > 0), np.log1p(counts)
        features = np.array([self.ones, logs - np.average(logs, weights=weights)])
        sizes = (weights * features**2).sum(axis=1, keepdims=True)
        self.features = (features / np.sqrt(sizes + 1e-9 * sizes[0])).astype(np.float32)
        self.weights = weights

    def resume(self, factors: Array, bias: Array | None, unit: float) -> None:
        """Start from these rows, in the ratings' units. New rows start at their centres."""
        known, lanes = len(factors), self.layout.factors
        start = self.rows[:, lanes] * np.float32(_RESUME_NOISE)
        self.rows[:known] = self.layout.table(self.side, factors / unit**0.5)
        self.rows[:known, self.side] = 0 if bias is None else bias / unit
        self.recentre()
        self.rows[known:, self.side] = self.centres[known:, 0]
        self.rows[known:, lanes] = self.centres[known:, 1:]
        self.rows[:, lanes] += start

    def unknowns(self) -> Floats:
        """Return each row's bias, followed by its factors."""
        return self.layout.parameters(self.side, self.rows)

    def solve(self, other: "_Table", threads: int) -> float:
        """Solve every row with `other` held fixed, and return the sum of squared errors."""
        from hdi_bench.kernels.row_solver.solve import Evidence, Prior, solve_rows

        evidence = Evidence(*self.ratings.arrays, other.rows, self.ones, other.ones)
        prior = Prior(self.centres, np.diag(self.shares), self.strengths)
        squares = solve_rows(self.rows, self.side, evidence, prior, threads=threads)
        return float(squares.sum(dtype=np.float64))

    def recentre(self) -> float:
        """Fit the centres to the rows, and return the penalty.

        Unlike BLAS, einsum rounds the same way on any number of cores.
        """
        unknowns = self.unknowns()
        slopes = np.einsum("fr,rk->fk", self.features * self.weights, unknowns) / (1 + _CENTRE_REG)
        self.centres = np.einsum("fr,fk->rk", self.features, slopes)
        gaps = np.einsum("r,rk->k", self.weights, np.square(unknowns - self.centres))
        return float((self.shares * (gaps + _CENTRE_REG * np.square(slopes).sum(axis=0))).sum())


def _validation_error(
    task: Task, users: Floats, items: Floats, mean: float, unit: float
) -> float | None:
    """Only for the learning curve: it steers nothing."""
    from hdi_bench.kernels.dot_products import dot_pairs

    if task.validation is None:
        return None
    held = tails_for(task).winsorize(task.validation)
    predictions = mean + unit * dot_pairs(users, items, held.users, held.items)
    return errors(predictions, held.values)[task.monitor]
