"""Whether a scene is an edge or a general picture: the edge must explain the same readings better."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from spc.core.measurements import Floats, Measurements
from spc.core.result import MOST_MISFIT, Result
from spc.decoders.edges.samples import MOST_RESPONSES, orientation
from spc.operators.sensing import Sensing

if TYPE_CHECKING:
    from spc.decoders.edges.boundary import AlongColumns
    from spc.decoders.edges.fitting import Decoded
    from spc.decoders.edges.real import Explained

General = Callable[[Measurements], Result]

_DECISIVE = 60.0
"""The log Bayes factor against a photograph beyond which a general decoder need not be tried."""
_FOR_SHADING = 30.0
"""The nats that a shaded edge must gain besides. With a beam to help, photographs get that far."""
_PLENTY = 1 << 16
_CLEARLY_BETTER = 0.7
"""One held-out error beats another beyond chance if it is under this share of it."""
_FEWEST_READINGS, _SMALLEST_SIDE, _MOST_WEIGHTS = 32, 12, 1 << 31
_OUTLINE_SUPPORT = 0.25
"""The nats for each reading by which outlines must beat a photograph. Those of photographs stay under it."""
_PLAIN, _NEARLY_PLAIN = 0.004, 0.02
"""Mean squares beyond two shaded levels, in contrasts, under which a picture has outlines, or may have."""
_COARSE = 8
"""As in the general decoders, a pattern that responds this much more than most is never held out."""


def decode(measurements: Measurements, general: General) -> Result:
    # Each branch loads its own compiled kernels, so none is imported before it is needed.
    if orientation(measurements) is None:
        return _across_columns(measurements, general)
    from spc.decoders.edges import boundary
    from spc.decoders.edges.refinements import CONVINCING

    edge = boundary.along_columns(measurements)
    if (ratio := edge.result.misfit or 0.0) > MOST_MISFIT:
        best = _or_its_edges(measurements, general(measurements))
        return best if best.boundary is not None else _instead(best, ratio, f"(misfit {ratio:.1f})")
    if _is_plain(edge) and _is_aimed(edge.steps):
        return edge.result
    support = _support(measurements, edge)
    if support > (_DECISIVE if edge.steps.fit.model.contrast else -CONVINCING / 2):
        return edge.result
    picture = general(measurements)
    predicts_better = picture.fit is not None and 1 - picture.fit < _CLEARLY_BETTER * _unexplained(edge.steps)
    if support > CONVINCING and _is_plain(edge) and not predicts_better:
        return edge.result
    return _instead(picture, ratio, "as far as the readings tell")


def _instead(best: Result, ratio: float, reason: str) -> Result:
    note = f"The scene is not two regions {reason}, so it was decoded with {best.method}."
    return replace(best, misfit=ratio if best.misfit is None else best.misfit, notes=(note, *best.notes))


def _support(measurements: Measurements, edge: "AlongColumns") -> float:
    """The log Bayes factor of the edge against a photograph. Of very many readings, a sample is enough."""
    from spc.decoders.edges import rival, steps

    whole = edge.steps
    if len(measurements) > _PLENTY:
        whole = steps.decoded(
            measurements[np.random.default_rng(0).random(len(measurements)) < _PLENTY / 2 / len(measurements)]
        )
    return rival.log_bayes_factor(whole) + edge.gain - _FOR_SHADING * edge.result.settings["shaded"]


def _may_have_edges(measurements: Measurements) -> bool:
    (height, width), count = measurements.shape, len(measurements)
    # The cheapest fit takes on one side of the frame.
    affordable = count * min(height, width) <= MOST_RESPONSES and count * height * width <= _MOST_WEIGHTS
    return affordable and count >= _FEWEST_READINGS and min(height, width) >= _SMALLEST_SIDE


def _across_columns(measurements: Measurements, general: General) -> Result:
    if not _may_have_edges(measurements):
        return general(measurements)
    from spc.decoders.edges import real

    first = real.at_first_sight(measurements)
    if first is not None and real.is_decisive(first) and (result := _if_it_fits(first)):
        return result
    return _or_its_edges(measurements, general(measurements), first)


def _or_its_edges(measurements: Measurements, picture: Result, first: "Explained | None" = None) -> Result:
    """The scene model, from this picture's edges or as it was at `first`, if it predicts better."""
    if not _may_have_edges(measurements):
        return picture
    from spc.decoders.edges import curves, real, segmentation

    def goal(mix: Floats) -> float:
        return np.inf if picture.fit is None else (1 - picture.fit) * _variance(measurements, mix)

    candidates = [first]
    if (found := segmentation.segmented(picture.image)) is not None and found.rest < _NEARLY_PLAIN:
        if found.rest < _PLAIN:
            outlines = tuple(np.vstack([line, line[:closed]]) for line, closed in curves.traced(found.cover))
            picture = replace(picture, outlines=outlines)
        # What the picture has beyond two levels is real unless it is less than the picture's own error.
        if found.rest < (error := goal(found.mix)) + _PLAIN / 8 and real.is_affordable(measurements, found):
            candidates.append(real.from_picture(measurements, found, goal=error))
    winners = [each for each in candidates if each is not None and _wins(each, goal(each.readings.mix))]
    winners.sort(key=lambda each: -each.log_evidence(np.ones(1)))
    return next(filter(None, map(_if_it_fits, winners)), picture)


