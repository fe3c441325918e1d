from functools import cache

import pandas as pd
import pytest

import hdi_bench as hb
from hdi_bench.data.synthetic import synthesize


@cache
def _frame():
    data = synthesize(150, 90, 4500, seed=2)
    users, items = data.user_ids.take(data.users), data.item_ids.take(data.items)
    columns = {"user": users.to_pylist(), "item": items.to_pylist(), "rating": data.values}
    return pd.DataFrame(columns).astype({"user": int, "item": int})


@cache
def _fitted(name):
    data = _frame()
    if name == "clicks":
        return hb.fit(data[["user", "item"]], jobs=1)
    if name == "features":
        items = pd.DataFrame({"item": [*sorted(set(data.item)), 900, 901]})
        return hb.fit(data, item_features=items.assign(kind=[f"k{i % 3}" for i in items.item]))
    return hb.fit(data, name, jobs=1)


@pytest.fixture
def frame():
    """Synthetic ratings."""
    return _frame()


@pytest.fixture
def fitted():
    """Call with a model's name, `clicks` or `features` for that model of the synthetic ratings."""
    return _fitted


@pytest.fixture
def saved(fitted, in_own_folder):
    """The model `als`, which is also saved as m.npz."""
    fitted("als").save("m.npz")
    return fitted("als")
