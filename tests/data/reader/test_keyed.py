"""Tables with a row for each id, in the spellings that people have."""

import gzip

import pandas as pd
import pytest

from hdi_bench.data.ids import Ids
from hdi_bench.data.read_options import ReadOptions
from hdi_bench.data.reader.keyed import read_keyed
from hdi_bench.errors import InputError

KNOWN = Ids.of([1, 2, 3])
ROWS = {"1": ["Up", "Action|Comedy"], "2": ["Heat", ""], "10": ["Big", "Drama"]}
PLAIN = "1,Up,Action|Comedy\n2,Heat,\n10,Big,Drama\n"
NAMED, NUMBERED = ["title", "genres"], ["column 2", "column 3"]


def read(source, known=KNOWN, **options):
    table = read_keyed(source, "item", known, ReadOptions.parse(options))
    rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
    return table.names, dict(zip(table.ids.text.to_pylist(), map(list, rows), strict=True))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (PLAIN, NUMBERED),
        *((PLAIN.replace(",", mark), NUMBERED) for mark in ("::", "\t", ";")),
        ("movieId,title,genres\n" + PLAIN, NAMED),
        ("code,title,genres\n" + PLAIN, NAMED),
        (",title,genres\n" + PLAIN, NAMED),
        ("0,1,2\n" + PLAIN, NUMBERED),
        ("Our films\n\nid,title,genres\n" + PLAIN, NAMED),
        ("Our films,,\n,,\nid,title,genres\n" + PLAIN, NAMED),
        ("10,Big,Drama\n" + PLAIN + " 1 , Up ,Action|Comedy\n", NUMBERED),
        ("title,item_id,genres\nUp,1,Action|Comedy\nHeat,2,\nBig,10,Drama\n", NAMED),
    ],
)
def test_spellings_give_the_same_table(write, text, names):
    assert read(write(text)) == (names, ROWS)


def test_row_numbers_are_not_taken_for_the_ids(write):
    for header in (",movieId,genre", '"movieId" "genre"'):
        rows = "1,3,a\n2,1,b\n3,2,c\n".replace(",", "," if "," in header else " ")
        _, found = read(write(f"{header}\n{rows}"))
        assert {item: row[-1] for item, row in found.items()} == {"3": "a", "1": "b", "2": "c"}


def test_an_index_without_a_name_holds_the_ids_if_no_column_does():
    frame = pd.DataFrame({"sold": [1, 0, 1]}, index=[3, 1, 2])
    assert read(frame) == (["sold"], {"1": ["0"], "2": ["1"], "3": ["1"]})
    frame = pd.DataFrame({"code": ["b", "a"], "sold": [5, 6]}, index=[7, 4])
    assert read(frame, Ids.of(["a", "b"])) == (["sold"], {"a": ["6"], "b": ["5"]})
    with pytest.raises(InputError, match="could be any of"):
        read(pd.DataFrame({"sold": [2, 3, 1]}, index=[3, 1, 2]))


def test_another_spelling_is_a_new_id_if_the_rated_one_has_its_own_row(write):
    assert read(write("id,genre\n1,a\n01,b\n2,a\n"))[1]["01"] == ["b"]


def test_a_list_may_use_the_mark_of_another_separator(write):
    assert read(write("1,a;b\n2,b;c\n3,a;c\n"))[1]["2"] == ["b;c"]


def test_a_first_row_with_an_unknown_id_is_data_if_it_is_like_the_others(write):
    assert "zz" in read(write("zz,red\nab,red\ncd,blue\n"), Ids.of(["ab", "cd"]))[1]


def test_latin_1_needs_no_option_unless_it_is_in_the_ids(tmp_path):
    path = tmp_path / "items.dat.gz"
    path.write_bytes(gzip.compress("1::Misérables\n2::Misèrables\n".encode("latin-1")))
    assert read(path)[1] == {"1": [r"Mis\xe9rables"], "2": [r"Mis\xe8rables"]}
    assert read(path, encoding="latin-1")[1]["1"] == ["Misérables"]
    path.write_bytes("a,x\né,y\n".encode("latin-1"))
    with pytest.raises(InputError, match=r"line 2: .* cannot be decoded"):
        read(path, Ids.of(["a", "é"]))


def test_dataframes_and_their_files(tmp_path):
    genres = [["Action", "Comedy"], None, ["Drama"]]
    frame = pd.DataFrame({"id": [1.0, 2.0, 10.0], "title": ["Up", "Heat", "Big"], "genres": genres})
    frame.to_parquet(tmp_path / "items.parquet")
    by_index = frame.set_index("id").rename_axis("code")
    for source in (frame, by_index, frame.iloc[::-1], tmp_path / "items.parquet"):
        assert read(source) == (NAMED, ROWS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,genre\n1,a\n2,b\n1,c\n", "line 4: the item '1' is repeated, and 'genre' is 'c' here"),
        ("id,genre\nm1,a\nm2,b\n", "none of its ids .* 'm1', 'm2', and the items with '1'"),
        ("rank,movieId,genre\n1,01,a\n2,02,b\n", "none of its ids .* column 2 starts with '01'"),
        ("id,movieId,genre\n1,2,a\n2,3,b\n", "could be any of 'id', 'movieId'"),
        ("id,genre\n1,a\n,b\n", "line 3: the item is missing"),
        ("id,genre\n1,a\n2,b,c\n3,d\n", "line 3: expected 2 columns, found 3"),
        ("id,size\n1,5\n2,6\nAll,11\n", "line 4: 'All' is not like the other items"),
        ("id,size\nnumber,cm\n1,5\n2,6\n", "line 2: 'number' is not like the other items"),
        (",code,genre\n0,3,a\n1,1,b\n2,2,c\n", "any of 'the column without a name', 'code'"),
        (
            "user_id,age\n1,30\n2,40\n",
            "should describe items, but its column 'user_id' names users",
        ),
        *(
            (f"id,genre\n1,a\n{two},b\n3,a\n", f"has the item '{two}' where the ratings have '2'")
            for two in ("002", "2.0")
        ),
        ("id,genre\n", "no rows of data"),
        ("id\n1\n2\n", "only one column"),
        ('1,"a\n2,b\n', "never closed.* only the encoding can be set"),
    ],
)
def test_faults_are_named(write, text, message):
    with pytest.raises(InputError, match=message):
        read(write(text))
