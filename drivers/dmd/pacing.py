"""One group of masks from the modulator to the detector, under each timing."""

import timeit
from functools import cached_property
from time import sleep
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drivers.detectors.base import Detector, TriggeredDetector
from drivers.dmd.timing import Stepped, Triggered
from drivers.modulators.base import Modulator, TriggeredModulator
from spc.core.mirrors import MirrorMap
from spc.core.patterns import Patterns
from spc.core.rig import REPEATED, Readings
from spc.errors import InputError, ReadingsLost, RigError

_MASK_BYTES = 1 << 27
_SEQUENCE_SECONDS = 10
"""Readings are stored a sequence at a time, so this is the most exposure time that a crash can cost."""
_REPLAYS = 2
_SAMPLE = 24


class Stepper:
    """Show, settle, read."""

    capacity = 1

    def __init__(self, modulator: Modulator, detector: Detector, mapping: MirrorMap, timing: Stepped) -> None:
        self._modulator, self._detector, self._mapping = modulator, detector, mapping
        self._settle = modulator.settle if timing.settle is None else timing.settle

    def run(self, masks: NDArray[Any]) -> Readings:
        self._modulator.show(self._mapping.expand(masks[0]))
        sleep(self._settle)
        readings = self._detector.read()
        self._modulator.confirm()
        return readings

    def seconds(self, patterns: Patterns) -> float:
        return patterns.exposures * self._step_seconds

    @cached_property
    def _step_seconds(self) -> float:
        """Neither device knows how long it takes, so steps are timed. The first is often slow."""
        mask = np.random.default_rng(0).random((1, *self._mapping.shape)) < 0.5
        return min(timeit.repeat(lambda: self.run(mask), number=1, repeat=2))

    def __str__(self) -> str:
        return f"stepped after {self._settle:g} s"


class Sequencer:
    """Upload, arm, run, count."""

    def __init__(
        self, modulator: Modulator, detector: Detector, mapping: MirrorMap, timing: Triggered
    ) -> None:
        if not isinstance(modulator, TriggeredModulator):
            raise InputError(f"The modulator ({modulator.name}) has no trigger output: use stepped timing.")
        if not isinstance(detector, TriggeredDetector):
            raise InputError(f"The detector ({detector.name}) has no trigger input: use stepped timing.")
        self._modulator, self._detector, self._mapping, self._timing = modulator, detector, mapping, timing
        self.capacity = min(
            modulator.capacity(timing.exposure, timing.period),
            detector.capacity(timing.exposure, timing.period),
            max(int(_SEQUENCE_SECONDS / timing.period), 2),
            _MASK_BYTES // (mapping.shape[0] * mapping.shape[1]),
        )

    def run(self, masks: NDArray[Any], replays: int = 0) -> Readings:
        self._modulator.upload(masks, self._mapping, self._timing.exposure, self._timing.period)
        self._detector.arm(len(masks))
        self._modulator.start()
        try:
            readings = self._detector.collect(len(masks) * self._timing.period)
        except ReadingsLost:
            if replays == _REPLAYS:
                raise
            again = self.run(masks, replays + 1)
            return Readings.of(again.values, again.flags | REPEATED)
        self._modulator.finish()
        if len(readings) != len(masks):
            raise RigError(
                f"The detector returned {len(readings)} readings for {len(masks)} masks. Check the trigger "
                "cable and its ground."
            )
        return readings

    def seconds(self, patterns: Patterns) -> float:
        if not len(sample := patterns[-_SAMPLE:].masks()):
            return 0.0
        upload = self._modulator.upload_seconds(sample, self._mapping) / len(sample)
        return patterns.exposures * (upload + self._timing.period)

    def __str__(self) -> str:
        return f"triggered for {self._timing.exposure:g} s every {self._timing.period:g} s"
