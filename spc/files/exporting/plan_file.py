"""The plan in an experiment file, for a rig that spc does not drive."""

from pathlib import Path
from typing import Any

from spc._support import yaml_files
from spc._support.limits import Shape
from spc._support.settings import settings
from spc.core.recording import Block, Manifest, Recording
from spc.core.regions import Window
from spc.core.rig import Readings, RigInfo
from spc.errors import InputError
from spc.files.plan_kinds import AnyPlan, plan_for
from spc.plans.base import Plan, description_of, queries_of


@settings
class _Experiment:
    plan: AnyPlan
    rig: Any = None
    calibration: Any = None
    frames: Any = None
    repeats: Any = None


def plan_in(path: Path, shape: Shape) -> Plan:
    return plan_for(yaml_files.read(path, _Experiment).plan, shape)


def planned(path: Path, shape: Shape) -> Recording:
    """The file's plan as a recording that has no readings yet. A film or repeats show it again and again."""
    plan = plan_in(path, shape)
    described = description_of(plan)
    if plan.adaptive:
        kind = described["kind"]
        raise InputError(
            f"The {kind} plan chooses each mask from the readings so far, so it has none to export."
        )
    window = Window.of(manifest := Manifest(RigInfo("export", shape), described))
    blocks = tuple(window.outer(Block(patterns)) for patterns in queries_of(plan, window.region[2:]))
    return Recording(manifest, blocks, Readings.join([]), False)
