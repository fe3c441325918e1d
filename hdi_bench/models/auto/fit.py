"""Training `auto`: burn in without a calibration set, calibrate on it, average on all ratings."""

from dataclasses import fields

import numpy as np

from hdi_bench.arrays import Array, Floats, Indices, Offsets
from hdi_bench.data.ratings import Ratings
from hdi_bench.evaluation.edges import observations
from hdi_bench.kernels.dot_products import dot_pairs
from hdi_bench.kernels.row_layout import BIAS_LANES, RowLayout, Side, as_rows
from hdi_bench.models.auto.average import Average
from hdi_bench.models.auto.calibration import calibrate
from hdi_bench.models.auto.chain import Chain
from hdi_bench.models.auto.correction import DEVIATIONS, Corrected, kept_residuals, term_count
from hdi_bench.models.auto.implicit_svd import Features, ImplicitSvd
from hdi_bench.models.auto.mixing import baseline_mix
from hdi_bench.models.auto.newcomers import of_rated, with_newcomers
from hdi_bench.models.auto.plan import ROUND, Plan
from hdi_bench.models.auto.posterior import Posterior
from hdi_bench.models.solver_input import RowRatings, mean_and_unit, standardise
from hdi_bench.models.task import Task

_CALIBRATION_SHARE = 0.1
_MAX_CALIBRATION_SIZE = 50_000
_MONITORED_PAIRS = 4096
_SINGLES_SHRINKAGE = 50
_LEAST_LISTED = -1.0  # standard deviations from the mean: about 2.5 of 5 stars


class _Frame:
    """The chain's view: standard units, and only the users and items that have ratings."""

    def __init__(self, train: Ratings, use_time: bool) -> None:
        self.mean, self.unit = mean_and_unit(train.values)
        self.scale, self.use_time = train.scale, use_time
        self.user_places, self.item_places = _places(train.user_counts), _places(train.item_counts)

    def targets(self, ratings: Ratings) -> Floats:
        """Return the values of `ratings` in standard units."""
        return standardise(ratings.values, self.mean, self.unit)

    def row_ratings(self, ratings: Ratings) -> tuple[RowRatings, RowRatings]:
        """Return `ratings` in the chain's indices, listed by user and by item."""
        starts = np.append(ratings.user_starts[:-1][self.user_places[1:] > 0], len(ratings))
        items = (self.item_places[1:] - 1)[ratings.items]
        by_user = RowRatings(starts, items, self.targets(ratings))
        return by_user, by_user.transposed(int(self.item_places.max()))

    def scorer(self, average: Average, ratings: Ratings, blend: Array, widths: Array) -> Corrected:
        """Return the scorer of `average`, with its residuals on `ratings` and this calibration."""
        users, items = average.estimates()
        user_rows = as_rows(users.rows[self.user_places])
        item_rows = as_rows(items.rows[self.item_places])
        starts, kept = kept_residuals(ratings.user_starts)
        own = ratings.select(kept)
        fitted = dot_pairs(user_rows[1:], item_rows[1:], own.users, own.items)
        return Corrected(
            self.mean,
            self.unit,
            *self.scale,
            user_rows=user_rows,
            user_noise=users.noise[self.user_places],
            user_variance=users.variance[self.user_places],
            item_rows=item_rows,
            item_noise=items.noise[self.item_places],
            item_variance=items.variance[self.item_places],
            rated_starts=np.append(0, starts),
            rated_items=own.items + np.int32(1),
            rated_times=own.times if self.use_time else None,
            residuals=self.targets(own) - fitted,
            blend=blend,
            half_widths=widths,
        )


