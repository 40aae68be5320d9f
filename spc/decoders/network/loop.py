"""Plug-and-play ADMM, on pictures that run from about 0 to 1.

The network is trained through this very code, on tensors, so a change here calls for training it again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

_RELAXATION = 1.85
_HIGHEST_LEVEL = 0.7


@dataclass(frozen=True)
class Pass:
    """Levels fall from `first` to `last`, in units of the error that a typical picture is left with.

    The last few steps are `averaged`, as each sees the picture turned another way and so errs differently.
    """

    steps: int
    first: float
    last: float
    averaged: int = 1


ROUGH = Pass(5, 3.8, 1.2)
"""From the picture of a convex prior."""
FINE = Pass(11, 1.9, 0.7, 4)
"""From the rough picture."""


def restore(
    start: Any, stage: Pass, rate: float, sigma: Any, fit: Callable[..., Any], denoise: Callable[..., Any]
) -> Any:
    """Improve on the pictures `start`, given `rate` readings a pixel with noise `sigma` at unit norm.

    `fit(pictures, damping)` minimises `|Ax - b|^2 + damping * |x - pictures|^2`, and
    `denoise(pictures, level, step)` removes noise of that level.
    """
    unmeasured = 0.008 / min(max(rate, 0.005), 1) ** 0.5
    first = ((stage.first * unmeasured) ** 2 + (1.2 * sigma) ** 2) ** 0.5
    last = ((stage.last * unmeasured) ** 2 + (0.8 * sigma) ** 2) ** 0.5
    fall = (last / first) ** (1 / (stage.steps - 1))
    pictures, dual = start, 0 * start
    latest: list[Any] = []
    for step in range(stage.steps):
        level = first * fall**step
        fitted = fit(pictures - dual, 0.5 * (sigma / level) ** 2)
        noisy = pictures + _RELAXATION * (fitted - pictures) + dual
        pictures = denoise(noisy, level.clip(None, _HIGHEST_LEVEL), step)
        dual = (noisy - pictures) * fall**2
        latest = [pictures, *latest][: stage.averaged]
    # Precise readings overrule the network.
    return fit(sum(latest) / len(latest), (2 * sigma / unmeasured) ** 2)
