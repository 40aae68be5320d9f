"""manifest.json: the experiment, written once."""

import json
from dataclasses import asdict
from typing import Any

from spc._support import release
from spc._support.limits import MAX_CHANNELS, frame_shape
from spc.core.calibration import Calibration
from spc.core.recording import Manifest
from spc.core.rig import RigInfo
from spc.errors import RecordingError
from spc.storage.journal import now

FORMAT = "spc-recording"
VERSION = 3
_OPTIONAL = {"frames": None, "repeats": 1, "extends": 0}
"""Keys that are left out while they have these values."""


def software() -> str:
    """The release, as recordings, results and reports name it."""
    return f"spc {release.VERSION}"


def _experiment(manifest: Manifest) -> dict[str, Any]:
    calibration = manifest.calibration and manifest.calibration.to_json()
    parts = {"rig": asdict(manifest.rig), "plan": manifest.plan, "calibration": calibration}
    parts |= {key: value for key, usual in _OPTIONAL.items() if (value := getattr(manifest, key)) != usual}
    return json.loads(json.dumps(parts))


def encode(manifest: Manifest, earlier: bytes | None = None) -> bytes:
    """A manifest that replaces an `earlier` one still says when, and with what, the capture began."""
    stamp = {
        "format": FORMAT,
        "version": VERSION,
        "created": now(),
        "software": software(),
    }
    if earlier:
        stamp |= {key: value for key, value in json.loads(earlier).items() if key in ("created", "software")}
    return json.dumps(stamp | _experiment(manifest), indent=1).encode() + b"\n"


def decode(content: bytes) -> Manifest:
    stored = json.loads(content)
    if stored["format"] != FORMAT:
        raise RecordingError(f"its format is {stored['format']!r}, not {FORMAT!r}")
    if stored["version"] not in range(1, VERSION + 1):
        raise RecordingError(f"it has format version {stored['version']}, which needs a newer spc")
    rig = RigInfo(**stored["rig"] | {"shape": frame_shape(stored["rig"]["shape"])})
    if rig.channels not in range(1, MAX_CHANNELS + 1):
        raise RecordingError(f"it declares {rig.channels} channels")
    plan = {"kind": stored["plan"]["kind"], **stored["plan"]}
    optional = {key: stored.get(key, usual) for key, usual in _OPTIONAL.items()}
    for key, value in optional.items():
        is_count = type(value) is int and value > 0
        if not (is_count or value == _OPTIONAL[key] or (key, value) == ("frames", "endless")):
            raise RecordingError(f"it gives {key} as {value!r:.40}")
    calibration = stored["calibration"] and Calibration.from_json(stored["calibration"])
    return Manifest(rig, plan, calibration, **optional)


def differences(stored: Manifest, wanted: Manifest) -> list[str]:
    """What has changed between two experiments, in words."""
    before, after = _experiment(stored), _experiment(wanted)
    changes = [
        f"{part} {key} was {before[part].get(key)!r} and is now {after[part].get(key)!r}"
        for part in ("rig", "plan")
        for key in before[part] | after[part]
        if before[part].get(key) != after[part].get(key)
    ]
    changes += [
        f"{key} was {getattr(stored, key)} and is now {getattr(wanted, key)}"
        for key in ("frames", "repeats")
        if before.get(key) != after.get(key)
    ]
    return changes + ["the calibration differs"] * (before["calibration"] != after["calibration"])
