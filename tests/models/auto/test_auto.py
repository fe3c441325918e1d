from dataclasses import fields, replace

import numpy as np
import pytest

from hdi_bench.arrays import TEST, TRAIN, UNKNOWN
from hdi_bench.data.load import load
from hdi_bench.data.synthetic import synthesize
from hdi_bench.errors import InputError
from hdi_bench.evaluation.given_parts import load_parts
from hdi_bench.evaluation.metrics import errors, is_favourite, ranking_quality
from hdi_bench.evaluation.splits import Split, SplitPlan
from hdi_bench.methods.by_name import build_model
from hdi_bench.models.auto.correction import MAX_RESIDUALS
from hdi_bench.models.task import Task
from hdi_bench.models.trained import Trained

NOISE = 0.5


def split_of(ratings):
    return Split.of(ratings, SplitPlan.parse({"ratio": "80:20"}).parts(ratings, 0))


def fit(train, name="auto", threads=1, **settings):
    task = Task(train, threads=threads, random_split=True)
    settings = {"effort": 0.3, **settings} if name == "auto" else settings
    return Trained.of(build_model(name, settings).fit(task), task)


def predict(trained, ratings):
    return trained.predict(ratings.users, ratings.items, ratings.times)[0]


def rmse(trained, ratings):
    return errors(predict(trained, ratings), ratings.values)["rmse"]


def coverage(trained, ratings, level):
    low, high = trained.interval(ratings.users, ratings.items, ratings.times, level)
    return np.mean((low <= ratings.values) & (ratings.values <= high))


def with_values(ratings, values):
    return replace(ratings, values=np.asarray(values, np.float32), declared_scale=None)


@pytest.fixture(scope="module")
def planted():
    """Rank 3, biases, and normal noise of a known size."""
    random, ratings = np.random.default_rng(0), synthesize(500, 200, 40_000)
    truth = 0.6 * random.normal(size=(500, 3)) @ random.normal(size=(3, 200))
    truth += 0.5 * (random.normal(size=(500, 1)) + random.normal(size=200))
    values = random.normal(truth[ratings.users, ratings.items], NOISE)
    return split_of(with_values(ratings, values))


@pytest.fixture(scope="module")
def trained(planted):
    return fit(planted.train)


def test_it_comes_close_to_the_planted_noise_and_learns_its_size(planted, trained):
    assert NOISE < rmse(trained, planted.test) < 1.12 * NOISE
    scorer = trained.scorer
    variance = scorer.user_noise.mean() * scorer.item_noise.mean() * scorer.unit**2
    assert variance**0.5 == pytest.approx(NOISE, rel=0.08)


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_intervals_cover_their_level(planted, trained, level):
    assert coverage(trained, planted.test, level) == pytest.approx(level, abs=0.1 * (1.1 - level))


def test_intervals_widen_to_cover_unknown_users(planted, trained):
    strangers = replace(planted.test, users=np.full_like(planted.test.users, UNKNOWN))
    assert coverage(trained, strangers, 0.9) == pytest.approx(0.9, abs=0.05)


def test_threads_change_no_bit(planted, trained):
    threaded = fit(planted.train, threads=3).scorer
    for field in fields(threaded):
        assert np.array_equal(getattr(threaded, field.name), getattr(trained.scorer, field.name))


def test_results_do_not_depend_on_the_batch(planted, trained):
    few, users = planted.test.select(np.arange(3, 400, 7)), np.arange(23, dtype=np.int32)
    assert np.array_equal(predict(trained, few), predict(trained, planted.test)[3:400:7])
    together = trained.scorer.ranking_scores(users, 200)
    assert np.array_equal(trained.scorer.ranking_scores(users[5:6], 200)[0], together[5])


@pytest.mark.parametrize("factor", [20, 1e-6])
def test_scaling_the_ratings_scales_the_error(planted, trained, factor):
    train, test = (
        with_values(part, part.values * factor) for part in (planted.train, planted.test)
    )
    assert rmse(fit(train), test) == pytest.approx(factor * rmse(trained, planted.test), rel=1e-4)


