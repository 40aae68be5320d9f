from pathlib import Path
from typing import Annotated

import typer


def command(
    file: Annotated[Path, typer.Argument(help="YAML file that describes the study.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Folder for the results.  [default: FILE-results]")
    ] = None,
    jobs: Annotated[int | None, typer.Option(help="Local processes.  [default: all cores]")] = None,
    scheduler: Annotated[str | None, typer.Option(help="Address of a Dask scheduler to run on.")] = None,
) -> None:
    """Compare strategies by Monte Carlo. Run it again to continue."""
    from calibration import calibrate
    from drivers.mock import noisy_mock
    from spc import studies
    from spc._support import yaml_files
    from spc.cli.progress import progress_bar

    study = yaml_files.read(file, studies.Study)
    folder = output or Path(f"{file.stem}-results")
    with progress_bar("trials", sum(1 for _ in study.each_trial())) as progress:
        curves = studies.run(study, noisy_mock, folder, jobs, scheduler, progress, calibrate)
    for curve in curves:
        scores = f"PSNR {curve.psnr[-1]:.2f} dB, SSIM {curve.ssim[-1]:.3f}, MSE {curve.mse[-1]:.3g}"
        slope = f", slope {curve.slope:.2f}" * (len(curve.mse) > 1)
        print(f"{curve.setting}, {curve.strategy}, {curve.decoder}: {scores} at {curve.labels[-1]}{slope}")
    paired = ", paired.csv and paired.png" * (folder / "paired.csv").exists()
    print(f"Wrote trials.csv, summary.csv{paired}, montage.png and the plot as PNG, PDF and SVG in {folder}")
