"""A whole simulated bench: masks go in, readings come out."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from drivers.bench import optics, scanning, wander
from drivers.bench.edges import Edges
from drivers.bench.electronics import Electronics, Table
from drivers.bench.projection import Projector
from drivers.bench.settings import PRESETS, AnyBench, bench_settings
from spc import scenes
from spc._support import seeded
from spc.core.orientation import as_seen
from spc.core.patterns import Bits, Patterns
from spc.core.rig import Readings
from spc.errors import InputError

_MIRROR_NOISE, _SHOT_NOISE, _READ_NOISE, _WANDER, _FLICKER, _SPIKES, _PHASE = _STREAMS = range(100, 107)


class Bench:
    """Source, scene, mirrors and detector on a virtual clock.

    Each lit mirror adds its own N(0, noise^2), as in the paper. A reading depends on the seed, on its
    exposure's index and on the masks so far, never on how they were batched. A measured `illumination`
    (height, width) takes the place of the settings' beam.
    """

    def __init__(
        self,
        scene: ArrayLike,
        settings: AnyBench = "ideal",
        noise: float = 0.0,
        seed: int = 0,
        illumination: NDArray[np.float64] | None = None,
    ) -> None:
        if not 0 <= noise < np.inf:
            raise InputError(f"noise is a standard deviation, so it cannot be {noise}.")
        self.settings = bench = bench_settings(settings)
        image = as_seen(np.atleast_3d(scenes.as_scene(scene)), bench.orientation)
        height, width, self.channels = image.shape
        self.shape = (height, width)
        self.white = bench.white or optics.white_level(image)
        self.clock = 0.0
        """Virtual seconds at the end of the last exposure."""
        self._noise, self._next, self._ideal = noise, 0, bench == PRESETS["ideal"]
        self._seeds = {use: seeded.stream(seed, use) for use in _STREAMS}
        if max(bench.dead_channels, default=0) >= self.channels:
            raise InputError(f"dead_channels count from 0, and the scene has {self.channels} channel(s).")
        self._electronics = Electronics(bench, self.white, height * width, self.channels)
        self.full_scale = self._electronics.full_scale
        if illumination is None and (bench.falloff or bench.aperture):
            illumination = optics.illumination(self.shape, bench)
        self._illumination, self._known_gamma = illumination, 1.0
        self._look_at(image)

    def _look_at(self, image: NDArray[np.float64]) -> None:
        image = optics.blurred(image, self.settings.blur)
        if self._illumination is not None:
            image = image * self._illumination[..., None]
        if self.settings.electrons and image.min() < 0:
            # The paper's scenes hold negative light, whose shot noise is taken to be that of its magnitude.
            image = np.concatenate([image, np.abs(image)], axis=2)
        self._image = image
        self._projector, self._total = Projector(image), image.sum(axis=(0, 1))
        bench = self.settings
        self._edges = Edges(image) if bench.edge_loss else None
        self._imaged: Callable[[Patterns], Table] | None = None
        if bench.pupil is not None or bench.mask_blur:
            from drivers.bench.imaging import Diffraction, Projection, passed

            model = (
                Projection(image, bench)
                if bench.mask_blur
                else Diffraction(image, bench, self._seeds[_PHASE])
            )
            self._imaged = partial(passed, model)

    def place(self, scene: NDArray[np.float64]) -> None:
        """Put another upright scene of the same shape before the mirrors."""
        image = as_seen(np.atleast_3d(scene), self.settings.orientation)
        self._look_at(np.broadcast_to(image, (*self.shape, self.channels)))

    def expose(self, patterns: Patterns, start: int = 0, gamma: float = 1.0) -> Readings:
        """Show patterns as the exposures from index `start` on. Greys come with this `gamma` undone."""
        self._known_gamma = gamma
        if start == 0:
            self._electronics.rest()
        seconds = self.settings.exposure
        return self._read(
            patterns,
            start,
            seconds * np.arange(start, start + patterns.exposures + 1, dtype=np.float64),
            seconds,
        )

    def show(self, masks: NDArray[np.bool_], seconds: float | None = None) -> Readings:
        """Show masks (count, height, width) for `seconds` each, straight after the last ones."""
        seconds = seconds or self.settings.exposure
        edges = self.clock + seconds * np.arange(len(masks) + 1)
        return self._read(Bits.from_masks(masks), self._next, edges, seconds)

    def _read(self, patterns: Patterns, start: int, edges: NDArray[np.float64], seconds: float) -> Readings:
        """`edges` are the times at which exposures begin, and that at which the last one ends."""
        bench = self.settings
        self._next, self.clock = start + patterns.exposures, float(edges[-1])
        passed, mirrors = self._passed(patterns, start)

        def draws(use: int) -> Table:
            positions = np.arange(start * self.channels, self._next * self.channels)
            return seeded.normal(self._seeds[use], positions).reshape(-1, self.channels)

        mirror_noise = self._noise * np.sqrt(mirrors)[:, None] * draws(_MIRROR_NOISE) if self._noise else 0.0
        if self._ideal:
            return Readings.of(passed + mirror_noise)
        arriving = self._arriving(passed, start, edges[:-1, None] + seconds / 2, seconds)
        light = arriving[:, : self.channels] + mirror_noise
        if bench.electrons:
            per_electron = self.white / (bench.electrons * seconds)
            expected = np.abs(arriving[:, -self.channels :]) / per_electron
            light += per_electron * (optics.counts(expected, draws(_SHOT_NOISE)) - expected)
        noise = bench.read_noise * draws(_READ_NOISE) if bench.read_noise else 0.0
        if bench.spikes:
            positions = np.arange(start * self.channels, self._next * self.channels).reshape(
                -1, self.channels
            )
            noise += bench.spike_size * (
                seeded.uniform(self._seeds[_SPIKES], positions) < bench.spikes / self.channels
            )
        return self._electronics.read(light, noise, start, seconds)

    def _passed(self, patterns: Patterns, start: int) -> tuple[Table, NDArray[np.float64]]:
        """For each exposure, the light that leaves the mirrors for the detector, and how many are lit."""
        bench = self.settings
        if not patterns.binary:
            from drivers.bench.imaging import through_greys

            return through_greys(patterns, self._image, bench, self._known_gamma)
        passed, mirrors = self._projector.light(patterns)
        if patterns.solid and (bench.odd_rows or bench.fly_back):
            parts = scanning.displaced(patterns, bench, start)
            passed = np.sum([share * self._projector.light(boxes)[0] for share, boxes in parts], axis=0)
        elif self._imaged:
            passed = self._imaged(patterns)
        if self._edges:
            passed = passed - bench.edge_loss / 8 * self._edges.light(patterns)
        return passed, mirrors

    def _arriving(self, passed: Table, start: int, times: NDArray[np.float64], seconds: float) -> Table:
        """The mean light on the detector during exposures that are centred on `times`."""
        bench = self.settings
        if bench.contrast:
            passed = passed + (self._total - passed) / bench.contrast
        source = 1 + bench.drift * np.expm1(-times / bench.warm_up)
        phase = 4 * np.pi * bench.mains * times
        if bench.wander:
            source *= 1 + bench.wander * wander.pink(self._seeds[_WANDER], start, self._next)[:, None]
        if bench.coherence and bench.flicker:
            phase += (
                np.sqrt(seconds / bench.coherence)
                * wander.walk(self._seeds[_FLICKER], start, self._next)[:, None]
            )
        swing = bench.flicker * np.sinc(2 * bench.mains * seconds) * np.sin(phase)
        return source * passed + bench.ambient * self.white * (1 + swing)
