"""Does a scene predict the corrected readings clearly better than no scene does?"""

from dataclasses import replace

import numpy as np

from spc.acquisition import probes
from spc.acquisition.references import References
from spc.core.measurements import Measurements
from spc.core.recording import Recording
from spc.core.result import MOST_MISFIT, Result, Verdict
from spc.errors import MisfitError
from spc.reconstruction.judge import boxes, detail, spoiled
from spc.reconstruction.judge.case import Case
from spc.reconstruction.judge.regression import CLEAR, HINT, Flags, Floats, median, spread
from spc.reconstruction.judge.scene import covers_frame
from spc.reconstruction.measuring import is_all_on
from spc.reconstruction.noise import FEWEST_TWINS

FEWEST_PATTERNS = 16
_FEWEST_FOR_NOTHING = 48
"""With fewer values, and no measure of their noise, a real scene often leaves no evidence."""
_LEVEL_SIGMAS, _LONE_SIGMAS, _LEAST_FIT = 6.0, 4.0, 0.9
_MOST_UNVOUCHED = 0.2
"""The share of the variance that may come from what could as well be a fault."""
_ONE_DROPOUT = 16
"""Spoiled readings this close together, as around a visit to the references, have one cause."""
_MOST_UNSTEADY = 0.02
"""The same for what references prove to be one."""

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


def rule(case: Case, measurements: Measurements, recording: Recording) -> Ruling:
    """Raises MisfitError for imported readings that vary, but not as their patterns would make them."""
    sigma = measurements.noise
    noise = None if sigma is None else np.sqrt(np.einsum("ij,ij,j->i", sigma, sigma, case.mixture**2))
    ruling = (
        _of_boxes(case, noise, measurements.offset_known) if _is_aimed(case) else _of_patterns(case, noise)
    )
    reason = _reservation(case, recording) if ruling is SUPPORTED else None
    return _unchecked(reason) if reason else ruling


def _is_aimed(case: Case) -> bool:
    """Whether it is boxes, or masks that follow on boxes, with no references that would show a drift."""
    return case.shown.solid or (case.shown.stacks[0].solid and not case.timed)


def upheld(result: Result, measurements: Measurements) -> Result:
    """A result with the verdict on its readings, unless the picture itself fails to explain them."""
    areas = measurements.each(lambda stack: stack.energy() if stack.solid else np.nan)
    verdict, note = measurements.verdict, ""
    two_regions = result.boundary is not None or result.method == "outlines"
    if verdict == "supported" and two_regions and (result.misfit or 0) > MOST_MISFIT:
        verdict, note = _unchecked("two regions do not explain the readings")
    elif (
        verdict == "supported"
        and areas.max() > 2 * areas.min()
        and result.fit is not None
        and result.fit < _LEAST_FIT
    ):
        # Queries crowd where their plan expected something, and say little of the rest if it was wrong.
        verdict, note = _unchecked("it predicts the queries that it was not made from poorly")
    notes = *result.notes, *measurements.notes, *filter(None, [note])
    return replace(result, verdict=verdict, findings=measurements.findings + result.findings, notes=notes)


