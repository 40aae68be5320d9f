"""Hypotheses about what changed in time: the lamp or the offset drifted or jumped, mains hum, settling."""

from collections.abc import Iterator

import numpy as np

from spc.core.result import Finding
from spc.operators.sensing import Sensing
from spc.reconstruction.judge.case import Case, Hypothesis
from spc.reconstruction.judge.regression import CLEAR, PROOF, Fit, Flags, Floats, median, resolution, spread
from spc.reconstruction.judge.signals import hum_at, strongest_tone, tone, trends

_DEGREE = 8
_TERM = 3.0
"""The price of one more fitted number, in nats."""
_LEAST_GAIN, _LEAST_SHARE, _LEAST_CARRY = 0.003, 0.02, 0.06
"""Smaller changes of the lamp, shares of the values' spread, and carry-overs do the picture no harm."""
_SHORTEST_STEP = 8


def _products(case: Case, values: Floats, totals: Floats) -> Floats:
    """The inner products of columns, after the scene and the usual sums have explained what they can."""
    gram = values.T @ case.fit.weighed(values)
    if case.sums:
        labels = case.shown.regions[case.summed]
        totals, weights = totals[case.summed], case.sums.precision
        means = np.array([np.bincount(labels, weights * column) for column in totals.T])
        totals = totals - (means / np.bincount(labels, weights).clip(1e-300)).T[labels]
        gram += totals.T @ case.sums.weighed(totals)
    return gram


def _with_trends(case: Case, shapes: Floats) -> Floats:
    """The inner products of earlier courses, `shapes` of the offset and of the gain, and the readings."""
    values, totals = case.both(np.column_stack([case.courses, shapes, shapes, case.series]))
    # Predictions from the other readings each lean away from their own residual, but ordered rows fit any.
    fitted = case.values - case.fit.variance * case.fit.weighed(values[:, -1:])[:, 0]
    gains, at = np.s_[:, -1 - shapes.shape[1] : -1], shapes[case.places[0]]
    values[gains] = at * (fitted if case.model.alike else case.fit.predicted)[:, None]
    totals[gains] = at * (totals[:, -1] - case.excess)[:, None]
    return _products(case, values, totals)


def _solved(case: Case, gram: Floats, chosen: list[int]) -> tuple[Floats, float]:
    """The amounts of the chosen columns and of the earlier courses, and the nats that they gain."""
    chosen = [*range(case.courses.shape[1]), *(case.courses.shape[1] + each for each in chosen)]
    normal, amounts = gram[np.ix_(chosen, chosen)], np.zeros(len(gram) - 1)
    normal += np.diag(1e-10 * np.abs(normal.diagonal()) + 1e-200)
    amounts[chosen] = np.linalg.solve(normal, gram[chosen, -1])
    explained = np.clip(amounts @ gram[:-1, -1] / (gram[-1, -1] or 1), 0, 1 - 1e-12)
    return amounts, -(case.usable.sum() + case.summed.sum()) / 2 * float(np.log1p(-explained))


def _corrected(case: Case, shifts: Floats, gain: Floats, finding: Finding | None) -> Case:
    """Divide by the gain, which all channels share, and subtract each channel's own amount of `shifts`."""
    light, courses = case.light / gain[:, None], np.column_stack([case.courses, shifts / gain[:, None]])
    if terms := courses.shape[1]:
        for channels in np.split(light, range(64, light.shape[1], 64), axis=1):
            gram = _products(case, *case.both(np.column_stack([courses, channels])))[:terms]
            channels -= courses @ np.linalg.lstsq(gram[:, :terms], gram[:, terms:], 1e-12)[0]
    findings = [finding] if finding and all(each.kind != finding.kind for each in case.findings) else []
    return case.but(*findings, light=light, gain=case.gain * gain, courses=courses)


def _weighed(case: Case, other: Case, price: float, strictness: float = 1.0) -> Iterator[Hypothesis]:
    """Only a change that matters competes, and only if no single bright pixel explains as much."""
    change = max(each[case.usable].std() for each in case.both(case.series - other.series))
    harmful = _LEAST_SHARE * case.swing
    if case.sums:
        harmful = max(median(case.sums.variance) ** 0.5 / 2, resolution(case.series) / 2, harmful / 4, 1e-6)
    if change > strictness * harmful and (case.sums or case.model.alike or not _is_a_star(case, other)):
        yield case.rival(other, price)


