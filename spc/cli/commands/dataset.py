from pathlib import Path
from typing import Annotated

import typer

from spc.errors import InputError


def command(
    pictures: Annotated[Path, typer.Argument(help="A folder of pictures or NPY files.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new .h5 or .hdf5 file.")],
    plan: Annotated[
        str,
        typer.Option(
            "--plan", "-p", help="A fixed plan as `spc simulate` names it, or a YAML file with a `plan`."
        ),
    ] = "multilevel",
    exposures: Annotated[
        str | None,
        typer.Option("--exposures", "-e", help="A number, or a share of the pixels.  [default: 20%]"),
    ] = None,
    size: Annotated[
        str | None,
        typer.Option("--size", "--shape", help="A side, or HEIGHTxWIDTH.  [default: 64, or the twin's]"),
    ] = None,
    bench: Annotated[
        str | None, typer.Option(help="ideal, lab, harsh, laser or projector.  [default: ideal]")
    ] = None,
    twin: Annotated[
        Path | None, typer.Option(metavar="CALIBRATION", help="Simulate the rig that this file describes.")
    ] = None,
    noise: Annotated[
        float, typer.Option(min=0, help="Added to the bench's in each exposure, in white pixels.")
    ] = 0.0,
    crops: Annotated[
        int, typer.Option(min=1, help="Examples from each picture: its middle, and then random parts.")
    ] = 1,
    colour: Annotated[bool, typer.Option("--colour", help="Keep red, green and blue.")] = False,
    seed: Annotated[int, typer.Option(min=0, help="For the crops and the noise, but not the masks.")] = 0,
    jobs: Annotated[int | None, typer.Option(help="Local processes.  [default: all cores]")] = None,
) -> None:
    """Make a training set: pictures, and what a simulated rig reads from each."""
    from spc import scenes
    from spc.cli import training_set
    from spc.cli.progress import progress_bar
    from spc.files.exporting import training_file

    if twin and (bench or noise):
        raise InputError("A twin takes its flaws from the calibration, so --bench and --noise do not apply.")
    training_file.check_new(output)
    files = scenes.pictures_in(pictures)
    rig = training_set.Simulated.of(size, colour, bench or "ideal", twin, noise)
    maker = training_set.Maker(rig, training_set.chosen_plan(plan, exposures, rig.shape), crops, seed)
    common, facts = maker.common()
    with progress_bar("examples", count := len(files) * crops) as show:
        training_file.write(output, count, common, facts, maker.examples(files, jobs), show)
    height, width = rig.shape
    print(f"{output}: {count:,} examples of {height}x{width} pixels, each with {len(common):,} measurements")
