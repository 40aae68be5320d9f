from pathlib import Path
from typing import Annotated

import typer


def command(
    experiment: Annotated[Path, typer.Argument(help="YAML file with the rig and the plan.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="New folder for the recording.")],
    resume: Annotated[bool, typer.Option("--resume", help="Go on with a stopped capture.")] = False,
    extend: Annotated[
        bool, typer.Option("--extend", help="Go on to a larger budget, more frames or more repeats.")
    ] = False,
    live: Annotated[bool, typer.Option("--live", help="Show the picture as it forms.")] = False,
    note: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Kept with the run; may be repeated.")
    ] = None,
) -> None:
    """Run an experiment and record it."""
    from spc.cli.capturing import run
    from spc.core.notes import parsed

    run(experiment, output, resume, live, extend, parsed(note or ()))
