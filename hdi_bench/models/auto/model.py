"""The settings of `auto`."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from hdi_bench.data.features.table import FeatureTable
from hdi_bench.data.ratings import Ratings
from hdi_bench.kernels.row_layout import RowLayout
from hdi_bench.machine import one_blas_thread
from hdi_bench.models.auto.feature_regression import regression_memory
from hdi_bench.models.auto.floods import task_without_floods
from hdi_bench.models.auto.plan import Plan, calibration_share
from hdi_bench.models.auto.posterior import Posterior
from hdi_bench.models.auto.user_groups import group_count
from hdi_bench.models.baselines import tails_for
from hdi_bench.models.contract import Model, Scorer
from hdi_bench.models.ranking.two_stage import TwoStage
from hdi_bench.models.registry import built_in
from hdi_bench.models.task import Task

_FIXED_BYTES = 20_000_000
_CALIBRATION_BYTES = 2000  # for each held-out pair: every term times every context, twice
_GROUP_BYTES = 12  # for each user and group
_FEATURE_COPIES = 5
_NEWCOMER_BYTES = 1000  # for each id: its traits, its tastes and the row from its features


@built_in("auto")
class Auto(Model):
    """Bayesian factorisation that learns its priors and noise from the data and stops by itself."""

    effort: float = Field(1, ge=0.1, le=100)
    """Trades time for accuracy: training takes roughly this many times as long as at 1."""
    use_time: bool = False
    """Learn from the time of each rating. Predicting then needs times too."""

    uses_features: ClassVar[bool] = True
    ranks_interactions: ClassVar[bool] = True

    def fit(self, task: Task) -> Posterior | TwoStage:
        # These imports load SciPy's BLAS, which must happen before its threads can be limited.
        from hdi_bench.models.auto.fit import learn
        from hdi_bench.models.ranking.fit import learn_ranking

        if task.train.interactions:
            return learn_ranking(task, self.effort)
        if self.use_time:
            task.train.require_times("use_time")
        task = _tamed(task)
        with one_blas_thread():
            return learn(task, Plan.of(task.train, self.effort), self.use_time)

    def update(self, task: Task, previous: Scorer, changed: Ratings) -> Scorer:
        from hdi_bench.models.auto.update import can_continue, updated

        if not isinstance(previous, Posterior):
            return self.fit(task)
        tamed = _tamed(task)
        if not can_continue(previous, tamed, changed):
            return self.fit(task)
        with one_blas_thread():
            return updated(previous, tamed, changed)

    @property
    def needs_times(self) -> bool:
        return self.use_time

    def warm_up(self, task: Task) -> None:
        few = task.train.select(np.arange(min(len(task.train), 20)))
        Auto(effort=0.1, use_time=self.use_time).fit(Task(few))

    def memory(self, ratings: Ratings) -> int:
        if ratings.interactions:
            from hdi_bench.models.ranking.fit import ranking_memory

            return ranking_memory(ratings, self.effort)
        plan = Plan.of(ratings, self.effort)
        row_bytes = 4 * (6 * plan.components + 16 * RowLayout(plan.rank).width)
        rows = ratings.n_users + ratings.n_items
        rating_bytes = 80 + _CALIBRATION_BYTES * calibration_share(len(ratings))
        shares = ratings.n_users * group_count(ratings.user_counts, ratings.n_items + 1)
        groups = _GROUP_BYTES * shares
        return row_bytes * rows + round(rating_bytes * len(ratings)) + groups + _FIXED_BYTES

    def feature_memory(self, features: FeatureTable) -> int:
        rows = len(features.values)
        copies = _FEATURE_COPIES * features.values.nbytes + _NEWCOMER_BYTES * rows
        return copies + regression_memory(features)


def _tamed(task: Task) -> Task:
    """The task without extreme values and without floods."""
    return task_without_floods(replace(task, train=tails_for(task).winsorize(task.train)))
