import bz2
import gzip
import io
import logging
import lzma
import os
import tarfile
import threading
import zipfile

import pyarrow as pa
import pytest

from hdi_bench.data.load import load, load_pairs
from hdi_bench.data.read_options import ReadOptions
from hdi_bench.data.reader.csv_blocks import MAX_LINE
from hdi_bench.errors import InputError

BODY = "u1,i1,4.5\nu1,i2,3\nu2,i1,0\n"
HEADER = "user,item,rating\n"
CLEAN = HEADER + BODY
EXPECTED = [("u1", "i1", 4.5), ("u1", "i2", 3.0), ("u2", "i1", 0.0)]


def zipped(**files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


SPELLINGS = {
    "no header": BODY,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": BODY.replace(",", " "),
    "aligned": "  u1   i1\t4.5 \n u1 i2  3\nu2 i1 0",
    "colons": BODY.replace(",", "::"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": BODY.replace(",", ";").replace(".", ","),
    "spaces and decimal commas": BODY.replace(",", " ").replace(".", ","),
    "quoted decimal comma": CLEAN.replace("4.5", '"4,5"'),
    "bom": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "header case": "User_ID, MOVIE id ,Stars\n" + BODY,
    "commented header": "# user item rating\n" + BODY.replace(",", " "),
    "column order": "item,rating,user\ni1,4.5,u1\ni2,3,u1\ni1,0,u2\n",
    "row numbers": ",user,item,rating\n0,u1,i1,4.5\n1,u1,i2,3\n2,u2,i1,0\n",
    "reviews": 'title,user,sku,rating,text\nA,u1,i1,4.5,"a,\nb"\nB,u1,i2,3,5" disk\nA,u2,i1,0,\n',
    "title": "My ratings, March 2024\n\n" + CLEAN,
    "title with usual names": "User item ratings\n" + CLEAN,
    "sentence above spaces": "User ratings by movie\n" + CLEAN.replace(",", " "),
    "usual names above spaces": "Movie user ratings\n" + CLEAN.replace(",", " "),
    "200 titles": "".join(f"Line {n} of the title\n" for n in range(200)) + CLEAN,
    "1000 comments": "# a comment, of some kind\n" * 1000 + BODY,
    "compound names": "user-id,game-title,rating_val\n" + BODY,
    "edges": "source,target,weight\n" + BODY,
    "an id and a name": "userId,movieId,rating,title,username\n" + BODY.replace("\n", ",A,b\n"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "gzip in a zip": zipped(**{"a.csv.gz": gzip.compress(CLEAN.encode())}),
    "numbered rows": "#,user,item,rating\n1,u1,i1,4.5\n2,u1,i2,3\n3,u2,i1,0\n",
    "numbered rows and spaces": "# user item rating\n1 u1 i1 4.5\n2 u1 i2 3\n3 u2 i1 0\n",
    "comment that omits the time": "# user item rating\n"
    + BODY.replace(",", " ").replace("\n", " 978300760\n"),
    "exponents": "u1 i1 4.500000e+00\nu1 i2 3.000000e+00\nu2 i1 0.000000e+00\n",
    "hotel and title": "user_id,hotel_id,rating,title\n" + BODY.replace("\n", ",Great\n"),
    "rating and vote": "user,item,review_rating,vote\n" + BODY.replace("\n", ",120\n"),
    "title as the item": "user,title,rating,review_id\n" + BODY.replace("\n", ",9\n"),
    "padded title": "Export,,\nBy,Ann,\n,,\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "sep line without header": "sep=,\n" + BODY,
    "comments": "% bip weighted\n% 3 2\n# user, item and more\n" + BODY.replace(",", " "),
    "comment below header": HEADER + "# checked\n" + BODY,
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "padded quotes": 'user, item, rating\n"u1", "i1", 4.5\n"u1", "i2", 3\n"u2", "i1", -0\n',
    "gzip": gzip.compress(CLEAN.encode()),
    "bz2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(**{"README.txt": "hi", "__MACOSX/._a.csv": "x", "a.csv": CLEAN}),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_result(spelling, read, triples):
    ratings = read(SPELLINGS[spelling])
    assert triples(ratings) == EXPECTED
    assert ratings.digest == read(CLEAN).digest


def test_ids_stay_as_typed(read):
    ids = ["007", "7", "7.0", "NA", "null", "1e3", "9007199254740993", "é"]
    ratings = read("".join(f"{name},{name},1\n" for name in ids))
    assert sorted(ratings.user_ids.text.to_pylist()) == sorted(ids)
    assert ratings.users.max() == 7


@pytest.mark.parametrize("other", ["007", "0x7", "+7", "9007199254740993", "1" * 30])
def test_ids_that_look_like_integers_stay_apart(other, read):
    assert read(f"7,1,1\n{other},1,2\n").user_ids.text.to_pylist() == ["7", other]


def test_ids_may_hold_a_separator(read, triples):
    assert triples(read('"Lee, Ann",i1,4\n')) == [("Lee, Ann", "i1", 4)]
    assert triples(read("a:b::i1::4\nabc::i:1::2\n")) == [("a:b", "i1", 4), ("abc", "i:1", 2)]
    assert triples(read("Ann Lee\tToy Story\t4\n")) == [("Ann Lee", "Toy Story", 4)]


@pytest.mark.parametrize(
    "text", [BODY + "#tag,i1,2\n" + BODY, "#tag,i1,2\n" + BODY, HEADER + "#tag,i1,2\n" + BODY]
)
def test_a_hash_id_is_data(text, read, triples):
    assert triples(read(text)) == [*EXPECTED, ("#tag", "i1", 2)]


def test_skipped_lines_are_shown(read, caplog):
    with caplog.at_level(logging.INFO):
        read("March export\n# v2\n" + CLEAN)
    assert "skipped above the data: 'March export', '# v2'" in caplog.text


@pytest.mark.parametrize(
    "first", ["u9,i9,five", "u9,i9,", "u9,i9", "u9", "u9,i9,4,5", "ann,up,five"]
)
def test_a_bad_first_row_does_not_vanish(first, read):
    with pytest.raises(InputError, match=r"line 1|If that line is data"):
        read(f"{first}\n" + BODY.replace("u2,i1", "bob,jaws"))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("u1,i2,", "the rating is missing"),
        ("u1,i2,nan", "'nan'"),
        ("u1,i2,inf", "'inf'"),
        ("u1,i2,1e99", "'1e99'"),
        ("u1,i2,five", "'five'"),
        (",i2,4", "the user is missing"),
        ("u1,i2", "expected 3 columns, found 2"),
        ("u1,i2,4,5", "expected 3 columns, found 4"),
        ('"u\n3",i2,4', "line break"),
    ],
)
def test_a_bad_row_is_named_or_skipped_and_counted(row, cause, read, triples):
    text = f"{HEADER}u1,i1,4.5\n\n{row}\nu1,i2,3\nu2,i1,0\n"
    with pytest.raises(InputError, match=f"ratings.csv, line 4: .*{cause}.*skip_bad_rows"):
        read(text)
    ratings = read(text, skip_bad_rows=True)
    assert (triples(ratings), ratings.reading.bad_rows) == (EXPECTED, 1)


def test_line_numbers_hold_across_blocks_and_quoted_line_breaks(read, small_blocks):
    rows = "".join(f'u{n},i1,3,"a\nb\nc"\n' for n in range(200))
    text = "user,item,rating,text\n" + rows + "\n" * 900
    assert len(read(text)) == 200
    with pytest.raises(InputError, match="line 1502: the rating 'x'"):
        read(text + "u,i,x,\n")


@pytest.mark.parametrize(
    ("content", "cause", "options"),
    [
        ("u1 i1 9 4.5 2 1\nu1 i2 9 3 2 1\nu2 i1 9 0 2 1\n", "--rating-column", {"rating": 4}),
        (
            "user,item,score,stars\n" + BODY.replace("\n", ",9\n"),
            "'score' or 'stars'",
            {"rating": "Score"},
        ),
        (
            "who,what,mark,x\n" + BODY.replace("\n", ",9\n"),
            "--user-column",
            {"user": "who", "item": "2", "rating": 3},
        ),
        (("Café\n" + CLEAN).encode("cp1252"), "--encoding", {"encoding": "cp1252"}),
        ("My ratings\n" + BODY, "line 1.*--skip-lines", {"skip_lines": 1}),
        (BODY.replace(",", "/"), "cannot tell", {"separator": "/"}),
        ("a,b,2024 mark\n" + "1,2\n" + BODY, "line", {"skip_lines": 2}),
        (zipped(a=CLEAN, b="1,1,1"), "'a', 'b' with `sheet`", {"sheet": "a"}),
    ],
    ids=[
        "six columns",
        "two ratings",
        "unknown names",
        "code page",
        "title",
        "slash",
        "junk",
        "zip",
    ],
)
def test_an_option_settles_what_is_ambiguous(content, cause, options, read, triples):
    with pytest.raises(InputError, match=cause):
        read(content)
    assert triples(read(content, **options)) == EXPECTED


def test_thousands_are_not_guessed(read):
    with pytest.raises(InputError, match=r"'1,250'.*--decimal"):
        read("a;x;1,250\nb;x;7\n")
    with pytest.raises(InputError, match=r"'1\.250'.*--decimal"):
        read("a;x;1.250\nb;x;7,5\n")
    assert read("a;x;1,250\nb;x;7,5\n").values.tolist() == [1.25, 7.5]
    assert read("a;x;1,250\n", decimal=".").values.tolist() == [1250]
    assert read("a;x;1.250,5\n", decimal=",").values.tolist() == [1250.5]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (HEADER, "a header but no rows"),
        ("# nothing\n", "no rows of data"),
        ("1,2,978300760\n1,3,978300761\n", "which column is .*the rating"),
        ("user,item,note\n1,2,good\n", "which column is the rating"),
        ("<!DOCTYPE html><html>", "HTML"),
        (CLEAN + '"u3,i1,4\n', "line 5: the quote .* is never closed"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged or cut short"),
        (gzip.compress(CLEAN.encode())[:10] + b"\xff" * 30, "damaged or cut short"),
        (zipped(a=CLEAN)[:60], "damaged or cut short"),
        (b"PAR1\x15 and no more", "Cannot read"),
        (CLEAN + "x" * (MAX_LINE + 2), "line 5: a line is limited"),
    ],
    ids=range(12),
)
def test_an_unusable_file_names_the_cause(content, cause, read):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_wrong_column_gets_the_nearest_name(read):
    with pytest.raises(InputError, match=r"no column is named 'ratng'\. Did you mean 'rating'"):
        read(CLEAN, rating="ratng")
    with pytest.raises(InputError, match="the columns are 1 to 3"):
        read(CLEAN, rating=4)


def test_a_missing_source_is_named(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'ml-1m'"):
        load("ml1m")
    with pytest.raises(InputError, match="no file"):
        load(tmp_path / "gone.csv")
    with pytest.raises(InputError, match="is a folder"):
        load(tmp_path)


def test_scales(read):
    with pytest.raises(InputError, match=r"line 4: the rating 0 is outside.*1 to 5"):
        read(CLEAN, scale=(1, 5))
    assert read("a,x,-10\na,y,0\nb,x,9.5\n").scale == (-10, 9.5)
    assert read("a,x,0.1\na,y,0.7\n", scale=(0.1, 0.7)).scale == (0.1, 0.7)
    assert read(CLEAN, scale=(0, 5)).digest != read(CLEAN).digest


def test_equal_ratings_get_a_note(read, caplog):
    read("a,x,1\nb,x,1\n")
    assert "every rating is 1, so the data says nothing" in caplog.text


@pytest.mark.parametrize(
    "content", [CLEAN.encode(), SPELLINGS["gzip"], SPELLINGS["zip"]], ids=range(3)
)
def test_standard_input(content, monkeypatch, triples):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert triples(load("-")) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "2,b\n1,a\n2,b\n",
        "2 b 5\n1 a 4\n2 b 3\n",
        "item,rating,user\nb,,2\na,?,1\nb,4,2\n",
        "user,item,prediction,cold\n2,b,3.5,true\n1,a,3,false\n2,b,3.5,true\n",
    ],
)
def test_pairs_keep_order_and_repeats(text, write):
    pairs = load_pairs(write(text))
    assert (pairs.users.to_pylist(), pairs.items.to_pylist()) == ([2, 1, 2], ["b", "a", "b"])
    assert pairs.times is None


