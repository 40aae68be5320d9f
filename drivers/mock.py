"""A simulated rig."""

import hashlib
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from math import hypot

import numpy as np
from numpy.typing import ArrayLike, NDArray

from drivers.bench.model import Bench
from drivers.bench.settings import PRESETS, AnyBench, bench_settings
from spc import scenes
from spc._support.arguments import expect
from spc.core.labels import labelled
from spc.core.recording import Recording
from spc.core.rig import SATURATED, Batch, Readings, Rig, RigInfo

_PART_SECONDS = 0.02


class MockRig(Rig):
    """0/1 mirrors in front of `scene`. Each lit mirror adds its own N(0, noise^2), as in the paper.

    `bench` adds the flaws of real hardware: "lab", "harsh", "laser", "projector", or as in
    `{"preset": "lab", "lag": 2}`.
    A measured `illumination` (height, width) takes the place of its beam.
    `wavelengths` are those of the scene's channels, in nanometres, or `times` in seconds.
    In `real_time`, each exposure takes as long as on the bench.
    """

    simulated = True

    def __init__(
        self,
        scene: ArrayLike,
        noise: float = 0.0,
        seed: int = 0,
        bench: AnyBench = "ideal",
        illumination: NDArray[np.float64] | None = None,
        *,
        wavelengths: ArrayLike | None = None,
        times: ArrayLike | None = None,
        pixel_size: float | str | None = None,
        real_time: bool = False,
    ) -> None:
        self._scene = image = scenes.as_scene(scene)
        self._elapsed, self.real_time = 0.0, real_time
        self.bench = model = Bench(image, bench, noise, seed, illumination)
        setup = f"scene {_digest(image.tobytes())}, noise {float(noise)}, seed {seed}"
        self.info = RigInfo(_name(model), model.shape, model.channels, setup, model.full_scale)
        self.info = labelled(replace(self.info, grey=model.settings.grey), wavelengths, times, pixel_size)

    @property
    def true_scene(self) -> NDArray[np.float64] | None:
        """A capture keeps it beside the recording, for the report to compare with."""
        return self._scene

    def expose(self, batch: Batch) -> Iterator[Readings]:
        began, seconds = time.monotonic(), self._bench_seconds(batch)
        self._elapsed += seconds
        readings = self.bench.expose(batch.patterns, batch.start, batch.gamma)
        if not self.real_time:
            yield readings
            return
        step = int(len(readings) * _PART_SECONDS / seconds) + 1
        for start in range(0, len(readings), step):
            due = began + seconds * min((start + step) / len(readings), 1)
            time.sleep(max(due - time.monotonic(), 0))
            yield readings[start : start + step]

    def _bench_seconds(self, batch: Batch) -> float:
        return batch.patterns.exposures * self.bench.settings.exposure

    def virtual_seconds(self) -> float:
        """The seconds that all exposures so far would have taken on the bench."""
        return self._elapsed

    def rehearsal(self, recording: Recording) -> str:
        """What to expect on the bench, once this rig has captured `recording` and nothing else."""
        expect(recording, Recording)
        clipped = np.count_nonzero(recording.raw.flags & SATURATED)
        duration = f"{self._elapsed:.3g} s" if self._elapsed < 120 else f"{self._elapsed / 60:,.0f} min"
        if self.info.full_scale is None:
            return f"On the bench this would take about {duration}. Where its detector clips is not known."
        used = np.abs(recording.raw.values).max(initial=0) / self.info.full_scale
        verdict = (
            f"{clipped:,} of {recording.exposures:,} exposures would clip"
            if clipped
            else f"reach {used:.0%} of full scale"
        )
        return f"On the bench this would take about {duration}, and {verdict}."

    def stage(self, step: str) -> None:
        """Do what `calibration.calibrate` asks of a person: swap the scene, and at last put it back."""
        upright_shape = (self._scene.shape[0], self._scene.shape[1])
        letter = scenes.letter_f(upright_shape)
        cards = {"blocked": np.zeros(upright_shape), "white": np.ones(upright_shape), "target": letter}
        if step == "edge":
            heights = upright_shape[0] / 2 + 0.09 * (np.arange(upright_shape[1]) - upright_shape[1] / 2)
            cards[step] = scenes.through_a_lens(heights, upright_shape[0], (1, 0), 0)
        self.bench.place(self.bench.white * cards[step] if step in cards else self._scene)


def noisy_mock(scene: ArrayLike, noise_model: str, noise: float, seed: int, bench: str = "ideal") -> MockRig:
    """A mock on the preset `bench`, with more `noise`.

    That is the standard deviation for each lit "mirror" or each "exposure", or else the "photons" that one
    white pixel sends in an exposure.
    """
    preset = replace(bench_settings(bench), white=1)
    if noise_model == "mirror":
        return MockRig(scene, noise, seed, preset)
    if noise_model == "photons":
        return MockRig(scene, seed=seed, bench=replace(preset, electrons=noise / preset.exposure))
    return MockRig(scene, seed=seed, bench=replace(preset, read_noise=hypot(noise, preset.read_noise)))


def _name(model: Bench) -> str:
    """The same for every scene and seed that one calibration holds for."""
    bench = replace(model.settings, white=None)
    # Only the effects that are on, so that a name outlasts a release that adds others.
    changes = str(
        {key: value for key, value in asdict(bench).items() if value != getattr(PRESETS["ideal"], key)}
    )
    preset = next((name for name, known in PRESETS.items() if known == bench), _digest(changes.encode()))
    name = f"mock {preset}".removesuffix(" ideal")
    in_pixels = (bench.ambient, bench.electrons, bench.read_noise, bench.offset, bench.adc_step)
    follows_white = any((*in_pixels, bench.nonlinearity, bench.full_scale))
    return f"{name}, white {model.white:g}" if follows_white and model.white != 1 else name


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
