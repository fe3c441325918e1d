"""A model keeps its ratings, so folding in does not depend on how the new ones are divided."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hdi_bench as hb
from hdi_bench.data.synthetic import synthesize

RELEASED = Path(__file__).parents[1] / "formats" / "models-1"
MODELS = {
    "auto": {},
    "auto with time": {"use_time": True},
    "auto with features": {
        "user_features": pd.DataFrame({"user": range(1, 61), "group": list("abc") * 20}),
        "item_features": pd.DataFrame({"item": range(1, 41), "genre": list("abcd") * 10}),
    },
    "als": {},
    "sgd": {"max_iterations": 20},
    "svd++": {"max_iterations": 20},
    "bias": {},
    "popular": {},
    "ease": {},
}


def frame(ratings):
    users, items = ratings.user_ids.take(ratings.users), ratings.item_ids.take(ratings.items)
    columns = {"user": users.to_pylist(), "item": items.to_pylist(), "rating": ratings.values}
    return pd.DataFrame(columns | {"time": ratings.times}).astype({"user": str, "item": str})


ROWS = frame(synthesize(60, 40, 900, seed=3))


def answers(model):
    return model.recommend(sorted(model.user_ids.text.to_pylist()), top=40)


def kept(model):
    users = np.repeat(model.user_ids.text.to_pylist(), np.diff(model.rated[0]))
    items = np.array(model.item_ids.text.to_pylist())[model.rated[1]]
    return set(zip(users, items, model.rated_values, model.kept.times, strict=True))


def reopened(model, tmp_path):
    model.save(tmp_path / "m.npz")
    return hb.load_model(tmp_path / "m.npz")


@pytest.mark.parametrize("name", MODELS)
def test_one_by_one_gives_what_one_batch_gives(name, tmp_path):
    later = ROWS.user.isin(["1", "2"]) & (ROWS.index % 2 == 0)
    model = hb.fit(ROWS[~later], name.split()[0], **MODELS[name])
    changed = ROWS[~later][:4].assign(rating=[1, 5, 1, 5])
    new = pd.concat([ROWS[later], changed, ROWS[ROWS.user == "3"][:5].assign(user="new")])
    stepwise = model
    for row in np.random.default_rng(0).permutation(len(new)):
        stepwise = reopened(stepwise.fold_in(new.iloc[[row]]), tmp_path)
    pd.testing.assert_frame_equal(answers(stepwise), answers(model.fold_in(new)), atol=1e-5)
    assert not answers(stepwise).equals(answers(model))
    everything = pd.concat([new, ROWS]).drop_duplicates(["user", "item"])
    assert {row[:3] for row in kept(stepwise)} == set(everything.iloc[:, :3].itertuples(False))


@pytest.mark.parametrize("name", MODELS)
def test_ratings_that_the_model_has_change_nothing(name):
    model = hb.fit(ROWS, name.split()[0], **MODELS[name])
    assert answers(model.fold_in(ROWS).fold_in(ROWS.iloc[::3, :3])).equals(answers(model))


@pytest.mark.parametrize(("noise", "shift", "size"), [(0, 0, 5), (0.3, -1_600_000_000, 12)])
def test_a_file_keeps_ratings_and_times_exactly(noise, shift, size, tmp_path):
    ratings = synthesize(60, 40, 900, seed=3)
    values = ratings.values + np.random.default_rng(0).random(900, np.float32) * np.float32(noise)
    ratings = type(ratings)(
        *(ratings.users, ratings.items, values, ratings.user_ids, ratings.item_ids),
        ratings.times + shift,
    )
    model = reopened(hb.fit(ratings, "bias"), tmp_path)
    assert kept(model) == set(frame(ratings).itertuples(False))
    assert sum(a.itemsize for a in model.kept.to_arrays().values() if len(a) == 900) == size
    model.save(tmp_path / "m.npz", without_users=True)
    with np.load(tmp_path / "m.npz") as file:
        assert {key for key in file if key.startswith("rated.")} == {"rated.starts", "rated.items"}


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.npz")), ids=lambda path: path.stem)
def test_a_model_that_lacks_its_ratings_degrades_no_further(path, tmp_path):
    model = stepwise = hb.load_model(path)
    new = pd.DataFrame({"user": 1, "item": range(1, 7), "rating": [5, 1, 4, 2, 3, 5]})
    for row in [*range(6)] * 3:
        stepwise = reopened(stepwise.fold_in(new.iloc[[row]]), tmp_path)
    pd.testing.assert_frame_equal(answers(stepwise), answers(model.fold_in(new)), atol=1e-5)
    assert model.rated_values is None and stepwise.rated_values is None


@pytest.mark.parametrize("use_time", [False, True])
def test_auto_recovers_lost_ratings_from_its_residuals(use_time):
    whole = hb.fit(ROWS, use_time=use_time)
    lacking = type(whole)(**vars(whole) | {"kept": None})
    assert answers(lacking.fold_in(ROWS[::2])).equals(answers(whole))
    new = ROWS[::50].assign(rating=1)
    found, expected = (m.fold_in(new).user_factors() for m in (lacking, whole))
    pd.testing.assert_frame_equal(found, expected, atol=1e-4)
