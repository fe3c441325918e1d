"""Non-negative latent factors, by multiplicative updates."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from pydantic import Field

from hdi_bench.arrays import Array
from hdi_bench.data.ratings import Ratings
from hdi_bench.errors import InputError
from hdi_bench.kernels.row_layout import Side, as_rows
from hdi_bench.kernels.sgd.settings import PassSettings
from hdi_bench.models.baselines import mean_rating
from hdi_bench.models.factors import Factors
from hdi_bench.models.gradient.table_trainer import TableTrainer
from hdi_bench.models.registry import built_in
from hdi_bench.models.solver_input import RowRatings
from hdi_bench.models.task import Task

# Their error swings from pass to pass, and with momentum it rises for several passes at the start.
_DEFAULTS = {"init": None, "patience": 20}
_LEAST_RESUMED = 0.01  # of the mean factor: multiplying never moves a factor off zero


@built_in("nlf", **_DEFAULTS)
class Nlf(TableTrainer):
    """Single-element multiplicative updates (SLF-NMU). Both sides move from their old values."""

    init: float | None = Field(None, gt=0)  # type: ignore[assignment]
    """Factors start uniform on (0, init]. By default, predictions start at the mean rating."""

    uses_lr = False

    def start(self, task: Task) -> None:
        train = task.train
        if train.values.mean() < 0:
            raise InputError("Non-negative factors cannot fit negative ratings. Leave rescale on.")
        super().start(task)
        by_user = RowRatings(train.user_starts, train.items, train.values)
        self.sides = by_user, task.shared.get("by item", lambda: by_user.transposed(train.n_items))
        self.tables += map(as_rows, self.tables[:2])  # the values before the last update
        self.spare = [as_rows(table) for table in self.tables[:2]]

    def resume(self, factors: Factors) -> None:
        super().resume(factors)
        for current, previous in zip(self.tables[:2], self.tables[2:], strict=True):
            own = current[:, self.layout.factors]
            np.maximum(own, _LEAST_RESUMED * own.mean(), out=own)
            previous[:] = current

    def limit(self, spectrum: Array) -> None:
        """That could make factors negative. These updates are too slow to overfit much anyway."""

    def largest_start(self, train: Ratings) -> float:
        return self.init or 2 * float((max(mean_rating(train), 1e-6) / self.rank) ** 0.5)

    def memory(self, ratings: Ratings) -> int:
        return self.memory_for(ratings, row_tables=3, rating_tables=2)

    def train(self, settings: PassSettings) -> None:
        from hdi_bench.kernels.multiplicative import Generations, update_rows

        current, previous = self.tables[:2], self.tables[2:]
        for side, reg in zip(Side, (settings.reg, settings.reg_item), strict=True):
            ratings = self.sides[side].starts, self.sides[side].others, self.sides[side].targets
            own = Generations(previous[side], current[side], self.spare[side])
            gamma = settings.parts.get("gamma", 0)
            update_rows(ratings, own, current[side.other], self.rank, reg, gamma, self.task.threads)
        self.tables, self.spare = self.spare + current, previous


@built_in("fnlf", **_DEFAULTS)
class FastNlf(Nlf):
    """The same, with a momentum term that only ever adds to a factor (SLF-NM2U)."""

    gamma: float = Field(1.0, ge=0)
    """The share of a factor's last rise that is added again. Above 1, training may not settle."""

    search_space: ClassVar[Mapping[str, tuple[float, float]]] = {"gamma": (0.4, 1.4)}
