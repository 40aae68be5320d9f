from pathlib import Path
from typing import Annotated

import typer


def command(
    folder: Annotated[
        Path, typer.Argument(help="Where the experiment files and runs are kept; made if it is new.")
    ] = Path(),
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On loopback; 0 takes any free one.")] = 0,
) -> None:
    """Set up, capture, look and keep, in one local page. It needs the extra [lab]."""
    from importlib.util import find_spec

    from spc.errors import InputError

    if find_spec("nicegui") is None:
        raise InputError('The page needs NiceGUI. In your clone of spc, run: pip install ".[lab]"')
    from spc.cli.lab.server import serve

    serve(folder, port, browser)
