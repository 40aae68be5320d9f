"""Blur as part of the model, against SciPy's convolution."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import convolve, gaussian_filter
from skimage import data, transform

import spc
from calibration import calibrate
from drivers import FunctionRig, MockRig, TwinRig
from spc.decoders.edges import laplace
from spc.plans import Auto, Hadamard
from spc.reconstruction.edge_proposals import Edges

LETTER = 0.1 + 0.8 * np.roll(spc.scenes.letter_f((32, 32)), 1, (0, 1))
PHOTOGRAPH = transform.resize(data.camera(), (48, 48))


def captured(seen, plan, noise=0.05):
    rng = np.random.default_rng(0)
    return spc.capture(FunctionRig(seen.shape, lambda mask: seen[mask].sum() + noise * rng.normal()), plan)


def rms(result, scene):
    return np.sqrt(np.mean((result.image - scene) ** 2))


@given(st.integers(0, 1000))
def test_the_operator_is_a_convolution_and_has_its_adjoint(seed):
    rng = np.random.default_rng(seed)
    shape, kernel = tuple(rng.integers(4, 9, 2)), rng.random(2 * rng.integers(1, 4, 2) + 1) / 20
    kernel[kernel.shape[0] // 2, kernel.shape[1] // 2] = 1
    masks, seen = rng.random((20, *shape)) < 0.5, []
    spc.reconstruct(
        spc.from_arrays(masks, rng.random(20), axis="first"),
        lambda m: seen.append(m.operator) or np.zeros(m.shape),
        psf=kernel,
        diagnose=False,
    )
    scene, matrix = rng.random(shape), seen[0] @ np.eye(np.prod(shape))
    np.testing.assert_allclose(
        matrix @ scene.ravel(), (masks * convolve(scene, kernel / kernel.sum())).sum((1, 2))
    )
    np.testing.assert_allclose(seen[0].T @ np.eye(20), matrix.T, atol=1e-12)


@pytest.mark.parametrize("method", ["auto", "learned", "tv", "l1", "linear", "outlines"])
def test_every_decoder_undoes_a_blur(method):
    recording = captured(gaussian_filter(LETTER, 1.2), Hadamard(1024, "sequency"))
    sharp, plain = (spc.reconstruct(recording, method, psf=psf) for psf in (1.2, None))
    assert rms(sharp, LETTER) < 0.8 * rms(plain, LETTER)


def test_a_measured_smear_is_undone_in_place_and_the_error_counts_what_it_hid():
    smear = np.eye(5) + 0.1 * np.eye(5, k=2)
    recording = captured(convolve(PHOTOGRAPH, smear / smear.sum()), Hadamard(900, "multilevel"))
    sharp = spc.reconstruct(recording, psf=np.pad(smear, ((5, 0), (0, 3))))
    assert rms(sharp, PHOTOGRAPH) < 0.8 * rms(spc.reconstruct(recording), PHOTOGRAPH)
    assert (
        sharp.verdict == "supported" and 0.5 < np.sqrt(np.mean(sharp.error**2)) / rms(sharp, PHOTOGRAPH) < 2
    )


@pytest.mark.parametrize("psf", [-1, 99, np.nan, "wide", np.zeros((3, 3)), np.ones(5)], ids=repr)
def test_a_meaningless_psf_is_refused(psf):
    with pytest.raises(spc.InputError, match="psf"):
        spc.reconstruct(captured(LETTER, Hadamard(40)), psf=psf)


@pytest.mark.parametrize("width", [0.8, 1.3, 2.5])
def test_a_calibration_finds_the_width(width):
    rig = MockRig(np.ones((40, 72)), bench={"blur": width, "read_noise": 0.2, "falloff": 0.3})
    assert calibrate(rig, rig.stage, ["edge"]).blur == pytest.approx(width, rel=0.05)


def test_a_calibrated_blur_is_undone_and_steers_auto():
    rig = MockRig(PHOTOGRAPH, bench={"blur": 2, "read_noise": 0.3})
    known = calibrate(rig, rig.stage, ["edge"])
    steered, blind = (
        spc.capture(TwinRig(PHOTOGRAPH, known), Auto(900), calibration=each) for each in (known, None)
    )
    assert rms(spc.reconstruct(steered), PHOTOGRAPH) < 0.85 * rms(spc.reconstruct(steered, psf=0), PHOTOGRAPH)
    distinct = [len(np.unique(spc.measure(each).patterns[0].atoms)) for each in (steered, blind)]
    assert distinct[0] < distinct[1]


def test_without_a_knife_edge_there_is_advice_and_no_blur():
    found = calibrate(MockRig(PHOTOGRAPH), lambda step: None, ["edge"])
    assert found.blur is None and "no knife edge" in found.advice[0]


def test_measurements_go_in_as_a_recording_does_and_the_command_takes_a_psf(cli, tmp_path):
    spc.save(recording := captured(gaussian_filter(LETTER, 1), Hadamard(500)), tmp_path / "run")
    np.save(tmp_path / "point.npy", gaussian_filter(np.pad([[1.0]], 4), 1, mode="constant"))
    expected = spc.reconstruct(spc.measure(recording), "tv", psf=1).image
    for name, psf in ("a", "1,0"), ("b", tmp_path / "point.npy"):
        assert (
            cli(
                "reconstruct", tmp_path / "run", "-m", "tv", "--psf", psf, "-o", tmp_path / f"{name}.npy"
            ).code
            == 0
        )
        np.testing.assert_allclose(np.load(tmp_path / f"{name}.npy"), expected, atol=1e-3)


def test_a_large_blurred_photograph_is_not_first_fitted_as_an_edge(monkeypatch):

    scene = transform.resize(data.camera(), (256, 256))
    recording = spc.capture(
        MockRig(scene, bench={"blur": 1.5, "read_noise": 0.3}), Hadamard(6500, "multilevel")
    )
    monkeypatch.setattr(
        laplace, "fit", lambda *_: pytest.fail("a fit that takes ten times the decode was begun")
    )
    assert Edges(spc.measure(recording, diagnose=False)).evident() is None
