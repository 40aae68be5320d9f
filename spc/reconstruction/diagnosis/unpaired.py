"""Dropouts, clipping, drift and offset, from how single readings differ from what the others predict."""

import numpy as np

from spc.reconstruction.diagnosis import drift
from spc.reconstruction.diagnosis.case import CLIPPING, Case
from spc.reconstruction.diagnosis.fit import Model, Prediction
from spc.reconstruction.diagnosis.modes import are_balanced, cover_frame, distinct, ordinary, stay_alike
from spc.reconstruction.diagnosis.robust import (
    PROOF,
    Flags,
    Floats,
    filled,
    quantile,
    resolution,
    spread,
    tamed,
    without_trend,
)

_SIGMAS = 7.0
_ROUNDS = 4
_FEWEST = 20


def mend(case: Case, table: Floats) -> None:
    """Fit the readings that agree with each other, and judge the rest by that fit."""
    values = case.values
    known = ordinary(table) & ~np.isnan(values)
    # Repeats of one pattern may tie without any clipping.
    ties = extreme_ties(np.where(known, values, np.nan))
    piles = {sign: tied for sign, tied in ties.items() if distinct(table[tied]) >= 3}
    candidates = known & ~np.any(list(piles.values()), axis=0)
    used = candidates & ~np.isnan(tamed(without_trend(values)))
    if np.count_nonzero(used) < _FEWEST:
        return
    for _ in range(_ROUNDS):
        model = Model(table, used)
        prediction = model.predict(values)
        trend = drift.find(model, values, prediction) if cover_frame(case.patterns) else None
        steady = values if trend is None else trend.undo(values)
        prediction = model.predict(steady)
        scores = filled(steady - prediction.values) / prediction.errors
        used = candidates & (np.abs(scores) < 4.5 * np.clip(spread(scores[used]), 0.3, 1))
        if np.array_equal(used, model.used) or np.count_nonzero(used) < _FEWEST:
            break
    clipped = np.zeros(len(values), bool)
    for sign, pile in piles.items():
        cut_short = -sign * scores[pile].sum() > _SIGMAS * np.sqrt(np.count_nonzero(pile))
        if cut_short or (case.dense and _is_heap(sign * values[known])):
            clipped |= values == values[pile][0]
    case.leave_out("clipping", CLIPPING, clipped)
    wild = known & ~clipped & _wild(steady, prediction, scores, model)
    if np.count_nonzero(wild) == 1:
        # One pattern may happen to match all the detail that the model lacks.
        lacking = np.prod(case.patterns.shape) - prediction.terms
        wild &= np.abs(scores) > 1.6 * np.sqrt(lacking)
    if not (case.dense and stay_alike(table)):
        # Detail that the model lacks makes scattered readings stand out; a blocked beam darkens a run.
        wild &= (case.patterns.coding == "mask") & (np.abs(steady) < np.abs(prediction.values) / 4)
        wild &= np.count_nonzero(wild[1:] & wild[:-1]) >= 0.65 * np.count_nonzero(wild)
    case.leave_out("dropout", "Dropout: far from what all others predict, {readings} left out.", wild)
    if trend is not None:
        drift.correct(case, model, trend, prediction.terms)
    if not clipped.any():  # A fit to what clipping spared is skewed.
        handle_offset(case, model, prediction)


def _wild(values: Floats, prediction: Prediction, scores: Floats, model: Model) -> Flags:
    # With few readings to spare, the noise may seem far smaller than it is.
    spare = model.count - prediction.terms
    limit = _SIGMAS * (1 + 8 / spare)
    least = max(values[model.used].std() * max(0.25, 50 / spare), 2 * resolution(values))
    return (np.abs(scores) > limit) & (np.abs(values - prediction.values) > least)


def standstills(values: Floats) -> Flags:
    """Runs of nearly equal values that are too long for chance, given how rare such small steps are."""
    steps, still = np.abs(np.diff(values)), np.zeros(len(values), bool)
    if (usual := quantile(steps, 0.75)) < 1e-6:
        return still
    for share in (0.002, 0.03, 0.2):
        small = steps < share * usual
        if np.count_nonzero(small[2:] & small[1:-1] & small[:-2]):
            starts, ends = np.flatnonzero(np.diff(small, prepend=False, append=False)).reshape(-1, 2).T
            # One small step makes the next likelier, since both tend to lie where values are commonest.
            chance = 2 * max((np.count_nonzero(small) - (ends - starts).max() + 1) / len(steps), share)
            proven = (ends - starts) * -np.log(chance) > PROOF + np.log(len(steps))
            for start, end in zip(starts[proven], ends[proven], strict=True):
                still[start : end + 1] = True
    return still


def extreme_ties(values: Floats) -> dict[int, Flags]:
    """Several values that share the highest (1) or lowest (-1) place, unless there are few places anyway."""
    ties = {sign: sign * values == np.fmax.reduce(sign * values) for sign in (1, -1)}
    piles = {sign: tied for sign, tied in ties.items() if np.count_nonzero(tied) >= 3}
    return piles if piles and len(np.unique(values)) >= 12 else {}


def _is_heap(values: Floats) -> bool:
    """Whether the highest value cuts off a tail: it is close to the next ones, and far more common."""
    levels, counts = np.unique(values, return_counts=True)
    return bool(counts[-1] >= 4 * counts[-9:-1].max() + 1 and levels[-1] - levels[-2] < values.std() / 2)


def handle_offset(case: Case, model: Model, prediction: Prediction) -> None:
    """Decoders fit the offset of 0/1 masks themselves. That of signed data is removed here."""
    least = 0.1 * prediction.values[model.used].std()
    if abs(prediction.offset) < max(_SIGMAS * prediction.offset_error, least):
        return
    size = f" of about {prediction.offset / case.mixture[0]:.2g}" if len(case.mixture) == 1 else ""
    if case.patterns.coding == "mask":
        case.report(
            "offset", f"The readings carry a constant offset{size}, which is fitted with the picture."
        )
    elif case.patterns.coding == "signed" and are_balanced(case.patterns):
        case.light -= [model.predict(channel).offset for channel in case.light.T]
        case.report("offset", f"The readings carry a constant offset{size}, which was subtracted.")
