"""Alternating least squares with biases."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from pydantic import Field

from hdi_bench.arrays import Floats
from hdi_bench.data.ratings import Ratings
from hdi_bench.evaluation.metrics import errors
from hdi_bench.kernels.layout import BIAS_LANES, ITEM_BIAS, USER_BIAS, padded
from hdi_bench.models.contract import MAX_ITERATIONS, MAX_RANK, Model
from hdi_bench.models.factors import Factors
from hdi_bench.models.registry import register
from hdi_bench.models.sides import Side, biased_rows, mean_and_unit, standardise
from hdi_bench.models.task import Task

_START = 0.1


@register("als")
class Als(Model):
    """Alternating least squares with biases, on ratings scaled to unit variance."""

    rank: int = Field(20, ge=1, le=MAX_RANK)
    """Factors for each user and item."""
    reg: float = Field(0.04, ge=0, le=1e9)
    """The penalty on a row's squared factors, for each of its ratings."""
    row_reg: float = Field(10, ge=0, le=1e9)
    """A further penalty on each row's squared factors, whatever its number of ratings."""
    bias_reg: float = Field(0.3, gt=0, le=1e9)
    """The penalty on a bias, as a share of that on its row's factors."""
    max_iterations: int = Field(50, ge=1, le=MAX_ITERATIONS)
    """Stop after this many iterations."""
    tolerance: float = Field(5e-4, ge=0)
    """Stop when an iteration lowers the penalised training loss by less than this share."""

    search_space: ClassVar[Mapping[str, tuple[float, float]]] = {
        "reg": (0.003, 0.3),
        "row_reg": (1, 50),
    }

    def fit(self, task: Task) -> Factors:
        from hdi_bench.kernels.rows import Evidence, Prior, solve_rows

        train, random, lanes = task.train, task.random(), (USER_BIAS, ITEM_BIAS)
        mean, unit = mean_and_unit(train.values)
        by_user = Side(train.user_starts, train.items, standardise(train.values, mean, unit))
        sides = by_user, by_user.transposed(train.n_items)
        shapes = [(len(side.counts), self.rank) for side in sides]
        tables = [
            biased_rows(_START * random.standard_normal(shape, np.float32), lane)
            for shape, lane in zip(shapes, lanes, strict=True)
        ]
        ones = np.ones(max(train.n_users, train.n_items), np.float32)
        centres = np.zeros((len(ones), 1 + self.rank), np.float32)
        shares = np.array([self.bias_reg] + [1] * self.rank, np.float32)
        # The floor sends a row without ratings to zero even when both penalties are zero.
        strengths = [np.maximum(self.reg * s.counts + self.row_reg, 1e-6) for s in sides]

        task.trace.stop_reason, previous = "max_iterations", np.inf
        for task.trace.iterations in range(1, self.max_iterations + 1):
            loss = 0.0
            for own, side, strength in zip(lanes, sides, strengths, strict=True):
                rows, other_rows = tables[own], tables[1 - own]
                evidence = Evidence(side.starts, side.others, side.targets, other_rows, ones, ones)
                prior = Prior(centres, np.diag(shares), strength.astype(np.float32))
                squares = solve_rows(rows, own, evidence, prior, threads=task.threads)
                factors = rows[:, BIAS_LANES:]
                sizes = np.einsum("ij,ij->i", factors, factors) + self.bias_reg * rows[:, own] ** 2
                loss += float((strength * sizes).sum())
            loss += float(squares.sum(dtype=np.float64))
            task.log_pass()
            task.log_pass(_validation_error(task, tables, mean, unit))
            if previous - loss <= self.tolerance * loss:
                task.trace.stop_reason = "converged"
                break
            previous = loss
        factors_of = [
            rows[:, BIAS_LANES:][:, : self.rank] * np.float32(unit**0.5) for rows in tables
        ]
        biases = [tables[lane][:, lane] * np.float32(unit) for lane in lanes]
        return Factors(factors_of[0], factors_of[1], biases[0], biases[1], mean)

    def warm_up(self, task: Task) -> None:
        first = task.train.select(np.arange(1))
        Als.parse({"rank": 1, "max_iterations": 1}).fit(Task(first, first))

    def memory(self, ratings: Ratings) -> int:
        row_bytes = 4 * padded(self.rank + BIAS_LANES)
        return 4 * row_bytes * (ratings.n_users + ratings.n_items) + 32 * len(ratings)


def _validation_error(task: Task, tables: list[Floats], mean: float, unit: float) -> float | None:
    """Only for the learning curve: it steers nothing."""
    from hdi_bench.kernels.scoring import dot_pairs

    held = task.validation
    if held is None:
        return None
    predictions = mean + unit * dot_pairs(tables[0], tables[1], held.users, held.items)
    return errors(predictions, held.values)[task.monitor]
