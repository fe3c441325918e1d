"""One half of a Gibbs sweep. Its cost for each rating is proportional to the rank.

A table here has a line for each lane and a column for each row, and `GROUP` spare columns. A lane
is drawn given all others, for a whole group of rows at once. Rows are independent of each other,
so the number of threads changes no bit.
"""

from typing import Any, NamedTuple

import numpy as np

from hdi_bench.arrays import Floats, Offsets
from hdi_bench.kernels.gibbs.groups import GROUP, Groups
from hdi_bench.kernels.jit.atomics import claim, counters
from hdi_bench.kernels.jit.decorators import borrowing_kernel, inline
from hdi_bench.kernels.jit.randomness import seed_from, stream
from hdi_bench.kernels.jit.vectors import (
    WIDE,
    broadcast_wide,
    gather_columns,
    inverse_root,
    lane,
    load_wide,
    packed,
    second_halves,
    store,
    total,
)
from hdi_bench.kernels.row_layout import LANES, Side, zero_rows
from hdi_bench.threads import on_threads

_BLOCK = 2 * LANES
_NORMALS = np.uint64(2**16)
_ENTRIES_PER_THREAD = 10_000  # fewer are done before another thread has woken
_BATCH = 50_000  # entries
_REUSE = 16  # a batch also has so many for each row of the other side, whose block it must fetch


