"""Joining the files of a given split into one dataset."""

import os
from collections.abc import Mapping

import numpy as np

from hdi_bench.arrays import Array, Parts
from hdi_bench.data.ids import merge_ids
from hdi_bench.data.ratings import Ratings, Reading
from hdi_bench.data.reader.indexing import repeated_rows, sort_pairs
from hdi_bench.data.reader.table import shown
from hdi_bench.errors import InputError

PART_NAMES = ("train", "validation", "test")


def join_parts(parts: Mapping[int, Ratings], files: Mapping[int, object]) -> tuple[Ratings, Parts]:
    """Return the ratings of all `parts` with one set of ids, and the part of each rating.

    The result has the first part's name. `files` names the parts in messages.
    """
    pieces = list(parts.values())
    if len({piece.interactions for piece in pieces}) > 1:
        kinds = " and ".join(
            f"{_label(n, files[n])} has {piece.noun}" for n, piece in parts.items()
        )
        raise InputError(f"The parts of a split must be of one kind, but {kinds}.")
    user_ids, users = merge_ids([(piece.user_ids, piece.users) for piece in pieces])
    item_ids, items = merge_ids([(piece.item_ids, piece.items) for piece in pieces])
    order = sort_pairs(users, items, len(user_ids), len(item_ids))

    def joined(columns: list[Array]) -> Array:
        return np.concatenate(columns)[slice(None) if order is None else order]

    labels = joined([np.full(len(piece), part, np.uint8) for part, piece in parts.items()])
    shared, pairs = repeated_rows(users, items)
    if len(shared):
        first, second = (_label(n, files[n]) for n in labels[shared[:2]])
        raise InputError(
            f"{pairs[-1]:,} user-item pairs are in more than one part, which would leak ratings: "
            f"user {shown(user_ids.text[users[shared[0]]])} and item "
            f"{shown(item_ids.text[items[shared[0]]])} are in {first} and in {second}."
        )
    times = [piece.times for piece in pieces if piece.times is not None]
    problems = [
        piece.reading.time_problem or f"{_label(part, files[part])} has none."
        for part, piece in parts.items()
        if piece.times is None
    ]
    reading = Reading(
        form=f"{len(pieces)} files",
        bad_rows=sum(piece.reading.bad_rows for piece in pieces),
        unrated=sum(piece.reading.unrated for piece in pieces),
        uncounted=sum(piece.reading.uncounted for piece in pieces),
        repeated_pairs=sum(piece.reading.repeated_pairs for piece in pieces),
        time_problem=problems[0] if problems else "",
    )
    ratings = Ratings(
        users,
        items,
        joined([piece.values for piece in pieces]),
        user_ids,
        item_ids,
        None if problems else joined(times),
        pieces[0].declared_scale,
        pieces[0].name,
        reading=reading,
        interactions=pieces[0].interactions,
    )
    return ratings, labels


def _label(part: int, source: object) -> str:
    if isinstance(source, str | os.PathLike):
        return f"the {PART_NAMES[part]} file {os.fspath(source)}"
    return f"the {PART_NAMES[part]} table"
