"""The experiment file: a rig, a plan and perhaps a calibration."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from drivers.kinds import AnyRig
from spc._support import yaml_files
from spc._support.settings import Count, Positive, settings
from spc.acquisition.programme import checked_takes
from spc.core.labels import metres
from spc.core.notes import checked_notes
from spc.errors import InputError
from spc.files.plan_kinds import AnyPlan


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


def read(path: Path) -> Experiment:
    return yaml_files.read(path, Experiment)
