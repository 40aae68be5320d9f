"""A served rig on a virtual clock: no threads, and timeouts that take no time."""

import math
import random

from drivers.link.client import SerialRig
from drivers.link.faults import cable
from drivers.link.lines import TICK, LineError
from drivers.link.server import Server
from spc.core.rig import Rig


class VirtualClock:
    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


class Watched(Rig):
    """Notes the index of every exposure that a rig is asked for."""

    def __init__(self, rig):
        self._rig, self.info, self.shown = rig, rig.info, []

    def expose(self, batch):
        self.shown += range(batch.start, batch.start + batch.patterns.exposures)
        return self._rig.expose(batch)


class VirtualPort:
    """Splits reads at random. After `unplug_after` bytes, runs `on_unplug` and is gone for `outage` s."""

    def __init__(self, rig, seed=0, faults=0.0, baud=None):
        self.clock, self.server = VirtualClock(), Server(rig)
        self.unplug_after, self.outage, self.on_unplug = math.inf, 0.0, lambda: None
        self.deaf_until = self.back_at = 0.0
        self.unread, self.written = b"", 0
        self._chance = random.Random(seed)
        self._cable = cable(self, baud, faults, seed, self.clock)

    def connect(self, **options):
        return SerialRig("COM7", opener=self._open, clock=self.clock, **options)

    def restart(self, rig):
        self.server = Server(rig)

    def _open(self, port, baud):
        self._carry(b"")
        return self._cable

    def _carry(self, data):
        self.unplug_after -= len(data)
        if self.unplug_after < 0:
            self.unplug_after, self.back_at, self.unread = math.inf, self.clock.now + self.outage, b""
            self.on_unplug()
            raise LineError("Lost COM7.")
        if self.clock.now < self.back_at:
            raise LineError("Cannot open COM7.")
        return data

    def write(self, data):
        self.written += len(self._carry(data))
        if self.clock.now >= self.deaf_until:
            self.server.device.receive(data)

    def read(self, wait=True):
        self.server.work()
        self.unread += self.server.device.outgoing()
        size = self._chance.choice((3, 200, 4096, 4096))
        data, self.unread = self.unread[:size], self.unread[size:]
        self.clock.sleep(TICK if wait and not data else 1e-5)
        return self._carry(data)

    def close(self):
        pass
