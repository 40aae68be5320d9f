import re
from pathlib import Path
from typing import Annotated, Literal

import typer


def size(text: str | None) -> tuple[int, int] | None:
    """HxW as (height, width)."""
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*[xX\N{MULTIPLICATION SIGN},]\s*(\d{1,9})\s*", text)):
        raise typer.BadParameter(f"a size is height x width, as in 32x64, not {text!r}.")
    return int(match[1]), int(match[2])


def command(
    readings: Annotated[
        str,
        typer.Option(
            metavar="FILE[:NAME]",
            help="MAT, NPY, NPZ, HDF5, TDMS, XLSX or text; NAME is a variable or column.",
        ),
    ],
    patterns: Annotated[
        str,
        typer.Option(
            metavar="FILE[:NAME]",
            help="The same formats, a TIFF stack, a folder of images or of exported masks, or a name: "
            "hadamard, walsh, paley, walsh2d, sequency, cake-cutting, russian-doll, origami, "
            "raster, haar or fourier.",
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="New folder for the recording.")],
    shape: Annotated[str | None, typer.Option(metavar="HxW", help="The frame, in pixels.")] = None,
    pairs: Annotated[
        bool, typer.Option("--pairs", help="Mask then complement, in two columns or interleaved.")
    ] = False,
    trace: Annotated[bool, typer.Option("--trace", help="There are many samples of each exposure.")] = False,
    trigger: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The trace's trigger line: a column, a variable or a file."),
    ] = None,
    start: Annotated[
        int | None,
        typer.Option(metavar="SAMPLE", help="Where the first exposure begins, if the trace cannot tell."),
    ] = None,
    count: Annotated[
        int | None, typer.Option(help="Only this many patterns were shown, from the first.")
    ] = None,
    rows: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Each reading's pattern number: a column, a variable or a file."),
    ] = None,
    frames: Annotated[
        int | None, typer.Option(help="A film of this many frames, each with the same patterns.")
    ] = None,
    truncate: Annotated[
        bool, typer.Option("--truncate", help="Where the counts differ, use the leading ones that match.")
    ] = False,
    axis: Annotated[
        Literal["first", "last"] | None,
        typer.Option(help="The axis that counts patterns, where sizes cannot tell."),
    ] = None,
    column_major: Annotated[
        bool, typer.Option("--column-major", help="Pixels are stored column by column, as in MATLAB.")
    ] = False,
    flip: Annotated[
        Literal["vertical", "horizontal", "both"] | None, typer.Option(help="Mirror the picture.")
    ] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, typer.Option(help="The decimal mark, where a table cannot tell.")
    ] = None,
    wavelengths: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The channels' wavelengths in nm: a variable or a file."),
    ] = None,
    times: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="FIRST LAST", help="The channels are times, in seconds."),
    ] = None,
    pixel_size: Annotated[
        str | None, typer.Option(metavar="LENGTH", help="At the scene, as in '13.7 um'.")
    ] = None,
    bins: Annotated[
        int | None, typer.Option(help="The readings are photons' arrival times, in a list or MAT cells.")
    ] = None,
    photons: Annotated[
        str | None, typer.Option(metavar="NAME", help="In a list, each photon's pattern or pixel.")
    ] = None,
    time_unit: Annotated[float, typer.Option(help="Of arrival times, in seconds.")] = 1e-12,
    gate: Annotated[
        tuple[float, float] | None, typer.Option(metavar="FIRST LAST", help="The arrival times to keep.")
    ] = None,
    note: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Kept with the run; may be repeated.")
    ] = None,
) -> None:
    """Make a recording from another program's files."""
    from spc.core.notes import parsed
    from spc.files.importing.job import Binning, Import
    from spc.files.importing.matching import Matching
    from spc.storage.folder import annotate, save

    matching = Matching(
        size(shape), pairs, truncate, axis, column_major, flip, trace, start=start, count=count, frames=frames
    )
    if (photons or gate) and bins is None:
        raise typer.BadParameter("--photons and --gate need --bins.")
    binning, notes = None if bins is None else Binning(bins, time_unit, gate, photons), parsed(note or ())
    labels = wavelengths, times, pixel_size
    recording = Import(readings, patterns, matching, decimal, trigger, rows, *labels, binning).recording()
    save(recording, output)
    if notes:
        annotate(output, notes)
    facts = recording.summary()
    headline = f"{output}: {facts['measurements']} measurements in {recording.exposures} exposures"
    headline += f", {frames} frames" if frames else ""
    print(f"{headline}; {facts['frame']}", *matching.notes, sep="\n  ")
