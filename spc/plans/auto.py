"""The plan that chooses itself."""

import numpy as np

from spc._support.limits import Shape
from spc._support.settings import Budget, Positive, Seed, settings
from spc.plans import one_edge, refine
from spc.plans.base import Conditions, Queries, Regional
from spc.plans.track import Track

_FEWEST_FOR_PROBES = 96
_HARMFUL_WANDER = 3e-4
"""Pairs halve the rows, which pays once wander would add this share of the squared level to the error."""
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
    limited = True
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
        return not self.referenced or conditions.wander * left > _HARMFUL_WANDER * conditions.level**2

    def run(self, shape: Shape) -> Queries:
        return self.run_under(shape, Conditions())

    def run_under(self, shape: Shape, conditions: Conditions) -> Queries:
        left = self.exposures - conditions.spent
        pairs = self.needs_pairs(conditions)
        budget = max(left // (1 + pairs), 1)
        survey = refine.survey_for(shape, budget, self.seed, "pair" if pairs else "mask", conditions)
        if not self.referenced:
            yield from refine.read(survey, survey.opening(budget))
            return "Auto showed fixed multilevel pairs, as so few exposures leave none for probes."
        tiles, trip = survey.levels.tiles, conditions.round_trip
        if 2 * tiles <= budget and _TRACK_BATCHES * trip <= _WORTH_WAITING * left:
            if not (yield from refine.read(survey, np.arange(tiles))):
                return "The probes left too few exposures for more than a coarse picture."
            if (vertical := (yield from one_edge.direction(survey, conditions))) is not None:
                return (yield from _tracked(shape, vertical, left - tiles * (1 + pairs), conditions.lag))
        rounds = int(np.clip(left / (_ROWS_PER_PROBE * (5 + 4 * conditions.lag)), 1, refine.ROUNDS))
        rounds = min(rounds, int(left / (4 * trip + 1)))
        reason = f"a round trip takes as long as {trip:,.0f} of them"
        if conditions.hum * left > _HARMFUL_WANDER * conditions.level**2:
            rounds, reason = 0, "hum would mislead its choices, and can be fitted out afterwards"
        ending = yield from refine.refined(survey, budget, self.until, rounds)
        said = [
            "Auto refined the scales and directions in which it found detail."
            if rounds or self.until
            else f"Auto showed fixed multilevel masks, as {reason}.",
            "It showed pairs, as the light wanders faster than references can follow."
            if pairs
            else "It showed no complements, as the light is steady enough for references to follow.",
        ]
        if repeats := len(survey) - len(np.unique(survey.numbers)):
            said.append(f"It read coarse masks again {repeats:,} times, as noise hides finer ones.")
        return " ".join(filter(None, [*said, ending]))


def _tracked(shape: Shape, vertical: bool, left: int, lag: int) -> Queries:
    # Probes and pads come out of what is left, and Track's last queries matter.
    left -= left // 32 + 20 + lag * (4 + min(_TRACK_BATCHES, left // (_QUERIES_PER_BATCH + lag)))
    queries, values = Track(max(left, 1), vertical).run(shape), None
    try:
        while True:
            asked = next(queries) if values is None else queries.send(values)
            if len(values := (yield asked)) < len(asked):
                break
    except StopIteration:
        pass
    return "Auto tracked an edge, as a coarse picture showed two even regions and nothing else."
