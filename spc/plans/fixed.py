"""The patterns of a plan that needs no readings to choose them."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from spc._support.limits import Shape, frame_shape
from spc.core.measurements import Floats, Measurements
from spc.core.patterns import Patterns, merge
from spc.core.recording import Block, Manifest
from spc.core.regions import Window
from spc.core.rig import RigInfo
from spc.errors import InputError
from spc.plans.base import Conditions, Plan, description_of, is_ours, queries_of, sized
from spc.plans.showable import dithered

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator


def operator(plan: Plan, shape: Sequence[int], *, grey: bool = False) -> "LinearOperator":
    """A fixed plan's patterns as a SciPy operator, shaped (measurements, height * width).

    It takes row-major pictures, and equals `spc.measure(recording).operator` of a capture on an ideal rig.
    A pair is one row of +-1. Greys are dithered, unless the rig is to show them `grey`.
    """
    frame = frame_shape(shape)
    patterns = fixed_patterns(plan, frame, grey)
    return Measurements(frame, patterns, np.empty((sum(map(len, patterns)), 0))).operator


def fixed_patterns(plan: Plan, shape: Shape, grey: bool = False) -> tuple[Patterns, ...]:
    """On the whole frame, without the probes and references that a capture adds."""
    plan = sized(plan, shape)
    described = description_of(plan)
    if plan.adaptive or plan.limited:
        raise InputError(
            f"The {described['kind']} plan chooses its masks from the readings so far, so they differ from "
            "scene to scene. Take a fixed plan such as Hadamard, or capture and use spc.measure(recording)."
        )
    window = Window.of(Manifest(RigInfo("none", shape), described))

    def asked(reply: Callable[[int], Floats]) -> tuple[Patterns, ...]:
        queries, shown = queries_of(plan, window.region[2:], Conditions(grey=grey)), []
        try:
            batch = next(queries)
            while True:
                shown.append(window.outer(Block(batch if batch.binary or grey else dithered(batch))).patterns)
                batch = queries.send(reply(len(batch)))
        except StopIteration:
            return merge(shown)

    random = np.random.default_rng(0)
    patterns = asked(random.random)
    # A user's plan may read its replies without saying that it is adaptive.
    if not is_ours(plan) and patterns != asked(lambda count: -random.random(count)):
        raise InputError(
            f"The {described['kind']} plan asked for other masks when it was run again with other readings, "
            "so it is adaptive, or random without a seed."
        )
    return patterns
