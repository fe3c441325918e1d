from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

import hdi_bench as hb


def scores_without_each(model, own, item, order):
    """The item's score for a new user with all of `own`, less that without each one of them."""
    copies = [own.drop(index=row).assign(user=f"less {row}") for row in own.index]
    new = pd.concat([own.assign(user="all"), *copies])
    folded = model.fold_in(new[["user", "item"]] if model.about.get("interactions") else new)
    names = ["all", *(f"less {row}" for row in own.index)]
    if order == "rating":
        scores = folded.predict(names, item)
    else:
        scores = folded.trained.scorer.ranking_scores(
            folded.user_ids.find(names), len(model.item_ids)
        )
        scores = scores[: len(names), model.item_ids.find([item])[0]]
    return pd.Series(scores[0] - scores[1:], own.item)


@pytest.mark.parametrize(
    ("name", "order"),
    [(name, None) for name in ("auto", "features", "clicks", "ease", "als", "svd++", "sgd")]
    + [("auto", "rating")],
)
def test_the_first_reason_counts_more_than_a_random_rating(fitted, frame, name, order):
    model, wins = fitted(name), []
    found = model.recommend(range(1, 21), top=2, explain=True, order=order).dropna(
        subset="because_1"
    )
    assert len(found) >= 36
    for row in found.itertuples():
        own = frame[frame.user == row.user]
        losses = scores_without_each(model, own, row.item, order)
        wins.append(losses[row.because_1] > losses.mean())  # what a random one loses on average
        if name in ("als", "svd++", "sgd", "ease"):
            liked = losses[(own.rating >= own.rating.mean()).to_numpy() | (name == "ease")]
            assert losses[row.because_1] == pytest.approx(liked.max(), abs=1e-5)
    assert np.mean(wins) >= 0.9


@pytest.mark.parametrize("name", ["auto", "clicks", "ease", "als"])
def test_reasons_are_own_items_and_change_no_list(fitted, name, tmp_path):
    fitted(name).save(tmp_path / "m.npz", without_users=True)
    model = hb.load_model(tmp_path / "m.npz")
    new = pd.DataFrame({"user": "ada", "item": [1, 2], "rating": [5, 5]})
    new = new[["user", "item"]] if name == "clicks" else new
    found = model.recommend(["ada", "stranger"], ratings=new, explain=True)
    plain = model.recommend(["ada", "stranger"], ratings=new)
    assert found[plain.columns].equals(plain)
    assert {1, 2} >= set(found.because_1.dropna()) != set()
    assert found.because_3.isna().all() and found.because_1[found.user == "stranger"].isna().all()


def test_the_command_gives_the_same_reasons(saved, command):
    rows = command("recommend", "m.npz", "--user=1", "--explain").rows
    assert [int(row["because_1"]) for row in rows] == saved.recommend(
        1, explain=True
    ).because_1.tolist()


def test_a_model_that_cannot_explain_says_why(fitted):
    @dataclass(frozen=True, eq=False)
    class Own(hb.Scorer):
        def predict(self, users, items, times):
            return items % 5 + 1.0

    als = fitted("als")
    plugin = replace(als, trained=replace(als.trained, scorer=Own()))
    for model, reason in (
        (fitted("bias"), "same way for every user"),
        (plugin, "its scorer Own"),
        (replace(als, kept=None), "saved without its ratings"),
    ):
        with pytest.raises(hb.InputError, match=reason):
            model.recommend(1, explain=True)
    assert len(plugin.recommend(1, min_ratings=2)) == len(plugin.similar(1)) == 10
