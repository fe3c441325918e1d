"""Signs that data which could be read does not mean what it was taken for."""

from collections.abc import Iterator

from hdi_bench.arrays import UNKNOWN
from hdi_bench.data.ratings import Ratings
from hdi_bench.data.read_options import ReadOptions, option, pasted

_NO_ID = ("NULL", "null", "NaN", "nan", "None", "\\N")
_STARS = {form.format(n / 2) for n in range(21) for form in ("{:g}", "{:.1f}")}
_MANY_ROWS = 50
_IF_EVENTS = f"If the rows are clicks, purchases or the like, set {pasted(rating='none')}."


def doubts(ratings: Ratings, options: ReadOptions) -> Iterator[str]:
    """Yield a warning for each sign. A file for a model is read as its own was, and gets none."""
    if not options.precedent.width:
        about = _about_interactions if ratings.interactions else _about_ratings
        yield from about(ratings, options)


def _about_ratings(ratings: Ratings, options: ReadOptions) -> Iterator[str]:
    values = ratings.values
    if len(values) > 1 and values.min() == values.max():
        yield f"every rating is {values[0]:g}, so the data says nothing about taste. {_IF_EVENTS}"
    elif options.rating is None and ratings.reading.repeated_pairs > max(
        len(values) / 4, _MANY_ROWS
    ):
        yield (
            f"many rows repeat a pair, as in a log of events. {_IF_EVENTS} "
            f"If the numbers are quantities, name their column with {option('count')}."
        )


def _about_interactions(ratings: Ratings, options: ReadOptions) -> Iterator[str]:
    for role, ids in {"user": ratings.user_ids, "item": ratings.item_ids}.items():
        for word, index in zip(_NO_ID, ids.find(list(_NO_ID)), strict=True):
            if index != UNKNOWN:
                yield f"'{word}' counts as one {role}. If it means no {role}, remove those rows."
    is_guessed = not (options.has_no_ratings or ratings.reading.precedent.get("names"))
    is_narrow = len(ratings) > _MANY_ROWS and ratings.n_items <= len(_STARS)
    if is_guessed and is_narrow and set(ratings.item_ids.text.to_pylist()) <= _STARS:
        yield (
            f"its two columns are read as a user and an item, but the {ratings.n_items} items look "
            f"like ratings. A column may be missing. If not, set {pasted(rating='none')}."
        )
