"""The experiment file: a rig, a plan and perhaps a calibration."""

from pathlib import Path

from drivers.kinds import AnyRig
from spc._support import yaml_files
from spc._support.settings import settings
from spc.files.plan_kinds import AnyPlan


@settings
class Experiment:
    rig: AnyRig
    plan: AnyPlan = None
    calibration: yaml_files.FilePath | None = None


def read(path: Path) -> Experiment:
    return yaml_files.read(path, Experiment)
