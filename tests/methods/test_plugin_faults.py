"""Plug-ins do not disturb each other or the process, and nothing in one is silently ignored."""

import importlib
import json
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import hdi_bench as hb
from hdi_bench.data.synthetic import synthesize
from hdi_bench.experiment.config.schema import read_config
from hdi_bench.methods.method import Method

RATINGS = synthesize(40, 30, 400, seed=3)
HEAD = """
from dataclasses import dataclass
from typing import ClassVar
import numpy as np
import pydantic
import hdi_bench as hb
"""
RULE = f"""{HEAD}
@hb.register("mine")
class Mine(hb.Rule):
    def step(self, row, gradient, lr, state):
        return row - lr * gradient
"""
MODEL = f"""{HEAD}
@dataclass
class Scores(hb.Scorer):
    level: np.ndarray
    def predict(self, users, items, times):
        return self.level[items] + 0
    # scorer

@hb.register("mine")
class Mine(hb.Model):
    def fit(self, task):
        for error in (3, 2, 1):
            task.log_pass(error)
        return Scores(np.full(task.train.n_items, 2.0))
"""


def with_member(source, member):
    return source + textwrap.indent(member, "    ") + "\n"


@pytest.mark.parametrize(
    ("source", "member", "words"),
    [
        (RULE, "def loss(self, error): return abs(error)", "Mine.loss would never be used"),
        (RULE, "def steer(self, training): yield", "belongs on a Controller"),
        (RULE, "row_states: tuple = ('a',)", "Did you mean 'row_state'"),
        (RULE, "row_states = ('a',)", "check its spelling"),
        (RULE, "search_space = {'lrr': (1, 2)}", "no setting 'lrr'"),
        (MODEL, "def re_fit(self, task): pass", "Did you mean 'refit'"),
        (MODEL, "def predict(self, users, items, times): pass", "belongs on a Scorer"),
        (MODEL, "need_validation: ClassVar[bool] = True", "Did you mean 'needs_validation'"),
        (MODEL, "def needs_times(self): return False", "must be a property"),
    ],
    ids=lambda value: value[:20].strip(),
)
def test_a_member_that_would_be_ignored_is_refused(write, source, member, words):
    with pytest.raises(hb.InputError, match=words):
        hb.load_plugin(write("mine.py", with_member(source, member)))


def test_a_misspelt_method_of_a_scorer_is_refused(write):
    hb.load_plugin(write("mine.py", MODEL.replace("# scorer", "def predict_cool(self): pass")))
    with pytest.raises(hb.HdiBenchError, match="Did you mean 'predict_cold'"):
        hb.fit(RATINGS, "mine")


@pytest.mark.parametrize("typed", [False, True])
def test_a_plugins_own_helpers_keep_working(write, typed):
    source = with_member(
        RULE.replace("lr * gradient", "self.loss(lr) * getattr(self, f'by_{self.way}')(gradient)"),
        "way: str = 'all'\nONE: ClassVar[int] = 1\n"
        "def loss(self, lr): return lr * self.size\n"
        "@property\ndef size(self): return self.ONE\n"
        "@staticmethod\ndef by_all(gradient): return gradient\n"
        "def _spare(self): pass\n"
        "@pydantic.field_validator('way')\n@classmethod\ndef check(cls, way): return way",
    )
    if typed:
        exec(source, {"__name__": "a_notebook"})
    else:
        hb.load_plugin(write("mine.py", source))
    assert Method.parse("mine", {}).name == "mine"


def test_each_logged_error_is_an_iteration(write):
    hb.load_plugin(write("mine.py", MODEL))
    task = hb.Task(RATINGS)
    Method.parse("mine", {}).fit(task)
    assert [point["iteration"] for point in task.trace.curve] == [1, 2, 3]
    assert task.trace.iterations == 3


def test_only_the_chosen_models_settings_count(write, ratings_file):
    settings = "scale: float = 1\nreg: tuple[float, float] = (1, 2)"
    hb.load_plugin(write("mine.py", with_member(MODEL, settings)))
    assert hb.fit(ratings_file, "bias", scale=(0, 9)).trained.scale == (0, 9)
    assert hb.fit(ratings_file, "mine", scale=3).about["settings"]["scale"] == 3
    entries = "[{model: sgd, reg: [0.1, 0.2]}, {model: mine, reg: [3, 4]}]"
    config = read_config(write("a.yaml", f"dataset: synthetic\nmodels: {entries}"))
    assert list(config.methods) == ["sgd reg=0.1", "sgd reg=0.2", "mine"]


