"""The plan in an experiment file, for a rig that spc does not drive."""

from pathlib import Path
from typing import Any

from spc._support import yaml_files
from spc._support.limits import Shape
from spc._support.settings import settings
from spc.core.recording import Block, Manifest, Recording
from spc.core.rig import Readings, RigInfo
from spc.errors import InputError
from spc.files.plan_kinds import AnyPlan


@settings
class _Experiment:
    plan: AnyPlan
    rig: Any = None
    calibration: Any = None


def planned(path: Path, shape: Shape) -> Recording:
    """The file's plan as a recording that has no readings yet."""
    plan = yaml_files.read(path, _Experiment).plan
    if plan.adaptive:
        raise InputError(
            f"The {plan.kind} plan chooses each mask from the readings so far, so it has none to export."
        )
    blocks = tuple(Block(patterns) for patterns in plan.run(shape))
    return Recording(Manifest(RigInfo("export", shape), plan.describe()), blocks, Readings.join([]), False)
