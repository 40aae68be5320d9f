"""Several runs of one scene, such as an overview and a zoom, as one set of measurements."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from spc._support.limits import Shape
from spc.core.measurements import Floats, Measurements
from spc.core.regions import Region, Window, slices
from spc.core.result import Finding, Result, Verdict
from spc.decoders.imaging import tv
from spc.errors import InputError, MisfitError
from spc.reconstruction import aligning, auto
from spc.reconstruction.pixel_errors import with_error, with_witnesses
from spc.reconstruction.regions import around, covered, measurements_on

_MOST_DISAGREEMENT = 3.0
"""Two pictures of one scene differ by less than this many times their errors, which are only estimates."""
_MOST_SHIFT = 2.0
"""Adding runs moves the best one's picture by less than this many times its error."""
_UNRELATED = 0.5
"""The share of their summed variances by which pictures differ if they have little in common."""
_SAME_LIGHT, _GAIN_SIGMAS = 0.02, 4.0
_FEWEST_SHARED_PIXELS = 16
_DIM = 0.2
"""Under this share of the beam's peak, a picture is too noisy to align by."""
_LABELS = "wavelengths", "times", "quadrature"
_CELLS = 4
"""Along each side of an overlap. Their mean levels err nearly independently, as its pixels do not."""


def check_alike(windows: Sequence[Window]) -> None:
    sizes = [
        "{}x{} pixels in {} channel(s)".format(*each.frame, each.manifest.rig.channels) for each in windows
    ]
    first = windows[0].manifest.rig
    for number, (window, size) in enumerate(zip(windows, sizes, strict=True), 1):
        if window.manifest.frames is not None:
            fault = "is a film"
        elif size != sizes[0]:
            fault = f"has {size}, and run 1 has {sizes[0]}"
        elif others := [
            name for name in _LABELS if getattr(window.manifest.rig, name) != getattr(first, name)
        ]:
            fault = f"has other {others[0].replace('_', ' ')} than run 1"
        else:
            continue
        raise InputError(f"These runs cannot make one picture: run {number} {fault}.")


