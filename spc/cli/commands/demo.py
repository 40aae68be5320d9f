from pathlib import Path
from typing import Annotated

import typer


def command(
    output: Annotated[Path, typer.Option("--output", "-o", help="Folder for demo.png.")] = Path("spc-demo"),
) -> None:
    """Compare the paper's methods with ours on a mock rig."""
    from drivers.mock import MockRig
    from spc.cli import demo, figures

    output.mkdir(parents=True, exist_ok=True)
    scene = demo.scene()
    rows = demo.compare(MockRig(scene, demo.SIGMA, seed=0), scene)
    for row in rows:
        for panel in row:
            print(f"{panel.title:38}{panel.caption}")
    figures.comparison(scene, rows).savefig(output / "demo.png")
    print(f"Wrote {output / 'demo.png'}")
