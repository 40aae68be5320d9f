"""Byte streams on which no call blocks for long: serial ports, pyserial URLs and TCP."""

import errno
import select
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple, Protocol
from urllib.parse import urlsplit

import serial
from serial.tools.list_ports import comports

from spc.errors import InputError, RigError

if sys.platform == "win32":
    _PORT_ERRORS: tuple[type[Exception], ...] = (OSError,)
else:
    import termios

    _PORT_ERRORS = (OSError, termios.error)
_OPENING_ERRORS: tuple[type[Exception], ...] = (*_PORT_ERRORS, ValueError, OverflowError)

DEFAULT_BAUD = 115_200
BITS_PER_BYTE = 10
TICK = 0.05
"""The longest that a read waits, in seconds."""
READ_BYTES = 1 << 16
WRITE_SECONDS = 3.0


class LineError(RigError):
    """A port cannot be opened, or has gone."""


class Character(NamedTuple):
    """How a serial line frames each byte."""

    data_bits: Literal[7, 8] = 8
    parity: Literal["none", "even", "odd"] = "none"
    stop_bits: Literal[1, 2] = 1


_8N1 = Character()


class Line(Protocol):
    def read(self, wait: bool = True) -> bytes:
        """Whatever has arrived. With `wait`, the first byte gets one tick to come."""
        ...

    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


class Clock(Protocol):
    """The `time` module, or a virtual stand-in."""

    def monotonic(self) -> float: ...

    def sleep(self, seconds: float, /) -> None: ...


@contextmanager
def _naming(port: str) -> Iterator[None]:
    try:
        yield
    except _PORT_ERRORS as error:
        raise LineError(f"Lost {port}: {error}.") from error


class PortLine(Line):
    def __init__(self, port: str, baud: int, character: Character = _8N1) -> None:
        self._name = port
        self._port = serial.serial_for_url(
            port,
            baud,
            character.data_bits,
            character.parity[0].upper(),
            character.stop_bits,
            timeout=TICK,
            exclusive=True,
            do_not_open=True,
        )
        if not port.lower().startswith(
            "rfc2217:"
        ):  # That handler refuses the setting, and has its own limit.
            self._port.write_timeout = WRITE_SECONDS + 8192 * BITS_PER_BYTE / baud
        self._port.open()
        # Each exists on one system only, for some adapters, and only makes the link quicker.
        with suppress(AttributeError, ValueError, NotImplementedError):
            self._port.set_low_latency_mode(True)  # type: ignore[attr-defined, unused-ignore]
        with suppress(AttributeError):
            self._port.set_buffer_size(rx_size=1 << 20, tx_size=4096)  # type: ignore[attr-defined, unused-ignore]

    def read(self, wait: bool = True) -> bytes:
        with _naming(self._name):
            first = self._port.read(1) if wait else b""
            return first + self._port.read(self._port.in_waiting)

    def write(self, data: bytes) -> None:
        with _naming(self._name):
            self._port.write(data)

    def close(self) -> None:
        with suppress(*_PORT_ERRORS):
            self._port.close()


class SocketLine(Line):
    """Also for socket:// URLs: pyserial's handler cannot say how much is waiting, and delays small writes."""

    def __init__(self, connection: socket.socket, name: str) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.settimeout(WRITE_SECONDS)
        self.socket = connection
        self._gone = f"{name} closed the connection. It has stopped, or is busy with another client."

    def read(self, wait: bool = True) -> bytes:
        with suppress(OSError):
            if not select.select([self.socket], [], [], TICK if wait else 0)[0]:
                return b""
            if data := self.socket.recv(READ_BYTES):
                return data
        raise LineError(self._gone)

    def write(self, data: bytes) -> None:
        try:
            self.socket.sendall(data)
        except OSError as error:
            raise LineError(self._gone) from error

    def close(self) -> None:
        self.socket.close()


def host_and_port(address: str) -> tuple[str, int]:
    """Split HOST:PORT. Without a host, it is this machine's loopback address."""
    with suppress(ValueError):
        parts = urlsplit(f"//{address}" if ":" in address else f"//:{address}")
        if parts.port is not None:
            return parts.hostname or "127.0.0.1", parts.port
    raise InputError(f"Expected HOST:PORT, as in 127.0.0.1:5000, not {address!r}.")


def open_line(port: str, baud: int, character: Character = _8N1) -> Line:
    """Open a port name or pyserial URL, or say what to do about it."""
    if baud < 1:
        raise InputError(f"A baud rate cannot be {baud}.")
    scheme, _, address = port.partition("://")
    if scheme.lower() == "socket":
        try:
            return SocketLine(socket.create_connection(host_and_port(address), WRITE_SECONDS), port)
        except (OSError, UnicodeError) as error:
            raise LineError(
                f"Cannot reach {port}: {error}. Is `spc serve --listen` running there?"
            ) from error
    try:
        return PortLine(port, baud, character)
    except _OPENING_ERRORS as error:
        raise LineError(f"Cannot open {port}: {_remedy(error)}") from error


def _remedy(error: BaseException) -> str:
    # On Windows pyserial gives the cause only as text, and a busy port is a PermissionError.
    code, text = getattr(error, "errno", None), str(error)
    if text.endswith(", 31)"):
        return (
            "Windows reports a fault in the device or its driver. Plug it in again, or reinstall the driver."
        )
    if code in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in text:
        return (
            "it is busy. Close the other program that uses it, such as a serial monitor or another capture."
        )
    if code in (errno.EACCES, errno.EPERM):
        return "permission denied. Join its group (`sudo usermod -aG dialout $USER`) and log in again."
    if code in (errno.ENOENT, errno.ENODEV, errno.ENXIO) or "FileNotFoundError" in text:
        found = ", ".join(sorted(each.device for each in comports())) or "none"
        return f"there is no such port. Check the cable and the name. Ports found: {found}."
    return f"{text.rstrip('.')}. Give a serial port, such as COM7 or /dev/ttyACM0, or a pyserial URL."
