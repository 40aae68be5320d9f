"""Flicker in a scan: a tone whose phase wanders, but runs on from the end of each line into the next."""

from collections.abc import Iterator

import numpy as np

from spc.core.result import Finding
from spc.reconstruction.judge import signals
from spc.reconstruction.judge.case import Case, Hypothesis
from spc.reconstruction.judge.regression import PROOF, Floats, spread
from spc.reconstruction.judge.scans import Scan

_WINDOW = 6
"""In exposures: the standard deviation of the window in which the phase is followed."""
_CONTINUOUS, _EVEN, _STEADY = 0.6, 0.5, 0.8
"""The least correlation across seams, the weakest amplitude over the usual, and a steady tone's share."""


def flickering(case: Case) -> Iterator[Hypothesis]:
    """Stripes in the scene start afresh in each line, and seldom have one strength all over the frame."""
    scan, count = Scan(case), len(case.read)
    if scan.length < 4 * _WINDOW or scan.is_serpentine or case.read.shape[1] > 1 or not case.valid.all():
        return
    frequency, _, _, nats = signals.strongest_band(_steps(case))
    if nats < 2 * PROOF or frequency * _WINDOW < 2:
        return
    case = case.but(flaws=())  # A steady tone that leaves such a band was only a part of it.
    carrier = np.exp(1j * frequency * np.arange(count))
    beats, reach = _steps(case) / carrier, np.arange(1, 2 * _WINDOW + 1)
    seams = case.places[0, scan.seams, None] + 1
    ends, starts = (beats.take(seams + way * reach, mode="clip").sum(axis=1) for way in (-1, 1))
    if np.vdot(ends, starts).real < _CONTINUOUS * np.linalg.norm(ends) * np.linalg.norm(starts):
        return
    window = np.exp(-((np.arange(-3 * _WINDOW, 3 * _WINDOW + 1) / _WINDOW) ** 2) / 2)
    amplitude = np.convolve(beats, window, "same") / np.convolve(np.ones(count), window, "same")
    if np.abs(np.fft.fft(amplitude, 4 * count)).max() > _STEADY * np.abs(amplitude).sum():
        return  # It is hum, or a grating whose lines happen to join.
    weakest, usual = np.quantile(np.abs(amplitude), [0.1, 0.5])
    noise = 2 * np.real(amplitude * carrier / (1 - np.exp(-1j * frequency)))
    period = f"a period of about {2 * np.pi / frequency:.3g} exposures"
    message = f"Flicker: it swung with {period}, and that noise was filtered out."
    other = case.but(Finding("flicker", message), read=case.read - noise[:, None] / case.mixture)
    if weakest > _EVEN * usual and Scan(other).shows_scene():
        yield Hypothesis(other, PROOF)


def _steps(case: Case) -> Floats:
    """From each reading to the next, less those that are edges."""
    steps = np.diff(case.series, prepend=case.series[0])
    return steps * (np.abs(steps) <= 4 * spread(steps))
