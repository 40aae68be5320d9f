"""The contest, the audit, witnesses and whitening, against dense algebra and chance."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

import spc
from drivers import MockRig
from spc.core.coloured_noise import Band, ColouredNoise
from spc.decoders import contest, witnessed
from spc.plans import Auto, Hadamard, Refine, Track

PHOTOGRAPH = data.camera().reshape(32, 16, 32, 16).mean(axis=(1, 3)) / 255


@given(st.integers(0, 1000))
def test_whitening_is_the_inverse_cholesky_factor_of_the_noise(seed):
    rng = np.random.default_rng(seed)
    bands = tuple(Band(*rng.uniform(0, [3, 0.3, 50])) for _ in range(rng.integers(1, 4)))
    times = np.cumsum(rng.integers(1, 4, 30))
    gaps = np.abs(np.subtract.outer(times, times))
    covariance = np.eye(30) + sum(
        power * np.exp(-width * gaps) * np.cos(turn * gaps) for turn, width, power in bands
    )
    noise, expected = (
        ColouredNoise(bands, times, np.zeros((30, 1))),
        np.linalg.inv(np.linalg.cholesky(covariance)),
    )
    np.testing.assert_allclose(noise.whitened(np.eye(30)).T, expected, atol=1e-9)
    np.testing.assert_allclose(noise.adjoint(np.eye(30)), expected, atol=1e-9)


def test_chance_seldom_wins_a_contest_and_a_better_picture_does():
    rng = np.random.default_rng(0)
    draws = rng.normal(size=(400, 3, 1, 200))
    assert sum(contest.lead(noise + one, noise + other).wins for noise, one, other in draws) <= 6
    assert sum(contest.lead(noise + one / 3, noise + other * 1.5).wins for noise, one, other in draws) > 390


def test_one_reading_decides_no_contest():
    residuals = np.random.default_rng(0).normal(size=(1, 200))
    struck = np.where(np.arange(200) == 7, 1e6, residuals)
    assert not contest.lead(residuals, struck).wins


@pytest.mark.parametrize("plan", [Auto(2048), Refine(2000), Track(2000)], ids=repr)
def test_witnesses_measure_any_pictures_error_and_are_kept_from_it(plan):
    scene = spc.scenes.family("smooth", (64, 64), levels=(0.2, 0.9))
    measurements = spc.measure(spc.capture(MockRig(scene), plan))
    assert len(measurements.witnesses) >= 30 and "hadamard" not in {
        each.kind for each in measurements.patterns
    }
    errors = np.random.default_rng(0).normal(0, 0.1, (40, 64, 64))
    found = [
        witnessed.squared_error(scene + each, 0.3 * np.sum(each**2), measurements.witnesses)
        for each in errors
    ]
    assert np.mean(found) == pytest.approx(4096 * 0.01, rel=0.2)


@pytest.mark.parametrize(
    ("picture", "verdict"),
    [
        (PHOTOGRAPH, "supported"),
        (PHOTOGRAPH.T, "unchecked"),
        (0.7 * PHOTOGRAPH, "unchecked"),
        (np.roll(PHOTOGRAPH, 1, 1), "unchecked"),
        (np.full((32, 32), PHOTOGRAPH.mean()), "unchecked"),
    ],
    ids=["true", "transposed", "dim", "shifted", "flat"],
)
def test_the_audit_judges_anyones_picture(picture, verdict):
    recording = spc.capture(MockRig(PHOTOGRAPH, bench={"read_noise": 0.2}), Hadamard(400))
    result = spc.reconstruct(recording, lambda measurements: picture)
    assert result.verdict == verdict and ("unexplained" in " ".join(result.notes)) == (verdict == "unchecked")


def test_a_pedestal_is_no_signal():
    rigs = (MockRig(PHOTOGRAPH + pedestal, bench={"white": 1, "read_noise": 0.5}) for pedestal in (0, 20))
    bare, raised = (spc.reconstruct(spc.capture(rig, Hadamard(1024)), "linear").psnr for rig in rigs)
    assert raised == pytest.approx(bare, abs=1)


def test_the_error_is_the_same_however_the_readings_are_imported():
    recording = spc.capture(MockRig(PHOTOGRAPH, bench={"read_noise": 0.1}), Hadamard(300, "sequency"))
    matrix, values = recording.blocks[0].patterns.matrix(), recording.readings.reshape(-1, 2) @ [1, -1]
    runs = (
        recording,
        spc.from_arrays(matrix, values, (32, 32)),
        spc.from_arrays("sequency", values, (32, 32), count=300),
    )
    results = [spc.reconstruct(run) for run in runs]
    ratios = [np.sqrt(np.mean(each.error**2) / np.mean((each.image - PHOTOGRAPH) ** 2)) for each in results]
    assert min(ratios) > 0.5 and max(ratios) < min(2, 1.5 * min(ratios))
