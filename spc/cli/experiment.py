"""The experiment file: a rig, a plan and perhaps a calibration."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from drivers.kinds import AnyRig
from spc._support import yaml_files
from spc._support.settings import Count, Positive, settings
from spc.acquisition.programme import checked_takes
from spc.core.calibration import Calibration
from spc.core.labels import labelled, metres
from spc.core.notes import checked_notes
from spc.core.rig import Rig
from spc.errors import InputError
from spc.files.plan_kinds import AnyPlan, plan_for
from spc.plans.base import Plan


@settings
class Experiment:
    rig: AnyRig
    plan: AnyPlan = None
    calibration: yaml_files.FilePath | None = None
    frames: Annotated[Count | Any, Field(union_mode="left_to_right")] = None
    repeats: Count = 1
    wavelengths: tuple[Positive, ...] | None = None
    times: tuple[float, ...] | None = None
    pixel_size: float | str | None = None
    notes: dict[Any, Any] | None = None

    def __post_init__(self) -> None:
        try:
            checked_takes(self.frames, self.repeats)
            checked_notes(self.notes)
            metres(self.pixel_size or 0.1)
        except InputError as error:
            raise InputError(str(error).removesuffix(".")) from None  # The file's reader ends the sentence.

    @contextmanager
    def open(self) -> Iterator[Rig]:
        """The rig, with this file's labels."""
        with self.rig.open() as rig:
            rig.info = labelled(rig.info, self.wavelengths, self.times, self.pixel_size)
            yield rig

    def options(self) -> dict[str, Any]:
        """The keyword arguments of `spc.capture` that this file gives."""
        frames, repeats = checked_takes(self.frames, self.repeats)
        calibration = Calibration.load(self.calibration) if self.calibration else None
        return {"frames": frames, "repeats": repeats, "calibration": calibration, "notes": self.notes or {}}

    def plan_on(self, rig: Rig) -> Plan:
        return plan_for(self.plan, rig.info.shape)


def read(path: Path | str) -> Experiment:
    return yaml_files.read(Path(path), Experiment)