@pytest.mark.parametrize("text", ["2,b,978300760\n", "2::b::5::978300760\n"])
def test_pairs_bring_their_times(text, write):
    assert load_pairs(write(text), ReadOptions()).require_times("use_time").tolist() == [978300760]


def test_scattered_bad_rows_are_all_counted(read, small_blocks):
    rows = [f"u{n},i1,3" if n % 37 else ["u,i", ",,", "u,i,x"][n % 3] for n in range(1, 400)]
    ratings = read("\n".join(rows), skip_bad_rows=True)
    assert (len(ratings), ratings.reading.bad_rows) == (389, 6)
    assert "line 74: the rating 'x'" in ratings.reading.first_bad_row


def reviews(separator, texts):
    rows = [[f"u{n}", f"i{n % 7}", str(n % 5 + 1), texts.get(n, "fine")] for n in range(1000)]
    return "".join(separator.join(row) + "\n" for row in [["user", "item", "rating", "a"], *rows])


@pytest.mark.parametrize("separator", ["\t", ",", ", ", "::", " "])
@pytest.mark.parametrize(
    "texts",
    [
        {300: '"Best', 900: '"Meh"!'},
        {300: '"Best', 900: 'ever"'},
        {300: '"Best', 301: '"Worst'},
        {300: '"Best', 5: '12"'},
    ],
)
def test_a_stray_quote_swallows_no_rows(separator, texts, read):
    text = reviews(separator, texts)
    with pytest.raises(InputError, match=r"line 302: the quote at '\"Best'.*--no-quoting"):
        read(text, skip_bad_rows=True)
    assert read(text, quoting=False).digest == read(reviews(separator, {})).digest


