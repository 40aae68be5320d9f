"""Benches on which a mask's light is no plain sum over its mirrors: coherent light, and projectors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.ndimage import gaussian_filter

from drivers.bench.settings import BenchSettings
from spc._support import seeded
from spc.core.patterns import Patterns

Doubles = NDArray[np.float64]
_CHUNK_PIXELS = 1 << 20
_PHASE_SCALE = 4.0
"""The scene's phase varies smoothly over this many mirrors."""


class Diffraction:
    """The far field of square mirrors in coherent light, as much of it as falls on a round detector."""

    def __init__(self, image: Doubles, bench: BenchSettings, seed: int) -> None:
        assert bench.pupil is not None
        shape = image.shape[:2]
        phase = gaussian_filter(seeded.normal(seed, np.arange(np.prod(shape))).reshape(shape), _PHASE_SCALE)
        phase = bench.phase * (phase - phase.mean()) / (phase.std() or 1)
        self._fields = np.moveaxis(np.sqrt(np.abs(image)) * np.exp(1j * phase)[..., None], 2, 0)
        # With a dark margin as wide as the frame, the sum over frequencies is their integral.
        self._size = [fft.next_fast_len(2 * side) for side in shape]
        orders = np.arange(-np.ceil(bench.pupil), np.ceil(bench.pupil) + 1)[:, None]
        down, across = (fft.fftfreq(side) + orders for side in self._size)
        self._collected = np.zeros(self._size)
        for vertical in down:
            for horizontal in across:
                inside = np.add.outer(vertical**2, horizontal**2) <= bench.pupil**2
                self._collected += inside * np.outer(np.sinc(vertical), np.sinc(horizontal)) ** 2
        self._collected /= self._collected.size

    def __call__(self, masks: NDArray[np.bool_]) -> Doubles:
        spectra = (fft.fft2(masks * field, self._size) for field in self._fields)
        return np.column_stack(
            [np.einsum("kij,ij->k", each.real**2 + each.imag**2, self._collected) for each in spectra]
        )


class Projection:
    """A projector that softens each mask, and only then turns its grey levels into light."""

    def __init__(self, image: Doubles, bench: BenchSettings) -> None:
        self._image, self._blur, self._gamma = image, bench.mask_blur, bench.gamma

    def __call__(self, masks: NDArray[Any]) -> Doubles:
        light = gaussian_filter(masks.astype(float), (0, self._blur, self._blur)).clip(0) ** self._gamma
        return np.einsum("kij,ijc->kc", light, self._image)


def passed(optics: Diffraction | Projection, patterns: Patterns) -> Doubles:
    """The light of each exposure, shaped (exposures, channels)."""
    step = max(_CHUNK_PIXELS // (patterns.shape[0] * patterns.shape[1]), 1)
    return np.vstack(
        [optics(patterns[first : first + step].masks()) for first in range(0, max(len(patterns), 1), step)]
    )


def through_greys(
    patterns: Patterns, image: Doubles, bench: BenchSettings, undone: float
) -> tuple[Doubles, Doubles]:
    """The same for greys whose gamma was taken to be `undone`, and the mirrors' worth that each lights."""
    if not bench.grey:
        patterns.masks()  # Which refuses.
    step, parts = max(_CHUNK_PIXELS // image[..., 0].size, 1), []
    with_count = np.dstack([image, np.ones(image.shape[:2])])
    for first in range(0, max(len(patterns), 1), step):
        parts.append(Projection(with_count, bench)(patterns[first : first + step].light() ** (1 / undone)))
    return np.vstack(parts)[:, :-1], np.vstack(parts)[:, -1]
