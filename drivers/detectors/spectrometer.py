"""An Ocean spectrometer, through seabreeze."""

from contextlib import AbstractContextManager, suppress
from typing import Any, Literal

import numpy as np
from numpy.polynomial import Polynomial

from drivers.detectors.base import Detector
from drivers.detectors.libraries import library, reporting
from spc.core.rig import SATURATED, Readings
from spc.errors import InputError, RigError

Backend = Literal["cseabreeze", "pyseabreeze"]

_UNUSABLE = 2
"""On many models the first pixels hold no light, and any number."""
_CLIPPED = 0.98
"""Pixels fill up a little below the converter's range."""
_BELIEVABLE_RESPONSE = 0.5, 1.5
"""Ocean's linearity factors lie around 0.9. A memory that was never written gives zeros or nonsense."""


class Ocean(Detector):
    """Each channel is the mean count of one of `bands` runs of pixels, by default of one pixel.

    `span` keeps only the wavelengths between two, in nanometres. The spectrometer runs freely, so it may
    hold one old spectrum and be part-way through another: `discard` of them are dropped for each reading.
    `backend` is seabreeze's. Its default does not know the newer models.
    With `linearise`, counts are corrected by the polynomial that the spectrometer stores, if it has one.
    """

    def __init__(
        self,
        serial: str | None = None,
        integration: float = 0.05,
        span: tuple[float, float] | None = None,
        bands: int | None = None,
        discard: int = 2,
        backend: Backend | None = None,
        linearise: bool = True,
    ) -> None:
        self._library, self._discard = library("seabreeze.spectrometers", "seabreeze"), discard
        self._label = (
            "Cannot open an Ocean spectrometer (run seabreeze_os_setup once; an SR, HR2, HR4, HR6, ST or HDX "
            "needs 'backend: pyseabreeze')"
        )
        with reporting(self._label, Exception):  # The errors of its USB layer share no other class.
            if backend:
                library("seabreeze", "seabreeze").use(backend)
            in_python = library("seabreeze.backends", "seabreeze").get_backend()._backend_ == "pyseabreeze"
            spectrometer = self._library.Spectrometer
            self._device = device = (
                spectrometer(_on_usb(serial)) if in_python else spectrometer.from_serial_number(serial)
            )
        try:
            with self._reporting():
                self._label = f"Ocean {device.model} {device.serial_number}"
                if in_python and device.model == "QEPRO":
                    raise InputError(
                        f"{self._label}: pyseabreeze cannot empty a QE Pro's queue, so its spectra would "
                        "belong to earlier masks. Use the default backend, cseabreeze."
                    )
                self._set_up(integration)
                self._choose(span, bands)
                self._response = self._stored_response() if linearise else None
                self._dark = device.f.spectrometer.get_electric_dark_pixel_indices()
        except BaseException:
            self.close()
            raise
        # A calibration is tied to the name, and one made from raw counts would correct them twice.
        self.name = (
            f"{self._label} ({integration:g} s, {self.wavelengths[0]:g} to {self.wavelengths[-1]:g} nm"
            f"{'' if self._response is None else ', linearised'})"
        )
        self.full_scale = (
            self._most if self._response is None else float(self._most / self._response(self._most))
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
        self._most = float(self._device.max_intensity)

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

    def _stored_response(self) -> Polynomial | None:
        """The share of its light that a pixel reports, by its count above the dark."""
        if (stored := self._device.f.nonlinearity_coefficients) is None:
            return None
        try:
            response = Polynomial(stored.get_nonlinearity_coefficients() or [0])
        except self._library.SeaBreezeError:
            return None
        shares, (low, high) = response(np.linspace(0, self._most, 256)), _BELIEVABLE_RESPONSE
        return response if ((low < shares) & (shares < high)).all() else None

    def _linear(self, counts: np.ndarray) -> np.ndarray:
        """As seabreeze corrects them, which would not also give the raw counts that show clipping."""
        if self._response is None:
            return counts
        dark = counts[self._dark].mean() if len(self._dark) else 0.0
        return dark + (counts - dark) / self._response(counts - dark)

    def _binned(self, spectrum: np.ndarray) -> np.ndarray:
        return np.add.reduceat(spectrum[self._pixels], self._edges[:-1]) / np.diff(self._edges)

    def read(self) -> Readings:
        with self._reporting():
            if (buffer := self._device.f.data_buffer) is not None:  # Such a model queues thousands.
                buffer.clear()
            for _ in range(self._discard):
                self._device.intensities()
            counts = self._device.intensities()
        if len(counts) != (pixels := len(self._device.wavelengths())):
            raise RigError(
                f"{self._label} sent {len(counts):,} values for its {pixels:,} pixels, so their wavelengths "
                "are unknown. This version of seabreeze cannot read its firmware's spectra."
            )
        fullest = counts[self._pixels[self._pixels >= _UNUSABLE]].max(initial=0)
        flags = SATURATED * (fullest >= _CLIPPED * self._most)
        return Readings.of(self._binned(self._linear(counts))[None], flags)

    def close(self) -> None:
        with suppress(self._library.SeaBreezeError, OSError):
            self._device.close()


def _on_usb(serial: str | None) -> Any:
    """pyseabreeze's device. Its own search also calls out to the network, and opens whatever answers."""
    from seabreeze.pyseabreeze import SeaBreezeDevice, SeaBreezeError
    from seabreeze.pyseabreeze.transport import USBTransport, USBTransportDeviceInUse

    USBTransport.initialize()
    for handle in USBTransport.list_devices():
        device = SeaBreezeDevice(handle)
        try:
            device.open()  # Only this reads its serial number.
        except USBTransportDeviceInUse:
            continue
        device.close()
        if serial is None or str(serial) == device.serial_number:
            return device
    raise SeaBreezeError(f"No free device on USB{f' has the serial number {serial}' if serial else ''}.")
