"""A mock built from a real rig's calibration, to rehearse an experiment before spending bench time."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from drivers.bench.optics import white_level
from drivers.bench.settings import BenchSettings
from drivers.bench.wander import ALLAN_DEVIATION
from drivers.mock import MockRig
from spc import scenes
from spc._support.arguments import expect
from spc.core.calibration import Calibration
from spc.core.orientation import as_seen
from spc.core.rig import Batch
from spc.errors import InputError


class TwinRig(MockRig):
    """Reads `scene` as the calibrated rig would, in that rig's units, and accepts its calibration.

    If a white card was measured, the scene's white is that card. Otherwise the scene is taken to be as
    bright as the one that was in view.
    """

    def __init__(self, scene: ArrayLike, calibration: Calibration, noise: float = 0.0, seed: int = 0) -> None:
        expect(calibration, Calibration)
        image = np.atleast_3d(scenes.as_scene(scene))
        seen = as_seen(image, calibration.orientation or "upright").shape
        if seen != (needed := (*calibration.shape, np.size(calibration.dark))):
            problem = "The scene covers {}x{} mirrors in {} channel(s); the calibrated rig has {}x{} in {}."
            raise InputError(problem.format(*seen, *needed))
        super().__init__(image, noise, seed, _settings(calibration, image), calibration.flat)
        self.info = replace(self.info, name=calibration.rig, setup=f"simulated twin, {self.info.setup}")
        self._pace = calibration.pace

    def _bench_seconds(self, batch: Batch) -> float:
        return self._pace.seconds(batch.patterns) if self._pace else super()._bench_seconds(batch)


def _settings(measured: Calibration, image: NDArray[np.float64]) -> BenchSettings:
    white, pixels = white_level(image), measured.shape[0] * measured.shape[1]
    if measured.flat is not None:
        in_view = white * float(measured.flat.sum())
    else:  # The total of a scene with negative levels says nothing of its brightness.
        in_view = float(image.sum(axis=(0, 1)).max()) * (image.min() >= 0)
    passing = 1 - 1 / (measured.contrast or np.inf)
    gain = measured.all_on / in_view / passing if measured.all_on and in_view else 1.0
    pixel = gain * white
    dark = float(np.mean(measured.dark))
    if measured.contrast and measured.blocked is not None:  # Then the leak follows the scene.
        dark = measured.blocked
    exposure = BenchSettings().exposure
    # A slow detector smooths shot noise, so the light itself was noisier than its readings.
    shot = measured.shot * (1 + measured.settling) / (1 - measured.settling)
    flicker = _flicker(measured, abs(pixel), exposure)
    read_noise = max(
        np.mean(measured.noise) ** 2 - (measured.flicker.size if flicker and measured.flicker else 0) ** 2, 0
    )
    # A power law has its unit at a white frame here, and at what was in view in the calibration.
    gain *= (in_view / white / pixels or 1) ** (1 - measured.power)
    pixel = gain * white
    settings = BenchSettings(
        white=white,
        orientation=measured.orientation or "upright",
        contrast=measured.contrast,
        electrons=abs(pixel) / shot / exposure if shot else None,
        settling=-exposure / np.log(measured.settling) if measured.settling else 0.0,
        nonlinearity=max(measured.compression, 0) * abs(pixel) * pixels,
        read_noise=read_noise**0.5 / abs(pixel),
        offset=dark / pixel - flicker.get("ambient", 0),
        full_scale=None if measured.ceiling is None else abs((measured.ceiling - dark) / pixel / pixels),
        gain=gain,
        lag=measured.lag,
        power=measured.power,
        blur=measured.blur or 0.0,
        grey=measured.gamma is not None,
        gamma=measured.gamma or 1.0,
        coupling=-exposure / np.log1p(-measured.coupling) if measured.coupling else None,
        edge_loss=measured.edge_loss or 0.0,
        wander=min((measured.wander or 0) / ALLAN_DEVIATION, 0.5),
        spikes=measured.spikes.share if measured.spikes else 0.0,
        spike_size=measured.spikes.size / pixel if measured.spikes else 0.0,
        dead_channels=measured.dead_channels,
    )
    return replace(settings, **flicker)


def _flicker(measured: Calibration, pixel: float, exposure: float) -> dict[str, Any]:
    """The settings of room light that swings as the dark readings did."""
    if (band := measured.flicker) is None or band.frequency <= 0:
        return {}
    # An exposure averages the swing, and a slow detector smooths it.
    passed = (1 - measured.settling) / abs(1 - measured.settling * np.exp(2j * np.pi * band.frequency))
    return {
        "ambient": 2**0.5 * band.size / pixel / np.sinc(band.frequency) / passed,
        "flicker": 1.0,
        "mains": band.frequency / exposure / 2,
        "coherence": exposure / (4 * np.pi * band.width) if band.width else None,
    }
