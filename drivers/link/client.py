"""A rig at the other end of a serial line."""

import os
import time
from collections.abc import Iterator
from functools import cached_property

from drivers.link import requests
from drivers.link.exchange import USUAL_PIECE, Exchange
from drivers.link.lines import DEFAULT_BAUD, Clock, open_line
from drivers.link.messages import Ability
from drivers.link.session import RECONNECT, TIMEOUT, Opener, Session
from spc.core.patterns import Patterns
from spc.core.rig import Batch, Readings, Rig
from spc.errors import InputError, RigError

_PROBE_BYTES, _PROBE_SECONDS = (256, 2048, 16_384, 131_072), 0.1
_FRAMING = 1.03
"""Bytes on the line per byte of patterns or readings."""


class SerialRig(Rig):
    """Speaks to `spc serve`, or to firmware that shows patterns, on a port name or pyserial URL.

    The device has `timeout` seconds to answer. After that, or once unplugged, the port is opened again for
    `reconnect` seconds.
    """

    def __init__(
        self,
        port: str | os.PathLike[str],
        baud: int = DEFAULT_BAUD,
        timeout: float = TIMEOUT,
        reconnect: float = RECONNECT,
        *,
        opener: Opener = open_line,
        clock: Clock = time,
    ) -> None:
        self._session = Session(os.fspath(port), baud, timeout, reconnect, opener, clock)
        self.info = self._session.device.info
        self.simulated = Ability.STAGES in self._session.device.abilities
        if Ability.SHOWS not in self._session.device.abilities:
            self.close()
            raise RigError(
                f"{self.info.name} on {port} shows no patterns. Make it the detector of a dmd rig."
            )

    def expose(self, batch: Batch) -> Iterator[Readings]:
        patterns = batch.patterns
        if patterns.shape != self.info.shape:
            raise InputError(f"This rig shows patterns shaped {self.info.shape}, not {patterns.shape}.")
        exchange = self._session.begin(requests.show(batch, self.info.channels))
        try:
            yield from self._stream(exchange, patterns)
        finally:
            if not exchange.complete:
                self._session.abandon(exchange)

    def stage(self, step: str) -> None:
        """Have a `simulated` rig do what `calibration.calibrate` asks of a person."""
        if not self.simulated:
            raise RigError(f"{self.info.name} is not a mock: someone at the bench must change what it sees.")
        self._session.deliver(requests.stage(step))

    def _stream(self, exchange: Exchange, patterns: Patterns) -> Iterator[Readings]:
        """Whole patterns only, so that a pair is never split by a loss."""
        done, seconds = 0, self._rig_seconds(patterns)
        while not exchange.complete:
            self._session.advance(exchange, seconds)
            fresh = exchange.records[done : exchange.answered - exchange.answered % patterns.per_pattern]
            if len(fresh):
                done += len(fresh)
                yield Readings(fresh["values"].copy(), fresh["flags"].copy())

    def seconds(self, patterns: Patterns) -> float:
        """The rig and the two directions of the line work at once, so the slowest of them sets the pace."""
        request = requests.show(Batch(patterns), self.info.channels)
        quieter, busier = sorted((len(request.body), request.readings * request.record.itemsize))
        size = busier + min(quieter, USUAL_PIECE)  # The first piece, or the last reply, travels alone.
        round_trip, per_byte = self._line_seconds
        return round_trip + max(size * _FRAMING * per_byte, self._rig_seconds(patterns))

    def _rig_seconds(self, patterns: Patterns) -> float:
        device = self._session.device
        return device.batch_seconds + patterns.exposures * device.exposure_seconds

    @cached_property
    def _line_seconds(self) -> tuple[float, float]:
        """For a round trip and for a byte. Measured, because USB and TCP ignore the baud rate."""

        def timed(padding: int) -> float:
            began = self._session.now
            self._session.deliver(requests.idle(padding))
            return self._session.now - began

        round_trip = min(timed(0) for _ in range(3))
        for padding in _PROBE_BYTES:
            if (elapsed := timed(padding) - round_trip) > _PROBE_SECONDS:
                break
        elapsed = min(elapsed, timed(padding) - round_trip)
        return round_trip, max(elapsed, 0) / (padding * _FRAMING)

    def close(self) -> None:
        self._session.close()
