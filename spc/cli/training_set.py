"""From what `spc dataset` is told to examples: crops of pictures, and a simulated rig's values for each."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from calibration import calibrate
from drivers.mock import MockRig, noisy_mock
from drivers.twin import TwinRig
from spc import scenes
from spc._support import own_code, seeded
from spc._support.limits import Shape, frame_shape
from spc._support.parallel import run_each
from spc.acquisition.light import light
from spc.acquisition.loop import capture
from spc.cli import simulation
from spc.core import orientation
from spc.core.calibration import Calibration
from spc.core.measurements import Floats, Measurements
from spc.core.recording import Recording
from spc.core.regions import inside
from spc.errors import InputError, SpcError
from spc.files.exporting.plan_file import plan_in
from spc.files.exporting.training_file import Example
from spc.plans.base import Plan, description_of
from spc.plans.fixed import fixed_patterns
from spc.reconstruction.pipeline import measure
from spc.reconstruction.shown import Shown

_SIDE, _EXPOSURES = "64", "20%"
_CROPS_PER_TASK = 32
_LONGEST_SIDE = 2048
"""A larger picture is shrunk to this as it is read."""
_SMALLEST_CROP = 0.25
_USUAL_LEVEL = 0.5
"""A twin that never saw a white card takes this grey to be as bright as the scene that it did see."""


def chosen_plan(name: str, exposures: str | None, shape: Shape) -> Plan:
    if Path(name).suffix.lower() not in (".yaml", ".yml"):
        plan = simulation.plan(name, exposures or _EXPOSURES, np.empty(shape), seed=0)
    elif exposures:
        raise InputError(f"{name} gives the plan's budget, so leave out --exposures.")
    else:
        plan = plan_in(Path(name), shape)
    fixed_patterns(plan, shape)
    return plan


@dataclass(frozen=True, eq=False)
class Simulated:
    """One rig for all pictures, on the upright `shape`: a preset `bench`, or else the calibration's twin."""

    shape: Shape
    channels: int
    bench: str | None
    noise: float
    calibration: Calibration | None

    @classmethod
    def of(cls, size: str | None, colour: bool, bench: str, twin: Path | None, noise: float) -> Self:
        if not math.isfinite(noise):
            raise InputError(f"--noise is a number from 0 up, not {noise}.")
        shape, channels = frame_shape(simulation.sides(size or _SIDE)), 3 if colour else 1
        if twin is None:
            rig = cls(shape, channels, bench, noise, None).rig(0)
            known = None if bench.lower() == "ideal" else calibrate(rig, rig.stage)
            return cls(shape, channels, bench, noise, known)
        known = Calibration.load(twin)
        own = orientation.upright(np.broadcast_to(0, known.shape), known.orientation or "upright").shape
        if size and shape != own:
            raise InputError("The rig of {} has {}x{} pixels, so leave out --size.".format(twin, *own))
        if colour and np.size(known.dark) != channels:
            raise InputError(f"The rig of {twin} does not have three channels, so leave out --colour.")
        return cls(own, int(np.size(known.dark)), None, 0.0, known)

    def rig(self, seed: int) -> MockRig:
        grey = np.full((*self.shape, self.channels), _USUAL_LEVEL)
        if self.bench is not None:
            return noisy_mock(grey, "exposure", self.noise, seed, self.bench)
        assert self.calibration is not None
        return TwinRig(grey, self.calibration, seed=seed)

    def recording(self, scene: Floats, plan: Plan, seed: int) -> Recording:
        with self.rig(seed) as rig:
            rig.bench.place(scene)
            return capture(rig, plan, calibration=self.calibration)


@dataclass(frozen=True, eq=False)
class Maker:
    """Each example depends on the seed and on its own number alone, so any number of jobs gives one set."""

    rig: Simulated
    plan: Plan
    crops: int
    seed: int

    def common(self) -> tuple[Measurements, dict[str, Any]]:
        """The measurements of darkness, which has every pattern as it clips nowhere, and the set's facts."""
        dark = self.rig.recording(np.zeros(self.rig.shape), self.plan, 0)
        facts = {
            "plan": json.dumps(description_of(self.plan)),
            "rig": dark.manifest.rig.name,
            "gain": self.rig.rig(0).bench.settings.gain,
            "seed": str(self.seed),
        }
        return measure(dark, diagnose=False), facts

    def examples(self, files: Sequence[Path], jobs: int | None) -> Iterator[Example]:
        tasks = [
            (file, range(first, min(first + _CROPS_PER_TASK, (index + 1) * self.crops)))
            for index, file in enumerate(files)
            for first in range(index * self.crops, (index + 1) * self.crops, _CROPS_PER_TASK)
        ]
        for examples in run_each(self._of_picture, tasks, jobs):
            yield from examples

    def _of_picture(self, task: tuple[Path, range]) -> list[Example]:
        file, numbers = task
        picture = np.atleast_3d(
            scenes.load(file, max(_LONGEST_SIDE, *self.rig.shape), self.rig.channels == 3)
        )
        if picture.shape[2] not in (1, self.rig.channels):
            raise InputError(f"{file} has {picture.shape[2]} channels, and the rig has {self.rig.channels}.")
        try:
            with own_code.reported():
                return [self._example(file, picture, number) for number in numbers]
        except SpcError as error:
            raise InputError(f"{file}: {error}") from None

    def _example(self, file: Path, picture: Floats, number: int) -> Example:
        draws = seeded.uniform(seeded.stream(self.seed, 2 * number), range(3))
        part = _cropped(picture, self.rig.shape, *(draws if number % self.crops else (0.0, 0.5, 0.5)))
        scene = np.broadcast_to(part, (*self.rig.shape, self.rig.channels))
        recording = self.rig.recording(scene, self.plan, seeded.stream(self.seed, 2 * number + 1))
        measured, own = measure(recording, diagnose=False), inside(recording)
        valid = np.asarray(np.isfinite(Shown.of(own).values(light(own))).all(axis=1))
        values, sigma = np.zeros((2, len(valid), self.rig.channels))
        values[valid], sigma[valid] = measured.values, measured.sigma
        return Example(file.name, scene, values, sigma, valid)


def _cropped(picture: Floats, shape: Shape, zoom: float, down: float, across: float) -> Floats:
    """A part with the frame's proportions, resized to it. All three numbers go from 0 to 1."""
    largest = min(np.divide(picture.shape[:2], shape))
    # Zooming stops before it would show the picture's own pixels.
    smallest = max(_SMALLEST_CROP * largest, min(largest, 1))
    height, width = (max(round(largest * (smallest / largest) ** zoom * side), 1) for side in shape)
    top, left = round(down * (picture.shape[0] - height)), round(across * (picture.shape[1] - width))
    return scenes.resized(picture[top : top + height, left : left + width], shape)
