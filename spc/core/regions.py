"""A plan's region: the capture and the decoders take it for the whole frame, and only the rig does not."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from spc._support.limits import Shape
from spc.core import orientation
from spc.core.calibration import FlatField
from spc.core.patterns.placed import lifted, placed
from spc.core.recording import Block, Manifest, Recording
from spc.errors import InputError

Region = tuple[int, int, int, int]
"""(top, left, height, width) in the upright picture."""


@dataclass(frozen=True)
class Window:
    """A `region` of the upright `frame`, and the same pixels as `mirrors` of the `manifest`'s rig."""

    manifest: Manifest
    frame: Shape
    region: Region
    mirrors: Region

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        """The whole frame if the plan has no region."""
        turn = (manifest.calibration and manifest.calibration.orientation) or "upright"
        frame = orientation.upright(np.broadcast_to(0, manifest.rig.shape), turn).shape
        region = manifest.plan.get("region") or (0, 0, *frame)
        if np.shape(region) != (4,) or np.asarray(region).dtype.kind not in "iu":
            raise InputError(f"A region is (top, left, height, width) in whole pixels, not {region!r:.60}.")
        top, left, height, width = map(int, region)
        if not (0 <= top < top + height <= frame[0] and 0 <= left < left + width <= frame[1]):
            raise InputError(
                f"A region of {height}x{width} pixels at row {top}, column {left} does not lie within the "
                f"{frame[0]}x{frame[1]} frame."
            )
        (mirrors,) = orientation.upright_boxes(np.array([region]), frame, orientation.undone(turn)).tolist()
        return cls(manifest, frame, (top, left, height, width), tuple(mirrors))

    @property
    def is_whole(self) -> bool:
        return self.region[2:] == self.frame

    def inner_manifest(self) -> Manifest:
        if self.is_whole:
            return self.manifest
        shape, calibration = self.mirrors[2:], self.manifest.calibration
        if calibration is not None:
            flat = None if calibration.flat is None else calibration.flat[slices(self.mirrors)]
            if flat is not None and not flat.any():
                raise InputError("The calibration found no light anywhere in this region.")
            field = None if flat is None else FlatField((1, 1), tuple(map(tuple, flat.tolist())))
            calibration = replace(calibration, shape=shape, flat_field=field)
        plan = {name: value for name, value in self.manifest.plan.items() if name != "region"}
        rig = replace(self.manifest.rig, shape=shape)
        return replace(self.manifest, rig=rig, plan=plan, calibration=calibration)

    def inner(self, blocks: tuple[Block, ...]) -> tuple[Block, ...]:
        if self.is_whole:
            return blocks
        corner, shape = self.mirrors[:2], self.mirrors[2:]
        return tuple(replace(block, patterns=lifted(block.patterns, shape, corner)) for block in blocks)

    def outer(self, block: Block) -> Block:
        return replace(block, patterns=placed(block.patterns, self.manifest.rig.shape, self.mirrors[:2]))

    def placing(self, blocks: Generator[Block, Any, None]) -> Generator[Block, Any, None]:
        """The same conversation, with each block on the whole frame."""
        reply = None
        while True:
            try:
                block = blocks.send(reply)
            except StopIteration:
                return
            reply = yield self.outer(block)


def inside(recording: Recording) -> Recording:
    """The recording of a rig whose whole frame is the plan's region."""
    if (window := Window.of(recording.manifest)).is_whole:
        return recording
    return replace(recording, manifest=window.inner_manifest(), blocks=window.inner(recording.blocks))


def slices(region: Region) -> tuple[slice, slice]:
    top, left, height, width = region
    return slice(top, top + height), slice(left, left + width)
