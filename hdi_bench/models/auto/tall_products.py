"""Products of matrices with very many rows, on several threads.

BLAS's own threads would round differently for each number of cores. These blocks are fixed.
"""

import numpy as np

from hdi_bench.arrays import Array, Floats
from hdi_bench.threads import parallel_map

_BLOCK = 2048


def _blocks(rows: int) -> list[slice]:
    return [slice(start, start + _BLOCK) for start in range(0, rows, _BLOCK)]


def cross_product(left: Floats, right: Floats, threads: int) -> Array:
    """Return `left.T @ right` as float64."""
    blocks = _blocks(len(left))
    total = np.zeros((left.shape[1], right.shape[1]))
    for first in range(0, len(blocks), 16):  # which bounds the memory of the partial sums
        batch = blocks[first : first + 16]
        for part in parallel_map(lambda rows: left[rows].T @ right[rows], batch, threads):
            total += part
    return total


def product(tall: Floats, small: Array, threads: int, out: Floats | None = None) -> Floats:
    """Return `tall @ small` as float32. `out` may be `tall` itself."""
    small = small.astype(np.float32)
    result = np.empty((len(tall), small.shape[1]), np.float32) if out is None else out
    parallel_map(
        lambda rows: np.matmul(tall[rows], small, out=result[rows]), _blocks(len(tall)), threads
    )
    return result