class Tables(NamedTuple):
    """The state of one side."""

    sample: Floats
    sums: Floats
    """The conditional mean of each draw is added to this."""
    centres: Floats
    """The mean of the prior."""
    strengths: Floats
    """One line: what each row's prior precisions are multiplied by."""
    roots: Floats
    """One line: the square root of each row's weight."""
    blocks: Floats
    """Scratch space: for each `_BLOCK` lanes, the weighted rows and then a row of zeros.

    Two lanes share a float, which halves the traffic. The rounding is far below a draw's noise.
    """
    constant_lane: int

    @classmethod
    def of(cls, count: int, width: int, side: Side) -> "Tables":
        """Return `count` rows of zeros, apart from their constant lane, with weights of one."""
        sample, sums, centres, strengths, roots = (
            zero_rows(lines, count + GROUP) for lines in (width, width, width, 1, 1)
        )
        sample[side.other] = strengths[0] = roots[0] = 1
        blocks = zero_rows(-(-width // _BLOCK) * (count + 1), LANES).reshape(-1, count + 1, LANES)
        return cls(sample, sums, centres, strengths, roots, blocks, int(side.other))


class _Step(NamedTuple):
    lane_precisions: Floats
    noise_precision: np.float32
    overshoot: np.float32
    normals: Floats
    """One line of normal numbers, which the rows read from random places."""
    seed: np.uint64


@inline
def _of_rows(table: Floats, line: int, first: int, is_long: bool) -> Any:
    if is_long:
        return broadcast_wide(table[line, first], GROUP)
    return load_wide(table, line, first, GROUP)


@inline
def _to_rows(table: Floats, line: int, first: int, is_long: bool, values: Any) -> None:
    if is_long:
        table[line, first] = lane(values, 0)
    else:
        store(table, line, first, values)


@inline
def _first_row(groups: Groups, group: int) -> int:
    return group + max(group - groups.long_rows, 0) * (GROUP - 1)


@inline
def _by_row(sums: Any, is_long: bool) -> Any:
    return broadcast_wide(total(sums), GROUP) if is_long else sums


@inline
def _pairs_in(tables: Tables, block: int) -> int:
    return min(_BLOCK, len(tables.sample) - block * _BLOCK) // 2


@borrowing_kernel
def _weigh(tables: Tables, queue: Offsets) -> None:
    sample, blocks = tables.sample, tables.blocks
    while True:
        block = claim(queue, 0)
        if block >= len(blocks):
            return
        for row in range(blocks.shape[1] - 1):
            root = tables.roots[0, row]
            for pair in range(_pairs_in(tables, block)):
                line = np.uint64(block * _BLOCK + 2 * pair)
                first, second = sample[line, row], sample[line + np.uint64(1), row]
                blocks[block, row, pair] = packed(first * root, second * root)


@inline
def _take_residuals(own: Any, other: Any, group: int) -> None:
    """Copy a group's residuals from the other side, which left them weighted by this side."""
    (tables, groups), roots, source = own, other[0].roots[0], other[1].residuals
    start, end, residuals = groups.starts[group], groups.starts[group + 1], groups.residuals
    for entry in range(np.uint64(start), np.uint64(end)):
        residuals[entry] = source[groups.twins[entry]] * roots[np.uint32(groups.others[entry])]
    unweight = 1 / _of_rows(tables.roots, 0, _first_row(groups, group), group < groups.long_rows)
    for entry in range(start, end, GROUP):
        store(residuals, entry, 0, load_wide(residuals, entry, 0, GROUP) * unweight)


@inline
def _moved(residuals: Floats, start: int, entry: int, factors: Any, moves: Any) -> Any:
    """Update a vector of residuals for the `moves` of a pair of lanes, and return it."""
    residual = load_wide(residuals, start, entry, GROUP)
    residual = residual - moves[0] * factors - moves[1] * second_halves(factors)
    store(residuals, start, entry, residual)
    return residual


@inline
def _draw_lane(
    tables: Tables, line: int, first: int, is_long: bool, pull: Any, curvature: Any, step: _Step
) -> Any:
    """Draw a lane, given its log likelihood's slope and curvature, and return how far it moved."""
    if line == tables.constant_lane:
        return broadcast_wide(0, GROUP)
    prior = step.lane_precisions[line] * _of_rows(tables.strengths, 0, first, is_long)
    value = _of_rows(tables.sample, line, first, is_long)
    gap = _of_rows(tables.centres, line, first, is_long) - value
    deviation = inverse_root(curvature + prior, 0)
    to_mean = (pull + prior * gap) * deviation * deviation
    at = np.uint64(line * tables.sample.shape[1] + first)
    at = (at + stream(step.seed, at // _NORMALS)) % _NORMALS
    move = to_mean * step.overshoot + _of_rows(step.normals, 0, at, is_long) * deviation
    sums = _of_rows(tables.sums, line, first, is_long)
    _to_rows(tables.sums, line, first, is_long, sums + value + to_mean)
    _to_rows(tables.sample, line, first, is_long, value + move)
    return move


@inline
def _draw_block(own: Any, group: int, block: int, columns: Floats, step: _Step) -> Any:
    """Draw a block of lanes of a group's rows, and return the rows' sums of squared residuals.

    One pass over the ratings applies the last two lanes' moves, and sums what the next two need.
    """
    tables, groups = own
    first, is_long = _first_row(groups, group), group < groups.long_rows
    start, size = groups.starts[group], groups.starts[group + 1] - groups.starts[group]
    roots, zero = _of_rows(tables.roots, 0, first, is_long), broadcast_wide(0, GROUP)
    weights, moves, moved = roots * roots * step.noise_precision, (zero, zero), 0
    for pair in range(_pairs_in(tables, block)):
        a_residual = b_residual = aa = ab = bb = zero
        for entry in range(0, size, GROUP):
            earlier = load_wide(columns, moved, entry, GROUP)
            residual = _moved(groups.residuals, start, entry, earlier, moves)
            a = load_wide(columns, pair, entry, GROUP)
            b = second_halves(a)
            a_residual, b_residual = a_residual + a * residual, b_residual + b * residual
            aa, ab, bb = aa + a * a, ab + a * b, bb + b * b
        line = block * _BLOCK + 2 * pair
        pull, curvature = weights * _by_row(a_residual, is_long), weights * _by_row(aa, is_long)
        move = _draw_lane(tables, line, first, is_long, pull, curvature, step)
        pull = weights * (_by_row(b_residual, is_long) - move * _by_row(ab, is_long))
        curvature = weights * _by_row(bb, is_long)
        moves = move, _draw_lane(tables, line + 1, first, is_long, pull, curvature, step)
        moved = pair
    squares = zero
    for entry in range(0, size, GROUP):
        earlier = load_wide(columns, moved, entry, GROUP)
        residual = _moved(groups.residuals, start, entry, earlier, moves)
        squares += residual * residual
    return _by_row(squares, is_long)


@borrowing_kernel
def _draw_batches(
    own: Any,
    other: Any,
    step: _Step,
    errors: Floats,
    columns: Floats,
    bounds: Offsets,
    queue: Offsets,
) -> None:
    """A batch takes one block at a time, so that the other side's block stays in the cache."""
    groups, blocks = own[1], other[0].blocks
    while True:
        batch = claim(queue, 0)
        if batch >= len(bounds) - 1:
            return
        for block in range(len(blocks)):
            table = blocks[block]
            for group in range(bounds[batch], bounds[batch + 1]):
                if block == 0:
                    _take_residuals(own, other, group)
                start = groups.starts[group]
                for entry in range(0, groups.starts[group + 1] - start, WIDE):
                    gather_columns(table, groups.others, start + entry, columns, entry)
                squares = _draw_block(own, group, block, columns, step)
                _to_rows(errors, 0, _first_row(groups, group), group < groups.long_rows, squares)


def draw_rows(
    own: tuple[Tables, Groups],
    other: tuple[Tables, Groups],
    lane_precisions: Floats,
    noise_precision: float,
    overrelaxation: float,
    random: np.random.Generator | None,
    threads: int = 1,
) -> Floats:
    """Draw every lane of every `own` row, and return each row's weighted sum of squared residuals.

    The two sides must take turns. `overrelaxation`, from 0 to below 1, is how far a draw is moved
    to the opposite side of its mean (Adler 1981). Without `random`, each lane goes to its mean.
    """
    starts, errors, queue = own[1].starts, np.zeros_like(own[0].roots), counters()
    size, n_others = int(starts[-1]), other[0].blocks.shape[1]
    threads = min(threads, 1 + size // _ENTRIES_PER_THREAD)
    on_threads(threads, _weigh, other[0], counters())
    normals, seed = np.zeros((1, int(_NORMALS) + GROUP), np.float32), np.uint64(0)
    if random is not None:
        random.standard_normal(out=normals, dtype=np.float32)
        normals *= np.float32(np.sqrt(1 - overrelaxation**2))
        seed = seed_from(random)
    overshoot = np.float32(1 + overrelaxation)
    step = _Step(lane_precisions, np.float32(noise_precision), overshoot, normals, seed)
    batches = threads * max(4, size // (threads * max(_REUSE * n_others, _BATCH)))
    bounds = starts.searchsorted(np.linspace(0, size, batches + 1))
    bounds[-1] = len(starts) - 1
    # The lines of `columns` must not lie a multiple of 4 kB apart, or they share cache sets.
    widest = int(np.diff(starts).max()) // 1024 * 1024 + 1024 + 128

    def draw() -> None:
        _draw_batches(own, other, step, errors, zero_rows(LANES, widest), bounds, queue)

    on_threads(threads, draw)
    return errors[0, : own[0].blocks.shape[1] - 1]
