"""The size of a picture's error, from signs of it that need no true scene.

No one sign is reliable: held-out readings miss what no pattern sees, and are misled by a grating's few huge
values. A network of one hidden layer weighs them, as `training/errors.py` fitted it to simulated captures.
"""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spc.core.measurements import Floats

WEIGHTS = Path(__file__).with_suffix(".json")
_NEGLIGIBLE = 3e-3
"""A mean square under this share of the first guess tells no more than 0 does."""


class Squares(NamedTuple):
    """Mean squares for each pixel or reading, in one unit.

    moved:       how far the picture moved when it was given the held readings (the jackknife).
    missed:      their residuals. `usually_missed` is from their mean size, and `mostly_missed` their median.
    left:        the residuals of the readings that it was given.
    detail:      the picture about its mean. `steps` are between neighbours, and `bends` between steps.
    invented:    the part of it that no reading shows, and `unseen_steps` that of its steps.
    blind_steps: the part of those that held readings could not have shown either.
    """

    moved: float
    missed: float
    usually_missed: float
    mostly_missed: float
    noise: float
    left: float
    detail: float
    span: float
    steps: float
    bends: float
    invented: float
    unseen_steps: float
    blind_steps: float


class Conditions(NamedTuple):
    """How the picture was made.

    unseen:    the share that no reading shows of white noise where the picture is busy.
    sparsity:  the squared mean size of the picture's steps over their mean square.
    blur:      the variance of the known blur, in square pixels.
    log_held:  of the number of held readings, as the residuals of a few deserve less trust.
    """

    log_rate: float
    log_gain: float
    unseen: float
    sparsity: float
    blur: float
    is_ordered: bool
    is_scan: bool
    knows_noise: bool
    by_network: bool
    log_held: float


class Signs(NamedTuple):
    squares: Squares
    conditions: Conditions

    @property
    def first_guess(self) -> float:
        """At the mean squared error. The network gives the factor by which that is out."""
        squares = self.squares
        return float(np.sqrt((squares.moved + _NEGLIGIBLE * squares.usually_missed) * squares.usually_missed))

    @property
    def inputs(self) -> Floats:
        relative = np.array(self.squares) / (self.first_guess + 1e-300)
        return np.append(np.log(relative + _NEGLIGIBLE), self.conditions)


class Network(NamedTuple):
    """Inputs are clipped to the range from `low` to `high` that it was fitted on."""

    low: Floats
    high: Floats
    hidden: Floats
    biases: Floats
    output: Floats

    def log_factor(self, inputs: Floats) -> Floats:
        return np.tanh(inputs.clip(self.low, self.high) @ self.hidden + self.biases) @ self.output


def mean_square(signs: Signs) -> float:
    """The likeliest mean squared error of the picture's detail."""
    fitted, squares = signs.first_guess * float(np.exp(_fitted().log_factor(signs.inputs))), signs.squares
    if signs.conditions.is_ordered:
        return fitted
    # Speckle is blind beyond its aperture, which no held reading shows. A prior can guess the edges of large
    # shapes there, but not shapes that are themselves near the limit.
    fineness = min(squares.steps / (squares.detail + 1e-30), 1)
    return max(fitted, squares.blind_steps * fineness**2)


@cache
def _fitted() -> Network:
    return Network(**{name: np.array(each) for name, each in json.loads(WEIGHTS.read_text("utf-8")).items()})
