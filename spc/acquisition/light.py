"""From raw readings to the light that each exposure passed."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from spc.acquisition import probes
from spc.acquisition.references import References
from spc.core.recording import Recording
from spc.core.rig import SATURATED


def is_foreign(recording: Recording) -> bool:
    return bool(recording.manifest.plan["kind"] == "import")


def light(recording: Recording, copy: bool = True, steadied: bool = True) -> NDArray[np.float64]:
    """The light that each exposure passed, shaped (exposures, channels); NaN where it is not known.

    Without `copy`, it may be the recording's own array. Unless `steadied`, the drift that references show is
    left in it, and so is the offset.
    """
    readings = recording.raw.values.copy() if copy else recording.raw.values
    if (saturated := recording.raw.flags & SATURATED).any():
        readings = np.where(saturated[:, None], np.nan, readings)
    # Imported patterns may have been +-weight.
    weight = recording.manifest.plan.get("weight", 1) if is_foreign(recording) else 1
    calibration, slips = probes.probed(recording)
    if calibration is not None and calibration.ceiling is not None:
        # Not every rig flags what it clips.
        readings = np.where(readings == calibration.ceiling, np.nan, readings)
    passed = readings if calibration is None else calibration.correct(readings)
    passed = passed.copy() if slips else passed
    for doubtful, lag in slips:
        late = probes.with_lag(None, recording.manifest.rig, lag)
        late = late if calibration is None else replace(calibration, lag=lag)
        passed[doubtful.stop :] = (readings if late is None else late.correct(readings))[doubtful.stop :]
        passed[doubtful.start : doubtful.stop] = np.nan
    if steadied and len(references := References.of(recording, passed)):
        passed = references.steadied(passed, np.arange(len(passed)), moving=bool(recording.manifest.frames))
    return passed if weight == 1 else passed / weight
