"""The six messages. A packet is a code, fixed little-endian fields and, for some, a tail of bytes."""

import math
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from struct import Struct
from typing import NamedTuple, Self

import numpy as np

from drivers.link.framing import Deframer, frame
from spc._support.limits import MAX_CHANNELS, MAX_PIXELS
from spc.core.rig import RigInfo
from spc.errors import RigError

VERSION = 1
SMALLEST_PIECE = 64
"""Every device takes pieces of this size, and every request's header fits in one."""


class Hello(NamedTuple):
    """Begins a session, whose requests count on from `number`."""

    number: int
    version: int = VERSION


class Piece(NamedTuple):
    """Part of a request's body."""

    number: int
    token: int
    offset: int
    tail: bytes


class Poll(NamedTuple):
    """Asks for a status, and before it for `wanted` readings again."""

    number: int
    token: int
    first: int = 0
    wanted: int = 0


class Welcome(NamedTuple):
    """Answers a hello. In this version, the tail is an `Identity`."""

    number: int
    version: int
    tail: bytes


class Records(NamedTuple):
    """Consecutive readings of a request."""

    number: int
    first: int
    tail: bytes


class State(IntEnum):
    FINE = 0
    UNKNOWN = 1
    FAILED = 2
    MISCOUNTED = 3
    OUTRUN = 4


class Status(NamedTuple):
    """Answers the piece or poll with this token: bytes received, readings sent and taken, and any error."""

    number: int
    token: int
    received: int = 0
    sent: int = 0
    taken: int = 0
    state: int = State.FINE
    tail: bytes = b""


Message = Hello | Piece | Poll | Welcome | Records | Status

_LAYOUTS: dict[type[Message], tuple[int, Struct]] = {
    Hello: (0x01, Struct("<IB")),
    Piece: (0x02, Struct("<III")),
    Poll: (0x03, Struct("<IIIH")),
    Welcome: (0x81, Struct("<IB")),
    Records: (0x82, Struct("<II")),
    Status: (0x83, Struct("<IIIIIB")),
}
_BY_CODE = {code: (kind, layout) for kind, (code, layout) in _LAYOUTS.items()}


def encode(message: Message) -> bytes:
    code, layout = _LAYOUTS[type(message)]
    *fields, tail = message if hasattr(message, "tail") else (*message, b"")
    return frame(bytes([code]) + layout.pack(*fields) + tail)  # type: ignore[operator]


class Decoder(Deframer):
    def messages(self, data: bytes) -> list[Message]:
        """The messages that `data` completes. Packets of other codes or too short are dropped."""
        found = []
        for packet in self.feed(data):
            kind, layout = _BY_CODE.get(packet[0], (None, None))
            if kind and layout and len(packet) > layout.size:
                tail = (packet[1 + layout.size :],) if "tail" in kind._fields else ()
                found.append(kind(*layout.unpack_from(packet, 1), *tail))
        return found


class Ability(IntFlag):
    SHOWS = 1
    READS = 2
    TRIGGERS = 4
    STAGES = 8


_IDENTITY = Struct("<BIIHHIIdff")


@dataclass(frozen=True)
class Identity:
    """What a device is, what it can hold (bytes, bytes, readings), and how long it takes (0 if unknown)."""

    info: RigInfo
    abilities: Ability
    largest_piece: int
    request_buffer: int
    reading_buffer: int
    batch_seconds: float = 0.0
    exposure_seconds: float = 0.0

    def pack(self) -> bytes:
        info = self.info
        wavelengths = b"\0" + np.array(info.wavelengths, "<f4").tobytes() if info.wavelengths else b""
        return (
            _IDENTITY.pack(
                self.abilities,
                *info.shape,
                info.channels,
                self.largest_piece,
                self.request_buffer,
                self.reading_buffer,
                math.nan if info.full_scale is None else info.full_scale,
                self.batch_seconds,
                self.exposure_seconds,
            )
            + f"{info.name}\0{info.setup}".encode(errors="replace")
            + wavelengths
        )

    @classmethod
    def of(cls, welcome: Welcome, port: str) -> Self:
        if welcome.version != VERSION:
            raise RigError(
                f"{port} speaks version {welcome.version} of the protocol, and this spc version {VERSION}. "
                "Update the older end."
            )
        fields = _IDENTITY.unpack_from(welcome.tail.ljust(_IDENTITY.size, b"\0"))
        abilities, height, width, channels, piece, requests, readings, scale, *seconds = fields
        if not (
            (0 < height * width <= MAX_PIXELS or not abilities & Ability.SHOWS)
            and 0 < channels <= MAX_CHANNELS
            and piece >= SMALLEST_PIECE
            and all(0 <= each < math.inf for each in seconds)
        ):
            raise RigError(f"{port} describes a device that cannot exist: {fields}. Check its firmware.")
        *texts, rest = (*welcome.tail[_IDENTITY.size :].split(b"\0", 2), b"", b"")[:3]
        name, setup = (text.decode(errors="replace") for text in texts)
        wavelengths = (
            tuple(np.frombuffer(rest, "<f4").astype(float).round(3)) if len(rest) == 4 * channels else None
        )
        info = RigInfo(
            name, (height, width), channels, setup, scale if math.isfinite(scale) else None, wavelengths
        )
        return cls(info, Ability(abilities), piece, requests, readings, *seconds)
