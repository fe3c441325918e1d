"""What every registered model must do, built in or plugged in."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from training_helpers import predictions, split_of, train

import hdi_bench as hb
from hdi_bench.arrays import TEST
from hdi_bench.data.synthetic import synthesize
from hdi_bench.evaluation.splits import SplitPlan
from hdi_bench.methods.by_name import build_model, canonical_name, model_names

EXAMPLES = {
    "adagrad": "adagrad.py",
    "bold-driver": "bold_driver.py",
    "full-batch": "full_batch.py",
    "pid-pso": "pid_pso.py",
}


@pytest.fixture(params=[*dict.fromkeys(map(canonical_name, model_names())), *EXAMPLES])
def model(request):
    """A model's name, and settings that keep its training short."""
    if request.param in EXAMPLES:
        hb.load_plugin(Path(__file__).parents[1] / "examples" / EXAMPLES[request.param])
    short = {"max_iterations": 3, "particles": 4, "effort": 0.1, "init": 0.4}
    known = build_model(request.param, {}).resolved()
    return request.param, {key: value for key, value in short.items() if key in known}


def answers(trained, ratings):
    """The predictions, or the lists of a model that only ranks."""
    if not isinstance(trained.scorer, hb.Ranker):
        return predictions(trained, ratings)
    nothing_rated = np.zeros(ratings.n_users + 1, np.int64), np.zeros(0, np.int32)
    lists = trained.top_items(np.unique(ratings.users), 10, nothing_rated)
    return np.vstack([items for _, items in lists])


@pytest.fixture(scope="module")
def large():
    """Large enough for the kernels to use a second thread."""
    return split_of(synthesize(3000, 1500, 260_000, times=False))


def test_any_number_of_threads_gives_the_same_bits(model, large):
    one, three = (train(large, model[0], threads, **model[1])[0] for threads in (1, 3))
    assert np.array_equal(answers(one, large.test), answers(three, large.test))


@pytest.mark.parametrize("ratio", ["7:1:2", "80:20"])
def test_test_ratings_never_change_a_model(model, ratio):
    ratings = replace(synthesize(60, 40, 900), declared_scale=None)
    tested = SplitPlan.parse({"ratio": ratio}).parts(ratings, 0) == TEST
    altered = replace(ratings, values=np.where(tested, np.float32(77), ratings.values))
    first, second = (train(split_of(r, ratio), model[0], **model[1])[0] for r in (ratings, altered))
    assert np.array_equal(answers(first, ratings), answers(second, ratings))


def test_a_saved_model_answers_as_it_did(model, tmp_path):
    fitted = hb.fit(synthesize(60, 40, 900), model[0], **model[1])
    fitted.save(tmp_path / "m.npz")
    loaded, users, items = hb.load_model(tmp_path / "m.npz"), np.arange(63), np.arange(63) % 43
    if not isinstance(fitted.trained.scorer, hb.Ranker):
        assert np.array_equal(loaded.predict(users, items), fitted.predict(users, items))
    assert loaded.recommend().equals(fitted.recommend())
