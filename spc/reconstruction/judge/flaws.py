"""Flaws of a bench that a few parameters describe, each as the way to undo it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from spc.core.evidence import HARMLESS
from spc.core.result import Finding
from spc.reconstruction.judge.regression import Floats

_NUDGE = 1e-4
"""The step of finite differences."""
_MOST_GAIN, _MOST_SHARE = 3.0, 0.9
"""Beyond these, undoing a flaw would leave little but noise."""


@dataclass(frozen=True, eq=False)
class Flaw(ABC):
    """With all `parameters` 0 it does nothing. Light is shaped (exposures, channels).

    stage:  flaws are undone from the lowest, which is nearest to the converter, to the highest.
    price:  the nats that it must gain before its parameters are paid for.
    """

    stage: ClassVar[int]
    parameters: Floats
    price: float

    @property
    def name(self) -> str:
        """An account has one flaw of each name."""
        return type(self).__name__

    @abstractmethod
    def undone(self, light: Floats) -> Floats: ...

    @abstractmethod
    def derivatives(self, read: Floats, expected: Floats) -> Floats:
        """Of one channel's undone light by each parameter, at `read` before and `expected` after.

        They use what was `expected` and not what came out, or shrinking the noise would pass for a fit.
        """

    def slopes(self, read: Floats) -> Floats | float:
        """How much each reading changes for a unit of light."""
        return 1.0

    @property
    def is_possible(self) -> bool:
        return True

    def shows_in_values(self, exchangeable: bool) -> bool:
        """Whether values can prove it. Any flaw of the detector shrinks an ordered basis's coarse rows."""
        return exchangeable or self.stage >= Lamp.stage

    @abstractmethod
    def finding(self, read: Floats) -> Finding: ...


@dataclass(frozen=True, eq=False)
class Curve(Flaw):
    """A detector that is not linear between its `dark` reading and that of all the mirrors, `span` above.

    A power law keeps the all-on reading, and the others the slope in the dark.
    """

    stage = 0
    law: Literal["power law", "dead time", "soft saturation"]
    dark: float
    span: float

    def _light(self, shares: Floats, bend: float) -> Floats:
        if self.law == "power law":
            return np.sign(shares) * np.abs(shares) ** (1 + bend)
        if self.law == "dead time":
            return shares / (1 - bend * np.abs(shares).clip(max=1))
        root = np.sqrt(complex(bend or 1e-12))
        return np.real(np.arctanh(root * shares.clip(-1, 1)) / root) + shares - shares.clip(-1, 1)

    def undone(self, light: Floats) -> Floats:
        return self.dark + self.span * self._light((light - self.dark) / self.span, self.parameters[0])

    def derivatives(self, read: Floats, expected: Floats) -> Floats:
        shares, bend = (read - self.dark) / self.span, self.parameters[0]
        return self.span * (self._light(shares, bend) - self._light(shares, bend - _NUDGE))[:, None] / _NUDGE

    def slopes(self, read: Floats) -> Floats:
        shares, bend = ((read - self.dark) / self.span).clip(HARMLESS, 1 - HARMLESS), self.parameters[0]
        return _NUDGE / (self._light(shares + _NUDGE, bend) - self._light(shares, bend))

    @property
    def is_possible(self) -> bool:
        return bool(-_MOST_SHARE < self.parameters[0] < (2 if self.law == "power law" else _MOST_SHARE))

    def finding(self, read: Floats) -> Finding:
        half, whole = self._light(np.array([0.5, 1.0]), self.parameters[0])
        message = (
            f"Nonlinearity: half of the all-on reading was {half / whole:.1%} of its light, as under "
            f"{'a ' * (self.law == 'power law')}{self.law}, and readings were straightened."
        )
        return Finding("nonlinearity", message)


