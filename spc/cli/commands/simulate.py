from pathlib import Path
from typing import Annotated

import typer

from spc.cli.commands.reconstruct import Force, Method


def command(
    scene: Annotated[
        str,
        typer.Argument(help="A picture or NPY file, or a built-in scene such as still-life, knife or disc."),
    ] = "still-life",
    exposures: Annotated[
        str, typer.Option("--exposures", "-e", help="A number, or a share of the pixels.")
    ] = "10%",
    plans: Annotated[
        list[str] | None,
        typer.Option(
            "--plan",
            "-p",
            help="auto, refine, fourier, raster, rademacher (random masks); Hadamard pairs in the order "
            "multilevel, sequency, cake-cutting, natural or scrambled (random, and what hadamard means); "
            "track, columns or bisect for an edge; or your own as module:name. "
            "Repeat it to compare several.  [default: auto]",
        ),
    ] = None,
    method: Method = "auto",
    size: Annotated[
        str, typer.Option("--size", "--shape", help="The longest side at most, or HEIGHTxWIDTH.")
    ] = "256",
    noise: Annotated[
        float, typer.Option(min=0, help="Of the detector in each exposure, in white pixels.")
    ] = 0.0,
    bench: Annotated[
        str, typer.Option(help="ideal, lab, harsh, laser or projector. A flawed bench is calibrated first.")
    ] = "ideal",
    colour: Annotated[bool, typer.Option("--colour", help="Keep a picture's colours.")] = False,
    seed: Annotated[int, typer.Option(min=0, help="For the scene, the masks and the noise.")] = 0,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .png, .pdf or .svg file.")] = Path(
        "simulation.png"
    ),
    force: Force = False,
) -> None:
    """Take a picture through a mock rig, and see how well it comes out."""
    from spc.cli import simulation
    from spc.files.exporting.output import check_free, check_suffix, drafted
    from spc.files.report.montage import beside_truth, montage

    check_suffix(output, (".png", ".pdf", ".svg"))
    check_free(output, force)
    truth, rows = simulation.scene(scene, size, colour, seed), []
    chosen = [(name, simulation.plan(name, exposures, truth, seed)) for name in plans or ["auto"]]
    rig = simulation.Bench(truth, noise, seed, bench)
    for name, plan in chosen:
        recording, result, compared = rig.run(plan, method)
        title = f"{name}, {recording.exposures:,} exposures, {result.method}"
        print(f"{title}: {compared}, {result.verdict}", *result.messages, sep="\n  ", flush=True)
        rows.append(beside_truth(compared, title))
    with drafted(output) as draft:
        montage(rows).savefig(draft)
    print(f"Wrote {output}")
