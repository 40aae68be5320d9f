"""Two levels that meet at edges, from any patterns.

Patterns within columns give whole steps by a search that cannot go astray, and the scene model refines those
if the readings call for it. With other patterns it starts from a rough picture.
"""

from dataclasses import dataclass, replace

import numpy as np

from spc.core.measurements import Measurements
from spc.core.result import MOST_MISFIT, Result
from spc.decoders.edges import fitting, steps, sums
from spc.decoders.edges.levels import checked_levels
from spc.decoders.edges.samples import MOST_RESPONSES, orientation
from spc.errors import InputError

_BROAD_PRIORS = 8.0
"""The nats that the scene model is forgiven, for levels and offset which the steps fit for nothing."""
_HOPELESS = 4.0
"""A misfit of whole steps beyond which no blur or shading is the cause."""


@dataclass(frozen=True, eq=False)
class AlongColumns:
    """The best result, the whole steps behind it, and the log Bayes factor by which it beats those."""

    result: Result
    steps: fitting.Decoded
    gain: float = 0.0


def decode(measurements: Measurements, levels: tuple[float, float] | None = None) -> Result:
    """`levels` are (top, bottom), and are estimated when left out."""
    if orientation(measurements) is not None:
        return along_columns(measurements, levels).result
    return replace(outlines(measurements, levels), method="boundary")


def outlines(measurements: Measurements, levels: tuple[float, float] | None = None) -> Result:
    """As `decode`, but it finds objects from patterns within columns too."""
    from spc.decoders.edges import real, segmentation
    from spc.decoders.imaging import tv

    levels = checked_levels(levels)
    if measurements.shape == (1, 1):
        raise InputError("A frame of one pixel has no edge.")
    first = real.at_first_sight(measurements, levels)
    if (
        first is not None
        and real.is_decisive(first)
        and ((result := first.result()).misfit or 0) <= MOST_MISFIT
    ):
        return result
    picture = tv.decode(measurements)
    found = segmentation.segmented(picture.image)
    second = None if found is None else real.from_picture(measurements, found, levels)
    if not (both := [each for each in (first, second) if each is not None]):
        return replace(picture, notes=(*fitting.notes(False, False, 0), *picture.notes))
    return max(both, key=lambda each: each.log_evidence(np.ones(1))).result()


def along_columns(measurements: Measurements, levels: tuple[float, float] | None = None) -> AlongColumns:
    whole = steps.decoded(measurements, levels)
    if not _calls_for_more(whole):
        return AlongColumns(whole.result, whole)
    from spc.decoders.edges import real

    explained = real.from_steps(measurements, whole)
    gain = explained.log_evidence(whole.fit.problem.mix) - whole.fit.evidence + _BROAD_PRIORS
    if gain > 0 and ((result := explained.result()).misfit or 0) <= max(
        MOST_MISFIT, whole.result.misfit or 0
    ):
        return AlongColumns(result, whole, gain)
    return AlongColumns(whole.result, whole)


def _calls_for_more(whole: fitting.Decoded) -> bool:
    """Whether the readings show, or could show, more than whole steps between two levels in a beam."""
    problem, model, above = whole.fit.problem, whole.fit.model, whole.above
    samples, ratio = problem.samples, whole.result.misfit or 0
    too_large = len(samples) * samples.shape[1] > MOST_RESPONSES
    if not model.contrast or too_large or ratio > _HOPELESS or len(samples) < 32:
        return False
    wide = np.average(samples.runs.width > 1, weights=above.touching + 1e-12) > 0.25
    if model.noise[-1] or wide or ratio > (1 + MOST_MISFIT) / 2:
        return True
    # Where most readings touch the step, a soft one shows only as more noise, or by its shape.
    residual, precision = problem.residual(model, above.mean), problem.precision(model, above)
    measured = problem.noise_terms[:, 3] + problem.least_noise[0]
    if (
        samples.noise is not None
        and not samples.unpaired.all()
        and np.mean((residual**2 / measured)[precision > 0]) > 1.1 + 8 / len(samples) ** 0.5
    ):
        return True
    cover = np.pad(whole.fit.cover, ((0, 0), (2, 2)), "edge")
    sharp, blurred = (
        sums.weight_above(samples, each).mean
        for each in (whole.fit.cover, (cover[:, :-4] + cover[:, 4:]) / 2)
    )
    change = model.contrast * (blurred - sharp)
    return bool(precision @ (residual * change) > 3.5 * np.sqrt(precision @ change**2))
