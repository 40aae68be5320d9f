"""Exposures that ask about the rig during a capture, and what their readings tell."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.calibration import Calibration
from spc.core.patterns import Boxes, Patterns
from spc.core.recording import Recording
from spc.core.rig import RigInfo

MAX_LAG_PROBE = 32
MOST_REPLAYS = 8
"""A rig that slips more often than this would never finish. Later slips only cost their readings."""
_FLASH_PIXELS = 512
_CHECK = 2
_FASTEST = 1e-4
"""A detector that carries less than this share of a reading into the next has settled."""


class Timing(NamedTuple):
    """How many exposures late readings arrive, and the share of each that carries over into the next."""

    lag: int
    settling: float


class Slip(NamedTuple):
    """Somewhere among the `doubtful` exposures the lag changed to `lag`."""

    doubtful: range
    lag: int


def all_off(shape: Shape, count: int) -> Boxes:
    return Boxes(shape, np.zeros((count, 4), np.int32))


def lag_probe(shape: Shape, count: int, bright: bool = False) -> Boxes:
    """A few flashes, then darkness in which late readings arrive and a slow detector recovers.

    The flashes are two strips of unlike height, since the levels of a scene may cancel in one. They are far
    brighter than a pixel, yet leave little behind in a detector that is set up for single pixels.
    `bright` ones cover half the frame, for a scene that is mostly dark.
    """
    height, width = shape
    across = min(-(-width // 2) if bright else -(-_FLASH_PIXELS // height), -(-3 * width // 4))
    tall = (0, (width - across) * 2 // 3, height, across)
    short = (0, (width - across) // 3, -(-3 * height // 4), across)
    probe = all_off(shape, count)
    if count < 10:
        probe.boxes[0] = tall if height < 4 else short
    else:
        probe.boxes[[0, 3]], probe.boxes[[1, 5]] = tall, short
    return probe


def check(probe: Boxes, flash: int, half_lit: bool) -> Boxes:
    """One flash of a `lag_probe` and darkness, which read as before for as long as the lag holds.

    After `half_lit` masks darkness comes first, or a late reading of one of those could pass for the flash.
    """
    return probe[np.array([-1, flash] if half_lit else [flash, -1])]


def swing(check: Patterns, light: NDArray[np.float64]) -> float:
    """The light of a check's flash above that of its darkness."""
    return float(np.where(check.energy() > 0, 1, -1) @ light.sum(axis=1))


def has_flash(patterns: Patterns) -> bool:
    return patterns.solid and bool(patterns.extents().any())


def is_aimed(recording: Recording) -> bool:
    """Whether an adaptive plan searched with boxes, and any masks after them follow the scene, not chance."""
    roles = {block.role for block in recording.blocks if has_flash(block.patterns)}
    measured = [block.patterns for block in recording.blocks if block.role == "measure"]
    return {"probe", "measure"} <= roles and not measured[-1].peers().any()


def probed_lag(probe: Patterns, readings: NDArray[np.float64]) -> int:
    """The lag that the raw readings of a `lag_probe` prove, or 0."""
    return timing.lag if (timing := probed_timing(probe, readings)) else 0


def probed_timing(probe: Patterns, readings: NDArray[np.float64]) -> Timing | None:
    """What the raw readings of a `lag_probe` prove; None if its flashes do not show at any lag."""
    series = bounded(readings).sum(axis=1)
    series = (series - np.median(series)) / (np.ptp(series) or 1)
    masks = np.unique(probe.extents(), axis=0, return_inverse=True)[1].ravel()  # All-off sorts first.
    best, (least, unexplained) = 0, _explain(masks, series)
    significance = 10 ** -np.interp(len(series), (4, 6, 16, 32), (2.3, 3.3, 3.3, 6))  # More of a long probe.
    for lag in range(1, len(series) - 2):
        # The first `lag` readings belong to whatever came before the probe. Among the others there must be
        # a flash that the best lag so far cannot account for.
        swing = np.ptp(series[lag:])
        if swing > 0.1 and np.ptp(unexplained[lag - best :]) > swing / 3:
            chance, misfit = _explain(masks[:-lag], series[lag:])
            if chance < min(least, significance):
                best, least, unexplained = lag, chance, misfit
    if least >= significance:
        return None
    return Timing(best, _settling(masks[: len(masks) - best], series[best:]))


def _settling(masks: NDArray[np.intp], series: NDArray[np.float64]) -> float:
    """The slope of each dark reading against the reading before it, if that is six standard errors."""
    dark = np.flatnonzero(masks[1:] == 0)
    before, after = series[dark], series[dark + 1]
    if len(dark) < 4 or not np.ptp(before):
        return 0.0
    before, after = before - before.mean(), after - after.mean()
    slope = before @ after / (before @ before)
    error = np.linalg.norm(after - slope * before) / np.linalg.norm(before) / np.sqrt(len(dark) - 2)
    return float(slope) if max(6 * error, _FASTEST) < slope < 0.9 else 0.0


