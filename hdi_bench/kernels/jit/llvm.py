"""LLVM instructions for float32 vectors. LLVM maps them to whatever the CPU offers."""

from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from hdi_bench.kernels.jit.decorators import Call
from hdi_bench.kernels.row_layout import CACHE_LINE, LANES

F32, I32, I64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)
FUSE = ("contract", "nsz")
_PREFETCH_BYTES = 6 * CACHE_LINE  # along a longer row, the hardware's own prefetcher takes over
_SPAN = 4 * LANES  # enough independent sums to hide latency, few enough to stay in registers


def pick(builder: Any, vector: Any, lanes: range | list[int]) -> Any:
    """Return a vector of the chosen lanes of `vector`."""
    return builder.shuffle_vector(vector, vector, ir.VectorType(I32, len(lanes))(list(lanes)))


def broadcast(builder: Any, scalar: Any, lanes: int = LANES) -> Any:
    """Return a vector that holds `scalar` in every lane."""
    one = builder.insert_element(ir.VectorType(F32, lanes)(ir.Undefined), scalar, I32(0))
    return pick(builder, one, [0] * lanes)


def add(builder: Any, values: list[Any]) -> Any:
    """Return the sum of scalars, or the lane-wise sum of vectors."""
    return reduce(lambda left, right: builder.fadd(left, right, flags=FUSE), values)


def fold(builder: Any, vector: Any, lanes: int) -> Any:
    """Add a vector's pieces into one of `lanes` lanes."""
    starts = range(0, vector.type.count, lanes)
    return add(builder, [pick(builder, vector, range(start, start + lanes)) for start in starts])


def add_lanes(builder: Any, vector: Any) -> Any:
    """Return the sum of a vector's lanes."""
    for lanes in (8, 4, 2, 1):
        if vector.type.count > lanes:
            vector = fold(builder, vector, lanes)
    return builder.extract_element(vector, I32(0))


def add_lanes_of_four(builder: Any, vectors: list[Any]) -> Any:
    """Lane n of the result is the sum of `vectors[n]`: half the shuffles of adding one by one."""
    for low in ((0, 8, 1, 9, 4, 12, 5, 13), (0, 1, 8, 9, 4, 5, 12, 13)):
        masks = [ir.VectorType(I32, LANES)([lane + by for lane in low]) for by in (0, 2)]
        vectors = [
            add(builder, [builder.shuffle_vector(left, right, mask) for mask in masks])
            for left, right in zip(vectors[::2], vectors[1::2], strict=True)
        ]
    return fold(builder, vectors[0], 4)


def transpose(builder: Any, rows: list[Any]) -> list[Any]:
    """Turn sixteen vectors of eight lanes into eight of sixteen. No shuffle crosses the middle."""

    def shuffle(left: Any, right: Any, lanes: list[int]) -> Any:
        return builder.shuffle_vector(left, right, ir.VectorType(I32, len(lanes))(lanes))

    vectors = [shuffle(rows[n], rows[n + LANES], list(range(16))) for n in range(LANES)]
    pairs = [(0, 16, 1, 17, 4, 20, 5, 21), (2, 18, 3, 19, 6, 22, 7, 23)]
    fours = [(0, 1, 16, 17, 4, 5, 20, 21), (2, 3, 18, 19, 6, 7, 22, 23)]
    eights = [(0, 1, 2, 3, 16, 17, 18, 19), (4, 5, 6, 7, 20, 21, 22, 23)]
    for masks in (pairs, fours, eights):
        vectors = [
            shuffle(left, right, [*mask, *(lane + LANES for lane in mask)])
            for mask in masks
            for left, right in zip(vectors[::2], vectors[1::2], strict=True)
        ]
    return [vectors[n] for n in (0, 2, 1, 3, 4, 6, 5, 7)]


def maths(builder: Any, name: str, *operands: Any) -> Any:
    """Call one of LLVM's maths intrinsics on scalars or vectors."""
    kind = operands[0].type
    suffix = f"v{kind.count}f32" if isinstance(kind, ir.VectorType) else "f32"
    signature = ir.FunctionType(kind, [kind] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, operands, fastmath=FUSE)


