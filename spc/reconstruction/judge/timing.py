"""Hypotheses about which reading belongs to which mask: lag, and triggers that slipped part-way."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spc.core.evidence import CLEAR, CLEAR_SIGMAS, FEW, HEAVY, HINT, HINT_SIGMAS, PROOF, PROOF_SIGMAS
from spc.core.result import Finding
from spc.reconstruction.judge import detail, signals
from spc.reconstruction.judge.case import EDGE_LOSS, Case, Hypothesis
from spc.reconstruction.judge.paths import cheapest_path, unsettled
from spc.reconstruction.judge.regression import (
    BULK,
    FAINTEST,
    Flags,
    Floats,
    Indices,
    density,
    median,
    spread,
)
from spc.reconstruction.judge.scene import QUICK
from spc.reconstruction.judge.wording import counted

_REACH, _NEAR, _SLIP_REACH = 64, 8, 4
_SCANNED = 1024
_NEARLY = 0.9
"""A fine mask may pass this share of the light of the all-on one, for all that is known of it."""
_LEAST_MARK = 1 / 3
"""The share of the usual light, or of the usual evidence, that a marked start must have."""
_UNTOLD = "A trigger slipped, and these patterns cannot tell which way: {readings} left out."


def _within(case: Case, reach: int) -> Indices:
    """0, 1, -1, 2, -2 and so on, so that a tie goes to the likelier lag."""
    sizes = np.arange(1, min(reach, len(case.read) // 4) + 1)
    return np.append(0, np.column_stack([sizes, -sizes]))


def values_at(case: Case, series: Floats, lags: Indices) -> Floats:
    """The leading patterns' values if each were that late. `lags` is shaped (rows, patterns)."""
    first, paired = (each[: lags.shape[1]] for each in (case.shown.first, case.shown.paired))
    return series.take(first + lags, mode="wrap") - paired * series.take(first + lags + 1, mode="wrap")


def _price(case: Case, lags: Indices | int) -> Floats:
    """Small lags are few and common, so they need less proof. Only cutting a file makes readings early."""
    early = np.less(lags, 0) * (1 if case.foreign else CLEAR)
    return (CLEAR + 2 * np.log(np.maximum(np.abs(lags), 1)) + early) * np.not_equal(lags, 0)


