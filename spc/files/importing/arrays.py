"""Recordings from arrays that another program made."""

from typing import Any

from numpy.typing import ArrayLike

from spc._support.limits import Shape
from spc.core.patterns import Patterns
from spc.core.recording import Block, Manifest, Recording
from spc.core.rig import RigInfo
from spc.files.importing.frames import Axis, Flip, Frames, Stack
from spc.files.importing.readings import as_exposures, counts
from spc.files.importing.weights import compact


def from_arrays(
    patterns: ArrayLike | Stack,
    readings: ArrayLike,
    shape: Shape | None = None,
    pairs: bool = False,
    *,
    truncate: bool = False,
    axis: Axis | None = None,
    column_major: bool = False,
    flip: Flip | None = None,
) -> Recording:
    """Make a recording from patterns shaped (m, h*w) or (m, h, w), and readings shaped (m,) or (m, channels).

    pairs:         each pattern has two readings, mask then complement, in two columns or interleaved.
    truncate:      where the counts differ, keep the leading patterns and readings that have a partner.
    axis:          whether the "first" or "last" axis counts the patterns, where sizes cannot tell.
    column_major:  pixels are stored column by column, as MATLAB's reshape leaves them.
    flip:          mirror the picture: "vertical", "horizontal" or "both".
    """
    frames = Frames.of(patterns, shape, counts(readings), axis, column_major, flip)
    stack, weight = compact(frames, pairs)
    return recording_of(stack, readings, truncate, weight=None if weight == 1 else weight)


def recording_of(stack: Patterns, readings: ArrayLike, truncate: bool = False, **details: Any) -> Recording:
    """Join patterns and their readings; `details` go into the manifest."""
    raw = as_exposures(readings, stack.exposures, stack.coding == "pair", truncate)
    plan = {"kind": "import"} | {key: value for key, value in details.items() if value is not None}
    rig = RigInfo("import", stack.shape, raw.values.shape[1])
    shown = stack[: -(-len(raw) // stack.per_pattern)]
    return Recording(Manifest(rig, plan), (Block(shown),), raw)
