"""A sparse matrix times a dense one, on several threads and with the same bits on any number."""

import numpy as np

from hdi_bench.arrays import Floats, Indices, Offsets
from hdi_bench.kernels.jit.decorators import kernel
from hdi_bench.kernels.jit.vectors import broadcast_wide, load_wide, prefetch, store
from hdi_bench.kernels.row_layout import zero_rows
from hdi_bench.threads import parallel_map

_PANEL = 64  # columns summed together: they fit in registers, and their table in a cache
_AHEAD = 8


@kernel
def _multiply(
    starts: Offsets, others: Indices, weights: Floats, panel: Floats, result: Floats, column: int
) -> None:
    last = len(others) - 1
    for row in range(len(starts) - 1):
        sums = broadcast_wide(0, _PANEL)
        for entry in range(starts[row], starts[row + 1]):
            prefetch(panel, others[np.uint64(min(entry + _AHEAD, last))], _PANEL)
            k = np.uint64(entry)
            sums += weights[k] * load_wide(panel, others[k], 0, _PANEL)
        store(result, row, column, sums)


def sparse_product(
    starts: Offsets, others: Indices, weights: Floats, dense: Floats, threads: int = 1
) -> Floats:
    """Row r of the result is the sum of `weights[k] * dense[others[k]]` from `starts[r]` on."""
    width = dense.shape[1]
    result = zero_rows(len(starts) - 1, -(-width // _PANEL) * _PANEL)

    def multiply(column: int) -> None:
        panel = zero_rows(len(dense), _PANEL)
        panel[:, : width - column] = dense[:, column : column + _PANEL]
        _multiply(starts, others, weights, panel, result, column)

    parallel_map(multiply, range(0, width, _PANEL), threads)
    return result[:, :width]
