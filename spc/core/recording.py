"""A capture as a value: what was shown and what was read, and nothing derived."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape
from spc._support.notebook import Viewable
from spc.core.calibration import Calibration
from spc.core.patterns import Patterns
from spc.core.rig import REPEATED, SATURATED, Readings, RigInfo

Role = Literal["measure", "probe", "pad"]
"""Why patterns were shown: for the plan, to learn about the rig, or to wait for late readings."""


@dataclass(frozen=True)
class Block:
    patterns: Patterns
    role: Role = "measure"


@dataclass(frozen=True)
class Manifest:
    """The experiment. `plan` is the plan's settings with its `kind`; foreign data has kind "import"."""

    rig: RigInfo
    plan: dict[str, Any]
    calibration: Calibration | None = None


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
    def account(self) -> str | None:
        """What a plan that makes choices, such as Auto, said of them when it ended."""
        return next((str(event["account"]) for event in self.events[::-1] if "account" in event), None)

    def spans(self) -> Iterator[tuple[Block, slice]]:
        """Each block, cut to the patterns that have all their readings, with the exposures it covers."""
        start = 0
        for block in self.blocks:
            end = start + block.patterns.exposures
            if end > self.exposures:
                block = Block(
                    block.patterns[: (self.exposures - start) // block.patterns.per_pattern], block.role
                )
            if count := block.patterns.exposures:
                yield block, slice(start, start + count)
            start = end
            if start >= self.exposures:
                return

    def summary(self) -> dict[str, str]:
        """The facts that `spc info` prints."""
        rig, plan = self.manifest.rig, dict(self.manifest.plan)
        last = self.events[-1] if self.events else {}
        stopped = f" ({last['reason']})" if last.get("event") == "stopped" else ""
        flagged = (np.count_nonzero(self.raw.flags & flag) for flag in (SATURATED, REPEATED))
        return {
            "status": "complete" if self.complete else f"incomplete{stopped}",
            "started": str(self.events[0].get("time")) if self.events else "not recorded",
            "frame": f"{self.shape[0]}x{self.shape[1]}, {self.channels} channel(s)",
            "rig": f"{rig.name} ({rig.setup})" if rig.setup else rig.name,
            "plan": ", ".join([plan.pop("kind"), *(f"{k} {v}" for k, v in plan.items() if v is not None)]),
            **({"choices": self.account} if self.account else {}),
            "measurements": str(self.measurements),
            "exposures": "{}, of which {} saturated and {} repeated".format(self.exposures, *flagged),
            "calibration": "none" if self.calibration is None else "embedded",
        }

    def __repr__(self) -> str:
        return (
            f"<Recording {self.manifest.plan['kind']}, {self.shape[0]}x{self.shape[1]}, "
            f"{self.measurements} measurements in {self.exposures} exposures"
            f"{'' if self.complete else ', incomplete'}>"
        )
