"""A study as its YAML file describes it, and the trials that follow from it."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationInfo

from spc import scenes
from spc._support import own_code, seeded, yaml_files
from spc._support.limits import Shape, frame_shape
from spc._support.settings import Budget, Count, NonNegative, Seed, count_of, settings
from spc.errors import InputError
from spc.files.plan_kinds import KINDS, AnyPlan, plan_for
from spc.plans.base import Plan
from spc.reconstruction import METHODS
from spc.studies.column_l1 import COLUMN_DECODERS

MAX_TRIALS = 1_000_000
GENERATED = ("step", *scenes.BUILT_IN)
_DRAWN_SHAPE, _DRAWN_TRIALS = (1024, 1024), 30

T = TypeVar("T")
NoiseModel = Literal["mirror", "exposure", "photons"]
Metric = Literal["mse", "psnr", "ssim"]
OneOrMore = Annotated[
    list[T],
    BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given]),
    Field(min_length=1),
]


def _plan_settings(content: Any) -> Any:
    if isinstance(content, dict) and (set_here := {"budget", "exposures", "seed"} & set(content)):
        raise InputError(f"the study sets each plan's {min(set_here)}, so leave it out here")
    return content


def _scene(name: Any, info: ValidationInfo) -> Any:
    if name in GENERATED:
        return name
    path = TypeAdapter(yaml_files.FilePath).validate_python(str(name), context=info.context)
    if not (path.suffix or path.is_dir()):
        raise InputError(
            f"{name!r} is not a file, a folder or a family: {yaml_files.nearest(str(name), GENERATED)}"
        )
    return str(path.resolve())


@settings
class Strategy:
    """A plan without budget or seed, and the decoders to try on each of its recordings.

    A decoder is one of ours, a function, or "module:name". `folder` has the modules and files that are named.
    """

    name: str
    plan: Annotated[dict[str, Any], BeforeValidator(_plan_settings)]
    decoders: OneOrMore[str | Callable[..., Any]] = Field(default=["auto"])
    per_column: Count | None = None
    levels: tuple[float, float] | None = None
    folder: Annotated[yaml_files.FilePath, AfterValidator(Path.resolve)] = Field(
        Path(), validate_default=True
    )

    def __post_init__(self) -> None:
        # The name goes into a CSV file, where a spreadsheet would run one that starts with = + - or @.
        if not (self.name[:1].isalnum() and self.name.isprintable()):
            raise InputError(f"a name is one line that starts with a letter or digit, not {self.name!r}")
        if len(self.methods()) < len(self.decoders):
            raise InputError("two decoders have the same name")

    def methods(self) -> dict[str, Any]:
        """Each decoder as `reconstruct` takes it, by its name in the tables."""
        known = (*METHODS, *COLUMN_DECODERS)
        methods: dict[str, Any] = {}
        for decoder in self.decoders:
            if callable(decoder):
                methods[getattr(decoder, "__name__", type(decoder).__name__)] = decoder
            elif ":" in decoder:
                methods[decoder] = own_code.load(decoder, self.folder)
            elif decoder.lower() in known:
                methods[decoder.lower()] = decoder.lower()
            else:
                raise InputError(f"unknown decoder {decoder!r}: {yaml_files.nearest(decoder, known)}")
        return methods

    def maker(self) -> Any:
        """The class or function that the plan's kind names, if it names any."""
        if own_code.is_own(self.plan):
            return own_code.load(self.plan["kind"], self.folder)
        kind = str(self.plan.get("kind")).lower()
        return resolve_name(KINDS[kind]) if kind in KINDS else None

    def described(self, budget: int, seed: int, width: int) -> Any:
        takes = inspect.signature(maker).parameters if (maker := self.maker()) else ()
        chosen = self.plan | {"exposures" if getattr(maker, "limited", False) else "budget": budget}
        if "seed" in takes:
            chosen["seed"] = seed
        if self.per_column:
            chosen["columns"] = min(max(budget // self.per_column, 1), width)
        return yaml_files.validate(AnyPlan, chosen, {"folder": self.folder})

    def build(self, budget: int | str, seed: int, shape: Shape, in_exposures: bool) -> Plan:
        budget = count_of(budget, shape)
        if in_exposures:  # Only a plan that has been made can say whether it shows pairs.
            budget //= self.build(max(budget // 2, 1), seed, shape, False).exposures_per_measurement
        return plan_for(self.described(budget, seed, shape[1]), shape)


@dataclass(frozen=True)
class Trial:
    """One capture. Trials with the same `number` share their scene, whatever the strategy."""

    study: "Study"
    number: int
    scene: str
    file: Path | None
    bench: str
    noise_model: NoiseModel
    noise: float
    strategy: Strategy
    budget: int | str

    def seed(self, purpose: Literal["scene", "plan", "noise"]) -> int:
        return seeded.stream(self.study.seed, 3 * self.number + ("scene", "plan", "noise").index(purpose))

    def image(self) -> NDArray[np.float64]:
        study = self.study
        if self.file:
            return scenes.load(self.file, study.shape)
        (height, width), levels = study.drawn_shape, study.drawn_levels
        if self.scene == "step":
            return np.tile(scenes.step(height, self.seed("scene") % (height + 1), levels), width)
        return scenes.family(self.scene, (height, width), self.seed("scene"), study.random_knots, levels)

    def plan(self, shape: Shape) -> Plan:
        return self.strategy.build(self.budget, self.seed("plan"), shape, self.study.count == "exposures")


@settings
class Study:
    """Every combination of scene, bench, noise model, noise, strategy and budget, `trials` times over."""

    strategies: OneOrMore[Strategy]
    budgets: OneOrMore[Budget]
    noise: OneOrMore[NonNegative] = Field(default=[0.15])
    noise_models: OneOrMore[NoiseModel] = Field(default=["mirror"])
    scenes: OneOrMore[Annotated[str, BeforeValidator(_scene)]] = Field(default=["smooth"])
    random_knots: bool = False
    shape: Shape | None = None
    count: Literal["measurements", "exposures"] = "measurements"
    trials: Count | None = None
    seed: Seed = 0
    bound: bool = False
    benches: OneOrMore[Literal["ideal", "grey", "lab", "harsh", "laser", "projector"]] = Field(
        default=["ideal"]
    )
    calibrated: bool = True
    levels: tuple[float, float] | None = None
    metrics: OneOrMore[Metric] | None = None

    def __post_init__(self) -> None:
        shape = frame_shape(self.drawn_shape)
        if len({type(budget) for budget in self.budgets}) > 1:
            raise InputError("give all budgets as numbers, or all as shares of the pixels")
        if "photons" in self.noise_models and not min(self.noise):
            raise InputError("under the photons model, noise is the photons from a white pixel: more than 0")
        axes: list[list[Any]] = [self.benches, self.noise_models, self.noise, self.budgets]
        axes.append([strategy.name for strategy in self.strategies])
        for axis in self.scenes, *axes:
            if len(set(axis)) < len(axis):
                raise InputError(f"{max(axis, key=axis.count)!r} is listed twice")
        pictures = sum(len(self.files(scene)) * self.repeats(scene) for scene in self.scenes)
        if (total := pictures * np.prod([float(len(axis)) for axis in axes])) > MAX_TRIALS:
            raise InputError(f"that makes {total:,.0f} trials, past the limit of {MAX_TRIALS:,}")
        for strategy in self.strategies:
            try:
                strategy.described(min(count_of(each, shape) for each in self.budgets), 0, shape[1])
            except InputError as error:
                raise InputError(f"the plan of {strategy.name!r}: {error}") from None

    @property
    def drawn_shape(self) -> Shape:
        return self.shape or _DRAWN_SHAPE

    @property
    def drawn_levels(self) -> tuple[float, float]:
        """The paper's, unless the bench is one that needs real light."""
        physical = self.benches != ["ideal"] or "photons" in self.noise_models
        return self.levels or ((0.2, 0.9) if physical else (-1, 1))

    def files(self, scene: str) -> list[Path | None]:
        """The pictures that a scene stands for. One that is drawn has None."""
        if scene in GENERATED or not Path(scene).is_dir():
            return [None if scene in GENERATED else Path(scene)]
        try:
            return [*scenes.pictures_in(scene)]
        except InputError as error:  # The file's reader makes the sentence.
            raise InputError(f"the{str(error).removeprefix('The').removesuffix('.')}") from None

    def repeats(self, scene: str) -> int:
        return self.trials or (1 if scene not in GENERATED and Path(scene).is_dir() else _DRAWN_TRIALS)

    def each_trial(self) -> Iterator[Trial]:
        files = {scene: self.files(scene) * self.repeats(scene) for scene in self.scenes}
        axes = self.benches, self.noise_models, self.noise, self.strategies, self.budgets
        # Number by number, so that an impossible combination shows at once and a stopped study is balanced.
        for number, scene in product(range(max(map(len, files.values()))), self.scenes):
            for combination in product(*axes) if number < len(files[scene]) else ():
                yield Trial(self, number, scene, files[scene][number], *combination)
