"""The points at which a picture is solved for, when the readings cannot support one for each pixel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.measurements import Measurements
from spc.core.patterns import Boxes
from spc.operators.sensing import Sensing
from spc.operators.walsh import Floats

Lines = NDArray[np.intp]

# Among many unmeasured points, a prior finds it cheaper to dent a flat picture than to join the samples up.
_POINTS_PER_SAMPLE = 1.5
_POINTS_PER_MEASUREMENT, _FEW_POINTS = 64, 256 * 256


class Lattice:
    """A sensing operator on a grid of points, between which the picture is interpolated.

    Rows and columns that no pattern covers are left out, and the rest are thinned if they are still too
    many, for the samples or for a `local` prior. For most recordings that leaves the frame itself.

    A thinned lattice under boxes `overshoots`: it can mimic a sharp edge with ridges on either side, which
    held-out boxes along that edge do not see. It needs a firm weight and a thorough solve.
    """

    def __init__(self, measurements: Measurements, local: bool) -> None:
        frame, patterns = measurements.shape, measurements.patterns
        covered = _covered(measurements)
        rows, columns = np.flatnonzero(covered.any(axis=1)), np.flatnonzero(covered.any(axis=0))
        if (len(rows), len(columns)) == frame:
            self.sensing = measurements.sensing
        else:
            flat = None if measurements.flat is None else measurements.flat[np.ix_(rows, columns)]
            self.sensing = Sensing([stack.cropped(covered) for stack in patterns], flat)
        samples = int(np.count_nonzero(covered))
        self.only_boxes = only_boxes = all(stack.solid for stack in patterns)
        if only_boxes:
            samples = min(samples, 2 * len(measurements))
        most = max(_POINTS_PER_MEASUREMENT * len(measurements), _FEW_POINTS) if local else np.inf
        self.shape = _thinned(
            (len(rows), len(columns)), min(most, _POINTS_PER_SAMPLE * samples / measurements.coverage)
        )
        self.is_frame = self.shape == frame and bool(covered.all())
        self.pixels_per_point = len(rows) * len(columns) / (self.shape[0] * self.shape[1])
        self.overshoots = only_boxes and self.pixels_per_point > 1
        points = [_spaced(lines, count) for lines, count in zip((rows, columns), self.shape, strict=True)]
        self._to_covered = _Interpolation(points, [rows, columns])
        self._to_frame = _Interpolation(points, [np.arange(length) for length in frame])

    def forward(self, images: Floats) -> Floats:
        return self.sensing.forward(self._to_covered.forward(images))

    def adjoint(self, values: Floats) -> Floats:
        return self._to_covered.adjoint(self.sensing.adjoint(values))

    def to_frame(self, images: Floats) -> Floats:
        return self._to_frame.forward(images)

    def from_frame(self, images: Floats) -> Floats:
        """The mean of the pixels around each point."""
        return self._to_frame.adjoint(images) / self._to_frame.adjoint(np.ones_like(images[:1]))


def _covered(measurements: Measurements) -> NDArray[np.bool_]:
    """The pixels inside any pattern's extent; all of them if there are none, or a blur mixes them."""
    shape, boxes = measurements.shape, []
    for stack in measurements.patterns:
        extents = stack.extents()
        if (extents[0, 2:] == shape).all() or measurements.psf is not None:
            return np.ones(shape, bool)
        boxes.append(extents if stack.solid else np.unique(extents, axis=0))
    regions = Boxes(shape, np.concatenate(boxes))
    covered = Sensing([regions]).adjoint(np.ones((1, len(regions)), np.float32))[0] > 0
    return covered if covered.any() else ~covered


def _thinned(shape: Shape, most: float) -> Shape:
    """At most `most` points, taken from the longer side first."""
    side = int(np.sqrt(most))
    height = min(shape[0], max(side, int(most / shape[1])))
    return height, min(shape[1], int(most / height))


def _spaced(lines: Lines, count: int) -> NDArray[np.float64]:
    return lines.astype(float) if count == len(lines) else np.linspace(lines[0], lines[-1], count)


class _Interpolation:
    """Linear interpolation from one grid to another, each given by the places of its rows and columns."""

    def __init__(self, points: list[NDArray[np.float64]], targets: list[Lines]) -> None:
        self._steps = [
            (axis, _hat_functions(points[axis - 1], targets[axis - 1]))
            for axis in (2, 1)
            if not np.array_equal(points[axis - 1], targets[axis - 1])
        ]

    def forward(self, images: Floats) -> Floats:
        for axis, hats in self._steps:
            images = _along(axis, hats, images)
        return images

    def adjoint(self, images: Floats) -> Floats:
        for axis, hats in reversed(self._steps):
            images = _along(axis, hats.T, images)
        return np.ascontiguousarray(images)


def _along(axis: int, matrix: Any, images: Floats) -> Floats:
    lines = images.swapaxes(0, axis)
    return (matrix @ lines.reshape(len(lines), -1)).reshape(-1, *lines.shape[1:]).swapaxes(0, axis)


def _hat_functions(points: NDArray[np.float64], targets: Lines) -> Any:
    """Each point's share in each target, as a sparse matrix shaped (targets, points)."""
    from scipy.sparse import csr_array

    places = np.interp(targets, points, np.arange(len(points)))
    shares = np.concatenate([1 - places % 1, places % 1], dtype=np.float32)
    neighbours = np.concatenate([np.floor(places), np.ceil(places)]).astype(int)
    return csr_array((shares, (np.tile(np.arange(len(targets)), 2), neighbours)), (len(targets), len(points)))
