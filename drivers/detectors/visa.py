"""A VISA resource as a line."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from drivers.detectors.libraries import library, reporting
from drivers.link.lines import TICK, Character, Line


def is_resource(port: str) -> bool:
    return "::" in port and "://" not in port


class VisaLine(Line):
    """`backend` is what PyVISA's ResourceManager takes, such as "@py"; empty for the best one installed."""

    def __init__(self, resource: str, backend: str, baud: int, character: Character, timeout: float) -> None:
        self._visa = visa = library("pyvisa", "pyvisa", "pyvisa-py", "pyusb")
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
        with self._reporting():
            if not self.is_serial:
                return self._reply() if wait else b""
            first = self._within(TICK, lambda: self._resource.read_bytes(1)) if wait else b""
            # PyVISA drops what it has read when time runs out, which would leave the tail of a number.
            self._resource.timeout = 1000 * self._timeout
            return first + self._resource.read_bytes(self._resource.bytes_in_buffer)

    def _reply(self) -> bytes:
        if reply := self._within(self._timeout, self._resource.read_raw):
            return reply + b"\n"
        # Or the late reply would be taken for the next. PyVISA-py never ends clearing a closed socket.
        if not isinstance(self._resource, self._visa.resources.TCPIPSocket):
            with suppress(self._visa.Error, OSError, NotImplementedError):
                self._resource.clear()
        return b""

    def _within(self, seconds: float, read: Callable[[], bytes]) -> bytes:
        self._resource.timeout = 1000 * seconds
        try:
            return read()
        except self._visa.VisaIOError as error:
            if error.error_code != self._visa.constants.StatusCode.error_timeout:
                raise
            return b""

    def _reporting(self) -> AbstractContextManager[None]:
        return reporting(f"Lost {self._label}", Exception)

    def write(self, data: bytes) -> None:
        with self._reporting():
            self._resource.timeout = 1000 * self._timeout
            self._resource.write_raw(data)

    def close(self) -> None:
        with suppress(Exception):
            self._resource.close()  # Not the manager, which other instruments share.
