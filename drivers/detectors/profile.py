"""How to talk to an instrument, as a YAML file describes it."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from drivers.link.settings import Baud
from spc._support import yaml_files
from spc._support.limits import MAX_CHANNELS
from spc._support.settings import Positive, settings

BUILT_IN = {
    path.stem: path for path in sorted(Path(__file__).absolute().with_name("profiles").glob("*.yaml"))
}
ENDINGS = {"lf": "\n", "cr": "\r", "crlf": "\r\n"}

_LOWER = BeforeValidator(lambda text: str(text).lower())
_WHOLE = BeforeValidator(lambda text: int(text) if str(text).isdecimal() else text)
_Text = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]


@settings
class StatusQuery:
    """Asked after each reading, and also before if it `latches`. The answer's bits are masked by the rest."""

    query: _Text
    latches: bool = False
    overload: int = 0
    failure: int = 0
    failure_means: str = "a failure"


@settings
class Profile:
    """docs/serial.md explains each key."""

    name: _Text
    baud: Baud = 9600
    other_bauds: tuple[Baud, ...] = ()
    data_bits: Annotated[Literal[7, 8], _WHOLE] = 8
    parity: Annotated[Literal["none", "even", "odd"], _LOWER] = "none"
    stop_bits: Annotated[Literal[1, 2], _WHOLE] = 1
    ending: Annotated[Literal["lf", "cr", "crlf"], _LOWER] = "lf"
    greeting: tuple[_Text, ...] = ()
    bus_greeting: tuple[_Text, ...] = ()
    identity: _Text | None = None
    visa_advice: _Text | None = None
    restore: tuple[_Text, ...] = ()
    setup: tuple[_Text, ...] = ()
    errors: _Text | None = None
    query: _Text | None = None
    channels: Annotated[int, Field(ge=1, le=MAX_CHANNELS)] = 1
    suffix: re.Pattern[str] | None = None
    status: StatusQuery | None = None
    full_scale: Positive | None = None
    timeout: Positive = 5.0


def load(profile: str | os.PathLike[str]) -> Profile:
    """A built-in profile by name, or your own by path."""
    return yaml_files.read(BUILT_IN.get(str(profile), Path(profile)), Profile)
