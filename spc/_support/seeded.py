"""Random numbers addressed by position (SplitMix64).

NumPy may change its streams between versions. These never change, and any stretch of one can be
computed without the stretch before it, which is what resuming and batch-independent noise need.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

_GAMMA = np.uint64(0x9E3779B97F4A7C15)


def words(seed: int, positions: ArrayLike) -> NDArray[np.uint64]:
    """The outputs of SplitMix64 from state `seed`, at the given positions (0 is the first)."""
    z = np.array(positions, dtype=np.uint64, ndmin=1)
    z += np.uint64(1)
    z *= _GAMMA
    z += np.uint64(int(seed) % 2**64)
    z ^= z >> np.uint64(30)
    z *= np.uint64(0xBF58476D1CE4E5B9)
    z ^= z >> np.uint64(27)
    z *= np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    return z


def stream(seed: int, purpose: int) -> int:
    """A seed for one purpose, so that users may give the same seed to patterns and noise."""
    return int(words(seed, purpose)[0])


def bit_rows(seed: int, first: int, count: int, length: int) -> NDArray[np.uint8]:
    """Rows `first` to `first + count` of an endless table of fair bits, packed as `np.packbits` does."""
    per_row = -(-length // 64)
    drawn = words(seed, np.arange(first * per_row, (first + count) * per_row, dtype=np.uint64))
    rows = drawn.astype("<u8", copy=False).view(np.uint8).reshape(count, 8 * per_row)
    rows = np.ascontiguousarray(rows[:, : -(-length // 8)])
    rows[:, -1] &= 0xFF << (-length % 8) & 0xFF
    return rows


def permutation(seed: int, length: int) -> NDArray[np.intp]:
    # The outputs of one stream are all distinct, so every sorting algorithm agrees.
    return np.argsort(words(seed, np.arange(length)))


def uniform(seed: int, positions: ArrayLike) -> NDArray[np.float64]:
    """Uniform on the open interval (0, 1)."""
    return ((words(seed, positions) >> np.uint64(12)) + 0.5) * 2.0**-52


def normal(seed: int, positions: ArrayLike) -> NDArray[np.float64]:
    doubled = 2 * np.asarray(positions, dtype=np.uint64)
    radius = np.sqrt(-2 * np.log(uniform(seed, doubled)))
    return radius * np.cos(2 * np.pi * uniform(seed, doubled + np.uint64(1)))
