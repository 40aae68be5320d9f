"""Scans and adaptive queries. Each box meets its own part of the scene, so only a few faults can show."""

from dataclasses import replace

import numpy as np

from spc._support import seeded
from spc.core.recording import Recording
from spc.reconstruction.judge import signals
from spc.reconstruction.judge.case import Case
from spc.reconstruction.judge.regression import (
    CLEAR,
    PROOF,
    Fit,
    Flags,
    Floats,
    Indices,
    Regression,
    median,
    resolution,
    spread,
)
from spc.reconstruction.judge.scene import SceneModel
from spc.reconstruction.shown import Shown

_FEWEST_TIES, _FEWEST_LINES = 3, 8
_ENOUGH_BOXES, _ENOUGH_STEPS = 1024, 1 << 17
_MOST_LAG, _ENOUGH_RUNS = 8, 12
_MOST_FADE = 0.03
_WHOLE_LINE = 0.9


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


def in_step(case: Case) -> Case:
    """Neighbours in a scan agree, but the ends of two lines need not. Late readings move those seams."""
    seams, line = seams_of(case)
    steps = np.diff(case.values) * (case.usable[1:] & case.usable[:-1])
    near, far = spread(steps) + 1e-9, np.sqrt(2) * case.values[_MOST_LAG:].std()
    if not line or far < 1.5 * near:
        return case
    # The log Bayes factor that a step joins unrelated pixels, for each place along the lines.
    unrelated = np.clip((steps / near) ** 2 / 2 - np.log(far / near), -1, 4)
    evidence = np.array([unrelated.take(seams + shift, mode="clip").sum() for shift in range(int(line))])
    lag = 1 + int(evidence[1 : 1 + min(_MOST_LAG, int(line) // 3)].argmax())
    # A straight edge in the scene looks like a seam too, but it comes with others, and no dark start.
    starts_dark = np.abs(case.values[:lag] - case.values[seams[0] + 1 :][:lag]).min() > 4 * near
    needed = PROOF if starts_dark else max(2.5 * len(seams), 2 * np.delete(evidence, lag).max() + PROOF)
    return case.but(lags=case.lags + lag) if evidence[0] < 0 and evidence[lag] > needed else case


def tone_in(case: Case) -> tuple[float, Floats] | None:
    """The frequency of a tone that a scan proves, and its part in each reading."""
    steps = np.diff(case.series)
    usual = np.abs(steps) <= 4 * spread(steps)
    frequency, height = signals.strongest_tone((steps * usual)[:_ENOUGH_STEPS])
    if height < 2 * PROOF + np.log(len(steps)):
        return None
    waves = signals.tone(len(case.light), frequency)
    amounts = np.linalg.lstsq(np.diff(waves, axis=0)[usual], np.diff(case.light, axis=0)[usual])[0]
    return frequency, waves @ amounts


def without_hum(case: Case) -> Case:
    """Stripes along either axis repeat with each line, and a grating leaves no scene behind it."""
    seams, line = seams_of(case)
    if not line or (found := tone_in(case)) is None:
        return case
    frequency, hum = found
    cycles, rest = frequency * line / (2 * np.pi), case.series - hum @ case.mixture
    near = spread(np.diff(rest))
    striped = cycles < 1 or abs(cycles - round(cycles)) < 2 / len(seams)
    if striped or not near < min(rest.std(), 0.85 * spread(np.diff(case.series))):
        return case
    return case.but(
        signals.hum_at(frequency), light=case.light - hum, courses=signals.tone(len(hum), frequency)
    )


class Sample:
    """Enough of the boxes to tell whether there is a scene."""

    def __init__(self, case: Case) -> None:
        draws = seeded.uniform(4, np.arange(len(case.shown)))
        self.chosen = case.usable & (draws < _ENOUGH_BOXES / len(draws))
        self.model, self.values = SceneModel(case.shown[self.chosen], 32), case.values[self.chosen]
        count, seen = len(case.light), np.zeros(len(case.light))
        seen[case.places[0]] = case.values
        frequency, height = signals.strongest_tone(np.diff(seen))
        # In a scan, a trend of high degree would take up the scene itself.
        courses = [signals.trends(count, min(3 if case.shown.scan else 6, len(self.values) // 10))]
        courses += [signals.tone(count, frequency)] if height > CLEAR + np.log(count) else []
        self._courses = np.column_stack(courses)[case.places[0, self.chosen]] / 5

    def fit(self, regression: Regression, steady: bool = False) -> Fit:
        """Unless the detector is `steady`, drift and hum explain what they can."""
        if not steady:
            columns = np.insert(regression.columns, [2], self._courses, axis=1)
            regression = replace(regression, columns=columns, free=2 + self._courses.shape[1])
        return regression.fit(self.values, np.ones(len(self.values), bool))


def lines_agree(case: Case) -> float:
    """By how many standard deviations a scan's lines are like their neighbours, beyond what drift does."""
    steps, (_, line) = np.diff(case.values), seams_of(case)
    steps = np.clip(steps - median(steps), *np.array([-3, 3]) * steps.std())
    if not line or signals.strongest_tone(steps)[1] > 10 * np.log(len(steps)):
        return 0.0
    products = [steps[apart:] * steps[:-apart] for apart in (int(line), int(line) + 1)]
    # Steps of white noise are correlated with the next, which widens chance by half.
    return max(float(each.sum() / np.sqrt(1.5 * each @ each + 1e-300)) for each in products)


def steps_in_mid_line(case: Case) -> bool:
    """Whether one line's length of a scan lies evenly above or below the last, from part-way along a line.

    An edge of the scene does that only if it crosses the whole frame and moves by just one line.
    """
    seams, line = seams_of(case)
    if not (length := round(line)):
        return False
    rises = case.values[length:] - case.values[:-length]
    counts = np.cumsum(np.append(0, np.sign(rises) * (np.abs(rises) > case.values.std() / 4)))
    totals = counts[length:] - counts[:-length]
    starts = np.flatnonzero(np.abs(totals) >= max(np.abs(totals).max(), _WHOLE_LINE * length))
    # Over a slope, every stretch rises. A step leaves the lines on both sides of it level.
    around = np.abs(totals.take([starts[:1] - length, starts[-1:] + length], mode="clip"))
    at_a_seam = np.isin(starts + length, seams + 1).any()
    return bool(len(starts) and not at_a_seam and around.max() < _WHOLE_LINE * length / 2)


def seams_of(case: Case) -> tuple[Indices, float]:
    """Where each line of a scan ends, and their mean length; 0 if they are too few or short to compare."""
    moves = np.abs(np.diff(case.shown.extents[:, :2], axis=0)).sum(axis=1)
    seams = np.flatnonzero(moves > 3 * median(moves))
    line = (len(moves) + 1) / (len(seams) + 1)
    return seams, line * (min(len(seams), line) >= _FEWEST_LINES)


def unsteady(case: Case, recording: Recording) -> bool:
    """Whether the probes among adaptive queries show that the offset or the lamp moved enough to mislead."""
    shown = Shown.of(recording, ("measure", "probe", "pad"))
    known, readings = case.sound[shown.first], case.series[shown.first]
    dark = known & (shown.energy == 0)
    runs = np.flatnonzero(dark[:-2] & dark[1:-1] & dark[2:])
    if len(runs) < 4:
        return False
    # Two neighbours predict any slow course or tone, so what they leave is noise.
    middle, outer = readings[runs + 1], readings[runs] + readings[runs + 2]
    slope, level = np.linalg.lstsq(np.column_stack([middle, middle * 0 + 1]), outer)[0]
    noise = max(spread(outer - slope * middle - level) / np.sqrt(2 + slope**2), resolution(readings))
    noise *= max(_ENOUGH_RUNS / len(runs), 1)  # From so few, it is often far too low.
    offset = median(readings[dark])
    moved = np.sort(np.abs(readings[dark] - offset))[-2]  # One may be wild.
    signal = case.values - np.interp(case.shown.first, shown.first[dark], readings[dark])
    # Between two probes the offset is not known, so the fainter queries set the scale.
    if moved > max(2 * median(np.abs(signal), 0.3), 8 * noise):
        return True
    flashes = known & ~dark & ~np.isin(shown.first, case.shown.first)
    checks = flashes & (shown.regions == np.bincount(shown.regions, flashes).argmax())
    times, light = shown.first[checks], readings[checks] - offset
    return bool(
        len(light) > 4
        and np.ptp(light) > _MOST_FADE * abs(median(light))
        and np.corrcoef(times, light)[0, 1] ** 2 > 0.7
    )
