"""One trial: capture a scene, decode it in each way, and score the pictures."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support import own_code
from spc._support.limits import Shape
from spc.acquisition.loop import capture
from spc.core.calibration import Calibration
from spc.core.recording import Recording
from spc.core.rig import Rig
from spc.errors import InputError, SpcError
from spc.quality import Comparison, compare
from spc.reconstruction.pipeline import measure, reconstruct
from spc.studies import column_l1
from spc.studies.design import Trial
from spc.studies.summary import CURVE_KEYS

RigFactory = Callable[..., Rig]
"""Makes a rig from a scene, a noise model, a noise level, a seed and, unless that is ideal, a bench."""
Calibrator = Callable[[Any, Callable[[str], object]], Calibration]
Key = tuple[str, ...]

KEYS = (*CURVE_KEYS, "budget", "trial")
COLUMNS = (
    *(key for key in KEYS if key != "bench"),
    "measurements",
    "exposures",
    "mse",
    "psnr",
    "ssim",
    "bench",
    "picture",
)


def keys(trial: Trial) -> list[Key]:
    """What tells each decoder's row from all others."""
    scene = trial.scene
    if trial.file:
        kind = "file" if trial.file == Path(scene) else "folder"
        scene = f"{kind} {trial.study.scenes.index(scene) + 1}: {Path(scene).name}"
    setting = scene, trial.noise_model, trial.noise, trial.strategy.name
    return [
        tuple(map(str, (*setting, decoder, trial.bench, trial.budget, trial.number)))
        for decoder in trial.strategy.methods()
    ]


def row(key: Key, trial: Trial, recording: Recording, compared: Comparison) -> dict[str, str]:
    scores = {name: f"{getattr(compared, name):.6g}" for name in ("mse", "psnr", "ssim")}
    counts = {"measurements": str(recording.measurements), "exposures": str(recording.exposures)}
    # A spreadsheet would run a bare name that starts with = + - or @.
    picture = f"./{trial.file.name}" if trial.file else ""
    return dict(zip(KEYS, key, strict=True)) | counts | scores | {"picture": picture}


def perform(
    trial: Trial, make_rig: RigFactory, calibrate: Calibrator | None
) -> tuple[Recording, list[Comparison]]:
    scene = trial.image()
    shape, noise = (scene.shape[0], scene.shape[1]), (trial.noise_model, trial.noise)
    bench = () if trial.bench == "ideal" else (trial.bench,)
    try:
        with own_code.reported():
            calibration = None
            if bench and calibrate:
                calibration = _calibration(make_rig, calibrate, scene.shape, *noise, trial.study.seed, *bench)
            with make_rig(scene, *noise, trial.seed("noise"), *bench) as rig:
                recording = capture(rig, trial.plan(shape), calibration=calibration)
            images = [_decoded(recording, decoder, trial) for decoder in trial.strategy.methods().values()]
    except SpcError as error:
        where = f" on {trial.file.name}" if trial.file else ""
        raise InputError(
            f"Strategy {trial.strategy.name!r} with a budget of {trial.budget}{where}: {error}"
        ) from None
    return recording, [compare(image, scene, rescale=False) for image in images]


@lru_cache(maxsize=16)
def _calibration(make_rig: RigFactory, calibrate: Calibrator, shape: Shape, *setting: Any) -> Calibration:
    """Once for each bench, as in a lab."""
    rig: Any = make_rig(np.ones(shape), *setting)
    with rig:
        return calibrate(rig, rig.stage)


def _decoded(recording: Recording, decoder: Any, trial: Trial) -> NDArray[np.float64]:
    if decoder in column_l1.COLUMN_DECODERS:
        sigma = trial.noise * (1 if trial.noise_model == "mirror" else np.sqrt(2 / recording.shape[0]))
        return column_l1.decode(measure(recording, diagnose=False), decoder, sigma)
    told = trial.strategy.levels is not None and decoder in ("map", "boundary")
    options: dict[str, Any] = {"levels": trial.strategy.levels} if told else {}
    return reconstruct(recording, decoder, diagnose=trial.bench != "ideal", **options).image
