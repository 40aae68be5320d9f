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
VERSION = 2


def software() -> str:
    """The release, as recordings, results and reports name it."""
    return f"spc {release.VERSION}"


def _experiment(manifest: Manifest) -> dict[str, Any]:
    calibration = manifest.calibration and manifest.calibration.to_json()
    return json.loads(
        json.dumps({"rig": asdict(manifest.rig), "plan": manifest.plan, "calibration": calibration})
    )


def encode(manifest: Manifest) -> bytes:
    stamp = {
        "format": FORMAT,
        "version": VERSION,
        "created": now(),
        "software": software(),
    }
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
    return Manifest(rig, plan, stored["calibration"] and Calibration.from_json(stored["calibration"]))


def differences(stored: Manifest, wanted: Manifest) -> list[str]:
    """What has changed between two experiments, in words."""
    before, after = _experiment(stored), _experiment(wanted)
    changes = [
        f"{part} {key} was {before[part].get(key)!r} and is now {after[part].get(key)!r}"
        for part in ("rig", "plan")
        for key in before[part] | after[part]
        if before[part].get(key) != after[part].get(key)
    ]
    return changes + ["the calibration differs"] * (before["calibration"] != after["calibration"])
