"""A few pairs whose sums would be equal on a perfect bench. They show edge loss and the detector's curve."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.patterns import Boxes, HadamardRows
from spc.core.recording import Block
from spc.operators.hadamard import next_power_of_two

_PROVEN = 4.0
"""In standard errors."""


def of_edges(shape: Shape) -> HadamardRows:
    """Four quadrants, which have hardly any borders, and then a checkerboard, which has nothing else."""
    height, width = map(next_power_of_two, shape)
    quadrants, checkerboard = height // 2 * width + width // 2, width * (height > 1) + (width > 1)
    return HadamardRows(shape, "grid", 0, np.array([quadrants, checkerboard], np.uint32), coding="pair")


def of_curve(shape: Shape) -> tuple[Block, Block]:
    """The whole frame and none of it; then its left half, none, and the two parts of that half.

    Pairs on the whole frame fix only what is even about half light in the detector's curve.
    """
    height, width = shape
    top, left = height // 2, -(-width // 2)
    parts = [(0, 0, height, left), (0, 0, 0, 0), (0, 0, top, left), (top, 0, height - top, left)]
    whole = Boxes(shape, np.array([(0, 0, height, width)], np.int32), coding="pair")
    return Block(whole, "probe"), Block(Boxes(shape, np.array(parts, np.int32)), "parts")


class Impression(NamedTuple):
    """What a half-lit mask reads, the least variance of that, and the share that a checkerboard loses."""

    level: float
    noise: float
    edge_loss: float


def impression(light: NDArray[np.float64], flashes: Boxes, flashed: NDArray[np.float64]) -> Impression:
    """From the `light` of the pairs `of_edges`, and what a lag probe read before them."""
    areas = flashes.energy()
    dark, noise = np.median(flashed[areas == 0]), flashed[areas == 0].var()
    coarse, fine = (light - dark).reshape(2, 2).sum(axis=1)
    # Noise may grow with the light, as far as the repeats of each flash allow.
    lit = [flashed[areas == area].var() * np.prod(flashes.shape) / area for area in np.unique(areas)[1:]]
    is_proven = abs(coarse - fine) > _PROVEN * 2 * np.sqrt(max(noise, np.mean(lit))) + 1e-9 * abs(coarse)
    loss = np.clip((coarse - fine) / coarse, 0, 1) if is_proven and coarse else 0.0
    return Impression(float(coarse / 2), float(noise), float(loss))
