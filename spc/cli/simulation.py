"""From what `spc simulate` is told to a scene, a plan and a mock that runs it."""

from pathlib import Path
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from calibration import calibrate
from drivers.mock import noisy_mock
from spc import scenes
from spc._support import yaml_files
from spc._support.settings import Budget
from spc.acquisition.loop import capture
from spc.core.recording import Recording
from spc.core.result import Result
from spc.errors import InputError
from spc.files.plan_kinds import KINDS
from spc.plans.base import Plan
from spc.plans.hadamard import Order
from spc.quality import Comparison, compare
from spc.reconstruction.pipeline import reconstruct
from spc.studies.design import Strategy

_LEVELS = 0.2, 0.9
_ORDERS = get_args(Order)


def sides(size: str) -> tuple[int, int]:
    try:
        height, *rest = map(int, size.lower().split("x"))
        (width,) = rest or [height]
    except ValueError:
        raise InputError(f"--size is a side such as 128, or a frame such as 96x128, not {size!r}.") from None
    return height, width


def scene(name: str, size: str, colour: bool, seed: int) -> NDArray[np.float64]:
    height, width = sides(size)
    if name.lower() in scenes.BUILT_IN and not Path(name).is_file():
        return scenes.family(name.lower(), (height, width), seed, levels=_LEVELS)
    if not Path(name).suffix and not Path(name).exists():
        raise InputError(f"{name!r} is no file, and the built-in scenes are {', '.join(scenes.BUILT_IN)}.")
    return scenes.load(name, (height, width) if "x" in size.lower() else height, colour)


def plan(name: str, exposures: str, truth: NDArray[np.float64], seed: int) -> Plan:
    known = [kind for kind in (*KINDS, *_ORDERS) if kind != "given"]
    if ":" not in name and name.lower() not in known:
        raise InputError(f"There is no plan {name!r}; choose from {', '.join(known)}, or give module:name.")
    try:
        budget = yaml_files.validate(Budget, exposures)
    except InputError:
        raise InputError(
            f"--exposures is a whole number or a share such as 10%, not {exposures!r}."
        ) from None
    described = {"kind": "hadamard", "order": name.lower()} if name.lower() in _ORDERS else {"kind": name}
    return Strategy("simulation", described).build(budget, seed, (truth.shape[0], truth.shape[1]), True)


class Bench:
    """A mock in front of one scene, calibrated if it has flaws."""

    def __init__(self, truth: NDArray[np.float64], noise: float, seed: int, preset: str) -> None:
        self._truth, self._setting = truth, ("exposure", noise, seed, preset)
        rig = noisy_mock(truth, *self._setting)
        self._calibration = None if preset.lower() == "ideal" else calibrate(rig, rig.stage)

    def run(self, plan: Plan, method: str) -> tuple[Recording, Result, Comparison]:
        recording = capture(noisy_mock(self._truth, *self._setting), plan, calibration=self._calibration)
        result = reconstruct(recording, method)
        return recording, result, compare(result.image, self._truth, rescale=False)
