"""Features from the files to the answers, on synthetic ratings that follow them."""

import json
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import hdi_bench as hb
from hdi_bench.data.features.load import FeatureTables
from hdi_bench.methods.method import Method

USERS, ITEMS, OLD_USERS, OLD_ITEMS, NOISE = 400, 300, 340, 240, 0.5


@pytest.fixture(scope="module")
def world():
    random = np.random.default_rng(0)
    clubs, genres = random.integers(3, size=USERS), random.integers(4, size=ITEMS)
    sizes = random.normal(size=ITEMS)
    truth = 3 + random.normal(0, 0.7, (3, 4))[clubs][:, genres] + 0.4 * sizes
    truth += random.normal(0, 0.2, (USERS, 1)) + random.normal(0, 0.2, ITEMS)
    users, items = np.nonzero(random.random(truth.shape) < 0.15)
    values = truth[users, items] + random.normal(0, NOISE, len(users))
    rows = pd.DataFrame({"user": users, "item": items, "rating": values})
    new_user, new_item = users >= OLD_USERS, items >= OLD_ITEMS
    return SimpleNamespace(
        train=rows[~new_user & ~new_item],
        new={"user": rows[new_user & ~new_item], "item": rows[new_item & ~new_user]},
        both_new=rows[new_user & new_item],
        users=pd.DataFrame({"user": range(USERS), "club": [f"secret{n}" for n in clubs]}),
        items=pd.DataFrame(
            {"item": range(ITEMS), "genre": [f"g{n}" for n in genres], "size": sizes}
        ),
    )


@pytest.fixture(scope="module")
def model(world):
    return hb.fit(world.train, user_features=world.users, item_features=world.items, effort=0.3)


def rmse(model, rows):
    return np.sqrt(np.mean((model.predict(rows.user, rows.item) - rows.rating) ** 2))


@pytest.mark.parametrize("side", ["user", "item"])
def test_new_ids_are_predicted_nearly_as_well_as_their_features_allow(world, model, side):
    rows = world.new[side]
    assert rmse(model, rows) < 1.06 * np.hypot(NOISE, 0.2)
    found = model.predict_frame(rows.user, rows.item, interval=0.9)
    assert found.cold.all()
    held = rows.rating.between(found.low.values, found.high.values).mean()
    assert held == pytest.approx(0.9, abs=0.03)  # there are only 60 new ids


def test_a_pair_of_two_new_ids(world, model):
    assert rmse(model, world.both_new) < 1.1 * np.sqrt(NOISE**2 + 2 * 0.2**2)


def test_a_new_item_is_predicted_for_an_unknown_user_as_for_the_average_one(world, model):
    items = np.arange(OLD_ITEMS, ITEMS)
    average = np.mean([model.predict(user, items) for user in range(OLD_USERS)], axis=0)
    assert np.std(average) > 0.3
    assert np.sqrt(np.mean((model.predict("stranger", items) - average) ** 2)) < 0.05


def test_a_new_user_is_predicted_for_an_unknown_item_as_for_the_average_one(world, model):
    users = np.arange(OLD_USERS, USERS)
    average = np.mean([model.predict(users, item) for item in range(OLD_ITEMS)], axis=0)
    assert np.std(average) > 0.1
    assert np.sqrt(np.mean((model.predict(users, "unheard of") - average) ** 2)) < 0.05


@pytest.mark.parametrize(("items", "width"), [(3000, 256), (40_000, 32)])
def test_the_memory_estimate_covers_the_features(items, width):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"user": random.integers(200, size=items), "item": range(items)})
    ratings = hb.load(rows.assign(rating=random.integers(1, 6, items)))
    values, names = random.random((items, width), np.float32), tuple(map(str, range(width)))
    table = hb.FeatureTable(values, np.ones(items, bool), names, np.arange(width, dtype=np.int32))
    method, task = Method.parse("auto", {"effort": 0.1}), hb.Task(ratings, item_features=table)
    method.model.warm_up(task)
    tracemalloc.start()
    method.fit(task)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < method.memory(ratings, FeatureTables(items=table)) < 3 * peak


