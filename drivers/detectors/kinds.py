"""Detectors by the name that YAML files use. Each is a settings class whose `open()` returns the device."""

from dataclasses import asdict
from functools import partial
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from drivers.detectors import profile as profiles
from drivers.detectors.base import Detector
from drivers.detectors.daq import NiDaq, Wiring
from drivers.detectors.function import FunctionDetector
from drivers.detectors.instrument import Instrument
from drivers.detectors.spectrometer import Backend, Ocean
from drivers.detectors.uno import BAUD, INTEGRATION, LONGEST_EXPOSURE, SHORTEST_EXPOSURE, Uno
from drivers.link.settings import Baud
from spc._support.own_code import OwnCode
from spc._support.settings import Count, NonNegative, Positive, settings
from spc._support.yaml_files import FilePath, by_kind
from spc.errors import InputError

KINDS = {name.lower(): f"{__name__}:{name}Settings" for name in ("Uno", "NiDaq", "Ocean")} | dict.fromkeys(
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
    visa: str | None = None

    def open(self) -> Instrument:
        return Instrument(self.port, self.profile, self.baud, self.setup, self.visa)


_Seconds = Annotated[Positive, Field(le=60)]


@settings
class NiDaqSettings:
    channel: str
    trigger: str | None = None
    volts: Positive = 10.0
    wiring: Annotated[Wiring, BeforeValidator(lambda text: str(text).lower())] = "default"
    rate: Positive = 10_000.0
    integration: _Seconds = INTEGRATION
    skip: NonNegative = 0.0

    def open(self) -> NiDaq:
        return NiDaq(**asdict(self))


@settings
class OceanSettings:
    serial: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    integration: _Seconds = INTEGRATION
    span: tuple[Positive, Positive] | None = None
    bands: Count | None = None
    discard: Annotated[int, Field(ge=0, le=100)] = 2
    backend: Backend | None = None
    linearise: bool = True

    def open(self) -> Ocean:
        return Ocean(**asdict(self))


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
