"""Edges between pixels, blurred and shaded, and objects, from patterns of any kind."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr
from scipy.stats import multivariate_normal
from skimage import data

import spc
from drivers import MockRig
from drivers.mock import noisy_mock
from spc.core.measurements import Measurements
from spc.core.patterns import Bits, Boxes, Grey
from spc.decoders.edges.priors import Posterior
from spc.decoders.edges.weights import Weights
from spc.files.report.edge_plots import transfer
from spc.files.report.page import page
from spc.plans import Bisect, Columns, Hadamard, Rademacher, Raster, Track

SHAPE, LEVELS = (80, 96), (0.2, 0.9)
ROWS, COLUMNS = np.indices(SHAPE)


def mse(result, scene):
    return np.mean((result.image - scene) ** 2)


def captured(scene, plan, noise=0.5):
    return spc.capture(noisy_mock(scene, "exposure", noise, 5), plan)


def knife(angle=7.0, offset=41.3, blur=1.6):
    """Drawn from the closed form, with the blur at right angles to the edge."""
    heights = offset + np.tan(np.radians(angle)) * (np.arange(96) - 47.5)
    across = (ROWS + 0.5 - heights) * np.cos(np.radians(angle))
    return heights, 0.2 + 0.7 * ndtr(across / np.sqrt(blur**2 + 1 / 12))


@pytest.mark.parametrize(
    ("name", "gain"),
    [("smooth", 2), ("subpixel", 20), ("blurred", 20), ("shaded", 30), ("walk", 1.5), ("disc", 5)],
)
def test_the_scene_model_beats_total_variation(name, gain):
    scene = spc.scenes.family(name, SHAPE, 21, levels=LEVELS)
    recording = captured(scene, Hadamard(200))
    result = spc.reconstruct(recording)
    assert mse(result, scene) < mse(spc.reconstruct(recording, "tv"), scene) / gain
    assert result.settings["shaded"] == (name == "shaded")
    assert result.settings["whole_pixels"] == (name == "smooth")
    assert 0.4 < np.mean(result.error**2) / mse(result, scene) < 4


@pytest.mark.parametrize(
    ("plan", "noise"),
    [
        (Rademacher(200), 0.5),
        (Track(400), 0.5),
        (Track(400), 0.02),
        (Columns(400), 0.05),
        (Raster(2000), 0.02),
        (Bisect(500), 0.02),
    ],
    ids=repr,
)
def test_a_knife_edge_is_measured(plan, noise):
    heights, scene = knife()
    result = spc.reconstruct(captured(scene, plan, noise))
    assert np.sqrt(np.mean((result.boundary - heights) ** 2)) < 0.1
    assert result.edge_width == pytest.approx(1.6, rel=0.1)
    assert abs(result.line.angle - 7) < 4 * result.line.angle_error < 0.6
    assert abs(result.line.offset - 41.3) < 4 * result.line.offset_error < 0.3


def test_a_steep_edge_is_given_for_each_row_and_its_blur_across_it():
    heights, scene = knife(-25, 38.6, 2.2)
    result = spc.reconstruct(captured(scene.T, Hadamard(200)))
    assert result.settings["vertical"]
    assert result.edge_width == pytest.approx(2.2, rel=0.05)
    np.testing.assert_allclose(result.outlines[0], np.column_stack([range(96), heights - 0.5]), atol=0.15)


def test_the_edge_spread_shows_a_profile_that_is_not_gaussian():
    across = (ROWS + 0.5 - 40 - 0.1 * (COLUMNS - 48)) / np.hypot(1, 0.1)
    scene = 0.2 + 0.7 * np.clip(across / 8 + 0.5, 0, 1)  # A slit 8 pixels wide, whose MTF is a sinc.
    result = spc.reconstruct(captured(scene, Hadamard(600), 0.1), "boundary")
    distance, profile, _ = result.edge_spread
    np.testing.assert_allclose(profile, np.clip(distance / 8 + 0.5, 0, 1), atol=0.02)
    frequency = np.array([0, 0.05, 0.125, 0.18])
    np.testing.assert_allclose(
        transfer(result.edge_spread, frequency)[0], abs(np.sinc(8 * frequency)), atol=0.06
    )


def test_each_side_may_have_its_own_shading_and_colour():
    cover = spc.scenes.through_a_lens(40 + 9 * np.sin(np.arange(96) / 17), 80, (1, 0), 1)[..., None]
    top = np.multiply.outer(1 + 0.3 * COLUMNS / 96, [0.5, 0.1, 0.2])
    bottom = np.multiply.outer(1 - 0.2 * ROWS / 80, [0.1, 0.8, 0.9])
    scene = bottom + (top - bottom) * cover
    assert mse(spc.reconstruct(captured(scene, Rademacher(250), 0.2)), scene) < 1e-5


def test_imported_masks_with_room_light_and_a_glitch():
    rng, (heights, scene) = np.random.default_rng(3), knife()
    masks = rng.random((250, *SHAPE)) < 0.5
    readings = 1e-9 * ((masks * scene).sum(axis=(1, 2)) + 900 + rng.normal(0, 0.3, 250))
    readings[77] *= 1.02
    result = spc.reconstruct(spc.from_arrays(masks, readings, shape=SHAPE), "boundary", diagnose=False)
    assert np.abs(result.boundary - heights).max() < 0.15
    assert result.settings["levels"] == pytest.approx([0.2e-9, 0.9e-9], abs=5e-12)


def test_given_levels_are_kept():
    heights, scene = knife()
    result = spc.reconstruct(captured(1.1 - scene, Hadamard(150)), "boundary", levels=(0.9, 0.2))
    assert result.settings["levels"] == pytest.approx([0.9, 0.2], abs=1e-5)
    assert np.abs(result.boundary - heights).max() < 0.2


@pytest.mark.parametrize("plan", [Hadamard(400), Columns(900)], ids=repr)
def test_objects_come_as_closed_outlines(plan):
    discs = {(25.3, 30.6): 14.2, (55.1, 68.4): 10.7}
    inset = np.max([radius - np.hypot(ROWS - y, COLUMNS - x) for (y, x), radius in discs.items()], axis=0)
    result = spc.reconstruct(captured(0.1 + 0.6 * np.clip(inset + 0.5, 0, 1), plan, 0.1))
    assert result.method == "outlines" and result.boundary is None
    for points, (middle, radius) in zip(sorted(result.outlines, key=len)[::-1], discs.items(), strict=True):
        np.testing.assert_array_equal(points[0], points[-1])
        assert np.abs(np.hypot(*(points - middle).T) - radius).mean() < 0.15


def test_a_small_object_beside_the_edge_is_not_lost():
    scene = knife()[1]
    scene[8:17, 60:69] = 0.9
    result = spc.reconstruct(captured(scene, Rademacher(250)))
    assert result.boundary is None and result.image[9:16, 61:68].mean() > 0.7


@pytest.mark.parametrize(
    "scene", [data.camera()[:480:6, :480:5] / 255, np.floor(ROWS / 27) / 2 + (COLUMNS > 60) / 5]
)
def test_other_scenes_stay_pictures(scene):
    result = spc.reconstruct(captured(scene, Hadamard(500)))
    assert result.method not in ("boundary", "outlines") and not result.outlines


@pytest.mark.parametrize("vertical", [False, True])
def test_track_lights_many_columns_at_once_in_a_dim_beam(vertical):
    heights = spc.scenes.boundary("shaded", SHAPE, 8)
    scene = spc.scenes.family("shaded", SHAPE, 8, levels=LEVELS)
    recording = captured(scene.T if vertical else scene, Track(300, vertical), 2)
    result = spc.reconstruct(recording)
    assert recording.measurements == 300 and not result.findings
    assert np.abs(result.boundary - heights).mean() < 0.3


def test_map_decodes_the_boxes_of_a_dim_track():
    heights, scene = knife()
    assert np.abs(spc.reconstruct(captured(scene, Track(300), 2), "map").boundary - heights).mean() < 3.5


def test_whole_steps_lose_nothing_and_give_a_line():
    heights = np.rint(30 + 0.2 * np.arange(96))
    result = spc.reconstruct(spc.capture(MockRig(spc.scenes.from_boundary(heights, 80), 0.1), Track(300)))
    np.testing.assert_array_equal(result.boundary, heights)
    assert result.edge_width == 0 and result.line.angle == pytest.approx(np.degrees(np.arctan(0.2)), abs=0.1)


def test_files_and_the_report_hold_the_measurements(tmp_path):
    recording = captured(knife()[1], Hadamard(150))
    result = pickle.loads(pickle.dumps(spc.reconstruct(recording)))
    spc.save_result(result, tmp_path / "edge.csv")
    table = np.genfromtxt(tmp_path / "edge.csv", delimiter=",", names=True)
    np.testing.assert_allclose(table["boundary"], result.boundary)
    for name, value in ("edge_width", result.edge_width), *result.line._asdict().items():
        np.testing.assert_allclose(table[name], value)
    assert f"{result.line.angle:.3f} ±" in (html := page(recording, result)) and "MTF" in html
    disc = spc.reconstruct(captured(spc.scenes.family("disc", SHAPE), Hadamard(200)))
    spc.save_result(disc, tmp_path / "disc.csv")
    table = np.loadtxt(tmp_path / "disc.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(table[:, 1:3], disc.outlines[0])


@given(st.integers(0, 10**6))
def test_weights_are_the_operators_columns(seed):
    rng, shape = np.random.default_rng(seed), (30, 28)
    origins = rng.integers(0, 20, (3, 2)).astype(np.int32)
    stacks = (
        Boxes(shape, np.hstack([origins, origins[::-1] // 3])),
        Bits(shape, (8, 3), origins, rng.integers(0, 256, (3, 3), np.uint8), coding="pair"),
        Bits.from_masks(rng.random((2, *shape)) < 0.5),
        Grey(shape, rng.normal(size=(2, 840))),
    )
    measurements = Measurements(shape, stacks, np.zeros((10, 1)), flat=rng.random(shape))
    weights = Weights(measurements)
    for pixels in rng.choice(840, (3, 4), replace=False):
        sums = weights.sums(pixels, np.arange(4), 4, np.ones((1, 4)))[0]
        np.testing.assert_allclose(sums.T, measurements.operator @ np.eye(840)[:, pixels], atol=1e-5)


@given(st.integers(0, 10**6))
def test_the_posterior_gives_the_marginal_likelihood(seed):
    rng = np.random.default_rng(seed)
    design, values, prior, at = (
        rng.normal(size=(7, 4)),
        rng.normal(size=7),
        rng.uniform(0.1, 3, 4),
        rng.normal(size=4),
    )
    posterior = Posterior.of(design.T @ design, design.T @ (values - design @ at), prior, at)
    evidence = multivariate_normal(design @ posterior.mean).logpdf(values) - posterior.occam
    assert evidence == pytest.approx(
        multivariate_normal(cov=np.eye(7) + design * prior @ design.T).logpdf(values)
    )


@pytest.mark.parametrize(("height", "beam"), [(7.3, np.inf), (44.3, 24)], ids=["border", "narrow beam"])
def test_track_finds_an_edge_where_its_first_tiles_mislead(height, beam):
    heights, scene = knife(2, height, 1)
    scene = scene * np.exp(-((ROWS - 36) ** 2 + (COLUMNS - 52) ** 2) / (2 * beam**2))
    assert np.abs(spc.reconstruct(captured(scene, Track(400))).boundary - heights).mean() < 0.2


@pytest.mark.parametrize("plan", [Track(400), Hadamard(200)], ids=repr)
def test_the_band_covers_stairs_that_the_optics_blur(plan):
    shares = []
    for seed in range(3):
        heights = spc.scenes.boundary("smooth", SHAPE, seed)
        scene = spc.scenes.through_a_lens(heights, SHAPE[0], LEVELS, 0.7)
        low, high = spc.reconstruct(captured(scene, plan)).band
        shares.append(np.mean((low <= heights) & (heights <= high)))
        assert np.median(high - low) < 1.5
    assert np.mean(shares) > 0.88


def test_an_edge_is_found_on_an_uncalibrated_bench():
    heights, scene = knife()
    result = spc.reconstruct(spc.capture(MockRig(scene, seed=1, bench="lab"), Hadamard(200)))
    assert result.settings["shaded"] and np.abs(result.boundary - heights).mean() < 0.1


def test_track_follows_an_edge_whose_dark_side_outshines_the_ends_of_the_bright_one():
    scene = spc.scenes.family("shaded", (128, 128), 2, levels=LEVELS[::-1])
    assert mse(spc.reconstruct(captured(scene, Track(512), 0.02)), scene) < 1e-5


def test_track_notices_a_blur_that_its_short_runs_take_for_noise():
    scene = spc.scenes.family("knife", (64, 64), 3, levels=LEVELS[::-1])
    recording = spc.capture(noisy_mock(scene, "exposure", 0.1, 3), Track(512))
    assert spc.reconstruct(recording).edge_width == pytest.approx(2, rel=0.1)


def test_outlines_give_way_where_a_general_decoder_gets_the_corners():
    scene = 0.05 + 0.9 * spc.scenes.letter_f((64, 80))
    recording = spc.capture(MockRig(scene), spc.plans.Hadamard(512))
    assert spc.compare(spc.reconstruct(recording), scene).psnr > 60
