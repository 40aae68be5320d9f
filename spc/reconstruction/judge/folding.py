"""Imported masks that were folded into rows of the wrong length fit their readings as well as right ones."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.blas import one_blas_thread
from spc._support.limits import Shape
from spc.core.evidence import CLEAR_SIGMAS, HINT
from spc.core.measurements import Measurements
from spc.core.patterns.wrapped import Wrapped
from spc.decoders import contest
from spc.operators.sensing import Floats, Product
from spc.reconstruction.judge.regression import ROUNDING

_SHORTEST_SIDE, _ENOUGH_HELD = 4, 1024
_LEAST_LEAD = 0.05
"""A clear lead of so much correlation needs no contest."""


@one_blas_thread()
def upheld_shape(measurements: Measurements) -> Measurements:
    """Withhold support if the readings make a better picture with height and width exchanged."""
    height, width = measurements.shape
    if measurements.verdict != "supported" or abs(height - width) < 2 or min(height, width) < _SHORTEST_SIDE:
        return measurements
    lead, error = _likeness_lead(measurements), (height * width) ** -0.5
    if lead < max(_LEAST_LEAD, CLEAR_SIGMAS * error) and not (
        lead > -2 * error and _wins_contest(measurements)
    ):
        return measurements
    note = (
        f"Whether the picture is right cannot be checked: it lines up better as {width}x{height}. "
        "--shape is height by width, and pixels that were stored by columns need --column-major."
    )
    return replace(measurements, verdict="unchecked", notes=(*measurements.notes, note))


def _likeness_lead(measurements: Measurements) -> float:
    """How much more alike pixels one height apart are than the supposed neighbours, in a rough picture."""
    height, width = measurements.shape
    values = measurements.values.sum(axis=1)
    uniform = measurements.featureless
    picture = measurements.operator.T @ (values - uniform @ np.linalg.lstsq(uniform, values)[0])
    picture -= picture.mean()

    def likeness(apart: int) -> float:
        return float(picture[apart:] @ picture[:-apart] / (picture @ picture or 1))

    # Stripes along the rows make pixels alike at any distance along them.
    return likeness(height) - max(likeness(width), likeness(height // 2), 0)


def _wins_contest(measurements: Measurements) -> bool:
    """Whether rows as long as the frame is high predict best, by quick pictures of total variation."""
    from spc.decoders.imaging.hold_out import HoldOut, in_folds
    from spc.decoders.imaging.problem import Problem
    from spc.decoders.imaging.selection import choose
    from spc.decoders.imaging.total_variation import TotalVariation

    (height, width), values = measurements.shape, measurements.values.sum(axis=1, keepdims=True)

    def in_rows_of(length: int) -> Problem:
        shape = -(-height * width // length), length
        patterns = tuple(_Refolded(shape, stack, coding=stack.coding) for stack in measurements.patterns)
        return Problem(Measurements(shape, patterns, values), local=True)

    def residuals(problem: Problem) -> Floats:
        test = HoldOut(problem, folds)
        return problem.in_value_units(test.residuals(choose(test, [TotalVariation()], False).pictures))

    given = in_rows_of(width)
    folds, rounding = in_folds(given, _ENOUGH_HELD)[:, 0], ROUNDING * float(values.std())
    exchanged = residuals(in_rows_of(height))
    if not contest.lead(exchanged, residuals(given), rounding).wins:
        return False
    # Stripes along the rows look smoother in any shorter rows, and not just in these.
    lead = contest.lead(exchanged, residuals(in_rows_of(height * 3 // 4)), rounding)
    return lead.edges_ahead and lead.nats > HINT


@dataclass(frozen=True, eq=False)
class _Refolded(Wrapped):
    """The same pixels in the same order, in rows of another length. No pattern sees any that are added."""

    @property
    def solid(self) -> bool:
        return False

    def lit(self) -> NDArray[np.bool_]:
        return _resized(self.inner.lit(), self.shape)

    @property
    def family(self) -> tuple[Any, ...]:
        return self.inner.family

    def product(self) -> Product:
        return _Reshaping(self.inner.product(), self.inner.shape, self.shape)


@dataclass(frozen=True)
class _Reshaping:
    inner: Product
    before: Shape
    after: Shape

    def forward(self, images: Floats) -> Floats:
        return self.inner.forward(_resized(images, self.before))

    def adjoint(self, values: Floats) -> Floats:
        return _resized(self.inner.adjoint(values), self.after).reshape(len(values), -1)


def _resized(frames: NDArray[Any], shape: Shape) -> NDArray[Any]:
    """Each frame's pixels in this shape, cut short or filled up with zeros."""
    pixels = frames.reshape(len(frames), -1)[:, : shape[0] * shape[1]]
    return np.pad(pixels, ((0, 0), (0, shape[0] * shape[1] - pixels.shape[1]))).reshape(-1, *shape)
