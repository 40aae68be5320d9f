"""Does a scene predict the corrected readings clearly better than no scene does?"""

import numpy as np

from spc.core.measurements import Measurements
from spc.core.result import Verdict
from spc.errors import MisfitError
from spc.reconstruction.judge import boxes, detail
from spc.reconstruction.judge.case import Case
from spc.reconstruction.judge.regression import CLEAR, HINT, Floats, median, spread
from spc.reconstruction.judge.scene import covers_frame

FEWEST_PATTERNS = 16
_FEWEST_FOR_NOTHING = 48
"""With fewer values, and no measure of their noise, a real scene often leaves no evidence."""
_LEVEL_SIGMAS = 6.0

Ruling = tuple[Verdict, str]
SUPPORTED: Ruling = "supported", ""
EMPTY: Ruling = (
    "empty",
    "No scene is evident: noise, drift and hum leave no boundary or detail in the readings unexplained, so "
    "the picture is flat. Is the light on, and the detector uncovered?",
)
_MISFIT = (
    "The readings and patterns do not fit: at no lag does a picture explain the readings better than chance. "
    "Check that they come from the same run and that the patterns are in the order shown. To decode them "
    "all the same, give diagnose=False or --no-diagnose."
)


def _unchecked(reason: str) -> Ruling:
    return "unchecked", f"Whether the picture is right cannot be checked: {reason}."


TOO_FEW = _unchecked("there are too few readings")
_FAINT = _unchecked("the readings show no clear sign of a scene, so it may be only noise")


def rule(case: Case, measurements: Measurements) -> Ruling:
    """Raises MisfitError for imported readings that vary, but not as their patterns would make them."""
    noise = None if measurements.noise is None else np.sqrt(measurements.noise**2 @ case.mixture**2)
    solid = case.shown.solid
    ruling = _of_boxes(case, noise, measurements.offset_known) if solid else _of_patterns(case, noise)
    if ruling is not SUPPORTED:
        return ruling
    if not (solid or case.usable.all()):
        # Random patterns stand in for each other, and those of an ordered basis do not.
        expected = case.model.expected
        if (
            expected @ ~case.usable
            > (0.33 if case.model.dense else 0.12 if case.model.alike else 0.02) * expected.sum()
        ):
            return _unchecked("too many of the readings that matter were spoiled")
    if case.shown.scan and _points_rule(case.values[case.usable]):
        return _unchecked("a few lone readings dominate the scan, and may be points of light or faults")
    if (not solid or case.shown.scan) and not covers_frame(case.shown, case.usable):
        return _unchecked(
            "the patterns miss some of the frame's coarsest shapes, as a partial scan or basis does"
        )
    return ruling


def _beyond_noise(deviations: Floats, noise: Floats | None, twins: int) -> Ruling | None:
    """Whether values vary more than the noise, which so many twins or else a calibration measured."""
    if noise is None:
        return None
    ratio = np.mean(deviations**2 / (noise**2 + 1e-24))
    sigmas = np.log(ratio + 1e-300) / np.sqrt(2 / len(deviations) + 3 / (twins or np.inf))
    # Faults too slight to be corrected may add half the noise's variance.
    if ratio > 1.5 and sigmas > 5:
        return SUPPORTED
    return _FAINT if ratio > 1.25 and sigmas > 3.5 else EMPTY


def _twins(case: Case) -> int:
    return count if (count := len(case.shown.twins[0])) >= 15 else 0


