"""Crops of photographs at several scales, and drawn lab targets."""

import random
from pathlib import Path

import cv2
import numpy as np

_DRAWN_SHARE, _ALIGNED_SHARE = 0.14, 0.1
_LETTERS = list("ABCDEFGHKLMNOPRSTUXZ0123456789aegs")


def drawn(rng, side=256):
    """What labs put on the bench: letters, bars, discs and edges, somewhat blurred and unevenly lit."""
    binary = rng.random() < 0.5

    def level():
        return int(255 * (rng.integers(2) if binary else rng.random()))

    def point():
        return tuple(int(v) for v in rng.integers(0, 2 * side, 2))

    canvas = np.full((2 * side, 2 * side), level(), np.uint8)
    for _ in range(rng.integers(4, 60)):
        kind, size, ink = rng.integers(6), int(np.exp(rng.uniform(1.5, 5.3))), level()
        x, y = point()
        if kind == 0:
            axes = size, int(size * rng.uniform(0.5, 1))
            cv2.ellipse(canvas, (x, y), axes, rng.uniform(0, 180), 0, 360, ink, -1)
        elif kind == 1:
            cv2.fillPoly(
                canvas, [np.int32((x, y) + 2 * size * rng.normal(size=(rng.integers(3, 7), 2)))], ink
            )
        elif kind == 2:
            text = "".join(rng.choice(_LETTERS, rng.integers(1, 6)))
            cv2.putText(canvas, text, (x, y), int(rng.integers(5)), 0.8 + size / 25, ink, 2 + size // 12)
        elif kind == 3:
            w = 2 + size // 6
            for k in range(3):
                cv2.rectangle(canvas, (x + 2 * k * w, y), (x + (2 * k + 1) * w, y + 5 * w), ink, -1)
        elif kind == 4:
            cv2.line(canvas, (x, y), point(), ink, 1 + size // 20)
        else:
            cv2.rectangle(canvas, (x, y), (x + size, y + int(size * rng.uniform(0.3, 3))), ink, -1)
    shrink = cv2.INTER_NEAREST if rng.random() < 0.3 else cv2.INTER_AREA
    image = cv2.resize(canvas.astype(np.float32) / 255, (side, side), interpolation=shrink)
    if rng.random() < 0.5:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 2.5))
    if rng.random() < 0.5:
        light = rng.uniform(0.4, 1, (3, 3)).astype(np.float32)
        image *= cv2.resize(light, (side, side), interpolation=cv2.INTER_CUBIC)
    return image.clip(0, 1)


def aligned(rng, side):
    """Targets as simulations draw them: blocks, gratings and checks, whose edges lie between pixels."""
    image, cell = np.full((side, side), rng.integers(2), np.float32), rng.choice([1, 1, 2, 4, 8])
    for shape in range(rng.geometric(0.3)):
        top, left = cell * rng.integers(-side // 4 // cell, side // cell, 2).clip(0)
        height, width = cell * np.exp(rng.uniform(0, np.log(2 * side / cell), 2)).astype(int)
        block = image if shape == 0 and rng.random() < 0.4 else image[top : top + height, left : left + width]
        stripes = np.indices(block.shape) // rng.choice([2, 2, 3, 4, 4, 5, 6, 7, 8, 12, 16])
        ruled = block is image or rng.random() < 0.25
        where = (stripes[0], stripes[1], stripes.sum(0))[rng.integers(3)] % 2 == 0 if ruled else ...
        block[where] = 1 - block[where] if rng.random() < 0.7 else rng.random()
    return image


class Crops:
    def __init__(self, folder):
        self.photos = [cv2.imread(str(file), cv2.IMREAD_GRAYSCALE) for file in sorted(Path(folder).iterdir())]

    def one(self, side):
        """None if it is nearly blank, and so would teach nothing."""
        kind, rng = random.random(), np.random.default_rng(random.getrandbits(63))
        if kind < _ALIGNED_SHARE:
            whole, span = aligned(rng, side), side
        elif kind < _ALIGNED_SHARE + _DRAWN_SHARE:
            whole, span = drawn(rng), side
        else:
            whole = random.choice(self.photos)
            span = min(int(side * 4 ** random.random()), *whole.shape)
        top, left = (random.randint(0, length - span) for length in whole.shape)
        crop = whole[top : top + span, left : left + span] / np.float32(255 if whole.dtype == np.uint8 else 1)
        crop = cv2.resize(crop, (side, side), interpolation=cv2.INTER_AREA)
        if random.random() < (0.25 if kind < _ALIGNED_SHARE else 0.6):  # Few lenses are sharp to the pixel.
            crop = cv2.GaussianBlur(crop, (0, 0), random.uniform(0.3, 0.9))
        return np.rot90(crop[:: random.choice([1, -1])], random.randrange(4)) if crop.std() > 0.04 else None
