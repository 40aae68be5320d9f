"""One judge of the readings. Each correction is a hypothesis, and must beat leaving them as they are."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from spc._support.blas import one_blas_thread
from spc.acquisition import probes
from spc.acquisition.references import References
from spc.core.measurements import Measurements
from spc.core.recording import Recording
from spc.core.result import Finding
from spc.core.rig import SATURATED, Readings
from spc.reconstruction.judge import boxes, courses, levels, movement, pairs, spoiled, timing, verdict
from spc.reconstruction.judge.case import Case, Hypothesis, counted, worded
from spc.reconstruction.judge.regression import CLEAR, Floats
from spc.reconstruction.measuring import assemble, corrections, is_foreign, light
from spc.reconstruction.shown import Shown

_PROPOSERS = (
    spoiled.clipped,
    spoiled.standing_still,
    timing.late,
    timing.slipping,
    courses.drifting,
    courses.jumping,
    courses.humming,
)
_LAST_RESORTS = timing.late_detail, courses.settling
"""These can mimic other faults, or be misled by them, so they are heard once those are mended."""
_MOST_CORRECTIONS = 24
_OVERLOAD = 1e30
"""Meters write codes such as 9.9E+37 for a reading out of range."""
_WANDER = 2.3
"""Noise summed over n values strays further than this times sqrt(n) about once in 20,000 tries."""


@one_blas_thread()
def judge(recording: Recording) -> Measurements:
    """The corrected measurements, with findings and a verdict. Raises MisfitError if they fit no scene."""
    case, passed, findings = examine(recording)
    if case and movement.has_moved(case, recording):
        moving = judge(replace(recording, manifest=replace(recording.manifest, frames=1)))
        findings = tuple(finding for finding in moving.findings if finding.kind != "drift")
        return replace(moving, findings=(movement.MOVED, *findings), verdict="unchecked")
    measurements = replace(assemble(recording, passed), findings=findings)
    if case is None:
        return replace(measurements, notes=(verdict.TOO_FEW[1],))
    # A drift that references vouch for is not left free, or it would take up a part of the coarse picture.
    vouched = case.repeats and not case.moving and any(each.kind == "drift" for each in findings)
    if case.courses.size and not vouched:
        measurements = replace(measurements, trends=case.both(case.courses)[0][case.usable])
    ruling, note = verdict.rule(case, measurements, recording)
    if ruling != "empty" and not case.shown.solid:
        measurements = levels.right_way_up(case, measurements)
    if case.timed and case.repeats:
        known = corrections(recording)
        measurements = levels.with_sound_level(case, measurements, known.lag if known else 0)
    return replace(measurements, verdict=ruling, notes=(note,) if note else ())


@one_blas_thread()
def examine(recording: Recording) -> tuple[Case | None, Floats, tuple[Finding, ...]]:
    """The best account of the readings if there are enough, the light of each exposure, and the faults."""
    shown, known = Shown.of(recording), corrections(recording)
    late, solid = known.lag if known else 0, shown.solid
    largest = np.maximum(recording.raw.values.max(axis=1), -recording.raw.values.min(axis=1))
    clipped = (recording.raw.flags & SATURATED > 0) | (largest >= _OVERLOAD)
    if solid and not clipped.any():
        clipped = boxes.clipped(recording, late)
    passed = light(replace(recording, raw=Readings.of(recording.raw.values, SATURATED * clipped)), copy=False)
    findings = []
    if late and not (recording.calibration and recording.calibration.responds):
        moved = f"a probe found readings {counted(late, 'exposure')} late, and they were moved"
        findings.append(Finding("lag", f"Lag of {late}: {moved}."))
    if flagged := tuple(np.flatnonzero(clipped).tolist()):
        findings.append(worded(Finding("clipping", spoiled.CLIPPING, flagged), 0))
    if np.isfinite(shown.values(passed.sum(axis=1))).sum() < verdict.FEWEST_PATTERNS:
        return None, passed, tuple(findings)
    case = Case.of(shown, passed, is_foreign(recording)).but(moving=bool(recording.manifest.frames))
    references = References.of(recording, passed)
    if references.lit.any() and not solid:
        case = case.but(repeats=len(references.steps()), timed=probes.found_timing(recording))
    measured = np.bincount(case.places.ravel(), minlength=len(passed)) > 0
    if case.timed:  # Then no reading of a probe can belong to a pattern.
        case = case.but(sound=case.sound & measured)
    if shown.scan:
        case = boxes.in_step(boxes.without_hum(case))
    elif not (solid or probes.is_aimed(recording) or _is_calm(case)):
        case, clipped = spoiled.without_wild(_best_account(case)), np.roll(clipped, -late)
        for found in case.findings:
            clipped[list(found.exposures)] |= found.kind == "clipping"
        case = levels.without_offset(pairs.mended(case, clipped))
    if case.timed:
        case = levels.from_darkness(case, references)
        if known and known.settling:  # Undoing that spreads a spoiled reading into the next.
            case = case.but(sound=case.sound & ~np.roll(measured & ~case.sound, 1))
        passed[references.positions] = case.light[references.positions]
    # A spectrometer's readings can fill much of the memory, so they are copied only if something changed.
    if case.light is not passed or case.lags.any() or not case.usable.all():
        passed = passed.copy()
        for exposures, places in (shown.first + shown.paired, case.places[1]), (shown.first, case.places[0]):
            passed[exposures] = np.where(case.usable[:, None], case.light[places], np.nan)
    own = *timing.findings(case), *case.findings, *courses.findings(case)
    return case, passed, (*findings, *(worded(each, late) for each in own))


def _best_account(case: Case) -> Case:
    """Accept the hypothesis with the largest lead, again and again, until none has any."""
    # A coarse model is enough where pair sums watch the rig, or where it leaves no hint of a fault.
    if not (case.summed.all() and case.model.whole) and case.model.finer() is not case.model:
        hints = (each.lead > -CLEAR for propose in (*_PROPOSERS, courses.settling) for each in propose(case))
        if case.detail_evidence > CLEAR and np.abs(case.fit.scores[case.usable]).max() < 5 and not any(hints):
            return case
        case = case.but(model=case.model.finer())
    for _ in range(_MOST_CORRECTIONS):
        if (best := _winner(case, _PROPOSERS) or _winner(case, _LAST_RESORTS)) is None:
            break
        case = best.case
    return case


def _winner(case: Case, proposers: Iterable[Callable[[Case], Iterator[Hypothesis]]]) -> Hypothesis | None:
    best = None
    for each in (hypothesis for propose in proposers for hypothesis in propose(case)):
        if each.lead > (best.lead if best else 0) and each.case.usable.sum() >= verdict.FEWEST_PATTERNS / 2:
            best = each
        if best and best.lead == np.inf:
            break
    return best


def _is_calm(case: Case) -> bool:
    """Whether spc's own pairs have sums of nothing but steady noise, which leaves no hypothesis a chance."""
    if case.foreign or not (case.summed.all() and case.sound[case.places].all()):
        return False
    if np.count_nonzero(case.series == case.series.max()) > 1 and spoiled.is_heap(case, case.series, True):
        return False
    totals, labels = case.both(case.series)[1], case.shown.regions
    levels = (np.bincount(labels, totals) / np.bincount(labels))[labels]
    deviations, count, spare = totals - levels, len(totals), len(totals) - labels.max() - 1
    squares, values = deviations**2, case.values[1:]  # The first may be of all the mirrors.
    variance = squares.sum() / spare + 1e-18
    return bool(
        spare >= 32
        # Out of step, sums would vary about as much as values do.
        and 4 * variance < values.var()
        # Late readings begin with darkness, which stands out only from bright sums.
        and (levels[0] ** 2 > 64 * variance or not case.model.alike)
        and squares.max() < (2 * math.log(count) + 14) * variance
        and np.abs((deviations * levels).cumsum()).max() <= _WANDER * math.sqrt(variance * (levels @ levels))
        and np.abs((squares - squares.mean()).cumsum()).max() < _WANDER * math.sqrt(2 * count) * variance
        and all(_is_toneless(each) for each in (deviations, case.values - case.values.mean()))
        # A slow detector leaks values into sums.
        and np.abs(deviations[1:] @ values)
        < 0.02 * values @ values + 4 * math.sqrt(variance * values @ values)
    )


def _is_toneless(series: Floats) -> bool:
    power = np.abs(np.fft.rfft(series, 2 * len(series))) ** 2
    return bool(power.max() <= (math.log(len(series)) + CLEAR) * power.mean())
