"""The mock as a YAML file describes it."""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, ValidationInfo

from drivers import film
from drivers.bench.settings import PRESETS, BenchSettings, bench_settings
from drivers.mock import MockRig
from drivers.twin import TwinRig
from spc import scenes
from spc._support.settings import Count, NonNegative, Positive, Seed, settings
from spc._support.yaml_files import FilePath, validate
from spc.core.calibration import Calibration
from spc.core.labels import labelled
from spc.errors import InputError

_USUAL_SHAPE = 256, 256


@settings
class DrawnScene:
    """A scene that needs no file: one that `spc.scenes.family` draws."""

    family: Literal[*scenes.BUILT_IN]  # type: ignore[valid-type]
    shape: tuple[Count, Count] | None = None
    seed: Seed = 0
    random_knots: bool = False
    levels: tuple[float, float] = (-1, 1)

    def draw(self, frame: tuple[int, int] | None = None) -> NDArray[np.float64]:
        """It is drawn at its own shape and then resized to the `frame`; with only one of them, at that."""
        shape = self.shape or frame or _USUAL_SHAPE
        return scenes.resized(
            scenes.family(self.family, shape, self.seed, self.random_knots, self.levels), frame
        )


def _scene(content: Any, info: ValidationInfo) -> Any:
    if isinstance(content, str) and content.lower() in scenes.BUILT_IN:
        content = {"family": content.lower()}
    kind: Any = DrawnScene if isinstance(content, dict | DrawnScene) else FilePath
    return validate(kind, content, info.context)


@settings
class MockSettings:
    """A `film` takes the place of the scene, and each of its pictures lasts for `hold` exposures.

    The scene or film is resized to `shape`. With `colour`, a picture gives three channels.
    In `real_time`, each exposure takes as long as on the bench.
    """

    scene: Annotated[Path | DrawnScene | None, BeforeValidator(_scene)] = None
    noise: NonNegative = 0.0
    seed: Seed = 0
    bench: Annotated[BenchSettings, BeforeValidator(bench_settings)] = PRESETS["ideal"]
    twin: FilePath | None = None
    film: FilePath | None = None
    hold: Count | None = None
    shape: tuple[Count, Count] | None = None
    colour: bool = False
    real_time: bool = False
    wavelengths: tuple[Positive, ...] | None = None

    def __post_init__(self) -> None:
        if self.scene is None and self.film is None:
            raise InputError("'scene' is missing: a picture, or a family such as smooth")
        if (self.film is None) != (self.hold is None) or (self.film and (self.scene or self.twin)):
            raise InputError(
                "a 'film' needs 'hold', the exposures for each picture, and no 'scene' or 'twin'"
            )
        if self.twin is not None and self.bench != PRESETS["ideal"]:
            raise InputError(
                "a twin takes its flaws from the calibration, so give 'twin' or 'bench', not both"
            )

    def open(self) -> MockRig:
        rig = self._unlabelled()
        rig.info, rig.real_time = labelled(rig.info, self.wavelengths), self.real_time
        return rig

    def _unlabelled(self) -> MockRig:
        if self.film and self.hold:
            pictures = film.load(self.film)
            if self.shape and pictures.ndim > 2:
                pictures = np.array([scenes.resized(each, self.shape) for each in pictures])
            return film.FilmRig(pictures, self.hold, self.noise, self.seed, self.bench)
        assert self.scene is not None
        if isinstance(self.scene, Path):
            image = scenes.load(self.scene, self.shape, self.colour)
        else:
            image = self.scene.draw(self.shape)
        if self.twin is not None:
            return TwinRig(image, Calibration.load(self.twin), self.noise, self.seed)
        return MockRig(image, self.noise, self.seed, self.bench)
