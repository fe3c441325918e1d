"""`ease` against its closed form, and against one regression for each item."""

import numpy as np
import pandas as pd
import pytest

import hdi_bench as hb
from hdi_bench.data.synthetic import synthesize
from hdi_bench.models.ranking.ease import Ease


def dense(ratings, values):
    matrix = np.zeros((ratings.n_users, ratings.n_items))
    matrix[ratings.users, ratings.items] = values
    return matrix


@pytest.mark.parametrize("has_counts", [False, True])
def test_scores_and_lists_are_the_closed_form(has_counts):
    data = synthesize(400, 300, 6000)
    if has_counts:
        data = hb.load(
            pd.DataFrame({"u": data.users, "i": data.items, "n": data.values}), count="n"
        )
    X = dense(data, np.log2(1 + data.values) if has_counts else 1)
    P = np.linalg.inv(X.T @ X + 7 * np.eye(data.n_items))
    expected = X @ (np.eye(data.n_items) - P / np.diag(P))
    model, users = hb.fit(data, "ease", reg=7), np.arange(data.n_users, dtype=np.int32)
    scores = model.trained.scorer.ranking_scores(users, data.n_items)
    np.testing.assert_allclose(scores, expected, atol=1e-5)
    best = np.where(X > 0, -np.inf, expected).argmax(axis=1)
    assert model.recommend(top=1)["item"].tolist() == data.item_ids.take(best).to_pylist()


def test_a_column_is_the_ridge_regression_on_the_other_items():
    data = synthesize(50, 20, 400)
    X, weights = dense(data, 1), Ease(reg=3).fit(hb.Task(data)).item_weights
    others = np.delete(X, 4, axis=1)
    expected = np.linalg.solve(others.T @ others + 3 * np.eye(19), others.T @ X[:, 4])
    np.testing.assert_allclose(weights[:, 4], np.insert(expected, 4, 0), atol=1e-6)


def test_too_large_a_catalogue_is_refused_before_training(command, write, monkeypatch):
    monkeypatch.setattr(Ease, "fit", lambda *_: pytest.fail("it trained"))
    items = np.arange(1_000_000)
    pd.DataFrame({"user": items // 50, "item": items}).to_parquet("wide.parquet")
    config = write("c.yaml", "dataset: wide.parquet\nmodels: [popular, ease]")
    for words in (("fit", "wide.parquet", "--model", "ease", "--out", "m.npz"), ("run", config)):
        refused = command(*words)
        assert refused.code == 2 and "GB of memory" in refused.err
        assert "1,000,000 items" in refused.err and "auto" in refused.err
