"""Several runs of one scene, such as an overview and a zoom, as one set of measurements."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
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
from spc.reconstruction import auto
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
    the light and its error, from the run that knows each pixel best.
    """

    frame: Shape
    regions: tuple[Region, ...]
    each: tuple[Measurements, ...]
    findings: tuple[Finding, ...] = ()
    reservations: tuple[str, ...] = ()
    best: Floats | None = None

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
        placed = (measurements_on(self.frame, *each) for each in zip(self.regions, runs, strict=True))
        own = (Finding(each.kind, f"Run {n}: {each.message}") for n, run in numbered for each in run.findings)
        return Measurements(
            self.frame,
            tuple(stack for run in placed for stack in run.patterns),
            np.vstack([run.values for run in runs]),
            flat=self._flat(),
            offset_known=True,
            trends=trends if trends.size else None,
            noise=np.vstack([replace(run).sigma if run.noise is None else run.noise for run in runs]),
            findings=(*own, *self.findings),
            notes=(*(f"Run {n}: {note}" for n, run in numbered for note in run.notes), *self.reservations),
            verdict=verdict,
            coverage=float(covered(self.frame, self.regions).mean()),
        )

    def error(self, own: Floats, image: Floats) -> Floats | None:
        """That of the best run at each pixel. A decoder's own takes the frame to be evenly measured."""
        least = np.full(image.shape, np.inf)
        for run, region in zip(map(replace, self.each), self.regions, strict=True):
            if (error := with_witnesses(with_error(auto.decode(run), "auto", run), run).error) is None:
                return None
            np.minimum(least[slices(region)], error, out=least[slices(region)])
        return np.hypot(least, image - own)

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
        gains, findings, reservations, linked = np.ones(len(pictures)), [], [], {0}
        for first, second in combinations(range(len(pictures)), 2):
            shared = np.isfinite(pictures[first][0] + pictures[second][0])
            if shared.sum() < _FEWEST_SHARED_PIXELS:
                continue
            rows, columns = shared.any(axis=1), shared.any(axis=0)
            one, other = (pictures[each][:, rows][:, :, columns] / gains[each] for each in (first, second))
            if second not in linked and (gain := _gain(one[0], other[0])) != 1:
                gains[second], other = gain, other / gain
                said = f"Run {second + 1} was {gain:.3g} times as bright as run 1, and was scaled to match."
                findings.append(Finding("gain", said))
            linked.add(second)
            allowed = np.mean(one[1] ** 2 + other[1] ** 2) + _SAME_LIGHT**2 * np.mean(one[0] ** 2)
            difference, both = np.mean((one[0] - other[0]) ** 2), f"Runs {first + 1} and {second + 1}"
            if difference <= _MOST_DISAGREEMENT**2 * allowed:
                continue
            if difference > _UNRELATED * (one[0].var() + other[0].var()):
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
        return replace(self, each=each, findings=tuple(findings), reservations=tuple(reservations), best=best)

    def _picture(self, run: Measurements, region: Region) -> Floats:
        """A quick picture of all the light on the mirrors, and its error; NaN outside the region."""
        result = tv.decode(run.mixed(np.ones((run.values.shape[1], 1))))
        both = np.full((2, *self.frame), np.nan)
        both[:, *slices(region)] = np.array([result.image, result.error]) * (
            1 if run.flat is None else run.flat
        )
        return both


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
