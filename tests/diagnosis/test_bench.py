"""Captures on a flawed, uncalibrated mock, against the same mock without the flaw."""

import numpy as np
import pytest

import spc
from drivers import MockRig
from spc import plans, scenes
from tests.diagnosis.cases import diagnose, error, kinds, photo

SCENE = photo((32, 32))
PLANS = [plans.Rademacher(300), plans.Columns(300), plans.Hadamard(300), plans.Hadamard(300, "sequency")]


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize(
    ("bench", "expected"),
    [
        ({"lag": 1}, {"lag"}),
        ({"lag": 2}, {"lag"}),
        ({"lag": 7}, {"lag"}),
        ({"lost_triggers": [301]}, {"slip"}),
        ({"lag": 1, "lost_triggers": [151, 400]}, {"lag", "slip"}),
        ({"drift": 0.1, "warm_up": 0.3}, {"drift"}),
    ],
)
def test_flaws_are_undone(plan, bench, expected):
    true = spc.capture(MockRig(SCENE), plan).readings
    found = diagnose(spc.capture(MockRig(SCENE, bench=bench), plan))
    assert kinds(found) == expected
    known = np.isfinite(found.light[:, 0])
    assert known.mean() > 0.8
    np.testing.assert_allclose(found.light[known, 0], true[known], rtol=1e-3, atol=1e-6)


def test_a_clipped_all_on_mask_still_gives_the_mean_level():
    result = spc.reconstruct(
        spc.capture(MockRig(SCENE, bench={"full_scale": 0.45}), plans.Hadamard(1024)), "linear"
    )
    assert kinds(result) == {"clipping"}
    assert error(result.image, SCENE) < 1e-9


@pytest.mark.parametrize("plan", [plans.Hadamard(600), plans.Hadamard(600, "sequency")])
@pytest.mark.parametrize(("preset", "lag"), [("lab", 1), ("harsh", 3)])
def test_presets_decode_without_a_calibration(plan, preset, lag):
    late, in_step = (
        spc.reconstruct(spc.capture(MockRig(SCENE, bench={"preset": preset, "lag": each}), plan), "linear")
        for each in (lag, 0)
    )
    assert any(f"Lag of {lag}:" in message for message in late.messages)
    assert error(late.image, in_step.image) < 0.05


def test_an_even_lag_is_found_where_the_light_cancels():
    scene = scenes.from_boundary(np.full(64, 32), 64)
    assert kinds(diagnose(spc.capture(MockRig(scene, 0.15, bench={"lag": 2}), plans.Columns(256)))) == {"lag"}


def test_a_probed_lag_is_reported():
    rig = MockRig(scenes.family("smooth", (64, 64), levels=(0.1, 1)), bench={"lag": 2})
    assert "Lag of 2:" in diagnose(spc.capture(rig, plans.Bisect(512))).findings[0].message


def test_readings_after_a_slip_of_unknown_direction_are_left_out():
    recording = spc.capture(
        MockRig(np.random.default_rng(0).random((16, 16))), plans.Hadamard(256, "natural")
    )
    readings = np.append(np.delete(recording.readings, 301), 0)
    found = diagnose(spc.from_arrays(recording.blocks[0].patterns.matrix(), readings, (16, 16), pairs=True))
    assert kinds(found) == {"slip"}
    assert np.isnan(found.light[300:]).all()
    np.testing.assert_array_equal(found.light[:280, 0], readings[:280])
