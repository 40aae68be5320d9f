"""One account of the readings, and how well a Gaussian stand-in for the scene predicts them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from spc.core.evidence import ENOUGH, HEAVY, HINT
from spc.core.result import Finding
from spc.core.variances import resolution
from spc.reconstruction.judge.flaws import Additive, Flaw, Settling
from spc.reconstruction.judge.regression import (
    BULK,
    ROUNDING,
    Fit,
    Flags,
    Floats,
    Indices,
    Regression,
    median,
    spread,
)
from spc.reconstruction.judge.replicates import Replicates
from spc.reconstruction.judge.scene import SceneModel
from spc.reconstruction.shown import Shown

EDGE_LOSS = "edge loss"
"""The name of the one flaw that goes with the patterns, and not with time."""


@dataclass(frozen=True, eq=False)
class Case:
    """Readings in the order taken, the flaws that they are held to have, and the pattern of each.

    read:     shaped (readings, channels). It is finite, but only known where it is `valid`.
    mixture:  faults strike all channels at once, so they are sought in the one mixture that varies most.
    lags:     how late each pattern's readings came; it has none unless it is `placed`.
    moving:   they are of a film's frame, whose light may change without any fault of the lamp.
    step:     the converter's, as far as the readings show one.
    timed:    probes before and during the run measured the lag, so it is not in question.
    """

    model: SceneModel
    replicates: Replicates
    foreign: bool
    read: Floats
    valid: Flags
    mixture: Floats
    lags: Indices
    placed: Flags
    step: float
    flaws: tuple[Flaw, ...] = ()
    findings: tuple[Finding, ...] = ()
    moving: bool = False
    timed: bool = False

    @classmethod
    def of(cls, shown: Shown, light: Floats, foreign: bool, replicates: Replicates | None = None) -> Self:
        valid = np.isfinite(light.sum(axis=1))
        if not valid.all():
            usual = np.median(light[np.flatnonzero(valid)[:ENOUGH]], axis=0) if valid.any() else 0
            light = np.where(valid[:, None], light, usual)
        mixture = main_mixture(light)
        sample = light[:: len(light) // ENOUGH + 1] @ mixture
        bright, largest = median(np.abs(sample), BULK), np.abs(sample).max()
        mixture /= bright if bright > 1e-9 * largest else largest or 1
        # Light is positive, so the tests that count on that are given the sign that most readings have.
        mixture *= -1 if median(sample, BULK) < 0 else 1
        lags, replicates = np.zeros(len(shown), np.intp), replicates or Replicates.of(shown)
        return cls(
            SceneModel(shown),
            replicates,
            foreign,
            light,
            valid,
            mixture,
            lags,
            lags == 0,
            resolution(light[:ENOUGH] @ mixture),
        )

    @property
    def shown(self) -> Shown:
        return self.model.shown

    @cached_property
    def stages(self) -> list[Floats]:
        """The mixture as read, and then with one flaw after another undone. It is of order 1."""
        stages = [self.read.dot(self.mixture)]
        for flaw in self.flaws:
            stages.append(flaw.undone(stages[-1][:, None])[:, 0])
        return stages

    @property
    def series(self) -> Floats:
        return self.stages[-1]

    @cached_property
    def slopes(self) -> Floats:
        """How much each reading changed for a unit of `series`."""
        slopes = np.ones(len(self.read))
        for flaw, before in zip(self.flaws, self.stages, strict=False):
            slopes *= flaw.slopes(before)
        return slopes

    @cached_property
    def known(self) -> Flags:
        """Undoing a slow detector spreads a spoiled reading into the next."""
        for flaw in self.flaws:
            if isinstance(flaw, Settling):
                return self.valid & np.append(flaw.from_dark, self.valid[:-1])
        return self.valid

    @cached_property
    def places(self) -> Indices:
        """The first and last reading of each pattern. Beyond the ends they wrap round, unusable."""
        return (self.shown.first + self.lags + np.outer([0, 1], self.shown.paired)) % len(self.read)

    @cached_property
    def arrived(self) -> Flags:
        first = self.shown.first + self.lags
        return self.placed & (first >= 0) & (first + self.shown.paired < len(self.read))

    @cached_property
    def usable(self) -> Flags:
        return self.arrived & self.known[self.places[0]] & self.known[self.places[1]]

    def values_of(self, table: Floats) -> Floats:
        """Each pattern's value, from one row for each reading."""
        return table[self.places[0]] - (table[self.places[1]].T * self.shown.paired).T

    @cached_property
    def values(self) -> Floats:
        return self.values_of(self.series)

    @cached_property
    def swing(self) -> float:
        """The spread of the values' bulk."""
        return spread(self.values[self.usable] - median(self.values[self.usable]))

    @cached_property
    def fit(self) -> Fit:
        """An ordered basis is fitted in units of readings, or its falling spectrum would prove a gain."""
        values = self.values
        if self.flaws and not self.model.exchangeable:
            level = median(values[self.usable])
            values = level + (values - level) * self.slopes[self.places[0]]
        return replace(self.model.regression, step=self.step).fit(values, self.usable)

    @cached_property
    def uniform_fit(self) -> Fit:
        return replace(self.model.uniform, step=self.step).fit(self.values, self.usable)

    @cached_property
    def detail_evidence(self) -> float:
        """The log Bayes factor for a smooth scene over a uniform one."""
        if self.model.exchangeable:
            return self.fit.evidence - self.uniform_fit.evidence
        deviations = (self.values - median(self.values)) * self.slopes[self.places[0]]
        falls = float(self.model.falls(deviations * self.usable))
        return falls * abs(falls) / 2 - 1

    @property
    def scene_evidence(self) -> float:
        """The same over no scene. One all-on mask shows a mean level, but vouches for no other pattern."""
        level = self.uniform_fit.significance(1) ** 2 / 2 - HINT if self.model.all_on is None else 0
        return self.detail_evidence + max(level, 0)

    @cached_property
    def replicate_places(self) -> Indices:
        """The first and last reading of each replicate."""
        replicates = self.replicates
        first = replicates.first + self.lags[replicates.nearest]
        return (first + np.outer([0, 1], replicates.paired)) % len(self.read)

    @cached_property
    def replicate_usable(self) -> Flags:
        return self.arrived[self.replicates.nearest] & self.known[self.replicate_places].all(axis=0)

    def totals_of(self, table: Floats) -> Floats:
        """Each replicate's total, from one row for each reading."""
        first, last = self.replicate_places
        return table[first] + (table[last].T * self.replicates.paired).T

    @cached_property
    def excess(self) -> Floats:
        """What each replicate passed beyond the others of its group."""
        totals = self.totals_of(self.series)
        return totals - self.replicates.usual(totals, self.replicate_usable)

    @cached_property
    def sums(self) -> Fit | None:
        """The fit of the replicates' excess, in units of readings: mere noise if the account is right."""
        if not len(self.replicates):
            return None
        level = np.abs(self.totals_of(self.series) - self.excess)
        terms = np.column_stack([level, 1.0 + self.replicates.paired])
        regression = Regression(np.ones((len(level), 1)), 1, terms, HEAVY, ROUNDING, self.step)
        # Readings from before the first mask may be anything, and are mostly dark.
        slopes = np.sqrt(self.slopes[self.replicate_places].prod(axis=0))
        return regression.fit(self.excess * slopes, self.replicate_usable, 0.3)

    @property
    def evidence(self) -> float:
        """The log probability of the values as read, under the stand-in."""
        rescaled = np.log(self.slopes[self.places[0]]).sum() if self.model.exchangeable else 0
        return self.fit.evidence - float(rescaled)

    def flaw(self, name: str) -> Flaw | None:
        return next((each for each in self.flaws if each.name == name), None)

    def but(self, *findings: Finding, **changes: Any) -> Self:
        return replace(self, findings=self.findings + findings, **changes)

    def with_flaw(self, flaw: Flaw) -> Self:
        """In the place of any of the same name."""
        flaws = (*(each for each in self.flaws if each.name != flaw.name), flaw)
        return self.but(flaws=tuple(sorted(flaws, key=lambda each: each.stage)))

    def retimed(self, lags: Indices, placed: Flags | None = None) -> Self:
        """With other lags, and with what was lost at each mask's edges moved to its readings."""
        other = self.but(lags=lags + 0 * self.lags, placed=self.placed if placed is None else placed)
        if isinstance(loss := self.flaw(EDGE_LOSS), Additive):
            shapes = loss.shapes.copy()
            shapes[other.places], shapes[other.replicate_places] = (
                loss.shapes[self.places],
                loss.shapes[self.replicate_places],
            )
            return other.with_flaw(replace(loss, shapes=shapes))
        return other

    def without(self, kind: str, message: str, readings: Indices) -> Self:
        """`message` may name the readings that are left out as {readings}."""
        if not len(readings):
            return self
        valid = self.valid.copy()
        valid[readings] = False
        return self.but(Finding(kind, message, tuple(np.unique(readings).tolist())), valid=valid)

    def rival(self, other: "Case", price: float, by_values: bool = True) -> "Hypothesis":
        """The `other` account with the evidence of replicates and, if `by_values`, of the stand-in."""
        direct = other.sums.evidence - self.sums.evidence if other.sums and self.sums else 0
        return Hypothesis(other, direct - price, other.evidence - self.evidence if by_values else 0.0)


class Hypothesis(NamedTuple):
    """Another account, and its log Bayes factors over the present one.

    direct:    what holds whatever the scene, as pair sums do, less the price of what it assumes.
    stand_in:  what the values add if the scene is an ordinary one. That can only propose.
    """

    case: Case
    direct: float
    stand_in: float = 0.0

    @property
    def lead(self) -> float:
        return self.direct + self.stand_in


def main_mixture(light: Floats) -> Floats:
    """The first principal component, roughly."""
    mixture = np.ones(light.shape[1])
    if len(mixture) > 1:
        changes = np.diff(light[:ENOUGH], axis=0)
        changes /= np.abs(changes).max(initial=0) or 1
        mixture += np.vecdot(changes.T, changes.T)
        for _ in range(3):
            mixture = changes @ mixture @ changes + 1e-9 * mixture
        mixture *= np.copysign(1 / np.abs(mixture).sum(), mixture.sum())
    return mixture