def learn(task: Task, plan: Plan, use_time: bool) -> Posterior:
    """Return the posterior of `task.train`, sampled as `plan` says."""
    frame = _Frame(task.train, use_time)
    by_user, by_item = frame.row_ratings(task.train)
    svd = ImplicitSvd.of(by_user, by_item.counts, plan.components, task)
    features = (
        Features(by_user.counts, svd.users, of_rated(task.user_features, task.train.user_counts)),
        Features(by_item.counts, svd.items, of_rated(task.item_features, task.train.item_counts)),
    )
    chain = Chain(features, plan.rank, task)
    calibration = _burn_in(chain, plan, frame, task)
    average = Average(chain, by_user, by_item)
    task.trace.stop_reason = _sample(average, plan, task)

    corrected = frame.scorer(average, task.train, *calibration)
    coefficients, user_precision = average.users.prior(average.rounds)
    count_effects, svd_effects, feature_effects = svd.split(coefficients)
    user_exposure, item_exposure, popularity_weights = svd.exposure()
    posterior = Posterior(
        **{field.name: getattr(corrected, field.name) for field in fields(corrected)},
        user_exposure=_at_places(user_exposure, frame.user_places),
        item_exposure=_at_places(item_exposure, frame.item_places),
        popularity_weights=_at_places(popularity_weights, frame.item_places),
        count_effects=count_effects,
        item_effects=_at_places(svd.loadings @ svd_effects, frame.item_places),
        user_precision=user_precision,
        new_item_offsets=_at_places(_new_item_offsets(average, svd), frame.user_places),
        baseline_mix=baseline_mix(corrected, task),
        least_listed=_LEAST_LISTED,
    )
    return with_newcomers(posterior, task, feature_effects)


def _new_item_offsets(average: Average, svd: ImplicitSvd) -> Floats:
    """Each user's offset for an unknown item, whose prior follows from who rates it."""
    users, items = average.estimates()
    centres = svd.new_item_centres(
        average.ratings[0].counts, average.items.prior(average.rounds)[0]
    )
    gaps = centres - RowLayout(average.chain.rank).parameters(Side.ITEM, items.rows[:1])
    offsets = gaps[:, 0] + np.einsum("ij,ij->i", gaps[:, 1:], users.rows[1:, BIAS_LANES:])
    # Without items that were rated once, the prior has never been tried there.
    singles = int(np.count_nonzero(svd.item_counts == 1))
    return np.asarray(offsets * singles / (singles + _SINGLES_SHRINKAGE), np.float32)


def _places(counts: Offsets) -> Indices:
    """For UNKNOWN and then each index: its number from 1 among those with ratings, or else 0."""
    rated = np.append(False, counts > 0)
    return np.asarray(np.cumsum(rated) * rated, np.int32)


def _at_places(table: Array, places: Indices) -> Floats:
    return np.insert(table, 0, 0, axis=0)[places]


def _burn_in(chain: Chain, plan: Plan, frame: _Frame, task: Task) -> tuple[Floats, Floats]:
    """These samples are thrown away in any case, so holding out ratings costs nothing."""
    train = task.train
    share = min(_CALIBRATION_SHARE, _MAX_CALIBRATION_SIZE / len(train))
    observed, rows = observations(train)
    # The stream's name seeds it, so another name would change the results.
    is_held = task.random("probe").random(len(observed), np.float32) < share
    is_held[0] = False  # leaves the chain a rating however few there are
    rest, held = train.select(~is_held[rows]), train.select(is_held[rows])
    rest_rows, averaged = frame.row_ratings(rest), plan.burn_in // 2
    for _ in range((plan.burn_in - averaged) * ROUND):
        chain.sweep(*rest_rows)
    average = Average(chain, *rest_rows)
    for _ in range(averaged):
        average.add_round()
    uncalibrated = frame.scorer(average, rest, np.zeros(term_count(frame.use_time)), DEVIATIONS)
    return calibrate(uncalibrated, held.users, held.items, held.times, frame.targets(held))


def _sample(average: Average, plan: Plan, task: Task) -> str:
    """Add rounds until the mean agrees with that of its first half.

    The squared gap between the two estimates the sampling variance that is left in the mean.
    """
    random, history = task.random("watched pairs"), []
    items, users = (random.choice(rows.others, _MONITORED_PAIRS) for rows in average.ratings)
    while average.rounds < plan.max_rounds:
        average.add_round()
        history.append(average.predict(users, items))
        gap = np.mean(np.square(history[-1] - history[(len(history) - 1) // 2]))
        if average.rounds >= plan.burn_in and gap * average.chain.precision < plan.tolerance:
            return "converged"
    return "max_iterations"
