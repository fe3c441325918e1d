"""Vectors of float32 as values in numba code, and their way to and from a table's rows.

A table is a matrix, or a flat array whose rows are named by their offsets. Every `lanes` or `width`
must be known when compiling (a literal, a global or a closure's): 4, or a multiple of `LANES`.
Nothing is checked unless NUMBA_BOUNDSCHECK is set, and a negative index does not wrap.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from hdi_bench.kernels.jit import llvm
from hdi_bench.kernels.jit.decorators import Call, instruction
from hdi_bench.kernels.jit.llvm import F32, FUSE, I32, I64, Row
from hdi_bench.kernels.row_layout import LANES

WIDE = 2 * LANES
"""The widest registers that CPUs have. On the others, LLVM splits such a piece in two."""


class Vector(types.Type):
    """Held as pieces of `piece` lanes, since LLVM splits a vector of 24 into single floats."""

    def __init__(self, lanes: int, piece: int = LANES) -> None:
        self.lanes, self.piece = lanes, min(lanes, piece)
        self.starts = range(0, lanes, self.piece)
        super().__init__(f"Vector({lanes}, {self.piece})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        pieces = ir.ArrayType(ir.VectorType(F32, vector.piece), len(vector.starts))
        super().__init__(manager, vector, pieces)


def _pieces(call: Call, position: int, like: Vector | None = None) -> list[Any]:
    """An argument's pieces. A scalar is broadcast over as many as `like` has."""
    if like is None or isinstance(call.types[position], Vector):
        return list(cgutils.unpack_tuple(call.builder, call.values[position]))
    piece = llvm.broadcast(call.builder, call.cast(position, types.float32), like.piece)
    return [piece] * len(like.starts)


def _join(call: Call, pieces: Iterable[Any]) -> Any:
    return cgutils.pack_array(call.builder, list(pieces))


def _row(call: Call, table: int) -> Row:
    """The row named by one of a call's arguments and the next."""
    return Row(call, call.types[table], call.values[table], call.cast(table + 1, types.int64))


def _columns(call: Call, vector: Vector) -> list[Any]:
    return [call.builder.add(call.cast(2, types.int64), I64(start)) for start in vector.starts]


def _load(call: Call, vector: Vector) -> Any:
    row = _row(call, 0)
    return _join(call, (row.load(column, vector.piece) for column in _columns(call, vector)))


@instruction(lambda table, row, column, lanes: Vector(lanes.literal_value))
def load(call: Call) -> Any:
    """Return `lanes` values of a row, from `column` on, as a vector."""
    return _load(call, Vector(call.literal(3)))


@instruction(lambda table, row, column, lanes: Vector(lanes.literal_value, WIDE))
def load_wide(call: Call) -> Any:
    """Like `load`, for a multiple of `WIDE` lanes. The result mixes only with wide vectors."""
    return _load(call, Vector(call.literal(3), WIDE))


@instruction(lambda table, row, column, vector: types.void)
def store(call: Call) -> None:
    """Write a vector into a row, from `column` on."""
    row = _row(call, 0)
    for column, piece in zip(_columns(call, call.types[3]), _pieces(call, 3), strict=True):
        row.store(column, piece)


@instruction(lambda table, row, lanes: types.void)
def prefetch(call: Call) -> None:
    """Ask the CPU to fetch a row's first `lanes` values into its cache."""
    _row(call, 0).prefetch(call.literal(2))


@instruction(lambda scalar, lanes: Vector(lanes.literal_value))
def broadcast(call: Call) -> Any:
    """Return a vector that holds `scalar` in every lane."""
    return _join(call, _pieces(call, 0, Vector(call.literal(1))))


@instruction(lambda scalar, lanes: Vector(lanes.literal_value, WIDE))
def broadcast_wide(call: Call) -> Any:
    """Like `broadcast`, for a multiple of `WIDE` lanes."""
    return _join(call, _pieces(call, 0, Vector(call.literal(1), WIDE)))


@instruction(lambda table, indices, first, columns, at: types.void)
def gather_columns(call: Call) -> None:
    """Transpose `WIDE` rows of `LANES` values into `columns[:LANES, at : at + WIDE]`.

    The rows are `table[indices[first : first + WIDE]]`.
    """
    context, builder, rows = call.context, call.builder, []
    indices = context.make_array(call.types[1])(context, builder, call.values[1])
    for offset in range(WIDE):
        position = builder.add(call.cast(2, types.int64), I64(offset))
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, position, indices.nitems)
        index = builder.load(builder.gep(indices.data, [position], inbounds=True))
        table_row = Row(call, call.types[0], call.values[0], builder.zext(index, I64), LANES)
        rows.append(table_row.load(I64(0)))
    for number, column in enumerate(llvm.transpose(builder, rows)):
        target = Row(call, call.types[3], call.values[3], I64(number))
        target.store(call.cast(4, types.int64), column)


@instruction(lambda vector, index: types.float32)
def lane(call: Call) -> Any:
    """Return one lane of a vector."""
    piece, index = divmod(call.literal(1), LANES)
    return call.builder.extract_element(_pieces(call, 0)[piece], I32(index))


@instruction(lambda vector, index, scalar: vector)
def with_lane(call: Call) -> Any:
    """Return the vector with one lane replaced by `scalar`."""
    pieces, (piece, index) = _pieces(call, 0), divmod(call.literal(1), LANES)
    scalar = call.cast(2, types.float32)
    pieces[piece] = call.builder.insert_element(pieces[piece], scalar, I32(index))
    return _join(call, pieces)


