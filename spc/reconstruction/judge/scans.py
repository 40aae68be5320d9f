"""Scans. Each reading is one pixel, so a fault shows only in how neighbouring lines fit together."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from spc.core.result import Finding
from spc.reconstruction.judge import clipping, signals
from spc.reconstruction.judge.case import Case, Hypothesis
from spc.reconstruction.judge.flaws import Additive
from spc.reconstruction.judge.paths import cheapest_path
from spc.reconstruction.judge.regression import HINT, PROOF, Floats, Indices, median, spread
from spc.reconstruction.scans import Grid

_FEWEST_LINES, _MOST_SHIFT = 8, 8
_ENOUGH_STEPS, _ENOUGH_LINES = 1 << 17, 256
_PROVEN = 5.0
"""In standard errors."""
_LEAST_SHIFT = 0.15
"""Lines that are less than this many pixels out of register do a picture no harm."""
_WHOLE_LINE, _UNRELATED = 0.9, 1.25
_MENDED = 0.75
"""Moving lines back must leave under this share of the difference between them."""


class Scan:
    """The lines of an account of a scan.

    seams:  the last value of each line but the last. `length` is 0 if lines are too few or short to compare.
    """

    def __init__(self, case: Case) -> None:
        self.case = case
        moves = np.diff(case.shown.extents[:, :2], axis=0)
        across = np.count_nonzero(moves, axis=0).argmin()
        self.seams = np.flatnonzero(moves[:, across])
        length = (len(moves) + 1) / (len(self.seams) + 1)
        self.length = length * (min(len(self.seams), length) >= _FEWEST_LINES)
        self.axis = 1 - int(across)
        """Of the frame, along which lines run."""
        self.is_serpentine = bool(self.length and np.abs(moves[self.seams, self.axis]).mean() < length / 2)

    @cached_property
    def steps(self) -> Floats:
        return np.diff(self.case.values) * (self.case.usable[1:] & self.case.usable[:-1])

    @cached_property
    def grid(self) -> Grid | None:
        return Grid.of(self.case.shown.extents) if self.length else None

    @cached_property
    def picture(self) -> Floats | None:
        """The values in their places, with the median where there are none."""
        if (grid := self.grid) is None:
            return None
        picture = np.full(grid.shape, median(self.case.values))
        picture.flat[grid.cells[self.case.usable]] = self.case.values[self.case.usable]
        return picture

    @cached_property
    def tone(self) -> tuple[float, Floats] | None:
        """The frequency of a tone that is out of step with the lines, and its part in each reading.

        One in step with them is stripes along an axis.
        """
        steps = np.diff(self.case.series)
        usual = np.abs(steps) <= 4 * spread(steps)
        frequency, height = signals.strongest_tone((steps * usual)[:_ENOUGH_STEPS])
        cycles = frequency * self.length / (2 * np.pi)
        in_step = self.length and (cycles < 1 or abs(cycles - round(cycles)) < 2 / len(self.seams))
        if in_step or height < 2 * PROOF + np.log(len(steps)):
            return None
        waves = signals.tone(len(self.case.read), frequency)
        return frequency, np.linalg.lstsq(np.diff(waves, axis=0)[usual], steps[usual])[0].astype(np.float64)

    @property
    def hum(self) -> Floats:
        """That tone in each reading."""
        count = len(self.case.read)
        return np.zeros(count) if self.tone is None else signals.tone(count, self.tone[0]) @ self.tone[1]

    def has_stripes(self, frequency: float) -> bool:
        """Whether a tone's phase jumps from each line to the next, as hum's never does."""
        steps, length = np.diff(self.case.values, append=self.case.values[-1]), round(self.length)
        beats = steps * np.exp(-1j * frequency * self.case.places[0])
        along = beats[: len(beats) // length * length].reshape(-1, length).sum(axis=0)[:-1]
        jumps = np.linspace(-np.pi, np.pi, 17)
        powers = np.abs(np.exp(1j * np.outer(jumps, np.arange(length - 1) / length)) @ along) ** 2
        return bool(powers.max() > 1.1 * powers[len(jumps) // 2])

    def shows_scene(self) -> bool:
        """Whether lines are like their neighbours, or differ just where they meet, unlike drift."""
        if (picture := Scan(self.case.but(read=self.case.read - self._as_read(self.hum))).picture) is None:
            return False
        lines, apart = np.moveaxis(picture, self.axis, 1), _FEWEST_LINES // 2
        steps = lines[:, apart:] - lines[:, :-apart]
        noise = spread(steps.ravel() - median(steps.ravel())) + 1e-300
        steps = (steps / noise).clip(-_PROVEN, _PROVEN)
        steps -= steps.mean()
        # Steps of white noise share their ends, which widens chance by half.
        agreement = np.sum(steps[1:] * steps[:-1]) / (steps.var() + 1e-300) / np.sqrt(1.5 * steps.size)
        jumps = np.abs(self.steps[self.seams] / noise).clip(max=_PROVEN) ** 2
        return bool(
            agreement > _PROVEN or np.sum(jumps > _PROVEN**2 - 1) > 1 < np.mean(jumps) - np.mean(steps**2) + 1
        )

    def _as_read(self, series: Floats) -> Floats:
        mixture = self.case.mixture
        return np.outer(series, mixture / (mixture @ mixture))


def humming(case: Case) -> Iterator[Hypothesis]:
    """An oblique grating is a tone too, but leaves no scene behind it."""
    scan = Scan(case)
    if not scan.length or scan.tone is None or case.flaws or scan.has_stripes(scan.tone[0]):
        return
    frequency, amounts = scan.tone
    shapes = signals.tone(len(case.read), frequency)
    other = case.with_flaw(Additive(amounts, PROOF, shapes, "hum", signals.hum_at(frequency)))
    if spread(np.diff(other.series)) < 0.85 * spread(np.diff(case.series)) and Scan(other).shows_scene():
        yield Hypothesis(other, PROOF)


def late(case: Case) -> Iterator[Hypothesis]:
    """Late or lost readings, which move the seams where the ends of two lines do not agree."""
    scan = Scan(case)
    near, far = spread(scan.steps) + 1e-9, np.sqrt(2) * case.values[_MOST_SHIFT:].std()
    if not scan.length or scan.is_serpentine or far < 1.5 * near or case.lags.any():
        return
    # The log Bayes factor that a step joins unrelated pixels, for each lag and each line.
    unrelated = np.clip((scan.steps / near) ** 2 / 2 - np.log(far / near), -1, HINT)
    reach = min(_MOST_SHIFT, int(scan.length) // 3)
    lags = np.r_[0 : int(scan.length) - reach, -reach:0]
    evidence = unrelated.take(scan.seams + lags[:, None], mode="clip")
    totals, near_lags = evidence.sum(axis=1), np.abs(lags) <= reach
    path = lags[near_lags][cheapest_path(-evidence[near_lags], 2 * PROOF, PROOF)]
    along_path = evidence[path, np.arange(len(path))]
    # A straight edge in the scene looks like a seam too, but it comes with others, and leaves the true one.
    moved = path != 0
    if not moved.any() or evidence[0, moved].sum() > 0:
        return
    first = max(path[0], 0)
    starts_dark = (
        first and np.abs(case.values[:first] - case.values[scan.seams[0] + 1 :][:first]).min() > 4 * near
    )
    rival = 2 * totals[~np.isin(lags, path)].max() + PROOF
    if along_path.sum() > (PROOF if starts_dark or not path[0] else max(2.5 * len(path), rival)):
        lines = np.searchsorted(scan.seams, np.arange(len(case.shown))).clip(max=len(path) - 1)
        changed = np.diff(path, prepend=path[0]) != 0
        other = case.retimed(path[lines], ~changed[lines])
        # Slanted or repeating structure can feign a seam's path, but only a slip tears the lines apart.
        before, after = (_tears(Scan(each), np.flatnonzero(changed)) for each in (case, other))
        if (after < _MENDED * before).all():
            yield Hypothesis(other, PROOF)


def _tears(scan: Scan, lines: Indices) -> Floats:
    """How much the two neighbours of each of these lines differ."""
    if scan.picture is None:
        return np.full(len(lines), np.nan)
    table = np.moveaxis(scan.picture, scan.axis, 1)
    return np.abs(table.take(lines + 1, 0, mode="clip") - table.take(lines - 1, 0, mode="clip")).sum(axis=1)


def dropped(case: Case) -> Iterator[Hypothesis]:
    """Lone readings that all have one value far from any other, as a logger writes for those it missed."""
    levels, counts = np.unique(case.values, return_counts=True)
    for end in (0, -1) if len(levels) > len(case.values) / 2 else ():
        tied, gap = case.values == levels[end], abs(levels[end] - levels[1 + 3 * end])
        is_lone = np.count_nonzero(tied[1:] & tied[:-1]) < counts[end] / 2
        if counts[end] > 2 and is_lone and gap > _PROVEN * spread(Scan(case).steps):
            message = "Dropout: one value, far from all others, stands for {readings}; left out."
            yield Hypothesis(case.without("dropout", message, case.places[0, tied]), np.inf)


def wrapped(case: Case) -> Iterator[Hypothesis]:
    """Counts that fill a word, and whose steps add up to one picture if none is over half of it."""
    size = clipping.word(case)
    if size is None or case.read.shape[1] > 1 or (grid := Scan(case).grid) is None or not case.usable.all():
        return
    picture = np.zeros(grid.shape)
    picture.flat[grid.cells] = case.read[case.places[0], 0]
    one, other = (
        np.unwrap(np.unwrap(picture, axis=axis, period=size), axis=1 - axis, period=size) for axis in (0, 1)
    )
    turns = np.rint((one - picture) / size)
    turns -= np.quantile(turns, 0.01, method="lower")
    # A target of black and white unwraps too, into a flat picture.
    if np.mean(np.abs(one - other) > size / 2) < 0.01 and np.ptp(one) > 1.15 * size:
        read = case.read.copy()
        read[case.places[0], 0] += size * turns.flat[grid.cells]
        yield Hypothesis(clipping.unwrapped(case, read, size), PROOF)


def misregistration(picture: Floats) -> tuple[float, bool]:
    """How far the odd rows lie to the right of the even ones, or 0; and whether that holds throughout."""
    if min(picture.shape) < 2 * _FEWEST_LINES:
        return 0.0, True
    rows = np.arange(1, len(picture) - 1)[:: (len(picture) // _ENOUGH_LINES) | 1]
    reach = min(_MOST_SHIFT, picture.shape[1] // 4)
    around, sides = (picture[rows - 1] + picture[rows + 1])[:, reach:-reach] / 2, np.where(rows % 2, 1, -1)
    shifts, columns = (
        np.array(sorted(range(-reach + 1, reach), key=abs)),
        np.arange(reach, picture.shape[1] - reach),
    )

    def moved(shift: Indices | int) -> Floats:
        return picture[rows[:, None], columns + (shift * sides)[:, None]]

    costs = np.array([np.abs(moved(shift) - around).sum(axis=1) for shift in shifts])
    scale = (
        median(costs.min(axis=0)) / np.sqrt(len(columns)) + 0.02 * np.abs(costs - costs[0]).mean() + 1e-300
    )
    path = shifts[cheapest_path(((costs - costs.min(axis=0)) / scale).clip(max=HINT), 2 * PROOF, PROOF)]
    if np.ptp(path) > 1:
        return float(np.abs(path).max()), False
    whole = int(np.median(path))
    if whole and costs[shifts == -whole].sum() < 1.1 * costs[shifts == whole].sum():
        return 0.0, True  # A checkerboard is its own neighbour either way.
    # What is left, from how each row's misfit follows the slope along it (Lucas and Kanade).
    misfit = moved(whole) - around
    own, others = (moved(whole + 1) - moved(whole - 1)) / 2, np.gradient(around, axis=1) * sides[:, None]
    pulls, stiffness = np.sum(misfit * (own + others), axis=1) / 2, np.sum(own * others)
    # Only lines in register have the benefit of the doubt. A whole pixel is no likelier than any other shift.
    is_out = whole or abs(pulls.sum()) > _PROVEN * np.sqrt(2) * pulls.std() * np.sqrt(len(rows))
    fraction = float(np.clip(-pulls.sum() / stiffness * 0.75, -0.6, 0.6)) if is_out and stiffness > 0 else 0.0
    return whole + fraction * (abs(fraction) > _LEAST_SHIFT), True


def _out_of_register(scan: Scan) -> Iterator[tuple[int, float, bool]]:
    """Each axis along which every other line is shifted, the shift, and whether it is steady."""
    if scan.picture is not None:
        for axis, picture in (1, scan.picture), (0, scan.picture.T):
            if (found := misregistration(picture))[0]:
                yield axis, *found


def registered(case: Case) -> Iterator[Hypothesis]:
    """Every other line moved back. A serpentine scan that is late has both kinds of line out by half."""
    from scipy.ndimage import shift as shifted

    scan = Scan(case)
    if any(finding.kind == "registration" for finding in case.findings) or case.lags.any():
        return
    for axis, shift, is_steady in _out_of_register(scan):
        parts = (
            np.array([-1, 1]) * shift / 2
            if scan.is_serpentine and axis == scan.axis
            else np.array([0, shift])
        )
        # Between whole counts there is nothing, and their noise would no longer be Poisson's.
        if (
            not is_steady
            or scan.grid is None
            or ((parts % 1).any() and not (case.read[:_ENOUGH_LINES] % 1).any())
        ):
            continue
        table = np.zeros((*scan.grid.shape, case.read.shape[1] + 1))
        table.reshape(-1, table.shape[2])[scan.grid.cells] = np.column_stack([case.read, case.valid])[
            case.places[0]
        ]
        lines = table if axis else table.swapaxes(0, 1)
        for parity, part in enumerate(parts):
            known = shifted(lines[parity::2, :, -1], (0, -round(part)), order=0)
            lines[parity::2] = np.apply_along_axis(
                shifted, 1, lines[parity::2], -part, order=3 * bool(part % 1), mode="nearest"
            )
            lines[parity::2, :, -1] = known
        read, valid, moved = (
            case.read.copy(),
            case.valid.copy(),
            table.reshape(-1, table.shape[2])[scan.grid.cells],
        )
        read[case.places[0]], valid[case.places[0]] = moved[:, :-1], moved[:, -1] > 0.5
        place = f"every other {'row' if axis else 'column'} was {abs(shift):.2g} pixels out of place"
        message = f"Registration: {place}, and was moved back."
        yield Hypothesis(case.but(Finding("registration", message), read=read, valid=valid), PROOF)


def reservation(case: Case) -> str | None:
    """Why the picture of a scan may be wrong, although it shows a scene."""
    scan = Scan(case)
    if scan.hum.var() > 0.2 * case.values.var():
        return "the scan holds a strong tone, which may be stripes in the scene or hum"
    if _steps_in_mid_line(scan):
        return "the level steps in the middle of a line and stays there, as when the detector's offset jumps"
    if scan.picture is None:
        return None
    for axis, shift, is_steady in (
        () if any(f.kind == "registration" for f in case.findings) else _out_of_register(scan)
    ):
        lines = "rows" if axis else "columns"
        if not is_steady:
            return f"its {lines} fall out of register part-way, as after a lost reading"
        return f"odd and even {lines} are {abs(shift):.1f} pixels out of register"
    if not case.lags.any() and _is_torn(np.moveaxis(scan.picture, scan.axis, 1)):
        return "its lines fall out of step part-way, as after a lost reading"
    if _flies_back(np.moveaxis(scan.picture, scan.axis, 1)):
        return "its first line does not fit the next, as when a mirror is still flying back"
    if _has_lone_points(scan.picture):
        return "a few lone readings stand far out of all around them, and may be points of light or spikes"
    return None


def _steps_in_mid_line(scan: Scan) -> bool:
    """Whether one line's length of a scan lies evenly above or below the last, from part-way along a line.

    An edge of the scene does that only if it crosses the whole frame and moves by just one line.
    """
    values, length = scan.case.values, round(scan.length)
    if not length or scan.is_serpentine:
        return False
    rises = values[length:] - values[:-length]
    counts = np.cumsum(np.append(0, np.sign(rises) * (np.abs(rises) > values.std() / 4)))
    totals = counts[length:] - counts[:-length]
    starts = np.flatnonzero(np.abs(totals) >= max(np.abs(totals).max(), _WHOLE_LINE * length))
    # Over a slope, every stretch rises. A step leaves the lines on both sides of it level.
    around = np.abs(totals.take([starts[:1] - length, starts[-1:] + length], mode="clip"))
    at_a_seam = np.isin(starts + length, scan.seams + 1).any()
    return bool(len(starts) and not at_a_seam and around.max() < _WHOLE_LINE * length / 2)


def _flies_back(lines: Floats) -> bool:
    """Whether the first line has a pattern of its own, further from the next than any later one's is."""
    gaps = np.diff(lines, axis=0).std(axis=1)
    first, second = lines[:2].std(axis=1)
    if len(gaps) <= _MOST_SHIFT or gaps[0] < min(first, second):  # Then the two have most in common.
        return False
    return bool(min(gaps[0], 2 * first) > _UNRELATED * gaps[_MOST_SHIFT:].max())


def _is_torn(lines: Floats) -> bool:
    """Whether the lines after some line go on from those before it only when moved by a pixel."""
    if min(lines.shape) < 2 * _FEWEST_LINES:
        return False
    # Two lines on either side each foretell the line between them, whatever the scene's slant.
    down, up = 2 * lines[1:-3] - lines[:-4], 2 * lines[3:-1] - lines[4:]
    still, *moved = (np.abs(down - np.roll(up, by, 1))[:, 1:-1].mean(axis=1) for by in (0, 1, -1))
    return bool((still > 3 * np.maximum(np.minimum(*moved), median(still, 0.25))).any())


def _has_lone_points(picture: Floats) -> bool:
    """Whether a pixel stands out of all eight neighbours by most of the range of the rest of the picture."""
    padded, (height, width) = np.pad(picture, 1, "reflect"), picture.shape
    around = [padded[y : y + height, x : x + width] for y, x in np.ndindex(3, 3) if (y, x) != (1, 1)]
    peaks = np.maximum(picture - np.maximum.reduce(around), np.minimum.reduce(around) - picture)
    low, high = np.quantile(picture, [0.01, 0.99])
    return bool((peaks > np.maximum(0.75 * (high - low), 3 * np.ptp(around, axis=0))).any())
