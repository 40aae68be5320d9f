"""Running a study's trials into a folder, picking up where an earlier run stopped."""

import csv
import inspect
import io
import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support import own_code
from spc._support.arguments import expect
from spc._support.describing import digest, plain
from spc._support.parallel import run_each
from spc.acquisition.loop import capture
from spc.core.rig import Rig
from spc.errors import InputError, SpcError
from spc.files.plan_kinds import GivenFile
from spc.reconstruction.pipeline import measure, reconstruct
from spc.storage.folder import lock
from spc.studies import column_l1
from spc.studies.design import GENERATED, NoiseModel, Study, Trial
from spc.studies.summary import CURVE_KEYS, Curve, summarise, write_summary

RigFactory = Callable[[NDArray[np.float64], NoiseModel, float, int], Rig]
"""Makes a rig from a scene, a noise model, a noise level and a seed."""

_KEYS = (*CURVE_KEYS, "budget", "trial")
_COLUMNS = (*_KEYS, "measurements", "exposures", "mse")


def run(
    study: Study,
    make_rig: RigFactory,
    folder: str | os.PathLike[str],
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int], None] = lambda done: None,
) -> list[Curve]:
    """Run the trials that `folder` lacks, then write summary.csv and plot.png beside trials.csv."""
    expect(study, Study)
    folder = Path(folder)
    _claim(folder, study)
    with lock(folder), (folder / "trials.csv").open("a", encoding="utf-8", newline="") as table:
        rows = _whole_rows(folder / "trials.csv")
        writer = csv.DictWriter(table, _COLUMNS)
        if not rows:
            table.truncate(0)
            writer.writeheader()
        trials = list(study.each_trial())
        missing = [trial for trial in trials if not all(key in rows for key in _keys(trial))]
        outcomes = run_each(partial(_run_trial, make_rig), missing, jobs, scheduler)
        for done, outcome in enumerate(outcomes, len(trials) - len(missing) + 1):
            new = {key: row for key, row in outcome.items() if key not in rows}
            writer.writerows(new.values())
            table.flush()
            rows |= new
            progress(done)
        curves = summarise(rows.values())
        write_summary(curves, folder / "summary.csv")
        from spc.studies.plot import plot

        plot(study, curves).savefig(folder / "plot.png")
    return curves


def _described(study: Study) -> dict[str, Any]:
    """The study, with digests of the user's own code and masks: results from other versions must not mix."""
    strategies = list(map(plain, study.strategies))
    for strategy, entry in zip(study.strategies, strategies, strict=True):
        del entry["folder"]
        for code in (strategy.maker(), *strategy.methods().values()):
            with suppress(AttributeError, TypeError, OSError):  # Only some code has a file.
                if not code.__module__.startswith("spc."):
                    source = inspect.getsource(inspect.getmodule(code) or code)
                    entry.setdefault("code", []).append(digest(source.encode()))
        if strategy.maker() is GivenFile:
            longest = replace(next(study.each_trial()), strategy=strategy, budget=max(study.budgets))
            entry["masks"] = longest.plan(longest.image().shape[:2]).describe()["masks"]
    return plain(study) | {"strategies": strategies}


def _claim(folder: Path, study: Study) -> None:
    described, stored = json.dumps(_described(study), indent=1) + "\n", folder / "study.json"
    if stored.is_file() and stored.stat().st_size:
        if stored.read_text("utf-8") == described:
            return
        if (folder / "trials.csv").exists() and (folder / "trials.csv").read_bytes().count(b"\n") > 1:
            raise InputError(
                f"{folder} holds results of another study, or of other code or masks. Choose a new folder."
            )
        stored.write_text(described, "utf-8")
    elif folder.exists() and set(folder.iterdir()) - {stored}:
        raise InputError(f"{folder} is not empty and holds no study. Choose a new folder.")
    else:
        folder.mkdir(parents=True, exist_ok=True)
        stored.write_text(described, "utf-8")


def _whole_rows(file: Path) -> dict[tuple[str, ...], dict[str, str]]:
    """Read the table, cutting off a line that an interruption left unfinished."""
    content = file.read_bytes()
    content = content[: content.rfind(b"\n") + 1]
    try:
        rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
        np.array([[row["mse"], row["exposures"]] for row in rows], str).astype(float)
        keyed = {tuple(row[key] for key in _KEYS): row for row in rows}
    except (ValueError, KeyError, csv.Error) as error:
        raise InputError(
            f"{file} has been altered ({error!r}). Delete it to run the trials again."
        ) from error
    os.truncate(file, len(content))
    return keyed


def _keys(trial: Trial) -> list[tuple[str, ...]]:
    scene = (
        trial.scene
        if trial.scene in GENERATED
        else f"file {trial.study.scenes.index(trial.scene) + 1}: {Path(trial.scene).name}"
    )
    setting = scene, trial.noise_model, trial.noise, trial.strategy.name
    return [
        tuple(map(str, (*setting, decoder, trial.budget, trial.number)))
        for decoder in trial.strategy.methods()
    ]


def _run_trial(make_rig: RigFactory, trial: Trial) -> dict[tuple[str, ...], dict[str, str]]:
    scene, rows = trial.image(), {}
    try:
        with own_code.reported():
            with make_rig(scene, trial.noise_model, trial.noise, trial.seed("noise")) as rig:
                recording = capture(rig, trial.plan(scene.shape[:2]))
            for key, decoder in zip(_keys(trial), trial.strategy.methods().values(), strict=True):
                if decoder in column_l1.COLUMN_DECODERS:
                    sigma = trial.noise * (1 if trial.noise_model == "mirror" else np.sqrt(2 / len(scene)))
                    image = column_l1.decode(measure(recording, diagnose=False), decoder, sigma)
                else:
                    told = trial.strategy.levels is not None and decoder in ("map", "boundary")
                    options = {"levels": trial.strategy.levels} if told else {}
                    image = reconstruct(recording, decoder, diagnose=False, **options).image
                figures = recording.measurements, recording.exposures, f"{np.mean((image - scene) ** 2):.6g}"
                rows[key] = dict(zip(_COLUMNS, (*key, *map(str, figures)), strict=True))
    except SpcError as error:
        raise InputError(
            f"Strategy {trial.strategy.name!r} with a budget of {trial.budget}: {error}"
        ) from None
    return rows
