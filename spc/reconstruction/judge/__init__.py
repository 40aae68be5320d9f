"""One judge of the readings. Each correction is a hypothesis, and must beat leaving them as they are."""

from dataclasses import dataclass, replace

import numpy as np

from spc._support.blas import one_blas_thread
from spc.acquisition import probes
from spc.acquisition.light import is_foreign, light
from spc.acquisition.references import References
from spc.core.evidence import FEWEST_READINGS
from spc.core.measurements import Measurements
from spc.core.recording import Recording
from spc.core.result import Finding
from spc.core.rig import SATURATED, Readings
from spc.reconstruction.judge import clipping, levels, movement, timing, verdict
from spc.reconstruction.judge.case import Case
from spc.reconstruction.judge.mending import Mended, mended
from spc.reconstruction.judge.regression import Flags, Floats
from spc.reconstruction.judge.replicates import Replicates
from spc.reconstruction.judge.wording import counted, worded
from spc.reconstruction.measuring import assemble, corrections
from spc.reconstruction.shown import Shown


@dataclass(frozen=True, eq=False)
class Examined:
    """The `light` of each exposure, NaN where it is not known, and the faults that were found.

    mended:  the best account of the readings; None if they are too few for one.
    """

    light: Floats
    findings: tuple[Finding, ...]
    mended: Mended | None = None

    @property
    def lags(self) -> np.ndarray:
        """How late each pattern's readings came, beyond any lag that was known."""
        return np.zeros(1, np.intp) if self.mended is None else self.mended.case.lags


@one_blas_thread()
def judge(recording: Recording) -> Measurements:
    """The corrected measurements, with findings and a verdict. Raises MisfitError if they fit no scene."""
    examined = examine(recording)
    if (account := examined.mended) is None:
        measurements = assemble(recording, examined.light)
        return replace(measurements, findings=examined.findings, notes=(verdict.TOO_FEW[1],))
    case = account.case
    if movement.has_moved(account, recording, examined.light):
        moving = judge(replace(recording, manifest=replace(recording.manifest, frames=1)))
        findings = tuple(finding for finding in moving.findings if finding.kind != "drift")
        return replace(moving, findings=(movement.MOVED, *findings), verdict="unchecked")
    measurements = account.described(replace(assemble(recording, examined.light), findings=examined.findings))
    ruling, note = verdict.rule(case, measurements, recording, account.pictures)
    if ruling == "supported" and account.doubt:
        ruling, note = verdict.unchecked(account.doubt)
    if case.timed and not case.shown.paired.all():
        known = corrections(recording)
        measurements = levels.with_valid_level(case, measurements, known.lag if known else 0)
    is_light = not recording.manifest.rig.quadrature
    if ruling != "empty" and is_light and (case.model.whole or recording.manifest.plan["kind"] == "auto"):
        measurements = levels.right_way_up(case, measurements)
    return replace(measurements, verdict=ruling, notes=(note,) if note else ())


@one_blas_thread()
def examine(recording: Recording) -> Examined:
    shown, known = Shown.of(recording), corrections(recording)
    late, moving = known.lag if known else 0, bool(recording.manifest.frames)
    is_aimed = shown.solid or probes.is_aimed(recording)
    clipped = _clipped(recording, shown, late)
    flagged = replace(recording, raw=Readings.of(recording.raw.values, SATURATED * clipped))
    # Among whole patterns, references are just more replicates, and drift is judged with everything else.
    passed = light(flagged, copy=False, steadied=is_aimed or moving)
    findings = []
    if late and not (recording.calibration and recording.calibration.responds):
        moved = f"a probe found readings {counted(late, 'exposure')} late, and they were moved"
        findings.append(Finding("lag", f"Lag of {late}: {moved}."))
    if clipped.any():
        findings.append(
            worded(Finding("clipping", clipping.CLIPPING, tuple(np.flatnonzero(clipped).tolist())), 0)
        )
    if np.isfinite(shown.values(passed.sum(axis=1))).sum() < FEWEST_READINGS:
        return Examined(light(flagged), tuple(findings))
    references = References.none(1) if is_aimed else References.of(recording, passed)
    references = references[references.lit] if moving else references  # Steadying took the darkness out.
    if len(references):
        passed = passed - references.darkness()
    replicates = Replicates.of(shown) if is_aimed else Replicates.of(shown, recording, references)
    timed = bool(references.lit.any()) and probes.found_timing(recording)
    case = Case.of(shown, passed, is_foreign(recording), replicates).but(moving=moving, timed=timed)
    account = mended(case, is_aimed, np.roll(clipped, -late))
    own = (worded(each, late) for each in (*timing.findings(account.case), *account.case.findings))
    return Examined(_in_place(account.case, passed, references), (*findings, *own), account)


def _clipped(recording: Recording, shown: Shown, late: int) -> Flags:
    """The readings that the rig flagged, that are codes for an overload or, among boxes, that tie."""
    largest = np.maximum(recording.raw.values.max(axis=1), -recording.raw.values.min(axis=1))
    clipped = (recording.raw.flags & SATURATED > 0) | (largest >= clipping.OVERLOAD)
    return clipping.among_boxes(recording, late) if shown.solid and not clipped.any() else clipped


def _in_place(case: Case, passed: Floats, references: References) -> Floats:
    """The account's light with each pattern's at its own exposures, above that of the dark references."""
    # A spectrometer's readings can fill much of the memory, so they are copied only if something changed.
    if case.read is passed and not case.lags.any() and case.usable.all():
        return passed
    placed, shown = np.where(case.valid[:, None], case.read, np.nan), case.shown
    for exposures, places in (shown.first + shown.paired, case.places[1]), (shown.first, case.places[0]):
        placed[exposures] = np.where(case.usable[:, None], case.read[places], np.nan)
    if len(references):
        placed -= replace(references, light=placed[references.positions]).darkness()
    return placed
