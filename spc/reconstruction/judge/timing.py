"""Hypotheses about which reading belongs to which mask: lag, and triggers that slipped part-way."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spc.core.result import Finding
from spc.reconstruction.judge import detail, signals
from spc.reconstruction.judge.case import Case, Hypothesis, counted
from spc.reconstruction.judge.paths import cheapest_path, unsettled
from spc.reconstruction.judge.regression import (
    CLEAR,
    HEAVY,
    PROOF,
    Flags,
    Floats,
    Indices,
    density,
    median,
    resolution,
    spread,
)

_REACH, _NEAR, _SLIP_REACH = 64, 8, 4
_NATS_PER_SIGMA = 4.0
"""What a standard deviation of `SceneModel.falls` is worth: its neighbours in lag differ by about one."""
_SCANNED = 1024
_STRETCH = 8
_UNTOLD = "A trigger slipped, and these patterns cannot tell which way: {readings} left out."


def _within(case: Case, reach: int) -> Indices:
    """0, 1, -1, 2, -2 and so on, so that a tie goes to the likelier lag."""
    sizes = np.arange(1, min(reach, len(case.light) // 4) + 1)
    return np.append(0, np.column_stack([sizes, -sizes]))


def values_at(case: Case, series: Floats, lags: Indices) -> Floats:
    """The leading patterns' values if each were that late. `lags` is shaped (rows, patterns)."""
    first, paired = (each[: lags.shape[1]] for each in (case.shown.first, case.shown.paired))
    return series.take(first + lags, mode="wrap") - paired * series.take(first + lags + 1, mode="wrap")


def _price(case: Case, lags: Indices | int) -> Floats:
    """Small lags are few and common, so they need less proof. Only cutting a file makes readings early."""
    early = np.less(lags, 0) * (1 if case.foreign else CLEAR)
    return (CLEAR + 2 * np.log(np.maximum(np.abs(lags), 1)) + early) * np.not_equal(lags, 0)


