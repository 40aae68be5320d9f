"""An optical table for emulated modulators: the bench model, lit through whatever mirrors they set."""

import numpy as np

from drivers.bench.model import Bench
from spc.core.rig import Readings


class Table:
    """`scene` is imaged onto blocks of `block` mirrors from `origin`. The table is its own detector."""

    name, channels, full_scale = "photodiode", 1, None

    def __init__(self, scene, origin, block, bench="ideal"):
        self.bench = Bench(scene, bench)
        self._origin, self._block = origin, block
        self.held, self.closed = None, False
        self.sequences = []
        self.lose_pulses = 0
        self._armed = self._pulses = None

    def mask(self, mirrors):
        """The scene's pixels that these mirrors light, which must be whole blocks and nothing else."""
        (top, left), (tall, wide), (height, width) = self._origin, self._block, self.bench.shape
        area = mirrors[top : top + tall * height, left : left + wide * width]
        mask = area[::tall, ::wide]
        assert (area.reshape(height, tall, -1) == np.repeat(mask, wide, axis=1)[:, None]).all()
        assert np.count_nonzero(mirrors) == np.count_nonzero(mask) * tall * wide
        return mask.copy()

    def hold(self, mirrors):
        self.held = None if mirrors is None else self.mask(mirrors)

    def play(self, frames, exposure, period):
        masks = np.array([self.mask(mirrors) for mirrors in frames])
        self.sequences.append((len(masks), exposure, period))
        self.pulse(self.bench.show(masks, exposure), exposure, period)

    def pulse(self, light, exposure, period):
        assert self._armed is not None, "the sequence started before the detector was armed"
        self._pulses = light[self.lose_pulses :]

    def read(self) -> Readings:
        return self.bench.show((np.zeros(self.bench.shape, bool) if self.held is None else self.held)[None])

    def capacity(self, exposure, period):
        return 1000

    def arm(self, count):
        self._armed, self._pulses = count, None

    def collect(self, seconds):
        self._armed = None
        return self._pulses

    def close(self):
        self.closed = True
