from pathlib import Path
from typing import Annotated

import typer

from spc.cli.facts import say


def command(
    experiment: Annotated[
        Path | None, typer.Argument(help="YAML file with the rig. Without one, nothing is opened.")
    ] = None,
) -> None:
    """List what is plugged in, then test a rig from end to end."""
    from drivers.attached import survey

    for label, found in survey().items():
        say(label, "\n".join(found) or "none")
    if experiment is not None:
        from spc.cli import checking

        checking.run(experiment)
