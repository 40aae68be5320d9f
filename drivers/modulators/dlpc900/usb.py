"""DLPC900 commands over USB HID reports."""

import struct
from enum import IntEnum
from typing import Protocol

from spc.errors import RigError

VENDOR, PRODUCT = 0x0451, 0xC900

_REPORT = 64
_READ, _REPLY, _FAILED = 0x80, 0x40, 0x20
_TIMEOUT_MS = 5000
_LOST = "Check its USB cable and power, and close TI's GUI."
_ERRORS = {
    1: "bad batch-file checksum",
    2: "device failure",
    3: "unknown command",
    4: "controller and DMD do not match",
    5: "not allowed in this mode",
    6: "bad parameter",
    7: "an item is missing",
    8: "out of memory",
    9: "bad compression type",
    10: "bit plane out of range",
    11: "image not in flash",
    12: "dark time out of range",
    13: "signal delay out of range",
    14: "exposure out of range",
    15: "pattern number out of range",
    16: "bad pattern definition",
    17: "image address out of range",
}


class Command(IntEnum):
    ERROR_CODE = 0x0100
    POWER = 0x0200
    IDLE = 0x0201
    DMD_TYPE = 0x0206
    PARK = 0x0609
    FLIP_LONG_AXIS = 0x1008
    FLIP_SHORT_AXIS = 0x1009
    HARDWARE_STATUS = 0x1A0A
    MAIN_STATUS = 0x1A0C
    MODE = 0x1A1B
    TRIGGER_OUT_1 = 0x1A1D
    SEQUENCE = 0x1A24
    BEGIN_IMAGE = 0x1A2A
    IMAGE_DATA = 0x1A2B
    BEGIN_RIGHT_IMAGE = 0x1A2C
    RIGHT_IMAGE_DATA = 0x1A2D
    INVERT = 0x1A30
    TABLE = 0x1A31
    TABLE_ENTRY = 0x1A34
    BLOCKS = 0x1A40


class HidDevice(Protocol):
    """The part of hidapi's `hid.device` that is used."""

    def write(self, report: bytes, /) -> int: ...

    def read(self, length: int, timeout_ms: int, /) -> list[int]: ...

    def close(self) -> None: ...


def attached() -> list[bytes]:
    """The HID paths of the controllers that are plugged in. None is opened."""
    try:
        import hid
    except ImportError as error:
        raise RigError("The DLPC900 needs another package: pip install hidapi") from error
    # A controller can be listed once for each interface; -1 is a system that does not number them.
    return [entry["path"] for entry in hid.enumerate(VENDOR, PRODUCT) if entry["interface_number"] <= 0]


def open_device(index: int | None) -> HidDevice:
    paths = attached()
    if not paths:
        raise RigError(f"No DLPC900 (USB {VENDOR:04x}:{PRODUCT:04x}) was found. {_LOST}")
    if (index is None and len(paths) > 1) or (index or 0) >= len(paths):
        raise RigError(f"Found {len(paths)} DLPC900: choose one with 'device', from 0 to {len(paths) - 1}.")
    import hid

    device = hid.device()
    try:
        device.open_path(paths[index or 0])
    except OSError as error:
        raise RigError(
            "Cannot open the DLPC900. Close TI's GUI; on Linux, add the udev rule in docs/rig.md."
        ) from error
    return device


class Controller:
    """Sends commands one at a time, and turns refusals and silence into errors."""

    def __init__(self, device: HidDevice) -> None:
        self._device = device
        self._sequence = 0

    def post(self, command: Command, data: bytes, flags: int = 0) -> None:
        """Write, by default without asking whether it was accepted."""
        self._sequence = (self._sequence + 1) % 256
        message = struct.pack("<BBHH", flags, self._sequence, 2 + len(data), command) + data
        try:
            for first in range(0, len(message), _REPORT):
                if self._device.write(b"\0" + message[first : first + _REPORT].ljust(_REPORT, b"\0")) < 0:
                    raise OSError("write error")
        except OSError as error:
            raise RigError(f"Lost the DLPC900 ({error}). {_LOST}") from error

    def write(self, command: Command, data: bytes) -> None:
        self.post(command, data, _REPLY)
        if self._reply() is None:
            self.check(command.name)
            raise RigError(f"The DLPC900 refused {command.name}.")

    def read(self, command: Command) -> bytes:
        self.post(command, b"", _READ | _REPLY)
        if not (answer := self._reply()):
            raise RigError(f"The DLPC900 would not report {command.name}. Switch it off and on.")
        return answer

    def check(self, what: str) -> None:
        """Raise if the latest command failed."""
        if code := self.read(Command.ERROR_CODE)[0]:
            raise RigError(
                f"The DLPC900 refused {what}: {_ERRORS.get(code, 'internal error')} (code {code})."
            )

    def close(self) -> None:
        self._device.close()

    def _reply(self) -> bytes | None:
        """The data that answer the latest command, or None if it failed."""
        while True:  # Ctrl-C can leave an earlier command's reply unread.
            report = self._report()
            flags, sequence, length = struct.unpack_from("<BBH", report)
            data = report[4:]
            while len(data) < length:
                data += self._report()
            if sequence == self._sequence:
                return None if flags & _FAILED else data[:length]

    def _report(self) -> bytes:
        try:
            report = bytes(self._device.read(_REPORT, _TIMEOUT_MS))
        except OSError as error:
            raise RigError(f"Lost the DLPC900 ({error}). {_LOST}") from error
        if len(report) < _REPORT:
            raise RigError(f"The DLPC900 did not answer within {_TIMEOUT_MS // 1000} s. {_LOST}")
        return report
