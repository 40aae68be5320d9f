"""Scans and adaptive queries. Each box meets its own part of the scene, so only a few faults can show."""

from dataclasses import replace

import numpy as np

from spc.core.recording import Recording
from spc.core.result import Finding
from spc.reconstruction.judge import courses
from spc.reconstruction.judge.case import Case
from spc.reconstruction.judge.regression import CLEAR, PROOF, Fit, Flags, Indices, median, spread
from spc.reconstruction.judge.scene import SceneModel
from spc.reconstruction.shown import Shown

_FEWEST_TIES, _FEWEST_LINES = 3, 8
_ENOUGH_BOXES = 2048
_MOST_LAG = 8


def clipped(recording: Recording, lag: int) -> Flags:
    """Boxes of very different sizes that all read one extreme value, which no small box reaches."""
    shown = Shown.of(recording, ("measure", "probe", "pad"))
    found, arrived = np.zeros(recording.exposures, bool), shown.first + lag < recording.exposures
    areas, places = shown.energy[arrived], shown.first[arrived] + lag
    # A black region reads the same at any size, but then the smallest boxes read it too.
    small = areas <= median(areas)
    for readings in recording.raw.values[places].T if len(places) else ():
        for tied in readings == readings.min(), readings == readings.max():
            if tied.sum() >= _FEWEST_TIES and not (tied & small).any():
                found[places[tied]] |= areas[tied].max() >= 2 * areas[tied].min()
    return found


def corrected_scan(case: Case) -> Case:
    """Neighbours agree, but the ends of two lines need not. That shows lag, and hum."""
    seams, line = _seams(case)
    if not line:
        return case
    steps = np.diff(case.values) * (case.usable[1:] & case.usable[:-1])
    near, far = spread(steps) + 1e-9, np.sqrt(2) * case.values[_MOST_LAG:].std() + 1e-9
    if far < 1.5 * near:
        return case
    # The log Bayes factor that a step joins unrelated pixels, for each place along the lines.
    unrelated = np.minimum((steps / near) ** 2 / 2 - np.log(far / near), 4).clip(-1)
    shifts = np.arange(-int(line) // 2 + 1, int(line) // 2 + 1)
    evidence = np.array([unrelated.take(seams + shift, mode="clip").sum() for shift in shifts])
    lag = int(
        shifts[np.where((shifts > 0) & (shifts <= min(_MOST_LAG, line / 6)), evidence, -np.inf).argmax()]
    )
    best, second = evidence[shifts == lag].item(), evidence[shifts != lag].max()
    # A straight edge in the scene looks like a seam too, but it comes with others, and no dark start.
    starts_dark = np.abs(case.values[:lag] - case.values[seams[0] + 1 :][:lag]).min() > 4 * near
    if evidence[shifts == 0] < 0 and best > (
        PROOF if starts_dark else max(2.5 * len(seams), 2 * second + PROOF)
    ):
        case = case.but(lags=case.lags + lag)
    changes = np.diff(case.series, prepend=case.series[0]).clip(-3 * near, 3 * near)
    frequency, height = courses.strongest_tone(changes)
    cycles = frequency * line / (2 * np.pi)
    # Stripes along either axis repeat with each line, and hum does not.
    if (
        height < 2 * PROOF + np.log(len(changes))
        or cycles < 1
        or abs(cycles - round(cycles)) < 4 / len(seams)
    ):
        return case
    waves = courses.tone(len(changes), frequency)
    usual = np.abs(np.diff(case.series)) < 4 * near
    hum = waves @ np.linalg.lstsq(np.diff(waves, axis=0)[usual], np.diff(case.light, axis=0)[usual])[0]
    rest = np.diff(case.series - hum @ case.mixture)
    if not (hum @ case.mixture).std() < far / 2.5 or spread(rest) > 0.85 * near:
        return case  # It is the scene itself, or does no harm.
    finding = Finding("hum", courses.HUM.format(period=2 * np.pi / frequency))
    return case.but(finding, light=case.light - hum, courses=waves)


def fits(case: Case, steady: bool) -> tuple[Fit, Fit, Flags]:
    """A smooth scene and a uniform one, fitted to some boxes: with drift and hum, unless `steady`."""
    chosen = np.zeros(len(case.shown), bool)
    chosen[np.random.default_rng(0).choice(len(chosen), min(len(chosen), _ENOUGH_BOXES), replace=False)] = (
        True
    )
    model = SceneModel(case.shown[chosen], 32)
    regressions, values, usable = [model.regression, model.uniform], case.values[chosen], case.usable[chosen]
    if not steady:
        count, seen = len(case.light), np.zeros(len(case.light))
        seen[case.places[0]] = case.values
        slow = courses.trends(count, min(3 if case.shown.scan else 6, len(values) // 10))
        frequency, height = courses.strongest_tone(np.diff(seen))
        extra = np.column_stack(
            [slow, courses.tone(count, frequency)[:, : 4 * (height > CLEAR + np.log(count))]]
        )
        extra = extra[case.places[0, chosen]] / 5
        regressions = [
            replace(each, columns=np.insert(each.columns, [2], extra, axis=1), free=2 + extra.shape[1])
            for each in regressions
        ]
    return regressions[0].fit(values, usable), regressions[1].fit(values, usable), chosen


def lines_agree(case: Case) -> float:
    """By how many standard deviations a scan's lines are like their neighbours, beyond what drift does."""
    steps, (_, line) = np.diff(case.values), _seams(case)
    steps = np.clip(steps - median(steps), *np.array([-3, 3]) * steps.std())
    if not line or courses.strongest_tone(steps)[1] > 10 * np.log(len(steps)):
        return 0.0
    products = [steps[apart:] * steps[:-apart] for apart in (int(line), int(line) + 1)]
    # Steps of white noise are correlated with the next, which widens chance by half.
    return max(float(each.sum() / np.sqrt(1.5 * each @ each + 1e-300)) for each in products)


def _seams(case: Case) -> tuple[Indices, float]:
    """Where each line of a scan ends, and their mean length; 0 if they are too few or short to compare."""
    moves = np.abs(np.diff(case.shown.extents[:, :2], axis=0)).sum(axis=1)
    seams = np.flatnonzero(moves > 3 * median(moves))
    line = (len(moves) + 1) / (len(seams) + 1)
    return seams, line * (min(len(seams), line) >= _FEWEST_LINES)
