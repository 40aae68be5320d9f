import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from spc.errors import SpcError
from spc.reconstruction import METHODS

Method = Annotated[
    str,
    typer.Option("--method", "-m", help=f"The decoder: {', '.join(METHODS)}, or your own as module:name."),
]
Levels = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="TOP BOTTOM", help="The two levels, for map and boundary; else estimated."),
]
AsRead = Annotated[
    bool, typer.Option("--no-diagnose", help="Decode the readings as they are, without looking for faults.")
]
Force = Annotated[bool, typer.Option("--force", help="Replace existing files.")]
Weight = Annotated[
    float | None,
    typer.Option(help="Of the penalty in tv or l1, in the scene's units; else chosen. Alone, it means tv."),
]
Truth = Annotated[
    Path | None,
    typer.Option(metavar="SCENE", help="A picture or NPY file to score against; it is resized to the frame."),
]


Psf = Annotated[
    str | None,
    typer.Option(
        metavar="WIDTH|FILE",
        help="The blur to undo: a Gaussian's standard deviation in pixels, or a picture of a point. "
        "0 overrules a calibration's.",
    ),
]
Reference = Annotated[Path | None, typer.Option(metavar="RUN", help="A blank, by whose picture to divide.")]


def decoder_options(
    method: str,
    levels: tuple[float, float] | None,
    weight: float | None,
    as_read: bool,
    psf: str | None = None,
    reference: Path | None = None,
) -> dict[str, Any]:
    named = {
        "levels": levels,
        "weight": weight,
        "psf": psf and _blur(psf),
        "reference": reference and reference.absolute(),
    }
    given = {name: value for name, value in named.items() if value is not None}
    method = "tv" if weight is not None and method.lower() == "auto" else method
    return {"method": method, "diagnose": not as_read} | given


def _blur(text: str) -> Any:
    from spc import scenes

    try:
        return float(text.replace(",", "."))
    except ValueError:
        return scenes.load(text)


def command(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Folders of recordings.")],
    outputs: Annotated[
        list[Path],
        typer.Option(
            "--output",
            "-o",
            help="A .npy, .png, .tif, .mat or .hdr (ENVI) file, .gif or .mp4 to play a film, or .csv for the "
            "boundary; may be repeated. With several runs, each one's name replaces {run}, or else is added "
            "before the suffix.",
        ),
    ],
    method: Method = "auto",
    levels: Levels = None,
    weight: Weight = None,
    psf: Psf = None,
    reference: Reference = None,
    truth: Truth = None,
    as_read: AsRead = False,
    combine: Annotated[
        bool, typer.Option("--combine", help="The runs are of one scene: decode them into one picture.")
    ] = False,
    force: Force = False,
    jobs: Annotated[int | None, typer.Option(help="Local processes; all cores when left out.")] = None,
    scheduler: Annotated[str | None, typer.Option(help="Address of a Dask scheduler.")] = None,
) -> None:
    """Decode recordings into pictures."""
    from spc import quality, scenes
    from spc.cli.progress import progress_bar
    from spc.files.exporting.runs import decode_runs

    if truth:
        scenes.load(truth, 1)  # A bad file must not cost a decode.
    failures = 0
    with progress_bar("Decoding", 1 if combine else len(runs)) as show:
        outcomes = decode_runs(
            runs,
            outputs,
            decoder_options(method, levels, weight, as_read, psf, reference),
            force,
            jobs,
            scheduler,
            combine,
        )
        for done, outcome in enumerate(outcomes, 1):
            show(done)
            if (result := outcome.result) is None:
                failures += 1
                print(f"Error: {outcome.run}: {outcome.error}", file=sys.stderr)
                continue
            fit = "" if result.fit is None else f", held-out fit {result.fit:.3f}"
            fit += "" if result.psnr is None else f", estimated PSNR {result.psnr:.0f} dB"
            files = ", ".join(map(str, outcome.files))
            print(f"{outcome.run}: {result.verdict}, method {result.method}{fit} -> {files}")
            if result.edge:
                print(f"  {_measures(result.edge)}")
            try:
                if truth:
                    print(f"  Against {truth}: {quality.compare(result, truth)}")
            except SpcError as error:
                failures += 1
                print(f"Error: {outcome.run}: {error}", file=sys.stderr)
            for message in result.messages:
                print(f"  {message}")
            if result.verdict == "empty":
                failures += 1
                print(f"Error: {outcome.run}: no scene is evident in the readings.", file=sys.stderr)
    if failures:
        if len(runs) > 1 and not combine:
            print(f"{failures} of {len(runs)} runs failed.", file=sys.stderr)
        raise typer.Exit(1)


def _measures(edge: dict[str, float]) -> str:
    units = {"edge_width": "pixels", "angle": "degrees", "offset": "pixels"}
    units |= {"edge_width_mm": "mm", "offset_mm": "mm"}
    return ", ".join(
        f"{name} {edge[name]:.3f} +- {edge[_error_of(name)]:.3f} {unit}"
        for name, unit in units.items()
        if name in edge
    ) + (f", MTF50 {edge['mtf50_per_mm']:.3g} cycles/mm" if "mtf50_per_mm" in edge else "")


def _error_of(name: str) -> str:
    return name.replace("_mm", "_error_mm") if name.endswith("_mm") else f"{name}_error"
