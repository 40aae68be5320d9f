"""A serial rig as a YAML file describes it."""

from typing import Annotated

from pydantic import Field

from drivers.link.client import SerialRig
from drivers.link.lines import DEFAULT_BAUD
from drivers.link.session import RECONNECT, TIMEOUT
from spc._support.settings import NonNegative, Positive, settings

Baud = Annotated[int, Field(ge=50, le=100_000_000)]


@settings
class SerialSettings:
    port: str
    baud: Baud = DEFAULT_BAUD
    timeout: Positive = TIMEOUT
    reconnect: NonNegative = RECONNECT

    def open(self) -> SerialRig:
        return SerialRig(self.port, self.baud, self.timeout, self.reconnect)
