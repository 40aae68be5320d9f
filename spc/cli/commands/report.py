from pathlib import Path
from typing import Annotated

import typer

from spc._support import own_code
from spc.cli.commands.reconstruct import (
    AsRead,
    Force,
    Levels,
    Method,
    Psf,
    Reference,
    Truth,
    Weight,
    decoder_options,
)
from spc.errors import SpcError


def command(
    run: Annotated[Path, typer.Argument(help="Folder of a recording.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The page; RUN/report.html when left out.")
    ] = None,
    method: Method = "auto",
    levels: Levels = None,
    weight: Weight = None,
    psf: Psf = None,
    reference: Reference = None,
    truth: Truth = None,
    as_read: AsRead = False,
    force: Force = False,
) -> None:
    """Write one self-contained HTML page about a run."""
    from spc.files.exporting.output import check_free, check_suffix, drafted
    from spc.files.report.page import page
    from spc.reconstruction.pipeline import reconstruct
    from spc.storage.folder import load

    options, recording = decoder_options(method, levels, weight, as_read, psf), load(run)
    options |= {"reference": load(reference)} if reference else {}
    output = output or run / "report.html"
    check_suffix(output, (".html", ".htm"))
    check_free(output, force)
    try:
        with own_code.reported():
            result, problem = reconstruct(recording, **options), ""
    except SpcError as error:
        result, problem = None, str(error)
    with drafted(output) as draft:
        draft.write_text(page(recording, result, problem, truth), "utf-8", "replace")
    print(output)
    if result is None:
        raise SpcError(f"{run} does not decode, so the report has no picture. {problem}")
