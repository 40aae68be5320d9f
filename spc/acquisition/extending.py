"""Going on with a finished capture: to a larger budget, more frames or more repeats."""

import math
from dataclasses import replace

import numpy as np

from spc._support.limits import Shape
from spc.acquisition.light import light
from spc.acquisition.references import References
from spc.core.patterns import merge
from spc.core.recording import Manifest, Recording
from spc.core.regions import inside
from spc.errors import InputError, RecordingError
from spc.plans.base import Conditions, Earlier, Plan, Queries, continuation_of, queries_of
from spc.plans.stand_in import StandIn
from spc.storage.manifest import differences

_WITH_THE_BUDGET = "budget", "exposures", "masks"
"""The settings of a plan that may grow. That the patterns agree is checked on the patterns themselves."""


def extended(stored: Recording, wanted: Manifest, plan: Plan) -> Manifest:
    """The manifest under which `stored` grows into the `wanted` experiment, if it can."""
    was = stored.manifest

    def refusal(reason: str) -> RecordingError:
        return RecordingError(f"Cannot extend {stored.path}: {reason}.")

    old_budget = {key: value for key, value in was.plan.items() if key in _WITH_THE_BUDGET}
    alike = replace(wanted, plan=wanted.plan | old_budget, frames=was.frames, repeats=was.repeats)
    if changes := differences(was, alike):
        raise refusal(f"only the budget, frames or repeats may grow, but {'; '.join(changes)}")
    if _takes(wanted) < _takes(was) or wanted.plan["budget"] < was.plan["budget"]:
        raise refusal(f"the experiment is now shorter than it was: {'; '.join(differences(was, wanted))}")
    if (was.frames is None) != (wanted.frames is None):
        raise refusal("a still capture cannot become a film, nor a film a still capture")
    if wanted.plan == was.plan:
        if was.extends:
            raise refusal("a capture whose budget has been raised cannot be repeated")
        return wanted
    if wanted.frames or wanted.repeats > 1:
        raise refusal("frames and repeats are all equally long, so only their number can grow")
    if not stored.complete:
        raise refusal("it is not finished. Resume it with its own budget first")
    own = inside(stored)
    try:
        if (rest := continuation_of(plan, _earlier(own))) is not None:
            if next(queries_of(rest, own.shape), None) is None:
                raise refusal("it has read all that the frame holds")
            return replace(wanted, extends=len(stored.blocks))
    except InputError as error:
        raise refusal(str(error).removesuffix(".")) from None
    if plan.adaptive or plan.limited:
        raise refusal(
            f"the {was.plan['kind']} plan makes its choices for one budget, and would have made others for a "
            "larger one. Use repeats, or capture into a new folder"
        )
    shown = merge(block.patterns for block in own.blocks if block.role == "measure")
    if shown != merge(_Part(plan, 0, stored.measurements).run(own.shape)):
        raise refusal(
            f"with a larger budget, the {was.plan['kind']} plan does not begin with the patterns that were "
            "shown. Capture into a new folder"
        )
    return replace(wanted, extends=len(stored.blocks))


def _takes(manifest: Manifest) -> float:
    return math.inf if manifest.frames == "endless" else int(manifest.frames or manifest.repeats)


def remainder(plan: Plan, stored: Recording, blocks: int) -> Plan:
    """What the plan has yet to show after the first `blocks` of the stored capture."""
    exposures = sum(block.patterns.exposures for block in stored.blocks[:blocks])
    own = inside(replace(stored, blocks=stored.blocks[:blocks], raw=stored.raw[:exposures]))
    return continuation_of(plan, _earlier(own)) or _Part(plan, own.measurements, plan.budget)


def _earlier(recording: Recording) -> Earlier:
    passed = light(recording, copy=False, steadied=False).sum(axis=1, keepdims=True)
    level = 0.0
    if len(references := References.of(recording, passed)):
        passed = references.steadied(passed, np.arange(len(passed)), closely=True)
        level = float(np.median(passed[references.positions[references.lit]])) if references.lit.any() else 0
    spans = [(block.patterns, span) for block, span in recording.spans() if block.role == "measure"]
    values = tuple(stack.values(passed[span])[:, 0] for stack, span in spans)
    return Earlier(tuple(stack for stack, _ in spans), values, recording.exposures, level)


class _Part(StandIn):
    def __init__(self, plan: Plan, first: int, stop: int) -> None:
        super().__init__(plan, stop - first)
        self._first = first

    def run_under(self, shape: Shape, conditions: Conditions) -> Queries:
        first, stop = self._first, self._first + self.budget
        for batch in queries_of(self.plan, shape, conditions):
            if len(part := batch[max(first, 0) : max(stop, 0)]):
                yield part
            first, stop = first - len(batch), stop - len(batch)
