"""Does a scene predict the corrected readings clearly better than no scene does?"""

import numpy as np

from spc.acquisition import probes
from spc.acquisition.references import References
from spc.core.evidence import CLEAR, CLEAR_SIGMAS, FEWEST_READINGS, HARMLESS, HINT, HINT_SIGMAS, PROOF_SIGMAS
from spc.core.measurements import Measurements
from spc.core.recording import Recording
from spc.core.result import Verdict
from spc.errors import MisfitError
from spc.reconstruction.judge import clipping, detail, queries, timing
from spc.reconstruction.judge.case import Case
from spc.reconstruction.judge.pictures import Pictures
from spc.reconstruction.judge.regression import Flags, Floats, median, spread
from spc.reconstruction.judge.scans import reservations, tones
from spc.reconstruction.judge.scans.lines import Scan
from spc.reconstruction.judge.scene import SPIKY, covers_frame
from spc.reconstruction.measuring import is_all_on

_FEWEST_FOR_NOTHING = 48
"""With fewer values, and no measure of their noise, a real scene often leaves no evidence."""
_FAULTY = 1.5
"""Faults too slight to be corrected may multiply the noise's variance by so much."""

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


def unchecked(reason: str) -> Ruling:
    return "unchecked", f"Whether the picture is right cannot be checked: {reason}."


TOO_FEW = unchecked("there are too few readings")
_FAINT = unchecked("the readings show no clear sign of a scene, so it may be only noise")


def rule(case: Case, measurements: Measurements, recording: Recording, pictures: Pictures) -> Ruling:
    """Raises MisfitError for imported readings that vary, but not as their patterns would make them."""
    sigma = measurements.noise
    noise = None if sigma is None else np.sqrt(np.einsum("ij,ij,j->i", sigma, sigma, case.mixture**2))
    if case.shown.solid or probes.is_aimed(recording):
        ruling = _of_boxes(case, noise, measurements.offset_known)
    else:
        ruling = _of_patterns(case, noise, pictures)
    reason = _reservation(case, recording, pictures) if ruling is SUPPORTED else None
    return unchecked(reason) if reason else ruling


def _reservation(case: Case, recording: Recording, pictures: Pictures) -> str | None:
    """Why the picture of an evident scene may still be wrong."""
    shown, model = case.shown, case.model
    is_aimed = (shown.solid or probes.is_aimed(recording)) and not shown.scan
    if is_aimed or case.timed:
        unflagged = (recording.raw.values @ case.mixture)[recording.raw.flags == 0]
        if clipping.is_saturated(case, unflagged, top=True):
            return clipping.SUSPECTED
    if queries.unsteady(case, recording) if is_aimed else _references_disagree(case, recording):
        return "the offset or the lamp moved while the plan was asking"
    if is_aimed:
        return None
    if timing.lacks_start(case):
        return "the all-on mask read far less than others did, as after a lag that is too long to find"
    # Random patterns stand in for each other, and those of an ordered basis do not.
    if not (shown.solid or case.usable.all()):
        spare = 0.33 if model.dense else 0.12 if model.exchangeable else HARMLESS
        if model.expected @ (~case.usable & ~_shown_again(case, recording)) > spare * model.expected.sum():
            return "too many of the readings that matter were spoiled"
    dropped = sorted(place for each in case.findings if each.kind == "dropout" for place in each.exposures)
    if case.timed and (np.diff(dropped) > FEWEST_READINGS).any():
        return "readings dropped out again and again, which would not show among the coarse ones"
    if shown.scan and (reason := reservations.reservation(case)):
        return reason
    if not covers_frame(shown, case.usable):
        return "the patterns miss some of the frame's coarsest shapes, as a partial scan or basis does"
    # A whole set of sliding masks turns any fault into a picture, and leaves no residual to show it.
    if model.sliding and not shown.solid and pictures.over_blank(case).nats < 0:
        return "it predicts readings that it was not given no better than a flat one"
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
    references = References.of(recording, np.where(case.valid, case.series, np.nan)[:, None])
    if case.moving or (noise := references.variance()) is None:
        return False
    deviations = (case.values - median(case.values))[case.usable & ~is_all_on(case.shown)]
    return bool(references.scatter()[0] > HARMLESS * np.mean(deviations**2) + CLEAR * noise[0])


