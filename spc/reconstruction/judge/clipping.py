"""Readings at the end of the detector's range, or wrapped round it."""

from collections.abc import Iterator

import numpy as np

from spc.core.evidence import FEW, FEWEST_READINGS, HARMLESS, PROOF, PROOF_SIGMAS
from spc.core.recording import Recording
from spc.core.result import Finding
from spc.reconstruction.judge.case import Case, Hypothesis
from spc.reconstruction.judge.regression import BULK, FAINTEST, Flags, Floats, median, spread
from spc.reconstruction.shown import Shown

CLIPPING = "Clipping: the detector was at the end of its range for {readings}; left out."
SUSPECTED = "many readings share the highest value, as they do when the detector clips"
OVERLOAD = 1e30
"""Meters write codes such as 9.9E+37 for a reading out of range."""
_FEWEST_TIES = 3
_SHORTFALL = 0.25
"""The share of an all-on reading that must be missing, as a smooth curve would take no more."""
_WORDS = 8, 12, 16, 32


def clipped(case: Case, fewest: int = _FEWEST_TIES) -> Iterator[Hypothesis]:
    """Readings of a channel share its highest or lowest value. Other corrections would blur such ties."""
    for sign in 1, -1:
        light = sign * case.read
        at_end = (light == light.max(axis=0)) & case.valid[:, None]
        for channel in np.argsort(-at_end.sum(axis=0))[:_FEWEST_TIES]:
            pile, series = at_end[:, channel], light[case.valid, channel]
            if pile.sum() < fewest or len(np.unique(series)) < FEWEST_READINGS:
                continue
            other = case.without("clipping", CLIPPING, np.flatnonzero(pile))
            outward = sign * np.sign(case.mixture[channel])
            if is_saturated(case, series, sign > 0) or (
                series.max() > 0 and _falls_short(case, pile, outward)
            ):
                yield Hypothesis(other, np.inf)
            elif not case.sums and case.model.exchangeable and other.usable.sum() > len(case.shown) / 2:
                scores = other.fit.scores[case.usable & ~other.usable]
                shortfall = max(-outward * scores.sum(), 0)
                yield Hypothesis(other, -PROOF, shortfall**2 / (2 * len(scores) or 1))


def clipped_once(case: Case) -> Iterator[Hypothesis]:
    """An all-on reading that falls short of its pair's sum, which a slow or bent detector explains better."""
    return clipped(case, 1) if case.sums else iter(())


def is_saturated(case: Case, series: Floats, top: bool) -> bool:
    """Whether the highest value cuts off a tail: it is close to the next ones, and far more common.

    A converter's coarse steps tie too, but thin out towards the end.
    """
    (levels, counts), model = np.unique(series, return_counts=True), case.model
    if len(levels) < FEWEST_READINGS or levels[-1] - levels[-2] > levels.std() / 2:
        return False
    # Dark parts of a scene tie at the bottom. The top belongs to an all-on mask alone.
    common = counts[-1] > max(HARMLESS * len(series), _FEWEST_TIES) and (
        model.whole or (top and levels[-1] > 0)
    )
    if top and model.all_on is not None and (common or ties_only_at_top(series, _FEWEST_TIES)):
        return True
    return bool(counts[-1] > 4 * counts[-1 - (2 if common else FEW) : -1].max() and (model.dense or common))


def ties_only_at_top(series: Floats, fewest: float) -> bool:
    """Whether so many readings share the highest value, although noise makes all the others differ."""
    counts = np.unique(series, return_counts=True)[1]
    return bool(counts[-1] >= fewest and len(counts) > FEWEST_READINGS and counts[:-1].max() == 1)


def _falls_short(case: Case, pile: Flags, outward: float) -> bool:
    """Whether pairs with one reading in the `pile` pass less light than their group."""
    first, last = case.replicate_places
    hit = case.replicate_usable & (pile[first] != pile[last])
    sizes = np.abs(case.series[first] - case.series[last])
    all_on = case.model.all_on
    # One reading may as well be an outlier, unless it is of all the mirrors.
    if pile.sum() < _FEWEST_TIES and (all_on is None or not pile[case.places[0, all_on]]):
        return False
    noise = max(spread(case.excess[~hit]), case.step, FAINTEST) if hit.any() else 0
    least = _SHORTFALL * sizes[hit].sum() / pile.sum() ** 0.5 + PROOF_SIGMAS * np.sqrt(hit.sum()) * noise
    return bool(-outward * case.excess[hit].sum() > least)


def among_boxes(recording: Recording, lag: int) -> Flags:
    """Boxes of very different sizes that all read one extreme value, which no small box reaches."""
    shown = Shown.of(recording, ("measure", "probe", "pad"))
    arrived = (shown.first + lag < recording.exposures) & ~shown.paired
    found, areas, places = (
        np.zeros(recording.exposures, bool),
        shown.energy[arrived],
        shown.first[arrived] + lag,
    )
    # A black region reads the same at any size, but then the smallest boxes read it too.
    small = areas <= median(areas)
    for channel in recording.raw.values.T if len(places) else ():
        readings = channel[places]
        for tied in readings == readings.min(), readings == readings.max():
            if tied.sum() >= _FEWEST_TIES and not (tied & small).any():
                found |= (channel == readings[tied][0]) & (areas[tied].max() >= 2 * areas[tied].min())
    return found


def wrapped(case: Case) -> Iterator[Hypothesis]:
    """Counts that reach both ends of a word, with a gap between: the lower ones have overflowed."""
    if (size := word(case)) is None:
        return
    levels = np.unique(case.read)
    gap = int(np.diff(levels).argmax())
    if levels[gap + 1] - levels[gap] > max(2 * (size - np.ptp(levels)), size / 16):
        yield Hypothesis(unwrapped(case, case.read + size * (case.read <= levels[gap]), size), 0, PROOF)


def word(case: Case) -> float | None:
    """The number of values of the word that whole counts nearly fill, if there is one."""
    read, span = case.read, np.ptp(case.read) + 1
    size = next((2.0**bits for bits in _WORDS if BULK * 2**bits < span <= 2**bits), None)
    return None if size is None or (read[:FEWEST_READINGS] % 1).any() or (read % 1).any() else size


def unwrapped(case: Case, read: Floats, size: float) -> Case:
    message = f"Overflow: {{readings}} had wrapped round at {size:,.0f} counts, and were put back."
    moved = np.flatnonzero((read != case.read).any(axis=1))
    return case.but(Finding("overflow", message, tuple(moved.tolist())), read=read)
