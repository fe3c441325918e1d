"""Reading clicks, purchases and counts."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import hdi_bench as hb
from hdi_bench.data.reader import cache
from hdi_bench.data.writer import write_ratings
from hdi_bench.evaluation.given_parts import load_parts

EXPECTED = [("a", "x", 2), ("a", "y", 1), ("b", "x", 1)]
NONE = {"rating": "none"}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("user,item\na,x\nb,x\na,y\na,x\n", {}),
        ("a\tx\nb\tx\na\ty\na\tx\n", {}),
        (",item_id,user_id\n0,x,a\n1,x,b\n2,y,a\n3,x,a\n", {}),
        ("who,what\na,x\nb,x\na,y\na,x\n", {"user": "who", "item": "what"}),
        ("user,item,date\na,x,2024-01-01\nb,x,2024-01-01\na,y,2024-01-01\na,x,2024-01-02\n", {}),
        ("a,x,978300760\nb,x,978300760\na,y,978300760\na,x,978300761\n", NONE),
        ("user,item,event\na,x,view\nb,x,view\na,y,view\na,x,buy\n", NONE),
        ("user,item,rating\na,x,5\nb,x,\na,y,0\na,x,1\n", NONE),
        ("user,item,plays\na,x,1.5\nb,x,1\nb,y,0\na,y,1\na,x,0.5\n", {"count": "plays"}),
        ("a,x,2\nb,x,1\na,y,1\nb,y,-1\n", {"count": 3, "missing": -1}),
        ("user,x,y\na,2,1\nb,1,0\nc,,\n", NONE | {"layout": "matrix"}),
    ],
)
def test_rows_of_a_pair_add_up(text, options, read, triples, recwarn):
    found = read(text, **options)
    assert found.interactions and triples(found) == EXPECTED
    assert not [warning for warning in recwarn if "repeated" in str(warning.message)]


def test_a_long_log_agrees_with_pandas(write, small_blocks):
    random = np.random.default_rng(0)
    log = pd.DataFrame(random.integers(1, 30, (900, 3)), columns=["user", "item", "n"])
    log = log.assign(item=log["item"] + 100, time=random.integers(10**9, 2 * 10**9, 900))
    groups = log.groupby(["user", "item"])
    for source in (log, write(log.to_csv(index=False))):
        counted = hb.load(source, count="n")
        assert counted.values.tolist() == groups.n.sum().tolist()
        assert counted.times.tolist() == groups.time.min().tolist()
        assert counted.reading.added_up == len(log) - groups.ngroups
        assert hb.load(source, rating="none").values.tolist() == groups.size().tolist()
    assert hb.load(log[["user", "item"]]).values.tolist() == groups.size().tolist()


def test_a_point_in_counts_is_settled_by_a_fraction_or_by_the_option(read):
    assert read("a;x;0.5\nb;x;1.250\n", count=3).values.tolist() == [0.5, 1.25]
    assert read("a;x;980\nb;x;1.250\n", count=3, decimal=",").values.tolist() == [980, 1250]


def test_a_stored_zero_is_no_interaction(triples):
    matrix = scipy.sparse.coo_array(([3, 0, 1], ([0, 0, 1], [5, 6, 6])))
    assert triples(hb.load(matrix, rating="none")) == [(0, 5, 3), (1, 6, 1)]


@pytest.mark.parametrize(
    "text", ["user,item,event\na,x,view\n", "1,7,978300760\n1,8,978300761\n", "a,x,view\nb,x,buy\n"]
)
def test_a_column_that_is_no_rating_gets_an_option_to_paste(text, write, command):
    refused = command("data", "describe", write(text))
    flags = shlex.split(re.search(r"`(--[^`]*)`", refused.err)[1])
    assert refused.code == 2 and flags == ["--rating-column", "none"]
    assert "interactions per user" in command("data", "describe", write(text), *flags).out


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("user,item,plays\na,x,3\n", {}, "--count-column plays"),
        ("user,item,n\na,x,-3\n", {"count": "n"}, "line 2: the count '-3' is not a number from 0"),
        ("user;item;n\na;x;980\nb;x;1.250\n", {"count": "n"}, "line 3.*thousands mark"),
        ("a,x,\nb,x,\n", {}, "--rating-column none"),
        ("user,item,n\na,x,\n", {"count": "n"}, "line 2: the count is missing"),
        ("user,item,n,r\na,x,1,2\n", {"count": "n", "rating": "r"}, "not both"),
        ("user,item\na,x\n", NONE | {"scale": (1, 5)}, "no `scale`"),
        ("user,item,rating\na,x,-1\n", NONE | {"missing": -1}, "no column to look at"),
    ],
)
def test_an_unclear_meaning_is_refused(text, options, cause, write):
    with pytest.raises(hb.InputError, match=cause):
        hb.load(write(text), **options)


def test_ratings_of_one_stay_ratings_and_name_the_option(read, caplog):
    assert not read("a,x,1\nb,x,1\n").interactions and "--rating-column none" in caplog.text


@pytest.mark.parametrize(
    ("text", "sign", "settled"),
    [
        (
            "user,item,value\n" + "".join(f"u{n % 9},i{n % 7},{n}\n" for n in range(200)),
            "many rows repeat a pair.*--rating-column none.*--count-column",
            {"rating": "value"},
        ),
        ("".join(f"{n},{n % 5 + 1}\n" for n in range(100, 200)), "5 items look like ratings", NONE),
    ],
    ids=["events as ratings", "ratings as items"],
)
def test_a_doubtful_meaning_gets_a_warning_until_it_is_named(text, sign, settled, read, caplog):
    read(text, **settled)
    assert not re.search(sign, caplog.text)
    read(text)
    assert re.search(sign, caplog.text)


def test_guests_without_an_id_get_a_warning(read, caplog):
    read("user,item\n1,x\nNULL,x\nNULL,y\n")
    assert "'NULL' counts as one user" in caplog.text


def test_the_account_names_unused_columns_and_rows_without_a_count(read):
    text = "user,item,clicked\na,x,1\na,y,0\n"
    assert read(text, **NONE).reading.columns.endswith("not used: 'clicked'")
    assert read(text, count="clicked").reading.changes == [
        "1 row left out for a count that is 0 or missing."
    ]


def test_each_reading_has_its_own_digest_and_cache_entry(write, monkeypatch):
    monkeypatch.setattr(cache, "SMALLEST_FILE", 0)
    monkeypatch.setattr(cache.time, "time_ns", lambda: 2**62)
    path = write("user,item,rating\na,x,1\nb,x,3\n")
    readings = [{}, NONE, {"count": "rating"}]
    first = [hb.load(path, **options) for options in readings]
    monkeypatch.delattr("hdi_bench.data.reader.read.read_ratings")
    again = [hb.load(path, **options) for options in readings]
    assert [each.interactions for each in again] == [False, True, True]
    assert [each.digest for each in again] == [each.digest for each in first]
    assert len({each.digest for each in first}) == 3
    assert hb.load(first[0], rating="none").digest == first[1].digest


@pytest.mark.parametrize(
    ("text", "options"), [("a,x\nb,x\n", {}), ("a,x\na,x\n", {"count": "count"})]
)
def test_written_interactions_read_back(text, options, read, tmp_path):
    write_ratings(found := read(text), tmp_path / "out.csv")
    assert hb.load(tmp_path / "out.csv", **options).digest == found.digest


def test_given_parts_are_of_one_kind(write):
    train = write("a,x\nb,y\n", "train.csv")
    assert load_parts({0: train, 2: write("a,y\n", "test.csv")})[0].interactions
    with pytest.raises(hb.InputError, match=r"has interactions and .* has ratings"):
        load_parts({0: train, 2: write("a,y,4\n", "test.csv")})


def test_the_edges_of_a_graph_need_no_weights(read, triples):
    assert triples(read("a,b\na,b\nb,a\n", undirected=True)) == [("a", "b", 2), ("b", "a", 2)]
