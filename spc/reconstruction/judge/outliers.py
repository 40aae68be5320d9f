"""Readings that say nothing of their pattern. Size alone never makes one: a huge value may be a grating."""

from collections.abc import Iterator

import numpy as np

from spc.core.evidence import CLEAR, FEWEST_READINGS, HARMLESS, HINT, PROOF, PROOF_SIGMAS, excess_nats
from spc.core.result import Finding
from spc.reconstruction.judge.case import Case, Hypothesis
from spc.reconstruction.judge.pictures import Pictures
from spc.reconstruction.judge.regression import BULK, FAINTEST, Flags, Floats, median, spread

DARK = 0.3
"""Under this share of its usual light, the beam counts as blocked."""
_CROSSTALK = 0.3
"""The share of a pair's value, or of what was corrected in its sum, that a rough model may leave there."""
_MOST_TRIED = 4
_STILL = "Dropout: the signal stood still for {readings}; left out."
_REPORTS = {
    "clipping": "In spite of the clipping, pair sums gave back {readings}.",
    "dropout": "Dropout: pair sums showed {readings} to be wrong, and gave the right ones.",
    "gain": "Gain: {readings} were too large or small by a factor, which their sums gave.",
}
_UNCLEAR, _MASK, _COMPLEMENT, _GAIN, _NEITHER = range(-1, 4)


def standing_still(case: Case) -> Iterator[Hypothesis]:
    """Runs of nearly equal values that are too long for chance, given how rare such small steps are."""
    if not (case.model.whole and case.model.exchangeable):
        return
    steps, still = np.abs(np.diff(case.values)), np.zeros(len(case.values), bool)
    usual, usable = median(steps, 0.75), case.usable[1:] & case.usable[:-1]
    for share in (0.002, 0.03, 0.2) if usual > FAINTEST else ():
        still |= _long_runs((steps < share * usual) & usable, share, 1)
    if case.timed:  # Half-lit masks do all read alike where the scene has none of their detail.
        still &= np.abs(case.values - median(case.values)) > usual
    if still.any():
        yield Hypothesis(case.without("dropout", _STILL, case.places[:, still].ravel()), np.inf)


def stale(case: Case) -> Iterator[Hypothesis]:
    """Runs of exactly one value where noise makes all others differ, as when a logger repeats its last."""
    if case.shown.paired.any() or (case.model.whole and case.model.exchangeable):
        return  # Sums show those, or `standing_still` does.
    values = case.values
    repeats = (np.diff(values) == 0) & (values.min() < values[1:]) & (values[1:] < values.max())
    if not 0 < repeats.mean() < 1 - BULK:
        return
    # A flat patch of a scene without noise has its value in other lines too.
    levels, counts = np.unique(values[np.append(True, ~repeats)], return_counts=True)
    repeats &= np.isin(values[1:], levels[counts == 1]) & case.usable[1:]
    if (found := _long_runs(repeats, float(np.mean(counts > 1)))).any():
        yield Hypothesis(case.without("dropout", _STILL, case.places[0, 1:][found]), PROOF)


def _long_runs(marked: Flags, least_chance: float, overhang: int = 0) -> Flags:
    """The runs of marks that chance would not give, even if each makes the next twice as likely."""
    starts, ends = np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2).T
    others = np.count_nonzero(marked) - (ends - starts).max(initial=0)
    chance, found = 2 * max((others + 1) / len(marked), least_chance), np.zeros(len(marked) + overhang, bool)
    proven = (ends - starts) * -np.log(chance) > PROOF + np.log(len(marked))
    for start, end in zip(starts[proven], ends[proven], strict=True):
        found[start : end + overhang] = True
    return found


def blocked(case: Case) -> Iterator[Hypothesis]:
    """Half-lit masks that pass next to nothing, for longer than chance allows."""
    if case.model.whole and case.shown.each(lambda stack: stack.coding == "mask").all():
        level = median(case.values)
        dark = _long_runs(case.usable & (case.values * level < DARK * level**2), 0)
        if dark.any():
            message = "Dropout: the beam was blocked for {readings}; left out."
            yield Hypothesis(case.without("dropout", message, case.places[0, dark]), PROOF)