def probed(recording: Recording) -> tuple[Calibration | None, list[Slip]]:
    """What corrects the first readings of a recording, and where its probes found that the lag changed."""
    calibration, slips, marks, lag = recording.calibration, [], [], None
    if not any(block.role == "probe" for block in recording.blocks):
        return calibration, []
    flashes: list[tuple[Patterns, slice]] = []
    for block, span in recording.spans():
        if block.role != "probe" or not has_flash(block.patterns):
            continue
        if len(block.patterns) > _CHECK:
            if (timing := probed_timing(block.patterns, recording.raw.values[span])) is None:
                flashes = []
                continue
            if lag is None:
                calibration = with_timing(calibration, recording.manifest.rig, timing)
            elif timing.lag != lag:  # The last mark is the check that failed, and the one before it held.
                slips.append(Slip(range(marks[-2:][0], span.start), timing.lag))
            lag, flashes = timing.lag, []
        flashes.append((block.patterns, span))
        marks.append(span.start)
    if (
        lag is not None
        and len(flashes) > 1
        and len(flashes[0][0]) > _CHECK
        and _ends_out_of_step(recording, lag, flashes[0], flashes[-1])
    ):
        slips.append(Slip(range(marks[-2], recording.exposures), lag))
    return calibration, slips


def _ends_out_of_step(
    recording: Recording, lag: int, probe: tuple[Patterns, slice], last: tuple[Patterns, slice]
) -> bool:
    """Whether the last check failed, when no exposures were left for another probe."""
    flashed, checked = (bounded(recording.raw.values[span.start + lag :][:3]) for _, span in (probe, last))
    if len(checked) < _CHECK:
        return False
    which = int((probe[0].extents()[1] == last[0].extents()).all(axis=1).any())
    expected = (flashed[which] - flashed[2]).sum()
    # In the dark, flashes are only the noise of their mirrors, which any other mask has as well.
    steps = np.diff(bounded(recording.raw.values[probe[1].stop : last[1].start]).sum(axis=1))
    is_bright = not len(steps) or abs(expected) > 4 * np.median(np.abs(steps))
    return bool(is_bright and swing(last[0], checked[:_CHECK]) * expected < 0)


def found_timing(recording: Recording) -> bool:
    """Whether a lag probe saw its flashes, be it on time."""
    return any(
        probed_timing(block.patterns, recording.raw.values[span])
        for block, span in recording.spans()
        if block.role == "probe" and has_flash(block.patterns) and len(block.patterns) > _CHECK
    )


def _explain(masks: NDArray[np.intp], series: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
    """Fit one level to each mask, on a fast or a slow detector.

    Returns how likely noise alone is to fit as well (an F-test), and the misfit.
    """
    flashes = masks[:, None] == np.unique(masks[masks > 0])
    age = np.abs(np.subtract.outer(np.arange(len(masks)), np.arange(len(masks))))
    misfits = []
    for carry in (0.0, 0.04, 0.1, 0.2, 0.35, 0.5):
        terms = np.column_stack([np.ones(len(masks)), np.tril(carry**age) @ flashes])
        misfits.append(series - terms @ np.linalg.lstsq(terms, series)[0])
    misfit = min(misfits, key=lambda each: float(each.var()))
    share = (misfit.var() + 1e-12) / (series.var() + 1e-12)
    return share ** ((len(series) - terms.shape[1]) / 2), misfit


def with_lag(calibration: Calibration | None, rig: RigInfo, lag: int) -> Calibration | None:
    return with_timing(calibration, rig, Timing(lag, 0.0))


def with_timing(calibration: Calibration | None, rig: RigInfo, timing: Timing) -> Calibration | None:
    """What to correct readings with after a probe. A calibration knows the settling better than it does."""
    if calibration is not None and calibration.responds:
        return replace(calibration, lag=timing.lag)
    if calibration is None and any(timing):
        calibration = Calibration(rig.name, rig.shape, dark=0.0, noise=0.0, lag=0, responds=False)
    return calibration and replace(calibration, lag=timing.lag, settling=timing.settling)


def bounded(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Put twice the largest finite magnitude in the place of overloads, which may be infinite or NaN."""
    finite = np.isfinite(values)
    if finite.all():
        return values
    beyond = 2 * np.abs(values[finite]).max(initial=0) or 1.0
    return np.nan_to_num(values, nan=beyond, posinf=beyond, neginf=-beyond)


def offset_trend(
    positions: NDArray[np.intp], light: NDArray[np.float64], wanted: NDArray[np.intp], spare: int = 0
) -> NDArray[np.float64]:
    """The all-off level at the exposures `wanted`, from all-off `light` (count, channels) at `positions`.

    It is the polynomial of lowest degree that the readings call for, held level beyond the last of them.
    A curved one must leave `spare` visits to contradict it.
    """
    visits = 1 + int(np.count_nonzero(np.diff(positions) > 1))
    first, last = positions[0], positions[-1]

    def terms(places: NDArray[np.intp], degree: int) -> NDArray[np.float64]:
        return np.vander((np.clip(places, first, last) - first) / max(last - first, 1), degree + 1)

    def fit(degree: int) -> tuple[float, NDArray[np.float64]]:
        weights: NDArray[Any] = np.linalg.lstsq(terms(positions, degree), light)[0]
        misfit = np.sum((terms(positions, degree) @ weights - light) ** 2)
        return misfit * np.exp(9 * degree / light.size), weights  # Each term must earn three sigma.

    weights = min(map(fit, range(min(visits, max(visits - spare, 2), 5))), key=lambda scored: scored[0])[1]
    return terms(wanted, len(weights) - 1) @ weights
