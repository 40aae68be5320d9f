from dataclasses import replace

import numpy as np
import pytest
from skimage import data

import spc
from drivers import FunctionRig, MockRig
from spc.decoders.edges import boundary
from spc.plans import Bisect, Columns, Raster, Track
from spc.reconstruction.measuring import assemble

PLANS = [Raster, Columns, Bisect, Track]
SHAPE = (96, 128)


def mse(result, scene):
    return np.mean((result.image - scene) ** 2)


def kinked(levels=(-1, 1)):
    return spc.scenes.family("kinked", SHAPE, seed=3, levels=levels)


@pytest.mark.parametrize(("name", "gain"), [("smooth", 4), ("kinked", 2.5), ("rough", 1.4), ("jumps", 1.8)])
def test_boundary_beats_map_and_its_band_covers(name, gain):
    paper, joint, covered = 0, 0, []
    for seed in range(4):
        truth = spc.scenes.boundary(name, (512, 512), seed)
        scene = spc.scenes.from_boundary(truth, 512)
        recording = spc.capture(MockRig(scene, 0.15, seed), Columns(512, columns=64, seed=seed))
        result = spc.reconstruct(recording)
        paper += mse(spc.reconstruct(recording, "map", levels=(-1, 1)), scene)
        joint += mse(result, scene)
        covered.append((result.band[0] <= truth) & (truth <= result.band[1]))
        assert np.median(result.band[1] - result.band[0]) < 14
    assert paper / joint > gain
    assert np.mean(covered) > 0.87


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize(("levels", "noise"), [((-1, 1), 0.15), ((3e-9, 1e-9), 1.5e-10), ((7e9, 9e9), 0)])
def test_levels_polarity_and_noise_come_from_the_data(plan, levels, noise):
    scene = kinked(levels)
    result = spc.reconstruct(spc.capture(MockRig(scene, noise), plan(512)))
    contrast = np.ptp(levels)
    assert result.method == "boundary"
    assert result.settings["levels"] == pytest.approx(levels, abs=0.02 * contrast)
    assert result.settings["noise"] == pytest.approx(noise, rel=0.25, abs=0.002 * contrast)
    assert mse(result, scene) < 0.015 * contrast**2


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_flat_scene_comes_out_flat(plan, noise):
    result = spc.reconstruct(spc.capture(MockRig(np.full(SHAPE, 2.0), noise), plan(512)))
    np.testing.assert_allclose(result.image, 2, atol=0.03)
    assert "no boundary" in result.notes[0]


@pytest.mark.parametrize("plan", PLANS)
def test_a_boundary_may_leave_the_frame(plan):
    truth = np.clip(2 * np.arange(128) - 70, 0, 96)
    result = spc.reconstruct(spc.capture(MockRig(spc.scenes.from_boundary(truth, 96), 0.15), plan(512)))
    assert np.abs(result.boundary - truth).mean() < 0.7


@pytest.mark.parametrize(
    ("plan", "levels"), [(Raster, (0, 1)), (Columns, None), (Bisect, None), (Track, None)]
)
def test_an_unknown_offset_is_removed(plan, levels):
    scene = kinked((0, 1))
    recording = spc.capture(FunctionRig(SHAPE, lambda mask: 40 + scene[mask].sum()), plan(512))
    assert mse(spc.reconstruct(recording, "boundary", levels=levels), scene) < 0.015


@pytest.mark.parametrize("plan", [Raster, Columns])
def test_known_uneven_light_is_divided_out(plan):
    scene, flat = kinked((1, 2)), np.outer(np.linspace(1.6, 0.4, 96), np.linspace(0.7, 1.3, 128))
    measurements = assemble(spc.capture(MockRig(scene * flat, 0.03), plan(768)))
    result = boundary.decode(replace(measurements, flat=flat))
    assert mse(result, scene) < 0.01
    assert result.misfit < 1.5
    assert mse(boundary.decode(measurements), scene) > 0.05


@pytest.mark.parametrize("plan", [Raster, Columns])
def test_two_colours_of_equal_brightness_are_told_apart(plan):
    scene = np.stack([kinked((1, 0)), kinked((0, 1)), np.full(SHAPE, 0.5)], axis=2)
    result = spc.reconstruct(spc.capture(MockRig(scene, 0.05), plan(768)), "boundary")
    assert result.image.shape == scene.shape
    assert mse(result, scene) < 0.008


@pytest.mark.parametrize("plan", [Columns, Bisect, Track])
def test_the_first_part_of_a_capture_with_readings_lost_still_decodes(plan):
    scene = kinked()
    recording = spc.capture(MockRig(scene, 0.1), plan(512))
    light = recording.raw.values.copy()
    light[len(light) * 2 // 3 :] = light[5::17] = np.nan
    result = boundary.decode(assemble(recording, light))
    assert mse(result, scene) < 0.08
    assert result.misfit < 1.5


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("shape", [(16, 16), (300, 1), (1, 300)])
@pytest.mark.parametrize("budget", [1, 7, 100, 256])
def test_any_budget_on_any_frame(plan, shape, budget):
    scene = spc.scenes.from_boundary(np.linspace(0.3, 0.7, shape[1]) * shape[0], shape[0])
    measurements = assemble(spc.capture(MockRig(scene, 0.1), plan(budget)))
    assert len(measurements) <= budget
    result = boundary.decode(measurements)
    assert result.image.shape == shape
    if budget >= 100:
        assert mse(result, scene) < 0.1
    else:  # So few readings cannot find the edge, but the picture must still agree with them.
        residuals = measurements.operator @ result.image.ravel() - measurements.values[:, 0]
        assert np.sum(residuals**2) < 0.5**2 * measurements.each(lambda stack: stack.energy()).sum()


def not_two_regions():
    y, x = np.mgrid[:128, :128] / 128
    return {
        "photograph": data.camera()[::4, ::4] / 255,
        "disc": np.hypot(x - 0.5, y - 0.5) < 0.3,
        "letter": spc.scenes.letter_f((128, 128)),
        "stripe": np.abs(y - 0.5) < 0.17,
        "three levels": np.floor(3 * y) / 2,
    }


@pytest.mark.parametrize("plan", [*(plan(1024) for plan in PLANS), Bisect(1024, levels=(0, 1), noise=0.05)])
def test_other_scenes_are_reported_as_misfits(plan):
    for name, scene in not_two_regions().items():
        recording = spc.capture(MockRig(scene, 0.05), plan)
        for method in "map", "boundary":
            result = spc.reconstruct(recording, method)
            assert result.misfit > 1.5, (name, method)
            assert any("not two regions" in note for note in result.notes)


@pytest.mark.parametrize("plan", [Raster, Track])
def test_auto_falls_back_and_says_so(plan):
    scene = spc.scenes.letter_f((32, 32))
    result = spc.reconstruct(spc.capture(MockRig(scene, 0.05), plan(400)))
    assert result.method != "boundary"
    assert "not two regions" in result.notes[0]
    assert np.corrcoef(result.image.ravel(), scene.ravel())[0, 1] > 0.75
