"""Multilevel and Fourier masks, and budgets as shares."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

import spc
from drivers import MockRig
from spc.core.patterns import Atoms, Bits, merge
from spc.operators import Sensing
from spc.plans import Auto, Bisect, Fourier, Given, Hadamard, Raster, Refine, Track
from spc.plans.multilevel import Levels

shapes = st.tuples(st.integers(1, 40), st.integers(1, 40))


def asked(plan, shape):
    (patterns,) = merge(plan.run(shape))
    return patterns


@given(shapes, st.booleans(), st.integers(0, 2**64 - 1))
def test_products_and_the_mock_agree_with_the_masks(shape, pairs, seed):
    patterns = asked(Hadamard(max(shape[0] * shape[1] // 3, 1), "multilevel", seed, pairs), shape)
    rng = np.random.default_rng(0)
    scene, values, matrix = rng.random(shape), rng.random(len(patterns)), patterns.matrix()
    sensing = Sensing([patterns])
    np.testing.assert_allclose(sensing.forward(scene[None])[0], matrix @ scene.ravel(), atol=1e-9)
    np.testing.assert_allclose(sensing.adjoint(values[None]).ravel(), values @ matrix, atol=1e-9)
    bench = MockRig(scene).bench
    np.testing.assert_array_equal(bench.expose(patterns).values, bench.expose(Bits.showing(patterns)).values)


def test_multilevel_is_a_basis_that_starts_all_on_and_extends_itself():
    whole = asked(Hadamard(512, "multilevel"), (16, 32))
    matrix = whole.matrix().astype(int)
    np.testing.assert_array_equal(matrix @ matrix.T, 512 * np.eye(512))
    assert whole.lit()[0].all() and asked(Hadamard(70, "multilevel"), (16, 32)) == whole[:70]
    with pytest.raises(spc.InputError, match="at most 512"):
        asked(Hadamard(513, "multilevel"), (16, 32))


def test_atoms_beyond_their_tiling_are_refused():
    zero = np.zeros(1, np.uint16)
    with pytest.raises(spc.InputError, match="beyond"):
        Atoms((8, 8), (2, 2), (4, 4), 0, zero + 16, zero)
    with pytest.raises(spc.InputError, match="do not suit"):
        Atoms((8, 8), (2, 1 << 30), (4, 4), 0, zero, zero)


@given(st.integers(1, 300), st.floats(1e-4, 1))
def test_in_noise_the_best_patterns_are_those_that_greedy_choice_finds(count, noise):
    levels = Levels.of((8, 8), 0)
    read = np.zeros(64, np.intp)
    for _ in range(count):
        read[levels.best(1, levels.usual_strengths, noise, read)] += 1
    at_once = np.bincount(levels.best(count, levels.usual_strengths, noise), minlength=64)
    np.testing.assert_array_equal(np.sort(at_once), np.sort(read))


def test_three_phase_steps_give_the_fourier_transform():
    y, x = np.mgrid[:48, :60]
    scene = np.exp(-((y - 20) ** 2 + (x - 35) ** 2) / 60)
    values = asked(Fourier(13), scene.shape).matrix()[1:] @ scene.ravel()
    found = 4 / 3 * values.reshape(-1, 3) @ np.exp(2j * np.pi * np.arange(3) / 3)
    expected = np.fft.fft2(scene)[[0, 1, -1, 1], [1, 0, 1, 1]]
    np.testing.assert_allclose(found, expected, atol=0.05 * scene.sum())  # Dither shifts by half a pixel.


def test_fourier_has_each_frequency_once():
    assert len(asked(Fourier(1 + 3 * 17), (5, 7))) == 52
    with pytest.raises(spc.InputError, match="at most 52"):
        asked(Fourier(53), (5, 7))


@pytest.mark.parametrize("kind", [Auto, Bisect, Fourier, Hadamard, Raster, Refine, Track])
def test_a_share_of_the_pixels_is_that_number(kind):
    scene = spc.scenes.letter_f((20, 50))
    share, number = (spc.capture(MockRig(scene), kind(budget)) for budget in ("12.5 %", 125))
    assert share.manifest == number.manifest and share.blocks == number.blocks


def test_shares_in_given_masks_and_studies():
    assert Given(np.eye(16, dtype=bool).reshape(16, 4, 4), budget="25%").budget == 4
    study = spc.studies.Study([{"name": "auto", "plan": {"kind": "auto"}}], ["10%", "0.7%"], shape=(20, 50))
    assert next(study.each_trial()).plan((20, 50)).exposures == 100


@pytest.mark.parametrize("share", ["0%", "-5%", "%", "nan%", "5%%", "half%", "1e99%"])
def test_other_shares_are_refused(share):
    with pytest.raises(ValidationError, match="share of the pixels"):
        Hadamard(share)