def _is_a_star(case: Case, other: Case) -> bool:
    """Rows of an ordered basis read a point as a square wave in time, unless their signs are random."""
    if case.shown.each(lambda stack: stack.peers() > 0).mean() > 0.5:
        return False
    change, sensing = case.values - other.values, Sensing(case.shown.stacks)
    usual = case.usable & (case.fit.variance < 4 * median(case.fit.variance))
    change, seen = ((each - each[usual].mean()) * usual for each in (change, case.fit.residuals))
    point = np.zeros((1, *sensing.shape))
    point.flat[np.abs(sensing.adjoint(seen[None])).argmax()] = 1
    star = sensing.forward(point)[0]
    star = (star - star[usual].mean()) * usual
    explained = [(seen @ each) ** 2 / (each @ each + 1e-300) for each in (change, star)]
    return bool(explained[0] < (0.9 if other.detail_evidence > PROOF else 1.1) * explained[1])


def _drift_finding(case: Case) -> Finding | None:
    """An offset cancels in a pair, so there is nothing to tell."""
    message = "Drift: the offset wandered or jumped, and its course was subtracted."
    return None if case.shown.paired.all() else Finding("drift", message)


def _entry(case: Case) -> float:
    """The price of a first course. It is double where the model of the values is rough and no sums help."""
    return PROOF * (1 if case.model.dense or case.sums else 2)


def _gain_price(case: Case, gain: Floats) -> float:
    """Lamps drift by a few percent. A larger change is likelier in the offset, unless that cancels."""
    if case.moving or gain.min() < 0.3 or (np.ptp(gain) < _LEAST_GAIN and not np.ptp(case.gain)):
        return np.inf
    return float(np.ptp(gain) / (0.4 if case.sums else 0.1)) ** 2 / 2 - _TERM * (2 if case.sums else 1)


