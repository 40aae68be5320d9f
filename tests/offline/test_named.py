"""Patterns by name, against bases that are written out here or come from other libraries."""

import numpy as np
import pytest
import pywt
import skimage.data
from scipy.linalg import hadamard

import spc
from drivers import MockRig
from spc.core.patterns import Sinusoids
from spc.errors import InputError

SCENE = skimage.data.camera()[128:384].reshape(16, 16, 32, 16).mean(axis=(1, 3)) / 255


def walsh(size):
    return np.array(sorted(hadamard(size), key=lambda row: np.count_nonzero(np.diff(row))))


SPECTRUM = walsh(16) @ SCENE @ walsh(32).T
ZIGZAG = sorted(np.ndindex(16, 32), key=lambda at: (sum(at), at[0] if sum(at) % 2 else at[1]))


def check(recording, convention, scene=SCENE):
    assert recording.manifest.plan.get("convention") == convention
    np.testing.assert_allclose(spc.reconstruct(recording, "linear", diagnose=False).image, scene, atol=1e-8)


def test_zigzag_may_stop_anywhere():
    assert ZIGZAG[:6] == [(0, 0), (0, 1), (1, 0), (2, 0), (1, 1), (0, 2)]  # As in JPEG.
    kept = np.zeros((16, 32))
    kept[tuple(np.transpose(ZIGZAG[:200]))] = 1
    expected = walsh(16).T @ (kept * SPECTRUM) @ walsh(32) / 512
    check(spc.from_arrays("walsh2d", [SPECTRUM[at] for at in ZIGZAG[:200]], (16, 32)), "zigzag", expected)
    check(spc.from_arrays("walsh2d", kept * SPECTRUM, (16, 32)), "rows", expected)
    check(spc.from_arrays("walsh2d", (kept * SPECTRUM).T, (16, 32), column_major=True), "rows", expected)


def test_a_map_in_sylvesters_order_is_told_from_one_by_sequency():
    check(spc.from_arrays("walsh2d", hadamard(16) @ SCENE @ hadamard(32), (16, 32)), "natural")


@pytest.mark.parametrize("order", ["sequency", "cake-cutting"])
def test_spcs_own_orders(order):
    captured = spc.capture(MockRig(SCENE[:12, :20]), spc.plans.Hadamard(90, order))
    recording = spc.from_arrays(order, captured.readings, (12, 20), pairs=True)
    assert recording.blocks[0].patterns == captured.blocks[-1].patterns


@pytest.mark.parametrize("first", [0, 1])
def test_row_numbers_count_from_0_or_1(imported, tmp_path, first):
    rows = np.sort(np.random.default_rng(0).permutation(np.arange(1, 511))[:300])
    values = walsh(512)[rows] @ SCENE.ravel()
    np.savetxt(
        tmp_path / "log.csv",
        np.column_stack([rows + first, values]),
        "%.9g",
        ",",
        header="row,V",
        comments="",
    )
    recording = imported(tmp_path / "log.csv", "walsh", "--shape", "16x32", "--rows", "row")
    np.testing.assert_array_equal(recording.blocks[0].patterns.matrix(), walsh(512)[rows])
    np.testing.assert_allclose(recording.readings, values, rtol=1e-8)


def test_rasters():
    snake = np.where(np.arange(16)[:, None] % 2, SCENE[:, ::-1], SCENE)
    check(spc.from_arrays("raster", SCENE.ravel(), (16, 32)), "rows")
    check(spc.from_arrays("raster", snake.ravel(), (16, 32)), "serpentine")
    check(spc.from_arrays("raster", SCENE.T.ravel(), (16, 32), column_major=True), "rows")


@pytest.mark.parametrize(("levels", "flip"), [(2, None), (4, "vertical")])
def test_a_haar_pyramid_from_pywavelets(levels, flip):
    pyramid = pywt.coeffs_to_array(pywt.wavedec2(SCENE, "haar", level=levels))[0]
    recording = spc.from_arrays("haar", pyramid, (16, 32), flip=flip)
    check(recording, f"{levels}-level,falling,across,orthonormal", SCENE[::-1] if flip else SCENE)


