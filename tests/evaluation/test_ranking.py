from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hdi_bench as hb
from hdi_bench.evaluation.metrics import errors, is_favourite, lowest_favourite
from hdi_bench.evaluation.splits import Split
from hdi_bench.experiment.final_score import score
from hdi_bench.kernels.dot_products import item_panels, score_block
from hdi_bench.kernels.row_layout import as_rows
from hdi_bench.kernels.top_k import best_items
from hdi_bench.methods.scoring import Scoring
from hdi_bench.models.baselines import Constant
from hdi_bench.models.trained import Trained


def test_errors():
    found = errors(np.float32([1, 2, 3]), np.float32([2, 2, 1]))
    assert found == pytest.approx({"rmse": (5 / 3) ** 0.5, "mae": 1})


@pytest.mark.parametrize(
    ("values", "favourites"),
    [
        ([1, 3.5, 4, 5], {4, 5}),
        ([1] * 99 + [2, 3, 5], {5}),
        ([0.2, 0.7, 0.8, 1], {0.8, 1}),
        ([-10, 4.9, 5, 10], {5, 10}),
        ([1] * 50 + [2] * 20 + [3] * 20 + [9] * 9 + [5000], {3, 9, 5000}),
        ([1] * 90 + [2] * 9 + [5000], {2, 5000}),
        ([0] * 99 + [1], {1}),
        ([7, 7], {7}),
    ],
)
def test_a_favourite_is_three_quarters_up_the_scale_or_up_a_long_tail(values, favourites):
    frame = pd.DataFrame({"user": range(len(values)), "item": 0, "rating": 1})
    train = replace(hb.load(frame), values=np.float32(values))
    found = train.values[is_favourite(train.values, lowest_favourite(train))]
    assert set(found) == set(np.float32(list(favourites)))


def test_metrics_of_a_case_worked_by_hand():
    # Every known user is offered a, b, c, d in that order. Item e and user w are cold.
    rows = [
        *[("x", item, 1, 0) for item in "abc"],
        *(("x", "d", 5, 0), ("u", "a", 2, 0), ("v", "d", 5, 0), ("v", "a", 1, 1)),
        *(("u", "b", 2, 2), ("u", "c", 5, 2), ("u", "d", 4, 2)),  # u's list: b c d
        *(("v", "b", 4, 2), ("v", "e", 5, 2)),  # v's list: b c
        ("w", "a", 5, 2),  # w's list, by favourites and then ratings: d a ...
    ]
    frame = pd.DataFrame(sorted(rows), columns=["user", "item", "rating", "part"])
    split = Split.of(hb.load(frame.iloc[:, :3]), frame.part.to_numpy(np.uint8))
    task = hb.Task(split.train, split.validation)
    trained = Trained.of(Constant(3.0, np.float32([4, 3, 2, 1, 9])), task)
    names = ["recall@1", "recall@2", "precision@2", "ndcg@2", "recall@1000", "precision@1000"]
    fields = score(trained, split, Scoring(tuple(names)), task)
    metrics, cold = fields["metrics"], fields["cold_pairs"]
    assert fields["favourites"] == {"lowest": 4, "ratings": 5, "users": 3}
    second = 1 / np.log2(3)
    ndcg = (second / (1 + second) + 1 / (1 + second) + second) / 3
    assert [metrics[name] for name in names] == pytest.approx(
        [1 / 5, 3 / 5, 3 / 6, ndcg, 4 / 5, 4 / 15]
    )
    hits = score(trained, split, Scoring(("hit@1", "hit@2", "hit@1000")), task)["metrics"]
    assert [hits["hit@1"], hits["hit@2"], hits["hit@1000"]] == pytest.approx([1 / 3, 1, 1])
    assert (cold, metrics["mae_cold"], metrics["mae_warm"]) == (2, 2, 5 / 4)


@pytest.mark.parametrize("seed", range(30))
def test_top_k_equals_a_stable_sort(seed):
    random = np.random.default_rng(seed)
    n_users, n_items = random.integers(1, 9), random.choice([1, 5, 64, 65, 700, 3000])
    top = random.integers(1, n_items + 1) if seed % 3 else min(10, n_items)
    scores = random.normal(size=(n_users, n_items)).round(seed % 4).astype(np.float32) * (
        seed % 7 > 0
    )
    rated = random.random((n_users, n_items)) < random.random()
    penalty = np.where(random.random(n_items) < 0.1, -np.inf, 0).astype(np.float32)
    lists = (np.r_[0, rated.sum(axis=1).cumsum()], rated.nonzero()[1].astype(np.int32))
    found = best_items(scores, top, penalty, np.arange(n_users, dtype=np.int32), lists)
    for user in range(n_users):
        order = np.argsort(-scores[user], kind="stable")
        expected = [item for item in order if not rated[user, item] and penalty[item] == 0]
        assert found[user].tolist() == (expected + [-1] * top)[:top]


@pytest.mark.parametrize(("n_users", "n_items", "rank"), [(1, 1, 1), (7, 50, 20), (9, 24, 70)])
def test_block_scores_are_the_matrix_product(n_users, n_items, rank):
    random = np.random.default_rng(0)
    P, Q = (as_rows(random.normal(size=(count, rank))) for count in (n_users, n_items))
    found = score_block(P, item_panels(Q))[:n_users, :n_items]
    np.testing.assert_allclose(found, P @ Q.T, atol=1e-4)
    assert np.array_equal(score_block(P[-1:], item_panels(Q))[0, :n_items], found[-1])
