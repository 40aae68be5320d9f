"""A bit matrix times a float32 vector, by AVX2's byte shuffle: 32 look-ups in a table of 16 at once.

The tables hold bytes, so the 16 sums that four bits can select are rounded to three 7-bit digits, in a unit
that suits their word. That costs about as much accuracy as adding up in float32 does.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import float32, int32, intp, void
from numba.core import cgutils, registry

from spc._support.compiling import njit
from spc.operators.bit_kernels import Floats, Words, intrinsic, tabulate_nibbles

ROWS = 32
"""Rows that `multiply` handles at once."""

_DIGITS, _DIGIT_BITS = 3, 7  # two such digits add up within a byte
_ZERO = 1 << (_DIGITS * _DIGIT_BITS - 1)  # what the digits spell for a sum of 0
_BYTES, _SHORTS = ir.VectorType(ir.IntType(8), ROWS), ir.VectorType(ir.IntType(16), ROWS // 2)
_INTEGERS, _SINGLES = ir.VectorType(ir.IntType(32), ROWS), ir.VectorType(ir.FloatType(), ROWS)


@cache
def available() -> bool:
    """Whether the processor that Numba compiles for has the instruction."""
    *_, features = registry.cpu_target.target_context.codegen().magic_tuple()
    return "+avx2" in features


@njit(cache=True, nogil=True, error_model="numpy")
def multiply(start: int, stop: int, words: Words, x: Floats, off: float, out: Floats) -> None:
    """`bit_kernels.multiply` for blocks of ROWS rows. `out` is padded to whole blocks."""
    sums, digits = np.empty(256, np.float32), np.empty(_DIGITS * 256, np.uint8)
    whole, last_block = words.shape[1] // ROWS * ROWS, np.empty(ROWS, np.uint64)
    for w in range(len(words)):
        largest = tabulate_nibbles(x, 64 * w, off, sums)
        # A power of two keeps whole numbers exact. The last term passes a NaN on.
        unit = float32(math.ldexp(1 / _ZERO, max(math.frexp(1.001 * largest)[1], -100)) + 0 * largest)
        for i in range(256):
            fixed = int32(np.rint(sums[i] / unit)) + _ZERO
            for place in range(_DIGITS):
                digits[256 * place + i] = (fixed >> (_DIGIT_BITS * place)) % (1 << _DIGIT_BITS)
        column = words[w]
        for first in range(ROWS * start, min(ROWS * stop, whole), ROWS):
            _add_block(out, first, column, first, digits, unit)
        if ROWS * stop > whole:
            for i in range(whole, len(column)):
                last_block[i - whole] = column[i]
            _add_block(out, whole, last_block, 0, digits, unit)


@intrinsic
def _add_block(_context: Any, out: Any, _row: Any, column: Any, _first: Any, digits: Any, _unit: Any) -> Any:
    """Add to `out`, from `row` on, `unit` times the sums that ROWS words from `column[first]` on select."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, words, tables = (
            context.make_array(signature.args[i])(context, builder, arguments[i]).data for i in (0, 2, 4)
        )
        columns = _byte_columns(builder, builder.gep(words, [arguments[3]]))
        total = _INTEGERS(-16 * _ZERO)
        for place in range(_DIGITS):
            found = [_look_up(builder, tables, 16 * place + 2 * i, each) for i, each in enumerate(columns)]
            total = builder.add(total, builder.shl(_wide_sum(builder, found), _INTEGERS(_DIGIT_BITS * place)))
        unit = builder.insert_element(_SINGLES(None), arguments[5], cgutils.int32_t(0))
        added = builder.fmul(builder.sitofp(total, _SINGLES), _pick(builder, unit, unit, [0] * ROWS))
        address = builder.bitcast(builder.gep(target, [arguments[1]]), _SINGLES.as_pointer())
        builder.store(builder.fadd(builder.load(address, align=4), added), address, align=4)

    return void(out, intp, column, intp, digits, float32), generate


def _byte_columns(builder: Any, words: Any) -> list[Any]:
    """Eight vectors, the k-th with byte k of each of ROWS words. Four perfect shuffles transpose them."""
    vectors = [_load_halves(builder, words, k, k + 8) for k in range(8)]
    zipped = [half + i + other for half in (0, 16) for i in range(8) for other in (0, ROWS)]
    for _ in range(4):
        vectors = [
            _pick(builder, vectors[k], vectors[k + 4], [i + shift for i in zipped])
            for k in range(4)
            for shift in (0, 8)
        ]
    return vectors


def _look_up(builder: Any, tables: Any, first: int, column: Any) -> Any:
    """For each byte, its high nibble's entry in table `first` plus its low nibble's in the next."""
    kind = ir.FunctionType(_BYTES, [_BYTES, _BYTES])
    shuffle = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx2.pshuf.b")
    nibbles = builder.lshr(column, _BYTES(4)), builder.and_(column, _BYTES(15))
    high, low = (_load_halves(builder, tables, table, table) for table in (first, first + 1))
    return builder.add(builder.call(shuffle, [high, nibbles[0]]), builder.call(shuffle, [low, nibbles[1]]))


def _wide_sum(builder: Any, vectors: list[Any]) -> Any:
    """The sum of byte vectors as integers. Adding neighbours as one short is cheaper than widening each."""
    both = odd = _SHORTS(0)
    for vector in vectors:
        pairs = builder.bitcast(vector, _SHORTS)
        both, odd = builder.add(both, pairs), builder.add(odd, builder.lshr(pairs, _SHORTS(8)))
    even = builder.sub(both, builder.shl(odd, _SHORTS(8)))
    return builder.zext(_pick(builder, even, odd, [i // 2 + i % 2 * 16 for i in range(ROWS)]), _INTEGERS)


def _load_halves(builder: Any, data: Any, lower: int, upper: int) -> Any:
    """A vector made of two of the 16-byte pieces of `data`."""
    pieces = builder.bitcast(data, ir.VectorType(ir.IntType(8), 16).as_pointer())
    left, right = (builder.load(builder.gep(pieces, [cgutils.int32_t(i)]), align=1) for i in (lower, upper))
    return _pick(builder, left, right, list(range(ROWS)))


def _pick(builder: Any, left: Any, right: Any, indices: list[int]) -> Any:
    return builder.shuffle_vector(left, right, _INTEGERS(indices))
