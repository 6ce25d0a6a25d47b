"""SIMD operations on the rows of float32 matrices for Numba kernels, 16 lanes wide.

LLVM's auto-vectorized loops spend most of a 100-element row on checks and remainders. These loops
have neither, so matrices must come from `allocate_aligned`. LLVM splits the 16 lanes to fit the
processor's registers.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from graphstore.runtime.array_types import Matrix

LANES = 16
_BYTES = 4 * LANES
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FASTMATH = ("contract", "reassoc", "nsz")
# Numba's own annotations would require kernels to pass the typing context.
_intrinsic: Callable[..., Callable[..., Any]] = intrinsic


def allocate_aligned(rows: int, width: int) -> Matrix:
    """Return zeros with `width` padded to a multiple of `LANES` and cache-line-aligned rows."""
    width += -width % LANES
    buffer = np.zeros(rows * width + LANES, dtype=np.float32)
    start = -buffer.ctypes.data % _BYTES // 4
    return buffer[start : start + rows * width].reshape(rows, width)


@_intrinsic
def dot_rows(typing: Any, left: Any, i: Any, right: Any, j: Any) -> Any:
    """Compute left[i] · right[j]."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = cgutils.alloca_once_value(builder, _VECTOR(None))
        with _emit_row_loop(context, builder, signature, values, 0, 2) as pointers:
            product = builder.fmul(*(builder.load(p, align=4) for p in pointers), flags=_FASTMATH)
            builder.store(builder.fadd(builder.load(total), product, flags=_FASTMATH), total)
        function_type = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        add_lanes = cgutils.get_or_insert_function(builder.module, function_type, name)
        return builder.call(add_lanes, [ir.FloatType()(0), builder.load(total)], fastmath=_FASTMATH)

    return types.float32(left, types.intp, right, types.intp), emit_code


@_intrinsic
def mix_rows(typing: Any, target: Any, i: Any, alpha: Any, source: Any, j: Any, beta: Any) -> Any:
    """Set target[i] = alpha · target[i] + beta · source[j]."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        factors = [_broadcast_scalar(builder, values[position]) for position in (2, 5)]
        with _emit_row_loop(context, builder, signature, values, 0, 3) as pointers:
            terms = (
                builder.fmul(builder.load(pointer, align=4), factor, flags=_FASTMATH)
                for pointer, factor in zip(pointers, factors, strict=True)
            )
            builder.store(builder.fadd(*terms, flags=_FASTMATH), pointers[0], align=4)

    row = (types.intp, types.float32)
    return types.none(target, *row, source, *row), emit_code


@_intrinsic
def copy_signs(typing: Any, target: Any, i: Any, source: Any, j: Any) -> Any:
    """Set target[i] = sign(source[j])."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        with _emit_row_loop(context, builder, signature, values, 0, 2) as pointers:
            lanes = builder.load(pointers[1], align=4)
            sides = (builder.fcmp_ordered(side, lanes, _VECTOR(None)) for side in "><")
            signs = builder.fsub(*(builder.uitofp(side, _VECTOR) for side in sides))
            builder.store(signs, pointers[0], align=4)

    return types.none(target, types.intp, source, types.intp), emit_code


@_intrinsic
def prefetch_row(typing: Any, matrix: Any, i: Any) -> Any:
    """Prefetch matrix[i] into the CPU cache."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        flag = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        fetch = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        is_write, locality, is_data = flag(1), flag(3), flag(1)
        with _emit_row_loop(context, builder, signature, values, 0) as (pointer,):
            address = builder.bitcast(pointer, cgutils.voidptr_t)
            builder.call(fetch, [address, is_write, locality, is_data])

    return types.none(matrix, types.intp), emit_code


@contextmanager
def _emit_row_loop(
    context: Any, builder: Any, signature: Any, values: Any, *positions: int
) -> Iterator[list[Any]]:
    """Emit a loop over matrix rows. Each of `positions` indexes a (matrix, row) argument pair."""
    starts = []
    for position in positions:
        if signature.args[position] != types.float32[:, ::1]:
            raise TypeError(f"{signature.args[position]} is not a C-ordered float32 matrix.")
        matrix = context.make_array(signature.args[position])(context, builder, values[position])
        width = builder.extract_value(matrix.shape, 1)
        start = builder.gep(matrix.data, [builder.mul(values[position + 1], width)])
        starts.append(builder.bitcast(start, _VECTOR.as_pointer()))
    with cgutils.for_range(builder, builder.udiv(width, width.type(LANES))) as loop:
        yield [builder.gep(start, [loop.index]) for start in starts]


def _broadcast_scalar(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
