"""Continuing a gradient model's training after new ratings have arrived.

Early stopping is part of these models' regularisation: it ends the growth of the weak directions,
which are mostly noise. More passes alone would overfit. So an update holds each singular value of
the factors to what it was when the fit stopped.
"""

import math
from dataclasses import replace

import numpy as np

from hdi_bench.arrays import Flags
from hdi_bench.data.ratings import Ratings
from hdi_bench.kernels.sgd.settings import PassSettings
from hdi_bench.machine import one_blas_thread
from hdi_bench.models.factors import Factors
from hdi_bench.models.gradient.spectrum import spectrum
from hdi_bench.models.gradient.star_task import StarTask
from hdi_bench.models.gradient.table_trainer import TableTrainer
from hdi_bench.models.gradient.trainer import Trainer
from hdi_bench.models.gradient.training import make_pass
from hdi_bench.models.provenance import is_built_in

_SHARE_OF_PASSES = 0.1
_LEAST_PASSES = 3
_MUCH_NEWS = 0.25  # of a row's ratings
_MOST_GROWTH = 1.5  # beyond this, the fit's schedule and spectrum no longer suit the data
_MEASURED_RATINGS = 100_000
_TEST_TO_TRAINING_ERROR = 1.3
_DIVERGED = 2  # times the mean squared error at the start


def resumable(trainer: Trainer, stars: StarTask, passes: list[PassSettings]) -> Factors:
    """Return what `trainer` learned in these `passes`, with what `resume` needs to go on."""
    from hdi_bench.kernels.jit.clock import off_the_clock

    factors, train = stars.in_ratings_units(trainer.scorer()), stars.given.train
    if not is_built_in(trainer):  # it may have state that its factors do not show
        return factors
    rows = [[p.lr, p.reg, p.reg_item, *(p.parts[name] for name in sorted(p.parts))] for p in passes]
    with off_the_clock(), one_blas_thread():
        values = spectrum(factors, train)
    schedule = np.array(rows, np.float64)
    return replace(factors, schedule=schedule, spectrum=values, fitted_ratings=len(train))


def can_resume(trainer: Trainer, previous: Factors, train: Ratings) -> bool:
    """Return whether `trainer` can go on from `previous`, now that the ratings are `train`."""
    return is_built_in(trainer) and len(train) <= _MOST_GROWTH * (previous.fitted_ratings or 0)


def resume(
    trainer: Trainer, stars: StarTask, previous: Factors, changed: Ratings, names: list[str]
) -> Factors | None:
    """Return the factors after a few passes that span the fit's schedule, or None on failure.

    `names` are those of the parts' settings, in order. A plug-in's may have changed since the fit.
    """
    schedule, limits, train = previous.schedule, previous.spectrum, stars.in_stars.train
    assert isinstance(trainer, TableTrainer) and schedule is not None and limits is not None
    if schedule.shape[1] != 3 + len(names):
        return None
    sample = train.select(np.arange(0, len(train), len(train) // _MEASURED_RATINGS + 1))
    start = stars.in_star_units(previous)
    count = min(len(schedule), max(_LEAST_PASSES, math.ceil(_SHARE_OF_PASSES * len(schedule))))
    with one_blas_thread():
        trainer.resume(_with_new_rows(start, train, changed, _noise(start, sample)))
        most_error = _DIVERGED * trainer.error_sums(sample)[0]
        for row in schedule[np.arange(1, count + 1) * len(schedule) // count - 1]:
            lr, reg, reg_item, *values = row.tolist()
            parts = dict(zip(names, values, strict=True))
            make_pass(trainer, PassSettings(lr, reg, reg_item, parts))
            stars.given.log_pass()
            if not trainer.error_sums(sample)[0] <= most_error:
                return None
            trainer.limit(limits / stars.scale.unit)
    factors, fitted = stars.in_ratings_units(trainer.scorer()), previous.fitted_ratings
    return replace(factors, schedule=schedule, spectrum=limits, fitted_ratings=fitted)


def _noise(factors: Factors, sample: Ratings) -> float:
    """Roughly the variance of the errors on unseen ratings, from some training ratings."""
    has_rows = sample.users < len(factors.user_factors), sample.items < len(factors.item_factors)
    known = sample.select(has_rows[0] & has_rows[1])
    squares = np.square(factors.predict(known.users, known.items, None) - known.values)
    return max(_TEST_TO_TRAINING_ERROR * float(squares.sum()) / max(len(known), 1), 1e-6)


def _with_new_rows(previous: Factors, train: Ratings, changed: Ratings, noise: float) -> Factors:
    """Return `previous` with a row for every id. Rows with much news are folded in.

    A few passes would barely move a row that has few ratings. `noise` is the errors' variance.
    """
    users = changed.user_counts > _MUCH_NEWS * train.user_counts
    items = changed.item_counts > _MUCH_NEWS * train.item_counts
    has_row = train.items < len(previous.item_factors)
    factors = previous.fold_in(train.select(np.flatnonzero(users[train.users] & has_row)), noise)
    return _transposed(_transposed(factors).fold_in(_by_item(train, items), noise))


def _transposed(factors: Factors) -> Factors:
    tables = factors.item_factors, factors.user_factors, factors.item_bias, factors.user_bias
    return Factors(*tables, factors.mean)


def _by_item(train: Ratings, items: Flags) -> Ratings:
    """The ratings of these `items`, with the roles of users and items exchanged."""
    rows = np.flatnonzero(items[train.items])
    rows = rows[np.argsort(train.items[rows], kind="stable")]
    columns = train.items[rows], train.users[rows], train.values[rows]
    return Ratings(*columns, train.item_ids, train.user_ids)
