"""The row solver: every row of one biased factor table, given the other table.

A row's parameters are its bias and then its factors. It is solved as a step from its present value,
which keeps float32 accurate. Rows are independent, so the number of threads changes no bit.
"""

from typing import Any, NamedTuple

import numpy as np

from hdi_bench.arrays import Floats, Indices, Offsets
from hdi_bench.kernels.jit.atomics import claim, counters
from hdi_bench.kernels.jit.decorators import inline, kernel
from hdi_bench.kernels.jit.vectors import broadcast, load, store
from hdi_bench.kernels.row_layout import LANES, Side, zero_rows
from hdi_bench.kernels.row_solver.cholesky import (
    SPARE_ROWS,
    back_substitute,
    factorise,
    quadratic_form,
)
from hdi_bench.kernels.row_solver.gram import CHUNK, entry, sum_gram
from hdi_bench.threads import on_threads

_RATINGS_PER_THREAD = 10_000  # fewer are done before another thread has woken
_RATINGS_PER_CLAIM = 1024


class Evidence(NamedTuple):
    """Row r's ratings are at `starts[r]:starts[r + 1]`."""

    starts: Offsets
    others: Indices
    targets: Floats
    other_rows: Floats
    precisions: Floats
    other_roots: Floats
    """A rating's noise has the precision `precisions[row] * other_roots[other] ** 2`."""


class Prior(NamedTuple):
    """Row r's parameters are normal around `centres[r]`, with `strengths[r] * precision`."""

    centres: Floats
    precision: Floats
    strengths: Floats


@inline
def _into_lane(gram: Floats, bias: int, size: int, stride: int, G: Floats, n: Any) -> None:
    """Copy a Gram matrix to one lane of a batch, with the residual's entries last."""
    spare, side = 1 - bias, size * stride
    G[0, n], G[side, n], G[side + size, n] = gram[bias, bias], gram[1, 0], gram[spare, spare]
    for i in range(1, size):
        G[np.uint64(i * stride), n] = entry(gram, i + 1, bias)
        G[np.uint64(side + i), n] = entry(gram, i + 1, spare)
        for j in range(1, i + 1):
            G[np.uint64(i * stride + j), n] = entry(gram, i + 1, j + 1)


@inline
def _add_prior(
    G: Floats, stride: int, scales: Floats, precision: Floats, gaps: Floats, A: Floats
) -> None:
    weight, strength, size = load(scales, 0, 0, LANES), load(scales, 1, 0, LANES), len(precision)
    for i in range(size):
        pull, side = broadcast(0, LANES), size * stride + i
        for j in range(size):
            pull += load(gaps, j, 0, LANES) * entry(precision, i, j)
        store(A, side, 0, weight * load(G, side, 0, LANES) + strength * pull)
        for j in range(i + 1):
            at = i * stride + j
            store(A, at, 0, weight * load(G, at, 0, LANES) + strength * entry(precision, i, j))


@kernel
def _solve_batches(
    rows: Floats,
    bias: int,
    evidence: Evidence,
    prior: Prior,
    errors: Floats,
    work: Any,
    queue: Offsets,
    claimed: int,
) -> None:
    chunk, gram, G, A, gaps, steps, scales = work
    size = len(prior.precision)
    stride = len(G) // (size + 1)
    first = end = 0
    while True:
        first += LANES
        if first >= end:
            first = claim(queue, 0) * claimed
            end = first + claimed
        if first >= len(rows):
            return
        for row in range(first, min(first + LANES, len(rows))):
            n = np.uint64(row - first)
            sum_gram(rows, row, 1 - bias, evidence, chunk, gram)
            _into_lane(gram, bias, size, stride, G, n)
            scales[0, n], scales[1, n] = evidence.precisions[row], prior.strengths[row]
            for i in range(size):
                own = entry(rows, row, i + 1 if i else bias)
                gaps[np.uint64(i), n] = entry(prior.centres, row, i) - own
        _add_prior(G, stride, scales, prior.precision, gaps, A)
        factorise(A, size, stride)
        back_substitute(A, size, stride)
        for i in range(size):
            store(steps, i, 0, load(A, size * stride + i, 0, LANES))
        store(steps, size, 0, broadcast(-1, LANES))
        store(scales, 2, 0, quadratic_form(G, size + 1, stride, steps))
        for row in range(first, min(first + LANES, len(rows))):
            errors[row] = abs(entry(scales, 2, row - first))
            for i in range(size):
                at = np.uint64(row), np.uint64(i + 1 if i else bias)
                rows[at] += entry(steps, i, row - first)


def solve_rows(
    rows: Floats,
    side: Side,
    evidence: Evidence,
    prior: Prior,
    threads: int = 1,
) -> Floats:
    """Move each row to its conditional mean.

    Returns each row's sum of squared errors there, weighted by `other_roots ** 2`.
    """
    size, width, n_ratings = len(prior.precision), rows.shape[1], len(evidence.others)
    stride = (size + 1) | 1  # odd, so that a column spreads over the cache's sets
    errors, queue = np.empty(len(rows), np.float32), counters()
    claimed = LANES * max(1, _RATINGS_PER_CLAIM * len(rows) // (LANES * max(n_ratings, 1)))

    def solve() -> None:
        batches = (size + 1) * stride, (size + SPARE_ROWS) * stride, size, size + 1, 3
        work = zero_rows(CHUNK, width), zero_rows(width, width)
        work_rows = (*work, *(zero_rows(entries, LANES) for entries in batches))
        _solve_batches(rows, int(side), evidence, prior, errors, work_rows, queue, claimed)

    on_threads(min(threads, 1 + n_ratings // _RATINGS_PER_THREAD), solve)
    return errors
