"""Recognising regions and complements among other programs' patterns."""

import numpy as np

from spc.core.patterns import Bits, Coding, Patterns, merge
from spc.files.importing.frames import Frames
from spc.plans.shortest import as_boxes


def as_regions(frames: Frames, coding: Coding) -> Patterns | None:
    """Patterns that are +-level on boxes of one size and zero elsewhere, as column projections are."""
    parts: list[Bits] = []
    for chunk in frames:
        weighed = chunk != 0
        regions = as_boxes(weighed, coding)
        size = parts[0].size if parts else tuple(regions.boxes[0, 2:].tolist())
        if (regions.boxes[:, 2:] != size).any() or not np.array_equal(regions.lit(), weighed):
            return None
        bits = np.packbits(chunk[weighed].reshape(len(chunk), size[0] * size[1]) > 0, axis=1)
        parts.append(Bits(frames.shape, size, regions.boxes[:, :2].copy(), bits, coding=coding))
    return merge(parts)[0]


def without_complements(stack: Bits) -> Bits:
    """Where a file of pairs lists each mask and then its complement, the masks alone."""
    masks, complements = stack.bits[0::2], stack.bits[1::2]
    all_on = np.packbits(np.ones(stack.size[0] * stack.size[1], bool))
    listed = len(masks) == len(complements) and all(
        map(np.array_equal, masks, (each ^ all_on for each in complements))
    )
    return stack[0::2] if listed else stack
