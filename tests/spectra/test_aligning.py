"""Runs between which the scene moved."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spc
from drivers import MockRig
from spc.core.patterns import Bits
from spc.core.patterns.shifted import Displacement, Shifted
from spc.plans import Hadamard, Raster

FINE = spc.scenes.family("still-life", (160, 160))


def seen(down, right):
    """32x32 pixels of the fine scene, which has moved by quarters of one."""
    top, left = round(16 - 4 * down), round(16 - 4 * right)
    return spc.scenes.resized(FINE[top : top + 128, left : left + 128], (32, 32))


def captured(scene, plan):
    return spc.capture(MockRig(scene, 0.003, seed=1), plan)


def shifts(result):
    return [finding.message for finding in result.findings if finding.kind == "shift"]


@settings(max_examples=10)
@given(st.floats(-3, 3), st.floats(-3, 3))
def test_a_shifted_pattern_reads_the_moved_scene_under_the_beam_that_stayed(down, right):
    (y, x), masks = np.indices((20, 24)), np.zeros((3, 20, 24), bool)
    masks[:, 6:-6, 6:-6] = np.random.default_rng(0).random((3, 8, 12)) < 0.5
    flat, scene, moved = 1 + x / 10, *(np.sin((y - a) / 2 + (x - b) / 3) for a, b in ((0, 0), (down, right)))
    patterns = Shifted((20, 24), Bits.from_masks(masks), Displacement((20, 24), (down, right), flat))
    read = patterns.product().forward((flat * scene)[None])[0]
    assert read == pytest.approx(np.sum(masks * flat * moved, axis=(1, 2)), abs=0.01)
    assert patterns.matrix() @ (flat * scene).ravel() == pytest.approx(read, abs=1e-4)
    assert patterns.product().adjoint(np.eye(3)) == pytest.approx(patterns.matrix(), abs=1e-5)


def test_runs_are_aligned_with_the_first_and_improve_on_it():
    colour, steps = np.array([1, 0.5]), [(0, 0), (2, -1), (-1.5, 0)]
    runs = [captured(seen(*by)[..., None] * colour, Hadamard(300, seed=n)) for n, by in enumerate(steps)]
    alone, together = spc.reconstruct(runs[0], "tv"), spc.reconstruct(runs, "tv")
    second, third = shifts(together)
    assert "run 2 the scene had moved 2.0 pixels down and 1.0 left" in second and "1.5 pixels up" in third
    errors = [np.std(each.image - seen(0, 0)[..., None] * colour) for each in (alone, together)]
    assert together.verdict == "supported" and errors[1] < 0.7 * errors[0]
    assert np.array_equal(pickle.loads(pickle.dumps(together)).error, together.error)


@pytest.mark.parametrize("plan", [Raster("20%"), Hadamard("100%", region=(6, 8, 16, 16))])
def test_a_coarse_picture_feigns_no_shift(plan):
    runs = [captured(seen(0, 0), each) for each in (plan, Hadamard(100, "sequency"))]
    assert not shifts(spc.measure(runs))
