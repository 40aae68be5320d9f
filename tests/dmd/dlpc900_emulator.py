"""A DLPC900 at the level of HID reports, which shares no code with the driver.

It fails the test on anything that breaks the documented order or limits. Which error code a real controller
gives in each case is not documented, so error replies come only from `refuse`.
"""

from collections import deque

import numpy as np

SIZES = {1: (1080, 1920), 2: (1600, 2560), 3: (1600, 2716), 4: (1200, 2048), 5: (768, 1024)}
BLOCKS = {1: 15, 2: 16, 3: 16, 4: 12, 5: 16}


def number(data):
    return int.from_bytes(data, "little")


def decode_image(image):
    """The 24-bit pixels of a header and its enhanced RLE."""
    width, height = number(image[4:6]), number(image[6:8])
    assert (image[:4], image[12:20], image[25]) == (b"Spld", b"\xff" * 8, 2)
    assert number(image[8:12]) in (len(image) - 48, len(image))
    pixels, at, row, column = np.zeros((height, width), np.uint32), 48, 0, 0

    def take(size):
        nonlocal at
        at += size
        assert at <= len(image), "the image ends early"
        return image[at - size : at]

    def count():
        low = take(1)[0]
        return low if low < 128 else low - 128 + 128 * take(1)[0]

    while True:
        if length := count():
            run = int.from_bytes(take(3), "big")
        elif (length := count()) == 0:
            assert column == 0, "end of line inside a line"
            continue
        elif length > 1:
            run = np.frombuffer(take(3 * length), np.uint8).reshape(-1, 3) @ [1 << 16, 1 << 8, 1]
        elif length := count():
            assert row > 0, "copy in the first row"
            run = pixels[row - 1, column : column + length]
        else:
            assert (row, column) == (height, 0) and not any(image[at:])
            return pixels
        assert column + length <= width, "a run crosses the end of a row"
        pixels[row, column : column + length] = run
        row, column = divmod(row * width + column + length, width)


