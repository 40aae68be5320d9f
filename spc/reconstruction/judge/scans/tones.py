"""Hum and flicker in a scan. A tone runs on from the end of each line into the next, and stripes do not."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from spc.core.coloured_noise import Band
from spc.core.evidence import CLEAR_SIGMAS, FEW, HINT_SIGMAS, PROOF
from spc.decoders import contest
from spc.reconstruction.judge import signals
from spc.reconstruction.judge.case import Case, Hypothesis
from spc.reconstruction.judge.flaws import Additive
from spc.reconstruction.judge.regression import Flags, Floats, Indices, spread
from spc.reconstruction.judge.scans.lines import Scan

_ENOUGH_STEPS = 1 << 17
_HARMONICS = 1, 2, 3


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
    if (frequency := _steady_tone(scan, steps, usual)) is None:
        return case
    waves = np.hstack([signals.tone(len(case.read), multiple * frequency) for multiple in _HARMONICS])
    amounts = np.linalg.lstsq(np.diff(waves, axis=0)[usual], steps[usual])[0].astype(np.float64)
    other = case.with_flaw(Additive(amounts, PROOF, waves, "hum", signals.hum_at(frequency)))
    return other if contest.lead(np.diff(other.series)[None], np.diff(case.series)[None]).wins else case


def _steady_tone(scan: Scan, steps: Floats, usual: Flags) -> float | None:
    """The frequency of the strongest one, if it runs on.

    Taking off the lines on either side leaves little of the scene, and a tone's phase as it was. But it also
    takes off a tone that nearly repeats with the lines, so the plain steps are tried too.
    """
    bends = steps - (np.roll(steps, scan.period) + np.roll(steps, -scan.period)) / 2
    for series in steps * usual, bends * (np.abs(bends) <= CLEAR_SIGMAS * spread(bends)):
        frequency, height = signals.strongest_tone(series[:_ENOUGH_STEPS])
        span = min(np.pi / frequency, scan.length / 3)  # Over half a period, its mirror image cancels.
        if height >= 2 * PROOF + np.log(len(steps)) and _runs_on(scan, series, frequency, span):
            return frequency
    return None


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
    steps, period = np.diff(scan.case.series), scan.period
    usual = np.abs(steps) <= CLEAR_SIGMAS * spread(steps)
    lines = len(steps) // period
    in_common = (steps * usual)[: lines * period].reshape(lines, period).mean(axis=0)
    return steps - np.resize(in_common, len(steps)), usual


def _runs_on(scan: Scan, steps: Floats, frequency: float, span: float = 0) -> bool:
    """Whether a tone goes on from each line into the next as well as within lines, over at least a `span`."""
    if frequency * scan.length < 2 * np.pi:  # Anything slower is shading.
        return False
    beats = steps * np.exp(-1j * frequency * np.arange(len(steps)))
    reach = np.arange(1, max(min(FEW, scan.length / 2), span) + 1, dtype=int)

    def either_side(cuts: Indices) -> list[NDArray[np.complex128]]:
        return [beats.take(cuts[:, None] + way * reach, mode="clip").sum(axis=1) for way in (-1, 1)]

    seams = scan.case.places[0, scan.seams]
    seams = seams[seams < len(beats)]
    ends, starts = either_side(seams)
    before, after = either_side(seams - int(scan.length / 2))
    is_there = np.vdot(ends, starts).real > np.linalg.norm(ends) * np.linalg.norm(starts) / 2
    # Stripes turn by the same angle at every seam.
    turns = (ends * starts.conj() - before * after.conj()).imag
    return bool(is_there and abs(turns.sum()) <= HINT_SIGMAS * turns.std() * np.sqrt(len(turns)))
