"""Readings that say nothing of their pattern: clipped, blocked or wild. Pair sums give some of them back."""

from collections.abc import Iterator

import numpy as np

from spc.core.result import Finding
from spc.reconstruction.judge.case import Case, Hypothesis
from spc.reconstruction.judge.regression import CLEAR, HINT, PROOF, Flags, Floats, median, resolution, spread

CLIPPING = "Clipping: the detector was at the end of its range for {readings}; left out."

_SIGMAS = 7.0
"""The residual at which a wild reading becomes likelier than a sound one."""
_CROSSTALK = 0.25
"""The share of a pair's difference that a slow or non-linear detector may leak into sums."""
_FEWEST_TIES, _FEWEST_LEVELS = 3, 12


def clipped(case: Case) -> Iterator[Hypothesis]:
    """Readings of a channel share its highest or lowest value, and fall short of what is predicted."""
    for sign in 1, -1:
        light = sign * case.light
        at_end = (light == light.max(axis=0)) & case.sound[:, None]
        ties = at_end.sum(axis=0)
        for channel in np.argsort(-ties)[: min(np.count_nonzero(ties), 3)]:
            levels, counts = np.unique(light[case.sound, channel], return_counts=True)
            if len(levels) < _FEWEST_LEVELS or (counts[-1] < _FEWEST_TIES and not case.sums):
                continue
            pile = at_end[:, channel]
            other = case.without("clipping", CLIPPING, np.flatnonzero(pile))
            outward = sign * np.sign(case.mixture[channel])
            # The top belongs to an all-on mask alone. Among random masks it is the end of a tail.
            common = counts[-1] > len(pile) / 50
            heap = counts[-1] > 4 * counts[-9:-1].max() or (
                common and sign > 0 and case.model.all_on is not None
            )
            if (
                heap
                and levels[-1] - levels[-2] < levels.std() / 2
                and (case.model.dense or (common and case.model.whole))
            ):
                yield Hypothesis(other, np.inf)
            elif case.sums and levels[-1] > 0:
                hit = case.summed & case.usable & (pile[case.places[0]] != pile[case.places[1]])
                noise = max(spread(case.excess[case.summed & ~hit]), resolution(case.series), 1e-6)
                short = -outward * case.excess[hit].sum() - 0.05 * np.abs(case.values[hit]).sum()
                # One reading alone may as well be wild, unless it is of all the mirrors.
                if counts[-1] >= _FEWEST_TIES or (case.model.all_on is not None and hit[case.model.all_on]):
                    proven = (
                        short > _SIGMAS * noise * np.sqrt(hit.sum())
                        and short < np.abs(case.values[hit]).sum() * 9
                    )
                    if proven and (
                        counts[-1] >= _FEWEST_TIES or short > _CROSSTALK * np.abs(case.values[hit]).sum()
                    ):
                        yield Hypothesis(other, np.inf)
            elif not case.sums and case.model.alike and other.usable.sum() > len(case.shown) / 3:
                scores = other.fit.scores[case.usable & ~other.usable]
                yield Hypothesis(
                    other, max(-outward * scores.sum(), 0) ** 2 / (2 * len(scores) or 1) - 2 * PROOF
                )


def standing_still(case: Case) -> Iterator[Hypothesis]:
    """Runs of nearly equal values that are too long for chance, given how rare such small steps are."""
    if not (case.model.whole and case.model.alike):
        return
    steps, still = np.abs(np.diff(case.values)), np.zeros(len(case.values), bool)
    usual, sound = median(steps, 0.75), case.usable[1:] & case.usable[:-1]
    for share in (0.002, 0.03, 0.2) if usual > 1e-6 else ():
        small = (steps < share * usual) & sound
        if np.count_nonzero(small[2:] & small[1:-1] & small[:-2]):
            starts, ends = np.flatnonzero(np.diff(small, prepend=False, append=False)).reshape(-1, 2).T
            # One small step makes the next likelier, since both tend to lie where values are commonest.
            chance = 2 * max((np.count_nonzero(small) - (ends - starts).max() + 1) / len(steps), share)
            proven = (ends - starts) * -np.log(chance) > PROOF + np.log(len(steps))
            for start, end in zip(starts[proven], ends[proven], strict=True):
                still[start : end + 1] = True
    if still.any():
        message = "Dropout: the signal stood still for {readings}; left out."
        yield Hypothesis(case.without("dropout", message, case.places[:, still].ravel()), np.inf)


