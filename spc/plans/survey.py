"""What the multilevel patterns read so far say about a scene."""

import numpy as np

from spc.core.measurements import Measurements
from spc.core.patterns import Atoms, Coding
from spc.operators import borders, hadamard
from spc.operators.tiles import Indices
from spc.plans.multilevel import Floats, Levels, rounded

_NEAR = 0.35
"""Atoms whose numbers of stripes differ by less than this in their logarithm tend to be alike in strength."""
_TRUSTED_ROWS = 8.0
"""What its neighbours say of an atom counts as much as this many of its own rows."""
_FAR = 0.003
_RINGS = tuple(borders.rings(2).values())


class Survey:
    """`variance` is the noise of one exposure. Inside, all is in the units of +-1 patterns.

    `lost` is the light that a checkerboard loses at its edges.
    """

    def __init__(self, levels: Levels, coding: Coding, variance: float, lost: float = 0.0) -> None:
        self.levels, self.coding, self.variance = levels, coding, variance
        self._lost, self._borders = lost * (coding == "mask"), np.empty((0, len(_RINGS)))
        self.noise = variance * (2 if coding == "pair" else 4)
        self.numbers, self._values = np.empty(0, np.intp), np.empty(0)

    def __len__(self) -> int:
        return len(self.numbers)

    def add(self, numbers: Indices, values: Floats) -> None:
        self.numbers = np.append(self.numbers, numbers[: len(values)])
        self._values = np.append(self._values, values)
        if self._lost and len(values):
            shown, even = self.patterns(numbers[: len(values)]), np.ones((1, *self.levels.shape))
            lengths = np.column_stack([shown.borders(even, ring)[0] for ring in _RINGS])
            self._borders = np.vstack([self._borders, lengths / (4 * even.size)])

    def patterns(self, numbers: Indices) -> Atoms:
        return self.levels.patterns(numbers, self.coding)

    def measurements(self) -> Measurements:
        sigma = np.full((len(self), 1), np.sqrt(self.noise / (1 if self.coding == "pair" else 4)))
        values = self._values - self._background()[1]
        return Measurements(self.levels.shape, (self.patterns(self.numbers),), values[:, None], noise=sigma)

    def signed(self) -> Floats:
        """A mask reads half the frame's light besides, and the finest atoms read little else."""
        if self.coding == "pair":
            return self._values
        level, edges = self._background()
        return 2 * (self._values - level - edges)

    def _background(self) -> tuple[float, Floats | float]:
        """What a half-lit mask without borders reads, and what each one's edges add to that."""
        weights = (self.numbers > 0) / self.levels.usual_strengths[self.numbers // self.levels.tiles]
        if not self._lost:
            return np.sum(weights * self._values) / (weights.sum() or 1), 0.0
        edges = -self._lost * self._borders[:, 0]
        # The probe gives the loss at nearest neighbours. How far it reaches shows once fine atoms are read.
        columns = np.column_stack([np.ones(len(self)), self._borders * (len(self) > 2 * self.levels.tiles)])
        roots = np.sqrt(weights)
        level, *amounts = np.linalg.lstsq(columns * roots[:, None], (self._values - edges) * roots)[0]
        return level, edges + columns[:, 1:] @ amounts

    def opening(self, total: int) -> Indices:
        """What is still missing of the `total` patterns that suit any photograph.

        If there is room, they include all rows of the tiles' slopes, which show where the detail lies.
        """
        levels = self.levels
        strengths = levels.usual_strengths.copy()
        if total >= 3.5 * levels.tiles:
            strengths[[levels.tile[1] // 2, levels.tile[0] // 2 * levels.tile[1]]] = strengths[0]
        return levels.best(max(total - len(self), 0), strengths, read=self._read())

    def _read(self) -> Indices:
        return np.bincount(self.numbers, minlength=self.levels.atoms * self.levels.tiles)

    def coarse_picture(self, level: float) -> tuple[Floats, float]:
        """From the rows of the tiles' means alone, and its noise. A checkerboard reads about `level`."""
        levels = self.levels
        values = self._values - self._background()[1] - self._lost
        picture = self._tile_means(values if self.coding == "pair" else 2 * (values - level))
        if self.coding == "mask":  # Any error in `level` falls wholly on the first tile.
            likely = picture[0, 1], picture[1, 0], picture[0, 1] + picture[1, 0] - picture[1, 1]
            picture[0, 0] = np.clip(picture[0, 0], min(likely), max(likely))
        return picture, float(np.sqrt(self.noise * levels.tiles) / (levels.shape[0] * levels.shape[1]))

    def _tile_means(self, signed: Floats) -> Floats:
        levels = self.levels
        spectrum = np.zeros(levels.tiles)
        spectrum[levels.rows[0]] = self._averaged(signed)[0]
        sums = hadamard.transform(spectrum).reshape(levels.grid) / levels.tiles
        return sums / levels.sums(np.ones(levels.shape))

    def _averaged(self, values: Floats) -> Floats:
        """Over each pattern's repeats, shaped (atoms, tiles)."""
        read = self._read()
        return (np.bincount(self.numbers, values, len(read)) / read.clip(1)).reshape(self.levels.atoms, -1)

    def _detail(self) -> Floats:
        """Where a tile's side is no power of two, atoms are unbalanced, and read some of the tile's mean."""
        levels, signed = self.levels, self.signed()
        places = (lines // cells for lines, cells in zip(levels.lines, levels.tile, strict=True))
        mosaic = self._tile_means(signed)[np.ix_(*places)]
        return signed - levels.patterns(self.numbers, "pair").product().forward(mosaic[None])[0]

    def following(self, count: int) -> Indices:
        """The patterns that are now worth most."""
        levels, read = self.levels, self._read()
        means = self._averaged(self._detail())
        counts = read.reshape(means.shape)
        noise = self.noise and float(rounded(np.array(self.noise)))
        return levels.best(count, self._strengths(means, counts), noise, read, self._activity(means, counts))

    def _strengths(self, means: Floats, counts: Indices) -> Floats:
        """Each atom's mean square, shrunk towards how far its neighbours are above or below the usual."""
        usual, rows = self.levels.usual_strengths, np.count_nonzero(counts, axis=1)
        noise = self.noise * np.sum((counts > 0) / counts.clip(1), axis=1) / rows.clip(1)
        own = np.sum(means**2, axis=1) / rows.clip(1) - noise
        rows[0] = 0  # The tiles' means hold the level, which says nothing of detail.
        stripes = (np.log(hadamard.sign_changes(cells) + 1.5) for cells in self.levels.tile)
        down, across = (
            np.exp(-((np.subtract.outer(each, each) / _NEAR) ** 2) / 2) + _FAR for each in stripes
        )

        def around(table: Floats) -> Floats:
            return (down @ table.reshape(self.levels.tile) @ across).ravel() + 1e-300

        strengths = usual * (np.sum(rows * np.abs(own)) / (np.sum(rows * usual) or 1) or 1)
        for _ in range(3):
            weights = rows * (strengths / (strengths + noise)) ** 2
            ratios = np.maximum(own, strengths / 10) / usual
            expected = usual * np.exp(around(weights * np.log(ratios)) / around(weights))
            strengths = (weights * ratios * usual + _TRUSTED_ROWS * expected) / (weights + _TRUSTED_ROWS)
        return rounded(strengths)

    def _activity(self, means: Floats, counts: Indices) -> Floats | None:
        """Each tile's share of the detail, from the atoms that have all their rows."""
        whole = 1 + np.flatnonzero(counts[1:].all(axis=1))
        if len(whole) < 2:
            return None
        spectra = np.zeros((self.levels.tiles, len(whole)))
        spectra[self.levels.rows[1]] = means[whole].T / np.sqrt(self.levels.usual_strengths[whole])
        squares = np.sum(hadamard.transform(spectra) ** 2, axis=1)
        return squares / squares.sum() if squares.any() else None
