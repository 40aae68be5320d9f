import sys
from pathlib import Path
from typing import Annotated

import typer

from spc.cli.facts import say


def command(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Folders of recordings.")],
) -> None:
    """Describe a recording and check that it is whole, or list several."""
    from spc.storage.folder import load

    if len(runs) > 1:
        return _table(runs)
    for label, text in load(runs[0]).summary().items():
        say(label, text)
    return None


def _table(runs: list[Path]) -> None:
    from spc.errors import SpcError
    from spc.storage.folder import load

    rows, failed = [("run", "started", "plan", "frame", "exposures", "status", "notes")], False
    for run in runs:
        try:
            facts = (recording := load(run)).summary()
        except SpcError as error:
            print(f"Error: {error}", file=sys.stderr)
            failed = True
            continue
        plan, frame = recording.manifest.plan["kind"], "{}x{}".format(*recording.shape)
        notes = " ".join(facts.get("notes", "").split())
        rows.append(
            (str(run), facts["started"], plan, frame, str(recording.exposures), facts["status"], notes)
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        line = "  ".join(map(str.ljust, row, widths)).rstrip()
        print("".join(letter if letter.isprintable() else "?" for letter in line))
    if failed:
        raise typer.Exit(1)
