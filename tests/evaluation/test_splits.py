from dataclasses import replace

import numpy as np
import pytest

import hdi_bench as hb
from hdi_bench.data.synthetic import synthesize
from hdi_bench.evaluation.splits import Split, SplitPlan, hold_out

RATINGS = synthesize(50, 40, 1003)


def pairs(ratings):
    return set(
        zip(ratings.users.tolist(), ratings.items.tolist(), ratings.values.tolist(), strict=True)
    )


@pytest.mark.parametrize(("ratio", "sizes"), [("7:1:2", [702, 100, 201]), ("80:20", [802, 0, 201])])
def test_parts_have_exact_sizes_and_hold_each_rating_once(ratio, sizes):
    split = Split.of(RATINGS, SplitPlan.parse({"ratio": ratio}).parts(RATINGS, 4))
    parts = [pairs(part) if part else set() for part in vars(split).values()]
    assert list(map(len, parts)) == sizes
    assert set().union(*parts) == pairs(RATINGS)


def test_every_rating_is_equally_likely_in_each_part():
    plan = SplitPlan.parse({"ratio": "7:1:2"})
    draws = np.array([plan.parts(RATINGS, seed) for seed in range(400)])
    for part, share in enumerate((0.7, 0.1, 0.2)):
        scores = ((draws == part).mean(axis=0) - share) / np.sqrt(share * (1 - share) / 400)
        assert abs(scores).max() < 4.5 and 0.9 < scores.std() < 1.1


def test_folds_test_each_rating_once():
    plan = SplitPlan.parse({"folds": 5})
    tested = np.array([plan.parts(RATINGS, 1, fold) == 2 for fold in range(5)])
    assert (tested.sum(axis=0) == 1).all()
    assert tested.sum(axis=1).tolist() == [plan.sizes(RATINGS, fold)[2] for fold in range(5)]
    assert not np.array_equal(plan.parts(RATINGS, 2, 0) == 2, tested[0])


def test_a_time_split_trains_on_the_past():
    split = Split.of(RATINGS, SplitPlan.parse({"by": "time", "ratio": "7:1:2"}).parts(RATINGS, 0))
    assert split.train.times.max() <= split.validation.times.min()
    assert split.validation.times.max() <= split.test.times.min()
    kept, held = hold_out(split.train, 0, by_time=True)
    assert kept.times.max() <= held.times.min()


def test_held_out_parts_keep_the_scale_of_the_whole():
    values = np.r_[9, RATINGS.values[1:]].astype(np.float32)
    kept, held = hold_out(replace(RATINGS, values=values, declared_scale=None), 0)
    assert (len(kept), len(held), kept.scale, held.scale) == (903, 100, (1, 9), (1, 9))
    assert not pairs(kept) & pairs(held)


@pytest.mark.parametrize(
    ("plan", "ratings", "cause"),
    [
        ({"ratio": "7:1:2"}, synthesize(1, 3, 3), r"too few ratings \(3\).*validation part"),
        ({"folds": 5}, synthesize(1, 3, 3), "test part would be empty"),
        ({"by": "time", "ratio": "80:20"}, replace(RATINGS, times=None), "needs the time"),
    ],
)
def test_a_split_that_cannot_work_is_refused(plan, ratings, cause):
    with pytest.raises(hb.InputError, match=cause):
        SplitPlan.parse(plan).sizes(ratings, fold=4)
