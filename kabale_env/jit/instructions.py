"""Machine instructions that Numba has no word for. Only compiled code can call them.

LLVM picks the best form that the processor has. Each function takes the types of its arguments,
and returns a signature and the code to emit.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils

from kabale_env.jit import instruction

# Two windows that overlap cover the 52 cards. One vector of 52 lanes makes LLVM abort on AVX2.
_LANES = 32
_WINDOWS = (0, 52 - _LANES)
_BYTES = ir.VectorType(ir.IntType(8), _LANES)
_FLAGS = ir.VectorType(ir.IntType(1), _LANES)
_INDICES = ir.VectorType(ir.IntType(32), _LANES)
_WORD = ir.IntType(64)
_FLOATS = ir.VectorType(ir.FloatType(), 8)
SUM_LANES = 6 * _FLOATS.count  # six sums side by side hide the time that one addition takes


def _pointer(
    context: Any, builder: Any, array_type: Any, array: Any, pointee: Any, start: int = 0
) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [_WORD(start)]), pointee.as_pointer())


@instruction
def count_of(_typing: Any, bits: Any) -> Any:
    """How many bits are set."""
    return numba.int64(numba.int64), lambda _c, builder, _s, values: builder.ctpop(values[0])


@instruction
def lowest_of(_typing: Any, bits: Any) -> Any:
    """The index of the lowest set bit."""

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.false_bit)

    return numba.int64(numba.int64), emit


@instruction
def highest_of(_typing: Any, bits: Any) -> Any:
    """The index of the highest set bit."""

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.sub(_WORD(63), builder.ctlz(values[0], cgutils.false_bit))

    return numba.int64(numba.int64), emit


@instruction
def copy_where(_typing: Any, target: Any, source: Any, bits: Any) -> Any:
    """Of the first 52 bytes, copy those whose bit is set, and zero the others."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        for start in _WINDOWS:
            read = _pointer(context, builder, source, values[1], _BYTES, start)
            written = _pointer(context, builder, target, values[0], _BYTES, start)
            window = builder.trunc(builder.lshr(values[2], _WORD(start)), ir.IntType(_LANES))
            chosen = builder.sext(builder.bitcast(window, _FLAGS), _BYTES)
            builder.store(builder.and_(builder.load(read, align=1), chosen), written, align=1)
        return context.get_dummy_value()

    return numba.void(target, source, numba.int64), emit


@instruction
def bits_of(_typing: Any, source: Any) -> Any:
    """Which of the first 52 bytes are not zero."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        bits = _WORD(0)
        for start in _WINDOWS:
            read = _pointer(context, builder, source, values[0], _BYTES, start)
            flags = builder.icmp_signed("!=", builder.load(read, align=1), _BYTES(None))
            window = builder.zext(builder.bitcast(flags, ir.IntType(_LANES)), _WORD)
            bits = builder.or_(bits, builder.shl(window, _WORD(start)))
        return bits

    return numba.int64(source), emit


@instruction
def interleave(_typing: Any, target: Any, sets: Any) -> Any:
    """Write bit `i` of `sets[j]` as byte `i * len(sets) + j`, for the first 52 bits.

    `sets` is a record's field, whose length is known when compiling.
    """
    (count,) = sets.shape

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        words = ir.VectorType(_BYTES.element, 8 * count)
        read = builder.load(_pointer(context, builder, sets, values[1], words), align=1)
        last = 52 * count - _LANES
        for start in (*range(0, last, _LANES), last):
            places = [divmod(place, count) for place in range(start, start + _LANES)]
            bytes_wanted = _INDICES([8 * word + bit // 8 for bit, word in places])
            bits_wanted = _BYTES([1 << bit % 8 for bit, _ in places])
            found = builder.and_(builder.shuffle_vector(read, read, bytes_wanted), bits_wanted)
            flags = builder.zext(builder.icmp_signed("!=", found, _BYTES(None)), _BYTES)
            written = _pointer(context, builder, target, values[0], _BYTES, start)
            builder.store(flags, written, align=1)
        return context.get_dummy_value()

    return numba.void(target, sets), emit


@instruction
def weighted_sum(_typing: Any, sums: Any, vectors: Any, indices: Any, factors: Any) -> Any:
    """Write the sum of `factors[i] * vectors[indices[i]]` in order. A vector is SUM_LANES floats.

    The sums stay in registers, where Numba would store each one after each term.
    """

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        written = _pointer(context, builder, sums, values[0], _FLOATS)
        read = _pointer(context, builder, vectors, values[1], _FLOATS)
        chosen = context.make_array(indices)(context, builder, values[2])
        scales = context.make_array(factors)(context, builder, values[3])
        parts = range(SUM_LANES // _FLOATS.count)
        totals = [cgutils.alloca_once_value(builder, _FLOATS(None)) for _ in parts]
        with cgutils.for_range(builder, chosen.nitems) as loop:
            index, scale = (
                builder.load(builder.gep(array.data, [loop.index])) for array in (chosen, scales)
            )
            first = builder.gep(read, [builder.mul(builder.sext(index, _WORD), _WORD(len(parts)))])
            factor = _FLOATS(None)
            for lane in range(_FLOATS.count):
                factor = builder.insert_element(factor, scale, _WORD(lane))
            for part, total in enumerate(totals):
                term = builder.fmul(
                    factor, builder.load(builder.gep(first, [_WORD(part)]), align=4)
                )
                builder.store(builder.fadd(builder.load(total), term), total)
        for part, total in enumerate(totals):
            builder.store(builder.load(total), builder.gep(written, [_WORD(part)]), align=4)
        return context.get_dummy_value()

    return numba.void(sums, vectors, indices, factors), emit


@instruction
def fetch_and_add(_typing: Any, counter: Any, amount: Any) -> Any:
    """Atomically add to `counter[0]`, and return its old value."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        word = _pointer(context, builder, counter, values[0], _WORD)
        return builder.atomic_rmw("add", word, values[1], "seq_cst")

    return numba.int64(counter, numba.int64), emit
