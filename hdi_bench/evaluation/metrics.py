"""Errors of predicted ratings, and the quality of ranked lists."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from hdi_bench.arrays import Flags, Floats, Indices
from hdi_bench.data.ratings import Ratings
from hdi_bench.errors import InputError, suggest

ERRORS = ("rmse", "mae")
RELATIVE_ERRORS = ("nmae", "mre", "npre")
RANKINGS = ("recall", "precision", "ndcg", "hit")
DEFAULT_RANKINGS = ("ndcg@10", "recall@10")
"""What is measured by default where no rating is predicted."""
FAVOURITE = 0.75
"""By default, a favourite is a rating at least this far up the scale."""
_FEWEST_FAVOURITES = 0.05  # of the training ratings
_SAMPLE_SIZE = 20_000


def metric_name(text: str, plugins: Iterable[str] = ()) -> str:
    """Return the spelling of `text` as a built-in metric or one of `plugins`, or raise an error."""
    name, plain = text.lower().replace(" ", ""), [*ERRORS, *RELATIVE_ERRORS, *plugins]
    if name in plain or re.fullmatch(rf"({'|'.join(RANKINGS)})@[1-9]\d{{0,8}}", name):
        return name
    valid = [*plain, *(f"{kind}@10" for kind in RANKINGS)]
    raise InputError(f"unknown metric '{text}'. {suggest(name, valid)}")


def monitor_name(text: str) -> str:
    """Return the spelling of `text` as a metric that validation can follow, or raise an error."""
    name = text.lower().replace(" ", "")
    if name not in ERRORS and "@" not in name:
        raise InputError(
            f"should be 'rmse' or 'mae', or a ranking metric like 'ndcg@10', found {text!r:.60}."
        )
    return metric_name(text)


def list_length(metric: str) -> int:
    """Return K for a ranking metric such as `recall@K`, and zero for an error metric."""
    return int(metric.partition("@")[2] or 0)


def higher_is_better(metric: str) -> bool:
    """Return whether a larger value of the built-in `metric` is the better one."""
    return metric.rpartition("@")[0] in RANKINGS


def errors(predictions: Floats, ratings: Floats) -> dict[str, float]:
    """Return the RMSE and MAE of `predictions` against `ratings`, by name."""
    absolute = np.abs(np.subtract(predictions, ratings, dtype=np.float64))
    mae = float(absolute.mean())
    return {"rmse": float(np.sqrt(np.square(absolute, out=absolute).mean())), "mae": mae}


def relative_errors(predictions: Floats, ratings: Floats) -> dict[str, float | None]:
    """Return NMAE, MRE and NPRE by name. One that these `ratings` do not define is None.

    NMAE needs a mean rating above zero. MRE and NPRE leave out the ratings of zero or below.
    """
    absolute = np.abs(np.subtract(predictions, ratings, dtype=np.float64))
    found: dict[str, float | None] = dict.fromkeys(RELATIVE_ERRORS)
    if (mean := ratings.mean(dtype=np.float64)) > 0:
        found["nmae"] = float(absolute.mean() / mean)
    if (positive := ratings > 0).any():
        relative = absolute[positive] / ratings[positive]
        found["mre"], found["npre"] = np.quantile(relative, [0.5, 0.9]).tolist()
    return found


def interval_quality(low: Floats, high: Floats, ratings: Floats) -> dict[str, float]:
    """Return the share of `ratings` that lie within their bounds, and the bounds' mean distance."""
    return {
        "interval_coverage": float(((low <= ratings) & (ratings <= high)).mean()),
        "interval_width": float((high - low).mean(dtype=np.float64)),
    }


