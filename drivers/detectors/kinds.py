"""Detectors by the name that YAML files use. Each is a settings class whose `open()` returns the device."""

from functools import partial
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from drivers.detectors import profile as profiles
from drivers.detectors.base import Detector
from drivers.detectors.function import FunctionDetector
from drivers.detectors.instrument import Instrument
from drivers.detectors.uno import BAUD, INTEGRATION, LONGEST_EXPOSURE, SHORTEST_EXPOSURE, Uno
from drivers.link.settings import Baud
from spc._support.own_code import OwnCode
from spc._support.settings import settings
from spc._support.yaml_files import FilePath, by_kind
from spc.errors import InputError

KINDS = {"uno": f"{__name__}:UnoSettings"} | dict.fromkeys(
    ["instrument", *profiles.BUILT_IN], f"{__name__}:InstrumentSettings"
)


@settings
class UnoSettings:
    port: str
    baud: Baud = BAUD
    integration: Annotated[float, Field(ge=SHORTEST_EXPOSURE, le=LONGEST_EXPOSURE)] = INTEGRATION

    def open(self) -> Uno:
        return Uno(self.port, self.baud, self.integration)


@settings
class InstrumentSettings:
    port: str
    profile: FilePath
    baud: Baud | None = None
    setup: tuple[str, ...] = ()

    def open(self) -> Instrument:
        return Instrument(self.port, self.profile, self.baud, self.setup)


class OwnDetector(OwnCode):
    """A function that returns a reading, or a class that is a `Detector`."""

    def open(self) -> Detector:
        code = self.load()
        if not isinstance(code, type):
            return FunctionDetector(partial(code, **self.arguments), self.name)
        detector = code(**self.arguments)
        needed = ("name", "channels", "full_scale", "read", "close")
        if missing := [each for each in needed if not hasattr(detector, each)]:
            raise InputError(f"{self.name} lacks {', '.join(missing)}: see drivers.detectors.Detector.")
        return detector


def _built_in(content: Any) -> Any:
    path = profiles.BUILT_IN.get(str(content.get("kind")).lower()) if isinstance(content, dict) else None
    return {"profile": path, **content} if path else content


AnyDetector = Annotated[Any, by_kind(KINDS), BeforeValidator(_built_in), OwnDetector.by_name()]
