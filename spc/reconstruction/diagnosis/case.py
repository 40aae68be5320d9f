"""The readings under examination, as corrected so far."""

from functools import cached_property

import numpy as np

from spc.core.patterns import Patterns
from spc.core.result import Finding
from spc.reconstruction.diagnosis.modes import are_dense
from spc.reconstruction.diagnosis.robust import Flags, Floats, Indices, filled, quantile

CLIPPING = "Clipping: the detector was at the end of its range for {readings}; left out."

_LISTED_RUNS = 6


class Case:
    """`light` is (exposures, channels), and NaN where unknown. `sources` is the raw reading behind each."""

    def __init__(self, patterns: Patterns, light: Floats, sources: Indices, foreign: bool) -> None:
        self.patterns, self.light, self.sources, self.foreign = patterns, light, sources, foreign
        self.findings: list[Finding] = []
        # Faults strike all channels at once, so they are sought in the one mixture that varies most.
        self.mixture = _main_mixture(light)
        sizes = np.abs(filled(light[:: len(light) // 256 + 1].dot(self.mixture)))
        self.mixture /= quantile(sizes, 0.9) or sizes.max() or 1

    @cached_property
    def dense(self) -> bool:
        return are_dense(self.patterns)

    @property
    def series(self) -> Floats:
        """One number of order 1 for each exposure."""
        return self.light.dot(self.mixture)

    @property
    def values(self) -> Floats:
        """One number for each pattern."""
        return self.patterns.values(self.series)

    def exposures(self, patterns: Flags) -> Flags:
        return np.repeat(patterns, self.patterns.per_pattern)

    def report(self, kind: str, message: str, exposures: Flags | Indices | None = None) -> None:
        """`message` may name the raw readings behind `exposures` as {readings}."""
        readings = self.sources[:0] if exposures is None else self.sources[exposures]
        self.findings.append(finding(kind, message, readings))

    def leave_out(self, kind: str, message: str, exposures: Flags) -> None:
        if exposures.any():
            self.report(kind, message, exposures)
            self.light[exposures] = np.nan


def finding(kind: str, message: str, readings: Indices) -> Finding:
    if not len(readings):
        return Finding(kind, message)
    readings = np.unique(readings)
    breaks = np.flatnonzero(np.diff(readings) > 1)
    runs = zip(
        readings[np.append(0, breaks + 1)[:_LISTED_RUNS]], readings[np.append(breaks, -1)], strict=False
    )
    listed = ", ".join(f"{first}-{last}" if last > first else f"{first}" for first, last in runs)
    more = ", ..." if len(breaks) >= _LISTED_RUNS else ""
    named = f"{counted(len(readings), 'reading')} ({listed}{more}, counting from 0)"
    return Finding(kind, message.format(readings=named), tuple(readings.tolist()))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shifted(series: Floats, lags: Indices | int) -> Floats:
    """`series[i + lags]` for each i, and NaN beyond the ends. `lags` broadcasts against the positions."""
    places = np.arange(len(series)) + lags
    moved = series.take(places, axis=0, mode="clip")
    moved[(places < 0) | (places >= len(series))] = np.nan
    return moved


def _main_mixture(light: Floats) -> Floats:
    """The first principal component, roughly."""
    mixture = np.ones(light.shape[1])
    if len(mixture) > 1:
        changes = filled(np.diff(light[:2048], axis=0))
        changes /= np.abs(changes).max(initial=0) or 1
        mixture += np.vecdot(changes.T, changes.T)
        for _ in range(3):
            mixture = changes @ mixture @ changes + 1e-9 * mixture
        mixture *= np.copysign(1 / np.abs(mixture).sum(), mixture.sum())
    return mixture
