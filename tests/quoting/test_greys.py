"""Grey patterns, and the baselines that referees ask for."""

import csv

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, label

import spc
from calibration import calibrate
from drivers import FunctionRig, MockRig
from spc.plans import Cyclic, Fourier, Given, Hadamard

SCENE = gaussian_filter(np.random.default_rng(0).random((12, 10)), 0.7)
GREYS = np.random.default_rng(1).random((150, 12, 10))


def projector(gamma=1.0, seen=None, grey=True):
    def expose(levels):
        (seen if seen is not None else []).append(levels)
        return 2 + np.sum(levels**gamma * SCENE)

    return FunctionRig(SCENE.shape, expose, grey=grey)


@pytest.mark.parametrize("pairs", [False, True])
@pytest.mark.parametrize("grey", [False, True])
def test_the_recording_holds_what_was_shown(grey, pairs, tmp_path):
    seen = []
    spc.capture(projector(seen=seen, grey=grey), Given(GREYS, pairs), tmp_path)
    recording = spc.load(tmp_path)
    np.testing.assert_allclose(
        np.vstack([block.patterns.light() for block in recording.blocks]), seen, atol=1e-15
    )
    assert seen[0].dtype == (float if grey else bool)
    np.testing.assert_allclose(np.mean(seen[:: 1 + pairs], (1, 2)), GREYS.mean((1, 2)), atol=0.03)
    np.testing.assert_allclose(spc.reconstruct(recording, "linear", diagnose=False).image, SCENE, atol=1e-6)


@pytest.mark.parametrize("gamma", [1, 1.8, 2.4])
def test_a_gamma_is_measured_and_undone(gamma):
    known = calibrate(rig := projector(gamma))
    assert known.gamma == pytest.approx(gamma, abs=0.01)
    recording = spc.capture(rig, Fourier(184), calibration=known)
    assert spc.measure(recording).patterns[0].kind == "fringes"
    np.testing.assert_allclose(spc.reconstruct(recording, "linear").image, SCENE, atol=1e-3)


def test_the_projector_presets_gamma_is_found_in_its_noise():
    assert calibrate(MockRig(np.ones((32, 32)), bench="projector")).gamma == pytest.approx(2.2, abs=0.05)


def test_fringes_multiply_as_their_matrix_does_in_a_region_too():
    recording = spc.capture(MockRig(np.pad(SCENE, 2), bench="grey"), Fourier(184, region=(2, 2, 12, 10)))
    measurements = spc.measure(recording, diagnose=False)
    matrix = measurements.patterns[0].matrix()
    np.testing.assert_allclose(measurements.operator @ np.eye(16 * 14), matrix, atol=1e-12)
    np.testing.assert_allclose(measurements.operator.T @ np.eye(184), matrix.T, atol=1e-12)
    np.testing.assert_allclose(measurements.energy, np.square(matrix).sum(axis=1), atol=1e-9)
    np.testing.assert_allclose(measurements.values[:, 0], matrix @ np.pad(SCENE, 2).ravel(), atol=1e-9)


def test_greys_beyond_their_range_are_refused():
    with pytest.raises(spc.InputError, match="Grey masks go from 0 to 1"):
        Given(2 * GREYS)


def test_a_modulator_of_poor_depth_gives_the_scene_its_level():
    rig = MockRig(SCENE, bench={"contrast": 1.3, "read_noise": 0.001})
    known = calibrate(rig, rig.stage, ["blocked"])
    assert known.contrast == pytest.approx(1.3, rel=0.01)
    image = spc.reconstruct(spc.capture(rig, Hadamard(128), calibration=known), "linear").image
    np.testing.assert_allclose(image, SCENE, atol=0.01)


def test_correlation_is_differential_ghost_imaging():
    readings, totals = (GREYS * SCENE).sum(axis=(1, 2)), GREYS.sum(axis=(1, 2))
    expected = np.tensordot(
        readings - readings.mean() / totals.mean() * totals, GREYS - GREYS.mean(axis=0), 1
    )
    image = spc.reconstruct(spc.from_arrays(GREYS, readings), "correlation", diagnose=False).image
    assert np.corrcoef(image.ravel(), expected.ravel())[0, 1] > 0.99
    assert image.mean() == pytest.approx(SCENE.mean(), rel=0.02)


def pieces(masks):
    return np.array([label(mask)[1] + label(~mask)[1] for mask in masks])


def test_russian_dolls_hold_every_coarser_basis():
    masks = next(Hadamard(256, "russian-doll").run((16, 16))).lit()
    for side in 2, 4, 8:
        cells = masks[: side**2].reshape(-1, side, 16 // side, side, 16 // side)
        assert (cells == cells[:, :, :1, :, :1]).all() and (
            np.diff(pieces(masks[side**2 : 2 * side**2])) >= 0
        ).all()


def test_origami_patterns_come_in_fours_that_fold_an_earlier_one():
    masks = next(Hadamard(256, "origami").run((16, 16))).lit()
    for number, four in enumerate(masks.reshape(64, 4, 16, 16)):
        assert (four[:, :8, :8] == four[0, :8, :8]).all() and (np.diff(pieces(four)) >= 0).all()
        assert any((four[0, :8, :8] == earlier[::2, ::2]).all() for earlier in masks[: 4 * number + 1])


def test_cyclic_masks_are_an_s_matrix():
    masks = next(Cyclic(63).run((7, 9))).matrix().astype(int)
    np.testing.assert_array_equal(masks @ masks.T, 16 * (np.eye(63) + 1))
    np.testing.assert_array_equal(masks[1], np.roll(masks[0], -1))


def test_a_study_pairs_its_trials(cli, tmp_path):
    (file := tmp_path / "s.yaml").write_text(
        "scenes: [smooth]\nshape: [16, 16]\nbudgets: [100]\ntrials: 6\nbenches: [grey]\ncalibrated: false\n"
        "strategies:\n- {name: fringes, plan: {kind: fourier}, decoders: [correlation, tv]}\n"
    )
    assert (done := cli("study", file, "-o", tmp_path / "out", "--jobs", 1)).code == 0, done.err
    trials, (paired,) = (
        list(csv.DictReader((tmp_path / "out" / name).open())) for name in ("trials.csv", "paired.csv")
    )
    gains = np.diff(np.reshape([float(row["psnr"]) for row in trials], (6, 2)))
    assert float(paired["psnr"]) == pytest.approx(gains.mean(), abs=1e-3) and paired["wins"] == "6"
    assert gains.min() < float(paired["psnr_low"]) < float(paired["psnr_high"]) < gains.max()
