from pathlib import Path
from typing import Annotated, Literal

import typer

from spc.cli.commands.import_ import size
from spc.cli.commands.reconstruct import Force
from spc.errors import InputError


def command(
    source: Annotated[Path, typer.Argument(help="Folder of a recording, or a YAML file with a plan.")],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", help="For a recording, a .npz, .mat or .csv file; for a plan, a folder."
        ),
    ],
    shape: Annotated[str | None, typer.Option(metavar="HxW", help="The plan's frame, in pixels.")] = None,
    mirrors: Annotated[
        str | None, typer.Option(metavar="HxW", help="The DMD's rows and columns, as in 1080x1920.")
    ] = None,
    block: Annotated[
        int | None, typer.Option(min=1, help="Mirrors along a pixel's side; as many as fit when left out.")
    ] = None,
    image_format: Annotated[Literal["png", "bmp"], typer.Option("--format", help="Of the masks.")] = "png",
    force: Force = False,
) -> None:
    """Write a recording, or a plan's masks, for other programs."""
    from spc.files.exporting.recordings import export_masks, export_recording
    from spc.storage.folder import load

    if not source.is_file():
        recording = load(source)
        if shape or mirrors or block:
            raise InputError("--shape, --mirrors and --block are for a plan's YAML file, not a recording.")
        export_recording(recording, output, force)
        print(f"{output}: {recording.measurements} measurements in {recording.exposures} exposures")
        return

    from spc.cli.progress import progress_bar
    from spc.core.mirrors import MirrorMap
    from spc.files.exporting.plan_file import planned

    if (frame := size(shape)) is None:
        raise InputError("Exporting a plan's masks needs the frame's --shape HxW.")
    placement = MirrorMap.fit(frame, size(mirrors) or frame, block=block)
    recording = planned(source, frame)
    count = sum(each.patterns.exposures for each in recording.blocks)
    with progress_bar("Writing masks", count) as show:
        export_masks(recording, placement, output, image_format, show)
    print(f"{output}: {count} masks in {placement}")
