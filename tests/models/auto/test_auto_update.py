"""`auto`'s increment, against sampling again."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hdi_bench as hb
from hdi_bench.data.synthetic import synthesize
from hdi_bench.methods.by_name import build_model
from hdi_bench.models.task import Task

USERS, ITEMS, OLD_USERS, OLD_ITEMS = 500, 200, 490, 196
AUTO = build_model("auto", {"effort": 0.3})


@pytest.fixture(scope="module")
def world():
    """Rank 3 and biases. A club and a genre tell the sign of the first factor."""
    random = np.random.default_rng(0)
    pairs = synthesize(USERS, ITEMS, 36_000)
    P, Q = random.normal(size=(USERS, 3)), random.normal(size=(ITEMS, 3))
    truth = 0.6 * P @ Q.T + 0.5 * (random.normal(size=(USERS, 1)) + random.normal(size=ITEMS))
    values = random.normal(truth[pairs.users, pairs.items], 0.5)
    rows = pd.DataFrame({"user": pairs.users, "item": pairs.items, "rating": values})
    draw, is_new = random.random(len(rows)), (rows.user >= OLD_USERS) | (rows.item >= OLD_ITEMS)
    is_late = is_new | (draw > 0.96)
    features = {
        "user_features": pd.DataFrame(
            {"user": range(USERS), "club": np.where(P[:, 0] > 0, "a", "b")}
        ),
        "item_features": pd.DataFrame(
            {"item": range(ITEMS), "kind": np.where(Q[:, 0] > 0, "a", "b")}
        ),
    }
    known = draw > 0.2
    return rows[known & ~is_late], rows[known & is_late], rows[~known], is_new[~known], features


def rmse(model, rows):
    return np.sqrt(np.mean((model.predict(rows.user, rows.item) - rows.rating) ** 2))


@pytest.mark.parametrize("has_features", [False, True])
def test_increments_come_close_to_a_fresh_fit(world, has_features, monkeypatch, tmp_path):
    old, late, test, is_new, features = world
    options = {"effort": 0.3, **(features if has_features else {})}
    model = first = hb.fit(old, **options)
    fresh = hb.fit(pd.concat([old, late]), **options)
    monkeypatch.delattr("hdi_bench.models.auto.fit.learn")
    for step in range(4):
        model = model.update(late[step::4])
    model.save(tmp_path / "model.npz")
    model = hb.load_model(tmp_path / "model.npz")
    assert rmse(model, test[~is_new]) < 1.005 * rmse(fresh, test[~is_new])
    assert rmse(model, test[is_new]) < 1.04 * rmse(fresh, test[is_new])
    assert rmse(model, test[is_new]) < 0.6 * rmse(first, test[is_new])
    found = model.predict_frame(test.user[is_new], test.item[is_new], interval=0.9)
    held = test.rating[is_new].between(found.low.values, found.high.values).mean()
    assert held == pytest.approx(0.9, abs=0.05)


@pytest.fixture(scope="module")
def fitted():
    ratings = synthesize(400, 150, 24_000)
    return ratings, AUTO.fit(Task(ratings))


def test_no_news_moves_no_prediction(fitted):
    ratings, scorer = fitted
    same = AUTO.update(Task(ratings), scorer, ratings.select(np.zeros(0, int)))
    pairs = ratings.users, ratings.items[::-1].copy(), None
    assert np.array_equal(same.predict(*pairs), scorer.predict(*pairs))


def test_changing_ratings_back_restores_the_predictions(fitted):
    ratings, scorer = fitted
    theirs = ratings.users == 5
    flipped = replace(ratings, values=np.where(theirs, 6 - ratings.values, ratings.values))
    pairs = np.full(150, 5, np.int32), np.arange(150, dtype=np.int32), None
    there = AUTO.update(Task(flipped), scorer, flipped.select(theirs))
    back = AUTO.update(Task(ratings), there, ratings.select(theirs))
    before = scorer.predict(*pairs)
    assert np.corrcoef(there.predict(*pairs), before)[0, 1] < 0.5
    assert np.abs(back.predict(*pairs) - before).mean() < 0.05


def test_much_news_is_sampled_again(fitted):
    ratings, _ = fitted
    is_late = np.arange(len(ratings)) % 7 == 0
    earlier = AUTO.fit(Task(ratings.select(~is_late)))
    again = AUTO.update(Task(ratings), earlier, ratings.select(is_late))
    assert np.array_equal(again.user_rows, fitted[1].user_rows)


@pytest.mark.parametrize("rare", [0, 20])
def test_ratings_of_another_spread_are_sampled_again(fitted, rare):
    """Equal ratings have a unit of zero, in which no increment can be expressed."""
    ratings, _ = fitted
    is_late = np.arange(len(ratings)) % 12 == 0
    values = np.where(is_late, ratings.values, np.float32(4))
    values[1 : 1 + rare] = 3
    ratings = replace(ratings, values=values)
    earlier = AUTO.fit(Task(ratings.select(~is_late)))
    again = AUTO.update(Task(ratings), earlier, ratings.select(is_late))
    assert np.array_equal(again.user_rows, AUTO.fit(Task(ratings)).user_rows)


def test_ratings_that_contradict_the_model_are_sampled_again(fitted):
    ratings, scorer = fitted
    theirs = ratings.items % 12 == 0
    flipped = replace(ratings, values=np.where(theirs, 6 - ratings.values, ratings.values))
    assert theirs.mean() < 0.125
    again = AUTO.update(Task(flipped), scorer, flipped.select(theirs))
    assert np.array_equal(again.user_rows, AUTO.fit(Task(flipped)).user_rows)


def test_items_learn_from_ratings_that_were_folded_in(world):
    old, _, test, _, _ = world
    is_late = (old.item % 20 == 0) & (old.groupby("item").cumcount() > 0)
    folded = hb.fit(old[~is_late], effort=0.3).fold_in(old[is_late])
    theirs = test[(test.item % 20 == 0) & (test.user < OLD_USERS)]
    assert rmse(folded.update(old[is_late]), theirs) < 1.02 * rmse(hb.fit(old, effort=0.3), theirs)


def test_a_damaged_prior_is_refused(fitted):
    with pytest.raises(ValueError, match="lane_precisions"):
        replace(fitted[1], lane_precisions=-fitted[1].lane_precisions)