def without_outliers(case: Case, pictures: Pictures) -> tuple[Case, float]:
    """The account less the values that no picture predicts, and that spoil the prediction of the others.

    With it comes the share of the detail in suspects that pictures could neither convict nor clear.
    """
    scores, guilty, doubtful = _suspicion(case), np.empty(0, np.intp), 0.0
    suspects = np.flatnonzero(scores > PROOF_SIGMAS)
    # A wavelet's large value is a local feature, which no other reading can vouch for or refute.
    if not (0 < len(suspects) < (1 - BULK) * len(scores) and (case.model.whole or case.model.exchangeable)):
        return case, 0.0
    misses = np.abs(pictures.held_out(case, suspects))
    # What the scene really holds, the other readings foretell in part.
    unforeseen = misses > np.maximum(
        PROOF_SIGMAS * spread(misses[np.isfinite(misses)]), 0.8 * np.abs(case.fit.residuals)
    )
    suspects = suspects[unforeseen[suspects]]
    suspects = suspects[np.argsort(-scores[suspects])]
    for group in [suspects] * (len(suspects) > 1) + list(suspects[:_MOST_TRIED, None]):
        before, other = _dropped(case, guilty), _dropped(case, np.union1d(guilty, group))
        if other.usable.sum() == before.usable.sum():
            continue
        if _follow_the_scene(case, before.usable & ~other.usable):
            continue
        witnessed = pictures.witnessed_lead(other, before)
        if witnessed.loses or not (witnessed.edges_ahead or _leaves_scene(case, other)):
            continue
        lead = pictures.lead(other, before)
        if lead.wins:
            guilty = np.union1d(guilty, group)
        elif len(group) == 1 and not lead.loses:
            doubtful += case.fit.residuals[group[0]] ** 2
    return _dropped(case, guilty), doubtful / (case.usable.sum() * _detail(case) or 1)


def _follow_the_scene(case: Case, suspects: Flags) -> bool:
    """Whether they favour coarse patterns beyond chance, which faults would not know to do (Fisher)."""
    starts = suspects & np.diff(suspects, prepend=False)
    if case.model.exchangeable or not starts.any():
        return False
    expected = case.model.expected
    coarser = len(expected) - np.searchsorted(np.sort(expected), expected[starts])
    return excess_nats(-np.log(coarser / len(expected)).mean(), 2 * starts.sum()) > HINT + 1


def _leaves_scene(case: Case, other: Case) -> bool:
    """A scene of nothing but stripes is a few huge values, and explaining those away always seems to help."""
    return case.model.dense or (
        other.detail_evidence > CLEAR and other.values[other.usable].std() > case.step
    )


def _detail(case: Case) -> float:
    return float(case.values[case.usable & (np.arange(len(case.shown)) != case.model.all_on)].var())


def _dropped(case: Case, patterns: np.ndarray) -> Case:
    message = "Dropout: far from what all others predict, {readings} left out."
    return case.without("dropout", message, case.places[:, patterns].ravel())


def _suspicion(case: Case) -> Floats:
    """How many standard errors each value without a sum lies from the stand-in, or from its peers.

    No scene matches one set of random signs alone, so peers tell better where there are enough.
    """
    scores, sizes = np.abs(case.fit.scores), np.abs(case.fit.residuals)
    labels = case.shown.each(lambda stack: stack.peers())
    order = np.lexsort((sizes, labels))
    for group in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if labels.any() else ():
        if labels[group[0]] and len(group) >= FEWEST_READINGS:
            others = sizes[group[: -1 - int(HARMLESS * len(group))]]
            scores[group] = sizes[group] / (np.sqrt(np.mean(others**2)) + 1e-300)
    large = sizes > max(case.swing / 4, 2 * case.step)
    return scores * (
        large & case.usable & ~case.replicates.summed & (np.arange(len(sizes)) != case.model.all_on)
    )


