"""Modulators by the name that YAML files use. Each is a settings class whose `open()` returns the device."""

import inspect
from typing import Annotated, Any

from pydantic import Field

from drivers import modulators
from drivers.modulators.base import Modulator
from spc._support.own_code import OwnCode
from spc._support.settings import NonNegative, settings
from spc._support.yaml_files import FilePath, by_kind
from spc.errors import InputError

KINDS = {name.lower(): f"{__name__}:{name}Settings" for name in ("Screen", "Dlpc900", "Vialux")}

_Number = Annotated[int, Field(ge=0, lt=2**31)]


@settings
class ScreenSettings:
    monitor: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    warm_up: Annotated[NonNegative, Field(le=60)] = 2.0
    grey: bool = False

    def open(self) -> Modulator:
        return modulators.Screen(self.monitor, self.warm_up, self.grey)


@settings
class Dlpc900Settings:
    device: _Number | None = None
    idle_mode: bool = False

    def open(self) -> Modulator:
        return modulators.Dlpc900(self.device, self.idle_mode)


@settings
class VialuxSettings:
    version: Annotated[str, Field(coerce_numbers_to_str=True)] = "4.3"
    library: FilePath | None = None
    device: _Number | None = None

    def open(self) -> Modulator:
        return modulators.Vialux(self.version, self.library, self.device)


class OwnModulator(OwnCode):
    def open(self) -> Modulator:
        cls = self.load()
        if not (isinstance(cls, type) and issubclass(cls, Modulator)) or inspect.isabstract(cls):
            raise InputError(f"{self.name} must subclass drivers.modulators.Modulator, with show and close.")
        modulator = cls(**self.arguments)
        if not (hasattr(modulator, "name") and hasattr(modulator, "size")):
            modulator.close()
            raise InputError(f"{self.name} must set name, and size as (rows, columns) of mirrors.")
        return modulator


AnyModulator = Annotated[Any, by_kind(KINDS), OwnModulator.by_name()]
