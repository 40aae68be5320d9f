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
    times: tuple[float, ...] | None = None
    """Of a histogram's channels, in seconds."""
    pixel_size: float | None = None
    """In metres, where the scene is."""
    quadrature: bool = False
    """Whether its readings are complex, with channels for X and for Y in turn."""
    grey: bool = False
    """Whether it shows greys as they are. Any other rig is shown them dithered."""

    def __post_init__(self) -> None:
        channels = self.channels // (1 + self.quadrature)
        for name in "wavelengths", "times":
            if (labels := getattr(self, name)) is not None:
                object.__setattr__(self, name, tuple(map(float, labels)))
                if len(labels) != channels:
                    raise InputError(f"There are {len(labels)} {name} for {channels} channels.")
        if self.times and (self.wavelengths or self.quadrature):
            raise InputError("Channels that are times cannot also be wavelengths, or complex.")


@dataclass(frozen=True)
class Batch:
    """Patterns to show, and the index in the capture of their first exposure.

    gamma:  on a grey rig, level g is known to give g ^ gamma of the light.
    """

    patterns: Patterns
    start: int = 0
    gamma: float = 1.0

    def greys(self, rows: slice = slice(None)) -> NDArray[np.float64]:
        """The levels, from 0 to 1, that give the light of these patterns: a frame for each exposure."""
        return self.patterns[rows].light() ** (1 / self.gamma)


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
