"""The plan that chooses itself."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from spc._support import seeded
from spc._support.limits import Shape
from spc._support.settings import Budget, Positive, Seed, settings
from spc.core.measurements import Floats, Measurements
from spc.core.patterns import Atoms, Coding, Patterns, merge
from spc.errors import InputError
from spc.plans import one_edge, refine
from spc.plans.base import Conditions, Earlier, Plan, Queries, Regional
from spc.plans.multilevel import Levels
from spc.plans.stand_in import StandIn
from spc.plans.survey import Survey
from spc.plans.track import Known, Track
from spc.plans.witnesses import Witnesses

_FEWEST_FOR_PROBES = 96
_HARMFUL_WANDER = 3e-4
"""Pairs halve the rows, which pays once wander would add this share of the squared level to the error."""
_MOST_EDGE_LOSS = 0.08
"""Up to this, what fine masks lose is modelled well enough to be worth the rows that pairs would cost."""
_ROWS_PER_EDGE_PIXEL = 8
"""With this many, masks place an edge as well as queries do, and see everything else besides."""
_ROWS_PER_PROBE = 50
"""A round must be this much longer than the references, checks and pads that come with it."""
_TRACK_BATCHES, _QUERIES_PER_BATCH = 36, 4
_WORTH_WAITING = 10
"""Track is so much better on an edge that its round trips may take this many times its exposures' time."""
_FRESH_START = 8
"""An extension to this many times the exposures loses little by making its choices afresh."""


