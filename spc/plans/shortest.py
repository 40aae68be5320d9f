"""Recognising masks that spc has a shorter form for, which faster or more exact decoders need."""

import numpy as np
from numpy.typing import NDArray

from spc.core.patterns import Bits, Boxes, Coding, HadamardRows, Patterns, merge

_CHUNK_PIXELS = 1 << 20


def shortest(stack: Bits) -> Patterns:
    """Whole-frame bits as Hadamard rows or as boxes where they are just that, or else unchanged."""
    step = max(_CHUNK_PIXELS // (stack.shape[0] * stack.shape[1]), 1)
    for guess in (_as_hadamard, as_boxes) if stack.coding == "mask" else (_as_hadamard,):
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


def as_boxes(lit: NDArray[np.bool_], coding: Coding) -> Boxes:
    rows, columns = lit.any(axis=2), lit.any(axis=1)
    return Boxes.at(lit.shape[1:], rows.argmax(1), columns.argmax(1), rows.sum(1), columns.sum(1))
