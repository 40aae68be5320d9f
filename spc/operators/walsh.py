"""Chosen rows and columns of a Sylvester-Hadamard matrix, applied by the fast transform."""

import numpy as np
from numba import uint64
from numba.extending import register_jitable
from numpy.typing import NDArray

from spc._support.compiling import njit
from spc.operators.hadamard import Basis
from spc.operators.sensing import Floats

Indices = NDArray[np.uint32]


class WalshRows:
    """The +-1 weights that `rows` of `basis` give to the pixels. Products keep their operand's precision."""

    def __init__(self, basis: Basis, rows: Indices) -> None:
        self._size = basis.size
        self._run = min(basis.size, 64 if basis.size.bit_length() % 2 else 128)
        self._columns, self._rows = basis.columns, np.array(rows, np.uint32)
        # Dealing moves the low bits of each index to the top.
        self._dealt_columns, self._dealt_rows = (
            (each & (self._run - 1)) * (basis.size // self._run) + each // self._run
            for each in (self._columns, self._rows)
        )

    def forward(self, images: Floats) -> Floats:
        return self._product(images.reshape(len(images), -1), self._columns, self._dealt_rows)

    def adjoint(self, values: Floats) -> Floats:
        return self._product(values, self._rows, self._dealt_columns)

    def _product(self, vectors: Floats, sources: Indices, targets: Indices) -> Floats:
        out = np.empty((len(vectors), len(targets)), vectors.dtype)
        work = np.empty((2, self._size), vectors.dtype)
        _spread_transform_pick(np.ascontiguousarray(vectors), sources, targets, self._run, work, out)
        return out


@njit(cache=True, nogil=True)
def _spread_transform_pick(
    vectors: Floats, sources: Indices, targets: Indices, run: int, work: Floats, out: Floats
) -> None:
    """Transform the high bits of the index in place, and the bits within a `run` by dealing them out."""
    size = work.shape[1]
    for channel in range(len(vectors)):
        now, then = work[0], work[1]
        now[:] = 0
        for i in range(len(sources)):
            now[sources[i]] += vectors[channel, i]
        stride = run
        while stride < size:
            _combine_in_place(now, stride)
            stride *= 4
        left = run
        while left > 1:
            left //= _deal(now, then, left)
            now, then = then, now
        for i in range(len(targets)):
            out[channel, i] = now[targets[i]]


@register_jitable
def _butterfly(a: float, b: float, c: float, d: float) -> tuple[float, float, float, float]:
    return (a + b) + (c + d), (a - b) + (c - d), (a + b) - (c + d), (a - b) - (c - d)


@register_jitable
def _quarters(values: Floats, length: int) -> tuple[Floats, Floats, Floats, Floats]:
    return (
        values[:length],
        values[length : 2 * length],
        values[2 * length : 3 * length],
        values[3 * length : 4 * length],
    )


@register_jitable
def _combine_in_place(values: Floats, stride: int) -> None:
    for start in range(0, len(values), 4 * stride):
        a, b, c, d = _quarters(values[start:], stride)
        for i in range(stride):
            a[i], b[i], c[i], d[i] = _butterfly(a[i], b[i], c[i], d[i])


@register_jitable
def _deal(values: Floats, out: Floats, left: int) -> int:
    """Combine each 4 neighbours (2 if only 2 are `left`) into far-apart places, and return how many.

    Unlike a short stride, this makes one long loop. Unsigned indices let the compiler vectorise it.
    """
    if left == 2:
        sums, differences = out[: len(out) // 2], out[len(out) // 2 :]
        for i in range(len(sums)):
            even, odd = values[uint64(2 * i)], values[uint64(2 * i + 1)]
            sums[i], differences[i] = even + odd, even - odd
        return 2
    a, b, c, d = _quarters(out, len(out) // 4)
    for i in range(len(a)):
        j = uint64(4 * i)
        a[i], b[i], c[i], d[i] = _butterfly(
            values[j], values[j + uint64(1)], values[j + uint64(2)], values[j + uint64(3)]
        )
    return 4
