import numpy as np
import pytest

import spc
from drivers import FunctionRig, MockRig
from spc.core.patterns import Boxes
from spc.core.rig import read
from tests.rig_contract import SCENE, STACKS, RigContract


class TestMockRig(RigContract):
    @pytest.fixture
    def rig(self):
        return MockRig(SCENE)


class TestFunctionRig(RigContract):
    @pytest.fixture
    def rig(self):
        return FunctionRig(SCENE.shape, lambda mask: SCENE[mask].sum())


def test_the_mock_has_the_papers_noise():
    rig = MockRig(np.zeros((64, 8)), noise=0.15)
    assert read(rig, Boxes.at((64, 8), np.zeros(20_000), 0)).values.std() == pytest.approx(0.15, rel=0.02)
    pairs = spc.capture(rig, spc.plans.Columns(20_000)).readings
    assert (pairs[::2] - pairs[1::2]).std() / np.sqrt(64) == pytest.approx(0.15, rel=0.02)


def test_noise_depends_on_seed_and_index_alone():
    masks = STACKS["masks"]
    whole = read(MockRig(SCENE, 0.1, seed=1), masks).values
    np.testing.assert_array_equal(read(MockRig(SCENE, 0.1, seed=1), masks[10:], start=10).values, whole[10:])
    assert not np.isclose(read(MockRig(SCENE, 0.1, seed=2), masks).values, whole).any()


@pytest.mark.parametrize("answer", [None, "1.5", [1, 2], [1j, 2j]])
def test_a_function_that_returns_no_number_is_named(answer):
    with pytest.raises(spc.RigError, match="must return 1 real number"):
        spc.capture(FunctionRig((2, 2), lambda mask: answer), spc.plans.Raster(4))
