"""Fixed masks, shown now and again, from which the offset and the lamp are followed through a run."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.acquisition import probes
from spc.core.patterns import Bits, Patterns
from spc.core.recording import Recording

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

_RECOVERY = 3
"""A slow detector is given up to this many exposures after darkness."""
_FEWEST_REPEATS = 6
_ROUGH = 2.5
"""References that leave a smooth course by this many times their noise do not have one."""
_PLAIN = 4.0
"""A tone swings through 2.8 times its rms."""
_ROUNDING, _CHANCE_TONE = 1e-12, 2e-4
_BRIGHT = 50.0
"""The lamp is followed if its light is this many times the scatter of the dark readings."""


def visit(shape: Shape, lit: int) -> Bits:
    """All off, and then `lit` times a checkerboard, which passes as much light as a plan's masks do."""
    checkerboard = np.add.outer(*map(np.arange, shape)) % 2 == 0
    return Bits.from_masks(np.array([checkerboard & False, checkerboard]))[np.arange(1 + lit).clip(0, 1)]


class Impression(NamedTuple):
    """What a half-lit mask reads, and the parts of that reading's variance."""

    level: float = 0.0
    noise: float = 0.0
    wander: float = 0.0
    hum: float = 0.0


def _beyond_a_tone(series: Floats) -> float:
    """The variance that the best sinusoid leaves, of those with at least about a period in the series."""
    count = len(series)
    angles = np.outer(np.linspace(1.5 * np.pi / count, np.pi, 32 * count, endpoint=False), np.arange(count))
    terms = np.linalg.qr(np.dstack([np.ones_like(angles), np.cos(angles), np.sin(angles)])).Q
    explained = np.sum(np.einsum("t,ftk->fk", series, terms) ** 2, axis=1).max()
    return max(float(np.sum(series**2) - explained), 0) / (count - 4)


