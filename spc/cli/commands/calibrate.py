import sys
from pathlib import Path
from typing import Annotated

import typer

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
    from spc.cli import calibrating

    choices = {"white": white, "target": target, "edge": edge, "blocked": blocked}
    plot = calibrating.run(
        experiment, output, lambda step, simulated: _wanted(step, choices[step], simulated), _ask
    )
    print(f"Wrote {output} and {plot}. To use it, name it under 'calibration:' in the experiment file.")


def _wanted(step: str, chosen: bool | None, simulated: bool) -> bool:
    from calibration import STEPS

    if chosen is not None:
        return chosen
    return simulated or (sys.stdin.isatty() and typer.confirm(f'Include the step "{STEPS[step]}"', True))


def _ask(step: str) -> None:
    from calibration import STEPS

    try:
        input(f"{STEPS[step]} Then press Enter. ")
    except EOFError:
        raise InputError(
            f"--{step} waits for Enter once the bench is ready, but the input has ended."
        ) from None
