"""`auto` in the cases that a live system meets: newcomers, few ratings, floods and dislikes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from training_helpers import on_random_pairs, rmse, split_of, train

import hdi_bench as hb
from hdi_bench.evaluation.splits import Split


@pytest.fixture
def movies(real_data):
    real_data("ml-100k")
    return hb.load("ml-100k")


def auto_and_bias(training, test):
    split = Split(training, None, test)
    return train(split, "auto", effort=0.3)[0], train(split, "bias")[0]


@pytest.mark.parametrize("side", ["users", "items"])
def test_newcomers_are_predicted_as_well_as_by_bias_and_their_intervals_hold(real_data, side):
    real_data("ml-1m")
    movies = hb.load("ml-1m")
    is_new = (np.random.default_rng(0).random(7000) < 0.2)[getattr(movies, side)]
    new = movies.select(is_new)
    auto, bias = auto_and_bias(movies.select(~is_new), new)
    assert rmse(auto, new) < rmse(bias, new) + 0.003
    low, high = auto.interval(new.users, new.items, None, 0.9)
    assert 0.88 < np.mean((low <= new.values) & (new.values <= high)) < 0.92


def test_split_by_time_auto_beats_bias_and_als(real_data, write, tmp_path):
    real_data("movietweetings-100k")
    config = (
        "dataset: movietweetings-100k\nsplit: {by: time, ratio: 7:1:2}\nmodels: [bias, als, auto]"
    )
    errors = hb.run(write("a.yaml", config), tmp_path / "results").set_index("model").rmse
    assert errors.idxmin() == "auto"


def test_two_hundred_ratings_do_as_well_as_bias(movies):
    for seed in range(5):
        order = np.random.default_rng(seed).permutation(len(movies))
        test = movies.select(order >= 95_000)
        auto, bias = auto_and_bias(movies.select(order < 200), test)
        assert rmse(auto, test) < rmse(bias, test) + 0.003


def test_a_clear_pattern_in_few_ratings_is_not_mixed_away():
    P, Q = np.random.default_rng(0).normal(size=(2, 30, 2))
    split = split_of(on_random_pairs(0, (30, 30, 18), lambda _, u, i: (P[u] * Q[i]).sum(1)), "8:2")
    auto, bias = auto_and_bias(split.train, split.test)
    assert rmse(auto, split.test) < 0.2 * rmse(bias, split.test)


def frame_of(ratings):
    return pd.DataFrame({"user": ratings.users, "item": ratings.items, "rating": ratings.values})


def test_one_account_with_a_flood_of_ratings_does_not_harm_the_others(movies):
    split = split_of(movies, "8:2")
    honest, test = frame_of(split.train), frame_of(split.test)
    flood = pd.DataFrame({"user": 9999, "item": range(50_000), "rating": 5.0})

    def error(frame):
        predictions = hb.fit(frame, effort=0.3).predict(test.user, test.item)
        return np.sqrt(np.mean((predictions - test.rating) ** 2))

    assert error(pd.concat([honest, flood])) < error(honest) + 0.003


def test_a_disliked_item_is_not_listed_while_better_ones_remain(movies):
    trained = train(Split(movies, None, movies), "auto", effort=0.3)[0]
    users = np.arange(movies.n_users, dtype=np.int32)

    def lowest_listed(model):
        _, lists = next(model.top_items(users, 10, (movies.user_starts, movies.items)))
        return model.predict(np.repeat(users[: len(lists)], 10), lists.ravel())[0].min()

    by_exposure = replace(trained, scorer=replace(trained.scorer, least_listed=None))
    assert lowest_listed(by_exposure) < 2 < lowest_listed(trained)


def test_three_items_are_predicted_nearly_as_well_as_their_covariance_allows():
    """Their factors have axes without variance, which the chain must not stretch."""
    random, loadings = np.random.default_rng(0), np.array([1.0, -0.7, 0.5])
    values = random.normal(random.normal(size=(6000, 1)) * loadings, 0.3)
    users, items = np.divmod(np.arange(values.size), 3)
    rows = pd.DataFrame({"user": users, "item": items, "rating": values.ravel()})
    is_test = (users < 1500) & (users % 3 == items)
    test, model = rows[is_test], hb.fit(rows[~is_test])
    variances = 1 / np.linalg.inv(np.outer(loadings, loadings) + 0.09 * np.eye(3)).diagonal()
    found = model.predict_frame(test.user, test.item, interval=0.9)
    errors = model.predict(test.user, test.item) - test.rating
    assert np.mean(errors**2) < 1.1 * variances.mean()
    held = test.rating.between(found.low.values, found.high.values).mean()
    assert held == pytest.approx(0.9, abs=0.05)
