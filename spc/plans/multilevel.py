"""Which multilevel patterns are worth most, given how strong each atom is in the scene.

The rows of one atom mix it across all tiles. So each is a fair sample of that atom's strength, and a decoder
that knows where the picture is busy needs fewer rows than there are tiles.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from spc._support import seeded
from spc._support.limits import Shape
from spc.core.patterns import Atoms, Coding
from spc.operators import hadamard
from spc.operators.tiles import Indices, Tiling

Floats = NDArray[np.float64]

SIDE = 16
"""Of a tile, in pixels. Smaller tiles tell scales and directions apart too coarsely."""
_MOST_CELLS, _FEWEST_CELLS, _FEWEST_TILES = 32, 4, 8  # along one side, of a tile and of the frame
_FALL = 2.6
"""The power of photographs falls as about this power of the spatial frequency."""
# How the worth of an atom's rows falls once they outnumber its busy tiles. Fitted on training photographs.
_BUSY_SHARE, _DECAY, _ROWS_PER_TILE, _CLEAR = 0.1, 1.1, 1.5, 3.0
_ALIASED = 1e-2
_STEPS_PER_OCTAVE = 16


@dataclass(frozen=True)
class Levels(Tiling):
    """Pattern number `atom * tiles + rank` is that atom's row of that rank in the order of reading.

    blur:  the standard deviation of the optics' own, in pixels, which weakens fine atoms.
    """

    blur: float = 0.0

    @classmethod
    def of(cls, shape: Shape, seed: int, side: float = SIDE, blur: float = 0.0) -> Self:
        side = min(side, max(np.sqrt(shape[0] * shape[1]) / _FEWEST_TILES, _FEWEST_CELLS))
        down, across = (1 << max(round(np.log2(length / side)), 0) for length in shape)
        tall, wide = (
            min(hadamard.next_power_of_two(length) // tiles, _MOST_CELLS)
            for length, tiles in zip(shape, (down, across), strict=True)
        )
        return cls(shape, (down, across), (tall, wide), seed, blur)

    def patterns(self, numbers: Indices, coding: Coding) -> Atoms:
        atoms, ranks = np.divmod(numbers, self.tiles)
        rows = self.rows[np.minimum(atoms, 1), ranks].astype(np.uint32)
        return Atoms(
            self.shape, self.grid, self.tile, self.seed, atoms.astype(np.uint16), rows, coding=coding
        )

    def numbers(self, patterns: Atoms) -> Indices:
        """The inverse of `patterns`."""
        atoms = patterns.atoms.astype(np.intp)
        return atoms * self.tiles + np.argsort(self.rows)[np.minimum(atoms, 1), patterns.rows]

    def sums(self, picture: Floats) -> Floats:
        """Over each tile."""
        for axis, (lines, cells) in enumerate(zip(self.lines, self.tile, strict=True)):
            picture = np.add.reduceat(picture, np.unique(lines // cells, return_index=True)[1], axis)
        return picture

    @cached_property
    def rows(self) -> Indices:
        """In the order of reading: for the tiles' means, and for all other atoms.

        The means go from coarse to fine, a whole grid at a time. The others are a scrambled net, of which
        any prefix tells neighbouring tiles apart and mixes distant ones at random.
        """
        down, across = np.ix_(*map(hadamard.sign_changes, self.grid))
        down, across = down * self.grid[1], across * self.grid[0]
        means = np.lexsort([(down + across).ravel(), np.maximum(down, across).ravel()])
        high, low = (tiles.bit_length() - 1 for tiles in self.grid)
        bits = np.argsort([*range(low), *range(high)], kind="stable")  # by the distance that they tell apart
        ranks, others = np.arange(self.tiles), np.zeros(self.tiles, np.intp)
        for place, bit in enumerate(bits.tolist()):
            flips = seeded.uniform(seeded.stream(self.seed, 0), (1 << place) + ranks % (1 << place)) < 0.5
            others |= ((ranks >> place & 1) ^ flips) << bit
        return np.array([means, others])

    @cached_property
    def usual_strengths(self) -> Floats:
        """The relative mean square of each atom in photographs."""
        frequencies, gains = [], []
        for length, tiles, cells in zip(self.shape, self.grid, self.tile, strict=True):
            gain = np.abs(np.fft.fft(hadamard.transform(np.eye(cells)), 4 * cells)) ** 2
            gain[hadamard.sign_changes(cells) >= length / tiles] *= _ALIASED  # finer than the pixels
            gains.append(gain)
            frequencies.append(np.fft.fftfreq(4 * cells, length / tiles / cells))
        lowest = min(self.grid[0] / self.shape[0], self.grid[1] / self.shape[1]) / 8
        squares = np.add.outer(frequencies[0] ** 2, frequencies[1] ** 2)
        power = (squares + lowest**2) ** (-_FALL / 2) * np.exp(-((2 * np.pi * self.blur) ** 2) * squares)
        strengths = (gains[0] @ power @ gains[1].T).ravel()
        return rounded(strengths / strengths[0])

    def best(
        self,
        count: int,
        strengths: Floats,
        noise: float = 0.0,
        read: Indices | None = None,
        activity: Floats | None = None,
    ) -> Indices:
        """The numbers of up to `count` more patterns, by how much error each should remove.

        This is reverse water-filling. `noise` is the variance of a value, and where it hides finer atoms,
        the coarse ones come again. `read` counts how often each pattern has been already, and `activity`
        is the share of the detail in each tile.
        """
        ranks = np.arange(self.tiles)
        beyond = (1 - ranks / self.tiles) ** 3 if activity is None else np.cumsum(np.sort(activity))[::-1]
        worth = (_BUSY_SHARE + ranks / self.tiles) ** -_DECAY
        worth *= rounded(np.sqrt(beyond[(ranks / _ROWS_PER_TILE).astype(int)] + 1e-3))
        # Where noise hides which tiles are busy, all of an atom's rows are worth the same.
        worths = worth ** (strengths / (strengths + _CLEAR * noise))[:, None]
        variances = worths * (strengths / worths.mean(axis=1))[:, None]
        variances[0] = np.maximum(variances[0], 2 * variances[1:].max(initial=0))  # All else builds on these.
        variances = variances.ravel()
        read = np.zeros(len(variances), np.intp) if read is None else read

        def gains(numbers: Indices, earlier: Indices) -> Floats:
            """The fall in posterior variance from one more reading, after so many `earlier` ones."""
            ratio = noise / variances[numbers]
            return (
                noise / (earlier + ratio) / (earlier + ratio + 1)
                if noise
                else variances[numbers] * (earlier == 0)
            )

        numbers = np.argsort(-gains(np.arange(len(read)), read), kind="stable")[:count]
        earlier = read[numbers]
        if noise:  # Each repeat is worth less than the one before, so they are tried in ever deeper batches.
            last, depth = numbers, 1
            while len(last):
                numbers = np.append(numbers, np.tile(last, depth))
                earlier = np.append(earlier, np.arange(depth, 2 * depth)[:, None] + read[last])
                kept = np.argsort(-gains(numbers, earlier), kind="stable")[:count]
                numbers, earlier, depth = numbers[kept], earlier[kept], 2 * depth
                last = numbers[earlier - read[numbers] == depth - 1]
        return numbers[gains(numbers, earlier) > 0]


def rounded(positive: Floats) -> Floats:
    """To a few percent, so that the last bits of a sum, which may vary with threads, choose nothing."""
    return np.exp2(np.round(np.log2(positive) * _STEPS_PER_OCTAVE) / _STEPS_PER_OCTAVE)