def _reservation(case: Case, recording: Recording) -> str | None:
    """Why the picture of an evident scene may still be wrong."""
    shown, model = case.shown, case.model
    queries, unflagged = _is_aimed(case) and not shown.scan, recording.raw.values[recording.raw.flags == 0]
    if (queries or case.timed) and spoiled.is_heap(case, unflagged @ case.mixture, top=True):
        return "many readings share the highest value, as they do when the detector clips"
    if boxes.unsteady(case, recording) if queries else _references_disagree(case, recording):
        return "the offset or the lamp moved while the plan was asking"
    if queries:
        return None
    # Random patterns stand in for each other, and those of an ordered basis do not.
    if not (shown.solid or case.usable.all()):
        spare = 0.33 if model.dense else 0.12 if model.alike else 0.02
        if model.expected @ (~case.usable & ~_shown_again(case, recording)) > spare * model.expected.sum():
            return "too many of the readings that matter were spoiled"
    dropped = sorted(place for each in case.findings if each.kind == "dropout" for place in each.exposures)
    if case.timed and np.count_nonzero(np.diff(dropped) > _ONE_DROPOUT) > 1:
        return "readings dropped out again and again, which would not show among the coarse ones"
    if _lone_share(case) > _MOST_UNVOUCHED:
        return "a few lone readings dominate, and may be features of the scene or faults"
    if (
        shown.scan
        and (tone := boxes.tone_in(case))
        and (tone[1] @ case.mixture).var() > _MOST_UNVOUCHED * case.values.var()
    ):
        return "the scan holds a strong tone, which may be stripes in the scene or hum"
    if shown.scan and boxes.steps_in_mid_line(case):
        return "the level steps in the middle of a line and stays there, as when the detector's offset jumps"
    if not covers_frame(shown, case.usable):
        return "the patterns miss some of the frame's coarsest shapes, as a partial scan or basis does"
    return None


def _shown_again(case: Case, recording: Recording) -> Flags:
    """After a slip, a capture goes back to the last check that held, if it has the exposures."""
    first, again = case.shown.first, np.zeros(len(case.shown), bool)
    for doubtful, _ in probes.probed(recording)[1][: probes.MOST_REPLAYS] if case.timed else ():
        among = (first >= doubtful.start) & (first < doubtful.stop)
        again |= among & (2 * np.count_nonzero(first >= doubtful.stop) >= np.count_nonzero(among))
    return again


def _references_disagree(case: Case, recording: Recording) -> bool:
    """Whether one mask reads otherwise from visit to visit, even after every correction."""
    references = References.of(recording, case.series[:, None])
    if case.moving or (noise := references.variance()) is None:
        return False
    deviations = (case.values - median(case.values))[case.usable & ~is_all_on(case.shown)]
    return bool(references.scatter()[0] > _MOST_UNSTEADY * np.mean(deviations**2) + CLEAR * noise[0])


def _beyond_noise(case: Case, deviations: Floats, noise: Floats | None) -> Ruling | None:
    """Whether values vary more than the noise, which twins or else a calibration measured."""
    if noise is None:
        return None
    ratio, twins = np.mean(deviations**2 / (noise**2 + 1e-24)), len(case.shown.twins[0])
    twins = twins if twins >= FEWEST_TWINS else case.repeats
    sigmas = np.log(ratio + 1e-300) / np.sqrt(2 / len(deviations) + (3 / twins if twins else 0))
    # Faults too slight to be corrected may add half the noise's variance.
    if ratio > 1.5 and sigmas > 5:
        return SUPPORTED
    return _FAINT if ratio > 1.25 and sigmas > 3.5 else EMPTY


def _of_patterns(case: Case, noise: Floats | None) -> Ruling:
    values = case.values[case.usable]
    by_noise = _beyond_noise(case, values - values.mean(), noise)
    # Where spc showed the patterns itself, whatever is not noise is scene.
    if (by_noise is SUPPORTED and not case.foreign) or case.detail_evidence > CLEAR:
        return SUPPORTED
    if not np.ptp(values):
        return EMPTY
    found, all_on = detail.back_projected(case, case.values[None]), case.model.all_on
    level = abs(case.uniform_fit.significance(1))
    # A mask that lights more mirrors also shows a white scene, but one all-on row vouches for no other.
    if found.proof[0] > 1 or (level > _LEVEL_SIGMAS and (by_noise is EMPTY or all_on is None)):
        return SUPPORTED
    # An ordered basis that reads a few huge values, but not at its coarse rows, was read in another order.
    heavy = case.foreign and not case.model.alike and _kurtosis(values) > 10
    if heavy and all_on is not None and abs(case.values[all_on] - median(values)) < np.ptp(values) / 4:
        raise MisfitError(_MISFIT)
    if case.detail_evidence > HINT or ((found.plausible or level > HINT) and by_noise is not EMPTY):
        return _FAINT
    if by_noise is EMPTY:
        return EMPTY
    if (ruled_out := detail.rules_out_any_scene(case, found)) and case.foreign:
        raise MisfitError(_MISFIT)
    would_show = (ruled_out or all_on is not None) and len(values) >= _FEWEST_FOR_NOTHING
    return EMPTY if would_show and by_noise is None else _FAINT