@dataclass(frozen=True, eq=False)
class References:
    """The `light` (count, channels) of reference exposures at `positions`, which are half `lit` or dark."""

    positions: Indices
    lit: NDArray[np.bool_]
    light: Floats

    @classmethod
    def none(cls, channels: int) -> Self:
        return cls(np.empty(0, np.intp), np.empty(0, bool), np.empty((0, channels)))

    @classmethod
    def of(cls, recording: Recording, light: Floats) -> Self:
        found = cls.none(light.shape[1])
        for block, span in recording.spans():
            if (
                block.role == "probe"
                and block.patterns.coding == "mask"
                and not probes.has_flash(block.patterns)
            ):
                found = found.with_visit(block.patterns, span.start, light[span])
        return found

    def with_visit(self, shown: Patterns, start: int, light: Floats) -> Self:
        lit, places = shown.energy() > 0, np.arange(len(shown))
        used = (~lit | (places >= min(len(shown) // 2, _RECOVERY))) & np.isfinite(light).all(axis=1)
        return type(self)(
            np.append(self.positions, start + places[used]),
            np.append(self.lit, lit[used]),
            np.vstack([self.light, light[used]]),
        )

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, kept: NDArray[np.bool_]) -> Self:
        return type(self)(self.positions[kept], self.lit[kept], self.light[kept])

    def steadied(
        self, light: Floats, positions: Indices, closely: bool = False, moving: bool = False
    ) -> Floats:
        """The `light` of exposures at `positions`, less the offset, and under the lamp as it was at first.

        A lamp that jumps has no smooth course. It is then followed `closely`, from visit to visit, or else
        left to the judge, who can tell from the readings between visits where it jumped. So is faint drift.
        A `moving` scene changes the light that half-lit masks have in common, and is no reason to scale them.
        """
        dark, lit = self._dark(), self._valid()
        wanted = np.append(lit.positions[:1], positions)
        offset = dark._trend(wanted)
        if not len(lit):
            return light - offset
        lamp = lit._trend(wanted)
        smooth = lit._is_smooth()
        if not (closely or moving or (smooth and lit._is_plain())):
            return light - offset[:1]
        if not smooth:
            lamp = np.column_stack([np.interp(wanted, lit.positions, each) for each in lit.light.T])
        lamp -= offset
        first, change, light = lamp[0], lamp[1:] - lamp[0], light - offset[1:]
        if moving:
            return light - change
        scatter = np.abs(dark.light - dark._trend(dark.positions)).mean(axis=0) if len(dark) else np.inf
        bright = np.abs(first) > np.maximum(2 * np.abs(change).max(axis=0), _BRIGHT * scatter)
        # For half-lit masks, a change of either kind comes to nearly the same.
        return np.where(bright, light / (1 + change / np.where(bright, first, np.inf)), light - change)

    def darkness(self) -> Floats:
        """What each channel reads with all mirrors off; 0 if that is not known."""
        dark = self[np.isfinite(self.light.sum(axis=1))]._dark()
        return dark.light.mean(axis=0) if len(dark) else np.zeros(self.light.shape[1])

    def steps(self) -> Floats:
        """The differences between consecutive half-lit exposures."""
        lit = self._valid()
        return np.diff(lit.light, axis=0)[np.diff(lit.positions) == 1]

    def variance(self) -> Floats | None:
        """Of one half-lit exposure, in each channel."""
        return np.mean(steps**2, axis=0) / 2 if len(steps := self.steps()) >= _FEWEST_REPEATS else None

    def first_impression(self) -> Impression:
        """From one visit, summed over channels.

        Wander is what a straight line leaves beyond white noise, if von Neumann's ratio proves any and no
        tone explains it.
        """
        series = self._valid().light.sum(axis=1)
        if len(series) <= _FEWEST_REPEATS:
            return Impression()
        mean, times = series.mean(), np.arange(len(series)) - (len(series) - 1) / 2
        level = float(mean - self.light[~self.lit].sum())
        left = series - mean - times * np.sum(times * (series - mean)) / np.sum(times**2)
        total, white = np.sum(left**2) / (len(left) - 2), np.mean(np.diff(left) ** 2) / 2
        if total <= (_ROUNDING * mean) ** 2:
            return Impression(level)
        rest = _beyond_a_tone(series - mean)
        if (rest / white) ** ((len(series) - 4) / 2) < _CHANCE_TONE:
            return Impression(level, rest, hum=float(series.var()))
        wanders = total > white * (1 + 3.5 / np.sqrt(len(left)))
        return Impression(level, float(white), float(total - white) * wanders)

    def _is_smooth(self) -> bool:
        if (variance := self.variance()) is None:
            return True
        misfit = np.mean((self.light - self._trend(self.positions)) ** 2, axis=0)
        return bool(misfit.sum() <= np.sum(_ROUGH**2 * variance + 1e-5 * self.light.var(axis=0)))

    def _is_plain(self) -> bool:
        """Whether the course is more than hum could feign, by being sampled now and then."""
        course = self._trend(self.positions)
        return bool(np.ptp(course.sum(axis=1)) > _PLAIN * np.std((self.light - course).sum(axis=1)))

    def _trend(self, wanted: Indices) -> Floats:
        if not len(self):
            return np.zeros((len(wanted), self.light.shape[1]))
        return probes.offset_trend(self.positions, self.light, wanted, spare=int(self.lit.any()))

    def scatter(self) -> Floats:
        """The variance from visit to visit of the half-lit light, in each channel."""
        lit = self._valid()
        visits = np.split(lit.light, np.flatnonzero(np.diff(lit.positions) > 1) + 1)
        return np.var([each.mean(axis=0) for each in visits], axis=0)

    def _valid(self) -> Self:
        return self[self.lit]._without_spikes(self._level())

    def _dark(self) -> Self:
        """Beside half-lit references each visit has only one, and a spike there would shift every value."""
        dark = self[~self.lit]
        return dark._without_spikes(self._level()) if self.lit.any() else dark

    def _level(self) -> float:
        return float(np.abs(np.median(self.light[self.lit].sum(axis=1)))) if self.lit.any() else 0.0

    def _without_spikes(self, level: float) -> Self:
        """Less the readings that stand far out of their neighbours, and by a thousandth of `level`."""
        if len(self) < 4:
            return self
        series = self.light.sum(axis=1)
        usual = np.median(np.lib.stride_tricks.sliding_window_view(np.pad(series, 2, "reflect"), 5), axis=1)
        return self[
            np.abs(series - usual)
            <= 6 * np.quantile(np.abs(np.diff(series)), 0.5, method="lower") + 1e-3 * level
        ]
