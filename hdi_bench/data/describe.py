"""A summary of a dataset and of how it was read."""

import numpy as np

from hdi_bench.arrays import Floats, Offsets
from hdi_bench.data.catalogue.recognition import recognise
from hdi_bench.data.ids import Ids
from hdi_bench.data.ratings import Ratings
from hdi_bench.data.reader.table import listed, shown

FEW_RATINGS = 5


def describe(ratings: Ratings) -> dict[str, str]:
    """Return facts about `ratings` by name, in the order to show them."""
    reading, values = ratings.reading, ratings.values
    known = None if ratings.interactions else recognise(ratings)
    found, mean = f"{values.min():g} to {values.max():g}", values.mean(dtype=np.float64)
    if declared := ratings.declared_scale:
        found = f"{declared[0]:g} to {declared[1]:g} (found {found})"
    facts = {
        "name": f"{ratings.name} (synthetic data)" if ratings.synthetic else ratings.name,
        "recognised as": f"{known.name}: {known.credit}" if known else "",
        "format": reading.form,
        "columns": reading.columns,
        "skipped lines": reading.skipped,
        "left out": "\n".join(reading.changes),
        "first rows": "\n".join(listed(row) for row in reading.first_rows),
        "undirected": f"yes; {reading.mirrors_added:,} mirrors were added"
        if ratings.undirected
        else "",
        "added up": f"{reading.added_up:,} rows repeat a pair" if reading.added_up else "",
        ratings.noun: f"{len(ratings):,}",
        "users": _ids(ratings.user_ids),
        "items": _ids(ratings.item_ids),
        "density": f"{100 * len(ratings) / (ratings.n_users * ratings.n_items):.3g}%",
        "counts" if ratings.interactions else "scale": found,
        "mean count" if ratings.interactions else "mean rating": f"{mean:.4g}",
        "histogram": _histogram(values),
        f"{ratings.noun} per user": _counts(ratings.user_counts, "users"),
        f"{ratings.noun} per item": _counts(ratings.item_counts, "items"),
        "times": _times(ratings),
        "digest": ratings.digest[:16],
    }
    return {name: fact for name, fact in facts.items() if fact}


def _ids(ids: Ids) -> str:
    return f"{len(ids):,} ({shown(ids.text[0])} to {shown(ids.text[-1])})"


def _histogram(values: Floats) -> str:
    """A bar for each value. Many values go into ten ranges, each with the values that it holds."""
    distinct, counts = np.unique(values, return_counts=True)
    bins = np.arange(len(distinct))
    if len(distinct) > 12:
        bins = np.digitize(distinct, np.linspace(distinct[0], distinct[-1], 11)[1:-1])
    totals, lines = np.bincount(bins, counts), []
    for number in np.unique(bins):
        ends = dict.fromkeys(f"{end:.4g}" for end in distinct[bins == number][[0, -1]])
        bar = "#" * int(np.ceil(30 * totals[number] / totals.max()))
        lines.append(f"{' to '.join(ends):18} {totals[number]:11,.0f} {bar}")
    return "\n".join(lines)


def _counts(counts: Offsets, what: str) -> str:
    few = np.count_nonzero(counts < FEW_RATINGS)
    return (
        f"{counts.min():,} to {counts.max():,}, median {np.median(counts):,g}; "
        f"{few:,} {what} ({few / len(counts):.0%}) have fewer than {FEW_RATINGS}"
    )


def _times(ratings: Ratings) -> str:
    if ratings.times is None:
        problem = ratings.reading.time_problem
        return f"not usable: {problem}" if problem else "none"
    first, last = (np.datetime64(int(t), "s") for t in (ratings.times.min(), ratings.times.max()))
    return f"{first} to {last} UTC"
