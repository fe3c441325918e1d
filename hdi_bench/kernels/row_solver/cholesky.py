"""Eight small symmetric systems at once, one in each vector lane.

A batch of matrices is a table whose row `i * stride + j` holds entry (i, j) of all eight, for
j <= i. Row `size` of each matrix is its right-hand side. A batch of vectors has a row per entry.
"""

from typing import Any

import numpy as np

from hdi_bench.arrays import Floats
from hdi_bench.kernels.jit.decorators import inline
from hdi_bench.kernels.jit.vectors import broadcast, inverse_root, load, store
from hdi_bench.kernels.row_layout import LANES

SPARE_ROWS = 4
"""The right-hand side, and three rows of zeros that let `factorise` take four at a time."""
# A pivot that shrinks this much is rounding error, and its parameter becomes 0.
_PIVOT_TOLERANCE = np.float32(1e-6)


@inline
def factorise(A: Floats, size: int, stride: int) -> None:
    """Replace A by its Cholesky factor L, with the diagonal inverted, and b by `L^-1 b`."""
    for j in range(size):
        pivot = j * stride + j
        for i in range(j, size + 1, 4):
            r0, r1, r2, r3 = i * stride, (i + 1) * stride, (i + 2) * stride, (i + 3) * stride
            s0, s1 = load(A, r0 + j, 0, LANES), load(A, r1 + j, 0, LANES)
            s2, s3 = load(A, r2 + j, 0, LANES), load(A, r3 + j, 0, LANES)
            for k in range(j):
                shared = load(A, j * stride + k, 0, LANES)
                s0 -= shared * load(A, r0 + k, 0, LANES)
                s1 -= shared * load(A, r1 + k, 0, LANES)
                s2 -= shared * load(A, r2 + k, 0, LANES)
                s3 -= shared * load(A, r3 + k, 0, LANES)
            if i == j:
                store(A, pivot, 0, inverse_root(s0, _PIVOT_TOLERANCE * load(A, pivot, 0, LANES)))
            inverse = load(A, pivot, 0, LANES)
            if i != j:
                store(A, r0 + j, 0, s0 * inverse)
            store(A, r1 + j, 0, s1 * inverse)
            store(A, r2 + j, 0, s2 * inverse)
            store(A, r3 + j, 0, s3 * inverse)


@inline
def back_substitute(L: Floats, size: int, stride: int) -> None:
    """Multiply the right-hand side by `L^-T`."""
    side = size * stride
    for j in range(size - 1, -1, -1):
        x = load(L, side + j, 0, LANES) * load(L, j * stride + j, 0, LANES)
        store(L, side + j, 0, x)
        for k in range(j):
            entry = load(L, j * stride + k, 0, LANES)
            store(L, side + k, 0, load(L, side + k, 0, LANES) - entry * x)


@inline
def quadratic_form(A: Floats, size: int, stride: int, x: Floats) -> Any:
    """Return `x^T A x` for each of the eight systems."""
    result = broadcast(0, LANES)
    for i in range(size):
        own, before = load(x, i, 0, LANES), broadcast(0, LANES)
        for j in range(i):
            before += load(A, i * stride + j, 0, LANES) * load(x, j, 0, LANES)
        result += own * (before + before + own * load(A, i * stride + i, 0, LANES))
    return result
