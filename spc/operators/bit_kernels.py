"""Compiled loops over bit matrices.

A matrix is held as `words[w, i]`: 64 entries of row i, whose eight bytes are in `np.packbits` order.
Words are read as little-endian, as on every platform that Numba supports.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, intp, uint64, void
from numba.core import cgutils
from numba.core.types import Float
from numba.extending import register_jitable
from numpy.typing import NDArray

from spc._support.compiling import njit

Words = NDArray[np.uint64]
Flags = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]

intrinsic: Any = extending.intrinsic  # its stubs do not know that the first argument is dropped

LANES = 16
"""Vectors that `multiply_many` handles at once."""


@intrinsic
def _popcount(_context: Any, _word: Any) -> Any:
    return uint64(uint64), lambda context, builder, signature, arguments: builder.ctpop(*arguments)


@register_jitable
def _slot(word: np.uint64, byte: int) -> np.uint64:
    """Where the sum that one byte of `word` selects is, in a table of 256 entries for each byte."""
    return uint64(256 * byte) + ((word >> uint64(8 * byte)) & uint64(255))


@register_jitable
def tabulate_nibbles(x: Floats, first: int, off: float, sums: Floats) -> float:
    """Fill in the 16 sums that each 4 of 64 entries from `x[first]` on can give, and return a bound on them.

    An entry counts once if its bit is set, and `off` times if not.
    """
    largest = abs(x[first])
    for nibble in range(16):
        i = uint64(first + 4 * nibble)
        a, b, c, d = x[i], x[i + uint64(1)], x[i + uint64(2)], x[i + uint64(3)]
        largest = np.maximum(largest, abs(a) + abs(b) + abs(c) + abs(d))
        for bits in range(16):
            upper = (a if bits & 8 else off * a) + (b if bits & 4 else off * b)
            lower = (c if bits & 2 else off * c) + (d if bits & 1 else off * d)
            sums[16 * nibble + bits] = upper + lower
    return largest


@njit(cache=True, nogil=True, fastmath=True)
def multiply(start: int, stop: int, words: Words, x: Floats, off: float, out: Floats) -> None:
    """Add to out[i], for each entry j of row i, `x[j]` if its bit is set and `off * x[j]` if not.

    Tabulating all 256 sums that a byte can select turns eight multiplications into one look-up.
    """
    table, nibbles = np.empty(8 * 256, out.dtype), np.empty(256, out.dtype)
    sums = out[start:stop]
    for w in range(len(words)):
        tabulate_nibbles(x, 64 * w, off, nibbles)
        for byte in range(8):
            for high in range(16):
                for low in range(16):
                    table[256 * byte + 16 * high + low] = (
                        nibbles[32 * byte + high] + nibbles[32 * byte + 16 + low]
                    )
        column = words[w, start:stop]
        for i in range(len(column)):
            word, total = column[i], sums[i]
            for byte in range(8):
                total += table[_slot(word, byte)]
            sums[i] = total


@intrinsic
def _add_rows(_context: Any, target: Any, row: Any, base: Any, base_row: Any, table: Any, picks: Any) -> Any:
    """`target[row] = base[base_row] + table[picks].sum(axis=0)`, for C arrays that are LANES wide.

    Spelt out as vectors, because LLVM does not vectorise a short loop over arrays that might overlap.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(context.get_value_type(target.dtype), LANES)

        def address(argument: int, index: Any) -> Any:
            array = context.make_array(signature.args[argument])(context, builder, arguments[argument])
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [index])

        total = builder.load(address(2, arguments[3]), align=4)
        for pick in cgutils.unpack_tuple(builder, arguments[5]):
            total = builder.fadd(total, builder.load(address(4, pick), align=4))
        builder.store(total, address(0, arguments[1]), align=4)

    return void(target, intp, base, intp, table, picks), generate


