"""What `spc calibrate` does around the procedure: choose the steps, prompt, save and report."""

import os
from collections.abc import Callable
from pathlib import Path

from calibration import STEPS, calibrate
from calibration.plot import figure
from spc.cli import experiment as experiments
from spc.cli.facts import say
from spc.errors import InputError


def run(file: Path, output: Path, wanted: Callable[[str, bool], bool], ask: Callable[[str], None]) -> Path:
    """Write the calibration, and return the name of its plot.

    `wanted(step, simulated)` says whether to take a step, and `ask(step)` returns once the bench is ready.
    """
    described = experiments.read(file)
    plot = output.parent / f"{output.stem}.png"
    _make_room(output, plot)
    with described.rig.open() as rig:
        simulated = getattr(rig, "simulated", False)
        steps = [step for step in STEPS if wanted(step, simulated)]

        def stage(step: str) -> None:
            if step == "scene":
                print("Let the source shine on your scene again.")
            else:
                ask(step)

        print("Measuring. Keep the scene lit and still.", flush=True)
        found = calibrate(rig, rig.stage if simulated else stage, steps)
    found.save(output)
    figure(found).savefig(plot, dpi=100)
    for label, text in (*found.summary().items(), *(("advice", sentence) for sentence in found.advice)):
        say(label, text)
    return plot


def _make_room(output: Path, plot: Path) -> None:
    """Refuse a bad path before it costs time at the bench."""
    if output.suffix.lower() == ".png":
        raise InputError(f"The calibration is a JSON file, and {output.name} would be the name of its plot.")
    for path in (output, plot):
        if path.exists():
            raise InputError(f"{path} already exists. Choose a new name.")
    output.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(output.parent, os.W_OK):
        raise InputError(f"Cannot write to {output.parent}: permission denied.")
