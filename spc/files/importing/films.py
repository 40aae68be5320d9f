"""Readings of the same patterns for frame after frame."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spc.core.recording import Recording
from spc.core.rig import Readings
from spc.errors import InputError
from spc.files.importing.readings import as_exposures, numbers


def split(readings: ArrayLike, frames: int, exposures: int | None = None) -> NDArray[Any]:
    """One row for each frame, from an axis that counts them or from frames that follow one another.

    Where both could be meant, as for three frames in three channels, a frame's `exposures` decide.
    """
    array = np.atleast_1d(numbers(readings, "readings").squeeze())
    longest = int(np.argmax(array.shape))
    in_a_row = exposures and array.shape[longest] == frames * exposures and array.ndim < 3
    if frames in array.shape and array.ndim > 1 and not in_a_row:
        return np.moveaxis(array, array.shape.index(frames), 0)
    if array.shape[longest] % frames:
        raise InputError(
            f"Readings shaped {'x'.join(map(str, array.shape))} do not make {frames:,} equal frames."
        )
    array = np.moveaxis(array, longest, 0)
    return array.reshape(frames, -1, *array.shape[1:])


def joined(one: Recording, frames: NDArray[Any], truncate: bool) -> Recording:
    """The film of all `frames`, of which the patterns of `one` are those of each."""
    paired, raws = one.blocks[0].patterns.coding == "pair", []
    for number, readings in enumerate(frames):
        try:
            raws.append(as_exposures(readings, one.exposures, paired, truncate))
        except InputError as error:
            raise InputError(f"Frame {number + 1} of {len(frames)}: {error}") from None
    if one.exposures < one.take_length:
        raise InputError("Each frame ends between a mask and its complement. Leave out its last reading.")
    blocks = tuple(replace(block, take=take) for take in range(len(frames)) for block in one.blocks)
    manifest = replace(one.manifest, frames=len(frames))
    return replace(one, manifest=manifest, blocks=blocks, raw=Readings.join(raws))
