"""Mending pairs from their sums: a mask and its complement always pass the same light."""

import numpy as np

from spc.core.result import Finding
from spc.reconstruction.judge.case import Case
from spc.reconstruction.judge.regression import HINT, PROOF, Flags, Indices, resolution

CROSSTALK = 0.25
"""The share of a change in the light that a slow or non-linear detector may leak into sums."""

_UNCLEAR, _MASK, _COMPLEMENT, _GAIN = range(-1, 3)
_REPORTS = {
    "clipping": "In spite of the clipping, pair sums gave back {readings}.",
    "dropout": "Dropout: pair sums showed {readings} to be wrong, and gave the right ones.",
    "gain": "Gain: {readings} were too large or small by a factor, which their sums gave.",
}
_LEFT_OUT = "Dropout: mask and complement do not add up for {readings}; left out."


def mended(case: Case, clipped: Flags) -> Case:
    """Rebuild `clipped` readings, and pairs with a wrong sum if just one way to do so fits the scene."""
    if case.sums is None:
        return case
    noise = np.full(len(case.shown), resolution(case.series))
    noise[case.summed] = np.sqrt(case.sums.variance)
    harmful = (case.swing if case.model.whole else case.values.std()) / 2
    strays = case.usable & (np.abs(case.excess) > np.maximum(8 * noise + CROSSTALK * case.leaks, harmful))
    rest = case.but(placed=case.placed & ~strays)
    ends, sound = clipped[case.places], case.sound[case.places]
    restored = case.arrived & case.summed & (ends & sound[::-1]).any(axis=0) & ~sound.all(axis=0)
    restored &= np.bincount(case.shown.regions, rest.usable)[case.shown.regions] > 0
    if not (strays.any() or restored.any()):
        return case
    wrong = np.where(restored, ends[1], _what_is_wrong(case, rest, strays) if strays.any() else _UNCLEAR)
    totals, light, known = case.both(case.light)[1], case.light.copy(), case.sound.copy()
    expected = np.column_stack([rest.usual_totals(channel) for channel in totals.T])
    for side in _MASK, _COMPLEMENT:
        own, other = case.places[side, wrong == side], case.places[1 - side, wrong == side]
        light[own], known[own] = expected[wrong == side] - light[other], True
    scaled = wrong == _GAIN
    light[case.places[:, scaled]] *= (expected[scaled] @ case.mixture / (totals[scaled] @ case.mixture))[
        :, None
    ]
    changed = restored & ends, strays & (wrong == [[_MASK], [_COMPLEMENT]]), np.tile(scaled, (2, 1))
    readings = (tuple(np.unique(case.places[each]).tolist()) for each in changed)
    found = [Finding(*report, each) for report, each in zip(_REPORTS.items(), readings, strict=True) if each]
    case = case.but(*found, light=light, sound=known)
    return case.without("dropout", _LEFT_OUT, case.places[:, strays & (wrong == _UNCLEAR)].ravel())


def _what_is_wrong(case: Case, rest: Case, strays: Flags) -> Indices:
    """For each stray pair, the fault whose mending gives the value that the `rest` predict."""
    totals = case.both(case.series)[1]
    gain = totals / (totals - case.excess + 1e-300)
    values = np.array([case.values - case.excess, case.values + case.excess, case.values / gain.clip(0.4, 4)])
    costs, darkest = rest.fit.cost(values), case.series[case.sound].min() - np.abs(case.excess) / 4
    costs[:_GAIN] += PROOF * (case.series[case.places] - case.excess < darkest)
    costs[_GAIN] += np.where((gain > 0.4) & (gain < 4), np.log(gain.clip(0.4)), np.inf)
    # A fault that recurs is likelier than another of its own for each pair.
    costs -= np.log1p(np.bincount(costs[:, strays].argmin(axis=0), minlength=3))[:, None]
    best, width = (costs.argmin(axis=0), np.arange(len(gain))), np.sqrt(rest.fit.widths)
    differs = np.abs(values - values[best]) > np.minimum(width, np.abs(case.excess) / 4)
    clear = ~(differs & (costs < costs[best] + HINT)).any(axis=0)
    fits = np.abs(values[best] - rest.fit.predicted) < (3 if case.model.dense else 10) * width
    return np.where(strays & clear & fits, best[0], _UNCLEAR)