def _beyond_noise(case: Case, deviations: Floats, noise: Floats | None) -> Ruling | None:
    """Whether values vary more than the noise, which replicates or else a calibration measured."""
    if noise is None:
        return None
    ratio = np.mean(deviations**2 / (noise**2 + 1e-24))
    replicates = len(case.shown.replicates[0]) or np.count_nonzero(case.replicates.lit) / 2 or np.inf
    sigmas = np.log(ratio + 1e-300) / np.sqrt(2 / len(deviations) + 3 / max(replicates, CLEAR))
    if ratio > _FAULTY and sigmas > PROOF_SIGMAS:
        return SUPPORTED
    return _FAINT if ratio > np.sqrt(_FAULTY) and sigmas > HINT_SIGMAS else EMPTY


def _of_patterns(case: Case, noise: Floats | None, pictures: Pictures) -> Ruling:
    values, all_on = case.values[case.usable], case.model.all_on
    by_noise = _beyond_noise(case, values - values.mean(), noise)
    # Where spc showed the patterns itself, whatever is not noise is scene.
    if (by_noise is SUPPORTED and not case.foreign) or case.detail_evidence > CLEAR:
        return SUPPORTED
    if not np.ptp(values):
        return EMPTY
    found, level = detail.back_projected(case, case.values[None]), abs(case.uniform_fit.significance(1))
    # A mask that lights more mirrors also shows a white scene, but one all-on row vouches for no other.
    if found.proof[0] > 1 or (level > PROOF_SIGMAS and (by_noise is EMPTY or all_on is None)):
        return SUPPORTED
    # A few huge values in an ordered basis are a scene of stripes, if the all-on mask is among them.
    if (
        all_on is not None
        and not case.model.dense
        and detail.kurtosis(np.delete(case.values, all_on)) > SPIKY
    ):
        if abs(case.values[all_on] - median(values)) > np.ptp(values) / 4:
            return SUPPORTED if by_noise is SUPPORTED or case.detail_evidence > -1 else _FAINT
        if case.foreign:
            raise MisfitError(_MISFIT)
    if by_noise is EMPTY:
        return _FAINT if case.detail_evidence > HINT else EMPTY
    if pictures.over_blank(case).least > CLEAR:
        return SUPPORTED
    if case.detail_evidence > HINT or found.plausible or level > CLEAR_SIGMAS:
        return _FAINT
    if (ruled_out := detail.rules_out_any_scene(case, found)) and case.foreign:
        raise MisfitError(_MISFIT)
    would_show = (ruled_out or all_on is not None) and len(values) >= _FEWEST_FOR_NOTHING
    return EMPTY if would_show and by_noise is None else _FAINT


def _of_boxes(case: Case, noise: Floats | None, offset_known: bool) -> Ruling:
    scan, values = case.shown.scan, case.values[case.usable]
    if scan and Scan(tones.without_hum(case)).shows_scene():
        return SUPPORTED
    sample = queries.Sample(case)
    uniform = sample.fit(sample.model.uniform)
    if not scan and abs(uniform.significance(1)) > PROOF_SIGMAS:
        return SUPPORTED
    evidence = sample.fit(sample.model.regression).evidence - uniform.evidence
    noise = None if noise is None else noise[sample.chosen[case.usable]]
    by_noise = _beyond_noise(case, sample.values if offset_known else uniform.residuals, noise)
    if evidence > CLEAR or by_noise is SUPPORTED:
        return SUPPORTED
    if not np.ptp(values):
        return EMPTY
    if scan and uniform.evidence > sample.fit(sample.model.uniform, steady=True).evidence:
        return unchecked("a drifting or humming detector would give the same scan of no scene at all")
    noise_alone = _is_noise(values - median(values) if scan else uniform.scores, scan)
    if evidence > HINT or len(values) < _FEWEST_FOR_NOTHING or not noise_alone:
        return unchecked("neighbouring readings are unrelated, as in a scene of points or in noise")
    return EMPTY


def _is_noise(deviations: Floats, scan: bool) -> bool:
    """Whether nothing stands out as a point does and, in a scan, the values are Gaussian."""
    count, standard = len(deviations), (deviations - deviations.mean()) / (deviations.std() or 1)
    # Few photons give a skewed distribution, and those are light.
    is_even = abs(np.mean(standard**3)) < HINT_SIGMAS * np.sqrt(6 / count)
    # Within this range, a uniform distribution is the likelier one.
    bell = is_even and np.ptp(standard) > np.sqrt(2 * np.pi * np.exp(1))
    points = np.abs(deviations).max() > spread(deviations) * np.sqrt(2 * (np.log(count) + CLEAR))
    return not points and (bell or not scan)
