from pathlib import Path

import pandas as pd
import pytest

import hdi_bench as hb


def test_labels_are_joined_by_id_and_stay_text(saved, command):
    Path("l.csv").write_text('movieId,title,rank\n5,"=cmd(1), The",007\n3,Heat,1.50\n')
    Path("c.txt").write_text("3\n5\n8\n")
    arguments = "recommend", "m.npz", "--user=ada", "--candidates=c.txt", "--labels=l.csv"
    outcome = command(*arguments)
    found = {row["item"]: (row["title"], row["label_rank"]) for row in outcome.rows}
    assert found == {"3": ("Heat", "1.50"), "5": ("'=cmd(1), The", "007"), "8": ("", "")}
    assert "has no labels for" in outcome.err
    assert [command(*arguments, "--out=o.csv").code for _ in range(2)] == [0, 0]
    assert "also an input" in command(*arguments, "--out=l.csv").err


def test_latin_1_titles_are_refused_until_the_encoding_is_given(saved, command):
    Path("l.dat").write_bytes("3::Misérables, Les::Drama\n5::Heat::Crime\n".encode("latin-1"))
    for arguments in (("recommend", "m.npz", "--user=ada"), ("similar", "m.npz", "--item=3")):
        refused = command(*arguments, "--top=99", "--labels=l.dat")
        assert refused.code == 2 and "--encoding" in refused.err and not refused.out
        read = command(*arguments, "--top=99", "--labels=l.dat", "--encoding=latin-1")
        assert "Misérables, Les" in read.out


def test_the_items_of_an_explanation_get_their_titles(saved, frame):
    items = frame.item.unique()
    labels = pd.DataFrame({"year": 1999, "title": [f"Film {i}" for i in items]}, index=items)
    found = saved.recommend([1, 2], labels=labels, explain=True)
    assert found.title.tolist() == [f"Film {i}" for i in found.item]
    assert found.because_1_title.tolist() == [f"Film {i}" for i in found.because_1]


def test_a_first_column_of_ranks_is_not_taken_for_the_ids(saved, frame):
    items = sorted(frame.item.unique())
    labels = pd.DataFrame({"rank": items, "film_no": items[::-1], "title": "A film"})
    with pytest.raises(hb.InputError, match="could be any of"):
        saved.recommend(1, labels=labels)
