"""Readings that say nothing of their pattern: clipped, blocked or wild."""

from collections.abc import Iterator

import numpy as np

from spc.reconstruction.judge.case import Case, Hypothesis
from spc.reconstruction.judge.pairs import CROSSTALK
from spc.reconstruction.judge.regression import CLEAR, PROOF, Flags, Floats, median, resolution, spread

CLIPPING = "Clipping: the detector was at the end of its range for {readings}; left out."

_SIGMAS = 7.0
"""The residual at which a wild reading becomes likelier than a sound one."""
_MATCH_SPREAD = 1.4
_FEWEST_TIES, _FEWEST_LEVELS, _FEWEST_PEERS = 3, 12, 12


def clipped(case: Case) -> Iterator[Hypothesis]:
    """Readings of a channel share its highest or lowest value. Other corrections would blur such ties."""
    for sign in 1, -1:
        light = sign * case.light
        at_end = (light == light.max(axis=0)) & case.sound[:, None]
        ties = at_end.sum(axis=0)
        for channel in np.argsort(-ties)[
            : min(np.count_nonzero(ties >= (1 if case.sums else _FEWEST_TIES)), 3)
        ]:
            pile, outward = at_end[:, channel], sign * np.sign(case.mixture[channel])
            other, series = (
                case.without("clipping", CLIPPING, np.flatnonzero(pile)),
                light[case.sound, channel],
            )
            if len(np.unique(series)) < _FEWEST_LEVELS:
                continue
            if is_heap(case, series, sign > 0) or (
                case.sums and series.max() > 0 and _falls_short(case, pile, outward)
            ):
                yield Hypothesis(other, np.inf)
            elif not case.sums and case.model.alike and other.usable.sum() > len(case.shown) / 3:
                scores = other.fit.scores[case.usable & ~other.usable]
                shortfall = max(-outward * scores.sum(), 0)
                yield Hypothesis(other, shortfall**2 / (2 * len(scores) or 1) - 2 * PROOF)


def is_heap(case: Case, series: Floats, top: bool) -> bool:
    """Whether the highest value cuts off a tail: it is close to the next ones, and far more common."""
    (levels, counts), model = np.unique(series, return_counts=True), case.model
    if len(levels) < _FEWEST_LEVELS:
        return False
    # Dark parts of a scene tie at the bottom. The top belongs to an all-on mask alone.
    common = counts[-1] > max(len(series) / 50, _FEWEST_TIES) and (model.whole or (top and levels[-1] > 0))
    heap = counts[-1] > 4 * counts[-3 if common else -9 : -1].max() or (
        common and top and model.all_on is not None
    )
    return bool(heap and levels[-1] - levels[-2] < levels.std() / 2 and (model.dense or common))


def _falls_short(case: Case, pile: Flags, outward: float) -> bool:
    """Whether pairs with one reading in the `pile` pass less than their sum, beyond what leaks explain."""
    hit = case.summed & case.usable & (pile[case.places[0]] != pile[case.places[1]])
    noise = max(spread(case.excess[case.summed & ~hit]), resolution(case.series), 1e-6)
    shortfall, size, leak = -outward * case.excess[hit].sum(), np.abs(case.values[hit]).sum(), 0.05
    if pile.sum() < _FEWEST_TIES:  # One reading may as well be wild, unless it is of all the mirrors.
        leak = CROSSTALK if case.model.all_on is not None and hit[case.model.all_on] else 9
    return bool(leak * size + _SIGMAS * noise * np.sqrt(hit.sum()) < shortfall < 9 * size)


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
            if case.timed:  # Half-lit masks do all read alike where the scene has none of their detail.
                proven &= np.abs(case.values[starts] - median(case.values)) > usual
            for start, end in zip(starts[proven], ends[proven], strict=True):
                still[start : end + 1] = True
    if still.any():
        message = "Dropout: the signal stood still for {readings}; left out."
        yield Hypothesis(case.without("dropout", message, case.places[:, still].ravel()), np.inf)


