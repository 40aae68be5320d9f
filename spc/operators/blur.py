"""The optics' blur, with the scene mirrored beyond the frame."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]


class Blur:
    """Convolution with a `kernel` of odd sides, for pictures shaped (channels, height, width)."""

    def __init__(self, kernel: NDArray[np.float64]) -> None:
        self._kernel, self._reach = kernel, (kernel.shape[0] // 2, kernel.shape[1] // 2)
        self._factors = kernel.sum(axis=1), kernel.sum(axis=0)
        self._is_separable = np.allclose(np.outer(*self._factors), kernel, 0, 1e-9 * kernel.max())
        self._is_symmetric = np.array_equal(kernel, kernel[::-1]) and np.array_equal(kernel, kernel[:, ::-1])

    def forward(self, images: Floats) -> Floats:
        return self._correlated(images, flipped=True)

    def adjoint(self, images: Floats) -> Floats:
        """What fell beyond the frame is folded back in. A symmetric blur is its own adjoint."""
        if self._is_symmetric:
            return self.forward(images)
        margins = (0, 0), *((2 * reach, 2 * reach) for reach in self._reach)
        spread = self._correlated(np.pad(images, margins), flipped=False)
        for axis, reach in enumerate(self._reach, 1):
            lines = np.moveaxis(spread, axis, 0)
            end = len(lines) - 2 * reach
            inner = lines[2 * reach : end]
            inner[:reach] += lines[reach : 2 * reach][::-1]
            inner[len(inner) - reach :] += lines[end : end + reach][::-1]
            spread = np.moveaxis(inner, 0, axis)
        return np.ascontiguousarray(spread)

    def _correlated(self, images: Floats, flipped: bool) -> Floats:
        import cv2

        way, result = np.s_[:: -1 if flipped else 1], np.empty(images.shape, images.dtype)
        for image, target in zip(np.ascontiguousarray(images), result, strict=True):
            if self._is_separable:
                down, across = (each[way] for each in self._factors)
                cv2.sepFilter2D(image, -1, across, down, target, borderType=cv2.BORDER_REFLECT)
            else:
                cv2.filter2D(image, -1, self._kernel[way, way], target, borderType=cv2.BORDER_REFLECT)
        return result
