"""What has been chosen on the page, and the experiment file that says the same."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from drivers.bench.settings import PRESETS
from spc.cli.lab import notes
from spc.cli.lab.experiments import Content, Experiments
from spc.errors import InputError
from spc.scenes.given import load
from spc.scenes.named import BUILT_IN, PICTURES

MOCK, PORT, FILE = "mock", "port:", "file:"
"""A choice of rig is the first, or one of the others and then a name."""
NEWEST, NONE, AS_IN_FILE = "newest", "none", "as in the file"


@dataclass
class Choices:
    """All tabs of the browser share one, and it outlasts them."""

    rig: str = MOCK
    baud: int = 115200
    scene: str = "still-life"
    side: int = 128
    colour: bool = False
    real_time: bool = True
    preset: str = "lab"
    flaws: dict[str, float] = field(default_factory=dict)
    calibration: str = NEWEST
    plan: str = "auto"
    order: str = "scrambled"
    budget: str = "25%"
    takes: str = "repeats"
    count: float | None = 1
    region: list[int] | None = None
    notes: str = ""

    def choose_rig(self, rig: str, experiments: Experiments) -> None:
        """A file that has a plan brings it. One that cannot be read says so when it is used."""
        self.rig, self.region, self.calibration = rig, None, NEWEST
        if self.plan == AS_IN_FILE:
            self.plan = "auto"
        with suppress(InputError):
            if self.set_up(experiments).get("plan"):
                self.plan = AS_IN_FILE

    def set_up(self, experiments: Experiments) -> Content:
        """The rig, and whatever else its own file says."""
        if self.rig.startswith(FILE):
            return experiments.read(self.rig.removeprefix(FILE))
        if self.rig.startswith(PORT):
            return {"rig": {"kind": "serial", "port": self.rig.removeprefix(PORT), "baud": self.baud}}
        return {"rig": self._mock(experiments)}

    def experiment(self, experiments: Experiments) -> Content:
        """All that a capture needs."""
        content = self.set_up(experiments)
        if self.rig == MOCK:
            content["rig"]["real_time"] = self.real_time
        if self.plan != AS_IN_FILE:
            content |= {"plan": self._plan(), "frames": None, "repeats": None}
            content[self.takes] = int(self.count) if self.count and self.count != 1 else None
        if self.region and isinstance(content.get("plan"), dict):
            content["plan"]["region"] = list(self.region)
        content["calibration"] = self.calibration_file(experiments)
        content["notes"] = (content.get("notes") or {}) | notes.parsed(self.notes) or None
        return {key: value for key, value in content.items() if value is not None}

    def calibration_file(self, experiments: Experiments) -> str | None:
        if self.calibration == NEWEST:
            return experiments.newest_calibration(self.set_up(experiments))
        return None if self.calibration == NONE else self.calibration.removeprefix(FILE)

    def _mock(self, experiments: Experiments) -> Content:
        scene: Any = self.scene
        shape = self.side, self.side
        if scene not in BUILT_IN:
            path = experiments.folder.path(scene)
            shape = _shape_of(path, path.stat().st_mtime_ns, self.side)
        elif scene not in PICTURES:
            scene = {"family": scene, "levels": [0, 1]}  # A real bench has no negative light.
        usual = PRESETS[self.preset]
        moved = {name: size for name, size in self.flaws.items() if size != getattr(usual, name)}
        rig = {"kind": "mock", "scene": scene, "shape": list(shape)}
        return rig | {"bench": {"preset": self.preset, **moved}} | ({"colour": True} if self.colour else {})

    def _plan(self) -> Content:
        order = {"order": self.order} if self.plan == "hadamard" else {}
        return with_budget({"kind": self.plan, **order}, self.budget)


@lru_cache(16)
def _shape_of(picture: Path, modified: int, side: int) -> tuple[int, int]:
    """A picture keeps its proportions."""
    height, width = load(picture, side).shape[:2]
    return height, width


def with_budget(plan: Content, typed: str) -> Content:
    text = "".join(typed.split())
    if not (text.endswith("%") or text.isdecimal()):
        raise InputError(
            f"A budget is a number such as 4000, or a share of the pixels such as 25%, not {typed!r}."
        )
    key = "exposures" if str(plan.get("kind")).lower() == "auto" else "budget"
    return plan | {key: int(text) if text.isdecimal() else text}
