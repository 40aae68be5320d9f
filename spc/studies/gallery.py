"""A study's montage: the first trials' pictures beside their scenes."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from spc import scenes
from spc._support.describing import digest
from spc.files.report.montage import Panel, Pixels, montage, shades
from spc.quality import Comparison
from spc.studies.design import Trial
from spc.studies.summary import setting
from spc.studies.trial import Key, keys

_PICTURES, _ROWS = 4, 12
_LONGEST_SIDE = 512


def chosen(trials: list[Trial]) -> list[list[Trial]]:
    """The trials of each row. Where all budgets would make too many rows, the middle one stands for them."""
    rows: dict[tuple[object, ...], list[Trial]] = defaultdict(list)
    for trial in trials:
        if trial.number < _PICTURES:
            first = next(each for each in trials if (each.scene, each.file) == (trial.scene, trial.file))
            if trial.number == first.number:
                rows[
                    trial.scene, trial.file, trial.bench, trial.noise_model, trial.noise, trial.budget
                ].append(trial)
    budgets = trials[0].study.budgets
    shown = budgets if len(rows) <= _ROWS else [budgets[len(budgets) // 2]]
    return [row for row in rows.values() if row[0].budget in shown][: 2 * _ROWS]


def thumbnail(compared: Comparison) -> Pixels:
    """The scene above the picture."""
    truth, image = (scenes.resized(each, _LONGEST_SIDE) for each in (compared.truth, compared.image))
    return np.vstack([shades(truth, truth), shades(image, truth)])


def keep(folder: Path, key: Key, pixels: Pixels) -> None:
    """A study that is continued has no other trace of its earlier pictures."""
    _file(folder, key).parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(_file(folder, key))


def has(folder: Path, key: Key) -> bool:
    return _file(folder, key).is_file()


def gallery(folder: Path, rows: list[list[Trial]], table: dict[Key, dict[str, str]]) -> Figure:
    return montage([_panels(folder, trials, table) for trials in rows])


def _panels(folder: Path, trials: list[Trial], table: dict[Key, dict[str, str]]) -> list[Panel]:
    panels = []
    for key in (key for trial in trials for key in keys(trial)):
        with Image.open(_file(folder, key)) as stored:
            (truth, image), row = np.split(np.asarray(stored), 2), table[key]
        scores = f"PSNR {float(row['psnr']):.2f} dB, SSIM {float(row['ssim']):.3f}"
        panels.append(Panel(f"{row['strategy']}, {row['decoder']}, {row['budget']}", image, scores))
    scene = trials[0].file.name if trials[0].file else row["scene"]
    return [Panel(scene, truth, setting(row["noise_model"], row["noise"], row["bench"])), *panels]


def _file(folder: Path, key: Key) -> Path:
    return folder / "thumbnails" / f"{digest(repr(key).encode())[-16:]}.png"
