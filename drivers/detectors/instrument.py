"""An instrument that speaks lines of text, on a serial port or through VISA."""

import math
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from drivers.detectors import profile as profiles
from drivers.detectors.base import Detector
from drivers.detectors.visa import VisaLine, is_resource
from drivers.link.lines import BITS_PER_BYTE, TICK, Character, Clock, Line, open_line
from drivers.link.session import Opener
from spc.core.rig import SATURATED, Readings
from spc.errors import InputError, RigError

_SCPI_INFINITY = 9e37
_LONGEST_LINE = 1 << 18
_KNOCK_SECONDS = 1.0
_TIMEOUTS_OF_CHATTER = 5
_QUEUED_BYTES, _USB_SECONDS = 64, 0.02
"""What a board may have printed and not yet sent, and how long an adapter may sit on it."""


class _Silence(RigError):
    pass


class Instrument(Detector):
    """`profile` is a built-in name or a YAML file. `setup` commands follow the profile's own.

    `port` is a serial port or a VISA resource. `visa` chooses PyVISA's backend, and lets `port` be an alias.
    """

    def __init__(
        self,
        port: str,
        profile: str | os.PathLike[str],
        baud: int | None = None,
        setup: Sequence[str] = (),
        visa: str | None = None,
        *,
        opener: Opener | None = None,
        clock: Clock = time,
    ) -> None:
        self._profile = known = profiles.load(profile)
        # The setup changes gain and lag, so it is part of the name that a calibration is tied to.
        self.name = f"{known.name} ({'; '.join(setup)})" if setup else known.name
        self.channels, self.full_scale = known.channels, known.full_scale
        self._label, self._clock, self._in_step = f"{known.name} on {port}", clock, True
        self._as_found: list[str] = []
        self._bauds = (baud,) if baud else (known.baud, *known.other_bauds)
        for each in self._bauds[:-1]:
            with suppress(_Silence):
                self._connect(port, each, visa, opener)
                self._bauds = (each,)
                break
        else:
            self._connect(port, self._bauds[-1], visa, opener)
        try:
            self._as_found = [f"{setting} {self._ask(f'{setting}?')}" for setting in known.restore]
            self._set_up([*known.setup, *setup])
        except BaseException:
            self.close()
            raise

    def _connect(self, port: str, baud: int, visa: str | None, opener: Opener | None) -> None:
        known = self._profile
        character = Character(known.data_bits, known.parity, known.stop_bits)
        self._baud, self._unread, self._on_bus = baud, b"", False
        self._line: Line
        if visa is not None or is_resource(port):
            try:
                self._line = line = VisaLine(port, visa or "", baud, character, known.timeout)
            except RigError as error:
                raise RigError(f"{error} {known.visa_advice or ''}".rstrip()) from error
            self._on_bus = not line.is_serial
        else:
            self._line = opener(port, baud) if opener else open_line(port, baud, character)
        try:
            if self._on_bus and not known.query:  # What it has printed meanwhile could not be skipped.
                raise InputError(
                    f"On {port}, a profile needs a 'query'. For a board that prints unasked, give a serial "
                    "port or socket://HOST:PORT."
                )
            self._get_in_step()
        except BaseException as error:
            self.close()
            if self._on_bus and isinstance(error, _Silence):  # No other rate would help.
                raise RigError(str(error)) from None
            raise

    def _set_up(self, commands: list[str]) -> None:
        for command in commands:
            self._send(command)
            # Asking each time names the culprit, and keeps a slow instrument's input from overflowing.
            if self._profile.errors and not re.match(r"\+?0\b", error := self._ask(self._profile.errors)):
                raise RigError(f"{self._label} refused {command!r}: {error}")

    def read(self) -> Readings:
        profile = self._profile
        if not self._in_step:
            self._get_in_step()
        self._in_step = False
        if profile.status and profile.status.latches:
            self._ask(profile.status.query)  # What it has latched belongs to earlier masks.
        values = self._measure(profile.query) if profile.query else self._overhear()
        limit = profile.full_scale or math.inf
        saturated = self._overloaded() or not all(abs(value) < limit for value in values)
        self._in_step = True
        return Readings.of([values], SATURATED if saturated else 0)

    def close(self) -> None:
        as_found, self._as_found = self._as_found, []
        try:
            with suppress(RigError):  # An instrument that has gone must not hide the first cause.
                if as_found and not self._in_step:
                    self._get_in_step()
                self._set_up(as_found)
        finally:
            self._line.close()

    def _get_in_step(self) -> None:
        """Knock until it answers, which rides out a restart, and get past every reply that is still due.

        Replies bear no number, so one that came late would be taken for the next.
        """
        profile = self._profile
        knock = ["*IDN?"] if profile.identity else [profile.query] if profile.query else []
        is_answer = self._is_identity if profile.identity else self._numbers
        heard, deadline = "", self._clock.monotonic() + profile.timeout
        for attempt in range(math.ceil(profile.timeout / _KNOCK_SECONDS)):
            for command in (*(profile.bus_greeting if self._on_bus else profile.greeting), *knock):
                self._send(command)
            for heard in self._lines(_KNOCK_SECONDS):
                if is_answer(heard):
                    if profile.query and not profile.identity and (attempt or not self._in_step):
                        self._await_silence(profile.timeout)
                    return
            if self._clock.monotonic() > deadline:
                break
        expected = f"the name {profile.identity!r}" if profile.identity else f"{self.channels} number(s)"
        raise self._silence(f"did not send {expected}", heard)

    def _is_identity(self, line: str) -> bool:
        return bool(self._profile.identity and self._profile.identity.lower() in line.lower())

    def _ask(self, query: str) -> str:
        if (self._unread + self._line.read(wait=False)).strip():
            self._await_silence(TICK)
        self._send(query)
        for line in self._lines(self._profile.timeout):
            if line != query and not self._is_identity(line):  # An echo, or a late answer to *IDN?.
                return line
        raise self._silence(f"did not answer {query!r}", self._unread.decode(errors="replace"))

    def _measure(self, query: str) -> list[float]:
        if values := self._numbers(answer := self._ask(query)):
            return values
        raise RigError(f"{self._label} answered {answer[:80]!r}, which is not {self.channels} number(s).")

    def _overhear(self) -> list[float]:
        """The first numbers that a board which prints unasked has wholly measured after this call."""
        self._clock.sleep(_USB_SECONDS + _QUEUED_BYTES * BITS_PER_BYTE / self._baud)
        deadline = self._clock.monotonic() + self._profile.timeout
        while self._line.read(wait=False) and self._clock.monotonic() < deadline:
            pass
        self._unread, line = b"", ""
        # The first line may be cut, and the second may have been measured while the first was being sent.
        for number, line in enumerate(self._lines(self._profile.timeout)):
            if number >= 2 and (values := self._numbers(line)):
                return values
        raise self._silence(f"did not send {self.channels} number(s)", line)

    def _numbers(self, line: str) -> list[float]:
        """One for each channel, or none if the line is anything else."""
        if suffix := self._profile.suffix:
            line = re.sub(f"(?:{suffix.pattern})$", "", line, count=1)
        with suppress(ValueError):
            values = [float(field) for field in re.split(r"\s*[,;]\s*|\s+", line)]
            if len(values) == self.channels:
                return [math.copysign(math.inf, v) if abs(v) >= _SCPI_INFINITY else v for v in values]
        return []

    def _overloaded(self) -> bool:
        if (status := self._profile.status) is None:
            return False
        answer = self._ask(status.query)
        if not re.fullmatch(r"\+?\d{1,10}", answer):
            raise RigError(f"{self._label} answered {answer[:80]!r} to {status.query!r}, not a whole number.")
        if int(answer) & status.failure:
            raise RigError(f"{self._label} reports {status.failure_means}.")
        return bool(int(answer) & status.overload)

    def _send(self, command: str) -> None:
        self._line.write(
            (command + profiles.ENDINGS["lf" if self._on_bus else self._profile.ending]).encode()
        )

    def _await_silence(self, seconds: float) -> None:
        self._unread = b""
        began = heard_at = self._clock.monotonic()
        while self._clock.monotonic() - heard_at < seconds:
            if self._line.read():
                heard_at = self._clock.monotonic()
            if heard_at - began > _TIMEOUTS_OF_CHATTER * self._profile.timeout:
                raise RigError(f"{self._label} keeps sending unasked, so its replies cannot be told apart.")

    def _lines(self, seconds: float) -> Iterator[str]:
        """Only lines that have ended: the start of 1.234E-3 is a number too."""
        deadline = self._clock.monotonic() + seconds
        while self._clock.monotonic() < deadline:
            *lines, self._unread = re.split(rb"[\r\n]", self._unread + self._line.read())
            if len(self._unread) > _LONGEST_LINE:
                raise RigError(f"{self._label} sends no line endings. Is it set to {self._baud} baud?")
            yield from filter(None, (line.decode(errors="replace").strip() for line in lines))

    def _silence(self, what: str, heard: str) -> _Silence:
        last = f" The last that it sent was {heard[-80:]!r}." if heard else ""
        bauds = " or ".join(map(str, self._bauds))
        check = (
            "the cable and the address" if self._on_bus else f"the cable, and that it is set to {bauds} baud"
        )
        return _Silence(f"{self._label} {what} within {self._profile.timeout:g} s.{last} Check {check}.")
