"""A photodiode on an Arduino Uno that runs drivers/firmware/uno, or on any board that speaks the protocol."""

from drivers.detectors.base import TriggeredDetector
from drivers.link import requests
from drivers.link.exchange import Exchange
from drivers.link.lines import BITS_PER_BYTE, open_line
from drivers.link.messages import Ability
from drivers.link.requests import Operation
from drivers.link.session import Opener, Session
from spc.core.rig import Readings
from spc.errors import InputError, RigError

BAUD = 1_000_000
INTEGRATION = 0.05
"""Whole periods of the flicker from both 50 and 60 Hz mains, and three frames of a 60 Hz display."""
SHORTEST_EXPOSURE, LONGEST_EXPOSURE = 50e-6, 1.5
"""Time for one conversion, and for as many as a record can count."""
_SHORTEST_DARK = 20e-6
_PULSES = 4096
"""Their records fit the operating system's buffer, should the host be slow to collect them."""
_LINE_BYTES_PER_READING = 9
_GRACE_SECONDS = 1.0


class Uno(TriggeredDetector):
    """Readings are mean ADC counts. `read` averages for `integration` seconds."""

    def __init__(
        self, port: str, baud: int = BAUD, integration: float = INTEGRATION, *, opener: Opener = open_line
    ) -> None:
        _check_exposure(integration)
        self._session = Session(port, baud, opener=opener)
        self._baud, self._integration = baud, integration
        self._armed: Exchange | None = None
        device = self._session.device
        self.name, self.channels, self.full_scale = device.info.name, 1, device.info.full_scale
        if Ability.READS not in device.abilities:
            self.close()
            raise RigError(
                f"{port} serves a whole rig, not a detector. Use rig: {{kind: serial, port: {port}}}."
            )

    def read(self) -> Readings:
        exchange = self._session.deliver(requests.detect(Operation.READ, round(self._integration * 1e6), 1))
        while not exchange.complete:
            self._session.advance(exchange, self._integration)
        return self._means(exchange)

    def capacity(self, exposure: float, period: float) -> int:
        device = self._session.device
        if Ability.TRIGGERS not in device.abilities:
            raise InputError(f"{self.name} has no trigger input: use stepped timing.")
        _check_exposure(exposure)
        shortest = max(device.exposure_seconds, exposure + _SHORTEST_DARK)
        if period < 0.999 * shortest:
            raise InputError(
                f"{self.name} needs {shortest:.3g} s from one pulse to the next, not {period:.3g}. "
                "Lengthen the dark time."
            )
        line_keeps_up = _LINE_BYTES_PER_READING * BITS_PER_BYTE / self._baud <= period
        return _PULSES if line_keeps_up else device.reading_buffer

    def arm(self, count: int) -> None:
        self._armed = self._session.deliver(requests.detect(Operation.ARM, count, count))

    def collect(self, seconds: float) -> Readings:
        """Raises `ReadingsLost` if the sequence must be played again."""
        session, exchange, self._armed = self._session, self._armed, None
        if exchange is None:
            raise RigError(f"{self.name} must be armed before its readings are collected.")
        count, over_at = exchange.request.readings, session.now + seconds
        period = seconds / max(count, 1)
        while not exchange.complete:
            session.advance(exchange, seconds)
            if session.now > max(over_at, exchange.progressed_at + period) + _GRACE_SECONDS:
                seen = exchange.status.taken
                if seen == session.refresh(exchange).taken < count:
                    raise self._miscount(seen, count)
        # After a stray pulse the count is reached one mask early, so wait for the one that would be left.
        settled_at = session.now + 1.5 * period
        while session.now < settled_at:
            session.refresh(exchange)
        if (seen := session.refresh(exchange).taken) != count:
            raise self._miscount(seen, count)
        return self._means(exchange)

    def close(self) -> None:
        self._session.close()

    def _miscount(self, pulses: int, masks: int) -> RigError:
        return RigError(
            f"{self.name} saw {pulses} trigger pulses for {masks} masks, so none of their readings can be "
            "trusted. Check the trigger cable and its ground, and that the line is high during an exposure."
        )

    def _means(self, exchange: Exchange) -> Readings:
        records = exchange.records
        if not records["samples"].all():
            raise RigError(
                f"{self.name} got a trigger pulse too short to measure. Check the line for spikes."
            )
        return Readings.of(records["sum"] / records["samples"], records["flags"])


def _check_exposure(seconds: float) -> None:
    if not SHORTEST_EXPOSURE <= seconds <= LONGEST_EXPOSURE:
        raise InputError(
            f"The Uno integrates for {SHORTEST_EXPOSURE} to {LONGEST_EXPOSURE} s, not {seconds}."
        )
