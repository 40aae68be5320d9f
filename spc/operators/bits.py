"""Matrices of +-1 or 0/1 at one bit an entry."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spc._support.limits import check_size
from spc.errors import InputError
from spc.operators import bit_kernels as kernels
from spc.operators import byte_shuffles
from spc.operators.bit_kernels import LANES, Floats, Words
from spc.operators.threads import share

_FEW_VECTORS = 4
_BLOCK = 128


class BitMatrix:
    """A binary matrix that SciPy's `aslinearoperator` accepts.

    `bits` is shaped (rows, ceil(columns / 8)), as `np.packbits(..., axis=1)` gives it. A set bit is 1; a
    clear bit is -1 if `signed`, and 0 if not. Products keep float32 and otherwise work in float64.
    """

    dtype = np.dtype(np.float32)

    def __init__(self, bits: NDArray[np.uint8], columns: int, signed: bool) -> None:
        width = -(-columns // 8)
        if bits.dtype != np.uint8 or bits.shape[1:] != (width,):
            raise InputError(
                f"{columns} columns pack into uint8 shaped (rows, {width}), not {bits.dtype} {bits.shape}."
            )
        self.shape = (len(bits), columns)
        self.signed = signed
        # Blocks of rows keep the change of layout in cache.
        self._rows = np.empty((-(-width // 8), len(bits)), np.uint64)
        padded = np.zeros((_BLOCK, 8 * len(self._rows)), np.uint8)
        for first in range(0, len(bits), _BLOCK):
            block = padded[: len(bits) - first]
            block[:, :width] = bits[first : first + _BLOCK]
            block[:, width - 1 : width] &= 0xFF << (-columns % 8) & 0xFF
            self._rows[:, first : first + _BLOCK] = block.view(np.uint64).T

    @classmethod
    def recognise(cls, array: NDArray[Any]) -> tuple["BitMatrix", float] | None:
        """If the entries are +-c or 0 and c, the matrix that c times is `array`, and c."""
        if array.flags.f_contiguous and not array.flags.c_contiguous:
            found = cls.recognise(array.T)
            return found and (found[0].T, found[1])
        if array.dtype == bool:
            return cls(np.packbits(array, axis=1), array.shape[1], signed=False), 1.0
        low, high = float(array[0].min()), float(array[0].max())
        if low == high:  # such as the first row of a Hadamard matrix
            low, high = float(array.min()), float(array.max())
        if not (0 < high < np.inf and low in (0, -high)):
            return None
        words = np.zeros((len(array), -(-array.shape[1] // 64)), np.uint64)
        binary = np.zeros(len(array), bool)
        levels = np.array([low, high], array.dtype)
        share(kernels.pack, len(array), array.nbytes // 8, np.ascontiguousarray(array), levels, words, binary)
        if not binary.all():
            return None
        return cls(words.view(np.uint8)[:, : -(-array.shape[1] // 8)], array.shape[1], low < 0), high

    @classmethod
    def _from_columns(cls, words: Words, rows: int, signed: bool) -> "BitMatrix":
        matrix = cls.__new__(cls)
        matrix.shape, matrix.signed, matrix._columns = (rows, words.shape[1]), signed, words
        return matrix

    @cached_property
    def _rows(self) -> Words:
        return _transposed(self._columns, self.shape[0])

    @cached_property
    def _columns(self) -> Words:
        return _transposed(self._rows, self.shape[1])

    @property
    def T(self) -> "BitMatrix":
        return self._from_columns(self._rows, self.shape[1], self.signed)

    def take(self, columns: ArrayLike) -> "BitMatrix":
        """A[:, columns]."""
        return self._from_columns(self._columns.take(np.asarray(columns), axis=1), self.shape[0], self.signed)

    def matvec(self, x: ArrayLike) -> NDArray[Any]:
        return self._product(self._rows, _operand(x, self.shape[1]))

    def rmatvec(self, y: ArrayLike) -> NDArray[Any]:
        return self._product(self._columns, _operand(y, self.shape[0]))

    matmat = matvec
    rmatmat = rmatvec

    def row_gram(self) -> NDArray[np.float64]:
        """A @ A.T, exactly."""
        return self._gram(self._rows, self._rows, self.shape[1])

    def column_gram(
        self, left: ArrayLike | None = None, right: ArrayLike | None = None
    ) -> NDArray[np.float64]:
        """A[:, left].T @ A[:, right], exactly. `left` defaults to every column, and `right` to `left`."""
        chosen = self._columns if left is None else self._columns[:, np.asarray(left)]
        others = chosen if right is None else self._columns[:, np.asarray(right)]
        return self._gram(chosen, others, self.shape[0])

    def _gram(self, left: Words, right: Words, length: int) -> NDArray[np.float64]:
        shape = (left.shape[1], right.shape[1])
        check_size(f"A {shape[0]:,} x {shape[1]:,} Gram matrix", 8 * shape[0] * shape[1])
        left, right = np.ascontiguousarray(left.T), np.ascontiguousarray(right.T)
        gram = np.empty(shape)
        share(kernels.count_differences, len(left), left.size * len(right) // 2, left, right, gram)
        if self.signed:
            gram *= -2
            gram += length
        else:
            gram -= np.bitwise_count(left).sum(axis=1)[:, None]
            gram -= np.bitwise_count(right).sum(axis=1)
            gram *= -0.5
        return gram

    def _product(self, words: Words, x: Floats) -> Floats:
        if x.ndim == 1:
            return self._times_vector(words, x)
        if x.shape[1] > _FEW_VECTORS:
            return self._times_many(words, x)
        out = np.empty((x.shape[1], words.shape[1]), x.dtype)
        for i in range(len(out)):
            out[i] = self._times_vector(words, x[:, i])
        return out.T

    def _times_vector(self, words: Words, x: Floats) -> Floats:
        padded, off = np.zeros(64 * len(words), x.dtype), x.dtype.type(-1 if self.signed else 0)
        padded[: len(x)] = x
        rows = words.shape[1]
        blocks = -(-rows // byte_shuffles.ROWS)
        out = np.zeros(blocks * byte_shuffles.ROWS, x.dtype)
        if x.dtype == np.float32 and byte_shuffles.available():
            share(byte_shuffles.multiply, blocks, 3 * words.size, words, padded, off, out)
        else:
            share(kernels.multiply, rows, 3 * words.size, words, padded, off, out)
        return out[:rows]

    def _times_many(self, words: Words, x: Floats) -> Floats:
        groups = -(-x.shape[1] // LANES)
        padded = np.zeros((groups, 64 * len(words), LANES), x.dtype)
        for group, first in zip(padded, range(0, x.shape[1], LANES), strict=True):
            vectors = x[:, first : first + LANES]
            group[: len(x), : vectors.shape[1]] = vectors
        out = np.zeros((groups, words.shape[1], LANES), x.dtype)
        off = padded.reshape(groups, -1, 8, LANES).sum(axis=2) * -int(self.signed)
        padded *= 1 + int(self.signed)
        share(kernels.multiply_many, groups, 8 * groups * words.size, words, off, padded, out)
        return np.ascontiguousarray(out.swapaxes(0, 1).reshape(words.shape[1], -1)[:, : x.shape[1]])


def _transposed(words: Words, length: int) -> Words:
    out = np.empty((-(-words.shape[1] // 64), length), np.uint64)
    share(kernels.transpose, len(out), 4 * out.size, words, out)
    return out


def _operand(values: ArrayLike, length: int) -> NDArray[Any]:
    array = np.asarray(values)
    if array.ndim not in (1, 2) or len(array) != length or array.dtype.kind == "c":
        raise InputError(f"This product takes {length} real rows, not {array.dtype} shaped {array.shape}.")
    return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
