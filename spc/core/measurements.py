"""All that a decoder may know: `values = operator @ scene + nuisance @ unknowns + noise`."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.coloured_noise import ColouredNoise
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
    psf:           the optics' blur, as a kernel of odd sides. `operator` includes it too.
    offset_known:  references took the detector's offset out of the values of unpaired masks.
    trends:        further nuisance columns, such as drift. Their likeliest sum is already removed.
    noise:         `sigma`, if it was measured apart from the scene: by calibration, pair sums or repeats.
    estimate:      gives `sigma`, which is `noise` unless there is none or the residuals refute it.
    findings, notes, verdict:  what the judge made of the readings.
    noise_samples:  rows of noise alone, at any scale, which show how far channels share it.
    noise_law:      for a scan, each channel's variance in the dark and for each unit of light.
    coverage:       the share of the frame that lies within the regions of the runs.
    coloured:       noise with a spectrum, which comes on top of `sigma`.
    witnesses:      random pairs that no picture is made from, so that they can test any.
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
    coloured: ColouredNoise | None = None
    witnesses: "Measurements | None" = None
    psf: Floats | None = None

    @cached_property
    def sigma(self) -> Floats:
        """The standard deviation of each value's noise, shaped as `values`. It is never 0."""
        sigma = self.estimate(self)
        return np.maximum(sigma, np.finfo(float).eps * np.abs(self.values).max(axis=0) + 1e-150)

    @cached_property
    def sensing(self) -> Sensing:
        """`operator` for stacks of pictures, channels first and in their own precision."""
        return Sensing(self.patterns, self.flat, self.psf)

    @cached_property
    def energy(self) -> Floats:
        """The sum of each pattern's squared weights."""
        return self.each(lambda stack: stack.energy())

    @cached_property
    def uniform(self) -> Floats:
        """What each pattern reads from a scene that is 1 everywhere."""
        return np.asarray(self.sensing.forward(np.ones((1, *self.shape)))[0], float)

    @cached_property
    def operator(self) -> "LinearOperator":
        """Shaped (count, height * width), for row-major pictures."""
        from scipy.sparse.linalg import LinearOperator

        sensing, pixels = self.sensing, self.shape[0] * self.shape[1]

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

    @property
    def featureless(self) -> Floats:
        """Columns of what the values may hold without any detail in the scene: even light, and nuisance."""
        return np.column_stack([self.uniform, self.nuisance])

    def predicted(self, image: Floats) -> Floats:
        """What the patterns would read from a picture, shaped as `values`."""
        return np.asarray(self.sensing.forward(np.moveaxis(np.atleast_3d(image), -1, 0)).T, float)

    def residuals(self, image: Floats) -> Floats:
        """What a picture leaves of each value, less any coloured noise that earlier values foretell."""
        left = self.values - self.predicted(image)
        if self.coloured is None:
            return left
        return (self.coloured.whitened((left + self.coloured.removed).T) * self.coloured.deviations).T

    def mixed(self, mixtures: Floats) -> Self:
        """The measurements whose channels are `mixtures` of these, shaped (channels, mixtures)."""
        sigma, drawn = self.noise, self.noise_samples
        if sigma is not None:
            sigma = np.sqrt(np.square(sigma) @ np.square(mixtures))
        if sigma is not None and drawn is not None:
            together = np.square(drawn @ mixtures).sum(axis=0)
            apart = np.square(drawn).sum(axis=0) @ mixtures**2
            common = together > apart * (1 + 4 * np.sqrt(2 / len(drawn)))
            sigma *= np.sqrt(np.divide(together, apart, out=np.ones_like(apart), where=common))
        return replace(
            self,
            values=self.values @ mixtures,
            noise=sigma,
            noise_samples=None,
            noise_law=None,
            coloured=self.coloured and replace(self.coloured, removed=self.coloured.removed @ mixtures),
            witnesses=self.witnesses and self.witnesses.mixed(mixtures),
        )

    def negated(self) -> Self:
        """As a detector of the opposite sign would have read."""
        law = None if self.noise_law is None else self.noise_law * [[1], [-1]]
        coloured = self.coloured and replace(self.coloured, removed=-self.coloured.removed)
        witnesses = self.witnesses and self.witnesses.negated()
        return replace(self, values=-self.values, noise_law=law, coloured=coloured, witnesses=witnesses)

    def through(self, psf: Floats | None) -> Self:
        """The same readings, taken to be of a scene behind this blur."""
        if psf is None and self.psf is None:
            return self
        return replace(self, psf=psf, witnesses=self.witnesses and self.witnesses.through(psf))

    def reading(self, values: Floats) -> Self:
        """The same patterns with other `values`, of whose noise nothing is known."""
        return replace(
            self, values=values, noise=None, noise_samples=None, noise_law=None, coloured=None, witnesses=None
        )

    def each(self, answer: Callable[[Patterns], Any]) -> NDArray[Any]:
        return answers(self.patterns, answer)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, kept: NDArray[np.bool_]) -> Self:
        """The measurements that a boolean mask picks."""
        rows: dict[str, Any] = {
            name: getattr(self, name) for name in ("values", "trends", "noise", "coloured")
        }
        rows = {name: array[kept] for name, array in rows.items() if array is not None}
        return replace(self, patterns=picked(self.patterns, kept), **rows)

    def __getstate__(self) -> dict[str, Any]:
        """The fields without the caches, which cannot be pickled."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def __repr__(self) -> str:
        return "<Measurements: {} values in {} channel(s) of {}x{} pixels>".format(
            *self.values.shape, *self.shape
        )