class Row:
    """A row of a contiguous float32 matrix, or all that follows an offset in a flat array.

    A matrix's `width`, if it is known when compiling, saves a multiplication.
    """

    def __init__(self, call: Call, kind: Any, table: Any, index: Any, width: int = 0) -> None:
        if (kind.dtype, kind.layout) != (types.float32, "C"):
            raise TypeError(f"rows need a contiguous float32 array, not {kind}")
        self.context, self.builder = call.context, call.builder
        array = self.context.make_array(kind)(self.context, self.builder, table)
        shape = cgutils.unpack_tuple(self.builder, array.shape)
        self._check(index, shape[0])
        if kind.ndim == 1:
            offset, self.width = index, self.builder.sub(shape[0], index)
        else:
            self.width = I64(width) if width else shape[1]
            offset = self.builder.mul(index, self.width)
        self.start = self.builder.gep(array.data, [offset], inbounds=True)

    def _check(self, index: Any, size: Any) -> None:
        if self.context.enable_boundscheck:
            cgutils.do_boundscheck(self.context, self.builder, index, size)

    def _pointer(self, column: Any, lanes: int | None) -> Any:
        self._check(column, self.width)
        self._check(self.builder.add(column, I64((lanes or 1) - 1)), self.width)
        address = self.builder.gep(self.start, [column], inbounds=True)
        kind = ir.VectorType(F32, lanes) if lanes else F32
        return self.builder.bitcast(address, kind.as_pointer())

    def load(self, column: Any, lanes: int | None = LANES) -> Any:
        """A vector, or a scalar if `lanes` is None."""
        return self.builder.load(self._pointer(column, lanes), align=4)

    def store(self, column: Any, value: Any) -> None:
        """Store a vector or a scalar at `column`."""
        lanes = value.type.count if isinstance(value.type, ir.VectorType) else None
        self.builder.store(value, self._pointer(column, lanes), align=4)

    def prefetch(self, lanes: int) -> None:
        """Ask the CPU to fetch the row's first `lanes` values into its cache."""
        start = self.builder.bitcast(self.start, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [start.type, I32, I32, I32])
        hint = cgutils.get_or_insert_function(self.builder.module, kind, "llvm.prefetch.p0")
        for offset in range(0, min(4 * lanes, _PREFETCH_BYTES), CACHE_LINE):
            address = self.builder.gep(start, [I64(offset)])
            self.builder.call(hint, [address, I32(0), I32(3), I32(1)])


def each_span(builder: Any, width: int, emit: Callable[[list[Any]], None]) -> None:
    """Call `emit(columns)` along a row, a few vectors at a time. End columns are constants."""
    last = (width - 1) // _SPAN * _SPAN
    if last:
        emit([I64(column) for column in range(0, _SPAN, LANES)])
    if last > _SPAN:
        with cgutils.for_range_slice(builder, I64(_SPAN), I64(last), I64(_SPAN)) as (start, _):
            emit([builder.add(start, I64(column)) for column in range(0, _SPAN, LANES)])
    emit([I64(column) for column in range(last, width, LANES)])


def add_along(builder: Any, width: int, emit: Callable[[Any], Any]) -> Any:
    """The sum of the vectors that `emit(column)` gives along a row."""
    if width <= _SPAN:
        return add(builder, [emit(I64(column)) for column in range(0, width, LANES)])
    zero = ir.VectorType(F32, LANES)(None)
    sums = [cgutils.alloca_once_value(builder, zero) for _ in range(_SPAN // LANES)]

    def accumulate(columns: list[Any]) -> None:
        for partial, column in zip(sums, columns, strict=False):
            builder.store(add(builder, [builder.load(partial), emit(column)]), partial)

    each_span(builder, width, accumulate)
    return add(builder, [builder.load(partial) for partial in sums])
