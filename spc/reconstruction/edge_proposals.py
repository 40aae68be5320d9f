"""Cheap tests that propose an edge or outlines. They decide only what is worth entering in the contest."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from spc.core.evidence import FEWEST_READINGS
from spc.core.measurements import Measurements
from spc.core.result import MOST_MISFIT, Result
from spc.decoders.contest import Candidate, one_fold
from spc.decoders.edges.samples import MOST_RESPONSES, orientation

if TYPE_CHECKING:
    from spc.decoders.edges.boundary import AlongColumns
    from spc.decoders.edges.real import Explained
    from spc.decoders.edges.segmentation import Segmentation

_DECISIVE = 60.0
"""The log Bayes factor against a photograph beyond which an edge is evident."""
_PLENTY = 1 << 16
_SMALLEST_SIDE, _MOST_WEIGHTS = 12, 1 << 31
_QUICK_RESPONSES = MOST_RESPONSES // 16
"""A larger fit takes longer than the general decoder that it might save."""
_LEAST_CONTRAST = 0.1
_TWO_LEVELS = 0.004
"""The mean square beyond two shaded levels, in contrasts, under which a picture has outlines."""


class Edges:
    """The two-region accounts of one set of measurements. Each is worked out once, when first needed.

    Each loads its own compiled kernels, so nothing is imported before that.
    """

    def __init__(self, measurements: Measurements) -> None:
        self._measurements = measurements
        self._within_columns = orientation(measurements) is not None
        self._segmentation: Segmentation | None = None

    def evident(self) -> Result | None:
        """An edge that beats a Gaussian photograph by more than any general decoder does."""
        if self._within_columns:
            edge = self._along_columns
            fits = (edge.result.misfit or 0) <= MOST_MISFIT
            needed = _DECISIVE if edge.steps.fit.model.contrast else -1
            return edge.result if fits and (_is_aimed(edge) or self._support > needed) else None
        if (first := self._at_first_sight) is None:
            return None
        from spc.decoders.edges import real

        return first.result() if real.is_decisive(first) and _has_contrast(first) else None

    def challengers(self, plain: Candidate) -> Iterator[Candidate]:
        """The likeliest first. The `plain` picture is a start for the scene model."""
        fits = self._within_columns and (self._along_columns.result.misfit or 0) <= MOST_MISFIT
        if fits and (self._support > 0 or not self._along_columns.steps.fit.model.contrast):
            yield Candidate(self._along_columns.result, self._without_held(plain))
        if not self._is_affordable:
            return
        found = [each for each in (self._at_first_sight, self._from_picture(plain)) if each is not None]
        for explained in sorted(found, key=lambda each: -each.log_evidence(np.ones(1))):
            if explained.log_bayes_factor > 0 and _has_contrast(explained):
                yield explained.entered()

    def annotated(self, plain: Result) -> Result:
        """A picture without a boundary, with its outlines if it has two levels, and with why it has none."""
        if (found := self._segmentation) is not None and found.rest < _TWO_LEVELS and not plain.outlines:
            from spc.decoders.edges import curves

            lines = tuple(np.vstack([line, line[:closed]]) for line, closed in curves.traced(found.cover))
            plain = replace(plain, outlines=lines)
        if not self._within_columns:
            return plain
        ratio = self._along_columns.result.misfit or 0.0
        reason = f"(misfit {ratio:.1f})" if ratio > MOST_MISFIT else "as far as the readings tell"
        note = f"The scene is not two regions {reason}, so it was decoded with {plain.method}."
        return replace(plain, misfit=plain.misfit or ratio, notes=(note, *plain.notes))

    @cached_property
    def _along_columns(self) -> "AlongColumns":
        from spc.decoders.edges import boundary

        return boundary.along_columns(self._measurements)

    @cached_property
    def _support(self) -> float:
        """The log Bayes factor of that edge against a photograph. Of very many readings, a sample will do."""
        from spc.decoders.edges import rival, steps

        edge, count = self._along_columns, len(self._measurements)
        whole = edge.steps
        if count > _PLENTY:
            whole = steps.decoded(
                self._measurements[np.random.default_rng(0).random(count) < _PLENTY / 2 / count]
            )
        return rival.log_bayes_factor(whole) + edge.gain

    def _without_held(self, plain: Candidate) -> np.ndarray:
        """The residuals of an edge that is found without the readings that the plain picture went without."""
        from spc.decoders.edges import boundary

        measurements = self._measurements
        held = one_fold(plain.residuals)
        image = boundary.along_columns(measurements[~held]).result.image
        residuals, nuisance = measurements.residuals(image), measurements.nuisance
        residuals -= nuisance @ np.linalg.lstsq(nuisance[~held], residuals[~held])[0]
        return np.where(held, residuals.T, np.nan)

    @cached_property
    def _is_affordable(self) -> bool:
        (height, width), count = self._measurements.shape, len(self._measurements)
        # The cheapest fit takes on one side of the frame.
        small = count * min(height, width) <= MOST_RESPONSES and count * height * width <= _MOST_WEIGHTS
        return small and count >= 2 * FEWEST_READINGS and min(height, width) >= _SMALLEST_SIDE

    @cached_property
    def _at_first_sight(self) -> "Explained | None":
        if self._within_columns or not self._is_affordable:
            return None
        from spc.decoders.edges import first_sight

        measurements = self._measurements
        has_boxes = first_sight.has_boxes(measurements)
        promise = None if has_boxes else first_sight.promise(measurements, in_haste=True)
        if not (has_boxes or promise):
            return None
        from spc.decoders.edges import real

        if promise is None:
            return real.at_first_sight(measurements)
        return real.as_promised(measurements, promise, most=_QUICK_RESPONSES)

    def _from_picture(self, plain: Candidate) -> "Explained | None":
        """None unless what the picture has beyond two levels may be no more than its own error."""
        from spc.decoders.edges import segmentation

        self._segmentation = found = segmentation.segmented(plain.result.image)
        held = np.isfinite(plain.residuals).all(axis=0) & (self._measurements.energy > 0)
        if found is None or not held.any():
            return None
        error = float(np.mean((found.mix @ plain.residuals[:, held]) ** 2 / self._measurements.energy[held]))
        if found.rest > min(error, _TWO_LEVELS) + _TWO_LEVELS:
            return None
        from spc.decoders.edges import real

        if not real.is_affordable(self._measurements, found):
            return None
        return real.from_picture(self._measurements, found, goal=error)


def _has_contrast(explained: "Explained") -> bool:
    """Shading alone explains a bare beam, and any edge that is left over in it has next to no height."""
    scene = explained.fitted.scene
    heights = np.abs(scene.contrast.flat[scene.rim.pixels])
    return bool(heights.max(initial=0) > _LEAST_CONTRAST * np.ptp(scene.picture))


def _is_aimed(edge: "AlongColumns") -> bool:
    """Whether most boxes were put on the edge, as an adaptive plan's are.

    Any grey picture predicts those, so there the edge's test is the tiles with which such a plan looks at the
    rest of the frame, and those are in the misfit.
    """
    samples = edge.steps.fit.problem.samples
    by_chance = np.mean(samples.runs.length) / samples.shape[0]
    return bool(samples.unpaired.all() and np.mean(edge.steps.above.touching) > 1 / 3 > by_chance)
