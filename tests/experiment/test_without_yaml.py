"""`compare`, and configs that are dicts. All data is synthetic."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hdi_bench as hb

pytestmark = pytest.mark.usefixtures("in_own_folder")


@pytest.fixture
def frame(ratings_file):
    return pd.read_csv(ratings_file)


def test_compare_prints_the_usual_models_and_leaves_nothing(
    command, ratings_file, monkeypatch, tmp_path_factory
):
    monkeypatch.setattr(tempfile, "tempdir", str(temporary := tmp_path_factory.mktemp("temp")))
    outcome = command("compare", "ratings.csv", "--jobs", 1)
    models = [
        line.split("|")[2].strip() for line in outcome.out.splitlines() if "| ratings" in line
    ]
    assert outcome.code == 0 and models == ["mean", "bias", "als", "biased-mf", "svd++", "auto"]
    assert "--split time" in outcome.err
    assert list(Path().iterdir()) == [Path("ratings.csv")] and not list(temporary.iterdir())


@pytest.mark.parametrize(
    ("split", "in_yaml"),
    [
        ("80:20", "80:20"),
        ("time", "{by: time, ratio: 7:1:2}"),
        ("80:20 by time", "{by: time, ratio: 80:20}"),
        ("3 folds", "{folds: 3}"),
        ("{folds: 3}", "{folds: 3}"),
    ],
)
def test_compare_gives_the_runs_of_the_same_config(command, write, frame, split, in_yaml):
    config = write(
        "a.yaml", f"dataset: ratings.csv\nmodels: [bias, als]\nsplit: {in_yaml}\nseed: 2"
    )
    expected, found = hb.run(config), hb.compare(frame, ["bias", "als"], split=split, seed=2)
    assert list(found.key) == list(expected.key) and list(found.rmse) == list(expected.rmse)
    options = "--model", "als", "--split", split, "--seed", 2, "--format", "csv"
    (row,) = command("compare", "ratings.csv", *options).rows
    assert float(row["rmse_mean"]) == pytest.approx(expected[expected.model == "als"].rmse.mean())


def test_compare_ranks_interactions_and_can_keep_its_runs(command, ratings_file):
    options = "--rating-column", "none", "--out", "kept", "--format", "csv", "--jobs", 1
    rows = command("compare", "ratings.csv", *options).rows
    assert [row["model"] for row in rows] == ["popular", "ease", "auto"]
    assert all(float(row["ndcg@10_mean"]) > 0 for row in rows)
    assert command("table", "kept", "--format", "csv").rows == rows
    assert "Already stored: 3" in command("compare", "ratings.csv", *options).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "alss"], "Did you mean 'als'"),
        (["--split", "0.2"], "a ratio such as 80:20"),
        (["--split", "time", "--time-column", "none"], "needs the time of each rating"),
        (["--model", "als", "--rating-column", "none"], "holds interactions"),
        (["--model", "ease", "--metric", "rmse"], "Error: metrics: rmse needs predicted ratings"),
    ],
)
def test_compare_explains_a_mistake(command, ratings_file, options, message):
    outcome = command("compare", "ratings.csv", *options)
    assert outcome.code == 2 and message in outcome.err


def test_a_dict_gives_the_runs_of_the_same_yaml(write, frame):
    entry = "{model: sgd, rank: [2, 4], lr: 1e-2, rescale: false, reg_item: null}"
    expected = hb.run(write("a.yaml", f"dataset: ratings.csv\nmodels: [{entry}]\nseeds: [0, 1]"))
    model = {
        "model": "sgd",
        "rank": np.array([2, 4]),
        "lr": 0.01,
        "rescale": False,
        "reg_item": None,
    }
    renamed = {"data": frame.rename(columns={"rating": "how"}), "rating": "how"}
    for dataset in ("ratings.csv", Path("ratings.csv"), frame, renamed, hb.load(frame)):
        found = hb.run({"dataset": dataset, "models": [model], "seeds": range(2)})
        assert list(found.key) == list(expected.key) and list(found.model) == list(expected.model)
    assert len(list(Path("results/records").iterdir())) == 4


def test_a_records_identity_follows_the_frames_content(frame, command):
    config = {"name": "mine", "dataset": frame, "model": "bias"}
    first = hb.run(config)
    assert hb.run(config | {"dataset": frame[::-1]}).key[0] == first.key[0]
    frame.loc[:500, "rating"] = 1
    changed = hb.run(config)
    assert changed.key[0] != first.key[0] and changed.rmse[0] != first.rmse[0]
    assert command("report", "results", "--out", "report.html").code == 0


def test_frames_are_datasets_parts_and_features(frame):
    labelled = hb.run({"datasets": {"all": frame, "half": frame[::2]}, "model": "bias"})
    assert list(labelled.dataset) == ["all", "half"]
    listed = hb.run([{"datasets": [frame, frame[::2]], "model": m} for m in ("bias", "mean")])
    assert list(listed.dataset) == ["table 1", "table 2"] * 2
    train, test = frame[::2], frame[1::2]
    given = hb.run({"dataset": {"train": train, "test": test}, "model": "bias"})
    assert given.rmse[0] == pytest.approx(hb.fit(train, "bias").evaluate(test).rmse[0])
    items = pd.DataFrame({"item": frame.item.unique()}).assign(kind=lambda t: t.item % 3)
    items.to_csv("items.csv", index=False)
    keys = [
        hb.run({"dataset": {"data": frame, "item_features": table}, "model": "auto"}, jobs=1).key[0]
        for table in (items, "items.csv", None)
    ]
    assert keys[0] == keys[1] != keys[2]


def test_a_dict_does_not_take_the_name_of_a_file(write, frame):
    hb.run(write("a.yaml", "dataset: ratings.csv\nmodel: bias"))
    with pytest.raises(hb.InputError, match="taken by another config than this dict"):
        hb.run({"name": "a", "dataset": frame, "model": "mean"})


def test_a_wrong_dict_is_explained(frame):
    for config, message in [
        ({"dataset": frame, "modles": ["bias"]}, "Did you mean 'models'"),
        ({"dataset": frame, "models": [{"model": "als", "rank": len}]}, "models: should hold text"),
        ({"dataset": frame}, "names no model"),
        ({"datasets": {"a": frame, "b": frame[:0]}, "model": "bias"}, "^b: There are no rows"),
        (frame, "use `hb.compare`"),
    ]:
        with pytest.raises(hb.InputError, match=message):
            hb.run(config)


def test_compare_refuses_a_split_by_one_time():
    rows = pd.DataFrame([(n // 7, n % 7, 1 + n % 5) for n in range(200)])
    rows = rows.set_axis(["user", "item", "rating"], axis=1).assign(timestamp=890_000_000)
    with pytest.raises(hb.InputError, match="needs different times"):
        hb.compare(rows, ["bias"], split="time")