@settings
class Auto(Regional):
    """Learns the bench and the kind of scene, and then refines a picture or tracks an edge.

    exposures:  the most that it takes, with every probe. `recording.account` says how they were spent.
    until:      stop once the picture's estimated PSNR is this many dB.
    """

    kind = "auto"
    limited = witnessed = True
    exposures: Budget = "20%"
    until: Positive | None = None
    seed: Seed = 0

    @property
    def budget(self) -> int:  # type: ignore[override]
        return self.exposures

    @property
    def referenced(self) -> bool:
        return isinstance(self.exposures, str) or self.exposures >= _FEWEST_FOR_PROBES

    @property
    def adaptive(self) -> bool:  # type: ignore[override]
        return self.referenced

    def needs_pairs(self, conditions: Conditions) -> bool:
        left = self.exposures - conditions.spent
        wanders = conditions.wander * left > _HARMFUL_WANDER * conditions.level**2
        return not self.referenced or wanders or conditions.edge_loss > _MOST_EDGE_LOSS

    def run(self, shape: Shape) -> Queries:
        return self.run_under(shape, Conditions())

    def run_under(self, shape: Shape, conditions: Conditions) -> Queries:
        pairs = self.needs_pairs(conditions)
        # In a short run of pairs, every row counts for more than a check would.
        brought = refine.witnesses_for(shape, self.exposures // (1 + 3 * pairs), self.until, self.seed)
        left = self.exposures - conditions.spent - brought.exposures_left
        budget = max(left // (1 + pairs), 1)
        survey = refine.survey_for(shape, budget, self.seed, "pair" if pairs else "mask", conditions)
        if not self.referenced:
            yield from refine.read(survey, survey.opening(budget))
            return "Auto showed fixed multilevel pairs, as so few exposures leave none for probes."
        tiles, trip, said = survey.levels.tiles, conditions.round_trip, []
        if (
            2 * tiles <= budget < _ROWS_PER_EDGE_PIXEL * max(shape)
            and conditions.edge_loss < _MOST_EDGE_LOSS / 2  # Thin boxes are all border.
            and _TRACK_BATCHES * trip <= _WORTH_WAITING * left
        ):
            if not (yield from refine.read(survey, np.arange(tiles))):
                return "The probes left too few exposures for more than a coarse picture."
            if (vertical := (yield from one_edge.direction(survey, conditions))) is not None:
                spare = left - tiles * (1 + pairs)
                # Where their noise is more than a wrong pixel in every column would give, they say nothing.
                if 2 * survey.variance > np.ptp(survey.coarse_picture(conditions.level)[0]) ** 2 * max(shape):
                    brought = Witnesses(shape, 0, self.seed)
                if (spent := (yield from _tracked(shape, vertical, spare, conditions, brought))) is None:
                    return (
                        "Auto tracked an edge, as a coarse picture showed two even regions and nothing else."
                    )
                left -= spent
                budget = max(left // (1 + pairs), len(survey) + 1)
                said.append(
                    "Auto began to follow an edge, but random masks showed more in the scene than that."
                )
        said += yield from _refined(survey, brought, budget, left, self.until, conditions)
        return " ".join(said)

    def _continuing(self, earlier: Earlier) -> Plan:
        if self.referenced and self.exposures - earlier.exposures < _FEWEST_FOR_PROBES:
            least = earlier.exposures + _FEWEST_FOR_PROBES
            raise InputError(f"Auto probes the bench again, so raise its exposures to at least {least:,}.")
        return _GoingOn(self, earlier)


class _GoingOn(StandIn):
    """Auto from where an `earlier` capture ended, with probes and witnesses of its own."""

    plan: Auto

    def __init__(self, plan: Auto, earlier: Earlier) -> None:
        super().__init__(plan, plan.exposures - earlier.exposures)
        self._earlier = earlier
        self._last = next((each for each in earlier.patterns[::-1] if isinstance(each, Atoms)), None)

    def needs_pairs(self, conditions: Conditions) -> bool:
        """It keeps to the earlier choice, so that all readings can be weighed together."""
        if self._last is None or self.plan.exposures > _FRESH_START * self._earlier.exposures:
            return self.plan.needs_pairs(conditions)
        return self._last.coding == "pair"

    def run_under(self, shape: Shape, conditions: Conditions) -> Queries:
        auto, earlier, pairs = self.plan, self._earlier, self.needs_pairs(conditions)
        left = self.exposures - conditions.spent
        said = [f"The capture was extended after {earlier.exposures:,} exposures."]
        if earlier.patterns[-1].solid and left < _ROWS_PER_EDGE_PIXEL * max(shape) * (1 + pairs):
            vertical, known = one_edge.recalled(earlier, conditions)
            # The earlier witnesses have passed the edge already.
            yield from _tracked(shape, vertical, left, conditions, Witnesses(shape, 0, auto.seed), known)
            return f"{said[0]} Auto went on tracking the edge."
        seed = seeded.stream(auto.seed, earlier.exposures)
        brought = refine.witnesses_for(shape, self.exposures // (1 + 3 * pairs), auto.until, seed)
        left -= brought.exposures_left
        survey = self._survey(shape, left // (1 + pairs), "pair" if pairs else "mask", conditions)
        budget = len(survey) + max(left // (1 + pairs), 1)
        if not auto.referenced:
            if len(missing := survey.opening(budget)):
                yield from refine.read(survey, missing)
            return f"{said[0]} Auto showed fixed multilevel pairs, as so few exposures leave none for probes."
        said += yield from _refined(survey, brought, budget, left, auto.until, conditions)
        return " ".join(said)

    def _survey(self, shape: Shape, more: int, coding: Coding, conditions: Conditions) -> Survey:
        """With the earlier readings in it, unless they were few, and of tiles too large for this budget."""
        earlier, last = self._earlier, self._last
        survey = refine.survey_for(shape, max(more, 1), self.plan.seed, coding, conditions)
        if last is None or last.coding != coding:
            return survey
        levels = Levels(shape, last.grid, last.tile, last.seed, conditions.blur)
        if levels != survey.levels and self.plan.exposures > _FRESH_START * earlier.exposures:
            return survey
        survey = refine.survey_of(levels, coding, conditions)
        # The lamp may have changed in the pause.
        gain = conditions.level / earlier.level if conditions.level and earlier.level else 1.0
        for stack, values in zip(earlier.patterns, earlier.values, strict=True):
            if isinstance(stack, Atoms) and stack.family == last.family:
                survey.add(levels.numbers(stack)[np.isfinite(values)], gain * values[np.isfinite(values)])
        return survey


def _refined(
    survey: Survey, brought: Witnesses, budget: int, left: int, until: float | None, conditions: Conditions
) -> Generator[Patterns, Floats, list[str]]:
    """Spend the exposures that are `left` on multilevel masks. It returns its account of them."""
    trip = conditions.round_trip
    rounds = int(np.clip(left / (_ROWS_PER_PROBE * (5 + 4 * conditions.lag)), 1, refine.ROUNDS))
    rounds = min(rounds, int(left / (4 * trip + 1)))
    reason = f"a round trip takes as long as {trip:,.0f} of them"
    if conditions.hum * left > _HARMFUL_WANDER * conditions.level**2:
        rounds, reason = 0, "hum would mislead its choices, and can be fitted out afterwards"
    ending = yield from refine.refined(survey, brought, budget, until, rounds)
    if rounds or until:
        said = ["Auto refined the scales and directions in which it found detail."]
    else:
        said = [f"Auto showed fixed multilevel masks, as {reason}."]
    said.append(_on_pairs(survey.coding == "pair", conditions))
    if repeats := len(survey) - len(np.unique(survey.numbers)):
        said.append(f"It read coarse masks again {repeats:,} times, as noise hides finer ones.")
    return [*said, ending] if ending else said


def _on_pairs(pairs: bool, conditions: Conditions) -> str:
    if not pairs:
        return "It showed no complements, as the light is steady enough for references to follow."
    if conditions.edge_loss > _MOST_EDGE_LOSS:
        return (
            f"It showed pairs, as a checkerboard loses {conditions.edge_loss:.0%} of its light at its edges."
        )
    return "It showed pairs, as the light wanders faster than references can follow."


def _tracked(
    shape: Shape,
    vertical: bool,
    left: int,
    conditions: Conditions,
    brought: Witnesses,
    known: Known | None = None,
) -> Generator[Patterns, Floats, int | None]:
    """None if the edge was followed to the end; else the exposures spent until witnesses objected."""
    # Probes and pads come out of what is left, and Track's last queries matter.
    lag = conditions.lag
    left -= left // 32 + 20 + lag * (4 + min(_TRACK_BATCHES, left // (_QUERIES_PER_BATCH + lag)))
    yield from brought.shown()
    seen = brought.measurements(conditions.noise + conditions.hum + conditions.wander)
    queries, asked, read, is_tested = (
        Track(max(left, 1), vertical).queries(shape, known),
        [],
        np.empty(0),
        not len(seen),
    )
    values, is_going = None, True
    while is_going:
        try:
            asked.append(next(queries) if values is None else queries.send(values))
        except StopIteration:
            is_going = False
        else:
            if len(values := (yield asked[-1])) < len(asked[-1]):
                return None
            read = np.append(read, values)
        if not is_tested and (len(read) > left / 3 or not is_going):
            is_tested = True
            if one_edge.is_contradicted(
                Measurements(shape, merge(asked), read[:, None]), replace(seen, flat=conditions.flat)
            ):
                return len(read) + lag * len(asked)
    return None
