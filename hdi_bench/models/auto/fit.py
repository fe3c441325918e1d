"""Training `auto`: its features, its sampling, and the model that results."""

from dataclasses import fields

import numpy as np

from hdi_bench.arrays import Floats
from hdi_bench.data.ratings import Ratings
from hdi_bench.evaluation.edges import observations
from hdi_bench.kernels.row_layout import BIAS_LANES, RowLayout, Side
from hdi_bench.models.auto.assembly import assemble
from hdi_bench.models.auto.average import Average
from hdi_bench.models.auto.calibration import calibrate, no_wider_than
from hdi_bench.models.auto.chain import Chain
from hdi_bench.models.auto.frame import Frame
from hdi_bench.models.auto.implicit_svd import Features, ImplicitSvd
from hdi_bench.models.auto.missed_pattern import add_missed_pattern
from hdi_bench.models.auto.mixing import baseline_mix
from hdi_bench.models.auto.newcomers import of_rated, with_newcomers
from hdi_bench.models.auto.plan import ROUND, Plan, calibration_share
from hdi_bench.models.auto.posterior import Posterior
from hdi_bench.models.auto.refinement import Refined
from hdi_bench.models.solver_input import RowRatings
from hdi_bench.models.task import Task

_MONITORED_PAIRS = 4096
_SINGLES_SHRINKAGE = 50
_LEAST_LISTED = -1.0  # standard deviations from the mean: about 2.5 of 5 stars


def learn(task: Task, plan: Plan, use_time: bool) -> Posterior:
    """Return the posterior of `task.train`, sampled as `plan` says."""
    frame = Frame(task.train)
    by_user = frame.by_user(task.train)
    by_item = by_user.transposed(len(frame.items.indices))
    svd = ImplicitSvd.of(by_user, by_item, plan.components, task)
    features = (
        Features(by_user.counts, svd.users, of_rated(task.user_features, frame.users.indices)),
        Features(by_item.counts, svd.items, of_rated(task.item_features, frame.items.indices)),
    )
    average, corrected = _sample(Chain(features, plan, task), frame, by_user, use_time)
    coefficients, user_precision = average.users.prior(average.rounds)
    count_effects, svd_effects, feature_effects = svd.split(coefficients)
    user_exposure, item_exposure, popularity_weights = svd.exposure()
    posterior = Posterior(
        **{field.name: getattr(corrected, field.name) for field in fields(corrected)},
        user_exposure=frame.users.by_index(user_exposure),
        item_exposure=frame.items.by_index(item_exposure),
        popularity_weights=frame.items.by_index(popularity_weights),
        count_effects=count_effects,
        item_effects=frame.items.by_index(svd.loadings @ svd_effects),
        user_precision=user_precision,
        new_item_offsets=frame.users.by_index(_new_item_offsets(average, svd)),
        baseline_mix=baseline_mix(corrected, task),
        least_listed=_LEAST_LISTED,
        lane_precisions=average.lane_precisions(),
        sampled_ratings=len(task.train),
    )
    return with_newcomers(posterior, task, feature_effects)


def _new_item_offsets(average: Average, svd: ImplicitSvd) -> Floats:
    """Each user's offset for an unknown item, whose prior follows from who rates it."""
    users, items = average.estimates()
    centres = svd.new_item_centres(
        average.chain.users.counts, average.items.prior(average.rounds)[0]
    )
    gaps = centres - RowLayout(average.chain.plan.rank).parameters(Side.ITEM, items.rows[:1])
    offsets = gaps[:, 0] + np.einsum("ij,ij->i", gaps[:, 1:], users.rows[1:, BIAS_LANES:])
    # Without items that were rated once, the prior has never been tried there.
    singles = int(np.count_nonzero(svd.item_counts == 1))
    return np.asarray(offsets * singles / (singles + _SINGLES_SHRINKAGE), np.float32)


def _sample(
    chain: Chain, frame: Frame, by_user: RowRatings, use_time: bool
) -> tuple[Average, Refined]:
    """Burn in and calibrate without the calibration set, and go on with all ratings."""
    task, plan = chain.task, chain.plan
    rest, held = _set_aside(task)
    seen = frame.by_user(rest)
    chain.observe(seen)
    average, monitor = _start(chain, by_user)
    if not plan.is_dense and add_missed_pattern(average, seen, frame.by_user(held)):
        chain.observe(seen)
        average, monitor = _start(chain, by_user)
    del seen  # assembling is the peak of memory
    scorer = assemble(average, frame, rest, use_time, calibrated=None)
    scorer = calibrate(scorer, held.users, held.items, held.times, frame.targets(held))
    chain.observe(by_user)
    task.trace.stop_reason = "planned_sweeps"
    while average.rounds < plan.max_rounds:
        if monitor.add_round(average) < plan.tolerance and average.rounds >= plan.min_rounds:
            task.trace.stop_reason = "converged"
            break
    final = assemble(average, frame, task.train, use_time, calibrated=scorer)
    return average, no_wider_than(scorer, final, held.users, held.items)


def _start(chain: Chain, by_user: RowRatings) -> tuple[Average, "_Monitor"]:
    """Burn in, and average enough rounds for the calibration."""
    for _ in range(chain.plan.burn_in):
        for _ in range(ROUND):
            chain.sweep()
        chain.decorrelate()
    average, monitor = Average(chain), _Monitor(by_user, chain.task)
    for _ in range(chain.plan.calibration_rounds):
        monitor.add_round(average)
    return average, monitor


def _set_aside(task: Task) -> tuple[Ratings, Ratings]:
    """The ratings that the chain starts with, and the calibration set."""
    train = task.train
    share = calibration_share(len(train))
    observed, rows = observations(train)
    is_held = task.random("calibration").random(len(observed), np.float32) < share
    is_held[0] = False  # leaves the chain a rating however few there are
    return train.select(~is_held[rows]), train.select(is_held[rows])


class _Monitor:
    """Follows the mean's predictions for a sample of pairs."""

    def __init__(self, by_user: RowRatings, task: Task) -> None:
        random = task.random("watched pairs")
        self.users = random.choice(by_user.rows, _MONITORED_PAIRS)
        self.items = random.choice(by_user.others, _MONITORED_PAIRS)
        self.history: list[Floats] = []

    def add_round(self, average: Average) -> float:
        """Add a round, and return the mean's sampling variance as a share of the noise variance.

        The estimate is the squared gap between the mean and that of its first half.
        """
        average.add_round()
        self.history.append(average.predict(self.users, self.items))
        gap = np.mean(np.square(self.history[-1] - self.history[(len(self.history) - 1) // 2]))
        return float(gap * average.chain.precision)
