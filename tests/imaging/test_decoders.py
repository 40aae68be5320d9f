import json
from dataclasses import replace

import numpy as np
import pytest
import scipy.linalg
import skimage.data
import skimage.transform
from hypothesis import given
from hypothesis import strategies as st

import spc
from drivers import MockRig
from spc.core.measurements import Measurements
from spc.core.patterns import Bits, Boxes, Grey, HadamardRows
from spc.decoders.imaging import general, l1, linear, tv
from spc.errors import InputError
from spc.plans import Bisect, Columns, Hadamard, Rademacher, Raster, Track
from spc.reconstruction.measuring import assemble

pytestmark = pytest.mark.filterwarnings("error")

every_decoder = pytest.mark.parametrize(
    "decode", [linear.decode, l1.decode, tv.decode, general.decode], ids=["linear", "l1", "tv", "general"]
)
every_prior = pytest.mark.parametrize(
    "decode", [l1.decode, tv.decode, general.decode], ids=["l1", "tv", "general"]
)


def letter_f(height=16, width=32):
    scene = np.zeros((16, 32))
    scene[2:14, 6:10] = scene[2:5, 6:25] = scene[7:10, 6:19] = 1
    return np.kron(scene, np.ones((height // 16, width // 32)))


def photograph(shape):
    return skimage.transform.resize(skimage.data.camera()[::4, ::4], shape)


def measured(scene, plan, noise=0.0):
    return assemble(spc.capture(MockRig(scene, noise=noise), plan))


def from_matrix(matrix, scene, offset=0.0, noise=0.0):
    readings = matrix @ scene.ravel() + offset + np.random.default_rng(1).normal(0, noise, len(matrix))
    return assemble(spc.from_arrays(matrix, readings, shape=scene.shape))


def random_masks(count, pixels):
    return np.random.default_rng(0).integers(0, 2, (count, pixels))


def rms(image, scene):
    assert image.shape == scene.shape
    return np.sqrt(np.mean((image - scene) ** 2))


@every_decoder
@pytest.mark.parametrize(
    "plan",
    [
        Hadamard(128),
        Hadamard(128, "cake-cutting"),
        Raster(128),
        Rademacher(128),
        Rademacher(300),
        Columns(400, 16),
    ],
    ids=repr,
)
def test_complete_noiseless_data_give_back_even_a_random_scene(decode, plan):
    scene = np.random.default_rng(0).normal(size=(8, 16))
    assert rms(decode(measured(scene, plan)).image, scene) < 1e-7


@every_decoder
@pytest.mark.parametrize("offset", [0, 40])
def test_a_whole_basis_of_single_masks_is_exact(decode, offset):
    scene = photograph((16, 16))
    image = decode(from_matrix((scipy.linalg.hadamard(256) + 1) // 2, scene, offset)).image
    assert rms(image.ravel()[1:], scene.ravel()[1:]) < 1e-6
    # The first pixel is lit in every mask, so only its likeness to the rest tells it from an offset.
    assert abs(image[0, 0] - scene[0, 0]) < (0.5 if offset else 1e-6)


@every_prior
@pytest.mark.parametrize("coding", ["signed", "unit norm", "masks", "masks with offset", "repeated rows"])
def test_every_coding_gives_the_letter_in_the_scenes_units(decode, coding):
    scene, masks = letter_f(), random_masks(200, 512)
    matrix = {
        "signed": 2 * masks - 1,
        "unit norm": (2 * masks - 1) / 512**0.5,
        "repeated rows": np.vstack([masks, masks[:50], *[masks[:1]] * 20]),
    }.get(coding, masks)
    result = decode(from_matrix(matrix, scene, offset=1e4 * ("offset" in coding)))
    assert rms(result.image, scene) < 0.005
    assert result.fit > 0.99


def test_linear_is_the_pseudo_inverse():
    scene = photograph((9, 7))
    for count in (30, 200):
        matrix = 2 * random_masks(count, 63) - 1
        measurements = from_matrix(matrix, scene, noise=0.3)
        expected = np.linalg.pinv(matrix) @ measurements.values
        np.testing.assert_allclose(linear.decode(measurements).image.ravel(), expected.ravel(), atol=1e-9)


def test_linear_removes_an_offset_only_if_the_readings_show_one():
    scene, masks = photograph((16, 16)), random_masks(128, 256)
    plain = linear.decode(from_matrix(masks, scene)).image
    np.testing.assert_allclose(plain.ravel(), np.linalg.pinv(masks) @ masks @ scene.ravel(), atol=1e-8)
    assert abs(linear.decode(from_matrix(masks, scene, offset=500)).image.mean() - scene.mean()) < 0.1


@every_decoder
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_results_scale_with_the_data(decode, scale):
    scene = photograph((24, 24))
    plain, scaled = (decode(measured(scene * k, Hadamard(300), noise=0.02 * k)) for k in (1, scale))
    assert rms(scaled.image / scale, plain.image) < 1e-3


@every_decoder
@pytest.mark.parametrize("level", [0, 3.5])
@pytest.mark.parametrize("plan", [Hadamard(1), Hadamard(50), Raster(1), Raster(50)], ids=repr)
def test_a_uniform_scene_comes_back_uniform(decode, level, plan):
    scene = np.full((16, 16), level)
    assert rms(decode(measured(scene, plan)).image, scene) < 1e-4


@every_decoder
@given(
    shape=st.tuples(st.integers(1, 20), st.integers(1, 20)),
    kind=st.sampled_from([Hadamard, Rademacher, Raster, Columns]),
    share=st.floats(0, 1),
    noise=st.sampled_from([0, 0.05]),
)
def test_any_frame_and_budget_gives_a_bounded_picture_and_plain_settings(decode, shape, kind, share, noise):
    scene = photograph(shape)
    result = decode(measured(scene, kind(max(round(share * scene.size), 1)), noise))
    json.dumps([result.settings, result.fit], allow_nan=False)
    assert rms(result.image, scene) < 2


@pytest.mark.parametrize("knows_noise", [True, False])
@pytest.mark.parametrize(("budget", "noise"), [(1024, 0.005), (2048, 0.05), (4096, 0.1)])
def test_the_chosen_weight_is_nearly_the_best(budget, noise, knows_noise):
    scene = photograph((64, 64))
    measurements = measured(scene, Hadamard(budget), noise)
    best = min(rms(tv.decode(measurements, w).image, scene) for w in noise * 2.0 ** np.arange(-4, 2))
    chosen = tv.decode(measurements if knows_noise else replace(measurements, noise=None))
    assert 20 * np.log10(rms(chosen.image, scene) / best) < 0.3


def test_the_fit_predicts_the_pictures_error_and_exposes_unrelated_readings():
    scene = photograph((64, 64))
    measurements = replace(measured(scene, Rademacher(1024)), noise=None)
    result = tv.decode(measurements)
    assert 1 - result.fit == pytest.approx(rms(result.image, scene) ** 2 / scene.var(), rel=0.6)
    assert tv.decode(replace(measurements, values=np.roll(measurements.values, 1))).fit < 0.1


def test_reported_settings_reproduce_the_picture():
    measurements = measured(photograph((32, 32)), Hadamard(400), 0.02)
    result = l1.decode(measurements)
    again = l1.decode(
        measurements, **{key: result.settings[key] for key in ("weight", "basis", "nonnegative")}
    )
    assert rms(again.image, result.image) < 0.005


@every_prior
@pytest.mark.parametrize("order", ["scrambled", "cake-cutting"])
@pytest.mark.parametrize(
    ("scene", "nonnegative"), [(letter_f(32, 64), True), (1 - 2 * letter_f(32, 64), False)]
)
def test_pixels_are_kept_nonnegative_only_where_the_scene_is(decode, order, scene, nonnegative):
    result = decode(measured(scene, Hadamard(700, order), 0.03))
    assert result.settings["nonnegative"] == nonnegative
    assert result.image.min() >= 0 if nonnegative else result.image.min() < -0.9
    assert rms(result.image, scene) < 0.1


def test_general_picks_the_prior_that_suits_the_scene():
    rng = np.random.default_rng(0)
    down, across = np.mgrid[:32, :64]
    scenes = {
        "spline": np.maximum(down + across - 50, 0) / 40,
        "pixel": (rng.random((32, 64)) < 0.055) * rng.uniform(0.5, 1, (32, 64)),
        "dct": 1 + np.cos(np.pi * 21 * (across + 0.5) / 64) * np.cos(np.pi * 9 * (down + 0.5) / 32),
    }
    for basis, scene in scenes.items():
        for noise in (None, np.array([0.002 * scene.size**0.5])):
            result = general.decode(replace(measured(scene, Hadamard(450), 0.002), noise=noise))
            assert result.settings.get("basis") == basis
            assert rms(result.image, scene) < 0.01


@every_decoder
def test_channels_of_any_brightness_decode_together(decode):
    scene = np.stack([letter_f(), 1e-6 * letter_f()[::-1], 0 * letter_f(), -1e3 * letter_f()], axis=-1)
    image = decode(measured(scene, Hadamard(512 if decode is linear.decode else 250))).image
    for channel, brightness in enumerate([1, 1e-6, 1e-6, 1e3]):
        assert rms(image[..., channel], scene[..., channel]) < 0.01 * brightness


@every_decoder
def test_the_flat_field_is_divided_out_and_dead_pixels_are_filled_in(decode):
    scene, flat = letter_f(), np.tile(np.linspace(0.4, 1.6, 32), (16, 1))
    flat[3, 15] = 0
    plan = Hadamard(512 if decode is linear.decode else 250)
    assert rms(decode(replace(measured(scene * flat, plan), flat=flat)).image, scene) < 0.01


@every_prior
@pytest.mark.parametrize("plan", [Raster(1000), Track(1024), Bisect(1024, 128, (-1, 1), 0.15)], ids=repr)
def test_few_pixel_queries_of_a_large_frame_are_joined_up(decode, plan):
    heights = 500 + 150 * np.sin(np.arange(1024) / 200)
    scene = np.where(np.arange(1024)[:, None] < heights, -1.0, 1.0)
    assert rms(decode(measured(scene, plan, 0.15)).image, scene) ** 2 < 0.08


@every_decoder
@given(
    distinct=st.integers(1, 12),
    count=st.integers(1, 80),
    density=st.sampled_from([0, 0.05, 0.5, 1]),
    flat=st.sampled_from([None, np.eye(6, 7)]),
)
def test_masks_that_say_little_give_a_finite_picture(decode, distinct, count, density, flat):
    rng = np.random.default_rng(count)
    masks = Bits.from_masks((rng.random((distinct, 6, 7)) < density)[rng.integers(0, distinct, count)])
    values = masks.matrix() @ rng.random((42, 2)) + rng.normal(0, 0.01, (count, 2))
    result = decode(Measurements((6, 7), (masks,), values, flat))
    json.dumps([result.settings, result.fit], allow_nan=False)
    assert np.abs(result.image).max() < 100


def test_mixed_patterns_decode_as_one_recording():
    scene, rng = letter_f(), np.random.default_rng(0)
    patterns = (
        Boxes.at(scene.shape, rng.integers(0, 14, 40), rng.integers(0, 30, 40), 2, 3),
        HadamardRows(scene.shape, "scrambled", 0, np.arange(60, dtype=np.uint32), coding="pair"),
        Bits.from_masks(rng.random((60, *scene.shape)) < 0.5),
        Grey(scene.shape, rng.normal(size=(60, scene.size))),
    )
    values = np.concatenate(
        [stack.matrix() @ scene.ravel() + 7 * (stack.coding == "mask") for stack in patterns]
    )
    assert rms(general.decode(Measurements(scene.shape, patterns, values[:, None])).image, scene) < 0.01


@every_decoder
def test_nan_and_jobs_too_big_for_memory_are_refused(decode):
    pixels = Boxes.at((4096, 4096), [0, 1], 0)
    with pytest.raises(InputError, match="Measurement 1 is NaN"):
        decode(Measurements(pixels.shape, (pixels,), np.array([[1], [np.nan]])))
    with pytest.raises(InputError, match=r"would take [\d,.]+ GiB.* channels at a time would fit"):
        decode(Measurements(pixels.shape, (pixels,), np.ones((2, 100))))


@pytest.mark.parametrize("options", [{"weight": -1}, {"weight": np.nan}, {"weight": "big"}, {"basis": "db9"}])
def test_bad_options_are_refused_by_name(options):
    with pytest.raises(InputError, match=next(iter(options))):
        l1.decode(measured(letter_f(), Hadamard(20)), **options)
