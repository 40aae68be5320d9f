"""One account of the readings, and how well it predicts them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from spc.core.result import Finding
from spc.reconstruction.judge.regression import (
    HEAVY,
    HINT,
    Fit,
    Flags,
    Floats,
    Indices,
    Regression,
    median,
    spread,
)
from spc.reconstruction.judge.scene import SceneModel
from spc.reconstruction.shown import Shown

_LISTED_RUNS = 6
_FEWEST_SUMS = 8


@dataclass(frozen=True, eq=False)
class Case:
    """Readings in the order taken, as corrected so far, and the pattern that each belongs to.

    light:    shaped (readings, channels). It is finite, but only known where it is `sound`.
    mixture:  faults strike all channels at once, so they are sought in the one mixture that varies most.
    lags:     how late each pattern's readings came; it has none unless it is `placed`.
    gain:     what each reading was divided by.
    courses:  shaped (readings, terms): the functions of time of which some amount was subtracted.
    moving:   they are of a film's frame, whose light may change without any fault of the lamp.
    timed:    probes before and during the run measured the lag, so it is not in question.
    repeats:  how many times a reference was read again at once, which measures the noise as twins do.
    """

    model: SceneModel
    foreign: bool
    light: Floats
    sound: Flags
    mixture: Floats
    lags: Indices
    placed: Flags
    gain: Floats
    courses: Floats
    findings: tuple[Finding, ...] = ()
    moving: bool = False
    timed: bool = False
    repeats: int = 0

    @classmethod
    def of(cls, shown: Shown, light: Floats, foreign: bool) -> Self:
        sound = np.isfinite(light.sum(axis=1))
        if not sound.all():
            usual = np.median(light[np.flatnonzero(sound)[:1024]], axis=0) if sound.any() else 0
            light = np.where(sound[:, None], light, usual)
        mixture = _main_mixture(light)
        sizes = np.abs(light[:: len(light) // 256 + 1] @ mixture)
        mixture /= median(sizes, 0.9) if median(sizes, 0.9) > 1e-9 * sizes.max() else sizes.max() or 1
        lags, steady = np.zeros(len(shown), np.intp), np.ones(len(light))
        return cls(SceneModel(shown), foreign, light, sound, mixture, lags, lags == 0, steady, light[:, :0])

    @property
    def shown(self) -> Shown:
        return self.model.shown

    @cached_property
    def series(self) -> Floats:
        """One number of order 1 for each reading."""
        return self.light.dot(self.mixture)

    @cached_property
    def places(self) -> Indices:
        """The first and last reading of each pattern. Beyond the ends they wrap round, unusable."""
        return (self.shown.first + self.lags + np.outer([0, 1], self.shown.paired)) % len(self.light)

    @cached_property
    def arrived(self) -> Flags:
        first = self.shown.first + self.lags
        return self.placed & (first >= 0) & (first + self.shown.paired < len(self.light))

    @cached_property
    def usable(self) -> Flags:
        return self.arrived & self.sound[self.places[0]] & self.sound[self.places[1]]

    def both(self, table: Floats) -> tuple[Floats, Floats]:
        """From one row for each reading, each pattern's value and its total."""
        first, second = table[self.places[0]], (table[self.places[1]].T * self.shown.paired).T
        return first - second, first + second

    @cached_property
    def values(self) -> Floats:
        return self.both(self.series)[0]

    @cached_property
    def swing(self) -> float:
        """The spread of the values' bulk."""
        return spread(self.values[self.usable] - median(self.values[self.usable]))

    @cached_property
    def fit(self) -> Fit:
        return self.model.regression.fit(self.values, self.usable)

    @cached_property
    def detail_evidence(self) -> float:
        """The log Bayes factor for a smooth scene over a uniform one."""
        if self.model.alike:
            return self.fit.evidence - self.uniform_fit.evidence
        # Dividing by a gain that rises would make even noise fall.
        deviations = (self.values - median(self.values)) * self.gain[self.places[0]]
        falls = float(self.model.falls(deviations * self.usable))
        return falls * abs(falls) / 2 - 1

    @property
    def scene_evidence(self) -> float:
        """The same over no scene. One all-on mask shows a mean level, but vouches for no other pattern."""
        level = self.uniform_fit.significance(1) ** 2 / 2 - HINT if self.model.all_on is None else 0
        return self.detail_evidence + max(level, 0)

    @cached_property
    def uniform_fit(self) -> Fit:
        return self.model.uniform.fit(self.values, self.usable)

    @cached_property
    def summed(self) -> Flags:
        """The pairs whose region has enough others to say what their sum should be."""
        labels = self.shown.regions
        enough = self.shown.paired & (np.bincount(labels, self.shown.paired)[labels] >= 3)
        return enough & (np.count_nonzero(enough) >= _FEWEST_SUMS)

    def usual_totals(self, totals: Floats) -> Floats:
        """For each pattern, the median of the usable totals in its region."""
        labels = self.shown.regions
        if not labels.any():
            return np.full(len(totals), median(totals[self.usable]))
        sizes, known = np.bincount(labels), np.bincount(labels, self.usable).astype(np.intp)
        order = np.lexsort((totals, ~self.usable, labels))
        return totals[order[np.cumsum(sizes) - sizes + known // 2]][labels]

    @cached_property
    def excess(self) -> Floats:
        """A mask and its complement always pass the same light: this is what they passed beyond it."""
        totals = self.both(self.series)[1]
        return (totals - self.usual_totals(totals)) * self.summed

    @cached_property
    def leaks(self) -> Floats:
        """The differences of which a slow or non-linear detector leaks a share into each sum."""
        before = np.append(0, self.series)[self.places[0]]
        return np.maximum(np.abs(self.values), np.abs(self.series[self.places[0]] - before))

    @cached_property
    def sums(self) -> Fit | None:
        """The fit of the `summed` pairs' excess."""
        if not (rows := self.summed).any():
            return None
        level = np.abs(self.both(self.series)[1] - self.excess)
        terms = np.column_stack(
            [self.leaks.clip(max=median(self.leaks, 0.8)) ** 2, level, np.ones(len(rows))]
        )[rows]
        # Readings from before the first mask may be anything, and are mostly dark.
        return Regression(terms[:, 2:], 1, terms, HEAVY, 1e-3).fit(self.excess[rows], self.usable[rows], 0.3)

    @cached_property
    def evidence(self) -> float:
        """The log probability of the readings as taken, if this account of them is right."""
        scaling = self.both(np.log(self.gain))[1] / np.where(self.shown.paired & ~self.summed, 2, 1)
        return self.fit.evidence + (self.sums.evidence if self.sums else 0) - float(scaling.sum())

    def but(self, *findings: Finding, **changes: Any) -> Self:
        return replace(self, findings=self.findings + findings, **changes)

    def without(self, kind: str, message: str, readings: Indices) -> Self:
        """`message` may name the readings that are left out as {readings}."""
        if not len(readings):
            return self
        sound = self.sound.copy()
        sound[readings] = False
        return self.but(Finding(kind, message, tuple(np.unique(readings).tolist())), sound=sound)

    def rival(self, other: "Case", price: float) -> "Hypothesis":
        return Hypothesis(other, other.evidence - self.evidence - price)


class Hypothesis(NamedTuple):
    """Another account, and its log Bayes factor over the present one less the price of what it assumes."""

    case: Case
    lead: float


def worded(finding: Finding, late: int) -> Finding:
    """With the raw readings named, which came `late` exposures after the light that the judge saw."""
    if not finding.exposures:
        return finding
    readings = np.array(finding.exposures) + late
    breaks = np.flatnonzero(np.diff(readings) > 1)
    runs = zip(
        readings[np.append(0, breaks + 1)[:_LISTED_RUNS]], readings[np.append(breaks, -1)], strict=False
    )
    listed = ", ".join(f"{first}-{last}" if last > first else f"{first}" for first, last in runs)
    more = ", ..." if len(breaks) >= _LISTED_RUNS else ""
    named = f"{counted(len(readings), 'reading')} ({listed}{more}, counting from 0)"
    return Finding(finding.kind, finding.message.format(readings=named), tuple(readings.tolist()))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _main_mixture(light: Floats) -> Floats:
    """The first principal component, roughly."""
    mixture = np.ones(light.shape[1])
    if len(mixture) > 1:
        changes = np.diff(light[:2048], axis=0)
        changes /= np.abs(changes).max(initial=0) or 1
        mixture += np.vecdot(changes.T, changes.T)
        for _ in range(3):
            mixture = changes @ mixture @ changes + 1e-9 * mixture
        mixture *= np.copysign(1 / np.abs(mixture).sum(), mixture.sum())
    return mixture
