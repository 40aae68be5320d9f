"""Any scene as smooth cosine pictures with a falling spectrum, plus detail; and what patterns read of it."""

from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from spc._support import seeded
from spc._support.limits import Shape
from spc.core.patterns import Patterns
from spc.reconstruction.judge.regression import GAUSSIAN, HEAVY, Flags, Floats, Indices, Regression, median
from spc.reconstruction.shown import Shown

_FALL = 2.5
"""The power of photographs falls as about this power of the spatial frequency."""
_COARSE, _QUICK, _FINE = 10, 64, 256
"""Numbers of cosine pictures: to see coverage, to clear a recording, and to search it."""
_MOST_WORK, _CHUNK_PIXELS = 6e8, 1 << 20
_DRAWS, _ENOUGH_TO_COVER = 16, 256
_BY_PRODUCT = 128
"""Up to so many pictures, a product with whole-frame bits is quicker than unpacking them."""


class SceneModel:
    """Column 0 of its regression is the detector's offset, and column 1 the scene's mean level."""

    def __init__(self, shown: Shown, modes: int = _QUICK) -> None:
        self.shown, self.shape = shown, shown.stacks[0].shape
        self.pixels, count = self.shape[0] * self.shape[1], len(shown)
        useful = self.pixels if count > 1.2 * self.pixels else max(count // 2, _COARSE)
        affordable = max(min(int((_MOST_WORK / count) ** 0.5), (1 << 26) // self.pixels), _COARSE)
        self.even_borders: dict[bool, tuple[Floats, Floats]] = {}
        """Those of the patterns and of the other replicates under even light, in full or not, once needed."""
        self.modes = min(modes, useful, affordable, self.pixels)

    def finer(self) -> "SceneModel":
        """Patterns that go from coarse to fine gain nothing by more pictures: each meets its own."""
        finer = SceneModel(self.shown, _FINE)
        return finer if self.exchangeable and not self.shown.solid and finer.modes > self.modes else self

    @cached_property
    def _responses(self) -> Floats:
        return np.vstack([responses(stack, self.modes) for stack in self.shown.stacks])

    @cached_property
    def _coarse(self) -> Floats:
        """What each pattern reads from the coarsest pictures, beyond what all do."""
        return self._responses[:, 1:16] - self._responses[:, 1:16].mean(axis=0)

    @cached_property
    def exchangeable(self) -> bool:
        """Whether early and late patterns see coarse pictures equally, as random ones do."""
        if self.sliding:
            return self.whole
        strength = np.vecdot(self._coarse, self._coarse)
        early, _, late = (part.sum() for part in np.array_split(strength, 3))
        is_even = np.sort(strength)[-len(strength) // 10 :].sum() < strength.sum() / 2
        return bool(is_even and early / 3 < late < 3 * early)

    @cached_property
    def sliding(self) -> bool:
        """Whether each pattern is the last one moved on. Time then runs through the scene, as in a scan."""
        return bool(np.vdot(self._coarse[1:], self._coarse[:-1]) > np.vdot(self._coarse, self._coarse) / 2)

    @cached_property
    def whole(self) -> bool:
        return bool((self.shown.extents[:, 2:] == self.shape).all())

    @cached_property
    def dense(self) -> bool:
        """Whether each pattern weighs many pixels at random, so that what the model lacks acts as noise."""
        if not (self.whole and self.exchangeable):
            return False
        weights = self.shown.stacks[-1][-4:].matrix().astype(float)
        squares = np.square(weights - weights.mean())
        return bool(np.mean(squares**2) < 12 * squares.mean() ** 2 and np.mean(weights != 0) > 0.25)

    @cached_property
    def all_on(self) -> int | None:
        """The first pattern that lights the whole frame, if it is near the start."""
        found = np.flatnonzero(self._responses[:4, 0] ** 2 > 0.9999 * self.shown.energy[:4] + 1e-99)
        return int(found[0]) if len(found) else None

    @cached_property
    def regression(self) -> Regression:
        shown, table = self.shown, self._responses
        carries = shown.each(lambda stack: stack.carries_offset)
        level = table[:, 0] / (np.abs(table[:, 0]).max() or 1)
        *_, power = _cosines(self.shape, self.modes)
        columns = np.column_stack([carries | ~carries.any(), level, table[:, 1:] * np.sqrt(power[1:])])
        terms = np.column_stack([1.0 + shown.paired, shown.energy, self._detail(power[-1])])
        # Drawn scenes give ordered rows and boxes many equal values, which must not pass for a lack of noise.
        finest = 1e-3 if self.dense else 0.02 if self.exchangeable and not shown.solid else 0.3
        return Regression(columns, 2, terms, GAUSSIAN if self.dense else HEAVY, 1.0 if shown.scan else finest)

    @cached_property
    def expected(self) -> Floats:
        """The relative variance that an ordinary scene's detail gives each value."""
        columns = self.regression.columns[:, 2:]
        return np.vecdot(*[columns - np.median(columns, axis=0)] * 2) + self.regression.terms[:, -1]

    def falls(self, deviations: Floats) -> Floats:
        """By how many standard deviations coarse patterns read more than they would in a shuffled order."""
        expected, count = self.expected, deviations.shape[-1]
        sizes = np.abs(deviations)
        sizes = np.log(np.minimum(sizes / (sizes.mean(axis=-1, keepdims=True) + 1e-300), 10) + 0.5)
        ranks = np.log(expected[:count] + 0.3 * median(expected) + 1e-300)
        ranks = (ranks - ranks.mean()) / (ranks.std() + 1e-9)
        return sizes @ ranks / (sizes.std(axis=-1) + 1e-9) / np.sqrt(count)

    @cached_property
    def uniform(self) -> Regression:
        """The same for a scene without any detail."""
        full = self.regression
        return replace(full, columns=full.columns[:, :2], terms=full.terms[:, 1::-1])

    def _detail(self, strongest: float) -> Floats:
        """The variance that detail finer than the cosines gives each value."""
        shown = self.shown
        if self.exchangeable or not self.whole:
            solid = shown.each(lambda stack: stack.solid)
            return strongest * self.modes / self.pixels * shown.energy ** (1 + solid / 2)
        down, across = np.fft.fftfreq(self.shape[0]), np.fft.rfftfreq(self.shape[1])
        power = (np.add.outer(down**2, across**2) * (2 * max(self.shape)) ** 2).clip(1) ** (-_FALL / 2)
        amplitude = np.sqrt(power * (power <= 2 * strongest), dtype=np.float32)
        amplitude[0, 0] = 0
        sensing, total = shown.sensing, np.zeros(len(shown))
        white = np.fft.rfft2(seeded.normal(3, np.arange(self.pixels)).astype(np.float32).reshape(self.shape))
        for draw in range(_DRAWS):
            picture = np.fft.irfft2(np.roll(white, (draw, 3 * draw), (0, 1)) * amplitude, self.shape)
            total += sensing.forward(picture[None])[0] ** 2
        return total / _DRAWS


def covers_frame(shown: Shown, usable: Flags) -> bool:
    """Whether every mixture of the coarsest pictures is read a third as strongly as by random patterns."""
    early = np.arange(len(shown)) < _ENOUGH_TO_COVER
    if not (early.all() or shown.stacks[0].orthogonal) and covers_frame(shown[early], usable[early]):
        return True
    model = SceneModel(shown, _COARSE)
    unit = model._responses[usable] / np.sqrt(shown.energy[usable, None] + 1e-99)
    by_chance = len(unit) / model.pixels * (1 - min(model.modes / (len(unit) or 1), 0.8) ** 0.5) ** 2
    # A mask spends half its norm on the mean level.
    # Beyond a third of the pixels, more readings are no reason to ask for more.
    by_chance = min(by_chance, 1 / 3) * (1 - min(median(unit[:, 0] ** 2), 0.9))
    return bool(np.linalg.eigvalsh(unit.T @ unit)[0] > 0.3 * by_chance)


def responses(stack: Patterns, count: int) -> Floats:
    """Each pattern's value for the smoothest orthonormal cosine pictures, the uniform one first."""
    down, across, rows, columns, _ = _cosines(stack.shape, count)
    top, left, height, width = stack.extents().T
    if stack.solid:
        above, before = (np.insert(each.cumsum(axis=0, dtype=float), 0, 0, 0) for each in (down, across))
        return (above[top + height] - above[top])[:, rows] * (before[left + width] - before[left])[:, columns]
    if stack.orthogonal or (count <= _BY_PRODUCT and (height[0], width[0]) == stack.shape):
        product, step = stack.product(), max(_CHUNK_PIXELS // (len(down) * len(across)), 1)
        parts = (np.s_[first : first + step] for first in range(0, count, step))
        pictures = (down.T[rows[part], :, None] * across.T[columns[part], None] for part in parts)
        return np.concatenate([product.forward(each) for each in pictures], dtype=float).T
    table, step = np.empty((len(stack), count)), max(_CHUNK_PIXELS // int(height[0] * width[0]), 1)
    for start in np.unique(top):
        level = np.flatnonzero(top == start)
        for chosen in np.split(level, range(step, len(level), step)):
            weights = stack[chosen].inner_weights().astype(np.float32)
            vertical = down[start : start + height[0]]
            strips = (weights[:, :, 0] @ vertical)[:, :, None] if width[0] == 1 else vertical.T @ weights
            spans = np.s_[:] if width[0] == len(across) else left[chosen, None] + np.arange(width[0])
            table[chosen] = (strips @ across[spans])[:, rows, columns]
    return table


@lru_cache(maxsize=8)
def _cosines(shape: Shape, count: int) -> tuple[Floats, Floats, Indices, Indices, Floats]:
    """Cosines down and across the frame, which two of them make each picture, and its expected power."""
    vertical, horizontal = (np.arange(min(size, count)) * max(shape) / size for size in shape)
    squares = np.add.outer(vertical**2, horizontal**2).ravel()
    order = np.argsort(squares, kind="stable")[:count]
    rows, columns = np.divmod(order, len(horizontal))
    down, across = (
        np.cos(np.pi / size * np.outer(np.arange(size) + 0.5, np.arange(used.max() + 1)))
        for size, used in zip(shape, (rows, columns), strict=True)
    )
    down, across = ((each / np.linalg.norm(each, axis=0)).astype(np.float32) for each in (down, across))
    return down, across, rows, columns, squares[order].clip(1) ** (-_FALL / 2)
