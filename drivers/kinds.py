"""Rigs by the name that YAML files use. Each is a settings class whose `open()` returns the rig."""

from typing import Annotated, Any

from drivers.function import OwnRig
from spc._support.yaml_files import by_kind

KINDS = {
    "mock": "drivers.mock_settings:MockSettings",
    "serial": "drivers.link.settings:SerialSettings",
    "dmd": "drivers.dmd.settings:DmdSettings",
}

AnyRig = Annotated[Any, by_kind(KINDS), OwnRig.by_name()]
