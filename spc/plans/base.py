"""What every plan is, the door through which a user's own passes, and what several plans share."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from spc import plans
from spc._support.arguments import expect
from spc._support.describing import plain
from spc._support.limits import Shape
from spc._support.settings import Count, count_of, settings
from spc.core.patterns import Coding, Patterns
from spc.core.patterns.placed import placed
from spc.core.regions import Region
from spc.errors import InputError
from spc.plans.showable import showable

Queries = Generator[Patterns, NDArray[np.float64], Any]
"""What it returns in the end, if anything, is a sentence or two on what it chose and why."""

_Place = Annotated[int, Field(ge=0)]
CheckedRegion = tuple[_Place, _Place, Count, Count]

_BATCH_PATTERNS = 32768
_BATCH_BYTES = 4 << 20


@dataclass(frozen=True, eq=False)
class Conditions:
    """What the probes before a `referenced` plan, which `spent` so many exposures, found out about the bench.

    round_trip:     what each batch costs in time, in exposures, if a calibration measured it.
    level:          what a half-lit mask reads, summed over channels.
    noise, wander:  variances of that reading: from one exposure to the next, and further over a few dozen.
    hum:            the variance of a tone in it.
    edge_loss:      the share of its light that a checkerboard loses.
    blur:           that of the optics, in pixels, if a calibration measured it.
    grey:           whether the rig shows greys.
    """

    spent: int = 0
    lag: int = 0
    round_trip: float = 0.0
    level: float = 0.0
    noise: float = 0.0
    wander: float = 0.0
    hum: float = 0.0
    edge_loss: float = 0.0
    flat: NDArray[np.float64] | None = None
    blur: float = 0.0
    grey: bool = False


@dataclass(frozen=True, eq=False)
class Earlier:
    """A finished capture that is to be extended: its plan's patterns, and all the `exposures` that it took.

    values:  one array for each stack, as a plan is told them, but NaN where the reading is not known.
    level:   what a half-lit mask read, or 0 without references.
    """

    patterns: tuple[Patterns, ...]
    values: tuple[NDArray[np.float64], ...]
    exposures: int
    level: float


class Plan(ABC):
    """Chooses patterns. It does no I/O, and given the same replies it always asks the same again.

    kind:      its name in a recording; by default that of its class.
    adaptive:  it reads the replies, so each batch must wait for late readings.
    exposures_per_measurement:  2 to show each plain mask and then its complement.
    """

    kind: ClassVar[str]
    adaptive: ClassVar[bool] = False
    upright: ClassVar[bool] = False
    """Whether it asks about the upright scene, however a calibration finds that turned on the mirrors."""
    limited: ClassVar[bool] = False
    """Whether probes count towards its `exposures`. Fewer values than patterns then tell it to end."""
    witnessed: ClassVar[bool] = False
    """Whether the Hadamard rows that it yields are witnesses, which are no part of its budget."""
    exposures_per_measurement: ClassVar[int] = 1
    budget: int

    @abstractmethod
    def run(self, shape: Shape) -> Queries:
        """Yield Patterns or bool masks (count, height, width); receive one value each, summed over channels.

        A plan that is impossible on this frame raises InputError before its first batch.
        """

    def run_under(self, shape: Shape, conditions: Conditions) -> Queries:
        """The same, for a plan that suits itself to the bench."""
        return self.run(shape)

    def _continuing(self, earlier: Earlier) -> "Plan | None":
        """What brings a smaller capture up to this budget, for a plan that would have begun otherwise."""
        return None

    @property
    def referenced(self) -> bool:
        """Whether its masks are half lit and unpaired, and so need references to follow offset and lamp."""
        return False

    def needs_pairs(self, conditions: Conditions) -> bool:
        """Whether a `referenced` plan shows pairs after all on such a bench, which need no references."""
        return False

    @property
    def exposures(self) -> int:
        if isinstance(self.budget, str):
            raise InputError(f"How many exposures {self.budget} of the pixels are depends on the frame.")
        return self.budget * self.exposures_per_measurement

    def describe(self) -> dict[str, Any]:
        """The settings that a resumed capture must share: the fields, or else the public attributes."""
        if is_dataclass(self) and is_ours(self):
            names = [each.name for each in fields(self)]
        else:
            holders = (self, *(cls for cls in type(self).__mro__ if cls not in Plan.__mro__))
            names = [name for holder in holders for name in vars(holder) if not name.startswith("_")]
            names = [name for name in names if name in vars(self) or _is_setting(getattr(type(self), name))]
        names = [name for name in names if name != "region" or getattr(self, name) is not None]
        kind = getattr(self, "kind", type(self).__name__)
        return plain({"kind": kind} | {name: getattr(self, name) for name in names})


class Placeable(Plan):
    """A plan that may be spent on a `region`: (top, left, height, width) in the upright picture.

    It then runs as on a frame of that size, and the other mirrors stay off.
    """

    region: Region | None


@settings
class Regional(Placeable):
    """The same, for plans that are made of settings."""

    region: CheckedRegion | None = field(default=None, kw_only=True)


class Whole(Regional):
    """A fixed plan of whole-frame patterns, which are shown as `pairs` or else once, among references."""

    if TYPE_CHECKING:  # Declared here, it would become the first argument of every subclass.
        pairs: bool

    @property
    def exposures_per_measurement(self) -> int:  # type: ignore[override]
        return 1 + self.pairs

    @property
    def referenced(self) -> bool:
        return not self.pairs

    @property
    def coding(self) -> Coding:
        return "pair" if self.pairs else "mask"

    def describe(self) -> dict[str, Any]:
        """Recordings of format 1 have only pairs, and do not say so."""
        return {name: value for name, value in super().describe().items() if name != "pairs" or not value}


def _is_setting(member: Any) -> bool:
    return not hasattr(member, "__get__") and not callable(member)


def is_ours(plan: Plan) -> bool:
    return type(plan).__module__.startswith("spc.")


def frame_of(plan: Plan, shape: Shape) -> Shape:
    """The frame on which a plan runs: its region, or else the rig's `shape`."""
    return plan.region[2:] if isinstance(plan, Placeable) and plan.region else shape


