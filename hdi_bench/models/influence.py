"""How much each of a user's ratings adds to the scores of other items."""

from collections.abc import Callable
from functools import partial

import numpy as np

from hdi_bench.arrays import Array, Floats, Indices
from hdi_bench.kernels.row_layout import BIAS_LANES, RowLayout, Side
from hdi_bench.models.auto.influence import AutoInfluence
from hdi_bench.models.auto.posterior import Posterior
from hdi_bench.models.contract import Scorer
from hdi_bench.models.factors import Factors
from hdi_bench.models.leave_one_out import RowFit
from hdi_bench.models.ranking.ease import ItemWeights
from hdi_bench.models.ranking.history import weights_of
from hdi_bench.models.ranking.two_stage import TwoStage

_TRIED = 5

Influence = Callable[[int, Indices, Floats, Indices], Array]
"""Takes a user, the items that they rated, those ratings or counts, and some listed items.
Returns what each listed item's score loses without each rating, with a row for each rating.
Only the numbers within a column can be compared."""


def influence_of(scorer: Scorer, noise: float, by_rating: bool) -> Influence | None:
    """Return the influence in a scorer whose errors have the variance `noise`, if it is known."""
    if isinstance(scorer, Posterior):
        return AutoInfluence(scorer, by_rating)
    if isinstance(scorer, ItemWeights):
        return partial(_in_item_weights, scorer)
    if isinstance(scorer, TwoStage):
        return _in_two_stages(scorer)
    kept = ("predict", "ranking_scores", "fold_in")
    is_plain = all(getattr(type(scorer), name) is getattr(Factors, name) for name in kept)
    return (
        _in_factors(scorer, noise) if isinstance(scorer, Factors) and is_plain and noise else None
    )


def _in_factors(scorer: Factors, noise: float) -> Influence:
    """Exactly the difference between two calls of `Factors.fold_in`."""
    rank, prior = scorer.item_factors.shape[1], scorer.prior()
    table = RowLayout(rank).table(Side.ITEM, scorer.item_factors, scorer.item_bias)
    rows = table[:, : BIAS_LANES + rank]

    def influence(user: int, rated: Indices, values: Floats, items: Indices) -> Array:
        residuals = values - scorer.mean - rows[rated] @ prior[0]
        fit = RowFit.of(rows[rated], residuals, np.full(len(rated), 1 / noise), prior[1:])
        return np.asarray(fit.losses @ rows[items].T)

    return influence


def _in_item_weights(
    scorer: ItemWeights, user: int, rated: Indices, counts: Floats, items: Indices
) -> Array:
    return np.asarray(weights_of(counts)[:, None] * scorer.item_weights[np.ix_(rated, items)])


def _in_two_stages(scorer: TwoStage) -> Influence:
    """The network has no formula, so the first stage's strongest items are taken away in turn."""
    first_stage, n_items = _in_first_stage(scorer), len(scorer.order)

    def influence(user: int, rated: Indices, counts: Floats, items: Indices) -> Array:
        estimates = first_stage(user, rated, counts, items)
        strongest = np.argsort(-estimates, axis=0, kind="stable")[:_TRIED]
        tried = np.unique(strongest)
        kept = np.arange(len(rated)) != np.append(tried, -1)[:, None]  # the last row keeps all
        columns = np.nonzero(kept)[1]
        starts = np.append(0, np.cumsum(kept.sum(axis=1)))
        histories = scorer.with_other_users(starts, rated[columns], counts[columns])
        scores = histories.ranking_scores(np.arange(len(kept), dtype=np.int32), n_items)[:, items]
        measured, losses = np.zeros((2, *estimates.shape), np.float32)
        measured[tried] = scores[-1] - scores[:-1]
        np.put_along_axis(losses, strongest, np.take_along_axis(measured, strongest, 0), 0)
        return np.asarray(losses)

    return influence


def _in_first_stage(scorer: TwoStage) -> Influence:
    """The regression's weights among the items that it covers, and the cosines for all others."""
    from scipy.sparse import csr_array

    places, head = np.argsort(scorer.order), len(scorer.precisions)
    neighbours = scorer.neighbour_cosines, scorer.neighbour_items, scorer.neighbour_starts
    cosines = csr_array(neighbours, (len(places), len(places)))

    def influence(user: int, rated: Indices, counts: Floats, items: Indices) -> Array:
        rows, columns = places[rated], places[items]
        regressed = np.zeros((len(rows), len(columns)), np.float32)
        covered = scorer.item_weights[np.ix_(rows[rows < head], columns[columns < head])]
        regressed[np.ix_(rows < head, columns < head)] = covered
        has_weights = regressed.max(axis=0) > 0
        if not has_weights.all():
            regressed[:, ~has_weights] = cosines[rows][:, columns[~has_weights]].toarray()
        return np.asarray(weights_of(counts)[:, None] * regressed)

    return influence