def test_random_columns_do_no_harm(world, model):
    noise = pd.DataFrame(np.random.default_rng(1).random((ITEMS, 10))).add_prefix("noise")
    noisy = world.items.join(noise)
    other = hb.fit(world.train, user_features=world.users, item_features=noisy, effort=0.3)
    assert rmse(other, world.new["item"]) < 1.01 * rmse(model, world.new["item"])


def test_a_file_of_only_random_categories_does_no_harm(world):
    codes = np.random.default_rng(2).integers(60, size=ITEMS)
    items = pd.DataFrame({"item": range(ITEMS), "shelf": [f"s{code}" for code in codes]})
    given, plain = (hb.fit(world.train, item_features=table) for table in (items, None))
    assert rmse(given, world.new["item"]) < 1.01 * rmse(plain, world.new["item"])
    assert given.about["validation"]["rmse"] < 1.005 * plain.about["validation"]["rmse"]


def test_new_ids_are_in_lists_and_get_their_own(world, model, caplog):
    assert set(range(OLD_ITEMS, ITEMS)) <= set(model.recommend(0, top=ITEMS).item)
    newcomers = world.users[OLD_USERS:].groupby("club").user.first()
    lists = model.recommend(newcomers, top=10)
    assert "Unknown to the model" not in caplog.text
    assert lists.groupby("user").item.agg(frozenset).nunique() > 1
    assert lists.prediction.mean() > world.train.rating.mean() + 0.3


def test_a_saved_model_has_its_features_and_answers_alike(world, model, tmp_path):
    model.save(tmp_path / "model.npz")
    opened, rows = hb.load_model(tmp_path / "model.npz"), pd.concat(world.new.values())
    for answer in (
        lambda m: m.predict_frame(rows.user, rows.item, interval=0.9),
        lambda m: m.recommend([0, USERS - 1], top=ITEMS),
    ):
        pd.testing.assert_frame_equal(answer(opened), answer(model))
    assert opened.trained.item_features.digest == model.trained.item_features.digest
    assert opened.trained.user_features.names == model.trained.user_features.names


def test_a_model_without_users_keeps_none_of_their_features(world, model, tmp_path):
    model.save(path := tmp_path / "model.npz", without_users=True)
    with np.load(path) as file:
        assert not [name for name in file if {USERS, USERS + 1} & set(file[name].shape)]
    assert not any("secret".encode(code) in path.read_bytes() for code in ("utf-8", "utf-32-le"))
    known, asked = (
        rows.assign(user=rows.user + 1000) for rows in (world.new["user"], world.both_new)
    )
    served, whole = hb.load_model(path).fold_in(known), model.fold_in(known)
    np.testing.assert_allclose(*(m.predict(asked.user, asked.item) for m in (served, whole)), 1e-5)
    assert rmse(served, asked) < 1.1 * np.hypot(NOISE, 0.2)


def test_fold_in_uses_a_users_features_and_changes_nobody_else(world, model, tmp_path):
    rows = world.new["user"]
    first = rows.groupby("user").head(1)
    rest, strangers = rows.drop(first.index), first.assign(user=first.user + 1000)
    model.fold_in(pd.concat([first, strangers])).save(tmp_path / "model.npz")
    folded = hb.load_model(tmp_path / "model.npz")
    assert rmse(folded, rest) < 0.9 * rmse(folded, rest.assign(user=rest.user + 1000))
    others = world.new["item"]
    np.testing.assert_array_equal(*(m.predict(others.user, others.item) for m in (folded, model)))


@pytest.mark.parametrize(
    "name", ["item_features.described", "scorer.item_traits", "scorer.new_items"]
)
def test_a_short_table_is_refused(model, tmp_path, name):
    model.save(path := tmp_path / "model.npz")
    with np.load(path) as file:
        arrays = dict(file)
    header, arrays[name] = json.loads(arrays.pop("header").item()), arrays[name][:-1]
    header["arrays"][name] = f"{arrays[name].dtype.name} {arrays[name].shape}"
    np.savez(path, header=np.array(json.dumps(header)), **arrays)
    with pytest.raises(hb.InputError, match="should have the shape"):
        hb.load_model(path)


