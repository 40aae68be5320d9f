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
GENERATED = ("step", *scenes.NAMES)

T = TypeVar("T")
NoiseModel = Literal["mirror", "exposure"]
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
    if not path.suffix:
        raise InputError(
            f"{name!r} is neither a file nor a family: {yaml_files.nearest(str(name), GENERATED)}"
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

    def build(self, budget: int, seed: int, shape: Shape, in_exposures: bool) -> Plan:
        if in_exposures:  # Only a plan that has been made can say whether it shows pairs.
            budget //= self.build(max(budget // 2, 1), seed, shape, False).exposures_per_measurement
        return plan_for(self.described(budget, seed, shape[1]), shape)


@dataclass(frozen=True)
class Trial:
    """One capture. Trials with the same `number` share their scene, whatever the strategy."""

    study: "Study"
    scene: str
    noise_model: NoiseModel
    noise: float
    strategy: Strategy
    budget: int
    number: int

    def seed(self, purpose: Literal["scene", "plan", "noise"]) -> int:
        return seeded.stream(self.study.seed, 3 * self.number + ("scene", "plan", "noise").index(purpose))

    def image(self) -> NDArray[np.float64]:
        height, width = self.study.shape
        if self.scene == "step":
            return np.tile(scenes.step(height, self.seed("scene") % (height + 1)), width)
        if self.scene in scenes.NAMES:
            return scenes.family(self.scene, self.study.shape, self.seed("scene"), self.study.random_knots)
        return scenes.load(self.scene)

    def plan(self, shape: Shape) -> Plan:
        return self.strategy.build(self.budget, self.seed("plan"), shape, self.study.count == "exposures")


@settings
class Study:
    """Every combination of scene, noise model, noise, strategy and budget, `trials` times over."""

    strategies: OneOrMore[Strategy]
    budgets: OneOrMore[Budget]
    noise: OneOrMore[NonNegative] = Field(default=[0.15])
    noise_models: OneOrMore[NoiseModel] = Field(default=["mirror"])
    scenes: OneOrMore[Annotated[str, BeforeValidator(_scene)]] = Field(default=["smooth"])
    random_knots: bool = False
    shape: Shape = (1024, 1024)
    count: Literal["measurements", "exposures"] = "measurements"
    trials: Count = 30
    seed: Seed = 0
    bound: bool = False

    def __post_init__(self) -> None:
        shape = frame_shape(self.shape)
        if any(isinstance(budget, str) for budget in self.budgets):
            frames = [shape if name in GENERATED else scenes.load(name).shape for name in self.scenes]
            if len({frame[0] * frame[1] for frame in frames}) > 1:
                raise InputError("a share of the pixels is one budget only if the scenes are of one size")
            self.budgets[:] = [count_of(budget, (frames[0][0], frames[0][1])) for budget in self.budgets]
        axes: list[list[Any]] = [self.scenes, self.noise_models, self.noise, self.budgets]
        axes.append([strategy.name for strategy in self.strategies])
        for axis in axes:
            if len(set(axis)) < len(axis):
                raise InputError(f"{max(axis, key=axis.count)!r} is listed twice")
        if (total := self.trials * np.prod([float(len(axis)) for axis in axes])) > MAX_TRIALS:
            raise InputError(f"that makes {total:,.0f} trials, past the limit of {MAX_TRIALS:,}")
        for strategy in self.strategies:
            try:
                strategy.described(min(self.budgets), 0, self.shape[1])
            except InputError as error:
                raise InputError(f"the plan of {strategy.name!r}: {error}") from None

    def each_trial(self) -> Iterator[Trial]:
        # Number by number, so that an impossible combination shows at once and a stopped study is balanced.
        axes = product(
            range(self.trials), self.scenes, self.noise_models, self.noise, self.strategies, self.budgets
        )
        return (Trial(self, *combination, number=number) for number, *combination in axes)  # type: ignore[misc, arg-type]