def test_a_stray_quote_does_not_make_a_title_of_rows(read):
    text = '"Al,i1,4\nu2,i1,3\nu3,i1,2"\n\n' + BODY
    with pytest.raises(InputError, match=r"line 1: the quote .*--no-quoting"):
        read(text)


def test_quoted_lines_of_prose_are_one_value(read, small_blocks):
    texts = dict.fromkeys(range(0, 1000, 2), '"Good,\n""fun"", fast, loud, long\n\n10, no less"')
    texts |= dict.fromkeys(range(1, 1000, 6), '12" vinyl')
    assert read(reviews(",", texts)).digest == read(reviews(",", {})).digest


def test_quoting_vouches_for_a_value_that_looks_like_rows(read):
    text = reviews(",", {3: '"My log:\nann,Up,5,good"'})
    with pytest.raises(InputError, match=r"runs on to line 6.*\(--quoting\)"):
        read(text)
    assert len(read(text, quoting=True)) == 1000


@pytest.mark.parametrize(
    ("header", "role", "real"),
    [
        ("author_id,item,rating,username", "user", "author_id"),
        ("user,teaId,rating,title", "item", "teaId"),
        ("user,item,taste_rating,value", "rating", "taste_rating"),
    ],
)
def test_a_doubtful_name_does_not_beat_a_likely_one(header, role, real, read, triples):
    text = f"{header}\n" + BODY.replace("\n", ",9\n")
    with pytest.raises(InputError, match=f"the {role} could be '{real}' or .*--{role}-column"):
        read(text)
    assert triples(read(text, **{role: real})) == EXPECTED


