"""The loop behind `spc align`: read the rig, show the result, and obey keys."""

import math
import sys
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from calibration import alignment
from drivers.dmd.rig import DmdRig
from spc.core.rig import Rig
from spc.live.panel import Panel
from spc.live.viewer import CLOSED, viewing

_QUIT = ("q", "Q", "\x1b", CLOSED)
SHORTEST_STEP = 0.01  # A simulated rig would otherwise spin.


def run(rig: Rig, views: Sequence[str], first: str, cells: int, seconds: float | None, png: Path) -> None:
    view_of_key = {str(number): view for number, view in enumerate(views, 1)}
    legend = ", ".join([*(f"{key} {view}" for key, view in view_of_key.items()), "Q quit"])
    newest: deque[Panel] = deque(maxlen=1)
    panels, status = panels_of(rig, first, cells), ""
    with (
        viewing("spc align", png, lambda: newest.pop() if newest else None, Panel.draw) as keys,
        suppress(KeyboardInterrupt),
    ):
        end = time.monotonic() + (math.inf if seconds is None else seconds)
        while True:
            step_end = time.monotonic() + SHORTEST_STEP
            panel = next(panels)
            newest.append(replace(panel, lines=[*panel.lines, legend]))
            status = panel.lines[0]
            if sys.stdout.isatty():
                print(f"{status:72}", end="\r", flush=True)
            time.sleep(max(step_end - time.monotonic(), 0))
            key = "" if keys.empty() else keys.get()
            if key in _QUIT or time.monotonic() >= end:
                break
            if key in view_of_key:
                panels = panels_of(rig, view_of_key[key], cells)
    print(status)


def panels_of(rig: Rig, view: str, cells: int) -> Iterator[Panel]:
    if view == "focus":
        return alignment.focus(rig, cells)
    return alignment.levels(view, rig, rig.hold if isinstance(rig, DmdRig) else None)