def sized(plan: Any, shape: Shape) -> Any:
    """The plan, with a budget that is a share of the pixels turned into a number for this frame."""
    if not (isinstance(plan, Plan) and is_ours(plan) and isinstance(getattr(plan, "budget", 0), str)):
        return plan
    ours: Any = plan
    return replace(
        ours, **{"exposures" if plan.limited else "budget": count_of(plan.budget, frame_of(plan, shape))}
    )


def description_of(plan: Plan) -> dict[str, Any]:
    """What a recording keeps of a plan. Our kinds promise certain patterns, so no other plan may bear one."""
    expect(plan, Plan)
    name = type(plan).__name__
    if not isinstance(budget := getattr(plan, "budget", None), int | np.integer) or budget < 1:
        raise InputError(f"{name} needs a `budget`, its number of measurements, not {budget!r}.")
    described = plain({"kind": name, "budget": budget} | plan.describe())
    if "region" in described and not isinstance(plan, Placeable):
        described["own region"] = described.pop("region")
    kind = str(described["kind"])
    taken = not is_ours(plan) and kind.lower() in ("import", *map(str.lower, dir(plans)))
    return described | {"kind": f"own {kind}" if taken else kind}


def continuation_of(plan: Plan, earlier: Earlier) -> Plan | None:
    """None if the plan has no way of its own. A user's subclass of one of ours may show anything."""
    return plan._continuing(earlier) if is_ours(plan) else None


def queries_of(plan: Plan, shape: Shape, conditions: Conditions | None = None) -> Queries:
    """Run a plan. All that shows, stores or exports its patterns takes them from here."""
    if not is_ours(plan):
        return _checked(plan, shape)
    return sized(plan, shape).run_under(shape, conditions or Conditions())


def first_batch(plan: Plan, shape: Shape) -> Patterns:
    """As the rig is asked to show it, for timing. A region is taken to lie at the frame's corner."""
    height, width = map(min, frame_of(plan, shape), shape)
    return placed(next(queries_of(plan, (height, width))), shape, (0, 0))


def _checked(plan: Plan, shape: Shape) -> Queries:
    name, queries = type(plan).__name__, plan.run(shape)
    if not isinstance(queries, Iterator):
        raise InputError(f"{name}.run must yield its patterns, not return {type(queries).__name__}.")
    reply: Any = None
    count = 0
    while True:
        try:
            asked = queries.send(reply) if _listens(queries) else next(queries)
        except StopIteration:
            break
        try:
            shown, values = showable(asked, shape, plan.exposures_per_measurement == 2)
        except InputError as error:
            raise InputError(f"{name} asked for patterns that cannot be shown. {error}") from None
        reply = (yield shown) if len(shown) else np.empty(0)
        reply = reply if reply is None else values(reply)  # Exporting has no readings to reply with.
        count += len(shown)
    if not count:
        raise InputError(f"{name} asked for no patterns.")


def _listens(queries: Any) -> bool:
    """Whether a reply can be sent: not while the plan is in a `yield from` over a list or an array."""
    inner = getattr(queries, "gi_yieldfrom", None)
    return hasattr(queries, "send") if inner is None else _listens(inner)


def batches(count: int, bytes_each: int) -> Iterator[range]:
    """Split a fixed plan into batches long enough to keep a rig busy and small enough to hold."""
    step = max(1, min(_BATCH_PATTERNS, _BATCH_BYTES // bytes_each))
    return (range(first, min(first + step, count)) for first in range(0, count, step))


def centres(count: int, length: int) -> NDArray[np.intp]:
    """The middle pixels of `count` equal strips across `length` pixels."""
    return (2 * np.arange(count) + 1) * length // (2 * count)
