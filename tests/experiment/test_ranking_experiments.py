"""Experiments on synthetic interactions, and tuning that follows a ranking metric."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from training_helpers import clicks_of_groups, split_of

import hdi_bench as hb
from hdi_bench.data.synthetic import synthesize
from hdi_bench.methods.method import Method
from hdi_bench.methods.validation import Goal


@pytest.fixture
def run(command, write, ratings_file):
    clicks_of_groups().to_csv("clicks.csv", index=False)
    return lambda text: command("run", write("c.yaml", text))


def records():
    return [json.loads(path.read_text()) for path in Path("results/records").iterdir()]


def test_interactions_get_ranking_metrics_tables_and_a_report(run, command):
    models = "[popular, auto, {model: ease, tune: {trials: 3}}]"
    assert run(f"dataset: clicks.csv\nrepeats: 2\nmodels: {models}").code == 0
    found = {record["model"]: record for record in records()}
    assert {name for r in found.values() for name in r["metrics"]} == {"ndcg@10", "recall@10"}
    assert found["auto"]["metrics"]["ndcg@10"] > 1.5 * found["popular"]["metrics"]["ndcg@10"]
    assert found["ease"]["monitor"] == "ndcg@10"
    assert found["ease"]["favourites"]["ratings"] == found["ease"]["split"]["test"]
    table = command("table", "results", "--baseline", "popular")
    assert "NDCG@10" in table.out and "RMSE" not in table.out
    assert command("report", "results", "--out", "report.html").code == 0
    assert "all test interactions" in Path("report.html").read_text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("dataset: clicks.csv\nmodel: auto\nmetrics: [ndcg@5, mae]", "mae needs predicted ratings"),
        ("dataset: clicks.csv\nmodel: auto\nmonitor: rmse", "holds interactions"),
        ("dataset: clicks.csv\nmodels: [auto, sgd]", "auto, ease, popular"),
        ("dataset: clicks.csv\nmodel: auto\nmetrics: hit@5\nfavourite: 2", "Leave `favourite`"),
        ("dataset: ratings.csv\nmodels: [sgd, ease]\nmetrics: rmse", "ease only ranks"),
    ],
)
def test_what_needs_ratings_is_refused_before_any_run(text, cause, run):
    refused = run(text)
    assert refused.code == 2 and cause in refused.err and not Path("results/records").exists()


def test_later_clicks_on_old_pairs_do_not_reach_a_split_by_time(run, command):
    log = clicks_of_groups().assign(time=lambda rows: 10**9 + rows.index)
    later = log[:500].assign(time=2 * 10**9)
    log.to_csv("log.csv", index=False)
    pd.concat([log, *[later] * 20]).to_csv("more.csv", index=False)
    assert (
        run("datasets: [log.csv, more.csv]\nmodel: ease\nsplit: {by: time, ratio: 8:2}").code == 0
    )
    first, second = records()
    assert first["metrics"] == second["metrics"]
    assert "Each pair of more.csv counts once" in command("table", "results").out


def test_all_exported_parts_have_the_count_column(run, command, write):
    log = clicks_of_groups().drop_duplicates()
    pd.concat([log, log[:1]]).to_csv("log.csv", index=False)
    assert (
        command("splits", write("c.yaml", "dataset: log.csv\nmodel: ease"), "--out", "parts").code
        == 0
    )
    assert [list(pd.read_csv(path))[-1] for path in Path("parts").rglob("*.csv")] == ["count"] * 3


def test_two_readings_of_a_file_share_no_record(run):
    for entry in ("ratings.csv", "{path: ratings.csv, rating: none}"):
        assert run(f"dataset: {entry}\nmodel: popular\nmetrics: ndcg@10").code == 0
    assert sorted(record["dataset"]["interactions"] for record in records()) == [False, True]


def test_a_rating_model_is_tuned_for_lists_and_still_stops_by_rmse(run):
    models = "[ease, {model: sgd, max_iterations: 3, tune: {trials: 2}}]"
    assert run(f"dataset: ratings.csv\nmodels: {models}\nmonitor: recall@5").code == 0
    [sgd] = [record for record in records() if record["model"] == "sgd"]
    assert sgd["monitor"] == "recall@5" and {"rmse", "ndcg@10"} <= sgd["metrics"].keys()
    assert min(sgd["curve"]["error"]) > 0.5


def test_each_trial_has_the_validation_hit_rate_and_the_best_is_chosen():
    split = split_of(replace(synthesize(200, 80, 4000), declared_scale=(1, 5)))
    train, held = split.train, split.validation.select(split.validation.values >= 5)
    method = Method.parse("bias", {"tune": {"trials": 6, "item_shrinkage": [0.1, 500]}})
    search = method.fit(hb.Task(train, split.validation), goal=Goal("hit@3", 5)).search
    for trial in search["trials"]:
        order = np.argsort(-method.build(trial["settings"]).fit(hb.Task(train)).item_bias)
        hits = []
        for user in np.unique(held.users):
            unseen = order[~np.isin(order, train.items[train.users == user])]
            hits.append(np.isin(unseen[:3], held.items[held.users == user]).any())
        assert 1 - trial["error"] == pytest.approx(np.mean(hits))
    assert search["chosen"] == min(search["trials"], key=lambda trial: trial["error"])["settings"]
    assert len({trial["error"] for trial in search["trials"]}) > 1
