"""The scene model: curves at sub-pixel heights, a blur across them, and a shaded level on either side.

    picture = beam * (bottom + (top - bottom) * step((height - depth) / blur))

Each level is a polynomial, and the beam the exponential of a quadratic. A picture is rendered as its mean
over the posterior of the heights, which keeps it smooth in them however sharp the edge is.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from spc.decoders.edges.curves import Curves
from spc.decoders.edges.samples import Floats, Indices
from spc.decoders.edges.shading import beam_light, surface

PIXEL = 1 / 12
"""The variance that a pixel's own width adds to an edge's."""


class Rim(NamedTuple):
    """The pixels that an edge may cross, their nodes, and their cover with its first three derivatives."""

    pixels: Indices
    nodes: Indices
    cover: Floats


@dataclass(frozen=True, eq=False)
class Scene:
    """heights, variances:  the posterior of each node.
    levels:              the terms of the top and the bottom level, shaped (2, terms).
    blur:                the variance of the blur across the edge, and how much more the slope adds than it
                         would to a round blur.
    hard:                each pixel has the level at its centre, as on a screen, and not its mean.
    """

    curves: Curves
    heights: Floats
    variances: Floats
    levels: Floats
    beam: Floats
    blur: Floats
    hard: bool = False

    @cached_property
    def stretch(self) -> Floats:
        """The derivatives of each node's blur, along its normal, by the two terms of `blur`."""
        squares = self.curves.slopes(self.heights) ** 2
        return np.stack([1 + squares, squares - squares.mean()])

    @cached_property
    def widths(self) -> Floats:
        """The variance of the edge at each node, with that of a pixel."""
        return PIXEL * self._aperture**2 + np.maximum(self.blur @ self.stretch, 0)

    @property
    def _aperture(self) -> float:
        return 0.01 if self.hard else 1.0

    @cached_property
    def rim(self) -> Rim:
        aperture = self._aperture
        spread = np.sqrt(self.widths - PIXEL * aperture**2 + self.variances + 1e-5)
        pixels = np.flatnonzero(np.abs(self.inset) < (0.6 + 3.8 * spread)[self.curves.node])
        nodes = self.curves.node[pixels]
        spread = spread[nodes]
        ends = (self.inset[pixels] + np.array([[aperture], [-aperture]]) / 2) / spread
        share, density = ndtr(ends), np.exp(-(ends**2) / 2) / np.sqrt(2 * np.pi)
        terms = np.array(
            [(ends * share + density) * spread, share, density / spread, -ends * density / spread**2]
        )
        return Rim(pixels, nodes, (terms[:, 0] - terms[:, 1]) / aperture)

    @cached_property
    def inset(self) -> Floats:
        """How far each pixel's centre lies inside the top region."""
        return self.heights[self.curves.node] - self.curves.depth

    @cached_property
    def cover(self) -> Floats:
        cover = (self.inset > 0).astype(np.float64)
        cover[self.rim.pixels] = self.rim.cover[0]
        return cover.reshape(self.curves.shape)

    @cached_property
    def light(self) -> Floats:
        return beam_light(self.beam, self.curves.shape)

    @cached_property
    def contrast(self) -> Floats:
        return self.light * surface(self.levels[0] - self.levels[1], self.curves.shape)

    @cached_property
    def picture(self) -> Floats:
        return self.light * surface(self.levels[1], self.curves.shape) + self.contrast * self.cover
