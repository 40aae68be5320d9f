"""Recognising patterns that spc has a shorter form for, which faster or more exact decoders need."""

import numpy as np
from numpy.typing import NDArray

from spc.core.patterns import Bits, Boxes, Coding, HadamardRows, Patterns, merge
from spc.files.importing.frames import Frames

_CHUNK_PIXELS = 1 << 20


def shortest(stack: Bits) -> Patterns:
    """Whole-frame bits as Hadamard rows or as boxes where they are just that, or else unchanged."""
    step = max(_CHUNK_PIXELS // (stack.shape[0] * stack.shape[1]), 1)
    for guess in (_as_hadamard, _as_boxes) if stack.coding == "mask" else (_as_hadamard,):
        parts = []
        for first in range(0, len(stack), step):
            lit = stack[first : first + step].lit()
            part = guess(lit, stack.coding)
            if not np.array_equal(part.lit(), lit):
                break
            parts.append(part)
        else:
            return merge(parts)[0]
    return stack


def _as_hadamard(lit: NDArray[np.bool_], coding: Coding) -> Patterns:
    """In Sylvester's matrix, pixel 2**k of a row shows bit k of the row's number."""
    flat = lit.reshape(len(lit), -1)
    powers = 1 << np.arange((flat.shape[1] - 1).bit_length())
    return HadamardRows(
        lit.shape[1:], "flat", 0, (~flat[:, powers] @ powers).astype(np.uint32), coding=coding
    )


def _as_boxes(lit: NDArray[np.bool_], coding: Coding) -> Boxes:
    rows, columns = lit.any(axis=2), lit.any(axis=1)
    return Boxes.at(lit.shape[1:], rows.argmax(1), columns.argmax(1), rows.sum(1), columns.sum(1))


def as_regions(frames: Frames, coding: Coding) -> Patterns | None:
    """Patterns that are +-level on boxes of one size and zero elsewhere, as column projections are."""
    parts: list[Bits] = []
    for chunk in frames:
        weighed = chunk != 0
        regions = _as_boxes(weighed, coding)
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
