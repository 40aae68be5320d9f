"""The rig of parts as a YAML file describes it."""

from contextlib import ExitStack
from dataclasses import asdict, field
from typing import Annotated, Any

from pydantic import BeforeValidator

from drivers.detectors.kinds import AnyDetector
from drivers.dmd.rig import DmdRig
from drivers.modulators.kinds import AnyModulator
from spc._support.settings import Count, settings
from spc._support.yaml_files import by_kind

_TIMINGS = {"stepped": "drivers.dmd.timing:Stepped", "triggered": "drivers.dmd.timing:Triggered"}


def _rows_and_columns(size: Any) -> Any:
    """Take 64x32 for [64, 32], and 64 for a square."""
    if isinstance(size, str) and "x" in size.lower():
        return size.lower().split("x")
    return size if isinstance(size, list | tuple) else (size, size)


_Size = Annotated[tuple[Count, Count], BeforeValidator(_rows_and_columns)]


@settings
class Placement:
    """The options of `MirrorMap.fit`."""

    block: _Size | None = None
    region: tuple[int, int, Count, Count] | None = None
    flip_x: bool = False
    flip_y: bool = False
    transpose: bool = False


@settings
class DmdSettings:
    shape: _Size
    modulator: AnyModulator
    detector: AnyDetector
    timing: Annotated[Any, by_kind(_TIMINGS)] = None
    mirrors: Placement = field(default_factory=Placement)

    def open(self) -> DmdRig:
        with ExitStack() as stack:
            detector = self.detector.open()
            stack.callback(detector.close)
            modulator = self.modulator.open()
            stack.pop_all()
        return DmdRig(self.shape, modulator, detector, self.timing, **asdict(self.mirrors))