def _sum_costs(case: Case, lags: Indices) -> tuple[Floats, float]:
    """How much each pair's sum speaks against each of the lags, and the sums' noise."""
    earlier, later = (
        each[case.replicates.summed[case.shown.replicates[1]]] for each in case.shown.replicates
    )
    costs = np.zeros((len(lags), len(case.shown)))
    if len(later) < FEW:
        return costs, 0.0
    # What a mask loses at its edges goes with the mask, wherever its readings are.
    loss = case.flaw(EDGE_LOSS)
    lost = 0 * case.series if loss is None else loss.undone(np.zeros((len(case.read), 1)))[:, 0]
    known, first = np.where(case.known, case.series - lost, np.nan), case.shown.first + lags[:, None]
    sums = known.take(first, mode="clip") + known.take(first + 1, mode="clip") + 2 * lost[case.places[0]]
    squares = np.nan_to_num((sums[:, later] - sums[:, earlier]) ** 2)
    in_order = squares[:, np.argsort(later)[: len(later) // FEW * FEW]]
    # In each short stretch, one of the pairings is right.
    quietest = np.median(in_order.reshape(len(lags), -1, FEW), axis=2).min(axis=0)
    noise = max(2 * median(quietest) ** 0.5, case.step, FAINTEST)
    # Where several pairings are as steady as the noise allows, chance must not add up to a proof.
    costs[:, later] = np.clip(squares / noise**2 / 2 - HINT, 0, HINT)
    return costs, noise


def late(case: Case) -> Iterator[Hypothesis]:
    """One lag from the start, changing only where the pair sums show a slip."""
    if case.timed or case.lags.any() or not case.placed.all():
        return
    (costs, noise), model = _sum_costs(case, np.arange(2)), case.model
    parity = cheapest_path(costs, PROOF, head_start=HINT)
    if not parity.any() and model.dense and case.scene_evidence > 2 * PROOF:
        return
    slips, lags = np.cumsum(np.diff(parity, prepend=parity[0]) != 0), _within(case, _REACH)
    allowed = (lags % 2 == parity[0]) | (np.sum(costs[1] - costs[0]) < 4 * PROOF and not parity.any())
    marked = _marks_start(case, lags, noise, is_late=bool(parity[0]))
    scans = np.array(
        [_scan(case, lags[:, None] + way * slips[:_SCANNED]) for way in (1, -1)[: 1 + slips.any()]]
    )
    if not model.exchangeable:
        # Darkness before the start passes for coarse detail, so a marked start may score less.
        marked &= (lags <= _NEAR) | (scans[0] > PROOF)  # or it may be luck
        scans = np.where(marked & (scans > _LEAST_MARK * scans[0, 0]), scans.clip(scans[0, 0]), scans)
    prices = _price(case, lags) - 2 * PROOF * marked
    # Where the model suits the scene badly, wrong lags differ widely by chance.
    chance = (
        HINT_SIGMAS * spread(np.diff(scans[0, allowed][np.argsort(lags[allowed])]))
        if model.exchangeable
        else 0
    )
    if parity.any() or not model.dense:
        prices += max(chance, CLEAR) * (lags != lags[allowed][0])
    way, best = np.unravel_index(np.where(allowed, scans - prices, -np.inf).argmax(), scans.shape)
    if not (lags[best] or slips.any()):
        return
    told = np.ptp(scans[:, best]) > PROOF + chance
    other = case.retimed(lags[best] + (-1 if told and way else 1) * slips, ~unsettled(costs, parity))
    other = other if told else _without_untold(other, noise)
    # The sums prove a pairing even where outliers, which it may split between pairs, cloud their fit.
    in_sums = max(
        case.rival(other, 0, by_values=False).direct,
        (costs[0] - costs[1]) @ parity if parity.any() else -np.inf,
    )
    direct = in_sums - prices[best] + prices[0] - PROOF * slips[-1]
    yield Hypothesis(
        other,
        direct,
        other.evidence - case.evidence if model.exchangeable else scans[way, best] - scans[0, 0],
    )


def late_detail(case: Case) -> Iterator[Hypothesis]:
    """The lag at which the back-projection shows a scene that no smooth picture explains."""
    if case.model.exchangeable and not (case.timed or np.ptp(case.lags)) and case.scene_evidence < CLEAR:
        lags = case.lags[0] + _within(case, _NEAR)
        proof = detail.back_projected(case, values_at(case, case.series, lags[:, None] + 0 * case.lags)).proof
        # Moving readings also changes which pattern gets the large ones, so a lag must stand out among lags.
        if proof.max() > max(1, 2 * proof[0], CLEAR_SIGMAS * spread(proof)):
            yield Hypothesis(case.retimed(lags[proof.argmax()]), CLEAR)


def _marks_start(case: Case, lags: Indices, noise: float, is_late: bool = False) -> Flags:
    """The lags that give the all-on mask the largest value, as it has for any scene of light."""
    if (all_on := case.model.all_on) is None:
        return np.zeros(len(lags), bool)
    # What is not valid here is mostly what clipped.
    series = np.where(case.valid, case.series, case.series.max() + (1 - _NEARLY) * np.ptp(case.series))
    values = values_at(case, series, lags[:, None] + np.zeros(min(len(case.shown) // 2, _REACH), np.intp))
    values -= np.median(values, axis=1, keepdims=True)
    marks, others = values[:, all_on], np.sort(np.abs(np.delete(values, all_on, axis=1)))
    # Signed values may come without their mean. Readings of light allow for one outlying rival.
    unsigned = case.shown.paired[all_on] or case.shown.stacks[0].carries_offset
    total = median(case.series) * (1 + case.shown.paired[all_on]) * unsigned
    # A large offset hides how much light there is, so a far smaller mark needs darkness before it.
    starts_dark = _starts_dark(case, lags, marks)
    of_light = (total > _NEARLY * marks) & ((marks > _LEAST_MARK * total) | starts_dark)
    # A negative offset looks like a scene that is partly negative, but only a lag gives these signs.
    of_light |= unsigned & (starts_dark | is_late) & (lags > 0)
    least = np.where(of_light, _NEARLY * others[:, -2], 2 * others[:, -1])
    marks = marks * (case.shown.first[all_on] + lags >= 0)
    # No mask passes more light than all of the mirrors, so a mark that follows a larger one is none.
    earlier = np.where(lags < lags[:, None], marks, 0).max(axis=1)
    least = np.maximum(least, _NEARLY * earlier) - HINT_SIGMAS * noise
    return marks > np.maximum(least, PROOF_SIGMAS * min(noise or np.inf, case.swing + 1e-9))


def _starts_dark(case: Case, lags: Indices, marks: Floats) -> Flags:
    """Whether the readings before each lag's first lie as far below the others as all-off ones would."""
    below = (median(case.series) - np.maximum.accumulate(case.series)[lags - 1]) * (1 + case.shown.paired[0])
    return (lags == 0) | (below > marks / 2)


def _scan(case: Case, lags: Indices) -> Floats:
    """About the log probability of the leading values for each row of `lags`, if the scene is ordinary."""
    count, regression = lags.shape[1], case.model.regression
    values = values_at(case, case.series if case.shown.paired.any() else signals.detrended(case.series), lags)
    values -= np.median(values, axis=1, keepdims=True)
    if not case.model.exchangeable:
        return HINT * case.model.falls(values)  # Neighbouring lags differ by about one standard deviation.
    shape = case.model.expected
    columns, variance = (
        regression.columns[:count, : 1 + QUICK],
        regression.terms[:count, -1] + median(shape) / 2,
    )
    limit = HINT_SIGMAS * median(np.abs(values[0]), BULK) or np.inf
    prior = np.where(np.arange(columns.shape[1]) < 2, 1e-8 / shape.max(), 1)
    influence = np.linalg.solve((columns.T / variance) @ columns + np.diag(prior), columns.T / variance)
    spare, values = np.maximum(1 - np.vecdot(columns, influence.T), 1e-9), values.clip(-limit, limit)
    scores = (values - values @ influence.T @ columns.T) / np.sqrt(variance * spare)
    return np.log(density(scores, np.abs(scores).mean(axis=1, keepdims=True) ** 2 + 1e-24, HEAVY)).sum(axis=1)


def _without_untold(case: Case, noise: float) -> Case:
    """A lost trigger leaves one mask up for two readings. Without such a repeat, its direction is unknown."""
    repeats = np.flatnonzero(np.abs(np.diff(case.series)) < HINT_SIGMAS * noise)
    for slip in np.flatnonzero(np.diff(case.lags)) + 1:
        near = np.abs(repeats - case.places[0, slip])
        if not (near <= _NEAR).any() or (case.foreign and np.count_nonzero(near <= 2 * _REACH) > _NEAR):
            before = case.retimed(np.minimum(case.lags, case.lags[slip - 1] + 1))
            return before.without("slip", _UNTOLD, np.arange(case.places[0, slip], len(case.read)))
    return case


def slipping(case: Case) -> Iterator[Hypothesis]:
    """The lag of each pattern that best suits what the others predict; or none, where no lag does."""
    if case.timed or not case.model.exchangeable or case.scene_evidence < HINT:
        return
    count = len(case.shown)
    lags = np.unique(np.unique(case.lags)[:, None] + np.arange(-_SLIP_REACH, _SLIP_REACH + 1))
    lags = lags[np.argsort(np.abs(lags - case.lags[0]), kind="stable")]
    places = case.shown.first + lags[:, None]
    valid = case.known.take(places, mode="wrap") & case.known.take(places + case.shown.paired, mode="wrap")
    values, fit = values_at(case, case.series, places - case.shown.first), case.fit
    # Each value is weighed against being just any value, so that one lag gains nothing by skipping some.
    anyhow = replace(
        fit, predicted=median(case.values) + 0 * fit.widths, widths=fit.widths.clip(case.swing**2)
    )
    surprise = fit.cost(values) - anyhow.cost(values)
    arrived = (places >= 0) & (places < len(case.read) - 1)
    in_sums, noise = _sum_costs(case, lags)
    costs = np.clip(surprise, -CLEAR, CLEAR) * (valid & fit.ordinary & arrived) + in_sums
    costs = np.vstack([costs, np.full(count, 0.1 if case.model.dense else CLEAR)])
    head_start = np.inf if _marks_start(case, lags[:1], noise)[0] else CLEAR
    path = cheapest_path(costs, PROOF / 2 + np.log(count) / 2, head_start)
    if (lost := path == len(lags)).all():
        return
    followed = np.flatnonzero(~lost)
    found = lags[path[followed[(followed.searchsorted(range(count), "right") - 1).clip(0)]]]
    if np.array_equal(found, case.lags) and not (lost & case.usable).any():
        return
    other = case.retimed(found, lost | ~unsettled(costs, path))
    message = "Dropout: {readings} do not follow their patterns; left out."
    other = other.without("dropout", message, other.places[:, lost & other.usable].ravel())
    changes = np.count_nonzero(np.diff(found)) - np.count_nonzero(np.diff(case.lags))
    price = PROOF * (changes + (lost & case.usable).any())
    yield case.rival(
        other, max(price + max(float(_price(case, found[0]) - _price(case, case.lags[0])), 0), 1)
    )


def out_of_step(case: Case) -> Iterator[Hypothesis]:
    """A reading lost from a list in an ordered basis, or doubled, after which the picture is rough."""
    shown, count = case.shown, len(case.shown)
    if case.timed or case.sums or case.model.exchangeable or np.ptp(case.lags) or not case.model.whole:
        return
    level = median(case.values)

    def lags(start: int, way: int) -> Indices:
        return case.lags + way * (np.arange(count) >= start)

    def roughness(start: int, way: int) -> float:
        values = (values_at(case, case.series, lags(start, way)[None])[0] - level) * case.usable
        values[[start, -1, case.model.all_on or 0]] = 0
        return detail.roughness(shown, values)

    starts = np.unique(np.geomspace(1, count // 2, count.bit_length()).astype(int)).tolist()
    ways = (1,) if count == case.model.pixels else (-1, 1)  # A whole basis has lost no reading.
    least, start, way = min((roughness(start, way), start, way) for start in starts for way in ways)
    if (roughness(start, 0) - least) * count < PROOF:
        return
    for stride in 2 ** np.arange(start.bit_length())[::-1]:
        steps = {min(max(start + step, 1), count - 2) for step in (-stride, 0, stride)}
        least, start = min((roughness(each, way), each) for each in steps)
    if (
        way > 0
        and np.abs(np.diff(case.series[max(start - _SLIP_REACH, 0) : start + _NEAR])).min() > case.swing / 4
    ):
        return  # No reading came twice.
    # Roughness places a slip only to within a few rows, and fewer among large values. A prior fills them in.
    reach = min(1 + start // _NEAR // 2, _SLIP_REACH)
    placed = (np.abs(np.arange(count) - start) > reach) | (np.arange(count) == case.model.all_on)
    yield Hypothesis(case.retimed(lags(start, way), placed), -PROOF, (roughness(start, 0) - least) * count)


def lacks_start(case: Case) -> bool:
    """Whether the all-on pair of an ordered basis gave far less than another, as no scene of light would."""
    all_on = case.model.all_on
    if all_on is None or case.model.exchangeable or not (case.shown.paired & case.usable)[all_on]:
        return False
    largest = np.abs(case.values[case.usable]).max()
    of_light = case.lags[0] or 2 * median(case.series) > _NEARLY * largest
    return bool(of_light and abs(case.values[all_on]) < _LEAST_MARK * largest)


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