def test_it_stops_by_itself_and_later_with_more_effort(planted):
    tasks = {effort: Task(planted.train) for effort in (0.2, 1)}
    for effort, task in tasks.items():
        build_model("auto", {"effort": effort}).fit(task)
    assert tasks[1].trace.stop_reason == "converged"
    assert tasks[1].trace.iterations > 2 * tasks[0.2].trace.iterations


@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (2, 2, 3), (1, 30, 30), (30, 1, 30), (50, 5, 50), (9, 9, 81), (60, 60, 60)]
)
@pytest.mark.parametrize("constant", [False, True])
def test_degenerate_data_gives_finite_results(shape, constant):
    ratings = synthesize(*shape)
    ratings = replace(ratings, values=ratings.values * 0 + 4) if constant else ratings
    scorer = fit(ratings, use_time=True).scorer
    users, items = np.append(ratings.users, [-1, -1, 0]), np.append(ratings.items, [-1, 0, -1])
    pairs = users.astype(np.int32), items.astype(np.int32), np.zeros(len(users), np.int64)
    for model in (scorer, scorer.fold_in(ratings, 1.0)):
        assert np.isfinite(model.interval(*pairs, 0.9)).all()
        assert np.isfinite(model.ranking_scores(ratings.users, ratings.n_items)).all()
        assert not constant or (model.predict(*pairs) == 4).all()


def test_pure_noise_is_fitted_little_worse_than_by_biases():
    random, ratios = np.random.default_rng(0), []
    for seed in range(8):
        split = split_of(with_values(synthesize(20, 20, 200, seed), random.integers(1, 6, 200)))
        auto, bias = (rmse(fit(split.train, name), split.test) for name in ("auto", "bias"))
        ratios.append(auto / bias)
    assert np.mean(ratios) < 1.03


def test_unknown_items_resemble_the_rarest_ones():
    ratings = synthesize(300, 1500, 6000)
    rare = ratings.item_counts[ratings.items] < 4
    split = split_of(with_values(ratings, ratings.values + 2 * rare))
    cold = split.test.select(split.train.item_counts[split.test.items] == 0)
    assert rmse(fit(split.train), cold) < 0.85 * rmse(fit(split.train, "bias"), cold)


def test_an_unknown_item_is_judged_by_who_rates_it(real_data):
    split = split_of(load(real_data("ml-latest-small/ratings.csv")))
    cold = split.test.select(split.train.item_counts[split.test.items] == 0)
    trained = fit(split.train)
    blind = replace(trained.scorer, new_item_offsets=trained.scorer.new_item_offsets * 0)
    assert rmse(trained, cold) < 0.98 * rmse(replace(trained, scorer=blind), cold)


def test_times_matter_only_with_use_time(planted):
    random, ratings = np.random.default_rng(1), planted.train
    days = random.integers(3, size=len(ratings))
    moods = random.normal(size=(ratings.n_users, 3))[ratings.users, days]
    moody = with_values(replace(ratings, times=days * 10**7), ratings.values + moods)
    split = split_of(moody)
    plain, timed = fit(split.train), fit(split.train, use_time=True)
    assert rmse(timed, split.test) < 0.85 * rmse(plain, split.test)
    untimed = fit(replace(split.train, times=None))
    assert np.array_equal(predict(plain, split.test), predict(untimed, split.test))
    with pytest.raises(InputError, match="time"):
        predict(timed, replace(split.test, times=None))
    with pytest.raises(InputError, match="use_time needs the time"):
        fit(replace(split.train, times=None), use_time=True)


def test_the_correction_agrees_with_its_formula(planted, trained):
    scorer, user, item = trained.scorer, np.int32([7]), np.int32([3])
    own = planted.train.select(planted.train.users == 7)
    fitted = scorer.item_rows[own.items + 1] @ scorer.user_rows[8]
    residuals = (own.values - scorer.mean) / scorer.unit - fitted
    cosines = np.maximum(scorer._directions[own.items + 1] @ scorer._directions[4], 0)
    expected = [
        cosines**power @ residuals / (shrinkage + (cosines**power).sum())
        for power, shrinkage in ((2, 8), (4, 2), (8, 0.4))
    ]
    assert scorer.terms(user, item, None)[1][0, 4:7] == pytest.approx(expected, abs=1e-4)