def test_a_saved_scorer_is_never_taken_for_anothers(write, tmp_path):
    hb.load_plugin(write("first.py", MODEL))
    hb.fit(RATINGS, "mine").save(tmp_path / "m.npz")
    second = write("second.py", MODEL.replace("mine", "other").replace("+ 0", "+ 1"))
    hb.load_plugin(second)
    assert hb.load_model(tmp_path / "m.npz").predict(1, 1) == 2
    for plugin in (second, write("third.py", MODEL.replace("+ 0", "+ 1"))):
        arguments = ["recommend", tmp_path / "m.npz", "--plugin", plugin]
        done = subprocess.run([sys.executable, "-m", "hdi_bench", *arguments], capture_output=True)
        assert done.returncode == 2 and b"m.npz holds the model 'mine'" in done.stderr


def test_a_plugins_model_of_format_1_finds_its_own_scorer(write, tmp_path):
    hb.load_plugin(write("first.py", MODEL))
    hb.fit(RATINGS, "mine").save(tmp_path / "m.npz")
    with np.load(tmp_path / "m.npz") as file:
        arrays = dict(file)
    header = json.loads(arrays["header"].item())
    old = {key: header[key] for key in ("version", "scorer", "scale", "about")} | {"format": 1}
    np.savez(tmp_path / "m.npz", **arrays | {"header": json.dumps(old)})
    hb.load_plugin(write("second.py", MODEL.replace("mine", "other").replace("+ 0", "+ 1")))
    assert hb.load_model(tmp_path / "m.npz").predict(1, 1) == 2


def test_a_scorer_that_needs_times_ranks_as_of_the_latest(write, ratings_file, tmp_path):
    latest = hb.load(ratings_file).times.max()
    timed = "@property\n    def needs_times(self): return True"
    source = MODEL.replace("# scorer", timed).replace(
        "+ 0", f"+ items / 99 * (times - {latest - 1})"
    )
    hb.load_plugin(write("mine.py", f"{source}    {timed}\n"))
    model = hb.fit(ratings_file, "mine")
    model.save(tmp_path / "m.npz")
    for each in (model, hb.load_model(tmp_path / "m.npz")):
        assert each.recommend(1).prediction.min() > 2.3
        predictions = each.recommend(1, order="rating").prediction
        assert predictions.min() > 2.3 and (np.diff(predictions) < 0).all()


@pytest.mark.parametrize(
    "factor",
    [
        "np.maximum(0.01, nan)",
        "np.minimum(0.01, nan)",
        "np.clip(0.01, nan, 1)",
        "np.sign(nan)",
        "np.where(nan, nan, 1)",
        "np.where(nan != 0, nan, 1)",
    ],
)
def test_a_rule_keeps_nan_where_numpy_does(write, factor):
    assert np.isnan(eval(factor, {"np": np, "nan": np.nan}))
    step = f"nan = np.sqrt(-1 - row * row)\n        return row - {factor} * lr"
    hb.load_plugin(write("mine.py", RULE.replace("return row - lr", step)))
    with pytest.raises(hb.HdiBenchError, match="Diverged"):
        hb.fit(RATINGS, "mine", rank=2, max_iterations=2)


def test_loading_a_plugin_leaves_the_users_bytecode(write, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    write("my_numbers.py", "ONE = 1")
    cached = tmp_path / importlib.import_module("my_numbers").__cached__
    before = cached.read_bytes()
    write("my_numbers.py", "ONE = 2")
    hb.load_plugin(write("mine.py", "import my_numbers\nassert my_numbers.ONE == 2"))
    assert cached.read_bytes() == before


def test_tuning_is_quiet_and_leaves_optunas_log_level(caplog):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.INFO)
    optuna.logging.get_logger("optuna").addHandler(caplog.handler)
    try:
        hb.fit(RATINGS, "bias", tune={"trials": 3})
    finally:
        optuna.logging.get_logger("optuna").removeHandler(caplog.handler)
    assert optuna.logging.get_verbosity() == optuna.logging.INFO
    assert not [record for record in caplog.records if record.name.startswith("optuna")]
