"""`evaluate` against a computation in pandas, and the hold-outs of `fit`. All data is synthetic."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from graphs import both_directions, graph

import hdi_bench as hb
from hdi_bench.data.synthetic import synthesize

FORMATS = Path(__file__).parents[1] / "formats"
RANKINGS = ["ndcg@10", "recall@10", "precision@3", "hit@3", "coverage@10", "coverage@3"]


def as_frame(ratings):
    columns = {"user": ratings.users, "item": ratings.items, "rating": ratings.values}
    return pd.DataFrame(columns | {"timestamp": ratings.times})


ALL = as_frame(synthesize(120, 80, 3000, seed=1))
IS_NEW = (np.random.default_rng(0).random(len(ALL)) < 0.2) | (ALL.user < 4) | (ALL.item < 3)
OLD, NEW = ALL[~IS_NEW], ALL[IS_NEW]
OVERLAPPING = pd.concat([NEW, OLD[::50]])


def errors_by_hand(model, new, train):
    error = model.predict(new.user, new.item, new.timestamp) - new.rating
    warm = new.user.isin(train.user) & new.item.isin(train.item)
    parts = {"": error, "_warm": error[warm], "_cold": error[~warm]}
    found = {f"rmse{kind}": (part**2).mean() ** 0.5 for kind, part in parts.items()}
    return found | {f"mae{kind}": part.abs().mean() for kind, part in parts.items()}


def ranking_by_hand(model, liked):
    wanted = liked.groupby("user").item.agg(set)
    lists = model.recommend(list(wanted.index), top=10)
    lists["hit"] = [item in wanted[user] for user, item in zip(lists.user, lists.item, strict=True)]
    gain = (lists.hit / np.log2(lists["rank"] + 1)).groupby(lists.user).sum()
    ideal = wanted.map(lambda items: sum(1 / np.log2(n + 2) for n in range(min(len(items), 10))))
    first = lists[lists["rank"] <= 3]
    return {
        "ndcg@10": (gain / ideal).mean(),
        "recall@10": lists.hit.sum() / len(liked),
        "precision@3": first.hit.sum() / (3 * len(wanted)),
        "hit@3": first.groupby("user").hit.any().mean(),
        "coverage@10": lists.item.nunique() / len(model.item_ids),
        "coverage@3": first.item.nunique() / len(model.item_ids),
    }


def assert_rows(found, expected):
    assert list(found.model) == list(expected)
    for name, values in expected.items():
        row = found.set_index("model").loc[name]
        assert row[list(values)].to_dict() == pytest.approx(values, rel=1e-5), name


@pytest.mark.parametrize(
    ("name", "settings"), [("als", {}), ("svd++", {}), ("auto", {"use_time": True})]
)
def test_each_row_is_what_that_model_gives_when_fitted_and_scored_by_hand(name, settings):
    models = {name: hb.fit(OLD, name, jobs=1, **settings)}
    models |= {baseline: hb.fit(OLD, baseline) for baseline in ("bias", "popular")}
    expected = {
        label: errors_by_hand(model, NEW, OLD) | ranking_by_hand(model, NEW[NEW.rating >= 4])
        for label, model in models.items()
    }
    with pytest.warns(hb.DataWarning, match=f"Left out {len(OLD[::50])} of {len(OVERLAPPING)}"):
        found = models[name].evaluate(OVERLAPPING, list(expected[name]))
    assert_rows(found, expected)
    cold = (~(NEW.user.isin(OLD.user) & NEW.item.isin(OLD.item))).sum()
    counts = [found.attrs[key] for key in ("scored", "cold", "left_out")]
    assert counts == [len(NEW), cold, len(OLD[::50])] and cold


def test_intervals_are_those_of_predict_and_the_baselines_have_none():
    model = hb.fit(OLD, jobs=1)
    found = model.evaluate(NEW, ["interval_coverage", "interval_width"], interval=0.6)
    bounds = model.predict_frame(NEW.user, NEW.item, interval=0.6).set_index(NEW.index)
    assert found.interval_coverage[0] == NEW.rating.between(bounds.low, bounds.high).mean()
    assert found.interval_width[0] == pytest.approx((bounds.high - bounds.low).mean())
    assert found.interval_coverage[1:].isna().all()
    assert "interval_coverage" in model.evaluate(NEW)


@pytest.mark.parametrize("name", ["ease", "auto"])
def test_interactions_are_ranked_beside_popular(name):
    old = OLD[["user", "item"]]
    models = {label: hb.fit(old, label, jobs=1) for label in (name, "popular")}
    expected = {label: ranking_by_hand(model, NEW) for label, model in models.items()}
    assert_rows(models[name].evaluate(OVERLAPPING[["user", "item"]], RANKINGS), expected)


def test_a_ranker_of_ratings_gets_only_ranking_metrics():
    model = hb.fit(OLD, "ease")
    found = model.evaluate(NEW, favourite=3)
    assert list(found) == ["model", "ndcg@10", "recall@10", "coverage@10"]
    assert list(found.model) == ["ease", "bias", "popular"]
    expected = ranking_by_hand(model, NEW[NEW.rating >= 3])
    assert found["ndcg@10"][0] == pytest.approx(expected["ndcg@10"])
    with pytest.raises(hb.InputError, match="rmse needs predicted ratings"):
        model.evaluate(NEW, "rmse")


def test_an_edge_counts_once_and_is_left_out_in_either_direction():
    edges = graph()
    is_new = (edges.index >= 480) | (edges.user < 2)
    old, new = edges[~is_new], edges[is_new]
    folded, new = new[new.user == 0][:3].query("item > 1"), new[new.user != 0]
    model = hb.fit(old, "als", undirected=True).fold_in(folded)
    seen = pd.concat([old[:20], folded]).rename(columns={"user": "item", "item": "user"})
    liked = both_directions(new).query("rating >= 3 and user != item")
    expected = errors_by_hand(model, new, both_directions(old)) | ranking_by_hand(model, liked)
    for given in (pd.concat([new, seen]), both_directions(pd.concat([new, seen]))):
        found = model.evaluate(given, list(expected), favourite=3)
        assert_rows(found[:1], {"als": expected})
        assert (found.attrs["scored"], found.attrs["left_out"]) == (len(new), len(seen))


@pytest.mark.parametrize("path", sorted(FORMATS.glob("models-*/*.npz")), ids=lambda p: str(p)[-24:])
def test_every_stored_model_can_be_evaluated(path):
    model = hb.load_model(path)
    items = model.item_ids.text.to_pylist()[:5]
    users = [*model.user_ids.text.to_pylist()[:8], "stranger"]
    new = pd.MultiIndex.from_product([users, items], names=["user", "item"]).to_frame(index=False)
    new = new.assign(rating=model.trained.scale[1], timestamp=1_500_000_000)
    found = model.evaluate(new[["user", "item"]] if model.about.get("interactions") else new)
    assert found.attrs["scored"] + found.attrs["left_out"] == len(new)
    assert found.model.is_unique and found.model.iloc[-1] == "popular"
    assert found["recall@10"].between(0, 1).all()
    if model.about["model"] in ("bias", "popular"):
        rows = found.set_index("model")
        assert list(rows.iloc[0]) == pytest.approx(
            list(rows.loc[model.about["model"]]), nan_ok=True
        )


def test_the_command_reads_a_file_as_the_models_own_and_agrees_with_python(command):
    for name, part in {"old": OLD, "new": OVERLAPPING}.items():
        renamed = part.rename(columns={"user": "who", "item": "what", "rating": "how"})
        renamed[["how", "what", "who"]].to_csv(f"{name}.csv", sep=";", decimal=",", index=False)
    columns = "--user-column", "who", "--item-column", "what", "--rating-column", "how"
    assert command("fit", "old.csv", "--out", "m.npz", "--model", "als", *columns).code == 0
    outcome = command("evaluate", "m.npz", "new.csv", "--format", "csv")
    expected = hb.fit(OLD, "als").evaluate(NEW.rename(columns={"user": "a"}), user="a")
    pd.testing.assert_frame_equal(pd.DataFrame(outcome.rows).astype(expected.dtypes), expected)
    assert "the model was trained on them" in outcome.err and "are cold" in outcome.err
    table = command("evaluate", "m.npz", "new.csv", "--metric", "MAE", "--metric", "hit@5").out
    assert [cell.strip() for cell in table.split("|")[1:4]] == ["model", "mae", "hit@5"]
    assert f"{expected.mae[0]:.4f}" in table


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (OLD, [], "trained on all"),
        (NEW.assign(user=NEW.user + 1000, item=NEW.item + 1000), [], "knows no user and no item"),
        (NEW.set_axis(["a", "b", "c", "d"], axis=1), [], "--user-column"),
        (NEW[["user", "item"]], [], "rating"),
        (NEW.assign(rating=NEW.rating * 20), [], "outside the model's scale"),
        (NEW, ["--metric", "coverage"], "Did you mean 'coverage@10'"),
        (NEW, ["--metric", "interval_coverage"], "needs intervals"),
        (NEW, ["--interval", "90"], "interval: should be less than 1"),
    ],
)
def test_what_cannot_be_scored_gets_a_message(command, given, options, message):
    hb.fit(OLD, "bias").save("m.npz")
    given.to_csv("new.csv", index=False)
    outcome = command("evaluate", "m.npz", "new.csv", *options)
    assert (outcome.code, outcome.out) == (2, "") and message in outcome.err


def test_a_value_that_is_not_defined_is_empty(command):
    hb.fit(OLD, "bias").save("m.npz")
    NEW[(NEW.rating < 4) & (NEW.user >= 4) & (NEW.item >= 3)].to_csv("new.csv", index=False)
    row = command("evaluate", "m.npz", "new.csv", "--format", "csv", "--favourite", 4).rows[0]
    assert [name for name in row if not row[name]] == [
        "rmse_cold",
        "ndcg@10",
        "recall@10",
        "coverage@10",
    ]


def test_a_plug_ins_metric_is_measured():
    @hb.register("worst")
    class Worst(hb.Metric):
        higher_is_better = False

        def measure(self, predictions, ratings):
            return np.abs(predictions - ratings).max()

    model = hb.fit(OLD, "als")
    expected = (model.predict(NEW.user, NEW.item) - NEW.rating).abs().max()
    assert model.evaluate(NEW, "worst").worst[0] == pytest.approx(expected)


def test_a_hold_out_by_time_scores_the_latest_tenth(command):
    timed = ALL.assign(timestamp=1_500_000_000 + np.random.default_rng(1).permutation(len(ALL)))
    timed.to_csv("ratings.csv", index=False)
    timed = timed.sort_values("timestamp")
    outcome = command("fit", "ratings.csv", "--out", "m.npz", "--model", "als", "--holdout", "time")
    about = hb.load_model("m.npz").about
    expected = hb.fit(timed[:2700], "bias").evaluate(timed[2700:]).rmse[0]
    assert about["validation_of_bias"]["rmse"] == pytest.approx(expected)
    assert "the latest 300 ratings" in outcome.err and f"bias scores {expected:.4f}" in outcome.err
    assert "flatters" not in outcome.err and (about["holdout"], about["ratings"]) == ("time", 3000)
    assert json.dumps(hb.fit(timed, "als", holdout="time").about["validation"]) == json.dumps(
        about["validation"]
    )


def test_only_ratings_with_times_get_the_warning_and_the_hold_out(command):
    for times, is_timed in ((ALL.timestamp, True), (1_500_000_000, False), (None, False)):
        ALL.assign(timestamp=times).dropna(axis=1).to_csv("ratings.csv", index=False)
        fit = "fit", "ratings.csv", "--out", "m.npz", "--model", "bias"
        assert ("random hold-out flatters" in command(*fit).err) == is_timed
        assert ("A hold-out by time needs" in command(*fit, "--holdout", "time").err) != is_timed
    assert "'random' or 'time'" in command(*fit, "--holdout", "last").err


def test_later_clicks_on_old_pairs_do_not_reach_a_hold_out_by_time():
    clicks = ALL.drop(columns="rating")
    again = pd.concat([clicks, *[clicks[::3].assign(timestamp=ALL.timestamp.max() + 1)] * 3])
    once, repeated = (hb.fit(log, "ease", rating="none", holdout="time") for log in (clicks, again))
    assert once.about["validation"] == repeated.about["validation"]
