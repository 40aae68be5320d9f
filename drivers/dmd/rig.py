"""Any modulator with any detector."""

import atexit
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drivers.detectors.base import Detector
from drivers.dmd.pacing import Sequencer, Stepper
from drivers.dmd.timing import Stepped, Triggered
from drivers.modulators.base import Modulator
from spc._support.arguments import expect
from spc._support.limits import Shape
from spc.core.mirrors import MirrorMap
from spc.core.patterns import Patterns
from spc.core.rig import Batch, Readings, Rig, RigInfo
from spc.errors import InputError, RigError


class DmdRig(Rig):
    """A frame of `shape` pixels, placed on the mirrors by `MirrorMap.fit(shape, size, **placement)`.

    The rig owns both devices from this call on. It idles the mirrors after a failure, on closing, and when
    Python exits.
    """

    def __init__(
        self,
        shape: Shape,
        modulator: Modulator,
        detector: Detector,
        timing: Stepped | Triggered | None = None,
        **placement: Any,
    ) -> None:
        expect(modulator, Modulator, "size", "show", "close")
        expect(detector, Detector, "read", "close")
        self._modulator, self._detector = modulator, detector
        with ExitStack() as stack:
            stack.callback(detector.close)
            stack.callback(modulator.close)
            stack.callback(modulator.idle)
            self._mapping = mapping = MirrorMap.fit(shape, modulator.size, **placement)
            self._pacer = (
                Sequencer(modulator, detector, mapping, timing)
                if isinstance(timing, Triggered)
                else Stepper(modulator, detector, mapping, timing or Stepped())
            )
            self._devices = stack.pop_all()
        atexit.register(self.close)
        # Lag and flat field change with timing and placement, so these are part of the name that a
        # calibration is tied to.
        name = f"{modulator.name} and {detector.name}, {self._pacer}, {mapping}"
        self.info = RigInfo(
            name,
            mapping.shape,
            detector.channels,
            "",
            detector.full_scale,
            getattr(detector, "wavelengths", None),
            grey=getattr(modulator, "grey", False) and isinstance(self._pacer, Stepper),
        )

    def expose(self, batch: Batch) -> Iterator[Readings]:
        if batch.patterns.shape != self.info.shape:
            raise InputError(f"This rig shows patterns shaped {self.info.shape}, not {batch.patterns.shape}.")
        with self._idle_on_failure():
            if batch.patterns.binary or not self.info.grey:
                yield from map(self._pacer.run, _masks(batch.patterns, self._pacer.capacity))
                return
            for number in range(len(batch.patterns)):
                yield from map(self._pacer.run, batch.greys(slice(number, number + 1))[:, None])

    def hold(self, mask: NDArray[np.bool_]) -> Iterator[Readings]:
        """Keep one mask steadily lit, whatever the timing, and read it without end: for aligning by eye."""
        yield Stepper(self._modulator, self._detector, self._mapping, Stepped()).run(mask[None])
        while True:
            readings = self._detector.read()
            self._modulator.confirm()
            yield readings

    def seconds(self, patterns: Patterns) -> float:
        return self._pacer.seconds(patterns)

    @contextmanager
    def _idle_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            with suppress(RigError):  # A modulator that has gone must not hide the first cause.
                self._modulator.idle()
            raise

    def close(self) -> None:
        atexit.unregister(self.close)
        self._devices.close()

    def __exit__(self, *exception: object) -> None:
        try:
            self.close()
        except RigError:
            if exception[0] is None:  # Otherwise the first cause is the one to report.
                raise


def _masks(patterns: Patterns, count: int) -> Iterator[NDArray[np.bool_]]:
    """The masks in groups of at most `count`, which keep a mask with its complement if they can."""
    step = max(count // patterns.per_pattern, 1)
    for first in range(0, len(patterns), step):
        masks = patterns[first : first + step].masks()
        yield from np.split(masks, range(count, len(masks), count))
