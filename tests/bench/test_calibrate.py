"""Measuring rigs whose flaws are known."""

import json
from collections import deque

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spc
from calibration import calibrate
from drivers import FunctionRig, MockRig
from drivers.bench.optics import illumination
from spc.core.orientation import ORIENTATIONS

SCENE = np.random.default_rng(0).uniform(size=(12, 16))


def home_made(scene=SCENE, lag=2, dark=5.0, noise=0.1, gain=1.0, shape=lambda reading: reading):
    """A rig that shares no code with the mock."""
    rng, line = np.random.default_rng(1), deque([0.0] * lag)

    def expose(mask):
        line.append(shape(gain * (dark + scene[mask].sum() + noise * rng.normal())))
        return line.popleft()

    return FunctionRig(scene.shape, expose)


def advice(found):
    return " ".join(found.advice)


@pytest.fixture(scope="module")
def harsh():
    rig = MockRig(SCENE, bench="harsh")
    return calibrate(rig, rig.stage)


@pytest.mark.parametrize(
    "flaws",
    [
        {"lag": 0},
        {"lag": 40, "noise": 0.0},
        {"gain": -1e-9},
        {"scene": spc.scenes.from_boundary([6] * 16, 12)},
        {"dark": 0.2, "noise": 0.4},
    ],
    ids=["prompt", "late and noiseless", "inverted nanowatts", "levels that cancel", "faint dark"],
)
def test_a_home_made_rig(flaws):
    truth = {"lag": 2, "dark": 5.0, "noise": 0.1, "gain": 1.0} | flaws
    found = calibrate(home_made(**flaws))
    assert (found.lag, found.settling, found.compression, found.ceiling) == (truth["lag"], 0, 0, None)
    assert found.dark == pytest.approx(truth["gain"] * truth["dark"], rel=0.05, abs=0)
    assert found.noise == pytest.approx(abs(truth["gain"]) * truth["noise"], rel=0.05, abs=0)
    assert found.inverted == (truth["gain"] < 0)


@settings(max_examples=8)
@given(st.integers(0, 12), st.floats(0.02, 0.6), st.floats(0.02, 0.2), st.floats(0, 0.6), st.integers(8, 80))
def test_random_benches(lag, carry, nonlinearity, falloff, width):
    effects = {
        "lag": lag,
        "settling": -1e-3 / np.log(carry),
        "nonlinearity": nonlinearity,
        "falloff": falloff,
    }
    rig = MockRig(np.ones((20, width)), bench=effects | {"read_noise": 0.1, "offset": 3, "drift": 0.03})
    found = calibrate(rig, rig.stage, ["white"])
    assert found.lag == lag
    assert found.settling == pytest.approx(carry, abs=1e-3)
    assert found.compression * 20 * width == pytest.approx(nonlinearity, abs=5e-3)
    assert (found.dark, found.noise) == pytest.approx((3, 0.1), rel=0.05)
    assert np.sqrt(np.mean((found.flat - illumination((20, width), rig.bench.settings)) ** 2)) < 0.02


def test_noise_against_signal_and_contrast():
    rig = MockRig(SCENE, bench={"electrons": 1e6, "read_noise": 0.05, "contrast": 100, "offset": 4})
    found = calibrate(rig, rig.stage)
    assert found.shot == pytest.approx(1e-3, rel=0.15)
    assert abs(found.contrast - 100) < 4 * found.uncertainty["contrast"] < 5
    assert found.blocked == pytest.approx(4, abs=0.01)


