"""Which reading belongs to which mask: lag, and triggers that slipped part-way."""

import numpy as np

from spc.reconstruction.diagnosis.case import Case, counted, shifted
from spc.reconstruction.diagnosis.fit import Model, Prediction
from spc.reconstruction.diagnosis.modes import FEWEST_PATTERNS, cover_frame, ordinary, stay_alike
from spc.reconstruction.diagnosis.pairs import Pairing
from spc.reconstruction.diagnosis.paths import cheapest_path, doubtful
from spc.reconstruction.diagnosis.robust import (
    PROOF,
    Floats,
    Indices,
    filled,
    quantile,
    rms,
    tamed,
    without_trend,
)

REACH = 64
CLEAR_LEAD = 6.0
"""The log odds by which a proven lag must beat none at all."""

_SCANNED_PATTERNS, _SCANNED_MODES = 4096, 256
_SLIP_PLACES = np.arange(1, 16) / 16
_SMALL_LAG_PROOF = 9.0
_ROUNDS = 5
_NEVER = 100.0


def values_at(case: Case, series: Floats, lags: Indices) -> Floats:
    """The patterns' values if readings came that late, one row for each lag."""
    return case.patterns.values(shifted(series, lags[:, None]).T).T


def tamed_values(case: Case, lags: Indices, patterns: int | None = None) -> Floats:
    """The same without drift or wild readings, which would drown the signal that tells lags apart."""
    series = case.series if case.patterns.coding == "pair" else without_trend(case.series)
    head = series if patterns is None else series[: patterns * case.patterns.per_pattern]
    values = values_at(case, head, lags)
    return np.array([tamed(row) for row in values]) if case.dense else values


