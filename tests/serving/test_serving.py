"""fit, predict and recommend, from the command line and from Python."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from training_helpers import EVERY_MODEL

import hdi_bench as hb

IDS = ["007", "7", "7.0", "NA", "null", "1e3", "9007199254740993", "é", "=SUM(A1)", "@name", "-abc"]


@pytest.fixture(scope="module")
def tastes():
    """Two camps of users: each loves one half of the items and hates the other."""
    random = np.random.default_rng(0)
    users, items = np.nonzero(random.random((200, 40)) < 0.5)
    ratings = np.where(users % 2 == items // 20, 4.5, 1.5) + random.choice([-0.5, 0.5], len(users))
    return pd.DataFrame({"user": users, "item": items, "rating": ratings})


def test_every_model_predicts_the_same_after_loading_in_a_new_process(ratings_file, tmp_path):
    users, items = [1, 2, "new", 3] * 20, [*range(1, 80), "new"]
    expected = {}
    for name in EVERY_MODEL:
        model = hb.fit(ratings_file, name)
        model.save(tmp_path / f"{name}.npz")
        expected[name] = [
            model.predict(users, items).tolist(),
            model.recommend(users[:4]).item.tolist(),
        ]
    ratings_file.unlink()
    code = f"""import json, hdi_bench as hb
