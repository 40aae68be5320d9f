"""Any scene as smooth cosine pictures with a falling spectrum, plus detail; and what patterns read of it."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from spc._support import seeded
from spc.core.evidence import FEW, FEWEST_READINGS, HARMLESS, HEAVY
from spc.decoders import cosines
from spc.reconstruction.judge.regression import (
    BULK,
    FAR,
    GAUSSIAN,
    ROUNDING,
    Flags,
    Floats,
    Regression,
    median,
)
from spc.reconstruction.shown import Shown

_COARSE, QUICK, _FINE = 10, 64, 256
"""Numbers of cosine pictures: to see coverage, to clear a recording, and to search it."""
_MOST_WORK, _MOST_PIXELS = 6e8, 1 << 26
SPIKY = 10.0
"""The kurtosis beyond which a few numbers outweigh the rest. Speckle has 9."""
_DRAWS = 16
_ENOUGH_TO_COVER = 256
_COVERED = 0.3
"""The share of what random patterns read of the coarsest pictures that others must read."""


class SceneModel:
    """Column 0 of its regression is the detector's offset, and column 1 the scene's mean level."""

    def __init__(self, shown: Shown, modes: int = QUICK) -> None:
        self.shown, self.shape = shown, shown.stacks[0].shape
        self.pixels, count = self.shape[0] * self.shape[1], len(shown)
        useful = self.pixels if count > self.pixels + FEWEST_READINGS else max(count // 2, _COARSE)
        affordable = max(min(int((_MOST_WORK / count) ** 0.5), _MOST_PIXELS // self.pixels), _COARSE)
        self.even_borders: dict[bool, tuple[Floats, Floats]] = {}
        """Those of the patterns and of the other replicates under even light, in full or not, once needed."""
        self.modes = min(modes, useful, affordable, self.pixels)

    def finer(self) -> "SceneModel":
        """Patterns that go from coarse to fine gain nothing by more pictures: each meets its own."""
        finer = SceneModel(self.shown, _FINE)
        return finer if self.exchangeable and not self.shown.solid and finer.modes > self.modes else self

    @cached_property
    def responses(self) -> Floats:
        return np.vstack([cosines.responses(stack, self.modes) for stack in self.shown.stacks])

    @cached_property
    def _coarse(self) -> Floats:
        """What each pattern reads from the coarsest pictures, beyond what all do."""
        return self.responses[:, 1:_COARSE] - self.responses[:, 1:_COARSE].mean(axis=0)

    @cached_property
    def exchangeable(self) -> bool:
        """Whether early and late patterns see coarse pictures equally, as random ones do."""
        if self.sliding:
            return self.whole
        strength = np.vecdot(self._coarse, self._coarse)
        early, _, late = (part.sum() for part in np.array_split(strength, 3))
        is_even = np.sort(strength)[: int(BULK * len(strength))].sum() > strength.sum() / 2
        return bool(is_even and max(early, late) < 3 * min(early, late))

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
        weights = self.shown.stacks[-1][-FEW:].matrix().astype(float)
        squares = np.square(weights - weights.mean())
        return bool(np.mean(squares**2) < SPIKY * squares.mean() ** 2)

    @cached_property
    def all_on(self) -> int | None:
        """The first pattern that lights the whole frame, if it is near the start."""
        found = np.flatnonzero(self.responses[:4, 0] ** 2 > 0.9999 * self.shown.energy[:4] + 1e-99)
        return int(found[0]) if len(found) else None

    @cached_property
    def regression(self) -> Regression:
        shown, table = self.shown, self.responses
        carries = shown.each(lambda stack: stack.carries_offset)
        level = table[:, 0] / (np.abs(table[:, 0]).max() or 1)
        power = cosines.smoothest(self.shape, self.modes).power
        columns = np.column_stack([carries | ~carries.any(), level, table[:, 1:] * np.sqrt(power[1:])])
        terms = np.column_stack([1.0 + shown.paired, shown.energy, self._detail(power[-1])])
        # Drawn scenes give ordered rows and boxes many equal values, which must not pass for a lack of noise.
        finest = ROUNDING if self.dense else HARMLESS if self.exchangeable and not shown.solid else 0.3
        return Regression(columns, 2, terms, GAUSSIAN if self.dense else HEAVY, 1.0 if shown.scan else finest)

    @cached_property
    def expected(self) -> Floats:
        """The relative variance that an ordinary scene gives each value."""
        return self.regression.expected

    def falls(self, deviations: Floats) -> Floats:
        """By how many standard deviations coarse patterns read more than they would in a shuffled order."""
        expected, count = self.expected, deviations.shape[-1]
        sizes = np.abs(deviations)
        sizes = np.log(np.minimum(sizes / (sizes.mean(axis=-1, keepdims=True) + 1e-300), FAR) + 0.5)
        ranks = np.log(expected[:count])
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
        power = cosines.power_at(np.add.outer(down**2, across**2) * (2 * max(self.shape)) ** 2)
        amplitude = np.sqrt(power * (power <= 2 * strongest), dtype=np.float32)
        amplitude[0, 0] = 0
        sensing, total = shown.sensing, np.zeros(len(shown))
        white = np.fft.rfft2(seeded.normal(0, np.arange(self.pixels)).astype(np.float32).reshape(self.shape))
        for draw in range(_DRAWS):
            picture = np.fft.irfft2(np.roll(white, (draw, 3 * draw), (0, 1)) * amplitude, self.shape)
            total += sensing.forward(picture[None])[0] ** 2
        return total / _DRAWS


def covers_frame(shown: Shown, usable: Flags) -> bool:
    """Whether every mixture of the coarsest pictures is read nearly as random patterns would read it."""
    early = np.arange(len(shown)) < _ENOUGH_TO_COVER
    if not (early.all() or shown.stacks[0].orthogonal) and covers_frame(shown[early], usable[early]):
        return True
    model = SceneModel(shown, _COARSE)
    unit = model.responses[usable] / np.sqrt(shown.energy[usable, None] + 1e-99)
    by_chance = len(unit) / model.pixels * (1 - min(model.modes / (len(unit) or 1), BULK) ** 0.5) ** 2
    # A mask spends half its norm on the mean level, and very many readings are no reason to ask for more.
    by_chance = min(by_chance, _COVERED) * (1 - min(median(unit[:, 0] ** 2), BULK))
    return bool(np.linalg.eigvalsh(unit.T @ unit)[0] > _COVERED * by_chance)
