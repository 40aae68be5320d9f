"""What every rig must do. Subclass `RigContract` and give it a `rig` fixture that looks at `SCENE`."""

import numpy as np
import pytest

import spc
from spc.core.patterns import Bits, Boxes, HadamardRows
from spc.core.rig import read

SCENE = np.random.default_rng(7).uniform(0.1, 1, (6, 10))
_MASKS = np.random.default_rng(8).random((25, *SCENE.shape)) < 0.5

STACKS = {
    "boxes": Boxes.at(SCENE.shape, [0, 5, 1, 0, 0], [9, 0, 2, 0, 0], [1, 1, 3, 6, 0], [1, 1, 4, 10, 0]),
    "masks": Bits.from_masks(_MASKS),
    "column pairs": next(spc.plans.Columns(7, columns=3).run(SCENE.shape)),
    "hadamard pairs": HadamardRows(SCENE.shape, "scrambled", 5, np.array([0, 1, 63], "u4"), coding="pair"),
    "hadamard masks": HadamardRows(SCENE.shape, "grid", 0, np.array([2, 127, 40], "u4")),
}


class RigContract:
    tolerance = 1e-9
    """In units of one fully lit pixel. The rig must be free of noise, with unit gain and no offset."""

    def test_says_what_it_is(self, rig):
        assert (rig.info.shape, rig.info.channels) == (SCENE.shape, 1)
        assert rig.info.name

    @pytest.mark.parametrize("name", STACKS)
    def test_reads_the_light_of_each_mask(self, rig, name):
        readings = read(rig, STACKS[name])
        expected = (STACKS[name].masks() * SCENE).sum(axis=(1, 2))
        np.testing.assert_allclose(readings.values[:, 0], expected, atol=self.tolerance, rtol=0)
        assert not readings.flags.any()

    @pytest.mark.parametrize("size", [1, 24])
    def test_batch_size_changes_nothing(self, rig, size):
        masks = STACKS["masks"]
        parts = [read(rig, masks[first : first + size], first).values for first in range(0, 25, size)]
        np.testing.assert_allclose(
            np.concatenate(parts), read(rig, masks).values, atol=self.tolerance, rtol=0
        )

    def test_runs_a_capture(self, rig):
        recording = spc.capture(rig, spc.plans.Raster(SCENE.size))
        np.testing.assert_allclose(recording.readings, SCENE.T.ravel(), atol=self.tolerance, rtol=0)

    def test_closes_twice(self, rig):
        with rig as entered:
            assert entered is rig
        rig.close()
