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

from spc._support.arguments import expect
from spc._support.describing import digest, plain
from spc._support.parallel import run_each
from spc._support.settings import count_of
from spc.errors import InputError
from spc.files.plan_kinds import GivenFile
from spc.files.report.montage import Pixels
from spc.storage.folder import lock
from spc.studies import gallery, paired
from spc.studies.design import Study, Trial
from spc.studies.plot import plot
from spc.studies.summary import Curve, summarise, write_summary
from spc.studies.trial import COLUMNS, KEYS, Calibrator, Key, RigFactory, keys, perform, row

Rows = dict[Key, dict[str, str]]


def run(
    study: Study,
    make_rig: RigFactory,
    folder: str | os.PathLike[str],
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int], None] = lambda done: None,
    calibrate: Calibrator | None = None,
) -> list[Curve]:
    """Run the trials that `folder` lacks, then write the summary, the plot and the montage beside them.

    `make_rig` is usually `drivers.mock.noisy_mock`, and `calibrate` is `calibration.calibrate`.
    """
    expect(study, Study)
    if study.calibrated and study.benches != ["ideal"] and calibrate is None:
        raise InputError(
            "A study on a flawed bench needs calibrate=calibration.calibrate, or calibrated=False."
        )
    folder, trials = Path(folder), list(study.each_trial())
    _claim(folder, study)
    shown = gallery.chosen(trials)
    wanted = {key for panels in shown for trial in panels for key in keys(trial)}
    with lock(folder), (folder / "trials.csv").open("a", encoding="utf-8", newline="") as table:
        rows = _whole_rows(folder / "trials.csv")
        writer = csv.DictWriter(table, COLUMNS)
        if not rows:
            table.truncate(0)
            writer.writeheader()
        done = {key for key in rows if key not in wanted or gallery.has(folder, key)}
        missing = [trial for trial in trials if not done.issuperset(keys(trial))]
        work = partial(_run_trial, make_rig, calibrate if study.calibrated else None, wanted)
        outcomes = run_each(work, missing, jobs, scheduler)
        for count, (outcome, thumbnails) in enumerate(outcomes, len(trials) - len(missing) + 1):
            for key, pixels in thumbnails.items():
                gallery.keep(folder, key, pixels)
            new = {key: each for key, each in outcome.items() if key not in rows}
            writer.writerows(new.values())
            table.flush()
            rows |= new
            progress(count)
        curves = summarise(rows.values())
        write_summary(curves, folder / "summary.csv")
        if differences := paired.differences(rows.values(), keys(trials[0])[0][KEYS.index("strategy")]):
            paired.write(differences, folder)
        figure = plot(study, curves)
        for suffix in ("png", "pdf", "svg"):
            figure.savefig(folder / f"plot.{suffix}")
            figure.set_layout_engine("none")  # It is laid out now.
        gallery.gallery(folder, shown, rows).savefig(folder / "montage.png")
    return curves


def _run_trial(
    make_rig: RigFactory, calibrate: Calibrator | None, shown: set[Key], trial: Trial
) -> tuple[Rows, dict[Key, Pixels]]:
    recording, comparisons = perform(trial, make_rig, calibrate)
    scored = dict(zip(keys(trial), comparisons, strict=True))
    rows = {key: row(key, trial, recording, compared) for key, compared in scored.items()}
    return rows, {key: gallery.thumbnail(scored[key]) for key in shown & scored.keys()}


def _described(study: Study) -> dict[str, Any]:
    """The study, with digests of its code, masks and pictures: results from other versions must not mix."""
    strategies = list(map(plain, study.strategies))
    for strategy, entry in zip(study.strategies, strategies, strict=True):
        del entry["folder"]
        for code in (strategy.maker(), *strategy.methods().values()):
            with suppress(AttributeError, TypeError, OSError):  # Only some code has a file.
                if not code.__module__.startswith("spc."):
                    source = inspect.getsource(inspect.getmodule(code) or code)
                    entry.setdefault("code", []).append(digest(source.encode()))
        if strategy.maker() is GivenFile:
            most = max(study.budgets, key=partial(count_of, shape=study.drawn_shape))
            longest = replace(next(study.each_trial()), strategy=strategy, budget=most)
            entry["masks"] = longest.plan(longest.image().shape[:2]).describe()["masks"]
    files = (file for scene in study.scenes for file in study.files(scene) if file and file.is_file())
    return plain(study) | {
        "strategies": strategies,
        "pictures": [digest(file.read_bytes()) for file in files],
    }


def _claim(folder: Path, study: Study) -> None:
    described, stored = json.dumps(_described(study), indent=1) + "\n", folder / "study.json"
    if stored.is_file() and stored.stat().st_size:
        if stored.read_text("utf-8") == described:
            return
        if (folder / "trials.csv").exists() and (folder / "trials.csv").read_bytes().count(b"\n") > 1:
            raise InputError(
                f"{folder} holds results of another study, or of other code, masks or pictures. "
                "Choose a new folder."
            )
        stored.write_text(described, "utf-8")
    elif folder.exists() and set(folder.iterdir()) - {stored}:
        raise InputError(f"{folder} is not empty and holds no study. Choose a new folder.")
    else:
        folder.mkdir(parents=True, exist_ok=True)
        stored.write_text(described, "utf-8")


def _whole_rows(file: Path) -> Rows:
    """Read the table, cutting off a line that an interruption left unfinished."""
    content = file.read_bytes()
    content = content[: content.rfind(b"\n") + 1]
    try:
        rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
        np.array(
            [[each[name] for name in ("mse", "psnr", "ssim", "exposures")] for each in rows], str
        ).astype(float)
        keyed = {tuple(each[key] for key in KEYS): each for each in rows}
    except (ValueError, KeyError, csv.Error) as error:
        raise InputError(
            f"{file} has been altered ({error!r}). Delete it to run the trials again."
        ) from error
    os.truncate(file, len(content))
    return keyed
