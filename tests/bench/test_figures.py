"""Edge loss, curves, coupling and spectra in a calibration, on its twin and in a check."""

from itertools import count

import numpy as np
import pytest

import spc
from calibration import calibrate, selftest
from drivers import FunctionRig, MockRig, TwinRig
from tests.bench.test_calibrate import SCENE, advice, home_made


def test_a_power_law_is_measured_and_undone():
    rig = home_made(dark=0, noise=0.001, shape=lambda light: 3 + np.sign(light) * abs(light) ** 0.7)
    found = calibrate(rig)
    assert (found.power, found.compression) == pytest.approx((0.7, 0), abs=0.01)
    image = spc.reconstruct(spc.capture(rig, spc.plans.Hadamard(256), calibration=found), "linear").image
    assert np.std(image / image.mean() * SCENE.mean() - SCENE) < 0.02


def test_ac_coupling_is_measured_and_advised_against():
    held = [0.0]

    def coupled(light):
        held[0] += 0.02 * (light - held[0])
        return light - held[0]

    found = calibrate(home_made(dark=0, shape=coupled))
    assert found.coupling == pytest.approx(0.02, rel=0.05) and "DC coupling" in advice(found)
    assert (found.edge_loss, found.settling) == (0, 0)


def test_a_tone_in_the_dark_is_measured():
    time = count()
    band = calibrate(home_made(shape=lambda light: light + np.sin(2 * np.pi * 0.23 * next(time)))).flicker
    assert (band.frequency, band.width, band.size) == pytest.approx((0.23, 0, 0.5**0.5), abs=0.01)


def test_a_sound_rig_has_none_of_these():
    found = calibrate(home_made())
    assert (found.power, found.coupling, found.edge_loss, found.wander) == (1, 0, 0, 0)
    assert (found.flicker, found.spikes, found.dead_channels) == (None, None, ())


@pytest.mark.parametrize(
    ("effects", "figure", "expected"),
    [
        ({"edge_loss": 0.2}, lambda found: (found.edge_loss, found.power), (0.2, 1)),
        ({"power": 0.8}, lambda found: (found.power,), (0.8,)),
        ({"coupling": 0.1}, lambda found: (found.coupling,), (0.01,)),
        (
            {"spikes": 0.03},
            lambda found: (found.spikes.share, found.spikes.size, found.noise),
            (0.03, 100, 0.05),
        ),
        (
            {"ambient": 2, "flicker": 0.5, "coherence": 0.02},
            lambda found: (found.flicker.frequency, found.flicker.width, found.flicker.size),
            (0.1, 1 / (80 * np.pi), 0.5**0.5),
        ),
    ],
    ids=["edge loss", "power", "coupling", "spikes", "flicker"],
)
def test_a_twin_has_what_was_measured(effects, figure, expected):
    found = calibrate(MockRig(SCENE, bench={"read_noise": 0.05} | effects))
    for each in found, calibrate(TwinRig(SCENE, found)):
        assert figure(each) == pytest.approx(expected, rel=0.25)


def test_wander_is_the_allan_deviation_of_one_over_f_noise():
    # Each of its 14 octaves holds an equal share of the variance, and the Allan variance is twice that.
    found = [calibrate(MockRig(SCENE, seed=seed, bench={"wander": 0.01})) for seed in range(4)]
    twins = [calibrate(TwinRig(SCENE, each, seed=seed)) for seed, each in enumerate(found, 4)]
    for group in found, twins:
        assert np.mean([each.wander for each in group]) == pytest.approx(0.01 * np.sqrt(2 / 14), rel=0.2)


def test_dead_channels_take_their_neighbours_light():
    cube = SCENE[..., None] * np.linspace(0.5, 1, 10)
    rig = MockRig(cube, bench={"read_noise": 0.01, "dead_channels": [4, 5]})
    found = calibrate(rig)
    assert found.dead_channels == calibrate(TwinRig(cube, found)).dead_channels == (4, 5)
    image = spc.reconstruct(spc.capture(rig, spc.plans.Hadamard(256), calibration=found), "linear").image
    np.testing.assert_allclose(image, cube, atol=0.02)


@pytest.mark.parametrize(
    ("ceiling", "grade"), [(0.3, "failed"), (0.8, "failed"), (0.95, "failed"), (2, "ok")]
)
def test_a_check_fails_clipping_that_no_flag_admits(ceiling, grade):
    noise = np.random.default_rng(0).normal
    rig = FunctionRig(
        SCENE.shape, lambda mask: min(SCENE[mask].sum() + noise(0, 0.05), ceiling * SCENE.sum())
    )
    assert [verdict.grade for verdict in selftest.prove_light(rig)] == [grade]


def test_a_check_tells_the_loss_and_what_to_do(cli, tmp_path):
    scene = "{family: smooth, shape: [64, 64], levels: [0.5, 0.6]}"
    (path := tmp_path / "rig.yaml").write_text(
        f"rig: {{kind: mock, scene: {scene}, bench: {{edge_loss: 0.1}}}}"
    )
    done = cli("check", path)
    assert done.code == 0 and "a checkerboard passes 9.7% less" in done.out and "diffracted light" in done.out


@pytest.mark.parametrize(
    "effects", [{"coupling": 0.3}, {"wander": 0.01}, {"nonlinearity": 0.5}, {"lag": 8}], ids=str
)
def test_a_check_takes_no_other_flaw_for_edge_loss_or_clipping(effects):
    (verdict,) = selftest.prove_light(MockRig(SCENE, bench={"read_noise": 0.05} | effects))
    assert verdict.grade == "ok"
