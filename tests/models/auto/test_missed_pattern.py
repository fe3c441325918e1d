"""Sparse ratings of low rank, on which a chain stays at factors of zero unless it is helped."""

import numpy as np
import pandas as pd
import pytest

import hdi_bench as hb
from hdi_bench.models.auto import fit


def low_rank(signal, noise):
    random = np.random.default_rng(0)
    users, items = np.divmod(random.choice(1000**2, 25_000, replace=False), 1000)
    P, Q = random.normal(size=(2, 1000, 3))
    values = random.normal(signal * (P[users] * Q[items]).sum(axis=1) / 3**0.5, noise)
    return pd.DataFrame({"user": users, "item": items, "rating": values})


@pytest.mark.parametrize(("noise", "most"), [(0, 0.05), (0.5, 0.7)])
def test_a_sparse_pattern_is_found(noise, most):
    rows = low_rank(1, noise)
    test, model = rows[:3000], hb.fit(rows[3000:])
    assert np.sqrt(np.mean((model.predict(test.user, test.item) - test.rating) ** 2)) < most


def test_the_search_changes_nothing_where_there_is_no_pattern(monkeypatch):
    rows = low_rank(0, 1)
    searched = hb.fit(rows, effort=0.1).predict(rows.user, rows.item)
    monkeypatch.setattr(fit, "add_missed_pattern", lambda *_: False)
    assert np.array_equal(hb.fit(rows, effort=0.1).predict(rows.user, rows.item), searched)
