"""From the pixels that have each of two levels to the curves of a scene."""

from itertools import product

import numpy as np
from scipy.ndimage import gaussian_filter

from spc.decoders.edges.curves import Curves
from spc.decoders.edges.samples import Floats
from spc.decoders.edges.scene import Scene
from spc.decoders.edges.segmentation import FIRST_SPREAD, Segmentation
from spc.decoders.edges.shading import POWERS, beam_light

_FIRST_STRAY = 0.25
"""The share of the smaller region that may be on the wrong side of a fragment in a rough picture."""


def first_scene(found: Segmentation) -> Scene | None:
    """None if there is no edge."""
    size = np.sqrt(found.cover.size)
    levels = np.outer(found.levels, np.eye(len(POWERS))[0])
    return outlined(
        gaussian_filter(found.cover, size / 200),
        levels,
        found.beam,
        size / 32,
        FIRST_SPREAD * size,
        _FIRST_STRAY,
    )


def outlined(
    cover: Floats, levels: Floats, beam: Floats, smoothing: float, spread: float, stray: float
) -> Scene | None:
    """The scene in which the first of `levels` has this cover: a fragment, or else outlines.

    A fragment may leave out a share `stray` of the smaller region, counted by how well it is lit.
    """
    options, light = [], beam_light(2 * beam, (len(cover), len(cover.T)))
    for vertical, order in product((False, True), (1, -1)):
        first = (cover.T > 0.5 if vertical else cover > 0.5) == (order > 0)
        weights = light.T if vertical else light
        agreement = np.cumsum(np.pad((2 * first - 1) * weights, ((1, 0), (0, 0))), axis=0)
        wrong, heights = np.sum(first * weights) - agreement.max(axis=0).sum(), agreement.argmax(axis=0)
        if wrong <= stray * min(np.sum(first * weights), np.sum(~first * weights)):
            options.append((wrong / 4 + np.abs(np.diff(heights)).sum(), vertical, order, 1.0 * heights))
    curves: Curves | None
    if options:
        _, vertical, order, heights = min(options, key=lambda option: option[0])
        curves = Curves.fragment((cover.shape[0], cover.shape[1]), heights, vertical)
    elif (curves := Curves.around(cover, smoothing, spread)) is None:
        return None
    else:
        order, heights = 1, np.zeros(len(curves.points))
    return Scene(
        curves, heights, np.full(len(heights), max(spread, 1) ** 2), levels[::order], beam, np.zeros(2)
    )
