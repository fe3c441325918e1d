"""`fit`, `recommend`, fold-in and saving, on synthetic interactions."""

import numpy as np
import pandas as pd
import pytest
from training_helpers import clicks_of_groups

import hdi_bench as hb
from hdi_bench.data.synthetic import synthesize

CLICKS = clicks_of_groups()


@pytest.fixture(scope="module", params=["auto", "ease", "popular"])
def model(request):
    return hb.fit(CLICKS, request.param)


def test_the_commands_work_on_a_log_of_events(command):
    CLICKS.assign(event="view").to_csv("log.csv", index=False)
    fitted = command("fit", "log.csv", "--rating-column", "none", "--out", "m.npz")
    assert "NDCG@10" in fitted.err and "popular scores" in fitted.err and "RMSE" not in fitted.err
    pd.DataFrame({"user": "new", "item": [1, 5, 9], "event": "buy"}).to_csv("new.csv", index=False)
    rows = command("recommend", "m.npz", "--ratings", "new.csv", "--top", 3).rows
    assert list(rows[0]) == ["user", "rank", "item"]
    assert [int(row["item"]) % 4 for row in rows] == [1, 1, 1]
    assert [command("recommend", "m.npz", "--out", "lists.csv").code for _ in "ab"] == [0, 0]
    refused = command("predict", "m.npz", "log.csv")
    assert refused.code == 2 and "fitted on interactions" in refused.err


def test_predictions_and_intervals_are_refused(model):
    for ask in (lambda: model.predict(1, 2), lambda: model.predict_frame(1, 2, interval=0.9)):
        with pytest.raises(hb.InputError, match="interactions, so it predicts no ratings"):
            ask()


def test_a_saved_model_gives_the_same_lists_and_serves_without_users(model, tmp_path):
    model.save(tmp_path / "m.npz")
    loaded = hb.load_model(tmp_path / "m.npz")
    assert loaded.recommend().equals(model.recommend())
    assert loaded.about["validation"] == model.about["validation"]
    model.save(tmp_path / "m.npz", without_users=True)
    served = hb.load_model(tmp_path / "m.npz").recommend(ratings=CLICKS[CLICKS["user"] == 7])
    assert served.equals(model.recommend(7))


def test_folding_in_by_parts_adds_up_and_changes_nobody_else(model, tmp_path):
    rows = CLICKS[CLICKS["user"] == 7].assign(user=9000)
    model.fold_in(rows[::2]).fold_in(rows[1::2]).save(tmp_path / "m.npz")
    folded = hb.load_model(tmp_path / "m.npz")
    assert folded.recommend(9000, 50)["item"].equals(model.recommend(7, 50)["item"])
    assert folded.recommend(range(300)).equals(model.recommend(range(300)))


@pytest.mark.parametrize("name", ["auto", "ease"])
def test_counts_are_weights_and_a_later_file_has_the_same_column(name):
    model = hb.fit(CLICKS.assign(plays=1), name, count="plays")
    for plays, group in (([500, 500, 1, 1], 0), ([1, 1, 500, 500], 1)):
        new = pd.DataFrame({"user": "new", "item": [0, 4, 1, 5], "plays": plays})
        assert set(model.recommend(ratings=new, top=3)["item"] % 4) == {group}


def test_new_rows_with_counts_in_another_column_are_not_read_without_them(write):
    model = hb.fit(CLICKS.assign(shop="a", plays=1), "ease", count="plays")
    new = pd.DataFrame({"user": "new", "item": [0, 1], "qty": [0, 50]})
    for source, column in ((new, "qty"), (write("new.csv", "new,0,0\nnew,1,50\n"), 3)):
        with pytest.raises(hb.InputError, match=f"fitted with counts.*--count-column {column}"):
            model.fold_in(source)
    plain = new[["user", "item"]]
    lists = model.recommend(ratings=plain.assign(event="view"))
    assert lists.equals(model.recommend(ratings=plain.assign(plays=1)))


def test_a_user_with_only_unknown_items_gets_popular_ones(model):
    with pytest.warns(hb.DataWarning, match="Left out 1 of 1 new interactions"):
        lists = model.recommend(ratings={"user": ["new"], "item": ["unheard of"]})
    assert lists["item"].equals(model.recommend("nobody")["item"])


def test_ratings_and_interactions_do_not_mix(model):
    ratings = synthesize(60, 40, 900)
    with pytest.raises(hb.InputError, match="new rows are ratings"):
        model.fold_in(ratings)
    with pytest.raises(hb.InputError, match="new rows are interactions"):
        hb.fit(ratings, "bias").fold_in(hb.load(CLICKS))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        *(({"model": m}, "rank them: auto, ease, popular") for m in ("sgd", "als", "bias", "mean")),
        ({"monitor": "mae"}, "mae needs predicted ratings"),
        ({"use_time": True}, "uses times only with ratings"),
        ({"item_features": pd.DataFrame({"item": [1], "a": [2]})}, "features only with ratings"),
    ],
)
def test_what_needs_ratings_is_refused(settings, cause):
    with pytest.raises(hb.InputError, match=cause):
        hb.fit(CLICKS, **settings)


def test_ease_on_ratings_only_ranks():
    model = hb.fit(synthesize(60, 40, 900), "ease")
    new = pd.DataFrame({"user": "new", "item": [1, 2], "rating": [5, 4]})
    assert model.fold_in(new).fold_in(new).recommend("new").equals(model.recommend(ratings=new))
    with pytest.raises(hb.InputError, match="ease only ranks"):
        model.predict(1, 2)


def test_an_undirected_graph_lists_no_node_for_itself():
    model = hb.fit(CLICKS, undirected=True, effort=0.1)
    lists = model.fold_in({"user": [9001] * 3, "item": [1, 5, 9]}).recommend(top=5)
    assert (lists["item"][lists["user"] == 9001] % 4).tolist() == [1] * 5
    assert (lists["user"] != lists["item"]).all()
    assert (lists["user"] % 4 == lists["item"] % 4).mean() > 0.9


@pytest.mark.parametrize("name", ["history_items", "history_starts", "neighbour_items", "order"])
def test_an_index_beyond_its_table_is_damage(name, tmp_path):
    hb.fit(CLICKS, effort=0.1).save(path := tmp_path / "m.npz")
    arrays = dict(np.load(path))
    arrays[f"scorer.{name}"][3] = 10**6
    np.savez(path, **arrays)
    with pytest.raises(hb.InputError, match="damaged"):
        hb.load_model(path)


def test_a_plugin_says_that_it_ranks_interactions():
    class Last(hb.Model):
        def fit(self, task):
            users, items = task.train.n_users, task.train.n_items
            return hb.Factors(np.ones((users, 1)), np.arange(items)[:, None])

    class Willing(Last):
        ranks_interactions = True

    hb.register("last")(Last)
    hb.register("willing")(Willing)
    with pytest.raises(hb.InputError, match=r"willing\. .*`ranks_interactions`"):
        hb.fit(CLICKS, "last")
    model = hb.fit(CLICKS, "willing")
    assert model.recommend(0, top=1)["item"].tolist() == [159]
    with pytest.raises(hb.InputError, match="folds in only ratings"):
        model.fold_in(CLICKS[:5])
