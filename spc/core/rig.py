"""What the capture loop asks of a rig."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spc._support.limits import Shape
from spc._support.persisting import persisting
from spc.core.patterns import Patterns
from spc.errors import InputError

SATURATED = 1
"""Flag: the detector was at the end of its range. Only such a reading may be infinite or NaN."""
REPEATED = 2
"""Flag: the first reading was lost on the way, so the mask was shown again."""


@dataclass(frozen=True)
class RigInfo:
    """What a rig is. A calibration belongs to a `name` and `shape`; resuming needs `setup` to match too."""

    name: str
    shape: Shape
    channels: int = 1
    setup: str = ""
    full_scale: float | None = None
    wavelengths: tuple[float, ...] | None = None
    """Of a spectrometer's channels, in nanometres."""

    def __post_init__(self) -> None:
        if self.wavelengths is not None:
            object.__setattr__(self, "wavelengths", tuple(map(float, self.wavelengths)))
            if len(self.wavelengths) != self.channels:
                raise InputError(
                    f"There are {len(self.wavelengths)} wavelengths for {self.channels} channels."
                )


@dataclass(frozen=True)
class Batch:
    """Patterns to show, and the index in the capture of their first exposure."""

    patterns: Patterns
    start: int = 0


@dataclass(frozen=True, eq=False)
class Readings:
    """Raw readings of consecutive exposures: `values` (exposures, channels) and `flags` (exposures,)."""

    values: NDArray[np.float64]
    flags: NDArray[np.uint8]

    @classmethod
    def of(cls, values: ArrayLike, flags: ArrayLike = 0) -> Self:
        table = np.asarray(values, dtype=np.float64)
        table = table if table.ndim == 2 else table.reshape(-1, 1)
        return cls(table, np.full(len(table), flags, np.uint8))

    @classmethod
    def join(cls, parts: list[Self], channels: int = 1) -> Self:
        if not parts:
            return cls.of(np.empty((0, channels)))
        return cls(np.concatenate([p.values for p in parts]), np.concatenate([p.flags for p in parts]))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(self.values[rows], self.flags[rows])


class Rig(Protocol):
    """Mirrors and a detector. Subclass this to get `with` and the defaults; matching it is enough."""

    info: RigInfo

    def expose(self, batch: Batch) -> Iterator[Readings]:
        """Show each mask once, in order, and yield readings as soon as they are known to be right.

        The loop stores what is yielded at once, so a failure part-way loses nothing.
        """
        ...

    def seconds(self, patterns: Patterns) -> float | None:
        """How long showing these would take, link included, where the rig can tell."""
        return None

    def close(self) -> None:
        """Leave the mirrors idle and release the hardware. Closing twice is harmless."""
        return

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def read(rig: Rig, patterns: Patterns, start: int = 0) -> Readings:
    """Expose one batch outside any recording."""
    return Readings.join(persisting(lambda: list(rig.expose(Batch(patterns, start)))), rig.info.channels)
