"""The device's side of the protocol, free of I/O: bytes in, batches to show, readings in, bytes out."""

import numpy as np

from drivers.link.messages import (
    VERSION,
    Ability,
    Decoder,
    Hello,
    Identity,
    Message,
    Piece,
    Poll,
    Records,
    State,
    Status,
    Welcome,
    encode,
)
from drivers.link.requests import VIEWS, Header, Operation, reading_record
from spc.core.rig import Batch, Readings
from spc.errors import RigError

_REQUESTS_AHEAD = 256
_BYTES_PER_FRAME = 768
_FRAMES_PER_WRITE = 4
_LONGEST_ERROR = 2000


class Job:
    """One request: the patterns that wait for the rig, and a ring of its latest readings."""

    def __init__(self, number: int, identity: Identity) -> None:
        self.number, self._identity = number, identity
        self._header: Header | None = None
        self.view: str | None = None
        self._waiting = bytearray()
        self._ring = np.empty(0, reading_record(identity.info.channels))
        self._received = self._started = self._taken = self._sent = 0
        self._state, self._error = State.FINE, b""

    def accept(self, piece: Piece) -> None:
        """Take only the very next bytes, so that a repeated piece is never shown again."""
        data = piece.tail
        if piece.offset != self._received or not data or self._state != State.FINE:
            return
        if not self._received and data[0] == Operation.STAGE and Ability.STAGES in self._identity.abilities:
            if len(data) < 2 or data[1] >= len(VIEWS):
                raise RigError("The request has an unknown view.")
            self.view = VIEWS[data[1]]
        elif not self._received and data[0] != Operation.IDLE:
            self._header = header = Header.unpack(data, self._identity.info.shape)
            self._ring = np.empty(min(header.exposures, self._identity.reading_buffer), self._ring.dtype)
            data = data[header.size :]
        if self._header:
            if len(self._waiting) + len(data) > self._identity.request_buffer:
                raise RigError("The request has overrun the pattern buffer.")
            self._waiting += data
        self._received += len(piece.tail)

    def next_batch(self) -> Batch | None:
        """All the patterns that have arrived whole: long batches suit a rig that uploads sequences."""
        if (header := self._header) is None or self._state != State.FINE:
            return None
        room = min(header.exposures, self._sent + len(self._ring)) - self._started
        size = header.stride * min(len(self._waiting) // header.stride, room // header.per_pattern)
        if not size:
            return None
        patterns = header.patterns(bytes(self._waiting[:size]), self._identity.info.shape)
        del self._waiting[:size]
        self._started += patterns.exposures
        return Batch(patterns, header.start + self._started - patterns.exposures)

    def add(self, readings: Readings) -> None:
        slots = np.arange(self._taken, self._taken + len(readings)) % len(self._ring)
        self._ring["values"][slots], self._ring["flags"][slots] = readings.values, readings.flags
        self._taken += len(readings)

    def fail(self, error: str, state: State = State.FAILED) -> None:
        self._state, self._error = state, error[:_LONGEST_ERROR].encode(errors="replace")

    def again(self, poll: Poll) -> list[Records]:
        stop = min(poll.first + poll.wanted, self._sent)
        if poll.first >= stop:
            return []
        if poll.first < self._taken - len(self._ring):
            self.fail("", State.OUTRUN)
            return []
        return self._frames(poll.first, stop)[0]

    def fresh(self) -> list[Records]:
        frames, self._sent = self._frames(self._sent, self._taken)
        return frames

    def _frames(self, first: int, stop: int) -> tuple[list[Records], int]:
        """As many of these readings as one write takes, and the index at which they end."""
        step = max(_BYTES_PER_FRAME // self._ring.itemsize, 1)
        stop = min(stop, first + step * _FRAMES_PER_WRITE)
        return [
            Records(self.number, at, self._ring.take(range(at, min(at + step, stop)), mode="wrap").tobytes())
            for at in range(first, stop, step)
        ], stop

    def status(self, token: int) -> Status:
        # The host stops at an error, so it learns of one only after the readings that came before.
        verdict = (self._state, self._error) if self._sent == self._taken else (State.FINE, b"")
        return Status(self.number, token, self._received, self._sent, self._taken, *verdict)


class Device:
    """Keeps only the latest question of each kind, so that no input makes it grow."""

    def __init__(self, identity: Identity) -> None:
        self._identity, self._decoder = identity, Decoder()
        self.job, self.view = Job(0, identity), VIEWS[0]
        self._session: int | None = None
        self._hello: Hello | None = None
        self._question: Piece | Poll | None = None
        self._fetch: Poll | None = None

    def receive(self, data: bytes) -> None:
        for message in self._decoder.messages(data):
            if isinstance(message, Hello):
                self._hello, self._question = message, None
                if message.number != self._session:
                    self._session, self.job = message.number, Job(message.number, self._identity)
                    self.view = VIEWS[0]  # A host that died while calibrating leaves no card in view.
            elif isinstance(message, Piece | Poll):
                self._consider(message)

    def _consider(self, message: Piece | Poll) -> None:
        self._question = message
        if self._session is not None and 0 < message.number - self.job.number < _REQUESTS_AHEAD:
            self.job = Job(message.number, self._identity)
        if not self._is_current(message):
            return
        if isinstance(message, Piece):
            try:
                self.job.accept(message)
                self.view = self.job.view or self.view
            except RigError as error:
                self.job.fail(str(error))
        elif message.wanted:
            self._fetch = message

    def _is_current(self, message: Piece | Poll) -> bool:
        return self._session is not None and message.number == self.job.number

    def outgoing(self) -> bytes:
        """The next bytes to write; nothing once all has been said."""
        messages: list[Message] = []
        if self._hello:
            messages.append(Welcome(self._hello.number, VERSION, self._identity.pack()))
        if self._fetch and self._is_current(self._fetch):
            messages += self.job.again(self._fetch)
        messages += self.job.fresh()
        if asked := self._question:
            unknown = Status(asked.number, asked.token, state=State.UNKNOWN)
            messages.append(self.job.status(asked.token) if self._is_current(asked) else unknown)
        self._hello = self._fetch = self._question = None
        return b"".join(map(encode, messages))
