import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from hdi_bench.arrays import UNKNOWN
from hdi_bench.data.ids import Ids
from hdi_bench.errors import InputError

CONTAINERS = [list, np.array, pd.Series, pd.Categorical, pa.array, lambda v: np.array(v, object)]


def test_the_order_depends_on_the_text_alone():
    assert Ids.of([10, 9, 100, 9]).text.to_pylist() == ["9", "10", "100"]
    assert Ids.of(["100", "9", "10"]).text.to_pylist() == ["9", "10", "100"]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("copies", [1, 50])
@pytest.mark.parametrize("spell", [int, str, float])
@pytest.mark.parametrize("known", [[7, 196], ["7", "196", "a-long-one"], [7, 196, 10**15]])
def test_a_number_and_its_text_are_one_id(container, copies, spell, known):
    for unseen in (8, -1, 10**12):
        found = Ids.of(known).find(container([spell(196), spell(unseen), spell(7)] * copies))
        assert found.dtype == np.int32
        assert found.tolist() == [1, UNKNOWN, 0] * copies


@pytest.mark.parametrize("copies", [1, 50])
def test_odd_values_are_unknown(copies):
    found = Ids.of([7]).find(["007", "7.0", None, float("nan"), 7.5, 2**70, 7, " 7"] * copies)
    assert found.tolist() == ([UNKNOWN] * 6 + [0, 0]) * copies
    assert Ids.of([7]).find([7, 7.5] * copies).tolist() == [0, UNKNOWN] * copies
    assert Ids.of(["007"]).find([7] * copies).tolist() == [UNKNOWN] * copies


def test_extending_keeps_indices():
    ids = Ids.of([5, 30]).extended(Ids.of(["30", "1"]))
    assert ids.take(np.arange(3)).to_pylist() == [5, 30, 1]
    assert ids.find([1] * 99).tolist() == [2] * 99
    assert ids.extended(Ids.of(["x"])).take(np.array([0, 3])).to_pylist() == ["5", "x"]


@pytest.mark.parametrize("values", [[3, 2**62], ["é", "x" * 10_000, "1"]])
def test_round_trips(values):
    ids = Ids.of(values)
    assert sum(array.nbytes for array in ids.to_arrays().values()) < 11_000
    for copy in (Ids.from_arrays(ids.to_arrays()), pickle.loads(pickle.dumps(ids))):
        assert copy.take(copy.find(values)).to_pylist() == values


@pytest.mark.parametrize(
    "damage",
    [
        {"starts": np.array([0, 9, 2])},
        {"starts": np.array([0, 1, 5])},
        {"starts": np.array([0.0, 1, 2])},
        {"text": np.array([255, 97], np.uint8)},
        {"text": np.array([97, 97], np.uint8)},
        {"integer": np.array([True])},
    ],
)
def test_damaged_arrays_are_refused(damage):
    with pytest.raises(InputError, match="damaged"):
        Ids.from_arrays(Ids.of(["a", "b"]).to_arrays() | damage)
