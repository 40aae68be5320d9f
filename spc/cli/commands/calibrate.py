import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from spc.cli.facts import say
from spc.errors import InputError


def command(
    experiment: Annotated[Path, typer.Argument(help="YAML file with the rig.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="New JSON file; a PNG plot goes beside it.")],
    white: Annotated[bool | None, typer.Option(help="Measure a white card: flat field, lit region.")] = None,
    target: Annotated[bool | None, typer.Option(help="Measure a letter F: flips and turns.")] = None,
    edge: Annotated[
        bool | None, typer.Option(help="Measure a knife edge: the blur, which decoding undoes.")
    ] = None,
    blocked: Annotated[bool | None, typer.Option(help="Measure with the source blocked: contrast.")] = None,
) -> None:
    """Measure a rig: dark level, noise, lag, settling, linearity and headroom.

    Four more steps need you at the bench. Each is offered at a terminal unless an option settles it, and
    is left out in a script unless an option asks for it. A mock, even a served one, takes them all.
    """
    from calibration import calibrate
    from calibration.plot import figure
    from spc.cli import experiment as experiments

    described = experiments.read(experiment)
    plot = output.parent / f"{output.stem}.png"
    _make_room(output, plot)
    with described.rig.open() as rig:
        choices = {"white": white, "target": target, "edge": edge, "blocked": blocked}
        simulated = getattr(rig, "simulated", False)
        steps = [step for step, chosen in choices.items() if _wanted(step, chosen, simulated)]
        print("Measuring. Keep the scene lit and still.", flush=True)
        found = calibrate(rig, rig.stage if simulated else _ask, steps)
    found.save(output)
    figure(found).savefig(plot, dpi=100)
    for label, text in (*found.summary().items(), *(("advice", sentence) for sentence in found.advice)):
        say(label, text)
    print(f"Wrote {output} and {plot}. To use it, name it under 'calibration:' in the experiment file.")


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


def _wanted(step: str, chosen: bool | None, simulated: bool) -> bool:
    from calibration import STEPS

    if chosen is not None:
        return chosen
    return simulated or (sys.stdin.isatty() and typer.confirm(f'Include the step "{STEPS[step]}"', True))


def _ask(step: str) -> None:
    from calibration import STEPS

    if step == "scene":
        print("Let the source shine on your scene again.")
        return
    try:
        input(f"{STEPS[step]} Then press Enter. ")
    except EOFError:
        raise InputError(
            f"--{step} waits for Enter once the bench is ready, but the input has ended."
        ) from None