def test_numbered_pairs_keep_their_columns(write):
    path = write("#,user,item,date\n1,7,10,2024-01-01\n2,8,11,2024-01-02\n")
    pairs = load_pairs(path)
    assert (pairs.users.to_pylist(), pairs.items.to_pylist()) == ([7, 8], [10, 11])
    assert load(path).interactions


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize(
    "title",
    ["User ratings by movie", "Movie ratings by user", "Film ratings 2024", "Lee, Ann,i1,5"],
)
def test_a_title_above_no_header_is_never_dropped_or_read(title, separator, read):
    body = "1,2,5,978300760\n1,3,4,978300761\n" if "by" in title else "1,2,5\n1,3,4\n"
    text = f"{title}\n{body.replace(',', separator)}"
    with pytest.raises(InputError, match="--skip-lines"):
        read(text)
    assert read(text, skip_lines=1).values.tolist() == [5, 4]


@pytest.mark.parametrize("gap", [0, 300])
@pytest.mark.parametrize("step", [1, -1])
def test_the_whole_column_settles_the_decimal_mark(gap, step, read, small_blocks):
    def text(cell):
        rows = [f"a;x;{cell}\n", *(f"u{n};x;3\n" for n in range(gap)), "b;x;4,5\n"]
        return "".join(rows[::step])

    assert read(text("1,250")).values[:2].tolist() == [1.25, 4.5]
    with pytest.raises(InputError, match=r"'1\.250'.*--decimal"):
        read(text("1.250"), skip_bad_rows=True)


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_a_tar_through_a_pipe(mode, write, monkeypatch, triples):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        archive.add(write(CLEAN + "\n" * 20_000), "ratings.csv")
    reader, writer = os.pipe()

    def send():
        with os.fdopen(writer, "wb") as pipe:
            pipe.write(buffer.getvalue())

    threading.Thread(target=send, daemon=True).start()
    with os.fdopen(reader) as pipe:
        monkeypatch.setattr("sys.stdin", pipe)
        assert triples(load("-")) == EXPECTED


