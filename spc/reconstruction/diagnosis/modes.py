"""What patterns would read from the smoothest pictures: the terms of a quick linear model of any scene."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.patterns import Bits, Grey, HadamardRows, Patterns
from spc.reconstruction.diagnosis.robust import Flags, Floats, Indices, quantile

FEWEST_PATTERNS = 24

_CHUNK_PIXELS = 1 << 18
_TELLING_MODES, _MOST_MODES = 16, 1100


def telling_responses(stack: Patterns, most: int) -> Floats | None:
    """The `responses`, unless the patterns are such that a fit would prove nothing."""
    scrambled = isinstance(stack, HadamardRows) and stack.layout == "scrambled"
    if len(stack) < FEWEST_PATTERNS or not (scrambled or isinstance(stack, Bits | Grey)):
        return None
    table = responses(stack, most)
    return table if _are_random(table) else None


def finest_responses(stack: Patterns) -> Floats:
    """As many `responses` as the patterns can fit. Repeats of a pattern vouch for no further detail."""
    table = responses(stack, _MOST_MODES)
    return table[:, : max(_useful(distinct(table), stack.shape[0] * stack.shape[1]), 1)]


def distinct(table: Floats) -> int:
    """The number of different patterns. A mask's complement tells nothing new."""
    coarse = np.abs(table[:, 1:_TELLING_MODES])
    return len(np.unique((coarse / coarse.max(initial=1e-100)).round(3), axis=0))


def _useful(patterns: int, pixels: int) -> int:
    """A picture for each pixel if patterns abound, or else one for every two patterns."""
    return pixels if patterns >= 1.2 * pixels + FEWEST_PATTERNS else min(patterns // 2, pixels)


def _count(stack: Patterns, most: int) -> int:
    pixels = stack.shape[0] * stack.shape[1]
    affordable = int((3e9 / len(stack)) ** 0.5)
    if isinstance(stack, HadamardRows):
        affordable = min(affordable, (1 << 25) // pixels)
    return min(_useful(len(stack), pixels), most, max(affordable, _TELLING_MODES))


def responses(stack: Patterns, most: int) -> Floats:
    """Each pattern's value for at `most` so many of the smoothest cosine pictures, the uniform one first."""
    count = _count(stack, most)
    down, across, rows, columns = _cosines(stack.shape, count)
    if isinstance(stack, HadamardRows):
        from spc.operators.sensing import Sensing

        sensing = Sensing([stack])
        pictures = (np.outer(down[:, u], across[:, v])[None] for u, v in zip(rows, columns, strict=True))
        return np.concatenate([sensing.forward(picture) for picture in pictures], dtype=float).T
    assert isinstance(stack, Bits | Grey)
    height, width = stack.size if isinstance(stack, Bits) else stack.shape
    tops, lefts = stack.origins.T if isinstance(stack, Bits) else np.zeros((2, len(stack)), int)
    table, step = np.empty((len(stack), count)), max(_CHUNK_PIXELS // (height * width), 1)
    for top in set(tops.tolist()):
        level = np.flatnonzero(tops == top)
        for first in range(0, len(level), step):
            chosen = level[first : first + step]
            weights, vertical = _weights(stack[chosen]), down[top : top + height]
            strips = (weights[:, :, 0] @ vertical)[:, :, None] if width == 1 else vertical.T @ weights
            horizontal = across if width == len(across) else across[lefts[chosen, None] + np.arange(width)]
            table[chosen] = (strips @ horizontal)[:, rows, columns]
    return table


def _weights(stack: Bits | Grey) -> NDArray[np.floating]:
    if isinstance(stack, Grey):
        return stack.weights.reshape(-1, *stack.shape)
    lit = stack.patches().view(np.int8)
    return (lit if stack.coding == "mask" else lit + lit - 1).astype(np.float32)


@lru_cache(maxsize=8)
def _cosines(shape: Shape, count: int) -> tuple[NDArray[np.float32], NDArray[np.float32], Indices, Indices]:
    """Cosines down and across the frame, and which two of them make each picture."""
    vertical, horizontal = (np.arange(min(size, count)) / size for size in shape)
    order = np.argsort(np.add.outer(vertical**2, horizontal**2), axis=None, kind="stable")[:count]
    rows, columns = np.divmod(order, len(horizontal))
    down, across = (
        np.cos(np.pi / size * np.outer(np.arange(size) + 0.5, np.arange(used.max() + 1))).astype(np.float32)
        for size, used in zip(shape, (rows, columns), strict=True)
    )
    return down, across, rows, columns


def _are_random(table: Floats) -> bool:
    """Whether patterns with these responses are alike in strength and unlike their neighbours.

    Only then is a fit evidence. With an ordered basis or a scan, moved readings make a fair picture too.
    """
    detail = table[:, 1:_TELLING_MODES] - table[:, 1:_TELLING_MODES].mean(axis=0)
    strength = np.sort(np.vecdot(detail, detail))
    total = strength.sum()
    return bool(
        strength[-len(table) // 10 :].sum() < total / 2 and np.vdot(detail[1:], detail[:-1]) < 0.3 * total
    )


def stay_alike(table: Floats) -> bool:
    """Whether late patterns are as coarse as early ones, so that one model must suit them equally."""
    early, late = (part[:, 1:_TELLING_MODES].var(axis=0).sum() for part in np.array_split(table, 3)[::2])
    return bool(early / 2 < late < 2 * early)


def ordinary(table: Floats) -> Flags:
    """All but the odd pattern, such as all on or all off, that no others can vouch for."""
    centred = table[:, :_TELLING_MODES] - table[:, :_TELLING_MODES].mean(axis=0)
    strength = np.vecdot(centred, centred)
    return strength <= 10 * quantile(strength)


def cover_frame(stack: Patterns) -> bool:
    """Patterns on parts of the frame meet unlike detail, so a smooth model errs unevenly on them."""
    return not isinstance(stack, Bits) or stack.size == stack.shape


def are_dense(stack: Patterns) -> bool:
    """Whether patterns weigh many pixels alike, so that detail which a model lacks acts as noise."""
    weights = stack[len(stack) // 2 :][:4].matrix().astype(float)
    squares = np.square(weights - weights.mean())
    return cover_frame(stack) and bool(np.mean(squares**2) < 4 * squares.mean() ** 2)


def are_balanced(stack: Patterns) -> bool:
    """Whether no pixel has about the same weight in all patterns, and so could pass for an offset."""
    if not cover_frame(stack):
        return True
    weights = stack[:: max(len(stack) // 64, 1) | 1].matrix()
    return bool((np.abs(weights.mean(axis=0)) <= 0.9 * np.abs(weights).mean(axis=0)).all())