def with_pairs_mended(case: Case, clipped: Flags, corrected: Floats, pictures: Pictures) -> Case:
    """Rebuild `clipped` readings from their sums, and pairs with a wrong sum if the picture tells how.

    `corrected` is what undoing the bench's flaws added to each reading.
    """
    summed, own = case.replicates.summed, case.replicates.own
    if case.sums is None or not summed.any():
        return case
    excess, noise = np.zeros((2, len(case.shown)))
    excess[summed], noise[summed] = case.excess[own], np.sqrt(case.sums.variance[own])
    harmful = (case.swing if case.model.whole else case.values.std()) / 2
    changes = corrected[case.places].sum(axis=0)
    leaks = _CROSSTALK * (np.abs(case.values) + np.abs(changes - median(changes)))
    strays = case.usable & (np.abs(excess) > np.maximum(PROOF_SIGMAS * noise + leaks, harmful))
    strays &= not _follow_the_scene(case, strays)
    ends, valid = clipped[case.places], case.valid[case.places]
    restored = case.arrived & summed & (ends & valid[::-1]).any(axis=0) & ~valid.all(axis=0)
    restored &= np.bincount(case.shown.regions, case.usable & ~strays)[case.shown.regions] > 0
    wrong = np.where(restored, ends[1], _what_is_wrong(case, strays, excess, pictures))
    other = _rebuilt(case, wrong, restored)
    message = "Dropout: mask and complement do not add up for {readings}; left out."
    other = other.without("dropout", message, case.places[:, wrong == _UNCLEAR].ravel())
    # The sums speak against these readings, so it is enough that most of the detail stays.
    keeps_scene = not strays.any() or _detail(other) > _detail(case) / 2 or _leaves_scene(case, other)
    if strays.any() and case.model.whole and (not keeps_scene or _loses(other, case, pictures)):
        return _rebuilt(case, np.where(restored, ends[1], _NEITHER), restored)
    return other


def _loses(other: Case, case: Case, pictures: Pictures) -> bool:
    """The sums have paid for the readings that are dropped."""
    return pictures.lead(other, case).most < -HINT * int(np.sum(case.usable & ~other.usable))


def _what_is_wrong(case: Case, strays: Flags, excess: Floats, pictures: Pictures) -> np.ndarray:
    """For each stray pair, the fault whose mending gives the value that the others predict."""
    if not strays.any() or (rest := case.but(placed=case.placed & ~strays)).usable.sum() < FEWEST_READINGS:
        return np.full(len(strays), _NEITHER)
    predicted = pictures.trial(rest).predicted if case.model.whole else rest.fit.predicted
    totals = case.series[case.places].sum(axis=0)
    gain = totals / (totals - excess + 1e-300)
    options = [case.values - excess, case.values + excess, case.values / gain.clip(DARK), case.values]
    misses = np.abs(np.array(options) - predicted)
    # No reading of light lies far below the darkest, and no gate is a fraction of the others.
    misses[:_GAIN][
        case.series[case.places] - excess < case.series[case.valid].min() - _CROSSTALK * np.abs(excess)
    ] = np.inf
    misses[_GAIN, gain < DARK] = np.inf
    # A fault that recurs is likelier than another of its own for each pair.
    votes = np.bincount(misses[:, strays].argmin(axis=0), minlength=len(options))
    best = (misses + np.abs(excess) / 8 * (votes < votes.max())[:, None]).argmin(axis=0)
    is_clear = misses[best, np.arange(len(best))] < np.abs(excess) / 2
    return np.where(strays, np.where(is_clear, best, _UNCLEAR), _NEITHER)


def _rebuilt(case: Case, wrong: np.ndarray, restored: Flags) -> Case:
    """With each pair's `wrong` reading, or both, put right by the usual sum."""
    if np.isin(wrong, (_NEITHER, _UNCLEAR)).all():
        return case
    replicates, read, valid = case.replicates, case.read.copy(), case.valid.copy()
    usable = case.replicate_usable.copy()
    usable[replicates.own] &= wrong[replicates.summed] == _NEITHER
    expected = np.zeros((len(wrong), read.shape[1]))
    usual = np.column_stack([replicates.usual(channel, usable) for channel in case.totals_of(read).T])
    expected[replicates.summed] = usual[replicates.own]
    for side in _MASK, _COMPLEMENT:
        own, other = case.places[side, wrong == side], case.places[1 - side, wrong == side]
        read[own], valid[own] = expected[wrong == side] - read[other], True
    scaled = case.places[:, wrong == _GAIN]
    read[scaled] *= (expected[wrong == _GAIN] @ case.mixture / case.series[scaled].sum(axis=0))[:, None]
    sides = wrong == [[_MASK], [_COMPLEMENT]]
    changed = sides & restored, sides & ~restored, np.tile(wrong == _GAIN, (2, 1))
    readings = (tuple(np.unique(case.places[each]).tolist()) for each in changed)
    found = [Finding(*report, each) for report, each in zip(_REPORTS.items(), readings, strict=True) if each]
    return case.but(*found, read=read, valid=valid)
