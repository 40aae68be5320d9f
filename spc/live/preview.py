"""A quick picture from the readings so far."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter

from spc.acquisition.light import light
from spc.acquisition.probes import with_lag
from spc.core.orientation import upright
from spc.core.recording import Recording
from spc.core.regions import inside
from spc.decoders.edges import map as steps
from spc.decoders.imaging import linear
from spc.live.running import Running
from spc.reconstruction.judge import examine
from spc.reconstruction.measuring import assemble, corrections

_BOUNDARY_PLANS = ("columns", "bisect", "track")
_WHOLE_FRAME_PLANS = ("hadamard", "rademacher")
_MOST_LAG = 16
_DIAGNOSED = (64, 256, 1024)
"""On a rig of unknown lag, the counts of readings at which to look for one."""


class Preview:
    """Call it with one capture's recording as that grows. Raises InputError while it is too short."""

    def __init__(self) -> None:
        self._sum = np.zeros(())
        self._summed = self._next_exposure = 0
        self._lag = self._diagnosed = 0
        self._running = Running()

    def __call__(self, recording: Recording) -> NDArray[np.float64]:
        recording = self._timed(recording)
        kind = recording.manifest.plan["kind"]
        if kind in _WHOLE_FRAME_PLANS and recording.manifest.plan.get("pairs", True):
            image = self._back_project(recording)
        elif kind in _BOUNDARY_PLANS:
            image = steps.decode(assemble(recording)).image
        else:
            image = _scanned(recording)
        return _upright(image, recording)

    def learned(self, recording: Recording) -> NDArray[np.float64] | None:
        """The network's picture, if it suits the plan and can keep up."""
        recording = self._timed(recording)
        is_scan = recording.manifest.plan["kind"] in ("raster", *_BOUNDARY_PLANS)
        if is_scan or not Running.suits(recording.shape, recording.channels):
            return None
        image = self._running(assemble(recording))
        return None if image is None else _upright(image, recording)

    def _timed(self, recording: Recording) -> Recording:
        """Its region alone, and with the lag that its first readings show if none is known."""
        recording = inside(recording)
        if corrections(recording) is not None:
            return recording
        self._follow_lag(recording)
        calibration = with_lag(None, recording.manifest.rig, self._lag)
        return replace(recording, manifest=replace(recording.manifest, calibration=calibration))

    def _follow_lag(self, recording: Recording) -> None:
        """See how far the judge moves the first readings, and start afresh if that has changed."""
        count = max(each for each in (0, *_DIAGNOSED) if each <= recording.exposures)
        if count == self._diagnosed:
            return
        self._diagnosed, first = count, replace(recording, raw=recording.raw[:count])
        if (lag := int(np.median(examine(first).lags).clip(0, _MOST_LAG))) != self._lag:
            self._lag, self._sum, self._summed, self._next_exposure = lag, np.zeros(()), 0, 0

    def _back_project(self, recording: Recording) -> NDArray[np.float64]:
        """The patterns weighted by their values. Only new ones are added, so late frames cost no more."""
        passed = light(recording)
        known = np.flatnonzero(np.isfinite(passed).all(axis=1))
        passed[: max(self._next_exposure - 1, 0)] = np.nan  # The last mask may still await its complement.
        new = assemble(recording, passed)
        self._sum = self._sum + replace(new, flat=None).sensing.adjoint(new.values.T)
        self._summed, self._next_exposure = self._summed + len(new), int(known[-1]) + 1
        pixels = new.shape[0] * new.shape[1]
        image = np.moveaxis(self._sum, 0, -1)
        plan = recording.manifest.plan
        if plan.get("order", "scrambled") == "scrambled":
            # What random patterns have not yet measured appears as noise. Blur it down to a steady level.
            noise = max(pixels / self._summed - (plan["kind"] == "hadamard"), 0)
            width = 1 + 2 * round(1.5 * np.sqrt(noise))
            for _ in range(2):
                image = uniform_filter(image, (width, width, 1))
        return image


def _upright(image: NDArray[np.float64], recording: Recording) -> NDArray[np.float64]:
    return upright(image, (recording.calibration and recording.calibration.orientation) or "upright")


def _scanned(recording: Recording) -> NDArray[np.float64]:
    """A raster, left dark beyond the column that it has reached."""
    measurements = assemble(recording)
    image, latest = linear.decode(measurements).image, measurements.patterns[-1]
    if (
        recording.manifest.plan["kind"] == "raster"
        and recording.measurements < recording.manifest.plan["budget"]
    ):
        image[:, latest.extents()[-1, 1] + 1 :] = image.min()
    return image
