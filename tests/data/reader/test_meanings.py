"""What a column or a row means is read from certain signs, and else asked."""

import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest

import hdi_bench as hb

AGES = "Name,Age,A,B\n" + "".join(f"p{n},{18 + 5 * n},{n % 5 + 1},3\n" for n in range(8))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Name,A,All\nAnn,1,1\n", "'All' is no item"),
        ("Name,A,Mean rating\nAnn,1,1\n", "--skip-column 'Mean rating'"),
        ("Name,A,B\nAnn,1,1\nAll,1,1\n", "line 3 is a total"),
        (AGES, "'Age' has values from 18 up.*end at 5"),
        ("Movie,Ann,Bob\nUp,1,2\n", "rows seem to be items.*--user-column Movie"),
    ],
)
def test_a_doubtful_matrix_is_refused(text, cause, read):
    with pytest.raises(hb.InputError, match=cause):
        read(text, layout="matrix")


def test_a_matrix_keeps_its_items_and_no_more(read, triples):
    assert len(read(AGES, layout="matrix", skip_columns="Age")) == 16
    assert len(read(AGES, layout="matrix", scale=(0, 100))) == 24
    film = read("Name,Up,Time\nAnn,1,2\n", layout="matrix")
    assert triples(film) == [("Ann", "Up", 1), ("Ann", "Time", 2)]
    assert triples(read(",userId,1,2\n0,7,4,5\n", layout="matrix")) == [(7, 1, 4), (7, 2, 5)]


def test_a_transposed_pivot_is_refused(triples):
    frame = pd.DataFrame({"userId": [1, 2], "movieId": [7, 8], "rating": [4, 5]})
    pivot = frame.pivot(index="movieId", columns="userId", values="rating")
    with pytest.raises(hb.InputError, match="rows are items"):
        hb.load(pivot, layout="matrix")
    assert triples(hb.load(pivot.T, layout="matrix")) == [(1, 7, 4), (2, 8, 5)]


@pytest.mark.parametrize(
    "header",
    [
        "user,item,rating,service",
        "user,item,rating,customer",
        "user,item,stars,weight",
        "user,artist,rating,x",
        "source,target,weight,kind",
        "user,item,weight,date",
    ],
)
def test_the_plainest_name_wins(header, read, triples):
    assert triples(read(f"{header}\n1,2,3,4\n")) == [(1, 2, 3)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("user,anime_id,rating,user_rating\n1,2,3,4\n", "could be 'rating' or 'user_rating'"),
        ("place,user,title,rating\n1,2,3,4\n", "could be 'place' or 'title'"),
        ("user,item,weight,quality\n1,2,3,4\n", "which column is the rating"),
        ("user,item,tagID,note,mark\n1,2,3,good,4\n", "--rating-column mark"),
        ("user,item,tagID\n1,2,3\n", "--rating-column NAME"),
        ('"","V1","V2","V3"\n"1",7,8,4\n', "--user-column V1 --item-column V2 --rating-column V3"),
        (gzip.compress(gzip.compress(b"1,2,3\n")), "compressed twice"),
    ],
    ids=range(7),
)
def test_a_doubt_gets_advice_that_fits(text, cause, read):
    with pytest.raises(hb.InputError, match=cause):
        read(text)


def test_dates_with_the_year_last_are_no_unix_times(read):
    text = "user,item,rating,date\na,x,1,31012024\nb,x,2,01022024\n"
    assert "31012024 look like dates" in read(text).reading.time_problem
    assert read(text, unix_times=True).times.tolist() == [31012024, 1022024]


def test_joined_files_may_each_have_a_byte_order_mark(read, triples):
    assert triples(read("\ufeff1,2,3\n1,3,4\n\ufeff1,4,5\n")) == [(1, 2, 3), (1, 3, 4), (1, 4, 5)]


def test_konect_declares_an_undirected_graph(read, triples):
    text = "% sym posweighted\n1 2 3\n"
    assert triples(read(text)) == [(1, 2, 3), (2, 1, 3)]
    assert triples(read(text, undirected=False)) == [(1, 2, 3)]


def test_exact_ids_from_savetxt_are_read(tmp_path):
    np.savetxt(tmp_path / "r.txt", [[1, 2, 3], [100_001, 2, 4]])
    assert hb.load(tmp_path / "r.txt").n_users == 2


def test_an_archived_file_without_a_name_is_ignored(read):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo(""), "x")
        archive.writestr("a.csv", "1,2,3\n")
    assert len(read(buffer.getvalue())) == 1


@pytest.mark.parametrize("pairs", ["3,7\n", "3,7,4\n"])
def test_bare_pairs_after_an_item_first_header_need_their_order(pairs, command, write):
    command("fit", write("movieId,userId,rating\n3,7,4\n4,7,2\n"), "--model=bias", "--out=m.npz")
    refused = command("predict", "m.npz", write(pairs, "pairs.csv"))
    assert "--item-column 1 --user-column 2" in refused.err


def test_a_later_file_keeps_the_decimal_mark_and_the_quoting(write):
    from hdi_bench.data.load import load
    from hdi_bench.serving.reading import read_options

    model = hb.fit(hb.load(write('"a";x;1.250\nb;x;3.000\n'), decimal=",", quoting=False), "bias")
    later = load(write('"a";y;2.250\n', "later.csv"), read_options(model))
    assert (later.user_ids.text.to_pylist(), later.values.tolist()) == (['"a"'], [2250])


def test_a_negative_rating_is_not_folded_into_a_positive_scale(command, write):
    command("fit", write("a,x,1\nb,y,5\n"), "--model=bias", "--out=m.npz")
    refused = command("recommend", "m.npz", "--ratings", write("c,x,-1\n", "new.csv"))
    assert "outside the model's scale" in refused.err