def _of_boxes(case: Case, noise: Floats | None, offset_known: bool) -> Ruling:
    scan, sample, values = case.shown.scan, boxes.Sample(case), case.values[case.usable]
    uniform = sample.fit(sample.model.uniform)
    if boxes.lines_agree(case) > 4.5 if scan else abs(uniform.significance(1)) > _LEVEL_SIGMAS:
        return SUPPORTED
    evidence = sample.fit(sample.model.regression).evidence - uniform.evidence
    noise = None if noise is None else noise[sample.chosen[case.usable]]
    by_noise = _beyond_noise(case, sample.values if offset_known else uniform.residuals, noise)
    if evidence > CLEAR or by_noise is SUPPORTED:
        return SUPPORTED
    if not np.ptp(values):
        return EMPTY
    if scan and uniform.evidence > sample.fit(sample.model.uniform, steady=True).evidence:
        return _unchecked("a drifting or humming detector would give the same scan of no scene at all")
    noise_alone = _is_noise(values - median(values) if scan else uniform.scores, scan)
    if evidence > HINT or len(values) < _FEWEST_FOR_NOTHING or not noise_alone:
        return _unchecked("neighbouring readings are unrelated, as in a scene of points or in noise")
    return EMPTY


def _is_noise(deviations: Floats, scan: bool) -> bool:
    """Whether nothing stands out as a point does and, in a scan, the values are Gaussian."""
    count, standard = len(deviations), (deviations - deviations.mean()) / (deviations.std() or 1)
    jarque_bera = count / 6 * (np.mean(standard**3) ** 2 + (np.mean(standard**4) - 3) ** 2 / 4)
    # Within this range, a uniform distribution is the likelier one.
    bell = np.ptp(standard) > np.sqrt(2 * np.pi * np.exp(1)) and jarque_bera < 12
    points = np.abs(deviations).max() > spread(deviations) * np.sqrt(2 * (np.log(count) + CLEAR))
    return not points and (bell or not scan)


def _lone_share(case: Case) -> float:
    """The share of the detail that is in a few values which no neighbours, peers or pair sums vouch for."""
    if not case.shown.scan and case.summed.all():
        return 0.0
    deviations = (case.values - median(case.values)) * case.usable
    if case.shown.scan:
        deviations, line = deviations[: 1 << 16], round(boxes.seams_of(case)[1]) or 1
        around = (np.median([np.roll(deviations, k) for k in (-apart, 0, apart)], 0) for apart in (1, line))
        peaks = [np.abs(deviations - each) for each in around]
        lone = max(np.sum(each[each > 3 * median(each, 15 / 16)] ** 2) for each in peaks)
    elif case.model.alike:
        wild = case.usable & ~case.summed & (np.abs(case.fit.scores) > 10)
        lone = np.sum(case.fit.residuals[wild] ** 2) * case.model.dense
    else:
        deviations *= np.arange(len(deviations)) != case.model.all_on
        alone = case.usable & (case.shown.each(lambda stack: stack.peers()) == 0)
        if alone.sum() >= FEWEST_PATTERNS and (case.usable & ~alone).any():
            # Beside the fine rows of a sparse scene all coarse ones seem large, so they judge each other.
            alone &= deviations**2 > _LONE_SIGMAS**2 * np.sort(deviations[alone] ** 2)[:-2].mean()
        lone = np.sum(case.fit.residuals[alone & (np.abs(case.fit.scores) > 10)] ** 2)
    return float(lone / (len(deviations) * deviations.var() or 1))


def _kurtosis(values: Floats) -> float:
    return float(np.mean((values - values.mean()) ** 4) / values.var() ** 2)