@pytest.mark.parametrize(
    ("phases", "origin"),
    [((0, 120, 240), "centred"), ((0, 90, 180, 270), "corner"), ((0, 180, 90, 270), "centred")],
)
def test_fourier_fringes_over_half_of_the_plane(phases, origin, tmp_path):
    y, x = np.indices(SCENE.shape)
    steps = np.zeros((16, 32, len(phases)))
    for v, u in np.ndindex(9, 32):
        angles = 2 * np.pi * (v * y / 16 + u * x / 32)[..., None] + np.radians(phases)
        steps[v, u] = 3 + np.einsum("yx,yxk->k", SCENE, 0.5 + 0.5 * np.cos(angles))
    steps = np.fft.fftshift(steps, (0, 1)) if origin == "centred" else steps
    spc.save(spc.from_arrays("fourier", steps, (16, 32)), tmp_path / "run")
    check(spc.load(tmp_path / "run"), f"{len(phases)}-step,{origin}")
    places = np.flatnonzero(steps[..., 0])
    listed = spc.from_arrays(
        "fourier:from-0", steps.reshape(512, -1)[places].ravel(), (16, 32), rows=places, flip="both"
    )
    check(listed, f"{len(phases)}-step,{origin},from-0", SCENE[::-1, ::-1])


def test_a_complex_spectrum():
    check(spc.from_arrays("fourier", np.fft.fft2(SCENE), (16, 32)), "complex,corner")


def test_sinusoids_multiply_as_their_matrix():
    stack, random = Sinusoids((4, 6), np.arange(48, dtype="u4")[::-1]), np.random.default_rng(0)
    image, values = random.random((2, 4, 6)), random.random((2, 48))
    np.testing.assert_allclose(
        stack.product().forward(image), image.reshape(2, -1) @ stack.matrix().T, atol=1e-12
    )
    np.testing.assert_allclose(stack.product().adjoint(values), values @ stack.matrix(), atol=1e-12)
    np.testing.assert_allclose(stack.energy(), (stack.matrix() ** 2).sum(axis=1), atol=1e-12)


def test_readings_that_cannot_choose_say_so(cli, tmp_path):
    np.save(tmp_path / "flat.npy", np.random.default_rng(0).normal(1, 0.1, 256))
    outcome = cli(
        "import",
        "--readings",
        tmp_path / "flat.npy",
        "--patterns",
        "raster",
        "--shape",
        "16x16",
        "-o",
        tmp_path / "run",
    )
    assert "cannot tell" in outcome.out


@pytest.mark.parametrize(
    ("name", "readings", "options", "reason"),
    [
        ("walsh2d:spiral", np.arange(-9, 9), {}, "zigzag, diagonals"),
        ("fourier", np.ones(100), {}, "--rows"),
        ("haar", np.zeros((16, 32)), {}, "all zero"),
        ("walsh", [1, 2], {"rows": [0, 512]}, "from 0 to 512"),
        ("walsh", [1, 2], {"rows": [0.5, 1]}, "whole numbers"),
        ("dct", [1, 2], {}, "The names are"),
    ],
)
def test_refusals(name, readings, options, reason):
    with pytest.raises(InputError, match=reason):
        spc.from_arrays(name, readings, (16, 32), **options)


def test_a_lopsided_scenes_second_reading_is_not_taken_for_its_first():
    across = np.where(np.arange(32) < 16, 1.0, 0.25)
    scene = np.tile(across, (32, 1)) + np.random.default_rng(4).uniform(0, 0.1, (32, 32))
    walsh = hadamard(32)[np.argsort((np.diff(hadamard(32)) != 0).sum(axis=1))]
    recording = spc.from_arrays("walsh2d:rows", (walsh @ scene @ walsh.T).ravel(), (32, 32))
    np.testing.assert_allclose(spc.reconstruct(recording, "linear").image, scene, atol=1e-4)


def test_the_contest_overrules_a_smooth_stand_in_on_a_sharp_scene():
    disc = spc.scenes.family("disc", (32, 32), seed=4)
    pyramid = pywt.coeffs_to_array(pywt.wavedec2(disc, "haar", level=3))[0]
    recording = spc.from_arrays("haar", pyramid + np.random.default_rng(0).normal(0, 0.01, pyramid.shape))
    assert recording.manifest.plan["convention"] == "3-level,falling,across,orthonormal"