models = {{name: hb.load_model(name + '.npz') for name in {EVERY_MODEL}}}
print(json.dumps({{n: [m.predict({users}, {items}).tolist(), m.recommend({users[:4]}).item.tolist()]
    for n, m in models.items()}}))"""
    assert (
        json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)) == expected
    )


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_tiny_and_constant_data_give_finite_ratings(name, caplog):
    for rows in (
        [("a", "x", 4)],
        [("a", "x", 1), ("b", "y", 5)],
        [(u, i, 0) for u in "abc" for i in "xyz"],
    ):
        frame = pd.DataFrame(rows, columns=["user", "item", "rating"])
        found = hb.fit(frame, name).predict(["a", "a", "new"], ["x", "new", "new"])
        assert (frame.rating.min() <= found).all() and (found <= frame.rating.max()).all()
    assert "says nothing" in caplog.text


def test_fit_reports_its_error_then_learns_from_every_rating(command, tastes):
    tastes.to_csv("t.csv", index=False)
    outcome = command(
        "fit", "t.csv", "--model", "svd++", "--set", "rank=3", "--set", "lr=2e-2", "--out", "m.npz"
    )
    model = hb.load_model("m.npz")
    own, mean = model.about["validation"]["rmse"], model.about["validation_of_mean"]["rmse"]
    assert outcome.out == "" and f"{own:.4f}" in outcome.err and f"{mean:.4f}" in outcome.err
    assert own < 0.6 < 1.5 < mean and model.about["settings"]["rank"] == 3
    assert model.trained.user_counts.sum() == len(tastes)


def test_predict_keeps_order_and_flags_cold_pairs(command, write, tastes):
    model = hb.fit(tastes, "sgd")
    model.save("m.npz")
    rows = command(
        "predict", "m.npz", write("p.csv", "item,user\n3,9\nz,0\n3,0\n3,q\nz,q\n3,9")
    ).rows
    assert list(rows[0]) == ["user", "item", "prediction", "cold"]
    assert [(r["user"], r["cold"]) for r in rows] == list(
        zip("900qq9", ["false", "true", "false", "true", "true", "false"], strict=True)
    )
    assert float(rows[4]["prediction"]) == pytest.approx(tastes.rating.mean())
    assert np.float32(rows[0]["prediction"]) == model.predict(9, 3) == model.predict("9", "3") < 2.5
    assert (
        "knows none of these user ids"
        in command("predict", "m.npz", write("p.csv", "a,3\nb,3")).err
    )


def test_ids_come_back_as_typed_and_never_as_formulas(command):
    pd.DataFrame(
        [(u, i, 1 + (m + n) % 5) for m, u in enumerate(IDS) for n, i in enumerate(IDS) if m != n]
    ).to_csv("r.csv", index=False, header=["user", "item", "rating"])
    command("fit", "r.csv", "--directed", "--model", "bias", "--out", "m.npz")
    for out in ("top.csv", "top.parquet"):
        assert command("recommend", "m.npz", "--out", out).code == 0
    exact = pd.read_parquet("top.parquet")
    assert sorted(exact.user) == sorted(IDS) and exact.user.equals(exact.item)
    lines = Path("top.csv").read_text("utf-8").splitlines()
    assert not any(line.startswith("=") for line in lines) and any(
        line.startswith("-abc,") for line in lines
    )
    assert {row["cold"] for row in command("predict", "m.npz", "top.csv").rows} == {"false"}


def test_recommend_ranks_unrated_items(tastes):
    model = hb.fit(tastes, "svd++")
    everyone = model.recommend(top=1000, order="rating")
    assert len(everyone) == 200 * 40 - len(tastes) and everyone.merge(tastes).empty
    assert everyone.groupby("user").prediction.is_monotonic_decreasing.all()
    assert np.array_equal(everyone.prediction, model.predict(everyone.user, everyone.item))
    one = model.recommend(7, top=3, order="rating")
    assert one["rank"].tolist() == [1, 2, 3]
    assert one.item.tolist() == everyone.item[everyone.user == 7][:3].tolist()
    assert model.recommend([]).empty


def test_an_unknown_user_gets_the_most_liked_items_and_is_told(command, tastes):
    hb.fit(tastes, "sgd").save("m.npz")
    outcome = command("recommend", "m.npz", "--user", "stranger", "--top", "4")
    likes = tastes[tastes.rating >= 4].item.value_counts()
    assert [likes[int(row["item"])] for row in outcome.rows] == likes[:4].tolist()
    assert "popular items: user stranger" in outcome.err


@pytest.mark.parametrize("name", ["sgd", "svd++", "als", "auto"])
def test_folding_in_is_personal_and_changes_nobody_else(command, tastes, name):
    model = hb.fit(tastes, name)
    model.save("m.npz")
    new = pd.DataFrame(
        [
            (user, item, 5 if (item < 20) == (user == "low") else 1)
            for user in ("low", "high")
            for item in (0, 1, 2, 20, 21)
        ],
        columns=["user", "item", "rating"],
    )
    new.to_csv("new.csv", index=False)
    rows = command("recommend", "m.npz", "--ratings", "new.csv", "--top", "5").rows
    assert len(rows) == 10 and not {int(row["item"]) for row in rows} & set(new.item)
    assert all((int(row["item"]) < 20) == (row["user"] == "low") for row in rows)
    folded = model.fold_in(new)
    assert np.array_equal(
        folded.predict(tastes.user, tastes.item), model.predict(tastes.user, tastes.item)
    )
    assert folded.recommend(range(200)).item.tolist() == model.recommend().item.tolist()


def test_a_known_users_new_ratings_join_their_old_ones(tastes):
    model = hb.fit(tastes, "svd++")
    before = model.recommend(0, top=100)
    new = pd.DataFrame({"user": 0, "item": [before.item[0], 999], "rating": 4})
    with pytest.warns(hb.DataWarning, match="Left out 1 of 2"):
        after = model.recommend(ratings=new, top=100)
    assert set(after.item) == set(before.item[1:]) and (after.item[:5] < 20).all()
    with pytest.raises(hb.InputError, match="outside the model's scale"):
        model.fold_in(new.assign(rating=80))


def test_exported_factors_rebuild_the_predictions(tastes):
    model = hb.fit(tastes.assign(user=tastes.user + 500, rating=tastes.rating * 20), "rsvd")
    rebuilt = model.user_factors().loc[503] @ model.item_factors().loc[25]
    assert rebuilt == pytest.approx(model.predict(503, 25), rel=1e-5)


def test_a_sparse_matrix_is_a_source(tastes):
    matrix = scipy.sparse.coo_array((tastes.rating, (tastes.user, tastes.item)))
    assert hb.fit(matrix, "sgd").predict(3, 5) == hb.fit(tastes, "sgd").predict(3, 5)


def test_a_damaged_or_foreign_model_file_is_named(command, write, tastes):
    hb.fit(tastes, "sgd").save("m.npz")
    whole, pairs = Path("m.npz").read_bytes(), write("p.csv", "1,2")
    np.savez("other.npz", a=np.arange(3))
    flipped = whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:]
    for content in (
        whole[: len(whole) // 2],
        flipped,
        b"",
        b"1,2,3\n",
        Path("other.npz").read_bytes(),
    ):
        Path("m.npz").write_bytes(content)
        outcome = command("predict", "m.npz", pairs)
        assert outcome.code == 2 and "m.npz is not an hdi-bench model, or is damaged" in outcome.err


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        (["--set", "rnak=3"], 2, "Did you mean 'rank'?"),
        (["--set", "rank"], 2, "KEY=VALUE"),
        (["--set", "lr=10"], 1, "Diverged"),
        (["--seed", "-1"], 2, "seed: should be"),
        (["--out", "ratings.csv"], 2, "also an input"),
        (["--out", "notes.txt"], 2, "is not a model"),
        (["--out", "."], 2, "Cannot write"),
        (["--out", "ratings.csv/m.npz"], 2, "Cannot write"),
    ],
)
def test_a_failed_fit_loses_nothing(command, write, ratings_file, options, code, words):
    hb.fit(ratings_file, "mean").save(model := ratings_file.with_name("m.npz"))
    before = model.read_bytes(), ratings_file.read_bytes()
    write("notes.txt", "mine")
    out = [] if "--out" in options else ["--out", "m.npz"]
    outcome = command("fit", "ratings.csv", "--model", "sgd", *out, *options)
    assert outcome.code == code and words in outcome.err
    assert (model.read_bytes(), ratings_file.read_bytes()) == before


def test_an_unknown_user_can_be_offered_every_item(tastes):
    assert len(hb.fit(tastes, "bias").recommend("stranger", top=1000)) == 40


def test_ids_can_come_in_any_single_column(tastes):
    model, expected = hb.fit(tastes, "bias", scale=(1, 5)), None
    for form in (list, np.array, pd.Series, pd.DataFrame, lambda ids: np.array(ids)[:, None]):
        found = model.predict(form(tastes.user[:200]), form(tastes.item[:200]))
        expected = found if expected is None else expected
        assert np.array_equal(found, expected) and len(set(found)) > 100
    assert model.predict(np.array(0), np.array(tastes.item[0])) == expected[0]
    with pytest.raises(hb.InputError, match="one column"):
        model.predict(tastes, tastes)


def test_a_pairs_prediction_does_not_depend_on_its_company_or_the_cores(tastes):
    model, random = hb.fit(tastes), np.random.default_rng(0)
    users, items = random.integers(201, size=50_000), random.integers(40, size=50_000)
    together = model.predict(users, items, jobs=2)
    assert np.array_equal(together, model.predict(users, items, jobs=1))
    assert together[:30].tolist() == [
        model.predict(*pair) for pair in zip(users[:30], items, strict=False)
    ]
