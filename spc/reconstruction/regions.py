"""What was measured or decoded in a region, on the whole frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.measurements import Floats, Measurements
from spc.core.patterns.placed import placed
from spc.core.regions import Region, slices
from spc.core.result import Line, Result


def measurements_on(frame: Shape, region: Region, measurements: Measurements) -> Measurements:
    if measurements.shape == frame:
        return measurements
    patterns = tuple(placed(stack, frame, region[:2]) for stack in measurements.patterns)
    flat = None if measurements.flat is None else _padded(measurements.flat, frame, region, 1)
    witnesses = measurements.witnesses and measurements_on(frame, region, measurements.witnesses)
    return replace(measurements, shape=frame, patterns=patterns, flat=flat, witnesses=witnesses)


def around(regions: Sequence[Region]) -> Region:
    """The smallest region that holds all these."""
    boxes = np.array(regions)
    (top, left), (bottom, right) = boxes[:, :2].min(axis=0), (boxes[:, :2] + boxes[:, 2:]).max(axis=0)
    return int(top), int(left), int(bottom - top), int(right - left)


def covered(frame: Shape, regions: Sequence[Region]) -> NDArray[np.bool_]:
    seen = np.zeros(frame, bool)
    for region in regions:
        seen[slices(region)] = True
    return seen


def result_on(frame: Shape, regions: Sequence[Region], result: Result) -> Result:
    """From the result `around` the regions. Outside them the picture is 0, and a boundary is NaN."""
    region, seen = around(regions), covered(frame, regions)
    if seen.all():
        return result
    spans = (
        f"rows {y} to {y + tall - 1} of columns {x} to {x + wide - 1}"
        for y, x, tall, wide in dict.fromkeys(regions)
    )
    note = f"Only {' and '.join(spans)} were measured; the rest of the picture is 0."
    changes: dict[str, Any] = {"outlines": tuple(points + region[:2] for points in result.outlines)}
    if result.frames is not None:
        changes["frames"] = np.array([_padded(each, frame, region, 0) for each in result.frames])
        changes["frame_uncertainty"] = _Uncertainty(seen, region, result).of_frames
    if result.boundary is not None:
        changes |= _edge_on(frame, region, result)
    if result.uncertainty is not None:
        changes["uncertainty"] = _Uncertainty(seen, region, result)
    if result.summing is not None:
        changes["summing"] = _Uncertainty(seen, region, result).of_sum
    image = _padded(result.image, frame, region, 0)
    image[~seen] = 0
    return replace(result, image=image, region=region, notes=(*result.notes, note), **changes)


def _edge_on(frame: Shape, region: Region, edge: Result) -> dict[str, Any]:
    across, along = (1, 0) if edge.settings.get("vertical") else (0, 1)
    before, after = region[along], frame[along] - region[along] - region[2 + along]

    def moved(curves: Any) -> Floats:
        margins = [(0, 0)] * (curves.ndim - 1) + [(before, after)]
        return np.pad(curves + float(region[across]), margins, constant_values=np.nan)

    changes: dict[str, Any] = {
        "boundary": moved(edge.boundary),
        "band": None if edge.band is None else moved(edge.band),
    }
    if line := edge.line:
        lever, angle = (after - before) / 2, np.radians(line.angle)
        offset = line.offset + region[across] + lever * np.tan(angle)
        error = np.hypot(line.offset_error, lever * np.radians(line.angle_error) / np.cos(angle) ** 2)
        changes["line"] = Line(line.angle, line.angle_error, float(offset), float(error))
    return changes


def _padded(picture: Floats, frame: Shape, region: Region, outside: float) -> Floats:
    whole = np.full((*frame, *picture.shape[2:]), outside, float)
    whole[slices(region)] = picture
    return whole


@dataclass(frozen=True, eq=False)
class _Uncertainty:
    """A pixel that was not `seen` is off by its own light, which is taken to be like that of the others."""

    seen: NDArray[np.bool_]
    region: Region
    inner: Result

    def __call__(self, image: Floats) -> Floats | None:
        if (
            self.inner.uncertainty is None
            or (error := self.inner.uncertainty(image[slices(self.region)])) is None
        ):
            return None
        return self._on_frame(error, image)

    def of_frames(self, frames: Floats) -> Floats:
        return np.array(list(map(self._on_frame, np.asarray(self.inner.frame_errors), frames)))

    def _on_frame(self, error: Floats, image: Floats) -> Floats:
        error = _padded(error, self.seen.shape, self.region, 0)
        error[~self.seen] = np.sqrt(np.square(image[self.seen]).mean(axis=0))
        return error

    def of_sum(self, weights: Floats, error: Floats) -> Floats:
        unseen = np.sum((np.abs(weights) * np.atleast_3d(error))[~self.seen], axis=0)
        return np.hypot(self.inner.error_of_sum(weights[slices(self.region)]), unseen)
