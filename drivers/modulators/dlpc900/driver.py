"""Sequences on a DLPC900, set up in the order that TI's Programmer's Guide (DLPU018) gives."""

import struct
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from drivers.modulators.base import TriggeredModulator, microseconds
from drivers.modulators.dlpc900.codec import PLANES, encode_pixels, pack
from drivers.modulators.dlpc900.usb import Command, Controller, HidDevice, open_device
from spc.core.mirrors import MirrorMap
from spc.errors import InputError, RigError

_LEFT = (Command.BEGIN_IMAGE, Command.IMAGE_DATA)
_RIGHT = (Command.BEGIN_RIGHT_IMAGE, Command.RIGHT_IMAGE_DATA)
_DMDS = {
    1: ("DLP6500", (1080, 1920), [_LEFT], 15),
    2: ("DLP9000", (1600, 2560), [_LEFT, _RIGHT], 16),
    3: ("DLP670S", (1600, 2716), [_LEFT, _RIGHT], 16),
    4: ("DLP500YX", (1200, 2048), [_LEFT, _RIGHT], 12),
    5: ("DLP5500", (768, 1024), [_LEFT], 16),
}
"""By the type that the controller reports: name, mirrors, controllers, and blocks of rows."""

_STOP, _START, _ON_THE_FLY = b"\x00", b"\x02", b"\x03"
_OFF, _ON, _NORMAL_POWER = b"\x00", b"\x01", b"\x00"
_ONE_BIT_ALL_LEDS = b"\x71"
_FOREVER = 0
_CHUNK = 504
_REPORTS_PER_CHUNK, _REPORTS_PER_ENTRY, _REPORT_SECONDS = 8, 2, 0.001
_CAPACITY = 16 * PLANES  # The table holds 400 entries, but a part-filled image uploads no faster.
_SHORTEST_US, _LONGEST_US = 105, (1 << 24) - 1
_SLOW_SECONDS = 3.0
"""What idle mode takes to begin."""
_HELD_US = 100_000
_INITIALISED, _PARKED = 0x01, 0x01
_FAULTS = {
    0x02: "a controller, DMD and firmware that do not match",
    0x04: "a reset-controller error",
    0x08: "a forced-swap error",
    0x40: "an aborted sequence",
    0x80: "a sequencer error",
}


