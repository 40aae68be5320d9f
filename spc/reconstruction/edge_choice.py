"""Whether a scene is an edge or a general picture: the edge must explain the same readings better."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from spc.core.measurements import Measurements
from spc.core.result import Result
from spc.decoders.edges import boundary, rival
from spc.decoders.edges.fitting import Decoded
from spc.decoders.edges.misfit import LIMIT
from spc.decoders.edges.refinements import CONVINCING

_DECISIVE = 60.0
"""The log Bayes factor over a photograph beyond which a general decoder need not be tried."""
_CLEARLY_BETTER = 0.7
"""A general picture wins if its held-out error is under this share of the edge's residual."""


def along_columns(measurements: Measurements, general: Callable[[Measurements], Result]) -> Result:
    edge = boundary.decoded(measurements)
    ratio = edge.result.misfit or 0.0
    if ratio > LIMIT:
        return _instead(edge.result, general(measurements), f"is not two regions (misfit {ratio:.1f})")
    support = rival.log_bayes_factor(edge)
    if support > _DECISIVE or (not edge.fit.model.contrast and support > -CONVINCING):
        return edge.result
    picture = general(measurements)
    predicts_better = picture.fit is not None and 1 - picture.fit < _CLEARLY_BETTER * _unexplained(edge)
    if support > CONVINCING and ratio < (1 + LIMIT) / 2 and not predicts_better:
        return edge.result
    return _instead(edge.result, picture, "is not two regions as far as the readings tell")


def _unexplained(edge: Decoded) -> float:
    """The share of the readings' variance that the edge leaves, with patterns scaled to unit norm."""
    problem, model = edge.fit.problem, edge.fit.model
    weights = (problem.precision(model, edge.above) > 0) / np.maximum(problem.samples.runs.mirrors, 1)
    left = weights @ problem.residual(model, edge.above.mean) ** 2
    return float(left / (weights @ problem.uniform(problem.signal)[1] ** 2 + 1e-300))


def _instead(edge: Result, picture: Result, reason: str) -> Result:
    note = f"The scene {reason}, so it was decoded with {picture.method}."
    return replace(picture, misfit=edge.misfit, notes=(note, *picture.notes))
