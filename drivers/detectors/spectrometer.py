"""An Ocean spectrometer, through seabreeze."""

from contextlib import AbstractContextManager, suppress
from typing import Literal

import numpy as np

from drivers.detectors.base import Detector
from drivers.detectors.libraries import library, reporting
from spc.core.rig import SATURATED, Readings
from spc.errors import InputError

Backend = Literal["cseabreeze", "pyseabreeze"]

_UNUSABLE = 2
"""On many models the first pixels hold no light, and any number."""
_CLIPPED = 0.98
"""Pixels fill up a little below the converter's range."""


class Ocean(Detector):
    """Each channel is the mean count of one of `bands` runs of pixels, by default of one pixel.

    `span` keeps only the wavelengths between two, in nanometres. The spectrometer runs freely, so it may
    hold one old spectrum and be part-way through another: `discard` of them are dropped for each reading.
    `backend` is seabreeze's. Its default does not know the newer models.
    """

    def __init__(
        self,
        serial: str | None = None,
        integration: float = 0.05,
        span: tuple[float, float] | None = None,
        bands: int | None = None,
        discard: int = 2,
        backend: Backend | None = None,
    ) -> None:
        self._library, self._discard = library("seabreeze.spectrometers", "seabreeze"), discard
        self._label = (
            "Cannot open an Ocean spectrometer (run seabreeze_os_setup once; an SR, HR2, HR4, HR6, ST or HDX "
            "needs 'backend: pyseabreeze')"
        )
        with self._reporting():
            if backend:
                library("seabreeze", "seabreeze").use(backend)
            self._device = device = self._library.Spectrometer.from_serial_number(serial)
        try:
            with self._reporting():
                self._label = f"Ocean {device.model} {device.serial_number}"
                self._set_up(integration)
                self._choose(span, bands)
        except BaseException:
            self.close()
            raise
        self.name = (
            f"{self._label} ({integration:g} s, {self.wavelengths[0]:g} to {self.wavelengths[-1]:g} nm)"
        )

    def _reporting(self) -> AbstractContextManager[None]:
        # PyUSB raises a ValueError without libusb, and so does a spectrum that arrives cut short.
        return reporting(self._label, self._library.SeaBreezeError, OSError, ImportError, ValueError)

    def _set_up(self, integration: float) -> None:
        shortest, longest = self._device.integration_time_micros_limits
        if not shortest <= (microseconds := round(integration * 1e6)) <= longest:
            raise InputError(f"{self._label} integrates for {shortest / 1e6:g} to {longest / 1e6:g} s only.")
        with suppress(self._library.SeaBreezeError):  # Some models have no other mode to be left in.
            self._device.trigger_mode(0)
        self._device.integration_time_micros(microseconds)
        self.full_scale = self._most = float(self._device.max_intensity)

    def _choose(self, span: tuple[float, float] | None, bands: int | None) -> None:
        every = self._device.wavelengths()
        self._pixels = np.flatnonzero(
            (every >= min(span)) & (every <= max(span)) if span else np.isfinite(every)
        )
        self.channels = bands or len(self._pixels)
        if not 0 < self.channels <= len(self._pixels):
            raise InputError(
                f"{self._label} covers {every.min():.0f} to {every.max():.0f} nm, and has "
                f"{len(self._pixels)} pixels in this span: too few for {bands or 1} band(s)."
            )
        self._edges = np.arange(self.channels + 1) * len(self._pixels) // self.channels
        self.wavelengths = tuple(self._binned(every).round(3).tolist())

    def _binned(self, spectrum: np.ndarray) -> np.ndarray:
        return np.add.reduceat(spectrum[self._pixels], self._edges[:-1]) / np.diff(self._edges)

    def read(self) -> Readings:
        with self._reporting():
            if (buffer := self._device.f.data_buffer) is not None:  # Such a model queues thousands.
                buffer.clear()
            for _ in range(self._discard):
                self._device.intensities()
            counts = self._device.intensities()
        fullest = counts[self._pixels[self._pixels >= _UNUSABLE]].max(initial=0)
        return Readings.of(self._binned(counts)[None], SATURATED * (fullest >= _CLIPPED * self._most))

    def close(self) -> None:
        with suppress(self._library.SeaBreezeError, OSError):
            self._device.close()
