import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spc
from drivers import MockRig
from spc.decoders.imaging import conjugate_gradients, general, learned, tv
from spc.decoders.network import denoiser
from spc.plans import Columns, Hadamard, Rademacher, Raster
from tests.imaging.test_decoders import from_matrix, measured, photograph, random_masks, rms

pytestmark = pytest.mark.filterwarnings("error")


def gain(image, rival, scene):
    return 20 * np.log10(rms(rival, scene) / rms(image, scene))


@pytest.mark.parametrize(
    ("plan", "shape", "noise"),
    [
        (Hadamard(1000), (64, 64), 0),
        (Hadamard(1200, "sequency"), (64, 64), 0.02),
        (Rademacher(700), (43, 69), 0.01),
    ],
    ids=repr,
)
def test_the_network_wins_on_a_photograph(plan, shape, noise):
    scene = photograph(shape)
    measurements = measured(scene, plan, noise)
    result = general.decode(measurements)
    assert result.method == "learned"
    assert gain(result.image, tv.decode(measurements).image, scene) > 0.5


def test_imported_masks_with_an_offset_and_unknown_noise():
    scene = photograph((40, 40))
    measurements = from_matrix(random_masks(500, 1600), scene, offset=1e3, noise=0.1)
    assert gain(learned.decode(measurements).image, tv.decode(measurements).image, scene) > 0.5


def test_each_channel_has_its_own_scale():
    scene, scales = photograph((32, 32)), np.array([1, 1e-9, 1e9])
    image = learned.decode(measured(scene[..., None] * scales, Hadamard(400))).image / scales
    assert max(rms(image[..., channel], scene) for channel in range(3)) < 0.04


def test_noisy_readings_count_for_less():
    scene, rng = photograph((32, 32)), np.random.default_rng(0)
    clean = measured(scene, Hadamard(800))
    sigma = np.where(np.arange(800) % 2, 10.0, 0.1)[:, None]
    told = replace(clean, values=clean.values + rng.normal(0, sigma), noise=sigma)
    untold = replace(told, noise=np.full_like(sigma, 7))
    assert gain(learned.decode(told).image, learned.decode(untold).image, scene) > 6


@pytest.mark.parametrize("order", ["scrambled", "sequency"])
@pytest.mark.parametrize("kind", ["stars", "speckle", "blank"])
def test_scenes_unlike_photographs_come_out_no_worse_than_with_tv(kind, order):
    pixels = np.random.default_rng(3).random((64, 64))
    scene = {"stars": 1.0 * (pixels < 0.005), "speckle": pixels, "blank": 0 * pixels + 1}[kind]
    measurements = measured(scene, Hadamard(800, order), 0.02)
    assert gain(general.decode(measurements).image, tv.decode(measurements).image, scene) > -0.1


def test_the_dim_rim_of_a_beam_is_not_blown_up():
    scene, radii = photograph((32, 32)), np.hypot(*(np.mgrid[:32, :32] - 15.5)) / 16
    flat, rim = np.exp(-3 * radii**2), radii > 1
    result = general.decode(replace(measured(scene * flat, Hadamard(1024), 0.01), flat=flat))
    assert rms(result.image[rim], scene[rim]) < 0.25 * np.sqrt(np.mean((0.01 / flat[rim]) ** 2))
    assert result.error[rim].mean() > 2 * result.error[radii < 0.5].mean()


@settings(max_examples=12)
@given(
    shape=st.tuples(st.integers(1, 30), st.integers(1, 30)),
    kind=st.sampled_from([Hadamard, Rademacher, Raster, Columns]),
    share=st.floats(0, 1),
    noise=st.sampled_from([0, 0.05]),
)
def test_any_frame_and_budget_gives_a_bounded_picture_and_error(shape, kind, share, noise):
    scene = photograph(shape)
    result = learned.decode(measured(scene, kind(max(round(share * scene.size), 1)), noise))
    json.dumps([result.settings, result.fit, result.psnr], allow_nan=False)
    assert result.method == "learned" and result.error.shape == shape
    assert rms(result.image, scene) < 1.5


@pytest.mark.parametrize("turn", [0, 1, 7])
def test_tiles_leave_no_seams(turn, monkeypatch):
    scene = photograph((45, 150))
    noisy = np.float32(scene + np.random.default_rng(0).normal(0, 0.05, (2, *scene.shape)))
    whole = denoiser.denoise(noisy, np.float32([0.05, 0.05]), turn)
    assert rms(whole[1], scene) < 0.03
    monkeypatch.setattr(denoiser, "_TILE", 64)
    assert np.abs(denoiser.denoise(noisy, np.float32([0.05, 0.05]), turn) - whole).max() < 1 / 255


def test_damped_least_squares_matches_the_normal_equations():
    rng = np.random.default_rng(0)
    matrix, values = rng.standard_normal((8, 12), np.float32), rng.standard_normal((2, 8), np.float32)
    forward, adjoint = lambda x: x[:, 0] @ matrix.T, lambda v: (v @ matrix)[:, None]
    found = conjugate_gradients.solve(forward, adjoint, values, np.array([0.1, 5]), 1e-6, 30).images[:, 0]
    for x, b, damping in zip(found, values, [0.1, 5], strict=True):
        expected = np.linalg.solve(matrix.T @ matrix + damping * np.eye(12), b @ matrix)
        np.testing.assert_allclose(x, expected, atol=1e-4)


@pytest.mark.parametrize(
    "plan", [Hadamard(4096), Hadamard(2000, "sequency"), Rademacher(6000), Raster(4096)], ids=repr
)
def test_noise_is_estimated_from_the_readings_alone(plan):
    scene = photograph((64, 64))
    measurements = replace(measured(scene, plan, 0.08), noise=None)
    residuals = measurements.values[:, 0] - measurements.operator @ scene.ravel()
    assert 0.8 < np.std(residuals / general.noise(measurements)[:, 0]) < 1.25


def test_the_runtime_loads_only_when_needed_and_leaves_no_trace(tmp_path):
    code = (
        "import sys, numpy, spc.decoders.imaging.learned as learned;"
        "assert 'onnxruntime' not in sys.modules;"
        "learned.denoise(numpy.zeros((1, 8, 8), 'f4'), numpy.ones(1, 'f4'), 0)"
    )
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_"))}
    subprocess.run([sys.executable, "-c", code], env=environment | {"HOME": str(tmp_path)}, check=True)
    assert not any(tmp_path.iterdir())


def test_a_frame_of_one_row_goes_through_the_network():
    scene = spc.scenes.family("still-life", (1, 64))
    result = spc.reconstruct(spc.capture(MockRig(scene), spc.plans.Refine(20)), "learned")
    assert np.std(result.image - scene) < np.std(scene) / 2
