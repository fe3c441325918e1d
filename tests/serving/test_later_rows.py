"""What `update`, `fold_in` and `evaluate` make of rows that do not quite suit the model."""

import warnings

import numpy as np
import pandas as pd
import pytest

import hdi_bench as hb
from hdi_bench.data.synthetic import synthesize

_DATA = synthesize(60, 40, 900, seed=3)
_COLUMNS = {"user": _DATA.users + 1, "item": _DATA.items + 1, "rating": _DATA.values}
ROWS = pd.DataFrame(_COLUMNS | {"time": _DATA.times})
OLD, NEW = ROWS[ROWS.index % 9 > 0], ROWS[::9]
CLICKS = ["user", "item", "time"]
each_method = pytest.mark.parametrize("method", ["update", "fold_in", "evaluate"])


def spelt(rows, **patterns):
    return rows.assign(**{role: rows[role].map(text.format) for role, text in patterns.items()})


def kept(model):
    users = np.repeat(model.user_ids.text.to_pylist(), np.diff(model.rated[0]))
    items = np.array(model.item_ids.text.to_pylist())[model.rated[1]]
    return set(zip(users, items, model.rated_values, model.kept.times, strict=True))


@each_method
@pytest.mark.parametrize("role", ["user", "item"])
@pytest.mark.parametrize("spellings", [("{}", "{}.0"), ("{}", "{:04}"), ("{:04}", "{}")])
def test_another_spelling_of_a_known_number_is_refused(method, role, spellings):
    model = hb.fit(spelt(OLD, **{role: spellings[0]}), "bias")
    with pytest.raises(hb.InputError, match=f"has the {role} .* spelt alike"):
        getattr(model, method)(spelt(NEW, **{role: spellings[1]}))


def test_spellings_that_the_model_tells_apart_are_new_ids():
    model = hb.fit(pd.concat([spelt(OLD, item="{}"), spelt(OLD[:1], item="0{}")]), "bias")
    assert len(model.update(spelt(NEW[:1], item="00{}")).item_ids) == 42


def test_exclusions_must_be_ids_in_the_models_spelling():
    model = hb.fit(spelt(OLD, item="{:04}"), "bias")
    with pytest.raises(hb.InputError, match="spelt alike"):
        model.recommend(1, exclude=[7])
    with pytest.raises(hb.InputError, match="true and false"):
        model.recommend(1, exclude=pd.Series([True, False], index=["0007", "0008"]))


def test_another_case_gets_a_warning():
    with pytest.warns(hb.DataWarning, match="sku-.* where the model has .*SKU-"):
        hb.fit(spelt(OLD, item="SKU-{}"), "bias").update(spelt(NEW, item="sku-{}"))


@each_method
def test_swapped_columns_are_found(method):
    swap, names = {"user": "item", "item": "user"}, {"user": "u{}", "item": "i{}"}
    with pytest.raises(hb.InputError, match="seem to be swapped"):
        getattr(hb.fit(spelt(OLD, **names), "bias"), method)(
            spelt(NEW, **names).rename(columns=swap)
        )
    call = getattr(hb.fit(OLD, "bias"), method)
    with pytest.warns(hb.DataWarning) as caught:
        call(NEW.rename(columns=swap))
    assert any("seem to be swapped" in str(warning.message) for warning in caught)
    with warnings.catch_warnings(action="error"):
        call(NEW)


@each_method
def test_ratings_on_another_scale_are_found(method):
    call = getattr(hb.fit(OLD, "bias"), method)
    with pytest.warns(hb.DataWarning, match="from 0 to 5, outside"):
        call(NEW.assign(rating=NEW.rating.where(NEW.index % 2 == 0, 0)))
    with pytest.raises(hb.InputError, match="outside the model's scale"):
        call(NEW.assign(rating=NEW.rating / 5))


@pytest.mark.parametrize("method", ["update", "fold_in"])
def test_the_later_rating_wins(method):
    model, reverted = hb.fit(OLD, "bias"), OLD[:30].assign(rating=6 - OLD.rating)
    with pytest.warns(hb.DataWarning, match="has later ones"):
        assert kept(getattr(model, method)(reverted.assign(time=OLD.time - 1))) == kept(model)
    later = reverted.assign(time=OLD.time + 1)[reverted.rating != 3]
    assert kept(getattr(model, method)(later)) == kept(hb.fit(pd.concat([later, OLD]), "bias"))


