"""A VISA resource as a line."""

from contextlib import suppress

from drivers.detectors.libraries import library, reporting
from drivers.link.lines import TICK, Character, Line


def is_resource(port: str) -> bool:
    return "::" in port and "://" not in port


class VisaLine(Line):
    """`backend` is what PyVISA's ResourceManager takes, such as "@py"; empty for the best one installed."""

    def __init__(self, resource: str, backend: str, baud: int, character: Character, timeout: float) -> None:
        self._visa = visa = library("pyvisa", "pyvisa", "pyvisa-py")
        self._label, self._timeout = resource, timeout
        # Backends raise all sorts, some even a bare Exception.
        with reporting(f"Cannot open {resource} through VISA", Exception):
            self._resource = opened = visa.ResourceManager(backend).open_resource(
                resource, open_timeout=round(1000 * timeout)
            )
            try:
                self.is_serial = isinstance(opened, visa.resources.SerialInstrument)
                if self.is_serial:
                    opened.baud_rate, opened.data_bits = baud, character.data_bits
                    opened.parity = visa.constants.Parity[character.parity]
                    opened.stop_bits = visa.constants.StopBits(10 * character.stop_bits)
                elif isinstance(opened, visa.resources.MessageBasedResource):
                    opened.read_termination = "\n"
                else:
                    raise ValueError("it is not an instrument that takes text commands.")
            except BaseException:
                self.close()
                raise

    def read(self, wait: bool = True) -> bytes:
        """On a bus, reading unasked or giving up early is an error, so a reply is awaited whole."""
        with reporting(f"Lost {self._label}", self._visa.Error, OSError):
            try:
                if self.is_serial:
                    self._resource.timeout = 1000 * TICK
                    first = self._resource.read_bytes(1) if wait else b""
                    return first + self._resource.read_bytes(self._resource.bytes_in_buffer)
                self._resource.timeout = 1000 * self._timeout
                return self._resource.read_raw() + b"\n" if wait else b""
            except self._visa.VisaIOError as error:
                if error.error_code != self._visa.constants.StatusCode.error_timeout:
                    raise
        if not self.is_serial:
            with suppress(self._visa.Error, OSError, NotImplementedError):
                self._resource.clear()  # Or the late reply would be taken for the next.
        return b""

    def write(self, data: bytes) -> None:
        with reporting(f"Lost {self._label}", self._visa.Error, OSError):
            self._resource.timeout = 1000 * self._timeout
            self._resource.write_raw(data)

    def close(self) -> None:
        with suppress(self._visa.Error, OSError):
            self._resource.close()  # Not the manager, which other instruments share.