@dataclass(frozen=True, eq=False)
class Runs:
    """The measurements of `each` run, under the first one's light, and their `regions` of one `frame`.

    `findings` and `reservations` are what came of comparing them, and so is `best`: a quick picture of all
    the light and its error, from the run that knows each pixel best. So are the `shifts` of the scene from
    where the first run saw it, by the runs' places in `each`.
    """

    frame: Shape
    regions: tuple[Region, ...]
    each: tuple[Measurements, ...]
    findings: tuple[Finding, ...] = ()
    reservations: tuple[str, ...] = ()
    best: Floats | None = None
    shifts: dict[int, aligning.Step] = field(default_factory=dict)

    @classmethod
    def of(cls, measured: Sequence[Measurements], windows: Sequence[Window], diagnose: bool) -> Self:
        """The frame is that `around` the windows."""
        top, left, height, width = around([each.region for each in windows])
        regions = tuple(
            (y - top, x - left, tall, wide) for y, x, tall, wide in (each.region for each in windows)
        )
        runs = cls((height, width), regions, tuple(measured))
        return runs._compared() if diagnose else runs

    def measurements(self) -> Measurements:
        """Each run keeps its own noise, offset and trends."""
        runs, numbered = self.each, list(enumerate(self.each, 1))
        trends = block_diag(*(run.nuisance[:, int(_mimics_level(run)) :] for run in runs))
        verdicts = {run.verdict for run in runs}
        verdict: Verdict = verdicts.pop() if len(verdicts) == 1 and not self.reservations else "unchecked"
        placed = list(map(self._on_frame, range(len(runs))))
        own = (Finding(each.kind, f"Run {n}: {each.message}") for n, run in numbered for each in run.findings)
        return Measurements(
            self.frame,
            tuple(stack for run in placed for stack in run.patterns),
            np.vstack([run.values for run in placed]),
            flat=self._flat(),
            offset_known=True,
            trends=trends if trends.size else None,
            noise=np.vstack([np.asarray(run.noise) for run in placed]),
            findings=(*own, *self.findings),
            notes=(*(f"Run {n}: {note}" for n, run in numbered for note in run.notes), *self.reservations),
            verdict=verdict,
            coverage=float(covered(self.frame, self.regions).mean()),
        )

    def error(self, own: Floats, image: Floats) -> Floats | None:
        """That of the best run at each pixel. A decoder's own takes the frame to be evenly measured."""
        least = np.full(np.atleast_3d(image).shape, np.nan)
        for number in range(len(self.each)):
            if (alone := self._alone(number)) is None:
                return None
            down, right = self.shifts.get(number, (0, 0))
            error = aligning.moved(alone[1], (-round(down), -round(right))) if down or right else alone[1]
            np.fmin(least, np.moveaxis(error, 0, -1), out=least)
        # What no run saw is off by its own light, which is taken to be like that of the rest.
        least = np.where(np.isnan(least), np.sqrt(np.mean(np.atleast_3d(image) ** 2, axis=(0, 1))), least)
        return np.hypot(least.reshape(image.shape), image - own)

    def _alone(self, number: int) -> Floats | None:
        """One run's best picture and its error, each (channels, height, width) and NaN outside its region."""
        run = replace(self.each[number])
        result = with_witnesses(with_error(auto.decode(run), "auto", run), run)
        if result.error is None:
            return None
        both = np.full((2, run.values.shape[1], *self.frame), np.nan)
        for whole, part in zip(both, (result.image, result.error), strict=True):
            whole[:, *slices(self.regions[number])] = np.moveaxis(np.atleast_3d(part), -1, 0)
        return both

    def _placed(self, number: int) -> Measurements:
        return replace(
            measurements_on(self.frame, self.regions[number], self.each[number]), flat=self._flat()
        )

    def _on_frame(self, number: int) -> Measurements:
        """One run with its noise, as readings of the scene where the first run saw it."""
        own = self.each[number]
        run = replace(self._placed(number), noise=replace(own).sigma if own.noise is None else own.noise)
        if number not in self.shifts or (alone := self._alone(number)) is None:
            return run
        return aligning.displaced(run, self.shifts[number], *alone)

    def checked(self, result: Result) -> Result:
        """The result, without support if it lies further from the best run's than more readings take it."""
        if self.best is None or result.verdict != "supported":
            return result
        (picture, error), flat = self.best, self._flat()
        light = np.atleast_3d(result.image).sum(axis=2) * (1 if flat is None else flat)
        allowed = np.nanmean(error**2 + (_SAME_LIGHT * picture) ** 2)
        if np.nanmean((light - picture) ** 2) <= _MOST_SHIFT**2 * allowed:
            return result
        doubt = (
            "The runs together give another picture than the best of them alone, so the scene may have moved."
        )
        return replace(result, verdict="unchecked", notes=(*result.notes, doubt))

    def _flat(self) -> Floats | None:
        """Runs without a flat field were taken through the same optics as those with one."""
        flat = np.full(self.frame, np.nan)
        for run, region in zip(self.each, self.regions, strict=True):
            if run.flat is not None:
                flat[slices(region)] = run.flat
        return None if np.isnan(flat).all() else np.nan_to_num(flat, nan=np.nanmean(flat))

    def _compared(self) -> Self:
        """Match pictures of each run alone where they overlap. Raises MisfitError if they are unrelated."""
        pictures = [self._picture(*each) for each in zip(self.each, self.regions, strict=True)]
        shifts = self._shifts(pictures)
        for number, by in shifts.items():
            pictures[number] = self._moved_back(pictures[number], by)
        findings = [_shift_finding(number + 1, *by) for number, by in shifts.items()]
        gains, reservations, linked = np.ones(len(pictures)), [], {0}
        for first, second in combinations(range(len(pictures)), 2):
            if (
                overlap := _overlap(pictures[first] / gains[first], pictures[second] / gains[second])
            ) is None:
                continue
            one, other = overlap
            if second not in linked and (gain := _gain(one[0], other[0])) != 1:
                gains[second], other = gain, other / gain
                said = f"Run {second + 1} was {gain:.3g} times as bright as run 1, and was scaled to match."
                findings.append(Finding("gain", said))
            linked.add(second)
            if _agree(one, other):
                continue
            both = f"Runs {first + 1} and {second + 1}"
            if np.mean((one[0] - other[0]) ** 2) > _UNRELATED * (one[0].var() + other[0].var()):
                raise MisfitError(
                    f"{both} show different scenes where they overlap, so they cannot make one picture. To "
                    "combine them all the same, give diagnose=False or --no-diagnose."
                )
            reservations.append(f"{both} differ by more than their errors, so the scene may have changed.")
        each = tuple(
            replace(
                run,
                values=run.values / gain,
                noise=None if run.noise is None else run.noise / gain,
                noise_law=None,
            )
            for run, gain in zip(self.each, gains, strict=True)
        )
        scaled = np.array(pictures) / gains[:, None, None, None]
        typical = np.where(
            np.isfinite(scaled[:, 1]), np.nanmean(scaled[:, 1] ** 2, (1, 2), keepdims=True), np.inf
        )
        best = np.take_along_axis(scaled, typical.argmin(axis=0)[None, None], axis=0)[0]
        return replace(
            self,
            each=each,
            findings=tuple(findings),
            reservations=tuple(reservations),
            best=best,
            shifts=shifts,
        )

    def _shifts(self, pictures: Sequence[Floats]) -> dict[int, aligning.Step]:
        """Each run is aligned by the first one before it that it overlaps."""
        shifts: dict[int, aligning.Step] = {}
        for second, picture in enumerate(pictures):
            first = next((each for each in range(second) if _overlap(pictures[each], picture)), None)
            if first is not None:
                down, right = np.add(shifts.get(first, 0), self._shift(pictures, first, second) or (0, 0))
                shifts |= {second: (float(down), float(right))} if down or right else {}
        return shifts

    def _shift(self, pictures: Sequence[Floats], first: int, second: int) -> aligning.Step | None:
        """From where one run saw the scene to where another did, if their `pictures` then agree."""
        one_view, other_view = (
            aligning.View(self._placed(each), *pictures[each] / self._beam()) for each in (first, second)
        )
        if (by := aligning.shift_between(one_view, other_view)) is None:
            return None
        if (overlap := _overlap(pictures[first], self._moved_back(pictures[second], by))) is None:
            return None
        one, two = overlap
        return by if _agree(one, two / _gain(one[0], two[0])) else None

    def _beam(self) -> Floats:
        """The flat field, which stays where it is when the scene moves; NaN where it is too dim to tell."""
        flat = np.ones(self.frame) if (known := self._flat()) is None else known
        return np.where(flat > _DIM * flat.max(), flat, np.nan)

    def _moved_back(self, picture: Floats, by: aligning.Step) -> Floats:
        return aligning.moved(picture / self._beam(), (-by[0], -by[1])) * self._beam()

    def _picture(self, run: Measurements, region: Region) -> Floats:
        """A quick picture of all the light on the mirrors, and its error; NaN outside the region."""
        result = tv.decode(run.mixed(np.ones((run.values.shape[1], 1))))
        both = np.full((2, *self.frame), np.nan)
        both[:, *slices(region)] = np.array([result.image, result.error]) * (
            1 if run.flat is None else run.flat
        )
        return both


