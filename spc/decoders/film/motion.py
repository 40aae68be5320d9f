"""How the scene moves between neighbouring frames, and what each frame can therefore borrow from the others.

Films are shaped (frames, channels, height, width).
"""

from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from spc.decoders.imaging.prior import Singles

# These are in pixels, and were chosen on films made from training photographs.
_PATCH, _PATCH_STRIDE = 8, 3
_CHOICE_BLUR, _TRUST_BLUR, _SWEEP_BLUR = 2.0, 1.5, 0.6
_SHORTEST_SIDE = 2 * _PATCH
_DENSE_PENALTY = 1.2
"""A dense flow can fit the pictures' own errors, so it must match this much better than a rigid one."""
_DETAIL_BLUR, _CUT = 4.0, 0.5
"""Unrelated pictures can be warped until their detail correlates by up to about 0.45."""
_LEAST_MISMATCH = 0.05
"""What even a perfect match adds to a neighbour's variance, so that far frames count for less."""


class Motion:
    """`flows[frame, other]` is how far each pixel of a frame lies from its place in a neighbouring one.

    There is none across a cut.
    """

    def __init__(self, film: Singles) -> None:
        grey = film.mean(axis=1)
        self._grid = np.indices(grey.shape[1:], np.float32)[::-1].transpose(1, 2, 0).copy()
        self._count = len(film)
        self.flows = {
            (frame, other): flow
            for pair in pairwise(range(len(film)))
            for frame, other in (pair, pair[::-1])
            if self._matches(grey[frame], grey[other], flow := self._flow(grey[frame], grey[other]))
        }

    def _matches(self, picture: Singles, other: Singles, flow: Singles) -> bool:
        pair = np.array([picture, self._warped(other, flow)])
        first, second = pair - _blurred(pair, _DETAIL_BLUR)
        return bool(np.vdot(first, second) > _CUT * np.linalg.norm(first) * np.linalg.norm(second))

    def _flow(self, picture: Singles, other: Singles) -> Singles:
        """At each pixel, whichever matches best: no motion, the frame's typical motion, or optical flow."""
        still = np.zeros_like(self._grid)
        if min(picture.shape) < _SHORTEST_SIDE:
            return still
        pair = np.array([picture, other])
        first, second = np.rint(255 * (pair - pair.min()) / (np.ptp(pair) or 1)).astype(np.uint8)
        search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        search.setFinestScale(0)
        search.setPatchSize(_PATCH)
        search.setPatchStride(_PATCH_STRIDE)
        dense = np.nan_to_num(search.calc(first, second, None))  # type: ignore[call-overload]
        flows = np.array([still, still + np.median(dense, axis=(0, 1)), dense], np.float32)
        misfits = _blurred(np.square([picture - self._warped(other, flow) for flow in flows]), _CHOICE_BLUR)
        misfits[-1] *= _DENSE_PENALTY
        return np.take_along_axis(flows, misfits.argmin(axis=0)[None, ..., None], 0)[0]

    def _warped(self, picture: Singles, flow: Singles, kernel: int = cv2.INTER_LANCZOS4) -> Singles:
        if picture.ndim == 3:
            return np.array([self._warped(channel, flow, kernel) for channel in picture])
        places: Any = self._grid + flow
        return np.asarray(
            cv2.remap(picture, places, None, kernel, borderMode=cv2.BORDER_REPLICATE), np.float32
        )

    def pooled(self, noisy: Singles, clean: Singles, levels: Singles) -> tuple[Singles, Singles]:
        """Each `noisy` frame averaged with the others along the motion, and how many frames that is worth.

        This is a Kalman smoother for each pixel. Where the `clean` frames differ by more than the noise
        `levels` even after the motion, as where something is uncovered, nothing is borrowed.
        """
        totals, counts = noisy.copy(), np.ones_like(noisy[:, :1])
        last = np.array(noisy.shape[:1:-1]) - 0.5
        for order in range(self._count), range(self._count)[::-1]:
            mean, count = noisy[order[0]], np.ones_like(noisy[0, 0])
            for other, frame in pairwise(order):
                if (flow := self.flows.get((frame, other))) is None:
                    mean, count = noisy[frame], np.ones_like(count)
                    continue
                change = (clean[frame] - self._warped(clean[other], flow)) / levels[frame]
                mismatch = (
                    _blurred(np.square(change).mean(axis=0, keepdims=True), _TRUST_BLUR)[0] + _LEAST_MISMATCH
                )
                inside = ((self._grid + flow > -0.5) & (self._grid + flow < last)).all(axis=2)
                worth = inside / (1 / self._warped(count, flow, cv2.INTER_LINEAR) + mismatch)
                borrowed = worth * self._warped(mean, flow)
                totals[frame] += borrowed
                counts[frame] += worth
                mean, count = (noisy[frame] + borrowed) / (1 + worth), 1 + worth
        return totals / counts, counts.mean(axis=(2, 3), keepdims=True)

    def sweeps(self, frame: int, picture: Singles) -> list[Singles]:
        """How the scene at the start and at the end of a frame differs from its `picture`, if it glides."""
        still = np.zeros_like(self._grid)
        flows: list[Any] = [
            self.flows.get((frame, frame + step), -self.flows.get((frame, frame - step), still))
            for step in (-1, 1)
        ]
        # The finest detail is the least certain, and would make the decoder's loop unstable.
        changes = (_blurred(self._warped(picture, -flow / 2) - picture, _SWEEP_BLUR) for flow in flows)
        # A change of the total light is followed by the references, or cancels in pairs.
        return [change - change.mean(axis=(1, 2), keepdims=True) for change in changes]


def _blurred(pictures: Singles, sigma: float) -> Singles:
    return np.array(
        [cv2.GaussianBlur(each, (0, 0), sigma, borderType=cv2.BORDER_REFLECT) for each in pictures]
    )
