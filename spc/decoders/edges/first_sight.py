"""Whether readings promise two levels, before any picture is decoded or the scene model is loaded."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spc.core.evidence import FEWEST_READINGS
from spc.core.measurements import Measurements
from spc.decoders.edges.rival import Photograph
from spc.decoders.edges.segmentation import Segmentation, segmented

PLENTY = 1 / 8
"""Readings for each pixel."""
_PROMISING = 0.82
"""The share of a photograph's held-out error, beyond the noise, that sharpening it must reach."""
_SHARPENINGS = 4


class Promise(NamedTuple):
    """Two levels in a rough picture, the held-out error that a fit of them should reach, and its rival."""

    found: Segmentation
    goal: float
    photograph: Photograph


def has_boxes(measurements: Measurements) -> bool:
    """Whether there are enough boxes among the patterns for whole steps to be the start."""
    return FEWEST_READINGS <= measurements.each(lambda stack: stack.solid).sum() < len(measurements)


def promise(measurements: Measurements, in_haste: bool) -> Promise | None:
    """From a photograph's mean. None unless that is promising or, `in_haste`, unless it may be decisive."""
    # With plenty of readings, an edge is decisive only if it leaves little but the noise that was measured.
    is_plenty = in_haste and len(measurements) > np.prod(measurements.shape) * PLENTY
    if is_plenty and measurements.noise is None:
        return None
    photograph = Photograph(measurements)
    if (mix := photograph.mix()) is None:
        return None
    picture, first = photograph.corrected(mix, np.zeros(measurements.shape))
    noise = min(photograph.noise(mix), first / 2)
    # Sharpened to two levels, an edge's picture predicts better at every turn. A photograph's does not.
    for turn in range(_SHARPENINGS):
        if (found := segmented(picture)) is None:
            return None
        picture, error = photograph.corrected(mix, found.sharpened() / found.mix)
        if turn and error - noise > _PROMISING * (first - noise):
            return None
    if (found := segmented(picture)) is None:
        return None
    goal = min((first + noise) / 2, 2 * noise if is_plenty else np.inf) * found.mix.item() ** 2
    return Promise(replace(found, mix=mix * found.mix), goal, photograph)
