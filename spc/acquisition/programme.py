"""All the blocks of a capture: those of one schedule, or of one for each frame, repeat or extension."""

import itertools
import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from numbers import Integral

from spc._support.limits import check_size
from spc.acquisition import probes
from spc.acquisition.schedule import Schedule, Showing
from spc.core.recording import Block, Frames, Manifest
from spc.errors import InputError
from spc.plans.base import Plan


def checked_takes(frames: object, repeats: object, values: int = 1) -> tuple[Frames | None, int]:
    """`frames` and `repeats` as a manifest holds them."""
    endless = frames in ("endless", math.inf)
    count = _count("frames", frames, ', or "endless"') if frames is not None and not endless else None
    repeats = _count("repeats", repeats)
    if frames is not None and repeats > 1:
        raise InputError("Repeats are for a still scene, and frames for a moving one: give only one of them.")
    if (takes := count or repeats) > 1:
        check_size(f"{takes:,} times {values:,} readings", 8 * takes * values)
    return "endless" if endless else count, repeats


def _count(name: str, value: object, otherwise: str = "") -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} is a whole number of at least 1{otherwise}, not {value!r}.")
    return int(value)


class Programme:
    """Every frame of a film is a capture of its own, with its own probes, and all are equally long.

    Repeats show the blocks of the first take again, whatever an adaptive plan would make of new readings.
    An extended capture begins with the `earlier` blocks, and `plan` is what remains to be shown.
    """

    def __init__(self, plan: Plan, manifest: Manifest, earlier: tuple[Block, ...] = ()) -> None:
        self._plan, self._manifest, self._earlier = plan, manifest, earlier
        first = next((block.patterns for block in earlier if block.role == "measure"), None)
        self.schedule = Schedule(plan, manifest.rig, manifest.calibration, first=first)
        """That of the present frame."""

    def blocks(self) -> Showing[None]:
        if self._manifest.frames is not None:
            yield from self._film()
            return
        for block in self._earlier:
            yield block
        first = yield from self._take(0)
        for take in range(1, self._manifest.repeats):
            for block in first:
                yield replace(block, take=take)

    def _film(self) -> Showing[None]:
        from spc.plans.filming import frame_plans

        plan_of, frames, length = frame_plans(self._plan), self._manifest.frames, None
        numbers: Iterator[int] = iter(range(frames)) if isinstance(frames, int) else itertools.count()
        for number in numbers:
            self.schedule = Schedule(
                plan_of(number), self._manifest.rig, self._manifest.calibration, still=False
            )
            shown = sum(block.patterns.exposures for block in (yield from self._take(number, length)))
            # An adaptive plan may end early in the first frame, and need its whole budget in a later one.
            length = length or max(shown, self._plan.exposures * (self._plan.adaptive or self._plan.limited))
            if shown < length:
                yield Block(probes.all_off(self._manifest.rig.shape, length - shown), "pad", number)

    def _take(self, number: int, room: int | None = None) -> Showing[list[Block]]:
        """The blocks of the schedule, as far as there is `room` for their exposures."""
        shown: list[Block] = []
        with closing(self.schedule.blocks()) as blocks:
            if (block := next(blocks, None)) is None:
                raise InputError(f"{self._plan.exposures} exposure(s) are too few to measure anything.")
            while room is None or block.patterns.exposures <= room:
                shown.append(replace(block, take=number))
                room = room and room - block.patterns.exposures
                readings = yield shown[-1]
                try:
                    block = blocks.send(readings)
                except StopIteration:
                    return shown
        if fitting := room // block.patterns.per_pattern:
            shown.append(Block(block.patterns[:fitting], block.role, number))
            yield shown[-1]
        return shown
