"""Continuing a gradient model's training after new ratings have arrived.

Early stopping is part of these models' regularisation, so more passes alone would overfit. An
update therefore holds the training error at the level where the fit stopped: while it is lower,
the factors shrink before each pass. Strong directions grow back at once, and noise does not.
"""

import math
from dataclasses import replace

import numpy as np

from hdi_bench.arrays import Flags
from hdi_bench.data.ratings import Ratings
from hdi_bench.kernels.sgd.settings import PassSettings
from hdi_bench.models.factors import Factors
from hdi_bench.models.gradient.star_task import StarTask
from hdi_bench.models.gradient.table_trainer import TableTrainer
from hdi_bench.models.gradient.trainer import Trainer
from hdi_bench.models.gradient.training import make_pass
from hdi_bench.models.provenance import is_built_in

# The first three were chosen by validation error, which depends little on them.
_SHARE_OF_PASSES = 0.1
_SHRINKAGE = 8.0  # the log of what all the passes of a fit would shrink the factors by
_MUCH_NEWS = 0.25  # of a row's ratings
_LEAST_PASSES = 3
_SHORT_FIT = 30  # passes: a shorter fit would shrink too much at once
_MOST_GROWTH = 1.5  # beyond this, the fit's schedule and training error no longer suit the data
_MEASURED_RATINGS = 200_000
_TEST_TO_TRAINING_ERROR = 1.3
_DIVERGED = 2  # times the larger of the fit's training error and the one at the start


def resumable(trainer: Trainer, stars: StarTask, passes: list[PassSettings]) -> Factors:
    """Return what `trainer` learned in these `passes`, with what `resume` needs to go on."""
    from hdi_bench.kernels.jit.clock import off_the_clock

    factors = stars.in_ratings_units(trainer.scorer())
    if not is_built_in(trainer):  # it may have state that its factors do not show
        return factors
    with off_the_clock():
        error = _training_error(trainer, stars)
    rows = [[p.lr, p.reg, p.reg_item, *(p.parts[name] for name in sorted(p.parts))] for p in passes]
    end = np.array([error, len(stars.given.train)], np.float64)
    return replace(factors, schedule=np.array(rows, np.float64), end_of_fit=end)


def can_resume(trainer: Trainer, previous: Factors, train: Ratings) -> bool:
    """Return whether `trainer` can go on from `previous`, now that the ratings are `train`."""
    end = previous.end_of_fit
    return is_built_in(trainer) and end is not None and len(train) <= _MOST_GROWTH * end[1]


def resume(
    trainer: Trainer, stars: StarTask, previous: Factors, changed: Ratings, names: list[str]
) -> Factors | None:
    """Return the factors after a few passes that span the fit's schedule, or None on failure.

    `names` are those of the parts' settings, in order. A plug-in's may have changed since the fit.
    """
    schedule, end = previous.schedule, previous.end_of_fit
    assert isinstance(trainer, TableTrainer) and schedule is not None and end is not None
    if schedule.shape[1] != 3 + len(names):
        return None
    level, train = float(end[0]), stars.tails.winsorize(stars.given.train)
    noise = max(_TEST_TO_TRAINING_ERROR * level, 1e-6 * stars.scale.unit**2)
    trainer.resume(stars.in_star_units(_with_new_rows(previous, train, changed, noise)))

    count = min(len(schedule), max(_LEAST_PASSES, math.ceil(_SHARE_OF_PASSES * len(schedule))))
    keep = math.exp(-_SHRINKAGE / max(len(schedule), _SHORT_FIT))
    error = _training_error(trainer, stars)
    limit = _DIVERGED * max(error, level)
    for row in schedule[np.arange(1, count + 1) * len(schedule) // count - 1]:
        if error < level:
            trainer.shrink(keep)
        lr, reg, reg_item, *parts = row.tolist()
        make_pass(trainer, PassSettings(lr, reg, reg_item, dict(zip(names, parts, strict=True))))
        stars.given.log_pass()
        error = _training_error(trainer, stars)
    if not error <= limit:
        return None
    return replace(stars.in_ratings_units(trainer.scorer()), schedule=schedule, end_of_fit=end)


def _training_error(trainer: Trainer, stars: StarTask) -> float:
    """The mean squared error in the ratings' units, on evenly spaced training ratings."""
    train = stars.in_stars.train
    rows = np.arange(0, len(train), len(train) // _MEASURED_RATINGS + 1)
    sample = stars.in_stars.shared.get("measured ratings", lambda: train.select(rows))
    return trainer.error_sums(sample)[0] / len(sample) * stars.scale.unit**2


def _with_new_rows(previous: Factors, train: Ratings, changed: Ratings, noise: float) -> Factors:
    """Return `previous` with a row for every id. Rows with much news are folded in.

    A few passes would barely move a row that has few ratings. `noise` is the errors' variance.
    """
    users = changed.user_counts > _MUCH_NEWS * train.user_counts
    items = changed.item_counts > _MUCH_NEWS * train.item_counts
    has_row = train.items < len(previous.item_factors)
    factors = replace(previous, user_prior=None).fold_in(
        train.select(np.flatnonzero(users[train.users] & has_row)), noise
    )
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
