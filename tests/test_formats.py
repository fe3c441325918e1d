"""Files that earlier releases wrote, from synthetic ratings. Every later release must open them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hdi_bench as hb
from hdi_bench.experiment import records
from hdi_bench.serving import model_file

FORMATS = Path(__file__).parent / "formats"


def test_each_format_has_its_files():
    assert (FORMATS / f"results-{records.FORMAT}").is_dir()
    assert (FORMATS / f"models-{model_file.FORMAT}").is_dir()


@pytest.mark.parametrize("folder", sorted(FORMATS.glob("results-*")), ids=lambda path: path.name)
def test_stored_runs_give_their_table(command, folder):
    outcome = command("table", folder, "--format", "csv")
    expected = pd.read_csv(folder / "table.csv")
    Path("now.csv").write_text(outcome.out)
    assert outcome.err == ""
    pd.testing.assert_frame_equal(pd.read_csv("now.csv")[expected.columns], expected)
    assert command("report", folder, "--out", "report.html").code == 0


@pytest.mark.parametrize("path", sorted(FORMATS.glob("models-*/*.npz")), ids=lambda path: path.stem)
def test_a_stored_model_gives_its_answers(path):
    model, expected = hb.load_model(path), json.loads(path.with_suffix(".json").read_text())
    if not model.about.get("ranks_only"):
        found = model.predict(*expected["pairs"])
        np.testing.assert_allclose(found, expected["predictions"], atol=1e-4)
    if "ratings" in expected:
        assert model.rated_values.tolist() == expected["ratings"]
        assert model.kept.times[0] == expected["first_time"]
    users = expected.get("users") or expected["pairs"][0]
    assert model.recommend(users, top=2).item.astype(str).tolist() == [*map(str, expected["lists"])]
    new = pd.DataFrame({"user": "new", "item": [1, 2], "rating": [5, 1], "time": 1_550_000_000})
    assert len(model.recommend(ratings=new, top=3)) == 3


def test_each_kind_of_scorer_has_a_stored_model():
    scorers = {type(hb.load_model(path).trained.scorer) for path in FORMATS.glob("models-*/*.npz")}
    assert scorers == set(model_file.SCORER_KINDS.values())


def test_a_newer_record_says_to_upgrade(command):
    shutil.copytree(FORMATS / "results-1", "results")
    path = min(Path("results/records").iterdir())
    path.write_text(json.dumps({"format": records.FORMAT + 1}))
    outcome = command("table", "results")
    assert outcome.code == 0 and f"{path} has format" in outcome.err and "Upgrade" in outcome.err


def test_a_newer_model_says_to_upgrade(command):
    np.savez("m.npz", header=json.dumps({"format": model_file.FORMAT + 1}))
    outcome = command("recommend", "m.npz")
    assert outcome.code == 2 and "m.npz has format" in outcome.err and "Upgrade" in outcome.err