def are_stars(ratings: Ratings) -> bool:
    """Return whether `ratings` are stars: whole or half ones, or spread over the scale like them.

    The scale alone cannot tell, since times that are capped at 5 s have the same one.
    """
    low, high = ratings.scale
    if not (low >= 0 and 4 <= high <= 5):
        return False
    sample = ratings.values[:: len(ratings) // _SAMPLE_SIZE + 1]
    if np.all(sample % 0.5 == 0):
        return True
    lowest, median, highest = np.quantile(sample, [0.01, 0.5, 0.99])
    return bool(median >= 2 and highest - lowest >= 2)


def lowest_favourite(train: Ratings) -> float:
    """Return the lowest rating that counts as relevant by default, given the training ratings.

    It is three quarters up the scale. A long tail leaves almost nothing there, and then it is the
    upper quartile of the ratings, but above the lowest. Every interaction is relevant.
    """
    if train.interactions:
        return 0.0
    low, high = train.scale
    margin = 1e-6 * (high - low)  # 0.8 on a scale of 0.2 to 1 counts, however it was rounded
    on_scale = low + FAVOURITE * (high - low)
    values = train.values
    reached = values[is_favourite(values, on_scale - margin)]
    if are_stars(train) or len(reached) >= _FEWEST_FAVOURITES * len(values):
        return min(float(f"{on_scale:.7g}"), float(reached.min(initial=np.inf)))
    quartile = np.quantile(values, FAVOURITE, method="higher")
    return float(values[(values >= quartile) & (values > values.min())].min(initial=on_scale))


def is_favourite(values: Floats, lowest: float) -> Flags:
    """Return a mask of the `values` that count as relevant, if `lowest` is the least that does."""
    return values >= np.float32(lowest)


def favourites_among(held: Ratings, lowest: float) -> Ratings:
    """Return those of the `held` ratings that a list should contain: from `lowest` up."""
    favourites = held.select(is_favourite(held.values, lowest))
    if favourites.undirected:  # no list holds its own node
        return favourites.select(favourites.users != favourites.items)
    return favourites


def catalogue_coverage(lists: Iterable[tuple[Indices, Indices]], top: int, n_items: int) -> float:
    """Return the share of the `n_items` that is among the first `top` of any of the `lists`."""
    is_shown = np.zeros(n_items + 1, np.bool_)  # the last entry takes the empty places
    for _, items in lists:
        is_shown[items[:, :top]] = True
    return float(is_shown[:-1].mean())


def ranking_quality(
    lists: Iterable[tuple[Indices, Indices]], favourites: Ratings, metrics: Sequence[str]
) -> dict[str, float | None]:
    """Return the ranking `metrics` by name. With no favourites, each is None.

    `lists` holds blocks of (users, their ranked items), and covers each user who has a favourite.
    Recall and precision pool their counts over users (BLS-SVD++, Equation 21); NDCG and the hit
    rate are means over users.
    """
    from hdi_bench.kernels.top_k import find_hits

    if not len(favourites):
        return dict.fromkeys(metrics)
    sums = dict.fromkeys(metrics, 0.0)
    for users, items in lists:
        hits = find_hits(users, items, favourites.user_starts, favourites.items, favourites.n_items)
        for metric in metrics:
            listed = hits[:, : list_length(metric)]
            if metric.startswith("ndcg"):
                discounts = 1 / np.log2(np.arange(2, listed.shape[1] + 2))
                ideal_hits = np.minimum(favourites.user_counts[users], len(discounts))
                gains = (listed * discounts).sum(axis=1)
                sums[metric] += float((gains / np.cumsum(discounts)[ideal_hits - 1]).sum())
            elif metric.startswith("hit"):
                sums[metric] += np.count_nonzero(listed.any(axis=1))
            else:
                sums[metric] += np.count_nonzero(listed)
    n_users = int(np.count_nonzero(favourites.user_counts))

    def denominator(metric: str) -> int:
        list_places = n_users * min(list_length(metric), favourites.n_items)
        kinds = {"recall": len(favourites), "precision": list_places}
        return kinds.get(metric.partition("@")[0], n_users)

    return {metric: float(total / denominator(metric)) for metric, total in sums.items()}
