"""The host's side of one request, free of I/O: what to send next, and which readings are in.

A line keeps bytes in order. So the status that answers a token tells exactly what was lost before it, and
nothing is ever sent again merely because it is late.
"""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drivers.link.messages import SMALLEST_PIECE, Identity, Message, Piece, Poll, Records, State, Status
from drivers.link.requests import Request

USUAL_PIECE = 1024
_SECONDS_PER_LONGER_PIECE = 0.002
_PIECES_IN_FLIGHT = 4
_SECONDS_IN_FLIGHT = 0.1
_CLEAN_RUN = 8
_FIRST_POLL, _SLOWEST_POLL = 0.1, 1.0


class Exchange:
    def __init__(self, number: int, request: Request, device: Identity, now: float) -> None:
        self.number, self.request, self._device = number, request, device
        self.status = Status(number, 0)
        """The device's latest word."""
        self.answered = 0
        """Readings in hand, up to the first gap."""
        self.progressed_at = self._begun_at = now
        self._records = np.empty(request.readings, request.record)
        self._held = bytearray(request.readings + 1)
        self._known_sent = self._position = self._token = self._fetch_token = self._clean = 0
        self._positions: deque[tuple[int, int]] = deque()
        self._piece = min(USUAL_PIECE, device.largest_piece)
        self._fetched_from = -1
        self._active_at, self._quiet = now, _FIRST_POLL

    @property
    def records(self) -> NDArray[Any]:
        return self._records[: self.answered]

    @property
    def delivered(self) -> bool:
        return self.status.received >= len(self.request.body)

    @property
    def complete(self) -> bool:
        return self.answered == self.request.readings

    @property
    def failed(self) -> bool:
        """Whether the device has given up, and every reading that can be had before that is in."""
        if self.status.state == State.FAILED:
            return self.answered >= self._known_sent
        return self.status.state != State.FINE

    def outgoing(self, now: float) -> list[Message]:
        messages: list[Message] = [*self._pieces(now)]
        if self.answered < self._known_sent and self.status.token >= self._fetch_token:
            messages.append(self._fetch())
        elif not messages and now - self._active_at >= self._quiet:
            self._quiet = min(2 * self._quiet, _SLOWEST_POLL)
            messages.append(Poll(self.number, self._next_token()))
        if messages:
            self._active_at = now
        return messages

    def poll_soon(self) -> int:
        """Ask for a status with the next `outgoing`, and return the token that it will bear."""
        self._active_at = float("-inf")
        return self._token + 1

    def _next_token(self) -> int:
        self._token += 1
        self._positions.append((self._token, self._position))
        return self._token

    def _rate(self, now: float) -> float:
        """Bytes of the body delivered per second."""
        return self.status.received / max(now - self._begun_at, 1e-3)

    def _pieces(self, now: float) -> list[Piece]:
        """Enough to keep the line busy, and little more, because all that follows a loss is sent again."""
        window = max(_PIECES_IN_FLIGHT * self._piece, self._rate(now) * _SECONDS_IN_FLIGHT)
        stop = self.request.admissible(self.answered, self._device) if self.status.state == State.FINE else 0
        pieces: list[Piece] = []
        while self._position < min(stop, self.status.received + window) and len(pieces) < _PIECES_IN_FLIGHT:
            offset, self._position = self._position, min(self._position + self._piece, stop)
            pieces.append(
                Piece(self.number, self._next_token(), offset, self.request.body[offset : self._position])
            )
        return pieces

    def _fetch(self) -> Poll:
        if self._fetched_from == self.answered:
            self._shrink()
        first = self._fetched_from = self.answered
        stop = min(first + max(self._piece // self.request.record.itemsize, 1), self._known_sent)
        next_held = self._held.find(1, first, stop)
        self._fetch_token = self._next_token()
        return Poll(self.number, self._fetch_token, first, (stop if next_held < 0 else next_held) - first)

    def _shrink(self) -> None:
        """Short frames get through a line that spoils most long ones."""
        self._piece, self._clean = max(self._piece // 2, SMALLEST_PIECE), 0

    def receive(self, message: Records | Status, now: float) -> None:
        before = self.answered, self.status.received, self.status.taken
        if isinstance(message, Records):
            self._store(message)
        elif self.status.token < message.token <= self._token:
            self._acknowledge(message, now)
        if before < (self.answered, self.status.received, self.status.taken):
            self.progressed_at = now
        self._active_at, self._quiet = now, _FIRST_POLL

    def _store(self, records: Records) -> None:
        count, rest = divmod(len(records.tail), self.request.record.itemsize)
        stop = records.first + count
        if rest or not self.answered < stop <= self.request.readings:
            return
        self._records[records.first : stop] = np.frombuffer(records.tail, self.request.record)
        self._held[records.first : stop] = b"\1" * count
        self.answered = self._held.find(0, self.answered)
        self._known_sent = max(self._known_sent, stop)

    def _acknowledge(self, status: Status, now: float) -> None:
        self.status = status
        self._known_sent = max(self._known_sent, min(status.sent, self.request.readings))
        expected = 0
        while self._positions and self._positions[0][0] <= status.token:
            _, expected = self._positions.popleft()
        if status.received < expected:
            self._position = status.received
            self._positions.clear()
            self._shrink()
        elif expected:
            self._clean += 1
            if self._clean % _CLEAN_RUN == 0:
                worthwhile = max(USUAL_PIECE, int(self._rate(now) * _SECONDS_PER_LONGER_PIECE))
                self._piece = min(2 * self._piece, worthwhile, self._device.largest_piece)
