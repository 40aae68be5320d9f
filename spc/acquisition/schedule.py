"""Between a plan and the capture loop: what is really shown, and what the plan is told."""

from collections.abc import Generator
from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from spc.acquisition import probes
from spc.acquisition.lighting import Lighting
from spc.core import orientation
from spc.core.calibration import Calibration
from spc.core.patterns import Bits, Boxes, Patterns
from spc.core.recording import Block
from spc.core.rig import Readings, RigInfo
from spc.plans.base import Plan, Queries, queries_of

T = TypeVar("T")
Showing = Generator[Block, Readings, T]

_PROBE_SHARE = 0.04
_SHORTEST_PROBE = 12
_CHECKS, _LEAST_BETWEEN_CHECKS = 8, 96
_MOST_REPLAYS = 8
"""A rig that slips more often than this would never finish. Later slips only cost their readings."""
_UNKNOWN_MEMORY = 16
_UNDONE_BY: dict[str, orientation.Orientation] = {
    "turned-left": "turned-right",
    "turned-right": "turned-left",
}
"""Every other orientation is its own inverse."""


class Schedule:
    """Turns a plan's patterns into blocks, and raw readings into the plan's values. It does no I/O.

    It adds a lag probe before an adaptive plan and checks of the lag during it, pads that wait for late
    readings and, on a calibrated rig, all-off references among unpaired masks, whose offset depends on the
    scene. After a slip the plan is run again on the values from before it, and goes on from there.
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
        self._turn = (plan.upright and calibration and calibration.orientation) or "upright"
        self._check: tuple[Boxes, float] | None = None
        self._checked = 0

    @property
    def memory(self) -> int:
        """How many earlier exposures may reach into a reading."""
        return _UNKNOWN_MEMORY + (self._calibration.memory if self._calibration else 0)

    @property
    def _lag(self) -> int:
        return self._calibration.lag if self._calibration else 0

    def blocks(self) -> Showing[None]:
        told: list[NDArray[np.float64]] = []
        queries, patterns = self._replay(told)
        if self._plan.adaptive:
            yield from self._probe()
        trusted, replays = 0, 0
        while patterns is not None:
            values = yield from self._answer(self._on_mirrors(patterns))
            patterns = _following(queries, values.copy())
            if self._check is None:
                continue
            told.append(values)
            due = self._checked + max(self._plan.exposures // _CHECKS, _LEAST_BETWEEN_CHECKS)
            if patterns is None or self._shown >= due:
                if (yield from self._has_slipped(*self._check)) and (replays := replays + 1) <= _MOST_REPLAYS:
                    del told[trusted:]
                    queries, patterns = self._replay(told)
                trusted, self._checked = len(told), self._shown
        if self._lag and not self._plan.adaptive:
            yield self._pad()

    def _replay(self, told: list[NDArray[np.float64]]) -> tuple[Queries, Patterns | None]:
        """The plan from its start, and what it asks for once it has been told these values."""
        frame = orientation.upright(np.broadcast_to(0, self._rig.shape), self._turn)
        queries = queries_of(self._plan, frame.shape)
        patterns: Patterns | None = next(queries)
        for values in told:
            patterns = _following(queries, values.copy())
        return queries, patterns

    def _on_mirrors(self, asked: Patterns) -> Patterns:
        if self._turn == "upright":
            return asked
        if not asked.solid:
            return Bits.from_masks(orientation.as_seen(asked.lit(), self._turn, axis=1), asked.coding)
        back = _UNDONE_BY.get(self._turn, self._turn)
        return Boxes(self._rig.shape, orientation.upright_boxes(asked.extents(), asked.shape, back))

    def _probe(self) -> Showing[None]:
        """Find the lag, at a second and longer try if need be, and the flash that is to check it."""
        usual = np.clip(int(_PROBE_SHARE * self._plan.exposures), _SHORTEST_PROBE, probes.MAX_LAG_PROBE)
        is_first, self._check = not self._shown, None
        for count in int(usual), probes.MAX_LAG_PROBE:
            probe = probes.lag_probe(self._rig.shape, count + self._lag)
            raw = probes.bounded((yield from self._raw(Block(probe, "probe"))))
            if timing := probes.probed_timing(probe, raw):
                if is_first or self._calibration is None:
                    timing = timing if is_first else timing._replace(settling=0.0)
                    self._calibration = probes.with_timing(self._calibration, self._rig, timing)
                else:
                    self._calibration = replace(self._calibration, lag=timing.lag)
                light = (
                    self._calibration.correct(np.vstack([raw[-1:], raw]))[1:] if self._calibration else raw
                )
                flashes = (light[:2] - light[2]).sum(axis=1)
                brighter = int(np.abs(flashes).argmax())
                self._check = probes.check(probe, brighter), float(flashes[brighter])
                return

    def _has_slipped(self, check: Boxes, expected: float) -> Showing[bool]:
        flash, dark = (yield from self._light(Block(check, "probe"))).sum(axis=1)
        if abs(flash - dark - expected) < abs(expected) / 2:
            return False
        lag = self._lag
        yield from self._probe()
        if self._lag != lag:
            self._references = [each for each in self._references if each[0][0] < self._checked]
            self._next_reference = 0
        return self._lag != lag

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
        count = self._spacing // 32 if self._references else min(max(self._plan.budget // 8, 2), 24)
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


def _following(queries: Queries, values: NDArray[np.float64]) -> Patterns | None:
    try:
        return queries.send(values)
    except StopIteration:
        return None
