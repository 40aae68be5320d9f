"""A rig from one function of your own."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spc._support.limits import Shape, frame_shape
from spc.core.rig import Batch, Readings, Rig, RigInfo
from spc.core.wavelengths import labelled
from spc.errors import RigError


class FunctionRig(Rig):
    """Calls `expose(mask)` with each bool mask (height, width) and takes what it returns as the reading.

    Give each bench its own `name`: a calibration or a stopped capture is only accepted under the same one.
    """

    def __init__(
        self,
        shape: Shape,
        expose: Callable[[NDArray[np.bool_]], ArrayLike],
        channels: int = 1,
        name: str = "function",
        wavelengths: ArrayLike | None = None,
    ) -> None:
        self.info = labelled(RigInfo(name, frame_shape(shape), channels), wavelengths)
        self._expose = expose

    def expose(self, batch: Batch) -> Iterator[Readings]:
        for number in range(len(batch.patterns)):
            for mask in batch.patterns[number : number + 1].masks():
                reading = np.asarray(self._expose(mask))
                if reading.dtype.kind not in "biuf" or reading.size != self.info.channels:
                    raise RigError(
                        f"expose(mask) must return {self.info.channels} real number(s), not {reading!r}."
                    )
                yield Readings.of(reading.reshape(1, -1))
