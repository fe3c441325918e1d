"""`update` takes in new ratings, users and items. All the data here is synthetic."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from training_helpers import EVERY_MODEL

import hdi_bench as hb
from hdi_bench.data.synthetic import synthesize
from hdi_bench.models.gradient.table_trainer import TableTrainer

RELEASED = Path(__file__).parents[1] / "formats" / "models-1"


def frame(ratings):
    users, items = ratings.user_ids.take(ratings.users), ratings.item_ids.take(ratings.items)
    columns = {"user": users.to_pylist(), "item": items.to_pylist(), "rating": ratings.values}
    return pd.DataFrame(columns | {"time": ratings.times}).astype({"user": int, "item": int})


def divided(rows):
    """The later part has new users and items whose ids sort before the others."""
    is_later = (rows.user <= 3) | (rows.item <= 2) | (rows.index % 13 == 0)
    return rows[~is_later], rows[is_later]


ROWS = frame(synthesize(120, 80, 3000, seed=1))
OLD, NEW = divided(ROWS)
GENRES = pd.DataFrame({"item": range(1, 85), "genre": list("abcd") * 21})


def kept(model):
    users = np.repeat(model.user_ids.text.to_pylist(), np.diff(model.rated[0]))
    items = np.array(model.item_ids.text.to_pylist())[model.rated[1]]
    return dict(zip(zip(users, items, strict=True), model.rated_values, strict=True))


def as_dict(rows):
    return {(str(row.user), str(row.item)): row.rating for row in rows.itertuples()}


def rmse(model, rows):
    return np.sqrt(np.mean((model.predict(rows.user, rows.item) - rows.rating) ** 2))


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_every_model_takes_in_ratings_users_and_items(name, tmp_path):
    model = hb.fit(OLD, name)
    model.save(tmp_path / "m.npz")
    new = pd.concat([NEW, OLD[:5].assign(rating=1)])
    hb.load_model(tmp_path / "m.npz").update(new).save(tmp_path / "m.npz")
    updated = hb.load_model(tmp_path / "m.npz")
    assert kept(updated) == as_dict(OLD) | as_dict(new)
    assert updated.user_ids.text[: len(model.user_ids)].equals(model.user_ids.text)
    assert updated.item_ids.text[: len(model.item_ids)].equals(model.item_ids.text)
    assert (updated.about["ratings"], updated.about["updates"]) == (len(ROWS), 1)
    assert updated.recommend().equals(model.update(new).recommend())
    if name not in ("mean", "popular", "ease"):
        assert not updated.predict_frame(NEW.user, NEW.item).cold.any()
        assert rmse(updated, NEW) < rmse(model, NEW)


@pytest.mark.parametrize(
    ("name", "unit"), [("als", 37), ("sgd", 1), ("sgd", 37), ("svd++", 37), ("nlf", 1)]
)
def test_many_updates_are_as_good_as_a_fresh_fit(name, unit):
    rows = frame(synthesize(400, 200, 30_000, seed=2)).assign(rating=lambda r: r.rating * unit)
    held, train = rows[rows.index % 5 == 0], rows[rows.index % 5 > 0]
    old, new = divided(train)
    model = hb.fit(old, name)
    for step in range(10):
        model = model.update(new[step::10])
    assert rmse(model, held) < rmse(hb.fit(train, name), held) + 0.003 * unit


@pytest.mark.parametrize("name", ["bias", "popular", "ease"])
def test_a_model_in_closed_form_equals_a_fresh_fit(name):
    updated, fresh = hb.fit(OLD, name).update(NEW), hb.fit(ROWS, name)
    users, items = fresh.user_ids.text, fresh.item_ids.text
    found = updated.trained.scorer.ranking_scores(updated.user_ids.find(users), len(items))
    expected = fresh.trained.scorer.ranking_scores(fresh.user_ids.find(users), len(items))
    np.testing.assert_allclose(found[:, updated.item_ids.find(items)], expected, atol=1e-5)


def test_a_gradient_model_resumes_until_the_data_has_grown_by_half(monkeypatch):
    model = hb.fit(OLD, "biased-mf")
    assert model.update(NEW).trained.scorer.fitted_ratings == len(OLD)
    doubled = model.update(OLD.assign(user=OLD.user + 1000))
    assert doubled.trained.scorer.fitted_ratings == 2 * len(OLD)
    monkeypatch.setattr(TableTrainer, "resume", lambda self, factors: self.tables[0].fill(np.nan))
    assert model.update(NEW).trained.scorer.fitted_ratings == len(ROWS)  # it diverged


def test_non_negative_factors_stay_so():
    updated = hb.fit(OLD, "fnlf").update(NEW)
    assert min(updated.user_factors().min().min(), updated.item_factors().min().min()) >= 0


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "als", "rank": 3, "tune": {"trials": 2}},
        {"model": "alf", "loss": "pid", "steer": {"ki": [0, 0.1]}},
        {"model": "bls-svd++", "search": "epoch"},
        {"model": "nlf", "controller": "pso", "steer": {"reg": [0.01, 0.2]}},
    ],
)
def test_the_settings_stay_and_nothing_is_tuned_again(settings):
    model = hb.fit(OLD, **settings)
    updated = model.update(NEW)
    assert updated.about["settings"] == model.about["settings"]
    assert updated.item_factors().shape[1] == model.item_factors().shape[1]
    assert rmse(updated, NEW) < rmse(model, NEW)


def test_known_ratings_change_nothing_unless_they_were_only_folded_in():
    model = hb.fit(OLD, "als")
    assert model.update(OLD[::2]) is model
    new = NEW[NEW.item > 2]
    after_fold_in = model.fold_in(new).update(new)
    assert kept(after_fold_in) == as_dict(OLD) | as_dict(new)
    assert not after_fold_in.item_factors().equals(model.item_factors())
    assert after_fold_in.update(new) is after_fold_in


@pytest.mark.parametrize("name", ["popular", "ease", "auto"])
def test_interactions_add_up(name, tmp_path):
    model = hb.fit(OLD[["user", "item"]], name).fold_in(OLD[["user", "item"]][:9])
    model.update(ROWS[["user", "item"]]).save(tmp_path / "m.npz")
    counts = pd.concat([OLD, OLD[:9], ROWS]).groupby(["user", "item"]).size()
    updated = hb.load_model(tmp_path / "m.npz")
    assert kept(updated) == as_dict(counts.reset_index(name="rating"))
    assert {1, 2} <= set(updated.recommend(top=80).item)


@pytest.mark.parametrize("name", ["als", "sgd", "auto"])
def test_new_edges_and_nodes_count_in_both_directions(name, tmp_path):
    edges = ROWS[ROWS.user < ROWS.item].drop(columns="time")
    folded = pd.DataFrame({"user": 900, "item": [5, 6], "rating": [5, 1]})
    new = pd.DataFrame({"user": [901, 7, 901], "item": [902, 901, 900], "rating": [2, 4, 3]})
    hb.fit(edges, name, undirected=True).fold_in(folded).update(new).save(tmp_path / "m.npz")
    model, everything = hb.load_model(tmp_path / "m.npz"), pd.concat([edges, folded, new])
    mirrors = everything.rename(columns={"user": "item", "item": "user"})
    assert kept(model) == as_dict(everything) | as_dict(mirrors)
    assert model.predict(902, 900) == model.predict(900, 902)
    assert 902 in set(model.recommend(5, top=200).item)


def test_times_are_kept_and_a_model_that_uses_them_needs_them():
    model = hb.fit(OLD, use_time=True, effort=0.1)
    later = NEW.assign(time=ROWS.time.max() + 5)
    updated = model.update(later)
    assert updated.about["latest_time"] == ROWS.time.max() + 5
    assert sorted(updated.kept.times) == sorted([*OLD.time, *later.time])
    with pytest.raises(hb.InputError, match="needs the time"):
        model.update(NEW.drop(columns="time"))


def test_features_stay_unless_a_table_replaces_them(tmp_path):
    model = hb.fit(OLD, item_features=GENRES[2:80], effort=0.1)
    described = model.update(NEW).trained.item_features.described
    assert described[:-2].all() and not described[-2:].any()
    model.update(NEW, item_features=GENRES).save(tmp_path / "m.npz")
    assert 84 in set(hb.load_model(tmp_path / "m.npz").recommend(5, top=90).item)
    with pytest.raises(hb.InputError, match="of all the items"):
        model.update(NEW, item_features=GENRES[:20])
    with pytest.warns(hb.DataWarning, match="lacks 8 of the 78 items"):
        model.update(NEW, item_features=GENRES[10:])
    with pytest.raises(hb.InputError, match="does not use features"):
        hb.fit(OLD, "bias").update(NEW, item_features=GENRES)


def test_a_plugin_trains_afresh_or_gets_the_seam(command, write):
    plugin = write(
        "own.py",
        """
        import numpy as np
        import hdi_bench as hb

        @hb.register("plain-own")
        class Own(hb.Model):
            def fit(self, task):
                shape = task.train.n_users, task.train.n_items
                return hb.Factors(*(np.zeros((n, 1)) for n in shape), mean=len(task.train) / 1000)

        @hb.register("warm-own")
        class Warm(Own):
            def update(self, task, previous, changed):
                rows = self.fit(task)
                mean = previous.mean + len(changed) / 500
                return hb.Factors(rows.user_factors, rows.item_factors, mean=mean)
        """,
    )
    OLD.to_csv("old.csv", index=False)
    ROWS.to_csv("all.csv", index=False)
    for name, mean in {"plain-own": 3, "warm-own": len(OLD) / 1000 + len(NEW) / 500}.items():
        assert (
            command("fit", "old.csv", "--model", name, "--out", "m", "--plugin", plugin).code == 0
        )
        assert command("update", "m", "all.csv", "--out", "m", "--plugin", plugin).code == 0
        assert hb.load_model("m").predict(5, 5) == pytest.approx(mean)


def test_the_command_reads_new_ratings_as_the_first_ones_and_refuses_others(command):
    names = {"user": "who", "item": "what", "rating": "verdict"}
    for file, rows in {"old.csv": OLD, "new.csv": NEW, "ten.csv": NEW.assign(rating=10)}.items():
        rows.rename(columns=names)[["what", "verdict", "who"]].to_csv(file, index=False)
    NEW.set_axis(list("abcd"), axis=1).to_csv("other.csv", index=False)
    fit = ["fit", "old.csv", "--model", "als"]
    fit += [word for role, name in names.items() for word in (f"--{role}-column", name)]
    assert command(*fit, "--out", "m.npz").code == 0
    assert command(*fit, "--out", "bare.npz", "--without-users").code == 0
    hb.load_model("bare.npz").fold_in(OLD).save("refilled.npz")
    before = Path("m.npz").read_bytes()
    for model, new, out, words in [
        ("m.npz", "other.csv", "m.npz", "column"),
        ("m.npz", "ten.csv", "m.npz", "outside the model's scale of 1 to 5"),
        ("m.npz", "new.csv", "new.csv", "is also an input"),
        ("bare.npz", "new.csv", "m.npz", "saved without users"),
        ("refilled.npz", "new.csv", "m.npz", "saved without users"),
        (RELEASED / "sgd.npz", "new.csv", "m.npz", "did not keep the ratings"),
    ]:
        outcome = command("update", model, new, "--out", out)
        assert outcome.code == 2 and words in outcome.err
    assert Path("m.npz").read_bytes() == before

    outcome = command("update", "m.npz", "new.csv", "--out", "m2.npz")
    assert f"{len(NEW)} new or changed ratings. New users: 3. New items: 2." in outcome.err
    assert (
        hb.load_model("m2.npz").recommend().equals(hb.load_model("m.npz").update(NEW).recommend())
    )


def test_ratings_that_widen_the_scale_get_a_warning():
    with pytest.warns(hb.DataWarning, match="from 6 to 6, outside the model's scale of 1 to 5"):
        hb.fit(OLD, "bias").update(NEW.assign(rating=6))
    with pytest.raises(hb.InputError, match="outside the model's scale"):
        hb.fit(OLD, "bias", scale=(1, 5)).update(NEW.assign(rating=6))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGKILL")
def test_an_update_that_is_killed_while_it_writes_leaves_the_old_model(in_own_folder):
    hb.fit(OLD, "bias").save("m.npz")
    NEW.to_csv("new.csv", index=False)
    before = Path("m.npz").read_bytes()
    code = """
import os, signal, numpy
from hdi_bench.cli.main import main

def write_half(stream, **arrays):
    stream.write(b"PK half of a model")
    stream.flush()
    os.kill(os.getpid(), signal.SIGKILL)

numpy.savez = write_half
main()
"""
    arguments = ["update", "m.npz", "new.csv", "--out", "m.npz"]
    assert subprocess.run([sys.executable, "-c", code, *arguments]).returncode == -9
    assert Path("m.npz").read_bytes() == before
