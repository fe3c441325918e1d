"""The task that a trainer sees: in stars, and without the ratings that validate it."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hdi_bench.errors import DivergedError
from hdi_bench.models.baselines import tails_for
from hdi_bench.models.factors import Factors
from hdi_bench.models.gradient.star_scale import StarScale
from hdi_bench.models.tails import Tails
from hdi_bench.models.task import Shared, Task


@dataclass(frozen=True)
class StarTask:
    """A task in the ratings' own units, the same task in stars, and the way between them."""

    given: Task
    in_stars: Task
    tails: Tails
    scale: StarScale

    @classmethod
    def of(cls, task: Task, biased: bool, rescale: bool) -> Self:
        """Return `task` for a trainer with or without biases. Without `rescale`, values stay."""
        tails = tails_for(task) if rescale else Tails(*task.train.scale)
        scale = StarScale.of(task.train, tails, biased) if rescale else StarScale()
        train, shared = task.shared.get(
            (tails, scale), lambda: (scale.in_stars(tails.winsorize(task.train)), Shared())
        )
        return cls(task, replace(task, train=train, validation=None, shared=shared), tails, scale)

    def in_ratings_units(self, factors: Factors) -> Factors:
        """Return a copy of what a trainer learned. Validation does not touch every row."""
        unit, biases = self.scale.unit, (factors.user_bias, factors.item_bias)
        users, items = (
            np.multiply(f, math.sqrt(unit)) for f in (factors.user_factors, factors.item_factors)
        )
        if not (np.isfinite(users).all() and np.isfinite(items).all()):
            raise DivergedError(
                "Diverged: some factors are not finite. Try a smaller learning rate."
            )
        user_bias, item_bias = (
            None if bias is None else np.multiply(bias, unit) for bias in biases
        )
        return Factors(users, items, user_bias, item_bias, self.scale.zero + unit * factors.mean)

    def in_star_units(self, factors: Factors) -> Factors:
        """Return `factors`, which are in the ratings' units, in stars."""
        unit, root = self.scale.unit, math.sqrt(self.scale.unit)
        user_bias, item_bias = (
            None if bias is None else bias / unit for bias in (factors.user_bias, factors.item_bias)
        )
        tables = factors.user_factors / root, factors.item_factors / root, user_bias, item_bias
        return Factors(*tables, (factors.mean - self.scale.zero) / unit)