class Dlpc900(TriggeredModulator):
    """A LightCrafter 6500, 9000 or other DLPC900 board on USB. Its TRIG_OUT_1 is high during each exposure.

    `device` is the controller's number where there are several, or a HID device that is already open.
    With `idle_mode`, resting mirrors flip to and fro, which spares them but passes half of the light.
    """

    settle = 0.01

    def __init__(self, device: int | HidDevice | None = None, idle_mode: bool = False) -> None:
        self._usb = Controller(open_device(device) if device is None or isinstance(device, int) else device)
        self._idle_mode, self._flipping = idle_mode, False
        try:
            self._usb.write(Command.POWER, _NORMAL_POWER)  # In standby it takes no other command.
            self._take_over(self._identify())
        except BaseException:
            self._usb.close()
            raise

    def _identify(self) -> int:
        """Returns how many blocks the DMD has."""
        dmd = self._usb.read(Command.DMD_TYPE)[0]
        if dmd not in _DMDS:
            known = ", ".join(model for model, *_ in _DMDS.values())
            raise RigError(f"This DLPC900 reports DMD type {dmd}, which is none of {known}.")
        model, self.size, self._halves, blocks = _DMDS[dmd]
        self.name = f"DLPC900 {model}"
        if not self._usb.read(Command.HARDWARE_STATUS)[0] & _INITIALISED:
            raise RigError(
                "The DLPC900 did not start up. Check the DMD's flex cable, and switch it off and on."
            )
        return blocks

    def _take_over(self, blocks: int) -> None:
        """Undo whatever another program left behind."""
        self._unpark()
        # Unchecked: video mode has no sequence to stop and no idle mode.
        self._usb.post(Command.SEQUENCE, _STOP)
        self._usb.post(Command.IDLE, _OFF)
        self._usb.write(Command.MODE, _ON_THE_FLY)
        self._usb.write(Command.SEQUENCE, _STOP)
        deadline = time.monotonic() + _SLOW_SECONDS
        while self._unpark():
            if time.monotonic() > deadline:
                raise RigError("The DLPC900 keeps its mirrors parked. Switch it off and on.")
            time.sleep(self.settle)
        self._usb.write(Command.IDLE, _OFF)
        self._usb.write(Command.INVERT, _OFF)
        loaded = self._usb.read(Command.BLOCKS)
        if loaded[0] or loaded[1:2] < bytes([blocks]):
            self._usb.write(Command.BLOCKS, bytes([0, blocks]))
        self._usb.write(Command.TRIGGER_OUT_1, struct.pack("<Bhh", 0, 0, 0))
        self._usb.write(Command.FLIP_SHORT_AXIS, _OFF)
        if len(self._halves) == 1:  # Two controllers cannot swap their halves.
            self._usb.write(Command.FLIP_LONG_AXIS, _OFF)

    def _unpark(self) -> bool:
        """Returns whether the mirrors were parked. They never are by us: TI advises against it (DLPU018J)."""
        if parked := bool(self._usb.read(Command.MAIN_STATUS)[0] & _PARKED):
            self._usb.post(Command.PARK, _OFF)  # Unchecked: old firmware lacks the command.
        return parked

    def capacity(self, exposure: float, period: float) -> int:
        # Without a dark time the trigger line stays high, and there would be no pulses to count.
        for key, seconds in (("exposure", exposure), ("dark", period - exposure)):
            if not _SHORTEST_US <= microseconds(seconds) <= _LONGEST_US:
                raise InputError(f"A DLPC900's {key} time is 0.000105 to 16.7 s, not {seconds:g} s.")
        return _CAPACITY

    def show(self, mirrors: NDArray[np.bool_]) -> None:
        self._load(mirrors[None], lambda pixels: pixels, _HELD_US, 0, _FOREVER)
        self.start()

    def upload(self, masks: NDArray[np.bool_], mapping: MirrorMap, exposure: float, period: float) -> None:
        self._load(masks, mapping.expand, microseconds(exposure), microseconds(period - exposure), len(masks))

    def upload_seconds(self, masks: NDArray[np.bool_], mapping: MirrorMap) -> float:
        image_bytes = sum(map(len, self._encode(mapping.expand(pack(masks[:PLANES])))))
        chunks = -(-len(masks) // PLANES) * image_bytes / _CHUNK
        return (chunks * _REPORTS_PER_CHUNK + len(masks) * _REPORTS_PER_ENTRY) * _REPORT_SECONDS

    def _encode(self, pixels: NDArray[np.uint32]) -> list[bytes]:
        return [encode_pixels(half) for half in np.hsplit(pixels, len(self._halves))]

    def _load(
        self,
        masks: NDArray[np.bool_],
        expand: Callable[[NDArray[np.uint32]], NDArray[np.uint32]],
        exposure_us: int,
        dark_us: int,
        total_shown: int,
    ) -> None:
        def encode(image: int) -> list[bytes]:
            return self._encode(expand(pack(masks[image * PLANES : (image + 1) * PLANES])))

        images = range(-(-len(masks) // PLANES))[::-1]
        with ThreadPoolExecutor(1) as encoder:
            encoded = encoder.map(encode, images)  # Runs ahead while this thread waits on USB.
            self._usb.write(Command.SEQUENCE, _STOP)
            if self._flipping:
                self._usb.write(Command.IDLE, _OFF)
                self._flipping = False
            for position in range(len(masks)):
                self._usb.write(Command.TABLE_ENTRY, _entry(position, exposure_us, dark_us))
            self._usb.write(Command.TABLE, struct.pack("<HI", len(masks), total_shown))
            for image, halves in zip(images, encoded, strict=True):
                for commands, half in zip(self._halves, halves, strict=True):
                    self._send_image(*commands, image, half)

    def _send_image(self, begin: Command, data: Command, image: int, encoded: bytes) -> None:
        self._usb.write(begin, struct.pack("<HI", image, len(encoded)))
        for first in range(0, len(encoded), _CHUNK):
            chunk = encoded[first : first + _CHUNK]
            self._usb.post(data, struct.pack("<H", len(chunk)) + chunk)
        self._usb.check(f"image {image}")

    def start(self) -> None:
        self._usb.write(Command.SEQUENCE, _START)

    def finish(self) -> None:
        status = self._usb.read(Command.HARDWARE_STATUS)[0]
        if faults := [text for bit, text in _FAULTS.items() if status & bit]:
            raise RigError(f"The DLPC900 reports {' and '.join(faults)}. Switch it off and on.")

    def idle(self) -> None:
        if self._flipping:
            return
        self._usb.write(Command.SEQUENCE, _STOP)
        if self._idle_mode:
            self._flipping = True
            self._usb.write(Command.IDLE, _ON)
            time.sleep(_SLOW_SECONDS)

    def close(self) -> None:
        self._usb.close()


def _entry(position: int, exposure_us: int, dark_us: int) -> bytes:
    image, plane = divmod(position, PLANES)
    exposure, dark = exposure_us.to_bytes(3, "little"), dark_us.to_bytes(3, "little")
    return struct.pack("<H3sc3sxH", position, exposure, _ONE_BIT_ALL_LEDS, dark, plane << 11 | image)