def _overlap(one: Floats, other: Floats) -> tuple[Floats, Floats] | None:
    """Two pictures with their errors, cut to the box that both know. What either lacks there is 0 in both."""
    shared = np.isfinite(one[0] + other[0])
    if shared.sum() < _FEWEST_SHARED_PIXELS:
        return None
    first, second = np.where(shared, [one, other], 0)[:, :, shared.any(axis=1)][..., shared.any(axis=0)]
    return first, second


def _agree(one: Floats, other: Floats) -> bool:
    allowed = np.mean(one[1] ** 2 + other[1] ** 2) + _SAME_LIGHT**2 * np.mean(one[0] ** 2)
    return bool(np.mean((one[0] - other[0]) ** 2) <= _MOST_DISAGREEMENT**2 * allowed)


def _shift_finding(run: int, down: float, right: float) -> Finding:
    vertical, horizontal = "up" if down < 0 else "down", "left" if right < 0 else "right"
    where = f"{abs(down):.1f} pixels {vertical} and {abs(right):.1f} {horizontal}"
    return Finding("shift", f"In run {run} the scene had moved {where}, and was aligned with run 1.")


def _mimics_level(run: Measurements) -> bool:
    """Whether an offset would read as an even scene does. As for one run, it is then taken to be 0."""
    even = run.uniform
    return bool(run.offset.all() and np.ptp(even) <= np.median(even) / 2)


def _gain(one: Floats, other: Floats) -> float:
    """The factor between two pictures' light, or 1 if their cells do not clearly agree on another."""
    rows, columns = (np.unique(np.arange(_CELLS) * length // _CELLS) for length in one.shape)
    first, second = (
        np.add.reduceat(np.add.reduceat(each, rows), columns, axis=1).ravel() for each in (one, other)
    )
    gain = first @ second / (first @ first or np.inf)
    standard_error = np.linalg.norm(second - gain * first) / np.sqrt(
        (len(first) - 1) * (first @ first) + 1e-300
    )
    return (
        float(gain) if gain > 0 and abs(gain - 1) > max(_SAME_LIGHT, _GAIN_SIGMAS * standard_error) else 1.0
    )
