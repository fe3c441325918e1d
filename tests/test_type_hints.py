"""What a type checker tells a user of the Python interface."""

import re
import subprocess
import sys
from inspect import signature
from pathlib import Path

import hdi_bench as hb
from hdi_bench.data.option_fields import OPTIONS
from hdi_bench.keywords import FitKeywords, ReadingKeywords, RegressorKeywords
from hdi_bench.methods.parts import DEFAULT_PARTS
from hdi_bench.models.gradient.model import LoopSettings
from hdi_bench.models.registry import PARTS

SAMPLE = """
from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import hdi_bench as hb

ratings = hb.load("ratings.csv", scale=(1, 5), missing=-1, user=2)
model = hb.fit(ratings, "svd++", rank=10, tune={"trials": 3}, holdout="time", separator=";")
of_a_plug_in: dict[str, Any] = {"strength": 2}
hb.fit(ratings, "mine", **of_a_plug_in)
hb.run([{"dataset": ratings, "models": ["als"]}, "a.yaml"])
hb.compare(ratings, ["bias", {"model": "als", "rank": 5}], split="time")
assert_type(hb.Regressor("als", rank=3, seed=1).fit([], []), hb.Regressor)
assert_type(model.update(ratings).fold_in(ratings), hb.Recommender)
model.recommend([1, 2], candidates=[3], order="rating", explain=True)
model.evaluate(ratings, ["rmse"], separator=";")

assert_type(model.predict(1, "a"), np.float32)
assert_type(model.predict(np.int64(1), 2, jobs=1), np.float32)
assert_type(model.predict(1, [2, 3]), NDArray[np.float32])
assert_type(model.predict(["a", "b"], "c"), NDArray[np.float32])
assert_type(model.predict(np.arange(2), (2, 3)), NDArray[np.float32])

len(model.predict(1, 2))  # wrong
hb.load("ratings.csv", seperator=";")  # wrong
hb.load("ratings.csv", header="yes")  # wrong
hb.fit(ratings, "als", rnak=10)  # wrong
hb.fit(ratings, holdout="latest")  # wrong
hb.compare(ratings, splt="80:20")  # wrong
hb.Regressor("als", rnak=10)  # wrong
model.recommend(1, tpo=5)  # wrong
model.recommend(1, order="ratng")  # wrong
model.similar(1, min_rating=5)  # wrong
model.update(ratings, item_feature="a.csv")  # wrong
model.evaluate(ratings, intervall=0.5)  # wrong
hb.fitt(ratings)  # wrong
"""


def test_mypy_finds_each_mistake_and_nothing_else(tmp_path, pytestconfig):
    (tmp_path / "sample.py").write_text(SAMPLE)
    cache = pytestconfig.cache.mkdir("mypy")
    command = [sys.executable, "-m", "mypy", "--cache-dir", cache, tmp_path / "sample.py"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    found = {int(line) for line in re.findall(r"sample\.py:(\d+): error", done.stdout)}
    wrong = {n for n, line in enumerate(SAMPLE.splitlines(), 1) if line.endswith("# wrong")}
    assert found == wrong, done.stdout + done.stderr


def test_the_hinted_keywords_are_those_that_exist():
    assert ReadingKeywords.__optional_keys__ == set(OPTIONS)
    parts = [LoopSettings, *(entry.part for entry in PARTS.values() if not entry.digest)]
    settings = {name for part in parts for name in part.model_fields}
    assert FitKeywords.__optional_keys__ == {*OPTIONS, *settings, *DEFAULT_PARTS, "steer", "tune"}
    named = {p.name for p in signature(hb.fit).parameters.values() if p.kind == p.KEYWORD_ONLY}
    assert RegressorKeywords.__optional_keys__ == FitKeywords.__optional_keys__ | named