def _parity_costs(case: Case) -> tuple[Floats, float]:
    """How much each pair's sum speaks against an even lag and against an odd one, and the sums' noise."""
    earlier, later = (each[case.summed[case.shown.twins[1]]] for each in case.shown.twins)
    costs = np.zeros((2, len(case.shown)))
    if len(later) < _STRETCH:
        return costs, 0.0
    first = case.shown.first + np.arange(2)[:, None]
    known = np.where(case.sound, case.series, np.nan)
    sums = known.take(first, mode="clip") + known.take(first + 1, mode="clip")
    squares = np.nan_to_num((sums[:, later] - sums[:, earlier]) ** 2)
    in_order = squares[:, np.argsort(later)[: len(later) // _STRETCH * _STRETCH]]
    # In each short stretch, one of the two pairings is right.
    quietest = np.median(in_order.reshape(2, -1, _STRETCH), axis=2).min(axis=0)
    noise = max(1.7 * median(quietest) ** 0.5, resolution(case.series), 1e-6)
    # Where both pairings are as steady as the noise allows, chance must not add up to a proof.
    costs[:, later] = np.clip(squares / noise**2 / 2 - 5, 0, 4) + np.array([[0], [0.005]])
    weak = np.log1p(squares / noise**2).sum(axis=1)
    costs[0] += 0.1 * (weak[0] - weak[1] > 4 * np.sqrt(len(later)))
    return costs, noise


def late(case: Case) -> Iterator[Hypothesis]:
    """One lag from the start, changing only where the pair sums show a slip."""
    if case.timed or case.lags.any() or not case.placed.all():
        return
    (costs, noise), model = _parity_costs(case), case.model
    parity = cheapest_path(costs, PROOF, head_start=PROOF / 4)
    if not parity.any() and model.dense and case.scene_evidence > 2 * PROOF:
        return
    slips, lags = np.cumsum(np.diff(parity, prepend=parity[0]) != 0), _within(case, _REACH)
    allowed = (lags % 2 == parity[0]) | (np.sum(costs[1] - costs[0]) < 4 * PROOF and not parity.any())
    marked = _marks_start(case, lags, noise)
    rows = [lags[:, None] + way * slips[:_SCANNED] for way in (1, -1)[: 1 + slips.any()]]
    scans = np.array([_scan(case, each) for each in rows])
    if not model.alike:
        # Darkness before the start passes for coarse detail, so a marked start may score less.
        marked &= (lags <= _NEAR) | (scans[0] > 3 * _NATS_PER_SIGMA)  # or it may be luck
        scans = np.where(marked & (scans > scans[0, 0] / 3), scans.clip(scans[0, 0]), scans)
    prices = _price(case, lags) - 2 * PROOF * marked
    # Where the model suits the scene badly, wrong lags differ widely by chance.
    chance = 3 * spread(np.diff(scans[0, allowed][np.argsort(lags[allowed])]))
    if parity.any() or not model.dense:
        prices += (chance if model.alike else CLEAR) * (lags != lags[allowed][0])
    way, best = np.unravel_index(np.where(allowed, scans - prices, -np.inf).argmax(), scans.shape)
    if not (lags[best] or slips.any()):
        return
    told = np.ptp(scans[:, best]) > PROOF + chance * model.alike
    other = case.but(lags=lags[best] + (-1 if told and way else 1) * slips, placed=~unsettled(costs, parity))
    other = other if told else _without_untold(other, noise)
    lead = other.evidence - case.evidence if model.alike else scans[way, best] - scans[0, 0]
    # The sums prove a pairing even where wild readings, which it may split between pairs, cloud the rest.
    in_sums = (costs[0] - costs[1]) @ parity
    lead = max(lead, in_sums) if model.alike and parity.any() else lead + in_sums
    yield Hypothesis(other, lead - prices[best] + prices[0] - PROOF * slips[-1])


def late_detail(case: Case) -> Iterator[Hypothesis]:
    """The lag at which the back-projection shows a scene that no smooth picture explains."""
    if case.model.alike and not (case.timed or np.ptp(case.lags)) and case.scene_evidence < CLEAR:
        lags = case.lags[0] + _within(case, _NEAR)
        proof = detail.back_projected(case, values_at(case, case.series, lags[:, None] + 0 * case.lags)).proof
        # Moving readings also changes which pattern gets the large ones, so a lag must stand out among lags.
        if proof.max() > max(1, 2 * proof[0], 4 * median(abs(proof), 0.75)):
            yield Hypothesis(case.but(lags=lags[proof.argmax()] + 0 * case.lags), CLEAR)


def _marks_start(case: Case, lags: Indices, noise: float) -> Flags:
    """The lags that give the all-on mask the largest value, as it has for any scene of light."""
    if (all_on := case.model.all_on) is None:
        return np.zeros(len(lags), bool)
    # What is not sound here is mostly what clipped.
    series = np.where(case.sound, case.series, case.series.max() + 0.1 * np.ptp(case.series))
    values = values_at(case, series, lags[:, None] + np.zeros(min(len(case.shown) // 2, _REACH), np.intp))
    values -= np.median(values, axis=1, keepdims=True)
    marks, others = values[:, all_on], np.sort(np.abs(np.delete(values, all_on, axis=1)))
    # Signed values may come without their mean. Readings of light allow for one wild rival.
    unsigned = case.summed[all_on] or case.shown.stacks[0].carries_offset
    total = median(case.both(case.series)[1]) * unsigned
    # A large offset hides how much light there is, so a far smaller mark needs darkness before it.
    of_light = (total > 0.9 * marks) & ((marks > total / 3) | _starts_dark(case, lags, marks))
    least = np.where(of_light, 0.95 * others[:, -2] - 3 * noise, 2 * others[:, -1])
    marks = marks * (case.shown.first[all_on] + lags >= 0)
    # No mask passes more light than all of the mirrors, so a mark that follows a larger one is none.
    earlier = np.where(lags < lags[:, None], marks, 0).max(axis=1)
    least = np.maximum(least, 0.9 * earlier - 3 * noise)
    return marks > np.maximum(least, 5 * min(noise or np.inf, case.swing + 1e-9))


def _starts_dark(case: Case, lags: Indices, marks: Floats) -> Flags:
    """Whether the readings before each lag's first lie as far below the others as all-off ones would."""
    below = (median(case.series) - np.maximum.accumulate(case.series)[lags - 1]) * (1 + case.shown.paired[0])
    return (lags == 0) | (below > marks / 2)


def _scan(case: Case, lags: Indices) -> Floats:
    """About the log probability of the leading values for each row of `lags`, if the scene is ordinary."""
    count, regression = lags.shape[1], case.model.regression
    values = values_at(case, case.series if case.shown.paired.any() else signals.detrended(case.series), lags)
    values -= np.median(values, axis=1, keepdims=True)
    if not case.model.alike:
        return _NATS_PER_SIGMA * case.model.falls(values)
    shape = regression.outline(case.values, case.usable)[1]
    columns, variance = regression.columns[:count, :66], regression.terms[:count, -1] + 0.6 * median(shape)
    limit = 3 * median(np.abs(values[0]), 0.9) or np.inf
    prior = np.where(np.arange(columns.shape[1]) < 2, 1e-8 / shape.max(), 1)
    influence = np.linalg.solve((columns.T / variance) @ columns + np.diag(prior), columns.T / variance)
    spare, values = np.maximum(1 - np.vecdot(columns, influence.T), 1e-9), values.clip(-limit, limit)
    scores = (values - values @ influence.T @ columns.T) / np.sqrt(variance * spare)
    return np.log(density(scores, np.abs(scores).mean(axis=1, keepdims=True) ** 2 + 1e-24, HEAVY)).sum(axis=1)


def _without_untold(case: Case, noise: float) -> Case:
    """A lost trigger leaves one mask up for two readings. Without such a repeat, its direction is unknown."""
    repeats = np.flatnonzero(np.abs(np.diff(case.series)) < 3 * noise)
    for slip in np.flatnonzero(np.diff(case.lags)) + 1:
        near = np.abs(repeats - case.places[0, slip])
        if not (near <= 8).any() or (case.foreign and np.count_nonzero(near <= 100) > 5):
            before = case.but(lags=np.minimum(case.lags, case.lags[slip - 1] + 1))
            return before.without("slip", _UNTOLD, np.arange(case.places[0, slip], len(case.light)))
    return case


def slipping(case: Case) -> Iterator[Hypothesis]:
    """The lag of each pattern that best suits what the others predict; or none, where no lag does."""
    if not case.model.alike or case.scene_evidence < CLEAR / 2:
        return
    count = len(case.shown)
    lags = np.unique(np.unique(case.lags)[:, None] + np.arange(-_SLIP_REACH, _SLIP_REACH + 1))
    lags = lags[np.argsort(np.abs(lags - case.lags[0]), kind="stable")]
    places = case.shown.first + lags[:, None]
    sound = case.sound.take(places, mode="wrap") & case.sound.take(places + case.shown.paired, mode="wrap")
    values, fit = values_at(case, case.series, places - case.shown.first), case.fit
    # Each value is weighed against being just any value, so that one lag gains nothing by skipping some.
    anyhow = replace(
        fit, predicted=median(case.values) + 0 * fit.widths, widths=fit.widths.clip(case.swing**2)
    )
    surprise = fit.cost(values) - anyhow.cost(values)
    ordinary = fit.widths < 10 * median(fit.widths)
    costs = np.clip(surprise, -8, 8) * (sound & ordinary & (places >= 0) & (places < len(case.light) - 1))
    in_sums, noise = _parity_costs(case)
    costs += in_sums[lags % 2]
    costs = np.vstack([costs, np.full(count, 0.1 if case.model.dense else 9.0)])
    head_start = np.inf if _marks_start(case, lags[:1], noise)[0] else CLEAR
    path = cheapest_path(costs, PROOF / 2 + np.log(count) / 2, head_start)
    lost = path == len(lags)
    if lost.all():
        return
    followed = np.flatnonzero(~lost)
    found = lags[path[followed[(followed.searchsorted(range(count), "right") - 1).clip(0)]]]
    placed = lost | ~unsettled(costs, path)
    if np.array_equal(found, case.lags) and not (lost & case.usable).any():
        return
    other = case.but(lags=found, placed=placed)
    message = "Dropout: {readings} do not follow their patterns; left out."
    other = other.without("dropout", message, other.places[:, lost & other.usable].ravel())
    changes = np.count_nonzero(np.diff(found)) - np.count_nonzero(np.diff(case.lags))
    price = PROOF * (changes + (lost & case.usable).any())
    price += max(float(_price(case, found[0]) - _price(case, case.lags[0])), 0)
    # Each pattern that a rough model misjudges adds its own chance.
    price += 2 * np.sqrt(np.count_nonzero(found != case.lags)) * (price > 0 and not case.model.dense)
    yield case.rival(other, max(price, 1))


def findings(case: Case) -> Iterator[Finding]:
    if first := int(case.lags[0]):
        moved = f"{counted(abs(first), 'exposure')} {'late' if first > 0 else 'early'}"
        yield Finding("lag", f"Lag of {first}: readings came {moved}, and were moved to their masks.")
    for slip in np.flatnonzero(np.diff(case.lags)) + 1:
        if case.usable[slip:].any():
            before, after = case.lags[slip - 1 : slip + 1]
            message = (
                f"A trigger slipped near {{readings}}: the lag went from {before} to {after}, and later "
                "readings were moved to their masks."
            )
            yield Finding("slip", message, (int(case.shown.first[slip] + before),))