@pytest.mark.parametrize("seed", range(6))
def test_tiny_data_gives_answers_within_the_scale(seed):
    random = np.random.default_rng(seed)
    count = 2 + 3 * seed
    rows = pd.DataFrame({"user": random.integers(3, size=count), "item": range(count)})
    rows["rating"] = random.integers(1, 6, count) if seed % 2 else 3
    items = pd.DataFrame({"item": range(count - 2, count + 4), "size": range(6)})
    fitted = hb.fit(rows, item_features=items, effort=0.1)
    found = fitted.predict_frame(0, range(count + 5), interval=0.9)
    assert found.prediction.between(found.low, found.high).all()
    assert found.prediction.between(rows.rating.min(), rows.rating.max()).all()


@pytest.fixture
def files(world, tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("train", "users", "items"):
        getattr(world, name).to_csv(tmp_path / "in" / f"{name}.csv", index=False)


@pytest.mark.usefixtures("files")
def test_the_command_line_gives_the_answers_of_python(world, model, command, write):
    features = "--user-features", "in/users.csv", "--item-features", "in/items.csv"
    done = command("fit", "in/train.csv", *features, "--set", "effort=0.3", "--out", "m.npz")
    assert "240 of the 240 items, and 60 more that have no rating" in done.err
    assert "categories from 'genre'; numbers from 'size'" in done.err
    rows = command("predict", "m.npz", write("pairs.csv", "user,item\n0,299\n399,0\n")).rows
    found = [float(row["prediction"]) for row in rows]
    np.testing.assert_allclose(found, model.predict([0, 399], [299, 0]), atol=1e-4)
    refused = command("fit", "in/train.csv", *features, "--model", "sgd", "--out", "m.npz")
    assert refused.code == 2
    assert "sgd does not use features" in refused.err


@pytest.mark.usefixtures("files")
def test_records_follow_the_content_of_the_features_that_a_model_uses(
    world, command, write, tmp_path
):
    def keys(entry):
        models = "models: [bias, {model: auto, effort: 0.1}]"
        write("in/trial.yaml", f"dataset: {{path: train.csv{entry}}}\n{models}\n")
        assert command("run", "in/trial.yaml").code == 0
        manifest = json.loads((tmp_path / "results/experiments/trial.json").read_text())
        return [row["records"] for row in manifest["rows"]]

    plain, given = keys(""), keys(", item_features: items.csv")
    assert "With item features on train.csv: auto. The other" in command("table", "results").out
    assert (plain[0] == given[0], plain[1] == given[1]) == (True, False)
    world.items[::-1].to_csv(tmp_path / "in/moved.tsv", sep="\t", index=False)
    assert keys(", item_features: moved.tsv") == given
    world.items.assign(size=world.items["size"] ** 2).to_csv(tmp_path / "in/items.csv", index=False)
    assert keys(", item_features: items.csv")[1] not in (plain[1], given[1])


def test_a_plugin_gets_the_features_and_is_asked_about_new_items(world, tmp_path):
    @hb.register("by_size")
    class BySize(hb.Model):
        uses_features = True

        def fit(self, task):
            features = task.item_features
            sizes = features.values[:, [features.names.index("size")]]
            return hb.Factors(np.full((task.train.n_users, 1), 0.4), sizes, mean=3.0)

    hb.fit(world.train, "by_size", item_features=world.items).save(tmp_path / "model.npz")
    found = hb.load_model(tmp_path / "model.npz").predict(0, range(OLD_ITEMS, ITEMS))
    assert np.corrcoef(found, world.items["size"][OLD_ITEMS:])[0, 1] > 0.99


def test_features_help_the_cold_pairs_of_a_random_split(real_data, command, write):
    movies = real_data("ml-latest-small/movies.csv")
    datasets = (
        f"[ml-latest-small, {{name: ml-latest-small, label: more, item_features: '{movies}'}}]"
    )
    runs = hb.run(
        write("a.yaml", f"datasets: {datasets}\nmodel: {{model: auto, effort: 0.1}}\nseed: 100")
    )
    assert (runs[["rmse_warm", "rmse_cold"]].diff().iloc[1] < -0.003).all()
