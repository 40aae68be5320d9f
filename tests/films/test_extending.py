"""Plans that would have begun otherwise under a larger budget go on from what they have."""

import tempfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import drivers
import spc
from spc.plans import Auto, Raster
from tests.films import reels

SCENE = spc.scenes.family("still-life", (32, 32))


def masks(recording):
    return np.vstack([block.patterns.matrix() for block in recording.blocks if block.role == "measure"])


def error(recording, scene, method):
    return np.std(spc.reconstruct(recording, method, diagnose=False).image - scene)


@settings(max_examples=10)
@given(st.integers(1, 13), st.integers(2, 13), st.data())
def test_a_raster_fills_in_and_reads_no_pixel_twice(height, width, data):
    budgets = data.draw(st.sets(st.integers(1, height * width), min_size=2, max_size=3))
    scene = np.arange(height * width, dtype=float).reshape(height, width)
    with tempfile.TemporaryDirectory() as folder:
        for number, budget in enumerate(sorted(budgets)):
            recording = spc.capture(drivers.MockRig(scene), Raster(budget), folder, extend=number > 0)
            assert len(set(recording.readings)) == recording.exposures == budget


def test_a_raster_stays_even_within_its_region(tmp_path):
    rig, region = drivers.MockRig(SCENE), (4, 8, 24, 24)
    spc.capture(rig, Raster(100, region=region), tmp_path)
    runs = (spc.capture(rig, Raster(288, region=region), to, extend=bool(to)) for to in (tmp_path, None))
    pixels = (masks(run).sum(axis=0).reshape(32, 32)[4:28, 8:] for run in runs)
    extended, whole = (each.reshape(3, 8, 3, 8).sum(axis=(1, 3)) for each in pixels)
    assert extended.sum() == 288 and abs(extended - whole).max() <= 2


def test_auto_goes_on_to_nearly_the_picture_of_a_whole_run_and_resumes(tmp_path):
    rig = drivers.MockRig(SCENE)
    first = spc.capture(rig, Auto(200), tmp_path / "run")
    spc.save(first, tmp_path / "stopped")
    extended = spc.capture(rig, Auto(600), tmp_path / "run", extend=True)
    assert np.array_equal(extended.readings[: first.exposures], first.readings)
    assert 580 < extended.exposures <= 600
    assert len(np.unique(masks(extended), axis=0)) == extended.measurements
    assert error(extended, SCENE, "tv") < 1.3 * error(spc.capture(rig, Auto(600)), SCENE, "tv")
    with pytest.raises(KeyboardInterrupt):
        spc.capture(rig, Auto(600), tmp_path / "stopped", extend=True, watch=reels.stopping_at(400))
    resumed = spc.capture(rig, Auto(600), tmp_path / "stopped", resume=True)
    assert np.array_equal(resumed.readings, extended.readings)


def test_auto_goes_on_tracking_an_edge(tmp_path):
    edge = spc.scenes.family("smooth", (256, 256), levels=(0.2, 0.9)).T
    rig = drivers.MockRig(edge, noise=0.05)
    first = spc.capture(rig, Auto(400), tmp_path)
    extended = spc.capture(rig, Auto(800), tmp_path, extend=True)
    assert "went on tracking" in extended.account
    assert error(extended, edge, "boundary") < error(first, edge, "boundary") / 2


def after_a_pause(later, folder):
    spc.capture(drivers.FunctionRig(SCENE.shape, lambda mask: SCENE[mask].sum()), Auto(250), folder)
    rig = drivers.FunctionRig(SCENE.shape, lambda mask: later[mask].sum())
    return spc.reconstruct(spc.capture(rig, Auto(500), folder, extend=True), "tv")


def test_a_scene_that_was_moved_in_the_pause_is_not_supported(tmp_path):
    assert after_a_pause(np.roll(SCENE, 3, 1), tmp_path).verdict == "unchecked"


def test_a_lamp_that_grew_brighter_in_the_pause_costs_the_picture_nothing(tmp_path):
    steady, brighter = (after_a_pause(gain * SCENE, tmp_path / str(gain)) for gain in (1, 1.1))
    assert steady.verdict == "supported"
    assert np.std(brighter.image - SCENE) < 1.1 * np.std(steady.image - SCENE)
