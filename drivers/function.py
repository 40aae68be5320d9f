"""A rig from one function of your own."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spc._support.limits import Shape, frame_shape
from spc._support.own_code import OwnCode
from spc.core.labels import labelled
from spc.core.rig import Batch, Readings, Rig, RigInfo
from spc.errors import ComplexReadings, InputError, RigError


class FunctionRig(Rig):
    """Calls `expose(mask)` with each bool mask (height, width) and takes what it returns as the reading.

    Give each bench its own `name`: a calibration or a stopped capture is only accepted under the same one.

    grey:        `expose` gets floats from 0 to 1, and greys are not dithered.
    quadrature:  it returns X + iY. A new capture finds that out, but resuming and calibrating must be told.
    """

    def __init__(
        self,
        shape: Shape,
        expose: Callable[[NDArray[Any]], ArrayLike],
        channels: int = 1,
        name: str = "function",
        wavelengths: ArrayLike | None = None,
        *,
        grey: bool = False,
        quadrature: bool = False,
        times: ArrayLike | None = None,
        pixel_size: float | str | None = None,
    ) -> None:
        info = RigInfo(
            name, frame_shape(shape), channels * (1 + quadrature), quadrature=quadrature, grey=grey
        )
        self.info = labelled(info, wavelengths, times, pixel_size)
        self._expose, self._channels, self._is_new = expose, channels, True
        self._first: list[NDArray[Any]] = []

    def expose(self, batch: Batch) -> Iterator[Readings]:
        for number in range(len(batch.patterns)):
            one = slice(number, number + 1)
            for mask in batch.greys(one) if self.info.grey else batch.patterns[one].masks():
                yield Readings.of(self._read(mask).reshape(1, -1))

    def _read(self, mask: NDArray[Any]) -> NDArray[Any]:
        reading = self._first.pop() if self._first else np.asarray(self._expose(mask))
        was_new, self._is_new = self._is_new, False
        kinds = "biuf" + "c" * (self.info.quadrature or was_new)
        if reading.dtype.kind not in kinds or reading.size != self._channels:
            raise RigError(f"expose(mask) must return {self._channels} real number(s), not {reading!r}.")
        if self.info.quadrature:
            return reading.astype(complex).reshape(-1).view(float)
        if reading.dtype.kind == "c":
            self.info, self._first = (
                replace(self.info, channels=2 * self._channels, quadrature=True),
                [reading],
            )
            raise ComplexReadings("expose(mask) returns complex numbers: give the rig quadrature=True.")
        return reading


class OwnRig(OwnCode):
    """A YAML file's own rig: `expose(mask)` with the keys of `FunctionRig`, or a maker of rigs."""

    def open(self) -> Rig:
        from spc._support import own_code

        code = own_code.load(self.name, self.folder)
        needed = [each for each in inspect.signature(code).parameters.values() if each.default is each.empty]
        if inspect.isclass(code) or len(needed) != 1 or needed[0].name in self.arguments:
            rig = self.load()(**self.arguments)
            if not (hasattr(rig, "info") and hasattr(rig, "expose")):
                raise InputError(f"{self.name} must take a mask, or else return a rig, not {rig!r:.60}.")
            return rig
        try:
            inspect.signature(FunctionRig).bind(expose=code, **self.arguments)
        except TypeError as error:
            raise InputError(
                f"The rig {self.name} takes the keys of FunctionRig, such as shape: {error}."
            ) from None
        arguments: dict[str, Any] = {"name": self.name} | self.arguments
        return FunctionRig(expose=code, **arguments)
