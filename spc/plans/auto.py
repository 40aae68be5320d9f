"""The plan that chooses itself."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from spc._support.limits import Shape
from spc._support.settings import Budget, Positive, Seed, settings
from spc.core.measurements import Floats, Measurements
from spc.core.patterns import Patterns, merge
from spc.plans import one_edge, refine
from spc.plans.base import Conditions, Queries, Regional
from spc.plans.track import Track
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
        rounds = int(np.clip(left / (_ROWS_PER_PROBE * (5 + 4 * conditions.lag)), 1, refine.ROUNDS))
        rounds = min(rounds, int(left / (4 * trip + 1)))
        reason = f"a round trip takes as long as {trip:,.0f} of them"
        if conditions.hum * left > _HARMFUL_WANDER * conditions.level**2:
            rounds, reason = 0, "hum would mislead its choices, and can be fitted out afterwards"
        ending = yield from refine.refined(survey, brought, budget, self.until, rounds)
        if rounds or self.until:
            said.append("Auto refined the scales and directions in which it found detail.")
        else:
            said.append(f"Auto showed fixed multilevel masks, as {reason}.")
        said.append(_on_pairs(pairs, conditions))
        if repeats := len(survey) - len(np.unique(survey.numbers)):
            said.append(f"It read coarse masks again {repeats:,} times, as noise hides finer ones.")
        return " ".join(filter(None, [*said, ending]))


def _on_pairs(pairs: bool, conditions: Conditions) -> str:
    if not pairs:
        return "It showed no complements, as the light is steady enough for references to follow."
    if conditions.edge_loss > _MOST_EDGE_LOSS:
        return (
            f"It showed pairs, as a checkerboard loses {conditions.edge_loss:.0%} of its light at its edges."
        )
    return "It showed pairs, as the light wanders faster than references can follow."


def _tracked(
    shape: Shape, vertical: bool, left: int, conditions: Conditions, brought: Witnesses
) -> Generator[Patterns, Floats, int | None]:
    """None if the edge was followed to the end; else the exposures spent until witnesses objected."""
    # Probes and pads come out of what is left, and Track's last queries matter.
    lag = conditions.lag
    left -= left // 32 + 20 + lag * (4 + min(_TRACK_BATCHES, left // (_QUERIES_PER_BATCH + lag)))
    yield from brought.shown()
    seen = brought.measurements(conditions.noise + conditions.hum + conditions.wander)
    queries, asked, read, is_tested = (
        Track(max(left, 1), vertical).queries(shape),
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