def wild(case: Case) -> Flags:
    """The patterns without a sum whose values are far from what all the others predict."""
    fit, candidates = case.fit, case.usable & ~case.summed
    scores = np.abs(fit.scores) * candidates
    harmful = max(spread(case.values - median(case.values)) / 4, 2 * resolution(case.values))
    found = (scores > _SIGMAS) & (np.abs(fit.residuals) > harmful)
    if np.count_nonzero(found) == 1 and case.detail_evidence < CLEAR:
        # One pattern may happen to match a scene of nothing but detail.
        return found & (scores > 1.6 * np.sqrt(case.model.pixels)) & case.model.dense
    if case.model.dense or not found.any():
        return found
    # Detail that the model lacks makes values stand out too: but many, by degrees, and of a scene's size.
    ranked = np.sort(scores)[::-1][: 4 + len(scores) // 500]
    gaps = np.flatnonzero(ranked[:-1] > 4 * np.maximum(ranked[1:], _SIGMAS / 2))
    alone = scores >= ranked[gaps[-1]] if len(gaps) and case.detail_evidence > PROOF else np.zeros_like(found)
    dark = (
        found
        & (np.abs(case.values) < np.abs(fit.predicted) / 4)
        & case.shown.each(lambda s: s.carries_offset)
    )
    blocked = dark & (np.count_nonzero(dark[1:] & dark[:-1]) >= 0.65 * np.count_nonzero(dark))
    return found & (alone | blocked)


def mended(case: Case, clipped: Flags) -> Case:
    """Leave out what is wild. Where a pair's sum is wrong, rebuild the pair if just one way to do so fits."""
    message = "Dropout: far from what all others predict, {readings} left out."
    case = case.without("dropout", message, case.places[:, wild(case)].ravel())
    if case.sums is None:
        return case
    noise = np.zeros(len(case.shown))
    noise[case.summed] = np.sqrt(case.sums.variance)
    limit = 8 * np.maximum(noise, resolution(case.series)) + _CROSSTALK * case.swings
    usual = spread(case.values) if case.model.whole else float(np.sqrt(np.mean(case.values**2)))
    strays = case.usable & case.summed & (np.abs(case.excess) > np.maximum(limit, usual / 2))
    rest = case.but(placed=case.placed & ~strays) if strays.any() else case
    ways = np.full(len(strays), -1)
    if strays.any():
        ways[strays] = _likeliest_way(case, rest)[strays]
    ends, sound = clipped[case.places], case.sound[case.places]
    restored = case.arrived & case.summed & (ends & sound[::-1]).any(axis=0) & ~sound.all(axis=0)
    restored &= np.bincount(case.shown.regions, rest.usable)[case.shown.regions] > 0
    ways[restored] = ends[1, restored]
    if not (strays.any() or restored.any()):
        return case
    totals = case.both(case.light)[1]
    expected = np.column_stack([rest.usual_totals(channel) for channel in totals.T])
    light, known = case.light.copy(), case.sound.copy()
    for side in 0, 1:
        own, other = case.places[side, ways == side], case.places[1 - side, ways == side]
        light[own], known[own] = expected[ways == side] - light[other], True
    light[case.places[:, ways == 2]] *= ((expected @ case.mixture) / (totals @ case.mixture + 1e-300))[
        ways == 2, None
    ]
    reports = [
        ("clipping", "In spite of the clipping, pair sums gave back {readings}.", restored & ends),
        (
            "dropout",
            "Dropout: pair sums showed {readings} to be wrong, and gave the right ones.",
            strays & (ways == [[0], [1]]),
        ),
        (
            "gain",
            "Gain: {readings} were too large or small by a factor, which their sums gave.",
            np.tile(ways == 2, (2, 1)),
        ),
    ]
    found = [
        Finding(kind, text, tuple(np.unique(case.places[at]).tolist()))
        for kind, text, at in reports
        if at.any()
    ]
    message = "Dropout: mask and complement do not add up for {readings}; left out."
    return case.but(*found, light=light, sound=known).without(
        "dropout", message, case.places[:, strays & (ways < 0)].ravel()
    )


def _likeliest_way(case: Case, rest: Case) -> Floats:
    """0 if the mask's reading is wrong, 1 if the complement's, 2 if both by one factor; -1 if unclear."""
    totals = case.both(case.series)[1]
    gain = totals / (totals - case.excess + 1e-300)
    values = np.array([case.values - case.excess, case.values + case.excess, case.values / gain.clip(0.4, 4)])
    costs, darkest = rest.fit.cost(values), case.series[case.sound].min() - np.abs(case.excess) / 4
    costs[:2] += PROOF * (case.series[case.places] - case.excess < darkest)
    costs[2] += np.where((gain > 0.4) & (gain < 4), np.log(gain.clip(0.4)), np.inf)
    best, each = costs.argmin(axis=0), np.arange(len(gain))
    width = np.sqrt(rest.fit.widths)
    differs = np.abs(values - values[best, each]) > np.minimum(width, np.abs(case.excess) / 4)
    clear = ~(differs & (costs < costs[best, each] + HINT)).any(axis=0)
    fits = np.abs(values[best, each] - rest.fit.predicted) < (3 if case.model.dense else 10) * width
    return np.where(clear & fits, best, -1)
