"""`auto` on synthetic interactions: its parts against NumPy, and its lists against known tastes."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from training_helpers import clicks_of_groups, split_of

import hdi_bench as hb
from hdi_bench.models.auto.model import Auto
from hdi_bench.models.ranking import fit, item_models
from hdi_bench.models.ranking.network import learn_network

HEAD = 60


@pytest.fixture(scope="module")
def parts():
    """Item models whose regression covers only some items, and the same data as dense arrays."""
    data = hb.load(clicks_of_groups())
    scorer = item_models.fit_item_models(data, HEAD, hb.Task(data))
    X = np.zeros((data.n_users, data.n_items))
    X[data.users, data.items] = np.log2(1 + data.values)
    X = X[:, scorer.order] / X[X > 0].mean()
    user_weights = data.user_counts**-0.5 * len(data) / np.sqrt(data.user_counts).sum()
    return scorer, X, X.T @ (X * user_weights[:, None])


def test_the_regression_and_the_neighbours_agree_with_numpy(parts):
    scorer, _, gram = parts
    P = np.linalg.inv(gram[:HEAD, :HEAD] + np.diag(100 + 1.5 * np.diag(gram)[:HEAD]))
    np.testing.assert_allclose(scorer.item_weights, np.eye(HEAD) - P / np.diag(P), atol=1e-6)
    norms = np.sqrt(np.diag(gram))
    cosines = gram / np.outer(norms, norms) * (scorer.item_counts > 1) * (1 - np.eye(len(gram)))
    for item in (0, 70, len(gram) - 1):
        own = slice(*scorer.neighbour_starts[item : item + 2])
        found = scorer.neighbour_items[own]
        np.testing.assert_allclose(scorer.neighbour_cosines[own], cosines[item, found], rtol=1e-4)
        nearness = cosines[item] * np.sqrt(norms)
        np.testing.assert_allclose(nearness[found], np.sort(nearness)[::-1][: len(found)], 1e-4)


def test_the_candidates_features_agree_with_numpy(parts):
    scorer, X, _ = parts
    items, features = scorer.candidates(np.array([3, 8], np.int32))
    x, places, B = X[8], np.argsort(scorer.order)[items[1]], scorer.item_weights
    assert len(set(places)) == 100 and not x[places].any()
    sources = np.repeat(np.arange(len(x)), np.diff(scorer.neighbour_starts))
    near, roots = np.zeros((len(x), len(x))), np.sqrt(scorer.item_norms)
    near[sources, scorer.neighbour_items] = scorer.neighbour_cosines
    directions = scorer.loadings[:, :64] * np.sqrt(scorer.eigenvalues[:64])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    damping, leading = scorer.item_counts**-0.25, scorer.loadings[:, :16]
    under_a_root = {
        2: x[:HEAD] @ B,
        3: x[:HEAD] @ B @ B,
        4: B[x[:HEAD] > 0].max(axis=0, initial=0),
        6: (x / roots) @ near * roots,
        13: (x * damping) @ leading @ leading.T / damping,
    }
    for n, expected in under_a_root.items():
        found = features[1, :, n] * np.abs(features[1, :, n])
        np.testing.assert_allclose(found, np.pad(expected, (0, len(x)))[places], atol=1e-5)
    fourths = x @ np.maximum(directions @ directions.T, 0) ** 4
    np.testing.assert_allclose(features[1, :, 10], np.log(fourths[places] + 0.01), atol=1e-3)


def test_the_network_learns_an_order_that_is_not_linear():
    random = np.random.default_rng(0)
    features = random.normal(5, 3, (3000, 10, 4)).astype(np.float32)
    features[:, :, 0], best = 1, np.abs(features[:, :, 2] - 5).argmax(axis=1)
    is_hit = np.eye(10, dtype=bool)[best]
    hidden, out, direct = learn_network(features.copy(), np.ones_like(is_hit), is_hit, 400, random)
    scores = np.maximum(features @ hidden, 0) @ out + features @ direct
    assert (scores.argmax(axis=1) == best).mean() > 0.8


@pytest.mark.parametrize("regressed", [3000, 10])
def test_lists_hold_the_users_own_group_even_beyond_the_regression(regressed, monkeypatch):
    monkeypatch.setattr(fit, "_REGRESSED", regressed)
    model = hb.fit(clicks_of_groups())
    lists = model.recommend(top=5)
    assert (lists["user"] % 4 == lists["item"] % 4).mean() > 0.95
    about = model.about
    assert about["validation"]["ndcg@10"] > 1.5 * about["validation_of_popular"]["ndcg@10"]


def test_a_long_list_holds_every_other_item_once():
    clicks = clicks_of_groups()
    listed = hb.fit(clicks, effort=0.1).recommend(5, top=1000)["item"]
    assert sorted(listed) == sorted({*clicks["item"]} - {*clicks["item"][clicks["user"] == 5]})


def test_threads_and_validation_data_change_nothing():
    split = split_of(hb.load(clicks_of_groups()))
    task = hb.Task(split.train)
    one, three = (Auto().fit(t) for t in (task, replace(task, threads=3, validation=split.test)))
    assert all(np.array_equal(value, vars(three)[name]) for name, value in vars(one).items())


def test_the_memory_estimate_covers_the_peak():
    data = hb.load(clicks_of_groups(3000, 2000, 60_000))
    Auto().warm_up(hb.Task(data))
    tracemalloc.start()
    Auto().fit(hb.Task(data, threads=3))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < Auto().memory(data) < 4 * peak


@pytest.mark.parametrize("seed", range(12))
def test_tiny_and_lopsided_data_gives_valid_lists(seed, tmp_path):
    random = np.random.default_rng(seed)
    sizes, rows = random.choice([1, 2, 5, 40], 2), random.choice([1, 2, 6, 60])
    clicks = pd.DataFrame(random.integers(sizes, size=(rows, 2)), columns=["user", "item"])
    counts = 10.0 ** random.integers(-30, 18, rows)
    hb.fit(clicks.assign(n=counts), count="n", undirected=False, effort=0.1).save(tmp_path / "m")
    lists = hb.load_model(tmp_path / "m").recommend(top=50)
    assert len(lists) == clicks.nunique().prod() - len(clicks.drop_duplicates())
    assert lists.merge(clicks).empty
