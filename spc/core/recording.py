"""A capture as a value: what was shown and what was read, and nothing derived."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc._support.notebook import Viewable
from spc.core.calibration import Calibration
from spc.core.notes import notes_in
from spc.core.patterns import Patterns
from spc.core.rig import REPEATED, SATURATED, Readings, RigInfo
from spc.errors import InputError

Role = Literal["measure", "probe", "pad", "recheck", "witness", "parts"]
"""Why patterns were shown: for the plan, to learn about the rig, to wait, to see if the scene moved,
to test a picture that was made without them, or to see if the light of parts adds up."""
Frames = int | Literal["endless"]


@dataclass(frozen=True)
class Block:
    """`take` is the number of its frame in a film, or of its repeat."""

    patterns: Patterns
    role: Role = "measure"
    take: int = 0


@dataclass(frozen=True)
class Manifest:
    """The experiment. `plan` is the plan's settings with its `kind`; foreign data has kind "import".

    frames:   the length of a film; None for a still scene.
    repeats:  how often a still scene was shown the same patterns.
    extends:  how many blocks there were when the budget was last raised.
    """

    rig: RigInfo
    plan: dict[str, Any]
    calibration: Calibration | None = None
    frames: Frames | None = None
    repeats: int = 1
    extends: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class Recording(Viewable):
    """Blocks of patterns and their raw readings. A stopped capture has fewer readings than exposures."""

    manifest: Manifest
    blocks: tuple[Block, ...]
    raw: Readings
    complete: bool = True
    path: Path | None = None
    events: tuple[dict[str, Any], ...] = ()

    @property
    def shape(self) -> Shape:
        return self.manifest.rig.shape

    @property
    def channels(self) -> int:
        return self.manifest.rig.channels

    @property
    def calibration(self) -> Calibration | None:
        return self.manifest.calibration

    @property
    def readings(self) -> NDArray[np.float64]:
        """Raw, one per exposure: shaped (exposures,), or (exposures, channels) with several channels."""
        return self.raw.values[:, 0] if self.channels == 1 else self.raw.values

    @property
    def exposures(self) -> int:
        return len(self.raw)

    @property
    def measurements(self) -> int:
        """How many of the plan's patterns have all their readings."""
        return sum(len(block.patterns) for block, _ in self.spans() if block.role == "measure")

    @property
    def frames(self) -> int | None:
        """How many whole frames a film has, or None for a still scene."""
        return None if self.manifest.frames is None else self.takes

    @property
    def takes(self) -> int:
        """How many frames or repeats have all their readings."""
        return min(self.exposures // (self.take_length or 1), len(self._takes))

    @cached_property
    def take_length(self) -> int:
        """The exposures in each frame or repeat."""
        return sum(block.patterns.exposures for block in self.blocks if not block.take)

    @cached_property
    def _takes(self) -> list[tuple[Block, ...]]:
        return [tuple(blocks) for _, blocks in groupby(self.blocks, lambda block: block.take)]

    def take(self, number: int) -> "Recording":
        """One frame or repeat as a recording of its own. Number -1 is the last whole one."""
        if not -self.takes <= number < len(self._takes):
            raise InputError(f"There is no frame or repeat {number}: the recording has {self.takes}.")
        number += self.takes * (number < 0)
        blocks = tuple(replace(block, take=0) for block in self._takes[number])
        raw = self.raw[number * self.take_length : (number + 1) * self.take_length]
        manifest = replace(self.manifest, frames=self.manifest.frames and 1, repeats=1)
        return Recording(manifest, blocks, raw, len(raw) == self.take_length)

    @property
    def account(self) -> str | None:
        """What a plan that makes choices, such as Auto, said of them when it ended."""
        return next((str(event["account"]) for event in self.events[::-1] if "account" in event), None)

    @property
    def notes(self) -> dict[str, Any]:
        """What the user wrote down, by name."""
        return notes_in(self.events)

    def spans(self) -> Iterator[tuple[Block, slice]]:
        """Each block, cut to the patterns that have all their readings, with the exposures it covers."""
        start = 0
        for block in self.blocks:
            end = start + block.patterns.exposures
            if end > self.exposures:
                whole = (self.exposures - start) // block.patterns.per_pattern
                block = replace(block, patterns=block.patterns[:whole])
            if count := block.patterns.exposures:
                yield block, slice(start, start + count)
            start = end
            if start >= self.exposures:
                return

    def summary(self) -> dict[str, str]:
        """The facts that `spc info` prints."""
        rig, plan = self.manifest.rig, dict(self.manifest.plan)
        last = next((event for event in self.events[::-1] if event.get("event") != "notes"), {})
        stopped = f" ({last['reason']})" if last.get("event") == "stopped" else ""
        flagged = (np.count_nonzero(self.raw.flags & flag) for flag in (SATURATED, REPEATED))
        channels = (
            f"{self.channels // 2} complex channel(s)" if rig.quadrature else f"{self.channels} channel(s)"
        )
        takes = "film" if self.manifest.frames else "repeats" if self.manifest.repeats > 1 else None
        return {
            "status": "complete" if self.complete else f"incomplete{stopped}",
            "started": str(self.events[0].get("time")) if self.events else "not recorded",
            "frame": f"{self.shape[0]}x{self.shape[1]}, {channels}",
            "rig": f"{rig.name} ({rig.setup})" if rig.setup else rig.name,
            "plan": ", ".join([plan.pop("kind"), *(f"{k} {v}" for k, v in plan.items() if v is not None)]),
            **({"choices": self.account} if self.account else {}),
            **({takes: f"{self.takes} times {self.take_length} exposures"} if takes else {}),
            "measurements": str(self.measurements),
            "exposures": "{}, of which {} saturated and {} repeated".format(self.exposures, *flagged),
            "calibration": "none" if self.calibration is None else "embedded",
            **({"pixel size": f"{1e3 * rig.pixel_size:.6g} mm"} if rig.pixel_size else {}),
            **({"notes": "; ".join(f"{k}: {v}" for k, v in self.notes.items())} if self.notes else {}),
        }

    def __repr__(self) -> str:
        return (
            f"<Recording {self.manifest.plan['kind']}, {self.shape[0]}x{self.shape[1]}, "
            f"{self.measurements} measurements in {self.exposures} exposures"
            f"{'' if self.complete else ', incomplete'}>"
        )
