from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hdi_bench as hb
from hdi_bench.models import trained

STRANGER = 5000


def brute_force_scores(model, frame, user, order):
    """A score for each item, with no use of the code that makes lists."""
    state, ids = model.trained, model.item_ids.text.to_pylist()
    index = model.user_ids.find([user])
    if index[0] < 0:
        return model.predict(user, ids) if order == "rating" else state.popularity
    if order == "rating" and model.about["model"] == "auto":
        return model.predict(user, ids)
    scores = state.scorer.ranking_scores(index, len(ids))[0, : len(ids)]
    if order == "rating" or model.about["model"] not in ("als", "svd++", "bias"):
        return scores
    counts = frame.item.value_counts()[list(map(int, ids))].to_numpy()
    deviation = model.about["validation_of_mean"]["rmse"]
    disliked = scores + state.scorer.mean < frame.rating.mean() - deviation
    disliked &= model.about["model"] != "bias"
    return scores + np.where(disliked, 0, 0.75 * deviation * np.log(counts))


@pytest.mark.filterwarnings("ignore::hdi_bench.DataWarning")
@pytest.mark.parametrize("name", ["als", "svd++", "bias", "auto", "features", "ease", "clicks"])
def test_lists_equal_a_brute_force_filter_and_sort(fitted, frame, name, monkeypatch):
    monkeypatch.setattr(trained, "_SCORES_PER_BLOCK", 1)  # several blocks,
    monkeypatch.setattr(trained, "_LISTED_AT_ONCE", 200)  # in several batches
    model, random = fitted(name), np.random.default_rng(0)
    items = [int(item) for item in model.item_ids.text.to_pylist()]
    counts, rated = frame.item.value_counts(), frame.groupby("user").item.agg(set)

    def some_items(users, share):
        kind = random.integers(3)
        if kind == 0:
            return None, dict.fromkeys(users)
        chosen = {user: [i for i in items if random.random() < share] + [777] for user in users}
        if kind == 1:
            return chosen[users[0]], dict.fromkeys(users, chosen[users[0]])
        chosen[users[1]] = []
        pairs = [(user, item) for user in users for item in chosen[user]]
        return pd.DataFrame(pairs * 2, columns=["user", "item"]).sample(
            frac=1, random_state=0
        ), chosen

    for _ in range(12):
        users = random.permutation([*random.choice(rated.index, 40, False), STRANGER]).tolist()
        candidates, of_user = some_items(users, random.uniform(0.2, 0.9))
        exclude, not_for_user = some_items(users, random.uniform(0, 0.5))
        top, least = int(random.choice([1, 5, 200])), int(random.choice([0, 1, 30]))
        order = None if name in ("ease", "clicks") else random.choice(["likely", "rating"])
        found = model.recommend(
            users,
            top,
            jobs=2,
            candidates=candidates,
            exclude=exclude,
            min_ratings=least,
            order=order,
        )
        for user in users:
            scores = dict(zip(items, brute_force_scores(model, frame, user, order), strict=True))
            left = set(items if of_user[user] is None else of_user[user]) & set(items)
            left -= {*(not_for_user[user] or ()), *rated.get(user, ())}
            left = {item for item in left if counts.get(item, 0) >= least}
            own = found[found.user == user]
            assert set(own.item) <= left and own.item.is_unique
            assert own["rank"].tolist() == list(range(1, min(top, len(left)) + 1))
            best = sorted((scores[item] for item in left), reverse=True)[:top]
            np.testing.assert_allclose([scores[item] for item in own.item], best, 1e-5, 1e-6)


def test_users_of_the_candidates_are_served_by_default(saved):
    candidates = pd.DataFrame({"user": [7, STRANGER, 7], "item": saved.recommend(7, 3).item})
    found = saved.recommend(candidates=candidates)
    assert found.user.tolist() == [7, 7, STRANGER]


def test_filters_apply_to_users_that_are_folded_in(saved):
    new = pd.DataFrame({"user": "ada", "item": [1, 2], "rating": [5, 1]})
    exclude = pd.DataFrame({"user": ["ada"], "item": [4]})
    found = saved.recommend(ratings=new, candidates={1, 3, 4, 5}, exclude=exclude)
    assert sorted(found.item) == [3, 5]


@pytest.mark.parametrize(
    "text",
    [
        "3\n5\n8\n",
        "3\r\n5\r\n\r\n8",
        "\ufeffitem\n3\n5\n8\n8\n",
        "Item ID\n 3\n5 \n8\n",
        "In stock today\n\nitem\n3\n5\n8\n",
        '"","x"\n"1",3\n"2",5\n"3",8\n'.replace("x", "item"),
        "title;movieId\nA, The;3\nB;5\nC;8\n",
        "Stock report\nsku,price\n3,1.5\n5,2\n8,2\n",
        "id,item\n1,3\n2,5\n3,8\n",
        "item\tuser\n3\tada\n5\tada\n8\tada\n9\tbob\n",
    ],
)
def test_files_of_candidates_as_people_have_them(saved, command, text):
    Path("c.csv").write_bytes(text.encode())
    outcome = command("recommend", "m.npz", "--user", "ada", "--candidates", "c.csv")
    assert sorted(row["item"] for row in outcome.rows) == ["3", "5", "8"], outcome.err


