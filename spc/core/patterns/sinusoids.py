"""Rows of the Fourier basis, as phase-stepped fringes measure them."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc.core.patterns.base import Coding, Patterns
from spc.errors import InputError
from spc.operators.sensing import Floats, Product


@dataclass(frozen=True, eq=False)
class Sinusoids(Patterns):
    """Row 2k reads the real part of the picture's row-major DFT coefficient k, and 2k + 1 the imaginary."""

    kind = "sinusoids"
    stored: ClassVar = {"rows": "<u4"}
    orthogonal = True
    rows: NDArray[np.uint32]
    coding: Coding = field(default="signed", kw_only=True)

    @property
    def binary(self) -> bool:
        return False

    def lit(self) -> NDArray[np.bool_]:
        raise InputError("Grey fringes have no 0/1 masks.")

    def matrix(self) -> NDArray[np.float64]:
        (height, width), (down, across) = self.shape, np.divmod(self.rows // 2, self.shape[1])
        y, x = np.divmod(np.arange(height * width), width)
        turns = np.outer(down, y / height) + np.outer(across, x / width) + self.rows[:, None] % 2 / 4
        return np.cos(2 * np.pi * turns)

    def product(self) -> Product:
        return _Spectrum(self.shape, self.rows.astype(np.intp))

    def energy(self) -> NDArray[np.float64]:
        (height, width), (down, across) = self.shape, np.divmod(self.rows // 2, self.shape[1])
        is_real = (2 * down % height == 0) & (2 * across % width == 0)
        return height * width * np.where(is_real, 1.0 - self.rows % 2, 0.5)


@dataclass(frozen=True, eq=False)
class _Spectrum:
    shape: Shape
    rows: NDArray[np.intp]

    def forward(self, images: Floats) -> Floats:
        from scipy import fft

        return fft.fft2(images).reshape(len(images), -1).view(images.dtype)[:, self.rows]

    def adjoint(self, values: Floats) -> Floats:
        from scipy import fft

        parts = np.array(
            [np.bincount(self.rows, each, 2 * self.shape[0] * self.shape[1]) for each in values], values.dtype
        )
        spectra = parts.view(np.result_type(values, np.complex64)).reshape(-1, *self.shape)
        return fft.ifft2(spectra, norm="forward").real.reshape(len(values), -1).copy()