def _of_patterns(case: Case, noise: Floats | None) -> Ruling:
    values = case.values[case.usable]
    by_noise = _beyond_noise(values - values.mean(), noise, _twins(case))
    # Where spc showed the patterns itself, whatever is not noise is scene.
    if by_noise is SUPPORTED and not case.foreign:
        return SUPPORTED
    if case.detail_evidence > CLEAR:
        return SUPPORTED
    if not np.ptp(values):
        return EMPTY
    found = detail.back_projected(case, case.values[None])
    level = abs(case.uniform_fit.significance(1))
    # A mask that lights more mirrors also shows a white scene, but one all-on row vouches for no other.
    if found.proof[0] > 1 or (level > _LEVEL_SIGMAS and (by_noise is EMPTY or case.model.all_on is None)):
        return SUPPORTED
    hinted = case.detail_evidence > HINT or level > _LEVEL_SIGMAS / 1.7
    if hinted or (found.plausible and by_noise is not EMPTY):
        return _FAINT
    if by_noise is EMPTY:
        return EMPTY
    # An ordered basis that reads a few huge values, but not at its coarse rows, was read in another order.
    shuffled = not case.model.alike and case.model.all_on is not None and _kurtosis(values) > 10
    if case.foreign and (shuffled or detail.rules_out_any_scene(case, found)):
        raise MisfitError(_MISFIT)
    would_show = case.model.all_on is not None or detail.rules_out_any_scene(case, found)
    return EMPTY if would_show and by_noise is None and len(values) >= _FEWEST_FOR_NOTHING else _FAINT


def _of_boxes(case: Case, noise: Floats | None, offset_known: bool) -> Ruling:
    scan = case.shown.scan
    scene, uniform, chosen = boxes.fits(case, steady=False)
    if scene.evidence > uniform.evidence + CLEAR or (
        not scan and abs(uniform.significance(1)) > _LEVEL_SIGMAS
    ):
        return SUPPORTED
    if scan and boxes.lines_agree(case) > 4:
        return SUPPORTED
    used = chosen & case.usable
    deviations = case.values[used] if offset_known else uniform.residuals[case.usable[chosen]]
    by_noise = _beyond_noise(deviations, None if noise is None else noise[chosen[case.usable]], _twins(case))
    if by_noise is SUPPORTED:
        return SUPPORTED
    if scan:
        steady = boxes.fits(case, steady=True)[1]
        if uniform.evidence > steady.evidence:
            return _unchecked("a drifting or humming detector would give the same scan of no scene at all")
    scores = (case.values - median(case.values))[case.usable] if scan else uniform.scores[case.usable[chosen]]
    if not np.ptp(case.values[case.usable]):
        return EMPTY
    if (
        scene.evidence > uniform.evidence + HINT
        or len(scores) < _FEWEST_FOR_NOTHING
        or not _is_noise(scores, scan)
    ):
        return _unchecked("neighbouring readings are unrelated, as in a scene of points or in noise")
    return EMPTY


def _is_noise(deviations: Floats, scan: bool) -> bool:
    """Whether nothing stands out as a point does and, in a scan, the values fit a bell better than a band."""
    largest = np.abs(deviations).max() / (spread(deviations) or 1)
    over_band = len(deviations) * np.log(
        np.ptp(deviations) / (deviations.std() * np.sqrt(2 * np.pi * np.exp(1)))
    )
    standard = (deviations - deviations.mean()) / deviations.std()
    jarque_bera = len(standard) / 6 * (np.mean(standard**3) ** 2 + (_kurtosis(standard) - 3) ** 2 / 4)
    bell = over_band > 0 and jarque_bera < 12
    return bool(largest < np.sqrt(2 * np.log(len(deviations)) + 16) and (bell or not scan))


def _points_rule(values: Floats) -> bool:
    """Whether a third of the variance is in a few values that stand far out of their neighbours."""
    windows = np.lib.stride_tricks.sliding_window_view(values[: 1 << 16], 5)
    peaks = windows[:, 2] - np.median(windows, axis=1)
    lone = peaks[np.abs(peaks) > 7 * median(np.abs(peaks), 15 / 16)]
    return bool(lone @ lone > len(peaks) * values.var() / 3)


def _kurtosis(values: Floats) -> float:
    return float(np.mean((values - values.mean()) ** 4) / values.var() ** 2)