class Dlpc900Emulator:
    """Stands where a `hid.device` would. `table` is the bench that its mirrors and trigger line belong to."""

    def __init__(self, table=None, dmd=1):
        self.table, self.dmd = table, dmd
        self.controllers = 2 if dmd in (2, 3, 4) else 1
        self.standby, self.inverted, self.blocks = False, False, (0, BLOCKS.get(dmd))
        self.messages = []
        self.mode, self.running, self.idle, self.closed = 0, True, False, False
        self.hardware_status, self.parked = 0x01, False
        self.refuse = {}
        """Command codes to fail, with the error code of each."""
        self.ignore_images = False
        self._error, self._message, self._replies = 0, b"", deque()
        self._entries, self._sequence, self._images, self._loading = {}, None, {}, None
        self._loaded = []

    def open_path(self, path):
        assert path == b"dlpc900"

    def write(self, report):
        assert not self.closed and len(report) == 65 and report[0] == 0
        self._message += bytes(report[1:])
        size = 4 + number(self._message[2:4])
        assert size <= 512, "the command buffer overflows"
        if len(self._message) >= size:
            assert not any(self._message[size:])
            message, self._message = self._message[:size], b""
            self._answer(message)
        return 65

    def read(self, length, timeout_ms):
        assert length == 64 and timeout_ms > 0
        return list(self._replies.popleft()) if self._replies else []

    def close(self):
        self.closed = True

    def _answer(self, message):
        assert not self._replies, "a reply was not collected"
        self.messages.append(message)
        flags, command, answer = message[0], number(message[4:6]), b""
        assert flags in (0x00, 0x40, 0xC0)
        assert command == 0x0200 or not self.standby, "a command in standby"
        error = self.refuse.get(command, 5 if command == 0x1A24 and self.mode == 0 else 0)
        if error:
            flags |= 0x20
        elif flags & 0x80:
            answer = self._read(command)
        else:
            self._write(command, message[6:])
        self._error = error
        if flags & 0x40:
            self._replies.append((bytes([flags, message[1], len(answer), 0]) + answer).ljust(64, b"\0"))
        if command == 0x1A24 and self.mode == 0:
            self.running = False

    def _read(self, command):
        return {
            0x0100: bytes([self._error]),
            0x0206: bytes([self.dmd]) + b"emulated",
            0x1A0A: bytes([self.hardware_status]),
            0x1A0C: bytes([self.parked | self.running << 1]),
            0x1A40: bytes(self.blocks if command == 0x1A40 else 0),
        }[command]

    def _write(self, command, data):
        if command == 0x0200:
            self.standby = data != b"\0"
            return
        if command == 0x0609:
            assert data == b"\x00", "parking is no longer recommended (DLPU018J, 2.3.1.3)"
            self.parked = False
            return
        assert not self.parked
        if command == 0x1A24:
            assert data in (b"\x00", b"\x02")
            (self._start if data[0] else self._stop)()
            return
        assert not self.running, f"command {command:04X} while a sequence runs"
        match command:
            case 0x1A1B:
                (self.mode,) = data
            case 0x1A30:
                self.inverted = data == b"\x01"
            case 0x1A40:
                self.blocks = tuple(data)
                assert sum(self.blocks) <= BLOCKS[self.dmd]
            case 0x0201:
                self.idle = data == b"\x01"
            case 0x1A1D | 0x1008 | 0x1009:
                assert data == bytes(5 if command == 0x1A1D else 1)
                assert command != 0x1008 or self.controllers == 1, "two controllers have no long-axis flip"
            case 0x1A34:
                self._define(data)
            case 0x1A31:
                count, shown = number(data[:2]), number(data[2:])
                assert len(data) == 6 and 1 <= count <= 400
                self._sequence = [self._entries[position] for position in range(count)], shown
                self._entries, self._loaded = {}, []
            case 0x1A2A | 0x1A2C:
                self._begin(command == 0x1A2C, number(data[:2]), number(data[2:6]))
            case 0x1A2B | 0x1A2D:
                self._receive(command == 0x1A2D, data)
            case _:
                raise AssertionError(f"unknown command {command:04X}")

    def _define(self, data):
        assert self.mode == 3 and len(data) == 12
        exposure, dark, (plane, image) = number(data[2:5]), number(data[6:9]), divmod(number(data[10:]), 2048)
        assert exposure >= 105 and (dark == 0 or dark >= 105), "under 105 us"
        assert data[5] & 0x8E == 0 and data[5] & 0x70, "one bit, an LED on, and no wait for a trigger"
        assert number(data[:2]) < 400 and plane < 24 and image < 18, "past 400 entries"
        self._entries[number(data[:2])], self._sequence = (exposure, dark, image, plane), None

    def _begin(self, right, image, size):
        assert self._sequence, "an image before the table's configuration"
        assert self._loading is None and image < 18 and right < self.controllers
        assert all(image < earlier for side, earlier in self._loaded if side == right), "highest index first"
        self._loading = right, image, size, bytearray()

    def _receive(self, right, data):
        side, image, size, received = self._loading
        assert side == right and number(data[:2]) == len(data) - 2 <= 504
        received += data[2:]
        assert len(received) <= size
        if len(received) == size:
            pixels = decode_image(received)
            assert pixels.shape == (SIZES[self.dmd][0], SIZES[self.dmd][1] // self.controllers)
            if not (self.ignore_images and (right, image) in self._images):
                self._images[right, image] = pixels
            self._loaded.append((right, image))
            self._loading = None

    def _stop(self):
        self.running = False
        if self.table:
            self.table.hold(None)

    def _start(self):
        assert self.mode == 3 and not self.idle and self._sequence and self._loading is None
        assert not self.inverted and self.blocks == (0, BLOCKS[self.dmd]), "another program's settings"
        entries, shown = self._sequence
        sides = range(self.controllers)
        assert all((side, entry[2]) in self._loaded for entry in entries for side in sides), "a stale image"
        self.running = True
        frames = (
            np.hstack([self._images[side, image] & (1 << plane) != 0 for side in sides])
            for _, _, image, plane in entries[: shown or None]
        )
        exposure, dark = entries[0][:2]
        if shown == 0:
            assert len(entries) == 1 and dark == 0
            self.table.hold(next(frames))
        else:
            assert shown <= len(entries) and dark > 0, "no dark time, so no edges on the trigger line"
            self.table.play(frames, exposure / 1e6, (exposure + dark) / 1e6)
