"""The eight ways in which optics can flip and turn a scene on its way to the mirrors."""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape

Orientation = Literal[
    "upright", "turned-left", "turned-half", "turned-right", "mirrored", "transposed", "flipped", "transverse"
]
"""Quarter turns anticlockwise; then the same four after swapping left and right."""

ORIENTATIONS: tuple[Orientation, ...] = get_args(Orientation)


def as_seen(scene: NDArray[Any], orientation: Orientation, axis: int = 0) -> NDArray[Any]:
    """The scene as it falls on the mirrors. Its rows run along `axis`, and its columns along the next."""
    mirrored, turns = divmod(ORIENTATIONS.index(orientation), 4)
    return np.rot90(np.flip(scene, axis + 1) if mirrored else scene, turns, (axis, axis + 1))


def upright(image: NDArray[Any], orientation: Orientation, axis: int = 0) -> NDArray[Any]:
    """Undo `as_seen`."""
    mirrored, turns = divmod(ORIENTATIONS.index(orientation), 4)
    turned = np.rot90(image, -turns, (axis, axis + 1))
    return np.flip(turned, axis + 1) if mirrored else turned


def undone(orientation: Orientation) -> Orientation:
    """The inverse. Only the quarter turns are not their own."""
    mirrored, turns = divmod(ORIENTATIONS.index(orientation), 4)
    return orientation if mirrored else ORIENTATIONS[-turns % 4]


def upright_boxes(boxes: NDArray[np.int32], shape: Shape, orientation: Orientation) -> NDArray[np.int32]:
    """Where rows of (top, left, height, width) on mirrors of this `shape` lie in the upright scene."""
    mirrored, turns = divmod(ORIENTATIONS.index(orientation), 4)
    (top, left, tall, wide), (height, width) = boxes.T, shape
    for _ in range(turns):
        top, left, tall, wide, height, width = left, height - top - tall, wide, tall, width, height
    turned = np.stack([top, width - left - wide if mirrored else left, tall, wide], axis=1)
    turned[tall * wide == 0, :2] = 0  # An empty box on the far border would lie outside the frame.
    return turned
