"""Finding faults in a recording from the recording alone, and correcting those that it proves."""

from dataclasses import dataclass

import numpy as np

from spc.core.patterns import Boxes, merge
from spc.core.recording import Recording
from spc.core.result import Finding
from spc.core.rig import SATURATED
from spc.reconstruction.diagnosis import boxes
from spc.reconstruction.diagnosis.case import CLIPPING, Case, counted, finding
from spc.reconstruction.diagnosis.examination import STRUCTURED, examine
from spc.reconstruction.diagnosis.robust import Floats
from spc.reconstruction.measuring import corrections, light


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """`light` is `spc.measurements.light` with the `findings` corrected."""

    light: Floats
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]


def is_foreign(recording: Recording) -> bool:
    return bool(recording.manifest.plan["kind"] == "import")


def diagnose(recording: Recording) -> Diagnosis:
    """Raises MisfitError if the readings do not belong to the patterns."""
    passed, findings = light(recording), []
    note: str | None = STRUCTURED
    lag = recording.calibration.lag if recording.calibration else 0
    if recording.calibration is None and any(block.role == "pad" for block in recording.blocks):
        lag = known.lag if (known := corrections(recording)) else 0
        late = counted(lag, "exposure")
        findings.append(
            Finding("lag", f"Lag of {lag}: a probe found readings {late} late, and they were moved.")
        )
    saturated = (recording.raw.flags & SATURATED).astype(bool)
    if not lag and not saturated.any():  # Late readings cannot be matched with their boxes' sizes here.
        saturated = boxes.clipped(recording)
        passed[saturated] = np.nan
    if saturated.any():
        findings.append(finding("clipping", CLIPPING, np.flatnonzero(saturated)))
    # Boxes are scans and adaptive queries: no fit can be tested, so their many blocks are not joined.
    if all(not isinstance(block.patterns, Boxes) for block in recording.blocks if block.role == "measure"):
        spans = [(block.patterns, span) for block, span in recording.spans() if block.role == "measure"]
        if len(stacks := merge(patterns for patterns, _ in spans)) == 1:
            places = np.concatenate([np.arange(span.start, span.stop) for _, span in spans])
            sources = np.minimum(places + lag, len(passed) - 1)
            case = Case(stacks[0], passed[places], sources, is_foreign(recording))
            note = examine(case, saturated)
            passed[places] = case.light
            findings += case.findings
    return Diagnosis(passed, tuple(findings), (note,) if note else ())