def test_the_lit_region():
    rig = MockRig(SCENE, bench={"preset": "lab", "aperture": 0.6})
    found = calibrate(rig, rig.stage)
    np.testing.assert_array_equal(found.flat > 0, illumination(SCENE.shape, rig.bench.settings) > 0)
    assert "gets no light" in advice(found)


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_orientation_is_found_and_undone(orientation):
    scene = spc.scenes.from_boundary(np.arange(16) // 2 + 2, 12, (1, 0.2))
    rig = MockRig(scene, bench={"preset": "lab", "orientation": orientation})
    found = calibrate(rig, rig.stage)
    assert found.orientation == orientation
    result = spc.reconstruct(spc.capture(rig, spc.plans.Hadamard(256), calibration=found), "linear")
    assert np.abs(result.image - scene).max() < 0.1


@pytest.mark.parametrize("orientation", ORIENTATIONS)
@pytest.mark.parametrize("vertical", [False, True])
def test_every_decoder_sees_the_scene_upright(orientation, vertical):
    heights = np.linspace(5, 14, 16).round()
    scene = spc.scenes.from_boundary(heights, 20, (0.2, 0.9))
    scene = scene.T if vertical else scene
    rig = MockRig(scene, bench={"orientation": orientation})
    found = spc.Calibration(rig.info.name, rig.info.shape, 0.0, 0.0, 0, orientation=orientation)
    track = spc.capture(rig, spc.plans.Track(200, vertical=vertical), calibration=found)
    for method, options in ("auto", {}), ("boundary", {"levels": (0.2, 0.9)}), ("map", {}):
        result = spc.reconstruct(track, method, **options)
        assert result.settings["vertical"] == vertical
        assert np.abs(result.boundary - heights).mean() < 0.3
        assert np.abs(result.image - scene).mean() < 0.015
    for plan in spc.plans.Hadamard(512), spc.plans.Raster(320), spc.plans.Columns(900, rig.info.shape[1]):
        recording = spc.capture(rig, plan, calibration=found)
        for method in "tv", "l1", "linear":
            np.testing.assert_allclose(spc.reconstruct(recording, method).image, scene, atol=0.02)


def test_a_white_card_is_no_letter():
    rig = MockRig(np.ones((16, 16)), bench="lab")
    found = calibrate(rig, lambda step: None, ["target"])
    assert found.orientation is None
    assert "not recognised" in advice(found)


def test_clipping_that_the_rig_does_not_flag():
    found = calibrate(home_made(shape=lambda reading: min(reading, 70.0)))
    assert (found.ceiling, found.lag, found.compression) == (70, 2, 0)
    assert "Lower the gain: all-on clips" in advice(found)


def test_a_coarse_converter_is_not_taken_for_compression():
    assert calibrate(home_made(noise=0.0, shape=lambda reading: 4 * round(reading / 4))).compression == 0


def test_a_rig_that_sees_nothing_still_has_a_dark_level():
    found = calibrate(MockRig(0 * SCENE, bench="lab"))
    assert not found.responds
    assert found.dark == pytest.approx(2.5, rel=0.01)
    assert "no mask changed the reading" in advice(found)


def test_a_detector_that_clips_in_the_dark_is_an_error():
    with pytest.raises(spc.RigError, match="all mirrors off"):
        calibrate(MockRig(SCENE, bench={"contrast": 2, "full_scale": 0.1}))


def test_advice_comes_only_when_it_is_due(harsh):
    assert calibrate(MockRig(SCENE, bench={"preset": "lab", "edge_loss": 0})).advice == ()
    assert "a checkerboard loses 2.0%" in advice(calibrate(MockRig(SCENE, bench="lab")))
    for words in ("repeats every 10.0 exposures", "all-on clips", "19% of each reading"):
        assert words in advice(harsh)


def test_channels_have_their_own_dark_level():
    found = calibrate(MockRig(np.dstack([0 * SCENE, SCENE]), bench={"contrast": 10, "lag": 1}))
    assert found.lag == 1
    assert found.dark == pytest.approx((0, SCENE.sum() / 10))


def test_steps_are_staged_in_order_and_the_scene_comes_back():
    asked, rig = [], MockRig(SCENE)
    calibrate(rig, lambda step: (asked.append(step), rig.stage(step)), ["blocked", "white"])
    assert asked == ["white", "blocked", "scene"]
    np.testing.assert_allclose(spc.capture(rig, spc.plans.Raster(SCENE.size)).readings, SCENE.T.ravel())


def test_the_file_round_trips_and_is_never_replaced(harsh, tmp_path):
    path = tmp_path / "Mes données" / "bench.json"
    harsh.save(path)
    assert spc.Calibration.load(path) == harsh
    with pytest.raises(spc.InputError, match="exists"):
        harsh.save(path)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 3}, "version 3"),
        ({"format": "other"}, "not a calibration"),
        ({"lag": -1}, "lag must be"),
        ({"lagg": 1}, "did you mean 'lag'"),
        ({"dark": float("nan")}, "dark"),
        ({"settling": 1}, "settling"),
        ({"shape": [10**6, 10**6]}, "past the limit"),
        ({"flat_field": {"cell": [1, 1], "values": [[1]]}}, "cover the frame"),
    ],
)
def test_a_damaged_file_is_refused_by_name(harsh, tmp_path, change, words):
    (tmp_path / "c.json").write_text(json.dumps(harsh.to_json() | change))
    with pytest.raises(spc.InputError, match=f"c.json.*{words}"):
        spc.Calibration.load(tmp_path / "c.json")
