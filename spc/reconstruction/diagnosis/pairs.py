"""A mask and its complement add up to the same light whatever the mask, so their sum watches the rig."""

from functools import cached_property

import numpy as np

from spc.core.patterns import Patterns
from spc.reconstruction.diagnosis import drift
from spc.reconstruction.diagnosis.calm import places
from spc.reconstruction.diagnosis.case import CLIPPING, Case, shifted
from spc.reconstruction.diagnosis.fit import Model
from spc.reconstruction.diagnosis.modes import ordinary, telling_responses
from spc.reconstruction.diagnosis.paths import cheapest_path
from spc.reconstruction.diagnosis.robust import (
    PROOF,
    Flags,
    Floats,
    Indices,
    filled,
    proven_trend,
    quantile,
    resolution,
    rms,
    spread,
    trends,
)

_STRETCH = 8
_CROSSTALK = 0.25
"""The share of a pair's difference that a slow or non-linear detector may leak into sums."""
_LEAST_DRIFT, _CHECKED_DRIFT = 0.003, 0.02
_MODES = 256
_TREND_POINTS = 4096


class Regions:
    """Pairs grouped by the part of the frame that they cover, since each part has its own sum."""

    def __init__(self, patterns: Patterns) -> None:
        covered = places(patterns)
        order = np.argsort(covered, kind="stable")
        repeats = np.diff(covered[order]) == 0
        self.labels = np.empty(len(order), np.intp)
        self.labels[order] = np.append(0, np.cumsum(~repeats))
        self.sizes = np.bincount(self.labels)
        self.earlier, self.later = order[:-1][repeats], order[1:][repeats]

    @classmethod
    def of(cls, patterns: Patterns) -> "Regions | None":
        regions = cls(patterns)
        return regions if len(regions.later) >= _STRETCH else None

    def steps(self, series: Floats) -> Floats:
        """How far each pair's sum is from the last one of its region."""
        sums, steps = series[0::2] + series[1::2], np.full(len(self.labels), np.nan)
        steps[self.later] = np.abs(sums[self.later] - sums[self.earlier])
        return steps

    def medians(self, sums: Floats) -> Floats:
        """For each pair, the median sum of its region; NaN where there are too few to outvote a bad one."""
        if len(self.sizes) == 1:
            return np.full(len(sums), quantile(sums))
        known = np.bincount(self.labels, ~np.isnan(sums)).astype(np.intp)
        middles = np.lexsort((sums, self.labels))[np.cumsum(self.sizes) - self.sizes + known // 2]
        return np.where(known >= 3, sums[middles], np.nan)[self.labels]


class Pairing:
    """Whether readings pair up as they are, or only when they are moved along by one.

    costs:   for each pair, the log odds against an even lag and against an odd one; shaped (2, pairs).
    noise:   the standard deviation of a step between sums that belong together.
    steady:  the sums vary far less than they would if the readings were out of step.
    """

    def __init__(self, regions: Regions, series: Floats) -> None:
        self.regions, self._steps = (
            regions,
            np.stack([regions.steps(series), regions.steps(shifted(series, 1))]),
        )
        squares = np.square(self._steps[:, np.sort(regions.later)])
        stretches = filled(squares[:, : squares.shape[1] // _STRETCH * _STRETCH]).reshape(2, -1, _STRETCH)
        # In each short stretch, one of the two pairings is right.
        self.noise = max(1.15 * quantile(stretches.mean(axis=2).min(axis=0)) ** 0.5, resolution(series), 1e-6)
        self.costs = filled(np.clip((self._steps / self.noise) ** 2 / 2 - 5, 0, 4))
        self.steady = 2 * rms(self._steps[0]) <= rms(self._steps[1]) + 1e-6

    def parity(self) -> Indices:
        """For each pair, 1 if its readings are proven to be an odd number of exposures out of step."""
        # Where both pairings are as steady as the noise allows, chance must not add up to a proof.
        costs = self.costs + np.array([[0], [0.005]])
        path = cheapest_path(costs, PROOF, head_start=PROOF / 4)
        as_read, moved = filled(np.minimum(self._steps, 50 * self.noise)) @ path
        return path if (costs[0] - costs[1]) @ path > PROOF and moved < 0.9 * as_read else np.zeros_like(path)


class Sums:
    """Each pair's sum against what the others lead one to expect of it."""

    def __init__(self, regions: Regions, series: Floats) -> None:
        self.regions, self._series = regions, series
        self.sums, self._sizes = series[0::2] + series[1::2], np.abs(series[0::2] - series[1::2])
        self.gain, self.expected = np.ones(len(self.sums)), regions.medians(self.sums)
        least = max(spread(regions.steps(series)) / np.sqrt(2), resolution(series), 1e-6)
        for _ in range(2):
            self.noise = max(spread(self.sums - self.expected), least)
            if (gain := self._trend(np.abs(self.sums - self.expected) < 5 * self.noise)) is None:
                break
            self.gain *= gain
            self.expected = self.gain * regions.medians(self.sums / self.gain)

    def _trend(self, usable: Flags) -> Floats | None:
        chosen = np.flatnonzero(usable)
        chosen = chosen[:: len(chosen) // _TREND_POINTS + 1]
        labels = self.regions.labels[chosen]
        sizes = np.bincount(labels)
        if (spare := len(chosen) - int(np.count_nonzero(sizes))) < 2 * _STRETCH:
            return None
        terms = trends(len(usable), at=chosen).T * self.expected[chosen]
        table = np.vstack([terms, (self.sums - self.expected)[chosen]])
        table -= (np.array([np.bincount(labels, row) for row in table]) / sizes.clip(1)).take(labels, axis=1)
        weights = proven_trend(table[:-1].T, table[-1], spare)
        if weights is None or np.abs(weights).sum() < 1e-6:
            return None
        gain = 1 + trends(len(usable)) @ weights
        return gain if gain.min() > 0.1 else None

    @cached_property
    def strays(self) -> Flags:
        """Pairs whose sum neither noise nor the detector's response explains. A gap excuses the next one."""
        leak = _CROSSTALK * np.maximum(self._sizes, np.append(0, self._sizes[:-1]))
        distances = np.abs(self.sums - self.expected)
        # Bright regions are noisier than dark ones, which may be the majority.
        noise = np.maximum(self.noise, 1.5 * self.regions.medians(distances))
        usual = spread(self._sizes) if len(self.regions.sizes) == 1 else rms(self._sizes)
        return distances > np.maximum(usual, 8 * noise + leak)

    @property
    def drifts(self) -> bool:
        """Sums in which bright and dark cancel are no measure of the source."""
        level, change = rms(self.expected), np.ptp(self.gain)
        visible = change > _LEAST_DRIFT and level * change > 2 * resolution(self._series)
        return bool(visible and level > rms(self._sizes) / 4)

    def clipped(self) -> Flags:
        """Exposures at the end of the range, if their pairs fall short of the expected sum."""
        clipped = np.zeros(len(self._series), bool)
        for sign in (1, -1):
            extreme = sign * self._series == np.fmax.reduce(sign * self._series)
            pairs = np.flatnonzero(extreme[0::2] != extreme[1::2])
            shortfall = filled(sign * (self.expected - self.sums)[pairs])
            allowed = 0.05 * filled(self._sizes[pairs]).sum()
            outward = (sign * self._series[extreme] > 0).all()
            if outward and shortfall.sum() > allowed + 7 * self.noise * np.sqrt(len(pairs)):
                clipped |= extreme
        return clipped


def mend(case: Case, sums: Sums, saturated: Flags) -> None:
    """Undo drift, rebuild clipped readings from their complements, and leave out what the sums disown."""
    if (clipped := sums.clipped()).any():
        case.leave_out("clipping", CLIPPING, clipped)
        sums = Sums(sums.regions, case.series)
    strays = case.exposures(sums.strays)
    case.leave_out("dropout", "Dropout: mask and complement do not add up for {readings}; left out.", strays)
    if (clipped | saturated).any():
        _rebuild(case, sums, np.flatnonzero(clipped | saturated))
    if sums.drifts:
        _undo_drift(case, sums.gain / sums.gain[0])


def _rebuild(case: Case, sums: Sums, clipped: Indices) -> None:
    totals = (case.light[0::2] + case.light[1::2]).T / sums.gain
    expected = np.array([(sums.regions.medians(channel) * sums.gain)[clipped // 2] for channel in totals])
    case.light[clipped] = expected.T - case.light[clipped ^ 1]
    if (rebuilt := clipped[~np.isnan(case.light[clipped, 0])]).size:
        case.report("clipping", "In spite of the clipping, pair sums gave back {readings}.", rebuilt)


def _undo_drift(case: Case, gain: Floats) -> None:
    values, share = case.values, 1.0
    if np.ptp(gain) > _CHECKED_DRIFT and (table := telling_responses(case.patterns, _MODES)) is not None:
        share = drift.gain_share(Model(table, ordinary(table) & ~np.isnan(values)), values, gain)
    gain = 1 + share * (gain - 1)
    if share and gain.min() > 0:
        case.light /= np.interp(np.arange(len(case.light)), np.arange(len(gain)) * 2 + 0.5, gain)[:, None]
        drift.report(case, gain)
