"""Which column of a keyed table holds the ids. In doubt, the user is asked."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from hdi_bench.arrays import UNKNOWN
from hdi_bench.data.ids import Ids
from hdi_bench.data.read_options import ReadOptions
from hdi_bench.data.reader.column_names import ROW_NUMBERS, named_columns
from hdi_bench.data.reader.table import Row, listed, shown
from hdi_bench.errors import InputError

_FEW_IDS = 10  # so many small numbers may match by chance


def id_names(names: Row, role: str, options: ReadOptions) -> list[int]:
    """Return the positions of the names that suit a column of ids. The ratings' own is best."""
    named = named_columns(names, options).get(role, [])
    own = {str(options.precedent.names.get(role)).casefold(), f"{role}_id"}
    if sure := [n for n in named if names[n].casefold() in own]:
        return sure
    return sorted({*named, *(n for n, name in enumerate(names) if name.casefold() == "id")})


def id_position(
    source: str,
    names: Row,
    text_at: Callable[[int], pa.Array],
    role: str,
    known: Ids,
    options: ReadOptions,
) -> int:
    """Return the position of the ids of a `role`. `text_at` gives the column at a position."""

    def matches(position: int) -> int:
        return int(np.count_nonzero(np.unique(known.find(text_at(position))) != UNKNOWN))

    def doubt(positions: list[int]) -> InputError:
        labels = [names[n] or "the column without a name" for n in positions]
        return InputError(
            f"{source}: the {role} could be any of {listed(labels)}. Name its column {role}_id."
        )

    named = id_names(names, role, options)
    matching = [n for n in named if matches(n)]
    if any(not text_at(n).equals(text_at(matching[0])) for n in matching[1:]):
        raise doubt(matching)
    # Next to a first column of ids, `title` or `artist` is a feature.
    if found := matching + [n for n in named if names[n].casefold().endswith("id")]:
        return found[0]
    position = 0
    if names and names[0] in ROW_NUMBERS:  # an index, which holds ids or only numbers the rows
        counts = [matches(n) for n in range(len(names))]
        likely = [n for n, count in enumerate(counts) if 2 * count > max(counts)] or [0]
        if any(not text_at(n).equals(text_at(likely[0])) for n in likely[1:]):
            raise doubt(likely)
        position = likely[0]
    elif names and 0 not in named:  # a first column of ranks may match the ids as well as their own
        first = matches(0)
        rivals = [n for n in range(1, len(names)) if matches(n) >= first > _FEW_IDS]
        if rivals := [n for n in rivals if not text_at(n).equals(text_at(0))]:
            raise doubt([0, *rivals])
    other = "item" if role == "user" else "user"
    if position not in named and other in named_columns(names[position : position + 1], options):
        raise InputError(
            f"{source} should describe {role}s, but its column {shown(names[position])} names "
            f"{other}s. If that column holds the {role}s, name it {role}_id."
        )
    return position
