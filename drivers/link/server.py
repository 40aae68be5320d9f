"""Any rig behind the protocol."""

import logging
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import numpy as np

from drivers.link.device import Device, Job
from drivers.link.lines import TICK, Line
from drivers.link.messages import Ability, Identity, State
from drivers.link.requests import reading_record
from spc.core.patterns import HadamardRows
from spc.core.rig import Batch, Readings, Rig
from spc.errors import MiscountError, ReadingsLost, RigError, SpcError

_BUFFER_BYTES = 8 << 20
_LARGEST_PIECE = 32_768
_TIMED_PAIRS = 1024

_STATES: dict[type, State] = {MiscountError: State.MISCOUNTED, ReadingsLost: State.OUTRUN}

_log = logging.getLogger(__name__)


def identity_of(rig: Rig) -> Identity:
    """The rig's pace is given as a straight line through its own estimates for one pair and for many."""
    rows = np.arange(_TIMED_PAIRS, dtype=np.uint32) % (rig.info.shape[0] * rig.info.shape[1])
    pairs = HadamardRows(rig.info.shape, "scrambled", 0, rows, coding="pair")
    one, many = rig.seconds(pairs[-1:]) or 0.0, rig.seconds(pairs) or 0.0
    each = max(many - one, 0) / (pairs.exposures - 2)
    readings = _BUFFER_BYTES // reading_record(rig.info.channels).itemsize
    abilities = Ability.SHOWS | Ability.STAGES if getattr(rig, "simulated", False) else Ability.SHOWS
    return Identity(
        rig.info, abilities, _LARGEST_PIECE, _BUFFER_BYTES, readings, max(one - 2 * each, 0), each
    )


def _counted(rig: Rig, batch: Batch) -> Generator[Readings, None, None]:
    """The rig's readings. The last waits until their number is known to be right."""
    expected, received, last = batch.patterns.exposures, 0, None
    for readings in rig.expose(batch):
        if readings.values.shape[1] != rig.info.channels:
            raise RigError(f"The rig gave {readings.values.shape[1]} channels, not {rig.info.channels}.")
        room = max(expected - 1 - received, 0)
        received += len(readings)
        last = readings[room:] if len(readings) > room else last
        yield readings[:room]
    if received != expected or last is None:
        raise MiscountError(f"The rig returned {received} readings for {expected} masks.")
    yield last


class Server:
    """The rig runs on the caller's thread, as windows require. Two others keep answering while it is busy."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.device = Device(identity_of(rig))
        self._view = self.device.view
        self._changed = threading.Condition()
        self._stopping = threading.Event()

    def serve(self, line: Line) -> None:
        """Run until `stop`, an interrupt, or the loss of the line."""
        with ThreadPoolExecutor(2, "spc link") as threads:
            pumps = [threads.submit(self._keep_running, pump, line) for pump in (self._listen, self._speak)]
            try:
                while not self._stopping.is_set():
                    self.work(TICK)
            finally:
                self.stop()
        for pump in pumps:
            pump.result()

    def stop(self) -> None:
        self._stopping.set()

    def _keep_running(self, pump: Callable[[Line], None], line: Line) -> None:
        try:
            while not self._stopping.is_set():
                pump(line)
        finally:
            self.stop()

    def _listen(self, line: Line) -> None:
        if data := line.read():
            with self._changed:
                self.device.receive(data)
                self._changed.notify_all()

    def _speak(self, line: Line) -> None:
        with self._changed:
            data = self._changed.wait_for(self.device.outgoing, TICK)
        if data:
            line.write(data)

    def work(self, wait: float = 0.0) -> None:
        """Show the patterns that are waiting, if any. Whatever goes wrong is the host's to hear."""
        job = self.device.job
        try:
            with self._changed:
                job, view = self.device.job, self.device.view
                if (batch := job.next_batch()) is None:
                    self._changed.wait(wait)
                    return
            if view != self._view:
                self._rig.stage(view)  # type: ignore[attr-defined]
                self._view = view
            self._show(job, batch)
        except Exception as error:
            text = str(error) if isinstance(error, SpcError) else f"{type(error).__name__}: {error}"
            _log.error("%s", text, exc_info=not isinstance(error, SpcError))
            with self._changed:
                job.fail(text, _STATES.get(type(error), State.FAILED))

    def _show(self, job: Job, batch: Batch) -> None:
        with closing(_counted(self._rig, batch)) as parts:
            for readings in parts:
                with self._changed:
                    if job is not self.device.job or self._stopping.is_set():
                        return
                    job.add(readings)
                    self._changed.notify_all()


@contextmanager
def serving(rig: Rig, line: Line) -> Iterator[None]:
    """Serve from a background thread, for tests and benchmarks. The line is closed afterwards."""
    server = Server(rig)
    with closing(line), ThreadPoolExecutor(1, "spc serve") as thread:
        served = thread.submit(server.serve, line)
        try:
            yield
        finally:
            server.stop()
        served.result()
