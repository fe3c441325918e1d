"""`auto`'s estimate of its memory, against the traced peak."""

import tracemalloc

import numpy as np
import pytest

from hdi_bench.data.synthetic import synthesize
from hdi_bench.models.auto import plan
from hdi_bench.models.auto.model import Auto
from hdi_bench.models.task import Task


@pytest.mark.parametrize(
    ("shape", "held_share"), [((40_000, 100, 100_000), 0.1), ((400, 400, 100_000), 0.5)]
)
def test_the_estimate_covers_many_users_and_a_large_calibration_set(shape, held_share, monkeypatch):
    monkeypatch.setattr(plan, "_CALIBRATION_SHARE", held_share)
    ratings, model = synthesize(*shape), Auto(effort=0.1)
    model.fit(Task(ratings.select(np.arange(0, len(ratings), 10))))  # which loads the kernels
    tracemalloc.start()
    model.fit(Task(ratings))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < model.memory(ratings) < 3 * peak
