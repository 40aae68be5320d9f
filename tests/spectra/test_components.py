"""Many channels, decoded as the few spectra of which they are mixed."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spc
from benchmarks.cubes import cube, materials, patches
from drivers import MockRig
from spc.decoders.spectral import subspace
from spc.reconstruction.spectra import Components


def captured(scene, noise, budget="25%"):
    return spc.capture(MockRig(scene, bench={"white": 1, "read_noise": noise}), spc.plans.Hadamard(budget))


def rms(difference):
    return np.sqrt(np.mean(np.square(difference)))


def test_components_beat_bands_and_know_their_error():
    scene = cube("shaded", 32, 48, seed=3)
    result = spc.reconstruct(recording := captured(scene, 4))
    assert result.verdict == "supported"
    assert 2 <= result.settings["components"] <= 4
    assert rms(result.image - scene) < 0.65 * rms(spc.reconstruct(recording, "tv").image - scene)
    assert 0.6 < rms(result.error) / rms(result.image - scene) < 2
    np.testing.assert_allclose(pickle.loads(pickle.dumps(result)).error, result.error)


def test_a_material_too_small_for_the_singular_values_keeps_its_spectrum():
    scene = np.tile(0.3 + 0.3 * patches(48, 2, 0)[..., :1], 64)
    line = 0.33 * np.exp(-(((np.arange(64) - 40) / 6) ** 2) / 2)
    scene[5:8, 38:41] += line
    measurements = spc.measure(recording := captured(scene, 3))
    table = subspace.detail(measurements, np.ones(len(measurements)))[0] / (3 * 2**0.5)
    assert subspace.leading(table)[0][1] < subspace.noise_edge(*table.shape)
    image = spc.reconstruct(recording).image
    assert np.corrcoef(image[5:8, 38:41].mean(axis=(0, 1)), line)[0, 1] > 0.85


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("known", [True, False])
def test_noise_adds_no_component(seed, known):
    scene = patches(24, 3, 1) @ materials(3, 40, seed)
    measurements = spc.measure(captured(scene, 0.3 + seed / 100, "100%"))
    found = Components.of(measurements if known else replace(measurements, noise=None))
    assert len(found.spectra) == 2  # Three materials differ in two ways.


def test_complete_noiseless_readings_come_back_exactly():
    scene = np.random.default_rng(0).random((8, 8, 3)) @ materials(3, 200, 0) + np.linspace(0, 1, 200)
    result = spc.reconstruct(captured(scene, 0, 64))
    assert result.settings["components"] == 3
    np.testing.assert_allclose(result.image, scene, atol=1e-7)


def test_unrelated_channels_stay_apart():
    scene = np.dstack([patches(16, 2, seed)[..., 0] for seed in range(12)])
    measurements = spc.measure(captured(scene, 0.05, 200))
    assert Components.of(measurements) is None
    assert Components.of(replace(measurements, noise=None)) is None


def test_channels_tell_their_own_noise_and_a_lone_line_is_no_noise():
    rng, sigma = np.random.default_rng(0), np.linspace(0.2, 0.8, 32)
    scene = patches(16, 3, 0) @ materials(3, 32, 0)
    scene[4:12, 2:8, 9] += 1
    masks = rng.integers(2, size=(600, 256))
    readings = masks @ scene.reshape(256, 32) + np.linspace(50, 0, 32) + sigma * rng.normal(size=(600, 32))
    recording = spc.from_arrays(masks, readings, (16, 16))
    np.testing.assert_allclose(np.median(spc.measure(recording).sigma, axis=0) / sigma, 1, atol=0.35)
    assert rms((spc.reconstruct(recording).image - scene)[..., 9]) < 0.05


def test_noise_that_the_channels_share_is_not_averaged_away():
    recording = captured(np.ones((16, 16, 16)), 1, 256)
    flicker = np.random.default_rng(0).normal(size=(512, 1))
    recording = replace(recording, raw=spc.Readings.of(recording.readings + flicker))
    mean = spc.measure(recording, diagnose=False).mixed(np.full((16, 1), 1 / 16))
    assert mean.noise.mean() == pytest.approx(np.sqrt(2 * (1 + 1 / 16)), rel=0.15)


def test_an_edge_between_two_spectra_keeps_its_boundary_and_levels():
    boundary, spectra = spc.scenes.boundary("smooth", (32, 32)), materials(2, 12, 0)
    scene = spectra[spc.scenes.from_boundary(boundary, 32, (0, 1)).astype(int)]
    result = spc.reconstruct(spc.capture(MockRig(scene, 0.05), spc.plans.Columns(256, 32)))
    assert np.abs(result.boundary - boundary).mean() < 0.3
    np.testing.assert_allclose(result.settings["levels"], spectra, atol=0.03)


@given(st.integers(0, 99), st.sampled_from([16, 64, 300]), st.sampled_from([3.0, 30.0]))
def test_smoothing_hardly_harms_even_a_ragged_spectrum(seed, bands, height):
    rng = np.random.default_rng(seed)
    true = height * rng.normal(size=(20, bands))
    assert rms(subspace.smoothed(true + rng.normal(size=true.shape))[0] - true) < 1.4


def test_a_few_references_add_no_component():
    rig = MockRig(patches(24, 3, 1) @ materials(3, 40, 0), bench={"white": 1, "read_noise": 0.5})
    measurements = spc.measure(spc.capture(rig, spc.plans.Rademacher(400, pairs=False)))
    assert len(Components.of(measurements).spectra) == 2


def test_edges_inside_cells_that_no_pattern_resolves_are_left_to_the_network():
    scene = patches(64, 4, 14) @ [0.1, 0.4, 0.7, 1]
    recording = spc.capture(MockRig(scene), spc.plans.Hadamard(1024, "sequency"))
    assert rms(spc.reconstruct(recording).image - scene) < 0.8 * rms(
        spc.reconstruct(recording, "tv").image - scene
    )