@njit(cache=True, nogil=True)
def multiply_many(start: int, stop: int, words: Words, off: Floats, rise: Floats, out: Floats) -> None:
    """`multiply` for groups of LANES vectors, each served by one look-up.

    `off[g, b]` is what byte b selects when clear, and `rise[g, j]` what setting bit j adds.
    """
    table = np.empty((4 * 256, LANES), out.dtype)
    for group in range(start, stop):
        sums, clear, rises = out[group], off[group], rise[group]
        for half in range(2 * len(words)):
            for byte in range(4):
                first, position = 256 * byte, 4 * half + byte
                for lane in range(LANES):
                    table[first, lane] = clear[position, lane]
                for bit in range(8):
                    for known in range(first, first + (1 << bit)):
                        _add_rows(table, known + (1 << bit), table, known, rises, (8 * position + 7 - bit,))
            for i in range(words.shape[1]):
                word = words[half // 2, i] >> uint64(32 * (half % 2))
                picks = _slot(word, 0), _slot(word, 1), _slot(word, 2), _slot(word, 3)
                _add_rows(sums, i, sums, i, table, picks)


@njit(cache=True, nogil=True)
def count_differences(start: int, stop: int, left: Words, right: Words, out: NDArray[np.float64]) -> None:
    """out[i, j] is the number of bits in which `left[i]` and `right[j]` differ."""
    block = max(1, 16384 // max(1, left.shape[1]))  # rows of `right` that stay in cache together
    for first in range(0, len(right), block):
        for i in range(start, stop):
            for j in range(first, min(first + block, len(right))):
                count = uint64(0)
                for w in range(left.shape[1]):
                    count += _popcount(left[i, w] ^ right[uint64(j), w])
                out[i, j] = count


@register_jitable
def _swap_corners(tile: Words, width: int, mask: int) -> None:
    """In each block of 2 * width words by 2 * width bits, swap the two corners off the diagonal."""
    for block in range(32 // width):
        for k in range(width):
            upper, lower = uint64(2 * width * block + k), uint64(2 * width * block + k + width)
            swapped = ((tile[upper] >> uint64(width)) ^ tile[lower]) & uint64(mask)
            tile[upper] ^= swapped << uint64(width)
            tile[lower] ^= swapped


@njit(cache=True, nogil=True)
def transpose(start: int, stop: int, words: Words, out: Words) -> None:
    """Fill out[start:stop] with the words of the transposed matrix, one 64 x 64 tile at a time."""
    tile = np.empty(64, np.uint64)
    for w in range(len(words)):
        for v in range(start, stop):
            source, target = words[w, 64 * v : 64 * v + 64], out[v, 64 * w : 64 * w + 64]
            if len(source) < 64:
                tile[:] = 0
            # Entry k of a word is its bit k ^ 7, so rows are shuffled alike on the way in and out.
            for k in range(len(source)):
                tile[uint64(k ^ 7)] = source[k]
            _swap_corners(tile, 32, 0x00000000FFFFFFFF)
            _swap_corners(tile, 16, 0x0000FFFF0000FFFF)
            _swap_corners(tile, 8, 0x00FF00FF00FF00FF)
            _swap_corners(tile, 4, 0x0F0F0F0F0F0F0F0F)
            _swap_corners(tile, 2, 0x3333333333333333)
            _swap_corners(tile, 1, 0x5555555555555555)
            for k in range(len(target)):
                target[k] = tile[uint64(k ^ 7)]


def _prefetch(builder: Any, address: Any) -> None:
    """Ask for a cache line early; packing otherwise waits on memory. Any address is safe."""
    arguments = [address, *map(cgutils.int32_t, (0, 3, 1))]  # to read, to keep, as data
    kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), arguments)


@intrinsic
def _matches(_context: Any, row: Any, first: Any, value: Any) -> Any:
    """The word whose bits say which of the 64 entries from `row[first]` on equal `value`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, indices = (ir.VectorType(kind, 64) for kind in (arguments[2].type, ir.IntType(32)))
        data = context.make_array(row)(context, builder, arguments[0]).data
        address = builder.gep(data, [arguments[1]])
        for line in range(0, 8 * value.bitwidth, 64):
            _prefetch(builder, cgutils.pointer_add(builder, address, 2048 + line, cgutils.voidptr_t))
        entries = builder.load(builder.bitcast(address, vector.as_pointer()), align=1)
        single = builder.insert_element(vector(ir.Undefined), arguments[2], ir.IntType(32)(0))
        repeated = builder.shuffle_vector(single, single, indices([0] * 64))
        compare = builder.fcmp_ordered if isinstance(value, Float) else builder.icmp_unsigned
        word = builder.bitcast(compare("==", entries, repeated), ir.IntType(64))
        return builder.bswap(builder.bitreverse(word))

    return uint64(row, intp, row.dtype), generate


@njit(cache=True, nogil=True)
def pack(start: int, stop: int, array: NDArray[Any], levels: NDArray[Any], out: Words, binary: Flags) -> None:
    """Set the bits of out[i] where array[i] is `levels[1]`, and binary[i] if all the rest is `levels[0]`.

    Gives up at the first row that holds any other value.
    """
    off, on = levels[0], levels[1]
    whole = array.shape[1] // 64
    for i in range(start, stop):
        row, strays = array[i], uint64(0)
        for w in range(whole):
            word = _matches(row, 64 * w, on)
            strays |= ~(word | _matches(row, 64 * w, off))
            out[i, w] = word
        for j in range(64 * whole, len(row)):
            out[i, whole] |= uint64(row[j] == on) << uint64(j % 64 ^ 7)
            strays |= uint64(row[j] != on and row[j] != off)
        if strays:
            return
        binary[i] = True