@instruction(lambda first, second: types.float32)
def packed(call: Call) -> Any:
    """Return one float that holds two, each to about three digits (bfloat16).

    It can be used as the first as it is. `second_halves` gives the second.
    """
    builder, half = call.builder, I32(0x8000)
    first, second = (builder.bitcast(call.cast(n, types.float32), I32) for n in (0, 1))
    low = builder.lshr(builder.add(second, half), I32(16))
    # The nearest float that ends in those bits. Near zero, rounding must not cross the sign.
    size = builder.add(builder.sub(builder.and_(first, I32(0x7FFFFFFF)), low), half)
    size = builder.select(builder.icmp_signed("<", size, I32(0)), I32(0), size)
    high = builder.or_(builder.and_(size, I32(0x7FFF0000)), builder.and_(first, I32(-(2**31))))
    return builder.bitcast(builder.or_(high, low), F32)


@instruction(lambda vector: vector)
def second_halves(call: Call) -> Any:
    """Return the second number of each lane, which `packed` has made."""
    builder, bits = call.builder, ir.VectorType(I32, call.types[0].piece)
    shifted = (builder.shl(builder.bitcast(piece, bits), bits(16)) for piece in _pieces(call, 0))
    return _join(call, (builder.bitcast(each, ir.VectorType(F32, bits.count)) for each in shifted))


@instruction(lambda vector: vector)
def absolute(call: Call) -> Any:
    """Return the absolute value of each lane."""
    return _join(call, (llvm.maths(call.builder, "fabs", piece) for piece in _pieces(call, 0)))


@instruction(lambda vector, floor: vector)
def at_least(call: Call) -> Any:
    """Return the vector, raised to `floor` in the lanes that are below it. NaN stays."""
    pairs = zip(_pieces(call, 0), _pieces(call, 1, call.types[0]), strict=True)
    below = call.builder.fcmp_ordered
    return _join(call, (call.builder.select(below("<", x, floor), floor, x) for x, floor in pairs))


@instruction(lambda vector, floor: vector)
def inverse_root(call: Call) -> Any:
    """`1 / sqrt(vector)`, and zero in the lanes that do not exceed `floor`."""
    builder, results = call.builder, []
    for piece, floor in zip(_pieces(call, 0), _pieces(call, 1, call.types[0]), strict=True):
        inverse = builder.fdiv(piece.type(1.0), llvm.maths(builder, "sqrt", piece))
        too_small = builder.fcmp_ordered("<=", piece, floor)
        results.append(builder.select(too_small, piece.type(0.0), inverse))
    return _join(call, results)


@instruction(lambda vector: types.float32)
def total(call: Call) -> Any:
    """Return the sum of a vector's lanes."""
    pieces = _pieces(call, 0)
    sums = [llvm.add(call.builder, pieces[start::4]) for start in range(min(4, len(pieces)))]
    return llvm.add_lanes(call.builder, llvm.add(call.builder, sums))


def _products(call: Call, left_row: Any, right_row: Any) -> Any:
    builder = call.builder
    left = Row(call, call.types[0], call.values[0], left_row)
    right = Row(call, call.types[2], call.values[2], right_row)
    return llvm.add_along(
        builder,
        call.literal(4),
        lambda column: builder.fmul(left.load(column), right.load(column), flags=FUSE),
    )


@instruction(lambda left, left_row, right, right_row, width: types.float32)
def dot(call: Call) -> Any:
    """Return the dot product of a row of `left` and a row of `right`."""
    rows = (call.cast(position, types.int64) for position in (1, 3))
    return llvm.add_lanes(call.builder, _products(call, *rows))


@instruction(lambda left, left_rows, right, right_rows, width: Vector(4))
def four_dots(call: Call) -> Any:
    """Four dot products at once. The rows are tuples."""
    kind = types.UniTuple(types.int64, 4)
    rows = (cgutils.unpack_tuple(call.builder, call.cast(position, kind)) for position in (1, 3))
    products = [_products(call, *pair) for pair in zip(*rows, strict=True)]
    return _join(call, [llvm.add_lanes_of_four(call.builder, products)])


@instruction(lambda vector, threshold: types.uint64)
def lanes_at_least(call: Call) -> Any:
    """One bit for each of up to 64 lanes, set where the lane reaches the threshold."""
    builder, vector, bits = call.builder, call.types[0], I64(0)
    pairs = zip(vector.starts, _pieces(call, 0), _pieces(call, 1, vector), strict=True)
    for start, piece, threshold in pairs:
        reached = builder.bitcast(builder.fcmp_ordered(">=", piece, threshold), ir.IntType(LANES))
        bits = builder.or_(bits, builder.shl(builder.zext(reached, I64), I64(start)))
    return bits


def _define(symbol: Callable[..., Any], name: str) -> None:
    """Give vectors an operator. A scalar operand is broadcast over the lanes."""

    @type_callable(symbol)
    def result_type(context: Any) -> Any:
        return lambda left, right: next((k for k in (left, right) if isinstance(k, Vector)), None)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        call = Call(context, builder, signature.args, values)
        pairs = zip(*(_pieces(call, side, signature.return_type) for side in (0, 1)), strict=True)
        return _join(call, (getattr(builder, name)(*pair, flags=FUSE) for pair in pairs))

    for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(symbol, *kinds)(lower)


for _name in ("add", "sub", "mul"):
    _define(getattr(operator, _name), f"f{_name}")
    _define(getattr(operator, f"i{_name}"), f"f{_name}")
_define(operator.truediv, "fdiv")