def without_wild(case: Case) -> Case:
    """Leave out the values without a sum that are far from what all the others predict."""
    fit, model = case.fit, case.model
    scores, sizes = np.abs(fit.scores) * (case.usable & ~case.summed), np.abs(fit.residuals)
    wild = (scores > _SIGMAS) & (sizes > max(case.swing / 4, 2 * resolution(case.values)))
    if np.count_nonzero(wild) == 1 and case.detail_evidence < CLEAR:
        # A scene of nothing but detail may be one of the patterns, which then reads this many sigmas.
        matched = np.abs(np.log(scores / np.sqrt(model.pixels) + 1e-300)) < np.log(_MATCH_SPREAD)
        wild &= ~matched & model.dense
    elif wild.any() and not model.dense:
        # Detail that the model lacks makes values stand out too: but many, and by degrees.
        ranked = np.sort(scores)[::-1][: 4 + len(scores) // 500]
        gaps = np.flatnonzero(ranked[:-1] > 4 * np.maximum(ranked[1:], _SIGMAS / 2))
        alone = scores >= (ranked[gaps[-1]] if len(gaps) and case.detail_evidence > PROOF else np.inf)
        if model.all_on is not None:  # A grating in the scene reads less than all of its light.
            alone &= sizes > 0.4 * abs(case.values[model.all_on] - median(case.values))
        # A blocked beam darkens a run of readings.
        dark = wild & (np.abs(case.values) < np.abs(fit.predicted) / 4) & case.shown.stacks[0].carries_offset
        wild &= alone | dark & (np.count_nonzero(dark[1:] & dark[:-1]) >= 0.65 * np.count_nonzero(dark))
    wild |= _unlike_peers(case) | (case.timed and _dark_runs(case))
    message = "Dropout: far from what all others predict, {readings} left out."
    return case.without("dropout", message, case.places[:, wild].ravel())


def _unlike_peers(case: Case) -> Flags:
    """No scene matches one set of random signs alone. Patterns with few peers, the finest, are pooled."""
    labels = case.shown.each(lambda stack: stack.peers()) * (case.usable & ~case.summed)
    labels[(np.bincount(labels)[labels] < _FEWEST_PEERS) & (labels > 0)] = -1
    if not labels.any():
        return labels != 0
    # Where a tile's side is no power of two, some masks light more mirrors than others.
    detail = case.uniform_fit.residuals
    sizes, wild = np.abs(detail - median(detail)), np.zeros(len(labels), bool)
    least = max(2 * resolution(case.values), median(sizes, 0.9))
    # Some of the pooled ones then read a part of the coarse picture too, which the others predict.
    sizes = np.where(labels < 0, np.minimum(sizes, np.abs(case.fit.residuals)), sizes)
    order = np.lexsort((sizes, labels))
    for group in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
        if labels[group[0]] and len(group) >= _FEWEST_PEERS:
            others = sizes[group[: -1 - len(group) // 32]]
            # Student's tails, and those of a pool of unlike strengths.
            sigmas = _SIGMAS * (1 + 8 / len(group) + 2 * (labels[group[0]] < 0))
            wild[group] = sizes[group] > max(sigmas * np.sqrt(np.mean(others**2)), least)
    return wild


def _dark_runs(case: Case) -> Flags:
    """Half-lit masks that pass next to nothing, for longer than chance allows: the beam was blocked."""
    level, blocked = median(case.values), np.zeros(len(case.values), bool)
    dark = (case.values * level < level**2 / 4) & ~case.shown.paired
    starts, ends = np.flatnonzero(np.diff(dark, prepend=False, append=False)).reshape(-1, 2).T
    chance = (np.count_nonzero(dark) - (ends - starts).max(initial=0) + 1) / len(dark)
    if chance < 0.2:  # Under a few points of light, half of all masks are dark, and in long runs.
        for start, end in zip(starts, ends, strict=True):
            blocked[start:end] = (end - start - 1) * -np.log(chance) > PROOF + np.log(len(dark))
    return blocked
