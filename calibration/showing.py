"""Showing fixed patterns through the ordinary capture loop."""

from dataclasses import dataclass
from typing import Any

from spc._support.limits import Shape
from spc.acquisition.loop import capture
from spc.core.patterns import Patterns
from spc.core.recording import Recording
from spc.core.rig import Rig
from spc.plans.base import Plan, Queries


@dataclass
class _Sequence(Plan):
    kind = "calibration"
    stacks: tuple[Patterns, ...]

    def __post_init__(self) -> None:
        self.budget = sum(map(len, self.stacks))

    def run(self, shape: Shape) -> Queries:
        for stack in self.stacks:  # noqa: UP028 (a tuple cannot take the replies)
            yield stack

    def describe(self) -> dict[str, Any]:
        return {"kind": self.kind, "budget": self.budget}


def show(rig: Rig, *stacks: Patterns) -> Recording:
    """Record the stacks, each as one batch."""
    return capture(rig, _Sequence(stacks))