@dataclass(frozen=True, eq=False)
class Coupling(Flaw):
    """An amplifier that passes only changes. The second parameter allows for an offset after it."""

    stage = 1

    def undone(self, light: Floats) -> Floats:
        rate, slope = self.parameters / len(light)
        times = np.arange(len(light))[:, None]
        return light + rate * np.cumsum(light - light.mean(axis=0), axis=0) + slope * times

    def derivatives(self, read: Floats, expected: Floats) -> Floats:
        earlier = np.cumsum(read - read.mean()) - read
        return np.column_stack([earlier, np.arange(len(read))]) / len(read)

    @property
    def is_possible(self) -> bool:
        return len(self.parameters) == 2 and bool(self.parameters[0] > 0)

    def finding(self, read: Floats) -> Finding:
        seconds = f"{len(read) / self.parameters[0]:,.0f} exposures"
        return Finding(
            "coupling", f"AC coupling: steady light faded from the readings in {seconds}, and was put back."
        )


@dataclass(frozen=True, eq=False)
class Settling(Flaw):
    """A slow detector carries a share of each reading into the next.

    It starts `from_dark` if the second exposure is all off, as everything was before the first.
    """

    stage = 2
    from_dark: bool

    def undone(self, light: Floats) -> Floats:
        carry = self.parameters[0]
        settled = (light - carry * np.roll(light, 1, axis=0)) / (1 - carry)
        settled[0] = (light[0] - carry * settled[1]) / (1 - carry) if self.from_dark else light[0]
        return settled

    def derivatives(self, read: Floats, expected: Floats) -> Floats:
        before = np.append(expected[int(self.from_dark)], read[:-1])
        return (before.mean() - before)[:, None] / (1 - self.parameters[0])

    def slopes(self, read: Floats) -> float:
        return float(1 - self.parameters[0])

    @property
    def is_possible(self) -> bool:
        return bool(0 < self.parameters[0] < _MOST_SHARE)

    def finding(self, read: Floats) -> Finding:
        share = f"{self.parameters[0]:.0%} of each reading"
        return Finding("settling", f"Settling: {share} carried over into the next, and was taken out.")


@dataclass(frozen=True, eq=False)
class Lamp(Flaw):
    """Light above `dark` changes by a sum of `shapes`, from what it was at the start."""

    stage = 3
    shapes: Floats
    dark: float
    label: str

    @property
    def name(self) -> str:
        return self.label

    @property
    def _centred(self) -> Floats:
        """A constant gain is only the scene's scale, which must gain nothing by shrinking."""
        shapes = self.shapes[:, : len(self.parameters)]
        return shapes - shapes.mean(axis=0)

    def _gain(self) -> Floats:
        gain = 1 + self._centred @ self.parameters
        return gain / gain[0]

    def undone(self, light: Floats) -> Floats:
        return self.dark + (light - self.dark) / self._gain()[:, None]

    def derivatives(self, read: Floats, expected: Floats) -> Floats:
        return self._centred * ((self.dark - expected) / (1 + self._centred @ self.parameters))[:, None]

    def slopes(self, read: Floats) -> Floats:
        return self._gain()

    @property
    def is_possible(self) -> bool:
        return bool(1 / _MOST_GAIN < self._gain().min() <= self._gain().max() < _MOST_GAIN)

    @property
    def swing(self) -> float:
        return float(np.ptp(self._gain()))

    def finding(self, read: Floats) -> Finding:
        change = max(self._gain() - 1, key=abs)
        return Finding(
            "drift",
            f"Drift: the light {'rose' if change > 0 else 'fell'} by up to {abs(change):.1%}. Readings were "
            "brought back to its level at the start, which is wrong if it was the scene that moved.",
        )


@dataclass(frozen=True, eq=False)
class Additive(Flaw):
    """A sum of `shapes` was added to the readings. Each channel has its own amounts of them."""

    stage = 4
    shapes: Floats
    label: str
    said: Finding

    @property
    def name(self) -> str:
        return self.label

    @property
    def columns(self) -> Floats:
        return self.shapes[:, : len(self.parameters)]

    def undone(self, light: Floats) -> Floats:
        return light - (self.columns @ self.parameters)[:, None]

    def derivatives(self, read: Floats, expected: Floats) -> Floats:
        return -self.columns

    def finding(self, read: Floats) -> Finding:
        return self.said
