"""The light that masks pass from an image."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from spc.core.patterns import Atoms, Bits, Boxes, HadamardRows, Patterns
from spc.core.patterns.placed import Placed
from spc.operators import hadamard

_BITS_PER_PRODUCT = 1 << 17


class Projector:
    """Sums an image (height, width, channels) over lit mirrors, to the same bits however it is asked.

    The image is split into a coarse and a fine part, each on a grid so wide that every sum of its pixels is
    exact. Batch size, BLAS and the kind of pattern then cannot change the rounding.
    """

    def __init__(self, image: NDArray[np.float64]) -> None:
        headroom = 51 - (image.shape[0] * image.shape[1]).bit_length()
        grid = np.ldexp(1.0, np.maximum(np.frexp(np.abs(image).max(axis=(0, 1)))[1] - headroom, -900))
        coarse = np.rint(image / grid) * grid
        grid = np.ldexp(grid, -headroom)
        fine = np.rint((image - coarse) / grid) * grid
        self._hold(image.shape[2], np.concatenate([coarse, fine, np.ones((*image.shape[:2], 1))], axis=2))

    def _hold(self, channels: int, parts: NDArray[np.float64]) -> None:
        self._channels, self._parts = channels, parts
        self._part: tuple[tuple[slice, slice], Projector] | None = None
        self._spectrum: tuple[hadamard.Basis, NDArray[np.float64]] | None = None

    def light(self, patterns: Patterns) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """For each exposure, the sum over its lit mirrors (exposures, channels) and their number."""
        match patterns:
            case Placed():
                return self._within(patterns.window).light(patterns.inner)
            case Boxes(coding="mask"):
                lit = region = self._boxes(patterns)
            case Bits(coding="mask" | "pair"):
                lit, region = self._bits(patterns)
            case HadamardRows(coding="mask" | "pair"):
                lit, region = self._hadamard(patterns)
            case Atoms(coding="mask" | "pair"):
                region = self._parts.sum(axis=(0, 1))[None]
                masks = replace(patterns, coding="mask").product()
                lit = np.asarray(masks.forward(np.moveaxis(self._parts, 2, 0)), float).T
            case _:
                return self.light(Bits.showing(patterns))
        if patterns.coding == "pair":
            lit = np.stack([lit, region - lit], axis=1).reshape(-1, lit.shape[1])
        return lit[:, : self._channels] + lit[:, self._channels : -1], lit[:, -1]

    def _within(self, window: tuple[slice, slice]) -> "Projector":
        """The same for part of the image, on the same grids."""
        if self._part is None or self._part[0] != window:
            part = object.__new__(Projector)
            part._hold(self._channels, np.ascontiguousarray(self._parts[window]))
            self._part = window, part
        return self._part[1]

    @cached_property
    def _by_column(self) -> NDArray[np.float64]:
        return np.ascontiguousarray(self._parts.swapaxes(0, 1))

    def _boxes(self, patterns: Boxes) -> NDArray[np.float64]:
        boxes = patterns.boxes
        single = (boxes[:, 2:] == 1).all(axis=1)
        sums = np.empty((len(boxes), self._parts.shape[2]))
        sums[single] = self._parts[boxes[single, 0], boxes[single, 1]]
        if not single.all():
            distinct, which = np.unique(boxes[~single], axis=0, return_inverse=True)
            totals = [
                np.einsum("ijk->k", self._parts[t : t + h, x : x + w]) for t, x, h, w in distinct.tolist()
            ]
            sums[~single] = np.array(totals)[which.ravel()]
        return sums

    def _bits(self, patterns: Bits) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        height, width = patterns.size
        lit, region = np.empty((2, len(patterns), self._parts.shape[2]))
        places = patterns.origins @ np.array([patterns.shape[1], 1])
        order = np.argsort(places)
        step = max(_BITS_PER_PRODUCT // (height * width), 4)
        for group in np.split(order, np.flatnonzero(np.diff(places[order])) + 1) if len(order) else ():
            top, left = patterns.origins[group[0]].tolist()
            if width == 1:
                patch = self._by_column[left, top : top + height]
            else:
                patch = self._parts[top : top + height, left : left + width].reshape(height * width, -1)
            region[group] = np.ones(len(patch)) @ patch
            for first in range(0, len(group), step):
                rows = group[first : first + step]
                lit[rows] = np.unpackbits(patterns.bits[rows], axis=1, count=len(patch)).astype(float) @ patch
        return lit, region

    def _hadamard(self, patterns: HadamardRows) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        basis = patterns.basis
        if self._spectrum is None or self._spectrum[0] is not basis:
            placed = np.zeros((basis.size, self._parts.shape[2]))
            placed[basis.columns] = self._parts.reshape(len(basis.columns), -1)
            self._spectrum = basis, hadamard.transform(placed)
        spectrum = self._spectrum[1]
        return (spectrum[0] + spectrum[patterns.rows]) / 2, spectrum[:1]
