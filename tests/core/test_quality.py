import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from skimage import data, metrics

import spc
from spc import scenes


@pytest.mark.parametrize("name", ["camera", "astronaut"])
def test_psnr_and_ssim_agree_with_scikit_image(name):
    truth = getattr(data, name)()[100:190, 200:320] / 255
    image = truth + np.random.default_rng(0).normal(0, 0.05, truth.shape)
    compared, channel_axis = spc.compare(image, truth), 2 if truth.ndim == 3 else None
    assert not compared.rescaled
    assert compared.psnr == pytest.approx(metrics.peak_signal_noise_ratio(truth, image, data_range=1))
    assert compared.ssim == pytest.approx(
        metrics.structural_similarity(truth, image, data_range=1, channel_axis=channel_axis)
    )


def test_other_units_are_fitted_but_noise_and_negatives_are_not_flattered():
    truth = scenes.family("still-life", (48, 64))
    noise = np.random.default_rng(0).normal(0, 1, truth.shape)
    in_nanowatts = spc.compare(3e-9 * (truth + 0.01 * noise) + 1e-9, truth)
    assert in_nanowatts.rescaled and in_nanowatts.psnr == pytest.approx(40, abs=0.3)
    assert spc.compare(truth + noise, truth).psnr == pytest.approx(0, abs=0.3)
    rough = truth + 0.5 * noise
    assert spc.compare(0.01 * rough, truth).psnr == pytest.approx(spc.compare(1e6 * rough, truth).psnr)
    assert spc.compare(1 - truth, truth).psnr < 10


@settings(max_examples=25, derandomize=True, deadline=None)
@given(*[st.integers(1, 12)] * 4)
def test_resizing_averages_over_areas(height, width, new_height, new_width):
    scene = np.random.default_rng(height).random((height, width))
    fine = np.kron(scene, np.ones((new_height, new_width)))
    expected = fine.reshape(new_height, height, new_width, width).mean(axis=(1, 3))
    np.testing.assert_allclose(scenes.resized(scene, (new_height, new_width)), expected, atol=1e-12)


def test_a_picture_loads_in_colour_on_black_and_to_a_longest_side(tmp_path):
    pixels = np.zeros((10, 500, 4), np.uint8)
    pixels[..., 0], pixels[:, :250, 3] = 255, 255
    Image.fromarray(pixels).save(tmp_path / "wide.png")
    scene = scenes.load(tmp_path / "wide.png", (1, 2), colour=True)
    np.testing.assert_allclose(scene, [[[1, 0, 0], [0, 0, 0]]], atol=1e-6)
    assert scenes.load(tmp_path / "wide.png", 100).shape == (2, 100)


def test_a_picture_past_the_largest_frame_loads_only_if_it_is_shrunk(tmp_path):
    Image.new("L", (5000, 4000), 51).save(tmp_path / "large.png", compress_level=1)
    np.testing.assert_allclose(scenes.load(tmp_path / "large.png", 10), np.full((8, 10), 0.2))
    with pytest.raises(spc.InputError, match="past the limit"):
        scenes.load(tmp_path / "large.png")
