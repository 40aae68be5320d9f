"""Plug-and-play ADMM, on pictures that run from about 0 to 1.

The network is trained through this very code, on tensors, so a change here calls for training it again.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

STEPS = 8
_RELAXATION = 1.7
_HIGHEST_LEVEL = 0.7


def restore(
    start: Any, rate: float, sigma: Any, fit: Callable[[Any, Any], Any], denoise: Callable[..., Any]
) -> Any:
    """Improve on the pictures `start`, given `rate` readings a pixel with noise `sigma` at unit norm.

    `fit(pictures, damping)` minimises `|Ax - b|^2 + damping * |x - pictures|^2`, and
    `denoise(pictures, level, step)` removes noise of that level.
    """
    rate = float(np.clip(rate, 0.005, 1))
    unmeasured = 0.01 / rate**0.4
    last = (unmeasured**2 + (0.8 * sigma) ** 2) ** 0.5
    first = (1.5 * last).clip(0.05 / rate**0.3, None)
    pictures, dual = start, 0 * start
    for step in range(STEPS):
        level = first * (last / first) ** (step / (STEPS - 1))
        fitted = fit(pictures - dual, 0.5 * (sigma / level) ** 2)
        noisy = pictures + _RELAXATION * (fitted - pictures) + dual
        pictures = denoise(noisy, level.clip(None, _HIGHEST_LEVEL), step)
        dual = (noisy - pictures) * (last / first) ** (2 / (STEPS - 1))
    # Precise readings overrule the network.
    return fit(pictures, (2 * sigma / unmeasured) ** 2)
