"""The experiment file: a rig, a plan and perhaps a calibration."""

from pathlib import Path

from drivers.kinds import AnyRig
from spc._support import yaml_files
from spc._support.settings import settings
from spc.errors import InputError
from spc.files.plan_kinds import AnyPlan
from spc.plans.base import Plan


@settings
class Experiment:
    rig: AnyRig
    plan: AnyPlan = None
    calibration: yaml_files.FilePath | None = None


def read(path: Path) -> Experiment:
    return yaml_files.read(path, Experiment)


def plan_of(experiment: Experiment, path: Path) -> Plan:
    if experiment.plan is None:
        raise InputError(f"{path}: 'plan' is missing, as in plan: {{kind: columns, budget: 1024}}.")
    return experiment.plan
