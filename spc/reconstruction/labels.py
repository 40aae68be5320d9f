"""A result in the rig's own terms: with its labels, and complex if its readings were."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc.core.measurements import Floats
from spc.core.result import Result
from spc.core.rig import RigInfo


def labelled(result: Result, rig: RigInfo) -> Result:
    result = replace(result, wavelengths=rig.wavelengths, times=rig.times, pixel_size=rig.pixel_size)
    if not rig.quadrature:
        return result
    parts = _Parts(result)
    return replace(
        result,
        image=_joined(result.image),
        frames=None if result.frames is None else _joined(result.frames),
        uncertainty=result.uncertainty and parts.error,
        frame_uncertainty=result.frame_uncertainty and parts.frame_errors,
        summing=result.summing and parts.error_of_sum,
    )


def _joined(parts: Floats) -> NDArray[Any]:
    """Channels X, Y, X, Y and so on as X + iY, without a last axis of one."""
    joined = parts[..., ::2] + 1j * parts[..., 1::2]
    return joined[..., 0] if joined.shape[-1] == 1 else joined


@dataclass(frozen=True, eq=False)
class _Parts:
    """The errors of a complex picture are those of its real and imaginary parts, in quadrature."""

    real: Result

    def error(self, image: NDArray[Any]) -> Floats | None:
        assert self.real.uncertainty is not None
        error = self.real.uncertainty(np.ascontiguousarray(np.atleast_3d(image)).view(float))
        return None if error is None else np.abs(_joined(error))

    def frame_errors(self, frames: NDArray[Any]) -> Floats:
        return np.abs(_joined(np.asarray(self.real.frame_errors)))

    def error_of_sum(self, weights: NDArray[Any], error: Floats) -> Floats:
        assert self.real.summing is not None and self.real.error is not None
        weights = np.abs(weights).repeat(1 + (weights.shape[2] > 1), axis=2)
        return np.hypot(*self.real.summing(weights, self.real.error).reshape(-1, 2).T)