def test_bare_ids_may_hold_separators(frame, tmp_path):
    model = hb.fit(frame.assign(item=[f"Film {n}, The; part 2" for n in frame.item]), "bias")
    wanted = ["Film 3, The; part 2", "Film 5, The; part 2"]
    (tmp_path / "c.txt").write_text("\n".join(wanted))
    assert sorted(model.recommend("ada", candidates=tmp_path / "c.txt").item) == wanted


def test_python_takes_any_collection_of_ids(saved):
    table = pd.DataFrame({"item": [1, 3, 5], "price": [9.5, 2.5, 2.5]})
    cheap = table[table.price < 5]
    forms = ["3", "5"], {3, 5}, np.array([3.0, 5.0]), cheap.item, cheap, cheap.set_index("item")
    for candidates in forms:
        assert sorted(saved.recommend("ada", candidates=candidates).item) == [3, 5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "c.csv has no candidates"),
        ("item\n", "c.csv has no candidates"),
        ("user,item\n", "c.csv has no candidates"),
        ("item\nx\n777\n", "knows none of these candidates: 'x', '777'"),
        ("item\n3\n007\n", "the item '007' where the model has '7'"),
        ("item\n3.0\n5.0\n", "the item '3.0' where the model has '3'"),
        ("user,item\n1.0,3\n", "the user '1.0' where the model has '1'"),
        ("colour,size\nred,3\nblue,5\n", "no header that names an item column"),
        ("user,size\n1,3\n", "has no item column, only 'user', 'size'"),
        ("user\n1\n2\n", "has no item column"),
        ("1,3\n2,5\n", "no header that names an item column"),
        ("who,item\n1,3\n2,3\n", "the column 'who' may hold users"),
        ("user,item\n1,3\n,5\n", "line 3: the user is missing"),
    ],
)
def test_a_bad_file_of_candidates_is_refused_with_the_cause(saved, command, text, message):
    Path("c.csv").write_text(text)
    outcome = command("recommend", "m.npz", "--candidates", "c.csv")
    assert (outcome.code, outcome.out) == (2, "") and message in outcome.err


def test_unknown_ids_are_named(saved, command):
    Path("c.csv").write_text("user,item\n1,3\n1,nope\n")
    Path("x.csv").write_text("user,item\nbob,3\n")
    outcome = command(
        "recommend", "m.npz", "--user=1", "--user=2", "--candidates=c.csv", "--exclude=x.csv"
    )
    assert "ignored 1 of 2 candidates, whose items the model does not know: 'nope'" in outcome.err
    assert "given no list: user '2'" in outcome.err
    assert "exclusions of unknown users: 'bob'" in outcome.err


def test_no_exclusions_change_nothing(saved):
    Path("x.csv").write_text("item\n")
    for exclude in ("x.csv", [], pd.DataFrame({"user": [], "item": []})):
        assert saved.recommend(1, exclude=exclude).equals(saved.recommend(1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"candidates": []}, "no candidates"),
        ({"candidates": [3], "exclude": [3]}, "No item is left"),
        ({"candidates": {1: [3]}}, "not a dict"),
        ({"exclude": [(1, 3)]}, "as a DataFrame"),
        ({"exclude": [3, None]}, "is missing"),
        ({"min_ratings": 10**6}, "No item has 1,000,000 ratings"),
        ({"min_ratings": -1}, "at least 0"),
        ({"order": "best"}, "'likely' or 'rating'"),
    ],
)
def test_bad_options_are_refused(saved, options, message):
    with pytest.raises(hb.InputError, match=message):
        saved.recommend(1, **options)


def test_a_model_that_only_ranks_has_no_order_by_rating(fitted):
    with pytest.raises(hb.InputError, match="predicts no ratings"):
        fitted("ease").recommend(1, order="rating")


@pytest.mark.parametrize("name", ["als", "svd++"])
def test_default_lists_are_not_filled_by_barely_rated_items(real_data, name):
    ratings = hb.load(real_data("ml-latest-small/ratings.csv"))
    model = hb.fit(ratings, name)
    counts = ratings.item_counts[model.item_ids.find(model.recommend().item)]
    assert np.mean(counts <= 10) < 0.01

    hater = pd.DataFrame({"user": "new", "item": [356, 318, 296, 593, 2571], "rating": 0.5})
    disliked = ratings.values.mean() - model.about["validation_of_mean"]["rmse"]
    liked = model.recommend(ratings=hater).prediction >= disliked
    assert liked.equals(model.recommend(ratings=hater, order="rating").prediction >= disliked)


def test_the_default_order_is_saved_and_an_older_model_keeps_its_own(saved):
    assert hb.load_model("m.npz").recommend().equals(saved.recommend(order="likely"))
    assert not saved.recommend().equals(saved.recommend(order="rating"))
    older = hb.load_model(Path(__file__).parents[2] / "formats/models-2/als-with-ratings.npz")
    assert older.recommend().equals(older.recommend(order="rating"))
    assert not older.recommend().equals(older.recommend(order="likely"))


def test_the_order_by_rating_follows_a_subclass_that_predicts_in_its_own_way(fitted):
    class Contrary(hb.Factors):
        def predict(self, users, items, times):
            return 6 - super().predict(users, items, times)

    model = fitted("als")
    scorer = Contrary(**{f.name: getattr(model.trained.scorer, f.name) for f in fields(Contrary)})
    model = replace(model, trained=replace(model.trained, scorer=scorer))
    assert model.recommend(1, top=30, order="rating").prediction.is_monotonic_decreasing
