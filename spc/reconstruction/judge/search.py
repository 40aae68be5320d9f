"""The best account of the readings: cheap tests propose, and the contest of decoded pictures decides."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from spc.core.evidence import CLEAR, CLEAR_SIGMAS, FEW, FEWEST_READINGS, PROOF, PROOF_SIGMAS
from spc.reconstruction.judge import (
    bench,
    clipping,
    edge_loss,
    outliers,
    signals,
    timing,
)
from spc.reconstruction.judge.case import EDGE_LOSS, Case, Hypothesis
from spc.reconstruction.judge.colour import Spectrum
from spc.reconstruction.judge.pictures import Pictures
from spc.reconstruction.judge.scans import counts, shifts, tones

Proposer = Callable[[Case], Iterator[Hypothesis]]
_OF_READINGS: tuple[Proposer, ...] = (
    clipping.wrapped,
    clipping.clipped,
    outliers.standing_still,
    outliers.stale,
    outliers.blocked,
)
"""Spoiled readings come first, as any other correction would blur what marks them."""
_OF_PATTERNS: tuple[Proposer, ...] = timing.late, timing.slipping, bench.flawed
_LAST_RESORTS: tuple[Proposer, ...] = (
    bench.idle,
    clipping.clipped_once,
    timing.late_detail,
    timing.out_of_step,
)
_OF_SCANS: tuple[Proposer, ...] = (
    clipping.wrapped,
    counts.wrapped,
    counts.dropped,
    outliers.stale,
    shifts.late,
    tones.humming,
    shifts.late,  # Again, as strong hum hides the seams.
    shifts.registered,
)
_MOST_CORRECTIONS, _MOST_TRIALS = 24, 3


def of_scan(case: Case, pictures: Pictures) -> Case:
    for propose in _OF_SCANS:
        for hypothesis in propose(case):
            if pictures.upholds(case, hypothesis):
                case = hypothesis.case
                break
    return case


def of_patterns(case: Case, pictures: Pictures) -> Case:
    """The account that no hypothesis beats."""
    if case.model.sliding:  # A lag would be a shifted scene, and a tone a grating.
        return case.but(model=case.model.finer())
    rejected: set[tuple[object, ...]] = set()
    case = _with_enough_detail(case)
    for _ in range(_MOST_CORRECTIONS):
        for proposers in _OF_READINGS, _OF_PATTERNS, _LAST_RESORTS:
            if winner := _winner(case, proposers, pictures, rejected):
                break
        else:
            break
        was_lossless, case = not case.flaw(EDGE_LOSS), winner
        if was_lossless and case.flaw(EDGE_LOSS):
            case = edge_loss.under(case, pictures.trial(case).picture)
    if case.flaw(EDGE_LOSS) and not case.shown.paired.all():
        case = edge_loss.under(case, pictures.trial(case).picture)
    return case


def _with_enough_detail(case: Case) -> Case:
    """A coarse stand-in will do where pair sums watch the rig, or where it leaves no hint of a fault."""
    if (case.replicates.summed.all() and case.model.whole) or (finer := case.model.finer()) is case.model:
        return case
    hints = (each.lead > -CLEAR for propose in _OF_READINGS + _OF_PATTERNS for each in propose(case))
    if (
        case.detail_evidence > CLEAR
        and np.abs(case.fit.scores[case.usable]).max() < PROOF_SIGMAS
        and not any(hints)
    ):
        return case
    return case.but(model=finer)


def _winner(
    case: Case, proposers: Iterable[Proposer], pictures: Pictures, rejected: set[tuple[object, ...]]
) -> Case | None:
    """The likeliest hypothesis that the contest upholds. What it has once `rejected` is not tried again."""
    proposed = [
        each
        for propose in proposers
        for each in propose(case)
        if max(each.lead, each.direct) > 0
        and each.case.usable.sum() >= FEW
        and _name(each.case) not in rejected
    ]
    spectrum = None
    for hypothesis in sorted(proposed, key=lambda each: -each.lead)[:_MOST_TRIALS]:
        # Only replicates or random patterns show a spectrum well enough to speak before the pictures do.
        if (case.sums or case.model.exchangeable) and any(
            each.name not in (EDGE_LOSS, "Curve") and not case.flaw(each.name)
            for each in hypothesis.case.flaws
        ):
            # Noise that is slow or narrow lends any drift or tone a lead, which it must keep without.
            spectrum = spectrum or Spectrum.of(case)
            if spectrum.bands and spectrum.lead_of(hypothesis.case) < 2 * PROOF:
                continue
        if pictures.upholds(case, hypothesis):
            return hypothesis.case
        rejected.add(_name(hypothesis.case))
    return None


def _name(case: Case) -> tuple[object, ...]:
    return (
        *((each.name, len(each.parameters)) for each in case.flaws),
        case.lags.tobytes(),
        case.valid.tobytes(),
    )


def is_calm(case: Case) -> bool:
    """Whether spc's own pairs have sums of nothing but steady noise, which leaves no hypothesis a chance."""
    replicates = case.replicates
    if case.foreign or not (replicates.summed.all() and case.valid[case.places].all()):
        return False
    if np.count_nonzero(case.series == case.series.max()) > 1 and clipping.is_saturated(
        case, case.series, True
    ):
        return False
    totals, count = case.totals_of(case.series), len(replicates)
    deviations = replicates.centred(totals[:, None], np.ones(count))[:, 0]
    squares, values, spare = deviations**2, case.values[1:], count - replicates.groups.max() - 1
    variance = squares.sum() / max(spare, 1) + 1e-18
    # How far noise may stray when it is summed (Kolmogorov).
    wander = math.sqrt(CLEAR / 2 * count * variance)
    return bool(
        spare >= 2 * FEWEST_READINGS
        # Out of step, sums would vary about as much as values do.
        and 2 * math.sqrt(variance) < values.std()
        # Late readings begin with darkness, which stands out only from bright sums.
        and (totals[0] ** 2 > CLEAR**2 * variance or not case.model.exchangeable)
        and squares.max() < 2 * (math.log(count) + CLEAR) * variance
        and np.abs((deviations * np.sign(totals - deviations)).cumsum()).max() <= wander
        and np.abs((squares - squares.mean()).cumsum()).max() < wander * math.sqrt(2 * variance)
        and all(signals.is_toneless(each) for each in (deviations, case.values - case.values.mean()))
        # A slow detector leaks values into sums.
        and np.abs(deviations[1 : len(values) + 1] @ values)
        < CLEAR_SIGMAS * math.sqrt(variance * values @ values)
    )
