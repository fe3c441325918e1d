"""Finding a pattern that the chain has missed, and starting it again from there.

With few ratings in each row, factors near zero and a prior that holds them there confirm each
other, even if the ratings have no noise. Alternating least squares with a weak prior is not held.
"""

from dataclasses import replace

import numpy as np

from hdi_bench.arrays import Floats
from hdi_bench.kernels.dot_products import dot_pairs
from hdi_bench.kernels.row_layout import BIAS_LANES, LANES, RowLayout, Side, as_rows
from hdi_bench.models.auto.average import Average
from hdi_bench.models.auto.increment import Belief, moved_rows
from hdi_bench.models.auto.priors import FACTOR_SPREAD
from hdi_bench.models.solver_input import RowRatings

_LAYOUT = RowLayout(LANES - BIAS_LANES)
_SWEEPS = 16
_PRECISION = 5.0
_LEAST_CORRELATION = 0.2  # with the held-out errors. Ratings of films reach about 0.05
_LEAST_Z_SCORE = 4


def add_missed_pattern(average: Average, seen: RowRatings, held: RowRatings) -> bool:
    """Look for factors in the errors on `seen`, and return whether the `held` ratings show them.

    If so, they replace the chain's weakest factors, and it must observe and burn in again.
    """
    chain = average.chain
    means = [as_rows(sums.mean(average.rounds)) for sums in (average.users, average.items)]
    errors = replace(seen, targets=seen.targets - _products(means, seen))
    beliefs, random = [], chain.task.random("missed pattern")
    for side, own in zip(Side, (chain.users, chain.items), strict=True):
        start = random.normal(0, FACTOR_SPREAD, (len(own.counts), _LAYOUT.rank))
        rows, centres = _LAYOUT.table(side, start), _LAYOUT.table(side, np.zeros_like(start))
        precisions = np.full(LANES, _PRECISION, np.float32)
        # Rows whose ratings are all held out must still take part, so that they go to zero.
        beliefs.append(Belief(rows, centres, own.counts + 1, np.ones_like(own.counts), precisions))
    found = moved_rows(beliefs, errors, _SWEEPS, chain.task)
    if not _agree(_products(found, held), held.targets - _products(means, held)):
        return False
    for own, rows in zip((chain.users, chain.items), found, strict=True):
        own.sample[:, -_LAYOUT.rank :] = rows[:, _LAYOUT.factors]
    return True


def _products(rows: list[Floats], pairs: RowRatings) -> Floats:
    return dot_pairs(rows[Side.USER], rows[Side.ITEM], pairs.rows, pairs.others)


def _agree(predicted: Floats, errors: Floats) -> bool:
    """The z-score keeps a few large errors from deciding."""
    products = predicted * errors
    sizes = np.linalg.norm(predicted) * np.linalg.norm(errors)
    least = max(_LEAST_CORRELATION * sizes, _LEAST_Z_SCORE * np.linalg.norm(products))
    return bool(products.sum() > least)
