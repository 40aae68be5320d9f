"""The host's connection to a device: greeting, reconnecting, and a limit on every wait."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress

from drivers.link import requests
from drivers.link.exchange import Exchange
from drivers.link.lines import TICK, Clock, Line, LineError, open_line
from drivers.link.messages import (
    Decoder,
    Hello,
    Identity,
    Message,
    Piece,
    Records,
    State,
    Status,
    Welcome,
    encode,
)
from spc.errors import InputError, MiscountError, ReadingsLost, RigError

Opener = Callable[[str, int], Line]

TIMEOUT = 5.0
RECONNECT = 10.0
_HELLO_SECONDS = 0.2
_TIMEOUTS_WITHOUT_PROGRESS = 12


class Session:
    """Its time passes only within its own calls, so a caller that pauses never makes a device look dead."""

    def __init__(
        self,
        port: str,
        baud: int,
        timeout: float = TIMEOUT,
        reconnect: float = RECONNECT,
        opener: Opener = open_line,
        clock: Clock = time,
    ) -> None:
        if not (0 < timeout < float("inf") and 0 <= reconnect < float("inf")):
            raise InputError(
                f"timeout and reconnect are seconds, so they cannot be {timeout} and {reconnect}."
            )
        self.port, self._baud, self._opener, self._clock = port, baud, opener, clock
        self._timeout, self._reconnect = timeout, reconnect
        self.now = self._heard_at = 0.0
        self._broken_at: float | None = None
        self._decoder, self._closed = Decoder(), False
        self._line: Line | None = opener(port, baud)
        try:
            self._number, self.device = self._greet()
        except BaseException:
            self.close()
            raise

    def begin(self, request: requests.Request) -> Exchange:
        self._number += 1
        self._heard_at, self._broken_at = self.now, None
        return Exchange(self._number, request, self.device, self.now)

    def deliver(self, request: requests.Request) -> Exchange:
        """Return once the device has the whole of a request that is safe to send twice."""
        with suppress(ReadingsLost):
            return self._deliver(request)
        return self._deliver(request)

    def _deliver(self, request: requests.Request) -> Exchange:
        exchange = self.begin(request)
        while not exchange.delivered:
            self.advance(exchange)
        return exchange

    def refresh(self, exchange: Exchange) -> Status:
        """A status from after this call."""
        token = exchange.poll_soon()
        while exchange.status.token < token:
            self.advance(exchange)
        return exchange.status

    def advance(self, exchange: Exchange, seconds: float = 0.0) -> None:
        """Send and receive for a moment, or raise why not. `seconds` is how long the device should need."""
        if exchange.number != self._number:
            raise RigError(f"A later request to {self.port} has replaced this one.")
        if exchange.failed:
            raise self._failure(exchange.status)
        patience = _TIMEOUTS_WITHOUT_PROGRESS * self._timeout + 2 * seconds
        if self.now - exchange.progressed_at > patience and self._broken_at is None:
            raise RigError(
                f"{self.port} answers, but has delivered nothing for {patience:.0f} s. Check the rig and the "
                "cable, or raise `timeout` if the rig is that slow."
            )
        try:
            for message in self._transfer(exchange.outgoing(self.now)):
                if isinstance(message, Records | Status) and message.number == exchange.number:
                    exchange.receive(message, self.now)
                    self._heard_at, self._broken_at = self.now, None
            if self.now - self._heard_at > self._timeout:
                raise LineError(f"{self.port} has stopped answering.")
        except LineError as error:
            self._drop_line(error)

    def abandon(self, exchange: Exchange) -> None:
        """Ask the device to stop, without waiting to hear that it has."""
        if exchange.number == self._number and self._line is not None:
            self._number += 1
            with suppress(LineError):
                self._line.write(encode(Piece(self._number, 1, 0, requests.idle().body)))

    def close(self) -> None:
        self._closed = True
        self._hang_up()

    def _hang_up(self) -> None:
        line, self._line = self._line, None
        if line is not None:
            line.close()

    def _transfer(self, messages: list[Message]) -> list[Message]:
        if self._closed:
            raise RigError(f"{self.port} has been closed.")
        began = self._clock.monotonic()
        try:
            if self._line is None:
                self._clock.sleep(2 * TICK)
                self._line = self._opener(self.port, self._baud)
            if messages:
                self._line.write(b"".join(map(encode, messages)))
            return self._decoder.messages(self._line.read(wait=not messages))
        finally:
            self.now += self._clock.monotonic() - began

    def _drop_line(self, error: LineError) -> None:
        """Have the next transfer open the port again, unless that has been tried for long enough."""
        self._hang_up()
        self._heard_at = self.now
        self._broken_at = self.now if self._broken_at is None else self._broken_at
        if self.now - self._broken_at >= self._reconnect:
            raise RigError(
                f"Gave up on {self.port} after {self._reconnect:g} s of reconnecting. {error}"
            ) from error

    def _greet(self) -> tuple[int, Identity]:
        """Repeat a hello until it is answered, because many boards restart when their port is opened."""
        hello = Hello(2**24 + secrets.randbelow(2**31))
        deadline, due = self.now + self._timeout, self.now
        advice = f"Check that it runs `spc serve` or the spc firmware, and at {self._baud} baud."
        while self.now < deadline:
            outgoing: list[Message] = [hello] if self.now >= due else []
            due = self.now + _HELLO_SECONDS if outgoing else due
            try:
                for message in self._transfer(outgoing):
                    if isinstance(message, Welcome) and message.number == hello.number:
                        return hello.number, Identity.of(message, self.port)
            except LineError as error:
                self._hang_up()
                advice = str(error)
        raise RigError(f"Timed out after {self._timeout:g} s without an answer from {self.port}. {advice}")

    def _failure(self, status: Status) -> RigError:
        if status.state == State.OUTRUN:
            return ReadingsLost(f"Readings from {self.port} were lost, and its buffer no longer holds them.")
        if status.state == State.UNKNOWN:
            number, device = self._greet()
            if device.info != self.device.info:
                return RigError(f"Another rig is now on {self.port}: {device.info}, not {self.device.info}.")
            self._number, self.device = number, device
            return ReadingsLost(f"The device on {self.port} restarted, and lost the readings that it held.")
        kind = MiscountError if status.state == State.MISCOUNTED else RigError
        return kind(f"{self.port}: {status.tail.decode(errors='replace')}")