def lags_within(case: Case, reach: int) -> Indices:
    """0, 1, -1, 2, -2 and so on, so that a tie goes to the likelier lag."""
    sizes = np.arange(1, min(reach, len(case.light) // 4) + 1)
    return np.append(0, np.column_stack([sizes, -sizes]))


def proven_lags(case: Case, table: Floats, pairing: Pairing | None) -> Indices | None:
    """A first lag for each pattern, allowing for slips. None if the readings fit at no lag."""
    lags, head = lags_within(case, REACH), table[:_SCANNED_PATTERNS]
    model, values = Model(head, ordinary(head)), tamed_values(case, lags, len(head))
    evidence = model.evidence(values)
    # Where a few regions hold all the signal, even wrong lags seem to fit a little. Most lags are wrong.
    chance = 4 * quantile(evidence, 0.75)
    best = int(evidence.argmax()) if evidence.max() > evidence[0] + CLEAR_LEAD + chance else 0
    places, guesses = np.arange(len(head)), _slipping_lags(lags[best], len(head), pairing)
    rows = np.argsort(lags).take(guesses - lags.min(), mode="clip")
    spliced = model.evidence(values[rows, places])
    if spliced.max() - chance > max(PROOF, evidence[best] + PROOF - CLEAR_LEAD):
        return np.pad(guesses[spliced.argmax()], (0, len(table) - len(head)), "edge")
    # Small lags are few and common, so they need less proof than one of the many large ones.
    needed = _SMALL_LAG_PROOF + 2 * np.log(max(abs(lags[best]), 1)) if case.dense else PROOF
    return np.full(len(table), lags[best]) if evidence[best] - chance > needed else None


def _slipping_lags(lag: int, count: int, pairing: Pairing | None) -> Indices:
    """Guesses at every pattern's lag: one slip to or from `lag`, or one wherever the pair sums show it."""
    after = np.arange(count) >= count * _SLIP_PLACES[:, None]
    guesses = [lag + size * side for size in (1, -1, 2, -2) for side in (after, ~after)]
    if pairing is not None:
        parity = pairing.parity()[:count]
        slips = np.cumsum(np.diff(parity, prepend=parity[0]) != 0)
        firsts = parity[0] + np.arange(-8, 10, 2)[:, None]
        guesses += [firsts + slips, firsts - slips]
    return np.vstack(guesses)


def surprise(values: Floats, prediction: Prediction, usual: Floats) -> Floats:
    """The log odds that each value is just any of the `usual` ones, rather than the predicted one."""
    mean = filled(usual).sum() / np.count_nonzero(~np.isnan(usual))
    width = np.maximum(rms(usual - mean), prediction.errors)
    predicted = np.minimum(((values - prediction.values) / prediction.errors) ** 2 / 2, 8)
    return filled(
        predicted + np.log(prediction.errors / width) - np.minimum(((values - mean) / width) ** 2 / 2, 8)
    )


def align_by_fit(case: Case, table: Floats, first_lags: Indices, pairing: Pairing | None) -> None:
    """Follow the lag through the recording, refitting as more of it falls into place."""
    count, usable, alike = len(table), ordinary(table), cover_frame(case.patterns) and stay_alike(table)
    lags = first_lags[0] + lags_within(case, 16 if count <= _SCANNED_PATTERNS else 4)
    if not alike and pairing is None:
        # Patterns that the model suits badly would pass for a slip, so only proven slips are placed.
        lags = lags[np.isin(lags, first_lags)]
    values = tamed_values(case, lags)
    parity = np.zeros((2, count)) if pairing is None else pairing.costs
    # The last state is that of readings which follow no pattern at all. Pair sums find those more surely.
    lost, costs = len(lags), np.zeros((len(lags) + 1, count))
    costs[lost] = 0 if alike and pairing is None else _NEVER
    path, doubts = (first_lags == lags[:, None]).argmax(axis=0), np.zeros(count, bool)
    for _ in range(_ROUNDS):
        current = values[path % lost, np.arange(count)]
        used = usable & ~doubts & (path != lost) & ~np.isnan(current)
        if np.count_nonzero(used) < FEWEST_PATTERNS // 2:
            return
        prediction = Model(table[:, : max(_SCANNED_MODES, count // 8)], used).predict(current)
        costs[:lost] = surprise(values, prediction, current[used]) * usable + parity[lags % 2]
        path, before = cheapest_path(costs, PROOF, head_start=CLEAR_LEAD), path
        moved, proposed = used & (path != before), values[path % lost, np.arange(count)] * (path != lost)
        as_they_are, as_proposed = (
            _agreement(each[moved], prediction.values[moved]) for each in (current, proposed)
        )
        if pairing is None and as_they_are > max(4, as_proposed / 2):
            path = before  # These readings are in step, and the model merely suits them less than others.
        doubts = doubtful(costs, path)
        if np.array_equal(path, before):
            break
    if (followed := np.flatnonzero(path != lost)).size:
        apply(case, lags[path[followed[(followed.searchsorted(range(count), "right") - 1).clip(0)]]])
        message = "Dropout: {readings} do not follow their patterns; left out."
        case.leave_out("dropout", message, case.exposures(path == lost))
        case.light[case.exposures(doubts)] = np.nan


def _agreement(values: Floats, predicted: Floats) -> float:
    """By how many standard deviations values follow their predictions more than chance would have it."""
    products = filled((values - quantile(values)) * (predicted - quantile(predicted)))
    return float(products.sum() / (np.linalg.norm(products) or 1))


def align_by_sums(case: Case, pairing: Pairing) -> None:
    """Sums tell odd lags from even ones. The size must come from the start, or from a repeated reading."""
    series, parity = case.series, pairing.parity()
    slips = np.flatnonzero(np.diff(parity)) + 1
    lags = _first_lag(case, int(parity[0]), pairing.noise) + slips.searchsorted(range(len(parity)), "right")
    # A lost trigger leaves one mask up for two readings.
    repeats = np.flatnonzero(np.abs(np.diff(series)) < 3 * pairing.noise)
    unexplained = [slip for slip in slips if not (np.abs(repeats - 2 * slip - lags[slip]) <= 8).any()]
    after = np.arange(len(parity)) >= min(unexplained, default=len(parity))
    apply(case, np.minimum(lags, lags[~after][-1]))
    message = "A trigger slipped, and these patterns cannot tell which way: {readings} left out."
    case.leave_out("slip", message, case.exposures(after))
    case.light[case.exposures(doubtful(pairing.costs, parity))] = np.nan


def _first_lag(case: Case, parity: int, noise: float) -> int:
    """An all-on first mask is a flash and then darkness, after which the pairs add up to the same."""
    if not case.patterns[:1].lit().all():
        return parity
    series = case.series
    head, total = series[: REACH + 6], quantile(series[0::2] + series[1::2])
    for lag in range(len(head) - 5):
        on, off = head[lag : lag + 2]
        tolerance = (2 * abs(total / 2 - off) if np.isnan(on) else abs(on - off)) / 4
        steady = not (np.abs(head[lag : lag + 6].reshape(3, 2).sum(axis=1) - total) > tolerance).any()
        dark = abs(off) < abs(total) / 3 or (lag > 0 and (np.abs(head[:lag] - off) < tolerance).all())
        begins = lag < 2 or abs(head[lag - 2] + head[lag - 1] - total) > tolerance
        if begins and steady and dark and tolerance > 1.5 * noise:
            return lag
    return -1 if parity and case.foreign and abs(head[0]) < abs(total) / 4 - 4 * noise else parity


def apply(case: Case, lags: Indices) -> None:
    """Give each pattern the readings that came `lags` exposures after it, and say so."""
    if not lags.any():
        return
    each = np.repeat(lags, case.patterns.per_pattern)
    places = np.arange(len(each)) + each
    if lags[0]:
        moved = f"{counted(abs(lags[0]), 'exposure')} {'late' if lags[0] > 0 else 'early'}"
        message = f"Lag of {lags[0]}: readings came {moved}, and were moved to their masks."
        case.report("lag", message, (places < 0) | (places >= len(each)))
    for switch in np.flatnonzero(np.diff(each)) + 1:
        message = (
            f"A trigger slipped near reading {case.sources[switch]}: the lag went from {each[switch - 1]} to "
            f"{each[switch]}, and later readings were moved to their masks."
        )
        case.report("slip", message, np.arange(len(each)) == switch)
    case.light, case.sources = shifted(case.light, each), case.sources.take(places, mode="clip")
