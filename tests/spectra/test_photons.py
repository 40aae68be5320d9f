"""Counts: how the mock draws them, how they are weighed, and what comes of them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import calibration
import spc
from benchmarks.cubes import photograph
from drivers import MockRig

SCENE = photograph("camera", 64)


def counting(scene, photons, seed=0, **bench):
    """A rig that sees so many photons from a pixel of the scene's mean brightness."""
    return MockRig(scene, seed=seed, bench={"white": 1, "electrons": 1000 * photons / scene.mean(), **bench})


def scanned(rig, share="100%", **options):
    return spc.capture(rig, spc.plans.Raster(share), **options)


def rms(difference):
    return np.sqrt(np.mean(np.square(difference)))


@pytest.mark.parametrize("photons", [0.2, 3, 99, 101, 5000])
def test_the_mock_draws_poisson_counts(photons):
    counts = scanned(counting(np.ones((128, 128)), photons)).readings * photons
    np.testing.assert_allclose(counts, np.rint(counts), atol=1e-9)
    levels = np.unique(np.rint(counts))
    below = np.searchsorted(np.sort(counts), levels + 0.5) / len(counts)
    assert np.abs(below - stats.poisson.cdf(levels, photons)).max() < 1.63 / len(counts) ** 0.5


def test_a_dim_scan_beats_equal_weights_and_is_honest_in_light_and_dark():
    recording = scanned(counting(SCENE, 3))
    result, measurements = spc.reconstruct(recording), spc.measure(recording)
    assert result.settings["photon"] == pytest.approx(SCENE.mean() / 3)
    equal = replace(measurements, noise=None, noise_law=None)
    rival = spc.reconstruct(recording, lambda _: spc.reconstruction.auto.decode(equal))
    assert rms(result.image - SCENE) < 10 ** (-1 / 20) * rms(rival.image - SCENE)
    assert result.image.mean() == pytest.approx(SCENE.mean(), rel=0.03)
    for part in SCENE < 0.2, SCENE > 0.7:
        assert 0.6 < rms(result.error[part]) / rms((result.image - SCENE)[part]) < 1.6


def test_points_of_light_keep_their_brightness():
    scene = np.full((48, 48), 0.02)
    stars = tuple(np.random.default_rng(0).integers(48, size=(2, 30)))
    scene[stars] = 1
    assert spc.reconstruct(scanned(counting(scene, 3))).image[stars].mean() == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("how", ["counts", "analogue", "calibrated", "uneven"])
def test_sigma_follows_the_expected_light_and_not_the_count(how):
    rig = counting(SCENE, 5, **{"read_noise": 0.04, "offset": 2} if how == "analogue" else {})
    known = calibration.calibrate(rig) if how == "calibrated" else None
    measurements = spc.measure(scanned(rig, 3000 if how == "uneven" else 4096, calibration=known))
    light = measurements.operator @ SCENE.ravel()
    scores = (measurements.values[:, 0] - light - 2 * (how == "analogue")) / measurements.noise[:, 0]
    for part in light < 0.2, light > 0.7:
        assert 0.75 < scores[part].std() < 1.25
    weights = measurements.noise[light > 0.7, 0] ** -1
    assert abs(np.average(scores[light > 0.7] / weights, weights=weights**2)) < 0.03


@pytest.mark.parametrize("name", ["camera", "coins", "moon"])
def test_texture_is_not_taken_for_noise(name):
    scene = photograph(name, 64)
    measurements = spc.measure(scanned(MockRig(scene, 0.02)))
    assert measurements.noise_law is None
    assert spc.compare(spc.reconstruct(scanned(MockRig(scene))), scene).psnr > 45
    assert (
        0.8
        < np.std(
            (measurements.values[:, 0] - measurements.operator @ scene.ravel()) / measurements.sigma[:, 0]
        )
        < 1.25
    )


def test_a_noiseless_picture_in_whole_numbers_is_no_count_of_photons():
    scene = np.rint(255 * SCENE[:32, 16:48])
    np.testing.assert_allclose(spc.reconstruct(scanned(MockRig(scene))).image, scene, atol=1e-6)


@pytest.mark.parametrize("channels", [1, 12])
def test_imported_counts_are_known_even_if_none_is_zero(channels):
    counts = np.random.default_rng(0).poisson(30 + 20 * SCENE.reshape(-1, 1), (4096, channels))
    law = spc.measure(spc.from_arrays("raster", counts, (64, 64)), diagnose=False).noise_law
    np.testing.assert_allclose(law, [[0] * channels, [1] * channels])


def test_a_faint_picture_is_not_taken_for_two_regions_but_two_regions_are():
    edge = spc.scenes.family("smooth", (32, 32), levels=(0.2, 1))
    assert spc.reconstruct(scanned(counting(edge, 3))).boundary is not None
    assert spc.reconstruct(scanned(counting(photograph("moon", 128), 3, seed=2))).boundary is None
