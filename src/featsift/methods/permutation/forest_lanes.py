"""Bit operations on the vectors of `featsift.runtime.lanes`, for the forest kernels.

Numba's cache does not notice edits here, so delete `__pycache__` after changing this file.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from featsift.runtime.lanes import LANES


def _binary(instruction: str) -> Any:
    def operation(typing: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda _, builder, signature, args: getattr(builder, instruction)(*args)

    return intrinsic(operation)


both, either, differ = _binary("and_"), _binary("or_"), _binary("xor")
shift_up, shift_down = _binary("shl"), _binary("lshr")


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start to bring the value at a flat offset into the cache, without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        # For reading, into the second-level cache, as data.
        operands = [builder.bitcast(start, cgutils.voidptr_t), *map(cgutils.int32_t, (0, 2, 1))]
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, operands)

    return types.void(array, types.intp), emit


@intrinsic
def bits_at_most(typing: Any, values: Any, limits: Any) -> Any:
    """An integer whose bit i says whether lane i is at most its limit. NaN is not."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *args), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(values, limits), emit


@intrinsic
def count_bits(typing: Any, value: Any) -> Any:
    """How many bits of an integer are on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return value(value), emit