def test_a_marker_is_spelt_as_the_file_spells_it(read):
    assert read("a;x;4,5\nb;x;9,9\n", missing="9,9").values.tolist() == [4.5]
    assert read("a;x;4,5\nb;x;9,9\n", missing=9.9, decimal=",").values.tolist() == [4.5]


@pytest.mark.parametrize("first", ["a,x,NA", "7,8,NA"])
def test_a_first_row_with_a_marker_is_data(first, read):
    ratings = read(f"{first}\n1,2,1\n3,4,2\n", missing="NA")
    assert (len(ratings), ratings.reading.unrated) == (2, 1)


def test_only_double_colons_part_their_columns(read):
    with pytest.raises(InputError, match="line 2: expected 3 columns, found 2"):
        read("a::x::4\nb:c\x1fq::3\n")


def test_long_json_ids_stay_exact_next_to_mixed_ratings(read, triples):
    rows = [(9 * 10**16 + 1, 1, 4.5), (9 * 10**16 + 2, 1, 4)]
    text = "".join(f'{{"user": {u}, "item": {i}, "rating": {r}}}\n' for u, i, r in rows)
    assert triples(read(text)) == rows


@pytest.mark.parametrize("line", ["2: ", " 2:", "2 :"])
def test_a_padded_netflix_line_starts_its_item(line, read, triples):
    text = f"1:\n5,3,2005-01-01\n{line}\n6,4,2005-01-01\n"
    assert triples(read(text, skip_bad_rows=True)) == [(5, 1, 3), (6, 2, 4)]


def test_a_symmetric_matrix_keeps_its_mirrors_when_directed(read, triples):
    text = "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 3\n2 1 4\n"
    ratings = read(text, undirected=False)
    assert not ratings.undirected and triples(ratings) == [(1, 1, 3), (1, 2, 4), (2, 1, 4)]


def test_a_later_part_loses_no_row_as_a_header(write, tmp_path):
    write("ann,up,3\nbob,up,4\n", "part-0.csv")
    write("user,item,five\n", "part-1.csv")
    with pytest.raises(InputError, match=r"part-1\.csv, line 1: the rating 'five'"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,a,a\nAnn,1,2\n", "several columns for the item 'a'"),
        ("name,a,Total\nAnn,1,1\n", "'Total' is no item.*--skip-column Total"),
        ("name,a,b\nAnn,1,2\nMean,1,2\n", "line 3 is a total"),
        ("1,2,3\n4,5\n3,2,1\n", "line 2: expected 3 columns"),
    ],
)
def test_a_faulty_matrix_is_refused(text, cause, read):
    with pytest.raises(InputError, match=cause):
        read(text, layout="matrix", skip_bad_rows=True)
