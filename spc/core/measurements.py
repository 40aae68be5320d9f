"""All that a decoder may know: `values = operator @ scene + nuisance @ unknowns + noise`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.patterns import Patterns, answers, picked
from spc.core.result import Finding, Verdict
from spc.operators.sensing import Sensing

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator

Floats = NDArray[np.float64]


def _as_measured(measurements: "Measurements") -> Floats:
    return np.ones_like(measurements.values) if measurements.noise is None else measurements.noise


@dataclass(frozen=True, eq=False, repr=False)
class Measurements:
    """Patterns on the upright frame, and one value for each, shaped (count, channels), in the order read.

    flat:          each pixel's relative sensitivity, 0 where no light falls. `operator` includes it.
    offset_known:  references took the detector's offset out of the values of unpaired masks.
    trends:        further nuisance columns, such as drift and hum. Their likeliest sum is already removed.
    noise:         `sigma`, if it was measured apart from the scene: by calibration, pair sums or repeats.
    estimate:      gives `sigma`, which is `noise` unless there is none or the residuals refute it.
    findings, notes, verdict:  what the judge made of the readings.
    noise_samples:  rows of noise alone, at any scale, which show how far channels share it.
    noise_law:      for a scan, each channel's variance in the dark and for each unit of light.
    coverage:       the share of the frame that lies within the regions of the runs.
    """

    shape: Shape
    patterns: tuple[Patterns, ...]
    values: Floats
    flat: Floats | None = None
    offset_known: bool = False
    trends: Floats | None = None
    noise: Floats | None = None
    estimate: Callable[["Measurements"], Floats] = _as_measured
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    verdict: Verdict = "unchecked"
    noise_samples: Floats | None = None
    noise_law: Floats | None = None
    coverage: float = 1.0

    @cached_property
    def sigma(self) -> Floats:
        """The standard deviation of each value's noise, shaped as `values`. It is never 0."""
        sigma = self.estimate(self)
        return np.maximum(sigma, np.finfo(float).eps * np.abs(self.values).max(axis=0) + 1e-150)

    @cached_property
    def operator(self) -> "LinearOperator":
        """Shaped (count, height * width), for row-major pictures."""
        from scipy.sparse.linalg import LinearOperator

        sensing, pixels = Sensing(self.patterns, self.flat), self.shape[0] * self.shape[1]

        def forward(pictures: Floats) -> Any:
            return sensing.forward(pictures.T.reshape(-1, *self.shape)).T

        def adjoint(values: Floats) -> Any:
            return sensing.adjoint(values.T.reshape(-1, len(sensing))).reshape(-1, pixels).T

        return LinearOperator((len(self), pixels), forward, adjoint, forward, float, adjoint)

    @cached_property
    def offset(self) -> Floats:
        """1 for each value that includes one unknown constant, and 0 for the others."""
        return self.each(lambda stack: float(stack.carries_offset and not self.offset_known))

    @property
    def nuisance(self) -> Floats:
        """Columns, shaped (count, terms), of which the values may hold any amount."""
        columns = np.column_stack([self.offset, *([] if self.trends is None else [self.trends])])
        return columns[:, columns.any(axis=0)]

    def each(self, answer: Callable[[Patterns], Any]) -> NDArray[Any]:
        return answers(self.patterns, answer)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, kept: NDArray[np.bool_]) -> Self:
        """The measurements that a boolean mask picks."""
        rows: dict[str, Any] = {name: getattr(self, name) for name in ("values", "trends", "noise")}
        rows = {name: array[kept] for name, array in rows.items() if array is not None}
        return replace(self, patterns=picked(self.patterns, kept), **rows)

    def __repr__(self) -> str:
        return "<Measurements: {} values in {} channel(s) of {}x{} pixels>".format(
            *self.values.shape, *self.shape
        )