@pytest.mark.parametrize("method", ["update", "fold_in"])
def test_interactions_that_were_counted_do_not_count_again(method):
    old, new = OLD[CLICKS], NEW[CLICKS]
    again = old[:20].assign(time=old.time + 5)
    model, export = hb.fit(old, "ease"), pd.concat([old, new, again])
    once = getattr(model, method)(new)
    with pytest.warns(hb.DataWarning, match="did not count those"):
        assert kept(getattr(once, method)(new)) == kept(once)
    expected = kept(hb.fit(export, "ease"))
    stepwise = getattr(once, method)(again)
    assert kept(stepwise) == expected == kept(getattr(once, method)(export))
    assert getattr(once, method)(export).recommend().equals(stepwise.recommend())
    with pytest.warns(hb.DataWarning, match="Without times"):
        getattr(once, method)(new[["user", "item"]])


@each_method
def test_reading_options_are_keywords(method):
    model = hb.fit(OLD, "bias")
    found = getattr(model, method)(NEW.rename(columns={"user": "who"}), user="who")
    expected = getattr(model, method)(NEW)
    assert found.equals(expected) if method == "evaluate" else kept(found) == kept(expected)


@pytest.mark.parametrize("name", ["bias", "als", "auto", "sgd"])
def test_long_tails_are_winsorized_as_in_training(name, tmp_path):
    rows = ROWS.assign(rating=ROWS.rating + np.random.default_rng(0).random(900))
    rows.loc[[5, 300, 600], "rating"] = 1e5
    hb.fit(rows, name, jobs=1, scale=(0, 1e5)).save(tmp_path / "m.npz")
    model = hb.load_model(tmp_path / "m.npz")
    low, median, high = np.quantile(rows.rating, [0.01, 0.5, 0.99], method="lower")
    ceiling = median + 3 * (high - median)
    huge, capped = (
        model.fold_in(pd.DataFrame({"user": 99, "item": [1, 2, 3], "rating": [2, 3, last]}))
        for last in (1e5, ceiling)
    )
    explain = name != "bias"
    lists = [each.recommend(99, explain=explain) for each in (huge, capped)]
    pd.testing.assert_frame_equal(*lists, atol=1e-3)
    assert low < lists[0].prediction.max() < ceiling and 1e5 in huge.rated_values
    if name == "bias":
        items = model.item_factors().bias
        counts, deviation = rows.item.value_counts(), rows.rating.clip(upper=ceiling).std(ddof=0)
        scores = (items + 0.75 * deviation * np.log(counts)).drop([1, 2, 3])
        assert lists[0].item.tolist() == scores.nlargest(10).index.tolist()


def test_users_folded_into_a_model_without_users_do_not_stand_for_all(tmp_path):
    hb.fit(OLD, "als").save(tmp_path / "m.npz", without_users=True)
    model = hb.load_model(tmp_path / "m.npz")
    folded = model.fold_in(pd.DataFrame({"user": 99, "item": [1, 2, 3], "rating": 1}))
    assert folded.similar([1, 5]).equals(model.similar([1, 5]))
    assert folded.evaluate(NEW, "rmse").equals(model.evaluate(NEW, "rmse"))


def test_an_empty_reason_stays_empty_without_the_text_type_of_pandas_3():
    model = hb.fit(spelt(OLD, item="i{}"), "als")
    with pd.option_context("future.infer_string", False):
        assert model.recommend("nobody", explain=True).because_1.isna().all()


@each_method
def test_a_column_that_the_fit_passed_over_is_not_taken(method):
    call = getattr(hb.fit(OLD.assign(taste=6 - OLD.rating), "bias", rating="taste"), method)
    with pytest.raises(hb.InputError, match=r"no column .taste.*rating='rating'"):
        call(NEW)
    call(NEW, rating="rating")


def test_rows_that_may_be_no_interactions_are_refused(tmp_path):
    model, new = hb.fit(OLD[["user", "item"]], "popular"), NEW[["user", "item"]]
    flagged = new.assign(clicked=np.arange(len(new)) % 2)
    with pytest.raises(hb.InputError, match="holds 0 or 1"):
        model.update(flagged)
    assert model.update(flagged, count="clicked").about["ratings"] == len(OLD) + len(new) // 2
    (tmp_path / "joined.csv").write_text(2 * new.to_csv(index=False))
    with pytest.raises(hb.InputError, match="its header again"):
        model.update(tmp_path / "joined.csv")


def test_impossible_requests_name_their_cause():
    model = hb.fit(OLD, "bias")
    with pytest.raises(hb.InputError, match="above the highest rating, 5"):
        model.evaluate(NEW, favourite=9)
    with pytest.raises(hb.InputError, match=r"Give the item as \['7'\]"):
        model.recommend(1, candidates="7")
    with pytest.raises(hb.InputError, match="No column is left") as caught:
        model.update(NEW[["user", "item"]])
    assert "none" not in str(caught.value)