def test_a_heavy_user_keeps_a_bounded_number_of_residuals():
    scorer = fit(synthesize(3, 1500, 4000), effort=0.1).scorer
    assert np.diff(scorer.rated_starts).max() == MAX_RESIDUALS


def test_fold_in_is_nearly_as_good_as_training_and_changes_nobody_else(planted, trained):
    def late(ratings):
        return ratings.users % 10 == 3

    train, test = planted.train, planted.test
    before = fit(train.select(~late(train)))
    folded = before.scorer.fold_in(train.select(late(train)), NOISE**2)
    after = replace(before, scorer=folded, user_counts=train.user_counts)
    theirs, others = test.select(late(test)), test.select(~late(test))
    assert rmse(after, theirs) < 1.05 * rmse(trained, theirs)
    assert coverage(after, theirs, 0.9) == pytest.approx(0.9, abs=0.04)
    assert np.array_equal(predict(after, others), predict(before, others))
    scores = [
        m.scorer.ranking_scores(np.int32([2, 3]), 200)[:2, :200] for m in (before, after, trained)
    ]
    assert np.array_equal(scores[0][0], scores[1][0])
    assert np.corrcoef(scores[1][1], scores[2][1])[0, 1] > 0.9
    nothing = folded.fold_in(train.select(np.zeros(len(train), bool)), NOISE**2)
    assert np.array_equal(nothing.user_rows, folded.user_rows)


@pytest.mark.parametrize(
    "name", ["item_rows", "rated_starts", "residuals", "blend", "item_effects"]
)
def test_damaged_tables_are_refused(trained, name):
    with pytest.raises(ValueError, match="shape"):
        replace(trained.scorer, **{name: getattr(trained.scorer, name)[:-1]})


def test_indices_outside_the_tables_are_refused(trained):
    with pytest.raises(ValueError, match="rated_items"):
        replace(trained.scorer, rated_items=trained.scorer.rated_items + np.int32(1))
    with pytest.raises(IndexError):
        trained.scorer.predict(np.int32([500]), np.int32([0]), None)


def test_ml_100k_u1(real_data):
    files = {TRAIN: real_data("ml-100k/u1.base"), TEST: real_data("ml-100k/u1.test")}
    split = Split.of(*load_parts(files))
    assert rmse(fit(split.train, effort=1), split.test) <= 0.888
    assert rmse(fit(split.train, effort=1, use_time=True), split.test) <= 0.885


def test_ml_1m_ranking_and_intervals(real_data):
    ratings = load(real_data("ml-1m/ratings.dat"))
    parts = SplitPlan.parse({"ratio": "7:1:2"}).parts(ratings, 0)
    split, seen = Split.of(ratings, parts), ratings.select(parts != TEST)
    trained = fit(split.train, effort=0.2)
    liked = split.test.select(is_favourite(split.test.values, 4))
    users = np.flatnonzero(liked.user_counts).astype(np.int32)
    lists = trained.top_items(users, 50, (seen.user_starts, seen.items))
    assert ranking_quality(lists, liked, ["recall@50"])["recall@50"] >= 0.38
    assert 0.88 <= coverage(trained, split.test, 0.9) <= 0.92


def test_few_items_with_many_factors_and_little_noise():
    random, ratings = np.random.default_rng(0), synthesize(1000, 45, 40_000)
    truth = random.normal(size=(1000, 20)) @ random.normal(size=(20, 45)) / 20**0.5
    split = split_of(with_values(ratings, random.normal(truth[ratings.users, ratings.items], 0.03)))
    trained = fit(split.train, effort=1)
    assert rmse(trained, split.test) < 0.2
    assert coverage(trained, split.test, 0.9) == pytest.approx(0.9, abs=0.04)
