import tracemalloc

import pytest

import hdi_bench as hb
from hdi_bench.data.synthetic import synthesize
from hdi_bench.serving import fit

FEW = {"max_iterations": 2}


@pytest.mark.parametrize(
    "shape", [(20_000, 100, 60_000), (200, 15_000, 45_000), (1000, 500, 150_000)]
)
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("bias", {}),
        ("als", FEW),
        ("als", {**FEW, "rank": 60, "tune": {"trials": 3}}),
        ("auto", {"effort": 0.1}),
        ("sgd", {**FEW, "tune": {"trials": 3}}),
        ("adma", FEW),
        ("svd++", FEW),
        ("pid", {"max_iterations": 3}),
        ("fnlf", {"max_iterations": 3}),
    ],
)
def test_the_estimate_is_a_close_upper_bound(monkeypatch, name, settings, shape):
    estimates, ratings = [], synthesize(*shape, seed=1)
    monkeypatch.setattr(fit, "require_memory", lambda needed, *words: estimates.append(needed))
    hb.fit(ratings, name, **settings)  # compiles
    tracemalloc.start()
    try:
        hb.fit(ratings, name, **settings)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak <= estimates[-1] <= 2.5 * peak
