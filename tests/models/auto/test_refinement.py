"""The further terms of the correction, against dense matrices."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from hdi_bench.data.synthetic import synthesize
from hdi_bench.methods.by_name import build_model
from hdi_bench.models.auto.co_rated import co_rated_lists
from hdi_bench.models.auto.profiles import profiles_of
from hdi_bench.models.auto.refinement import REFINED_FIELDS
from hdi_bench.models.solver_input import RowRatings
from hdi_bench.models.task import Task


@pytest.fixture(scope="module")
def ratings():
    return synthesize(300, 200, 12_000)


@pytest.fixture(scope="module")
def scorer(ratings):
    return build_model("auto", {"effort": 0.1}).fit(Task(ratings))


def dense(ratings, values):
    matrix = np.zeros((ratings.n_users, ratings.n_items))
    matrix[ratings.users, ratings.items] = values
    return matrix


def by_user(ratings):
    return RowRatings(ratings.user_starts, ratings.items, ratings.values)


@pytest.mark.parametrize("width", [1, 64, 150])
def test_a_sparse_product_equals_the_dense_one(ratings, width):
    table = np.random.default_rng(0).standard_normal((ratings.n_items, width), np.float32)
    expected = dense(ratings, ratings.values) @ table
    assert by_user(ratings).times(table, threads=2) == pytest.approx(expected, abs=1e-3)


def test_a_list_holds_the_items_with_the_most_similar_users(ratings):
    rows, rated, counts = by_user(ratings), dense(ratings, 1), ratings.item_counts
    lists = co_rated_lists(rows, rows.transposed(ratings.n_items), threads=2)
    shared = rated.T @ rated
    np.fill_diagonal(shared, 0)
    for item, own in enumerate(map(slice, lists["co_rated_starts"], lists["co_rated_starts"][1:])):
        weights = (shared[item] ** 2 / (counts + 10)) ** 2 * (shared[item] >= 2)
        best = np.sort(weights[weights > 0])[::-1][: min(counts[item], 128) * (counts[item] >= 10)]
        assert weights[lists["co_rated_items"][own]] == pytest.approx(best)
        assert lists["co_rated_weights"][own] == pytest.approx(best / best.sum(), rel=1e-4)


def test_a_profile_of_many_ratings_holds_their_moments():
    values = np.random.default_rng(0).exponential(size=20_000).astype(np.float32)
    rows = RowRatings(np.array([0, 0, len(values)]), np.zeros(len(values), np.int32), values)
    empty, full = profiles_of(rows, highest=2)
    moments = np.log1p(len(values)), values.mean(), values.std(), stats.skew(values)
    assert full == pytest.approx([*moments, np.mean(values >= 2)], rel=1e-3)
    assert empty == pytest.approx([0, 0, 0.7**0.5, 0, 0])


def test_a_prediction_agrees_with_its_formula(ratings, scorer):
    user, item = 7, int(ratings.item_counts.argmax())
    pair, rated = (np.int32([user]), np.int32([item])), dense(ratings, 1)
    fitted = scorer.user_rows[1:] @ scorer.item_rows[1:].T
    residuals = rated * ((dense(ratings, ratings.values) - scorer.mean) / scorer.unit - fitted)
    own = slice(*scorer.co_rated_starts[item + 1 : item + 3])
    listed, weights = scorer.co_rated_items[own] - 1, scorer.co_rated_weights[own]
    co_rated = weights @ residuals[user, listed] / (weights @ rated[user, listed] + 0.2)
    tastes = (scorer.user_rows[1:] - scorer.group_rows[0])[:, 2:]
    cosines = tastes @ scorer.group_rows[1:, 2:].T / np.linalg.norm(tastes, axis=1)[:, None]
    shares = np.maximum(cosines, 0.05) ** 4
    shares /= shares.sum(axis=1)[:, None]
    in_groups = shares[user] @ (residuals[:, item] @ shares / (rated[:, item] @ shares + 4))
    plain, terms = scorer.terms(*pair, None)
    assert terms[0, 8:10] == pytest.approx([co_rated, in_groups], abs=1e-4)
    assert min(abs(co_rated), abs(in_groups)) > 1e-3

    gates = np.random.default_rng(0).standard_normal(scorer.gates.shape, np.float32)
    correction = terms[0] @ (scorer.blend + gates @ scorer.contexts(*pair, plain)[0])
    expected = scorer.mean + scorer.unit * (plain + correction)
    assert replace(scorer, gates=gates).predict(*pair, None) == pytest.approx(expected, abs=1e-4)


def test_gates_do_not_reach_cold_pairs(scorer):
    pairs = np.int32([-1, 3, -1]), np.int32([5, -1, -1]), None
    opened = replace(scorer, gates=np.ones_like(scorer.gates))
    assert np.array_equal(opened.predict(*pairs), scorer.predict(*pairs))


@pytest.mark.parametrize("name", REFINED_FIELDS)
def test_a_damaged_or_missing_table_is_refused(scorer, name):
    for damaged in (getattr(scorer, name)[:-1], None):
        with pytest.raises(ValueError, match="shape"):
            replace(scorer, **{name: damaged})


def test_lists_that_lead_outside_the_tables_are_refused(scorer):
    with pytest.raises(ValueError, match="co_rated_items"):
        replace(scorer, co_rated_items=scorer.co_rated_items + np.int32(200))
    with pytest.raises(ValueError, match="co_rated_starts"):
        replace(scorer, co_rated_starts=np.insert(scorer.co_rated_starts[1:], 0, -5))