def _if_it_fits(explained: "Explained") -> Result | None:
    return result if ((result := explained.result()).misfit or 0) <= MOST_MISFIT else None


def _variance(measurements: Measurements, mix: Floats) -> float:
    """That of the readings about a uniform scene's, of which a general decoder's `fit` is a share."""
    steps = np.random.default_rng(0).normal(size=(2, 3, max(measurements.shape))).cumsum(axis=2)
    probes = steps[0, :, : measurements.shape[0], None] * steps[1, :, None, : measurements.shape[1]]
    energy, sensing = (
        measurements.each(lambda stack: stack.energy()),
        Sensing(measurements.patterns, measurements.flat),
    )
    lit = energy > 0
    total, *responses = sensing.forward(np.vstack([np.ones_like(probes[:1]), probes]))[:, lit] / np.sqrt(
        energy[lit]
    )
    known = np.column_stack([total, measurements.nuisance[lit] / np.sqrt(energy[lit, None])])
    table = np.column_stack([(measurements.values @ mix)[lit] / np.sqrt(energy[lit]), *responses])
    table -= known @ np.linalg.lstsq(known, table)[0]
    strength = np.square(table[:, 1:]).sum(axis=1)
    return float(np.mean(table[strength <= _COARSE * np.median(strength), 0] ** 2))


def _wins(explained: "Explained", goal: float) -> bool:
    """Whether an edge's held-out error is clearly under `goal`, or near it with the evidence on its side."""
    from spc.decoders.edges.refinements import CONVINCING

    error, noise = explained.held_out_error, explained.measured_noise
    # The picture has had the readings that were held out, which leaves it less to guess the more there are.
    unseen = max(1 - len(explained.readings.signal) / explained.fitted.scene.cover.size, 0)
    goal = noise + unseen * max(goal - noise, 0) if goal < np.inf else noise
    support = explained.log_bayes_factor
    if explained.fitted.scene.curves.vertical is None:
        # An outline's reference has seen every reading, which flatters its held-out error.
        plain = support > max(5 * CONVINCING, _OUTLINE_SUPPORT * min(len(explained.readings.signal), 1024))
        most = noise + (goal - noise) / 4 if noise else goal / 2
        return plain and error < max(most, noise / _CLEARLY_BETTER**0.5)
    return error < _CLEARLY_BETTER * goal or (
        error < goal / _CLEARLY_BETTER**0.5 and support > 2 * CONVINCING
    )


def _is_plain(edge: "AlongColumns") -> bool:
    """Whether the misfit is well within its limit, and not because texture has been taken for noise."""
    from spc.decoders.edges.misfit import SHADING

    model = edge.steps.fit.model
    is_even = edge.gain > 0 or model.noise[2] <= (SHADING * model.contrast) ** 2
    return is_even and (edge.result.misfit or 0) < (1 + MOST_MISFIT) / 2


def _is_aimed(edge: "Decoded") -> bool:
    """Whether most boxes were put on the edge, as an adaptive plan's are.

    Any grey picture predicts those, so there the edge's test is the tiles with which such a plan looks at the
    rest of the frame, and those are in the misfit.
    """
    samples = edge.fit.problem.samples
    by_chance = np.mean(samples.runs.length) / samples.shape[0]
    return bool(samples.unpaired.all() and np.mean(edge.above.touching) > 1 / 3 > by_chance)


def _unexplained(edge: "Decoded") -> float:
    """The share of the readings' variance that the edge leaves, with patterns scaled to unit norm."""
    problem, model = edge.fit.problem, edge.fit.model
    weights = (problem.precision(model, edge.above) > 0) / np.maximum(problem.samples.runs.mirrors, 1)
    left = weights @ problem.residual(model, edge.above.mean) ** 2
    return float(left / (weights @ problem.uniform(problem.signal)[1] ** 2 + 1e-300))
