"""The one fault that scans and adaptive queries can prove: clipping that the rig did not flag."""

import numpy as np

from spc.core.patterns import Boxes
from spc.core.recording import Recording
from spc.reconstruction.diagnosis.robust import Flags

_FEWEST_TIES = 3


def clipped(recording: Recording) -> Flags:
    """Boxes of very different sizes that all read one extreme value, which no small box reaches."""
    stacks = [block.patterns for block in recording.blocks]
    found = np.zeros(recording.exposures, bool)
    if not (stacks and recording.exposures and all(isinstance(stack, Boxes) for stack in stacks)):
        return found
    boxes = np.concatenate([stack.arrays()["boxes"] for stack in stacks])[: recording.exposures]
    areas = boxes[:, 2] * boxes[:, 3]
    # A black region reads the same at any size, but then the smallest boxes read it too.
    small = areas <= np.median(areas)
    for readings in recording.raw.values.T:
        for extreme in readings.min(), readings.max():
            tied = readings == extreme
            if tied.sum() >= _FEWEST_TIES and not (tied & small).any():
                found |= tied & (areas[tied].max() >= 2 * areas[tied].min())
    return found
