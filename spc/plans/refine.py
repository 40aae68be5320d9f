"""Multilevel patterns that go where the scene's detail turns out to be."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from spc._support.limits import Shape
from spc._support.settings import Budget, Positive, Seed, settings
from spc.core.patterns import Coding, Patterns
from spc.operators.tiles import Indices
from spc.plans import witnesses
from spc.plans.base import Conditions, Queries, Regional
from spc.plans.multilevel import SIDE, Floats, Levels
from spc.plans.survey import Survey
from spc.plans.witnesses import Witnesses

ROUNDS = 3
"""More gain nothing on photographs, and each waits for the rig."""
_ROWS_PER_TILE = 14
_BLIND_SHARE = 0.3
"""Of the budget: what any photograph would need, and is read before anything is chosen."""
_DB_PER_OCTAVE, _LEAST_STEP = 6.0, 1.12
"""Doubling the readings seldom gains more than this, so a round that counts on it does not overshoot."""

Reading = Generator[Patterns, Floats, bool]
"""Returns whether the plan may go on."""


@settings
class Refine(Regional):
    """A coarse picture first, and then a few rounds of the scales and directions that are strong in it.

    until:  stop once the picture's estimated PSNR is this many dB. Each round then waits for a decoder.
    pairs:  follow each mask with its complement.
    """

    kind = "refine"
    adaptive = witnessed = True
    budget: Budget
    until: Positive | None = None
    seed: Seed = 0
    pairs: bool = False

    @property
    def exposures_per_measurement(self) -> int:  # type: ignore[override]
        return 1 + self.pairs

    @property
    def referenced(self) -> bool:
        return True

    def run(self, shape: Shape) -> Queries:
        return self.run_under(shape, Conditions())

    def run_under(self, shape: Shape, conditions: Conditions) -> Queries:
        survey = survey_for(shape, self.budget, self.seed, "pair" if self.pairs else "mask", conditions)
        brought = witnesses_for(shape, self.exposures, self.until, self.seed)
        return refined(survey, brought, self.budget, self.until, ROUNDS)


def survey_for(shape: Shape, budget: int, seed: int, coding: Coding, conditions: Conditions) -> Survey:
    """With tiles so large that their means and slopes take only a part of the budget."""
    side = max(SIDE, np.sqrt(shape[0] * shape[1] * _ROWS_PER_TILE / budget))
    return survey_of(Levels.of(shape, seed, side, conditions.blur), coding, conditions)


def survey_of(levels: Levels, coding: Coding, conditions: Conditions) -> Survey:
    variance = conditions.noise + conditions.hum + conditions.wander * (coding == "mask")
    lost = conditions.level * conditions.edge_loss / max(1 - conditions.edge_loss, 0.1)
    return Survey(levels, coding, variance, lost)


def witnesses_for(shape: Shape, exposures: int, until: float | None, seed: int) -> Witnesses:
    count = witnesses.count_for(exposures)
    return Witnesses(shape, max(count, min(witnesses.TO_STOP_BY, exposures // 8)) if until else count, seed)


def read(survey: Survey, numbers: Indices) -> Reading:
    values = (yield survey.patterns(numbers)) if len(numbers) else np.empty(0)
    survey.add(numbers, values)
    return 0 < len(numbers) == len(values)


def refined(survey: Survey, brought: Witnesses, budget: int, until: float | None, rounds: int) -> Queries:
    """Go on with a survey until it has `budget` patterns, or its picture is good enough."""
    tiles = survey.levels.tiles
    blind = 2 * tiles if until else max(round(_BLIND_SHARE * budget), 4 * tiles)
    blind = min(blind, budget // 2 + 1) if rounds or until else budget
    yield from brought.shown(1 / 2 if rounds > 1 and not until else 1)
    if len(survey) < blind and not (yield from read(survey, survey.opening(blind))):
        rounds, budget = 0, len(survey)
    if until is not None:
        return (yield from _until(survey, brought, budget, until))
    for left in range(rounds, 0, -1):
        if left == 1:
            yield from brought.shown()
        goal = round(len(survey) * (budget / len(survey)) ** (1 / left))
        if goal > len(survey) and not (yield from read(survey, survey.following(goal - len(survey)))):
            break
    return None


def _until(survey: Survey, brought: Witnesses, budget: int, until: float) -> Queries:
    going = True
    while (psnr := _estimated_psnr(survey, brought)) < until:
        if not going or len(survey) >= budget:
            return f"The budget ran out at an estimated {psnr:.1f} dB, short of the {until:g} dB asked for."
        growth = np.clip(2 ** (np.floor(until - psnr) / _DB_PER_OCTAVE), _LEAST_STEP, 2)
        goal = min(int(growth * len(survey)) + 1, budget)
        going = yield from read(survey, survey.following(goal - len(survey)))
    return f"It stopped at an estimated {psnr:.1f} dB, as {until:g} dB were asked for."


def _estimated_psnr(survey: Survey, brought: Witnesses) -> float:
    from spc.decoders.imaging import general
    from spc.decoders.witnessed import Witnessed

    if not len(survey):
        return 0.0
    result, seen = general.decode(survey.measurements()), brought.measurements(survey.variance)
    if len(seen) and result.uncertainty:
        result = replace(result, uncertainty=Witnessed(result.uncertainty, result.image, seen))
    return result.psnr or 0.0
