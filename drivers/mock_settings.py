"""The mock as a YAML file describes it."""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, ValidationInfo

from drivers.bench.settings import PRESETS, BenchSettings, bench_settings
from drivers.mock import MockRig
from drivers.twin import TwinRig
from spc import scenes
from spc._support.settings import Count, NonNegative, Seed, settings
from spc._support.yaml_files import FilePath, validate
from spc.core.calibration import Calibration
from spc.errors import InputError


@settings
class DrawnScene:
    """A scene that needs no file: one that `spc.scenes.family` draws, or the letter F."""

    family: Literal[*scenes.NAMES, "letter"]  # type: ignore[valid-type]
    shape: tuple[Count, Count] = (256, 256)
    seed: Seed = 0
    random_knots: bool = False
    levels: tuple[float, float] = (-1, 1)

    def draw(self) -> NDArray[np.float64]:
        if self.family == "letter":
            return scenes.letter_f(self.shape)
        return scenes.family(self.family, self.shape, self.seed, self.random_knots, self.levels)


def _scene(content: Any, info: ValidationInfo) -> Any:
    if isinstance(content, str) and content.lower() in (*scenes.NAMES, "letter"):
        content = {"family": content.lower()}
    kind: Any = DrawnScene if isinstance(content, dict | DrawnScene) else FilePath
    return validate(kind, content, info.context)


@settings
class MockSettings:
    scene: Annotated[Path | DrawnScene, BeforeValidator(_scene)]
    noise: NonNegative = 0.0
    seed: Seed = 0
    bench: Annotated[BenchSettings, BeforeValidator(bench_settings)] = PRESETS["ideal"]
    twin: FilePath | None = None

    def __post_init__(self) -> None:
        if self.twin is not None and self.bench != PRESETS["ideal"]:
            raise InputError(
                "a twin takes its flaws from the calibration, so give 'twin' or 'bench', not both"
            )

    def open(self) -> MockRig:
        image = scenes.load(self.scene) if isinstance(self.scene, Path) else self.scene.draw()
        if self.twin is not None:
            return TwinRig(image, Calibration.load(self.twin), self.noise, self.seed)
        return MockRig(image, self.noise, self.seed, self.bench)
