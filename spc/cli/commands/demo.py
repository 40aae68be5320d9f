from pathlib import Path
from typing import Annotated

import typer


def command(
    output: Annotated[Path, typer.Option("--output", "-o", help="Folder for demo.png.")] = Path("spc-demo"),
) -> None:
    """Compare the usual methods with ours on a mock rig."""
    from spc.cli import demo
    from spc.files.report.montage import montage

    output.mkdir(parents=True, exist_ok=True)
    rows = [demo.still_life(), *demo.edges()]
    for panel in (panel for row in rows for panel in row):
        print(f"{panel.title:38}{panel.caption}")
    montage(rows).savefig(output / "demo.png")
    print(f"Wrote {output / 'demo.png'}. Red pixels are on the wrong side of the edge.")
