"""From columns of text to features."""

import logging

import numpy as np
import pandas as pd
import pytest

import hdi_bench as hb
from hdi_bench.data.features.encode import MAX_FEATURES
from hdi_bench.data.features.load import load_features

COUNT = 60


def loaded(count=COUNT, ids=None, add_ids=False, **columns):
    ratings = hb.load(pd.DataFrame({"user": "u", "item": range(count), "rating": range(count)}))
    frame = pd.DataFrame({"item": range(count) if ids is None else ids, **columns})
    ratings, features = load_features(ratings, {"item_features": frame}, add_ids=add_ids)
    return ratings, features.items


def by_name(**columns):
    features = loaded(**columns)[1]
    return dict(zip(features.names, features.values.T, strict=True))


@pytest.mark.parametrize("both", ["A|b", "\uff41|b", "a; B", "a, b", "['a', 'b']", ["a", "b"]])
def test_a_list_gives_a_feature_for_each_value(both):
    single = ["a"] if isinstance(both, list) else "a"
    found = by_name(tags=[both, single, None] * 20)
    assert {name: list(v[:3]) for name, v in found.items()} == {
        "tags = a": [1, 1, 0],
        "tags = b": [1, 0, 0],
    }


@pytest.mark.parametrize(
    "spell",
    [
        float,
        "{:.2f}".format,
        "${:,.0f}".format,
        *(form.format for form in ("{:.0f} min", "{:.1f}kg", "EUR {:,.2f}")),
        lambda n: f"{n:,.0f} €".replace(",", "."),
        lambda n: f"R$ {n / 100:.2f}".replace(".", ","),
        lambda n: f"{n:,.1f} €".replace(",", "\xa0"),
        lambda n: f"{n / 100:.2f}".replace(".", ","),
    ],
)
def test_a_number_is_standardised_and_a_gap_is_marked(spell):
    numbers = np.repeat(np.arange(1, 20) * 110.0, 3)
    found = by_name(price=[*map(spell, numbers), None, "NA", ""])
    expected = (numbers - numbers.mean()) / numbers.std()
    np.testing.assert_allclose(found["price"], [*expected, 0, 0, 0], atol=1e-6)
    assert list(np.flatnonzero(found["price is missing"])) == [57, 58, 59]


@pytest.mark.parametrize(
    "form",
    ["Up, The (Oben) ({})", "AC/DC 2001 ({})", "{}-03-01", "01-Jan-{}", "1/3/{}", "May 3, {}"],
)
def test_a_year_is_found_in_titles_and_dates(form):
    years = np.repeat(np.arange(1980, 2000), 3)
    found = by_name(when=[form.format(year) for year in years])
    np.testing.assert_allclose(found["when year"], (years - years.mean()) / years.std(), atol=1e-6)
    np.testing.assert_array_equal(found["when year > 1989"], years > 1989)


def test_three_decimals_among_small_numbers_are_a_fraction():
    assert by_name(kg=["1.125", "2", "3"] * 20)["kg"][:3].argsort().tolist() == [0, 1, 2]


def test_numbers_with_another_unit_and_frequent_words_are_gaps():
    for other in ("500 g", "on request"):
        found = by_name(size=[f"{n} kg" for n in range(40)] + [other] * 20)
        assert list(np.flatnonzero(found["size is missing"])) == list(range(40, 60))


def test_few_matching_ids_get_a_warning(caplog):
    loaded(size=range(COUNT))
    assert not caplog.records
    loaded(ids=range(50, 50 + COUNT), size=range(COUNT))
    assert "10 of the 60 items" in caplog.text and "The ids are in 'item'. Few ids" in caplog.text


def test_small_whole_numbers_may_be_codes():
    np.testing.assert_array_equal(by_name(job=[4, 7, 9] * 20)["job = 7"], [0, 1, 0] * 20)


def test_columns_that_say_nothing_change_nothing_and_are_named(caplog):
    useless = {
        "title": [f"Film {n}" for n in range(COUNT)],
        "url": [f"http://example.org/film?({1940 + n})" for n in range(COUNT)],
        "address": [f"{1940 + n} High Street" for n in range(COUNT)],
        "same": "x",
        "empty": None,
    }
    with caplog.at_level(logging.INFO):
        with_them = loaded(**useless, kind=["a", "b"] * 30)[1]
    assert with_them.digest == loaded(kind=["a", "b"] * 30)[1].digest
    assert "categories from 'kind'. Not used: 'title', 'url', 'address', 'same'" in caplog.text
    with pytest.raises(hb.InputError, match="no column that can serve as a feature"):
        loaded(**useless)


def test_the_digest_follows_the_names_that_a_plugin_may_choose_by():
    first, second = np.arange(COUNT) % 2, np.arange(COUNT) // 30
    assert loaded(a=first, b=second)[1].digest != loaded(b=first, a=second)[1].digest


def test_extra_ids_follow_the_rated_ones_and_do_not_change_their_features():
    sizes = np.arange(70.0) ** 2
    ratings, extended = loaded(ids=range(5, 75), add_ids=True, size=sizes)
    _, own = loaded(ids=range(5, COUNT), size=sizes[:55])
    assert ratings.item_ids.take(np.arange(75)).to_pylist() == list(range(75))
    np.testing.assert_array_equal(extended.values[:COUNT], own.values)
    assert list(np.flatnonzero(~extended.described)) == [0, 1, 2, 3, 4]


def test_a_wide_column_cannot_crowd_out_the_others():
    features = loaded(3000, maker=[f"m{n % 900}" for n in range(3000)], kind=["a", "b"] * 1500)[1]
    assert len(features.names) == MAX_FEATURES
    assert features.names[-2:] == ("kind = a", "kind = b")


@pytest.mark.parametrize(
    ("dataset", "file", "name", "count"),
    [
        ("ml-1m", "movies.dat", "column 3 = western", 68),
        ("ml-1m", "users.dat", "column 2 = f", 1709),
        ("ml-100k", "u.item", "column 24 = 1", 27),
        ("ml-100k", "u.user", "column 4 = student", 196),
        ("ml-latest-small", "movies.csv", "genres = western", 167),
    ],
)
def test_movielens_files(real_data, dataset, file, name, count):
    sources = {
        "user_features" if "user" in file else "item_features": real_data(f"{dataset}/{file}")
    }
    (table,) = filter(None, load_features(hb.load(dataset), sources, add_ids=True)[1])
    assert table.described.all()
    assert table.values[:, table.names.index(name)].sum() == count
