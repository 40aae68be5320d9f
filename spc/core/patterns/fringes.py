"""Grey fringes, for a rig that can show them."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from spc.core.patterns.base import Patterns
from spc.errors import InputError
from spc.operators.sensing import Floats, Product

PHASES = 3


@dataclass(frozen=True, eq=False)
class Fringes(Patterns):
    """Each row of `waves` is (periods down, periods across, phase in thirds of a turn) of `(1 + cos) / 2`."""

    kind = "fringes"
    stored: ClassVar = {"waves": "<i4"}
    waves: NDArray[np.int32]

    @property
    def binary(self) -> bool:
        return False

    def lit(self) -> NDArray[np.bool_]:
        raise InputError("Grey fringes have no 0/1 masks.")

    def angles(self) -> NDArray[np.float64]:
        """Rows of radians for each pixel down, for each across, and at the first pixel."""
        return 2 * np.pi * (self.waves / np.array([*self.shape, PHASES]))

    def matrix(self) -> NDArray[np.float64]:
        down, across, phase = self.angles().T[..., None, None]
        rows, columns = np.ogrid[: self.shape[0], : self.shape[1]]
        return ((1 + np.cos(down * rows + across * columns + phase)) / 2).reshape(
            len(self), rows.size * columns.size
        )

    def product(self) -> Product:
        return _Transform(self)

    def energy(self) -> NDArray[np.float64]:
        phase = self.angles()[:, 2]
        once, twice = (~(times * self.waves[:, :2] % self.shape).any(axis=1) for times in (1, 2))
        return np.prod(self.shape) * (3 + 4 * once * np.cos(phase) + twice * np.cos(2 * phase)) / 8


class _Transform:
    """Through the picture's DFT."""

    def __init__(self, fringes: Fringes) -> None:
        self._shape, self._turns = fringes.shape, np.exp(-1j * fringes.angles()[:, 2])
        self._places = np.ravel_multi_index(tuple(fringes.waves.T[:2]), fringes.shape, "wrap")

    def forward(self, images: Floats) -> Floats:
        spectra = np.fft.fft2(images).reshape(len(images), -1)
        return np.asarray((spectra[:, :1] + spectra[:, self._places] * self._turns).real / 2, images.dtype)

    def adjoint(self, values: Floats) -> Floats:
        spectra = np.zeros(
            (len(values), self._shape[0] * self._shape[1]), np.result_type(values, np.complex64)
        )
        np.add.at(spectra.T, self._places, (values * self._turns).T)
        spectra[:, 0] += values.sum(axis=1)
        return np.fft.fft2(spectra.reshape(-1, *self._shape)).real.reshape(len(values), -1) / 2