def drifting(case: Case) -> Iterator[Hypothesis]:
    """A slow course of the lamp, or of the offset."""
    if not (case.sums or case.model.whole):
        return
    shapes = trends(len(case.light), min(_DEGREE, len(case.shown) // 12))
    most, centred = shapes.shape[1], shapes - shapes.mean(axis=0)
    gram, options = _with_trends(case, centred), []
    entry = 0 if np.ptp(case.gain) or case.courses.size else _entry(case)
    if _solved(case, gram, list(range(2 * most)))[1] < entry / 2:
        return
    for start in (0, most) if case.courses.size else (most, 0):
        solved = [_solved(case, gram, list(range(start, start + degree))) for degree in range(1, most + 1)]
        degree = 1 + int(np.argmax([nats - _TERM * terms for terms, (_, nats) in enumerate(solved)]))
        amounts, nats = solved[degree - 1]
        gain = 1 + centred @ amounts[-most:]
        begun = np.ptp(case.gain) if start else case.courses.size
        price = _entry(case) * (not begun) + _TERM * degree + (_gain_price(case, gain) if start else 0)
        if nats > price - entry / 2:
            options.append((price, shapes[:, : 0 if start else degree], gain / gain[0]))
    # Under ordered patterns, the fall of the scene's spectrum would pass for evidence about the gain.
    for price, shifts, gain in options if case.model.alike else sorted(options, key=lambda each: each[0])[:1]:
        other = _corrected(case, shifts, gain, _drift_finding(case) if shifts.size else None)
        if entry and not shifts.size:  # A gain is fitted to first order only, and must not lose by that.
            other = next((each.case for each in drifting(other) if not each.case.courses.size), other)
        yield from (found := list(_weighed(case, other, price, 1 if entry else 0.1)))
        if not entry and any(each.lead > 0 for each in found):
            return  # One course is refined to the end before the other may take up what is left.


def jumping(case: Case) -> Iterator[Hypothesis]:
    """A stretch that is brighter or darker, as while a door is open."""
    fit, rows = (case.sums, case.summed) if case.sums else (case.fit, np.ones(len(case.shown), bool))
    scores = np.clip(fit.scores, -3, 3) * case.usable[rows]
    if not (case.sums or case.model.whole) or len(scores) < 4 * _SHORTEST_STEP:
        return
    count, weights = len(scores), case.usable[rows] / np.maximum(fit.widths, median(fit.widths))
    totals, spans = (np.append(0, np.cumsum(each)) for each in (scores * np.sqrt(weights), weights))
    totals -= totals[-1] * spans / spans[-1]
    ends = [int(totals.argmin()), int(totals.argmax())]
    for moved in 0, 1, 0, 1:
        lengths = np.abs(spans - spans[ends[1 - moved]])
        chance = lengths * (1 - lengths / spans[-1]) + weights.max()
        heights = (totals - totals[ends[1 - moved]]) ** 2 / chance
        heights[[0, -1]] += 2 * np.log(count)  # One jump is likelier than two.
        ends[moved] = int(heights.argmax())
    start, end = sorted(ends)
    slow = np.polynomial.chebyshev.chebvander(np.linspace(-1, 1, count), 2) * np.sqrt(weights)[:, None]
    if heights.max() < max(2 * PROOF, scores @ slow @ np.linalg.lstsq(slow, scores)[0]):
        return
    # The coarse rows of an ordered basis fit any offset, so a stretch may reach further back than it seems.
    for begins in {start, start * case.model.alike}:
        if _SHORTEST_STEP <= end - begins <= count - _SHORTEST_STEP:
            yield from _jumps(case, fit, rows, begins, end)


def _jumps(case: Case, fit: Fit, rows: Flags, start: int, end: int) -> Iterator[Hypothesis]:
    """The offset, or the lamp, was another from `start` to `end` among the `rows` that `fit` is of."""
    count = len(fit.residuals)
    first, last = np.r_[0, case.places[0, rows][1:], len(case.light)][[start, end]]
    during = 1.0 * ((np.arange(len(case.light)) >= first) & (np.arange(len(case.light)) < last))
    during -= during[0]
    since = during[case.places[0, rows]] != 0
    step = (median(fit.residuals[since]) - median(fit.residuals[~since])) / (2 if case.sums else 1)
    level, during = median(case.series[during == 0]), np.abs(during)
    lit = abs(level) > spread(case.series[during == 0] - level)
    if lit and not -0.7 < step / level < 2.3 + 100 * (start > 0 and end < count):
        return  # The beam was blocked.
    price = _entry(case) + np.log(count) * ((start > 0) + (end < count))
    # The stretch may have passed for wild, so a rough correction comes before the fit.
    rough = case.but(light=case.light - np.outer(during * step, case.mixture / (case.mixture @ case.mixture)))
    yield from _weighed(case, _corrected(rough, during[:, None], 1 + 0 * during, _drift_finding(case)), price)
    if lit and case.model.alike and not case.moving:
        relit = _corrected(case, case.light[:, :0], 1 + during * step / level, None)
        yield from _weighed(case, relit, price + _TERM)


def humming(case: Case) -> Iterator[Hypothesis]:
    """The strongest tone in what the scene and the usual sums leave unexplained."""
    seen = np.zeros(len(case.light))
    in_values = case.fit.weighed(case.values[:, None])[:, 0] * np.sqrt(case.fit.variance)
    in_sums = np.zeros(len(in_values))
    if case.sums:
        in_sums[case.summed] = case.sums.residuals * case.sums.precision * np.sqrt(case.sums.variance)
    seen[case.places[1]] = in_sums - in_values
    seen[case.places[0]] = in_sums + in_values
    frequency, height = strongest_tone(seen)
    price = PROOF + np.log(len(seen))
    if height < 0.7 * price:
        return
    other = _corrected(case, tone(len(seen), frequency), np.ones(len(seen)), hum_at(frequency))
    yield from _weighed(case, other, price + _TERM * 2)


def settling(case: Case) -> Iterator[Hypothesis]:
    """A slow detector carries a share of each reading into the next."""
    if not (case.sums or case.model.dense) or any(each.kind == "settling" for each in case.findings):
        return
    before = np.roll(case.light, 1, axis=0)
    gram = _products(case, *case.both(np.column_stack([before.dot(case.mixture), case.series])))
    carry = gram[0, 1] / (gram[0, 0] or 1)
    if not _LEAST_CARRY < carry < 0.8 or carry * gram[0, 1] < PROOF:
        return
    light, sound = (case.light - carry * before) / (1 - carry), case.sound & np.roll(case.sound, 1)
    if case.model.all_on == 0 and case.shown.paired[0]:
        light[0] = (case.light[0] - carry * light[1]) / (1 - carry)  # Before the first mask, all was off too.
    else:
        sound[0] = False
    message = f"Settling: {carry:.0%} of each reading carried over into the next, and was taken out."
    other = case.but(Finding("settling", message), light=light, sound=sound, gain=case.gain * (1 - carry))
    # Slow noise carries over too, but taking that out brings the readings no closer to a scene.
    if case.sums or other.scene_evidence > case.scene_evidence + CLEAR:
        yield case.rival(other, PROOF + CLEAR)


def findings(case: Case) -> Iterator[Finding]:
    relative = case.gain / case.gain[0] - 1
    if change := relative[np.abs(relative).argmax()]:
        what = f"the light {'rose' if change > 0 else 'fell'} by up to {abs(change):.1%}"
        yield Finding(
            "drift",
            f"Drift: {what}. Readings were brought back to its level at the start, which is wrong if it was "
            "the scene that moved.",
        )
