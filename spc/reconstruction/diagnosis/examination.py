"""The order of the tests: the cheapest that can clear a recording first, and a search only if it fails."""

import numpy as np

from spc.core.patterns import Grey, HadamardRows
from spc.errors import MisfitError
from spc.reconstruction.diagnosis import drift, misfit, modes, pairs, timing, unpaired
from spc.reconstruction.diagnosis.calm import calm_level
from spc.reconstruction.diagnosis.case import Case
from spc.reconstruction.diagnosis.fit import Model
from spc.reconstruction.diagnosis.misfit import Detail
from spc.reconstruction.diagnosis.modes import FEWEST_PATTERNS
from spc.reconstruction.diagnosis.pairs import Pairing, Regions, Sums
from spc.reconstruction.diagnosis.robust import PROOF, Flags, Floats, filled

_UNCHECKED = "Whether the readings belong to the patterns cannot be checked: {}."
STRUCTURED = _UNCHECKED.format("with patterns like these, any readings make some picture")
_TOO_FEW = _UNCHECKED.format("there are too few")
_NO_SIGNAL = _UNCHECKED.format("they show no clear sign of a scene, so the picture may be only noise")
_MISFIT = (
    "The readings and patterns do not fit: no picture predicts one reading from the others, even with the "
    "readings shifted, so any picture would be noise. Check that these patterns were the ones shown, in this "
    "order, and that light reached the detector. To decode regardless, pass diagnose=False (--no-diagnose)."
)

_GLANCE_PATTERNS, _GLANCE_MODES = 96, 16
_QUICK_MODES = 48
_BRIGHT = 15.0
_SUSPICION = 7.0
_SOME_EVIDENCE = 4.0


def examine(case: Case, saturated: Flags) -> str | None:
    """Correct `case` in place. Returns a note if its fit cannot be checked, and raises if it does not fit."""
    patterns = case.patterns
    if patterns.coding != "pair" or isinstance(patterns, Grey):
        return _examine_fit(case)
    series = case.series
    if (level := calm_level(patterns, series)) is not None:
        # Late readings begin with darkness, which would have stood out from bright sums.
        if case.foreign or (level < _BRIGHT and _seems_late(case)):
            return _examine_fit(case)
        full_basis = isinstance(patterns, HadamardRows) and len(patterns) == patterns.basis.size
        return STRUCTURED if full_basis else None
    if (regions := Regions.of(patterns)) is None:
        return _examine_fit(case)
    pairing, sums = Pairing(regions, series), Sums(regions, series)
    suspect = _longest_run(pairing.costs[0] - pairing.costs[1]) > PROOF or bool(sums.strays.any())
    note = _examine_fit(case, pairing, suspect)
    pairs.mend(case, Sums(regions, case.series) if case.findings else sums, saturated[case.sources])
    return note


def _longest_run(odds: Floats) -> float:
    """The largest sum of consecutive entries in any row."""
    totals = np.cumsum(odds, axis=-1)
    return float((totals - np.minimum.accumulate(np.minimum(totals, 0), axis=-1)).max())


def _seems_late(case: Case) -> bool:
    """An even lag keeps pairs together, so only a glance at the fit can show it."""
    if (table := modes.telling_responses(case.patterns[:_GLANCE_PATTERNS], _GLANCE_MODES)) is None:
        return False
    values = timing.values_at(case, case.series[: 2 * len(table)], np.arange(0, 10, 2))
    evidence = Model(table, modes.ordinary(table)).evidence(values)
    return bool(evidence.max() > evidence[0] + timing.CLEAR_LEAD)


def _examine_fit(case: Case, pairing: Pairing | None = None, suspect: bool = False) -> str | None:
    enough = np.count_nonzero(~np.isnan(case.values)) >= FEWEST_PATTERNS
    if enough and (table := modes.telling_responses(case.patterns, _QUICK_MODES)) is not None:
        if modes.cover_frame(case.patterns) and modes.stay_alike(table):
            blocked = case.exposures(unpaired.standstills(case.values))
            case.leave_out("dropout", "Dropout: the signal stood still for {readings}; left out.", blocked)
        return None if not suspect and _is_clean(case, table) else _search(case, pairing)
    if pairing is not None and suspect:
        timing.align_by_sums(case, pairing)
    return STRUCTURED if enough else _TOO_FEW


def _is_clean(case: Case, table: Floats) -> bool:
    """Whether a coarse picture proves the fit and leaves no hint of a fault, other than an offset."""
    shifts = timing.values_at(case, case.series, np.array([0, 1, -1]))
    values = shifts[0]
    used = modes.ordinary(table) & ~np.isnan(values)
    if np.count_nonzero(used) < FEWEST_PATTERNS // 2:
        return False
    model = Model(table, used)
    evidence = model.evidence(shifts)
    if evidence[0] < PROOF or evidence.argmax():
        return False
    prediction = model.predict(values)
    # Is there a stretch that fits a neighbouring lag, or no pattern at all, better than it fits its own?
    surprises = timing.surprise(shifts, prediction, values[used]) * used
    rivals = np.vstack([surprises[1:], np.zeros(len(used))])
    if _longest_run(surprises[0] - rivals) > _SUSPICION + np.log(len(used)) / 2:
        return False
    if case.patterns.coding == "pair":
        return True
    if unpaired.extreme_ties(values):
        return False
    if modes.cover_frame(case.patterns) and (
        np.abs(filled(values - prediction.values) * used / prediction.errors).max() > 5
        or drift.find(model, values, prediction, _SUSPICION) is not None
    ):
        return False
    unpaired.handle_offset(case, model, prediction)
    return True


def _search(case: Case, pairing: Pairing | None) -> str | None:
    table, note = modes.finest_responses(case.patterns), None
    if (lags := timing.proven_lags(case, table, pairing)) is not None:
        timing.align_by_fit(case, table, lags, pairing)
    else:
        detail = None if isinstance(case.patterns, HadamardRows) else misfit.detail(case, table)
        if detail is not None and detail.lag:
            timing.apply(case, np.full(len(table), detail.lag))
        elif pairing is not None:
            timing.align_by_sums(case, pairing)
        if detail is None or not detail.proven:
            note = _last_appeal(case, table, pairing, detail)
        if not (case.dense and modes.stay_alike(table)):
            return note
        table = table[:, :1]  # Finer pictures would fit chance, and make honest readings seem wild.
    if case.patterns.coding != "pair":
        unpaired.mend(case, table)
    return note


def _last_appeal(case: Case, table: Floats, pairing: Pairing | None, detail: Detail | None) -> str | None:
    """Nothing proves the fit. Refuse only if there is no hint of one either, where a scene would give one."""
    if not case.foreign:
        # This program showed the patterns itself, so the worst that readings can be is noise.
        return None if pairing is not None and Pairing(pairing.regions, case.series).steady else _NO_SIGNAL
    values = timing.tamed_values(case, np.array([0]))[0]
    evidence = float(Model(table, modes.ordinary(table)).evidence(values))
    hopeless = evidence < _SOME_EVIDENCE and np.fmax.reduce(values) > np.fmin.reduce(values) + 1e-9
    if hopeless and detail is not None and misfit.rules_out_any_scene(case, table, detail, evidence):
        raise MisfitError(_MISFIT)
    return _NO_SIGNAL
