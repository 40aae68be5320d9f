"""Hum and flicker in a scan. A tone runs on from the end of each line into the next, and stripes do not."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from spc.core.coloured_noise import Band
from spc.core.evidence import CLEAR_SIGMAS, FEW, HINT, PROOF, excess_nats
from spc.decoders import contest
from spc.reconstruction.judge import signals
from spc.reconstruction.judge.case import Case, Hypothesis
from spc.reconstruction.judge.flaws import Additive
from spc.reconstruction.judge.regression import Flags, Floats, Indices, spread
from spc.reconstruction.judge.scans.lines import Scan

_ENOUGH_STEPS = 1 << 17


def humming(case: Case) -> Iterator[Hypothesis]:
    """A grating whose lines happen to join is a tone too, but leaves no scene behind it."""
    if (other := without_hum(case)) is not case and Scan(other).shows_scene():
        yield Hypothesis(other, 0, PROOF)


def without_hum(case: Case) -> Case:
    """The account less any steady tone that runs on."""
    scan = Scan(case)
    if not scan.length:
        return case
    steps, usual = _ripple(scan)
    frequency, height = signals.strongest_tone((steps * usual)[:_ENOUGH_STEPS])
    if height < 2 * PROOF + np.log(len(steps)) or not _runs_on(scan, steps * usual, frequency):
        return case
    waves = signals.tone(len(case.read), frequency)
    amounts = np.linalg.lstsq(np.diff(waves, axis=0)[usual], steps[usual])[0].astype(np.float64)
    other = case.with_flaw(Additive(amounts, PROOF, waves, "hum", signals.hum_at(frequency)))
    return other if contest.lead(np.diff(other.series)[None], np.diff(case.series)[None]).wins else case


def flicker(case: Case) -> Band | None:
    """A first guess at a tone whose phase wanders."""
    scan = Scan(case)
    if not scan.length:
        return None
    steps = np.multiply(*_ripple(scan))[:_ENOUGH_STEPS]
    frequency, width, share, nats = signals.strongest_band(steps)
    if nats < 2 * PROOF or not _runs_on(scan, steps, frequency):
        return None
    return Band(frequency, width, share * steps.var() / (2 - 2 * np.cos(frequency)))


def _ripple(scan: Scan) -> tuple[Floats, Flags]:
    """The steps from each reading to the next, less what all lines have in common; and which are no edges."""
    steps, period = np.diff(scan.case.series), round(scan.length) * (1 + scan.is_serpentine)
    usual = np.abs(steps) <= CLEAR_SIGMAS * spread(steps)
    lines = len(steps) // period
    in_common = (steps * usual)[: lines * period].reshape(lines, period).mean(axis=0)
    return steps - np.resize(in_common, len(steps)), usual


def _runs_on(scan: Scan, steps: Floats, frequency: float) -> bool:
    """Whether a tone goes on from each line into the next as well as it does within lines."""
    if frequency * scan.length < 2 * np.pi:  # Anything slower is shading.
        return False
    beats = steps * np.exp(-1j * frequency * np.arange(len(steps)))
    reach = np.arange(1, min(FEW, scan.length / 2) + 1, dtype=int)

    def either_side(cuts: Indices) -> list[NDArray[np.complex128]]:
        return [beats.take(cuts[:, None] + way * reach, mode="clip").sum(axis=1) for way in (-1, 1)]

    seams = scan.case.places[0, scan.seams]
    seams = seams[seams < len(steps)]
    ends, starts = either_side(seams)
    jumps, within_lines = ends - starts, np.subtract(*either_side(seams - int(scan.length / 2)))
    is_there = np.vdot(ends, starts).real > np.linalg.norm(ends) * np.linalg.norm(starts) / 2
    ratio = np.vdot(jumps, jumps).real / (np.vdot(within_lines, within_lines).real + 1e-300)
    return bool(is_there and excess_nats(ratio, 2 * len(seams), 2 * len(seams)) < HINT)
