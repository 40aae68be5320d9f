"""Between a plan and the capture loop: what is really shown, and what the plan is told."""

from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from spc.acquisition import pair_probes, probes, references
from spc.acquisition.lighting import Lighting
from spc.core import orientation
from spc.core.calibration import Calibration
from spc.core.patterns import Bits, Boxes, Patterns
from spc.core.recording import Block
from spc.core.rig import Readings, RigInfo
from spc.plans import witnesses
from spc.plans.base import Conditions, Plan, Queries, queries_of
from spc.plans.showable import dithered

T = TypeVar("T")
Showing = Generator[Block, Readings, T]

_PROBE_SHARE = 0.04
_SHORTEST_PROBE = 12
_CHECKS, _LEAST_BETWEEN_CHECKS = 8, 96
_RECHECKED, _FEWEST_TO_RECHECK = 8, 200
"""Fewer exposures shown again would prove nothing, and in a shorter capture these would cost too much."""
_FEWEST_FOR_EDGES = 96
_UNKNOWN_MEMORY = 16
_UNWATCHED = 64
"""A batch ends with a reference if more exposures than this have passed since the last."""


class _Spent(Exception):
    """Not even the probes fit within the plan's limit."""


class Schedule:
    """Turns a plan's patterns into blocks, and raw readings into the plan's values. It does no I/O.

    It adds a lag probe before an adaptive plan and checks of the lag during it, pads that wait for late
    readings, and references among unpaired masks: all-off ones on a calibrated rig, whose offset depends on
    the scene, and half-lit ones for a plan that asks for them, with pairs that probe the bench. After a slip
    the plan is run again on the values from before it, and goes on from there. A `limited` plan's last batch
    is cut to what fits.
    Where there are half-lit references, a `still` scene is shown witnesses, unless the plan brings its own,
    and its first masks again at the end: in an extension, the `first` of the whole capture, since the
    scene may have been moved in the pause.
    """

    def __init__(
        self,
        plan: Plan,
        rig: RigInfo,
        calibration: Calibration | None,
        still: bool = True,
        first: Patterns | None = None,
    ) -> None:
        self._first = first
        self._plan, self._rig, self._calibration = plan, rig, calibration
        self._takes_references = calibration is not None
        self._waits = plan.adaptive or plan.referenced
        self._limit = plan.exposures if plan.limited else np.inf
        pace = calibration and calibration.pace
        trip = pace.batch / pace.hadamard if pace and pace.hadamard else 0.0
        flat = calibration.flat if calibration and plan.adaptive else None
        blur = (calibration and calibration.blur) or 0.0
        self._lighting = None if flat is None else Lighting(flat)
        self._conditions = Conditions(round_trip=trip, flat=flat, blur=blur, grey=rig.grey)
        self._spacing = max(256, plan.budget // 32)
        self._shown, self._last_visit = 0, -self._spacing
        self._last_reading = np.full((1, rig.channels), calibration.dark if calibration else 0.0)
        self._references = references.References.none(rig.channels)
        self._turn = (plan.upright and calibration and calibration.orientation) or "upright"
        self._check: tuple[Boxes, float] | None = None
        self._checked = 0
        self._rechecks = still and plan.referenced and plan.exposures >= _FEWEST_TO_RECHECK
        self._opening: Patterns | None = None
        self._flashed: tuple[Boxes, NDArray[np.float64]] | None = None
        self.account: str | None = None
        """What the plan said of its choices when it ended."""

    @property
    def memory(self) -> int:
        """How many earlier exposures may reach into a reading."""
        return _UNKNOWN_MEMORY + (self._calibration.memory if self._calibration else 0)

    @property
    def _lag(self) -> int:
        return self._calibration.lag if self._calibration else 0

    def blocks(self) -> Showing[None]:
        with suppress(_Spent):
            yield from self._blocks()

    def _blocks(self) -> Showing[None]:
        told: list[NDArray[np.float64]] = []
        queries, patterns = self._replay(told)
        if self._waits:
            yield from self._probe()
        if self._plan.referenced:
            yield from self._survey_bench()
            if self._rechecks and not self._plan.witnessed:
                count = witnesses.count_for(self._plan.exposures)
                yield from self._witness(witnesses.drawn(self._rig.shape, count, 0))
            queries, patterns = self._replay(told)
        trusted, replays = 0, 0
        while patterns is not None:
            if self._plan.witnessed and witnesses.are_witnesses(patterns):
                values = yield from self._witness(patterns)
            else:
                values = yield from self._answer(self._on_mirrors(patterns))
            patterns = self._following(queries, values.copy())
            if self._check is None:
                continue
            told.append(values)
            due = self._checked + max(self._plan.exposures // _CHECKS, _LEAST_BETWEEN_CHECKS)
            if patterns is None or self._shown >= due:
                if (yield from self._has_slipped(*self._check)) and (
                    replays := replays + 1
                ) <= probes.MOST_REPLAYS:
                    del told[trusted:]
                    queries, patterns = self._replay(told)
                trusted, self._checked = len(told), self._shown
        if self._lag and not self._waits:
            yield self._pad()
        if self._opening is not None:
            yield from self._light(Block(self._opening, "recheck"))

    def _replay(self, told: list[NDArray[np.float64]]) -> tuple[Queries, Patterns | None]:
        """The plan from its start, and what it asks for once it has been told these values."""
        frame = orientation.upright(np.broadcast_to(0, self._rig.shape), self._turn)
        queries = queries_of(self._plan, frame.shape, self._conditions)
        patterns: Patterns | None = next(queries)
        for values in told:
            patterns = self._following(queries, values.copy())
        return queries, patterns

    def _on_mirrors(self, asked: Patterns) -> Patterns:
        if not (asked.binary or self._rig.grey) and len(asked):
            asked = dithered(asked)
        if self._turn == "upright":
            return asked
        if not asked.solid:
            return Bits.from_masks(orientation.as_seen(asked.lit(), self._turn, axis=1), asked.coding)
        back = orientation.undone(self._turn)
        return Boxes(self._rig.shape, orientation.upright_boxes(asked.extents(), asked.shape, back))

    def _probe(self) -> Showing[None]:
        """Find the lag, at a second and longer try if need be, and the flash that is to check it."""
        usual = np.clip(int(_PROBE_SHARE * self._plan.exposures), _SHORTEST_PROBE, probes.MAX_LAG_PROBE)
        usual = _SHORTEST_PROBE if self._plan.limited else usual
        is_first, self._check = not self._shown, None
        for count, bright in (int(usual), False), (probes.MAX_LAG_PROBE, self._plan.referenced):
            probe = probes.lag_probe(self._rig.shape, count + self._lag, bright)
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
                self._flashed = probe[: len(probe) - self._lag], light[: len(probe) - self._lag].sum(axis=1)
                brighter = int(np.abs(flashes).argmax())
                self._check = probes.check(probe, brighter, self._plan.referenced), float(flashes[brighter])
                return

    def _has_slipped(self, check: Boxes, expected: float) -> Showing[bool]:
        swing = probes.swing(check, (yield from self._light(Block(check, "probe"))))
        if abs(swing - expected) < abs(expected) / 2:
            return False
        lag = self._lag
        yield from self._probe()
        if self._lag != lag:
            self._references = self._references[self._references.positions < self._checked]
            self._last_visit = -self._spacing
        return self._lag != lag

    def _answer(self, asked: Patterns) -> Showing[NDArray[np.float64]]:
        """One value per pattern. Those of boxes are as under even light; no one factor suits other masks."""
        if self._lighting is None or not asked.solid:
            return asked.values((yield from self._measure(asked))).sum(axis=1)
        shown = self._lighting.moved_into_the_light(Boxes(asked.shape, asked.extents()))
        values = shown.values((yield from self._measure(shown))).sum(axis=1)
        return self._lighting.evened(shown[: len(values)], values)

    def _witness(self, asked: Patterns) -> Showing[NDArray[np.float64]]:
        """As many as the limit allows. Random signs are random whichever way up the scene is."""
        room = self._limit - self._shown - self._kept_for_checks() - self._lag
        shown = replace(asked, shape=self._rig.shape)[: int(np.clip(room, 0, asked.exposures)) // 2]
        if not len(shown):
            return np.empty(0)
        return shown.values((yield from self._light(Block(shown, "witness")))).sum(axis=1)

    def _kept_for_checks(self) -> int:
        kept = self._lag + (len(self._check[0]) + self._lag if self._check else 0)
        return kept + (0 if self._opening is None else _RECHECKED + self._lag)

    def _measure(self, patterns: Patterns) -> Showing[NDArray[np.float64]]:
        """The light of each exposure, as far as the limit allows. Room is kept for the last checks."""
        if patterns.solid:
            self._opening = None
        elif self._rechecks and self._opening is None:
            opening = patterns if self._first is None else self._first
            self._opening = opening[: _RECHECKED // opening.per_pattern]
        blocks = self._with_references(patterns)
        over = (
            self._shown
            + sum(block.patterns.exposures for block in blocks)
            + self._kept_for_checks()
            - self._limit
        )
        if over > 0:
            patterns = patterns[: max(patterns.exposures - int(over), 0) // patterns.per_pattern]
            if not len(patterns):
                return np.empty((0, self._rig.channels))
            blocks = self._with_references(patterns)
        start, measured = self._shown, []
        light, first = (yield from self._light(*blocks)), 0
        if len(blocks) == 1 and not len(self._references):
            return light  # With nothing to steady it by, it need not be copied.
        for block in blocks:
            span = np.arange(first, first := first + block.patterns.exposures)
            if block.role == "measure":
                measured.append(span)
            else:
                self._references = self._references.with_visit(block.patterns, start + span[0], light[span])
                self._last_visit = start + first
        rows = np.concatenate(measured)
        return self._references.steadied(light[rows], start + rows, closely=True)

    def _with_references(self, patterns: Patterns) -> list[Block]:
        half_lit = self._plan.referenced and not patterns.solid
        if patterns.coding != "mask" or not (half_lit or self._takes_references):
            return [Block(patterns)]
        slow = bool(self._calibration and self._calibration.settling)
        blocks: list[Block] = []
        since = self._shown - self._last_visit

        def visit() -> Block:
            if half_lit:
                return Block(references.visit(self._rig.shape, 5 if slow else 2), "probe")
            is_first = not (blocks or len(self._references))
            count = min(max(self._plan.budget // 8, 2), 24) if is_first else self._spacing // 32
            return Block(probes.all_off(self._rig.shape, count), "probe")

        for first in range(0, len(patterns), self._spacing):
            # A slow detector has gone dark between batches, and recovers during the visit.
            if since >= self._spacing or (half_lit and slow and since and not first):
                blocks, since = [*blocks, visit()], 0
            blocks.append(Block(patterns[first : first + self._spacing]))
            since += len(blocks[-1].patterns)
        return [*blocks, visit()] if half_lit and since > _UNWATCHED else blocks

    def _survey_bench(self) -> Showing[None]:
        """Find the conditions for a referenced plan. One that takes to pairs at once needs no more."""
        if self._flashed and self._plan.exposures >= _FEWEST_FOR_EDGES:
            light = yield from self._light(Block(pair_probes.of_edges(self._rig.shape), "probe"))
            found = pair_probes.impression(light.sum(axis=1), *self._flashed)._asdict()
            self._conditions = replace(self._conditions, spent=self._shown, lag=self._lag, **found)
            if self._plan.needs_pairs(self._conditions):
                self._rechecks = False
                return
        yield from self._first_visit(pair_probes.of_curve(self._rig.shape) if self._rechecks else ())

    def _first_visit(self, before: tuple[Block, ...]) -> Showing[None]:
        """A long one, which shows the noise and whether the light wanders, after the blocks `before`."""
        visit = references.visit(self._rig.shape, np.clip(self._plan.budget // 96, 12, 48))
        start = self._shown + sum(block.patterns.exposures for block in before)
        light = yield from self._light(*before, Block(visit, "probe"))
        self._references = self._references.with_visit(visit, start, light[-len(visit) :])
        self._last_visit = start + len(visit)
        found = self._references.first_impression()._asdict()
        self._conditions = replace(self._conditions, spent=self._shown, lag=self._lag, **found)

    def _light(self, *blocks: Block) -> Showing[NDArray[np.float64]]:
        """Show blocks and return their light, always finite. Only some plans wait for late readings."""
        before, raws = self._last_reading, []
        for block in blocks:
            raws.append((yield from self._raw(block)))
        raw = np.concatenate(raws) if raws[1:] else raws[0]
        if self._calibration is None:
            return probes.bounded(raw)
        parts = [before, raw]
        if self._lag and self._waits:
            parts.append((yield from self._raw(self._pad())))
        light = self._calibration.correct(probes.bounded(np.concatenate(parts)))
        return probes.bounded(light[1 : len(raw) + 1])

    def _raw(self, block: Block) -> Showing[NDArray[np.float64]]:
        if self._shown + block.patterns.exposures > self._limit:
            raise _Spent
        raw = (yield block).values
        self._shown += len(raw)
        self._last_reading = raw[-1:] if len(raw) else self._last_reading
        return raw

    def _pad(self) -> Block:
        return Block(probes.all_off(self._rig.shape, self._lag), "pad")

    def _following(self, queries: Queries, values: NDArray[np.float64]) -> Patterns | None:
        try:
            return queries.send(values)
        except StopIteration as end:
            self.account = end.value
            return None
