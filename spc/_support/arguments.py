"""Refusing an argument of the wrong kind at the door, before it fails somewhere deep."""

import os
from pathlib import Path

from spc.errors import InputError

_SOURCES = {
    "Recording": "spc.load(folder) opens one",
    "Result": "spc.reconstruct(recording) makes one",
    "Calibration": "spc.Calibration.load(file) opens one",
    "Plan": "Make one, as in spc.plans.Hadamard(budget=1024), or subclass spc.plans.Plan",
    "Rig": "Open one, as in drivers.MockRig(scene)",
    "Study": "Make one with spc.studies.Study(...), or give its file to `spc study`",
}


def expect(value: object, kind: type, *members: str, optional: bool = False) -> None:
    """`value` must be an instance of `kind` or, where `members` are named, have them."""
    fits = all(hasattr(value, each) for each in members) if members else isinstance(value, kind)
    if (not fits or isinstance(value, type)) and not (optional and value is None):
        name = kind.__name__
        advice = f" {_SOURCES[name]}." if name in _SOURCES else ""
        raise InputError(f"Expected a {name.lower()}, not {value!r:.80}.{advice}")


def as_path(value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"Expected the name of a file or folder, not {value!r:.80}.")
    return Path(value)
