"""Between a plan and the capture loop: what is really shown, and what the plan is told."""

from collections.abc import Generator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from spc.acquisition import probes
from spc.acquisition.lighting import Lighting
from spc.core.calibration import Calibration
from spc.core.patterns import Boxes, Patterns
from spc.core.recording import Block
from spc.core.rig import Readings, RigInfo
from spc.plans.base import Plan, queries_of

T = TypeVar("T")
Showing = Generator[Block, Readings, T]

_PROBE_SHARE = 0.04
_SHORTEST_PROBE = 4
_UNKNOWN_MEMORY = 16


class Schedule:
    """Turns a plan's patterns into blocks, and raw readings into the plan's values. It does no I/O.

    It adds a lag probe before an adaptive plan on a rig of unknown lag, pads that wait for late readings,
    and, on a calibrated rig, all-off references among unpaired masks, whose offset depends on the scene.
    """

    def __init__(self, plan: Plan, rig: RigInfo, calibration: Calibration | None) -> None:
        self._plan, self._rig, self._calibration = plan, rig, calibration
        self._takes_references = calibration is not None
        flat = calibration.flat if calibration and plan.adaptive else None
        self._lighting = None if flat is None else Lighting(flat)
        self._spacing = max(256, plan.budget // 32)
        self._shown = self._next_reference = 0
        self._last_reading = np.full((1, rig.channels), calibration.dark if calibration else 0.0)
        self._references: list[tuple[NDArray[np.intp], NDArray[np.float64]]] = []
        self._offset = np.zeros((1, rig.channels))

    @property
    def memory(self) -> int:
        """How many earlier exposures may reach into a reading."""
        return _UNKNOWN_MEMORY + (self._calibration.memory if self._calibration else 0)

    @property
    def _lag(self) -> int:
        return self._calibration.lag if self._calibration else 0

    def blocks(self) -> Showing[None]:
        queries = queries_of(self._plan, self._rig.shape)
        patterns = next(queries)
        if self._plan.adaptive and not (self._calibration and self._calibration.responds):
            yield from self._probe_lag()
        while True:
            values = yield from self._answer(patterns)
            try:
                patterns = queries.send(values)
            except StopIteration:
                break
        if self._lag and not self._plan.adaptive:
            yield self._pad()

    def _probe_lag(self) -> Showing[None]:
        count = min(int(_PROBE_SHARE * self._plan.exposures), probes.MAX_LAG_PROBE)
        if count >= _SHORTEST_PROBE:
            probe = probes.lag_probe(self._rig.shape, count)
            raw = yield from self._raw(Block(probe, "probe"))
            self._calibration = probes.with_lag(self._calibration, self._rig, probes.probed_lag(probe, raw))

    def _answer(self, asked: Patterns) -> Showing[NDArray[np.float64]]:
        """One value per pattern. Those of boxes are as under even light; no one factor suits other masks."""
        if self._lighting is None or not asked.solid:
            return asked.values((yield from self._measure(asked))).sum(axis=1)
        shown = self._lighting.moved_into_the_light(Boxes(asked.shape, asked.extents()))
        return self._lighting.evened(shown, shown.values((yield from self._measure(shown))).sum(axis=1))

    def _measure(self, patterns: Patterns) -> Showing[NDArray[np.float64]]:
        if not (self._takes_references and patterns.coding == "mask"):
            return (yield from self._light(Block(patterns)))
        parts = []
        for first in range(0, len(patterns), self._spacing):
            if self._shown >= self._next_reference:
                yield from self._reference()
            light = yield from self._light(Block(patterns[first : first + self._spacing]))
            parts.append(light - self._offset)
        return np.concatenate(parts)

    def _reference(self) -> Showing[None]:
        count = self._spacing // 32 if self._shown else min(max(self._plan.budget // 8, 2), 24)
        positions = self._shown + np.arange(count)
        light = yield from self._light(Block(probes.all_off(self._rig.shape, count), "probe"))
        self._next_reference = self._shown + self._spacing
        self._references.append((positions, light))
        positions, light = map(np.concatenate, zip(*self._references, strict=True))
        self._offset = probes.offset_trend(positions, light, positions[-1:])

    def _light(self, block: Block) -> Showing[NDArray[np.float64]]:
        """Show a block and return its light, always finite. Only an adaptive plan waits for late readings."""
        before = self._last_reading
        raw = yield from self._raw(block)
        if self._calibration is None:
            return probes.bounded(raw)
        parts = [before, raw]
        if self._lag and self._plan.adaptive:
            parts.append((yield from self._raw(self._pad())))
        light = self._calibration.correct(probes.bounded(np.concatenate(parts)))
        return probes.bounded(light[1 : len(raw) + 1])

    def _raw(self, block: Block) -> Showing[NDArray[np.float64]]:
        raw = (yield block).values
        self._shown += len(raw)
        self._last_reading = raw[-1:] if len(raw) else self._last_reading
        return raw

    def _pad(self) -> Block:
        return Block(probes.all_off(self._rig.shape, self._lag), "pad")
