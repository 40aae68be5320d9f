"""No wrong picture passes as right: faults of real benches, and readings of nothing."""

import json

import numpy as np
import pytest
from scipy.linalg import hadamard

import spc
from drivers import FunctionRig, MockRig
from spc import plans
from tests.diagnosis.cases import SCENES, Imported, error, kinds, photo

SCENE = photo((16, 32), 3)
SEQUENCY = next(plans.Hadamard(512, "sequency").run(SCENE.shape)).lit()
NATURAL = hadamard(512).reshape(-1, *SCENE.shape) > 0


def rig(extra, scene=SCENE, noise=0.02):
    """A bench that adds `extra(exposure number)` to each reading."""
    random, count = np.random.default_rng(5), iter(range(10**6))
    return FunctionRig(
        scene.shape, lambda mask: scene[mask].sum() + extra(next(count)) + noise * random.normal()
    )


def pair_readings(masks):
    return np.stack([masks, ~masks], axis=1).reshape(len(masks), 2, -1) @ SCENE.ravel()


def decoded(masks, readings, method="tv", **options):
    return spc.reconstruct(spc.from_arrays(masks, readings, SCENE.shape, **options), method)


@pytest.mark.parametrize("masks", [NATURAL, SEQUENCY], ids=["natural", "sequency"])
def test_a_longer_gate_is_no_lag(masks):
    readings = pair_readings(masks)
    readings[3::10] *= 1.4
    result = decoded(masks, np.random.default_rng(0).poisson(500 * readings) / 500, pairs=True)
    assert "gain" in kinds(result) and "lag" not in kinds(result)
    assert error(result.image, SCENE) < 0.06


@pytest.mark.parametrize("masks", [NATURAL, SEQUENCY], ids=["natural", "sequency"])
@pytest.mark.parametrize(("pairs", "lag"), [(True, 1), (True, 4), (True, 5), (False, 1), (False, 3)])
def test_an_ordered_basis_shows_its_lag(masks, pairs, lag):
    readings = (pair_readings(masks) if pairs else pair_readings(masks)[:, 0]).ravel()
    late = np.append(np.zeros(lag), readings[:-lag]) + np.random.default_rng(0).normal(7, 0.1, len(readings))
    result = decoded(masks, late, pairs=pairs)
    assert result.verdict == "supported" and f"Lag of {lag}:" in result.messages[0]
    assert error(result.image, SCENE) < 0.03


def test_a_scan_shows_its_lag():
    scene = spc.scenes.family("smooth", (48, 48), 2, levels=(0.1, 0.9))
    result = spc.reconstruct(spc.capture(MockRig(scene, 0.02, bench={"lag": 3}), plans.Raster(2304)), "tv")
    assert "Lag of 3:" in result.messages[0]
    assert error(result.image, scene) < 0.03


@pytest.mark.parametrize("code", [9.9e37, -9.91e37, 1e200, 3e5])
def test_overload_codes_are_left_out(code):
    case = Imported(SCENE, count=700, noise=0)
    result = spc.reconstruct(
        case.recording(np.where(np.arange(700) % 90 == 5, code, case.readings)), "linear"
    )
    assert result.findings[0].exposures == tuple(range(5, 700, 90))
    assert error(result.image, SCENE) < 1e-6


def test_grey_patterns_carry_an_offset():
    speckle = np.random.default_rng(0).gamma(2, size=(350, 512))
    assert error(decoded(speckle, speckle @ SCENE.ravel() - 900).image, SCENE) < 0.04


def test_clipping_is_found_in_one_dim_channel():
    case = Imported(SCENE[..., None] * [1, 2, 0.2], count=600, noise=0)
    readings = case.readings.clip(max=[np.inf, np.inf, np.quantile(case.readings[:, 2], 0.8)])
    result = spc.reconstruct(case.recording(readings), "tv")
    assert kinds(result) == {"clipping"}
    assert error(result.image[..., 2] / 0.2, SCENE) < 0.03


def test_a_scan_below_zero_is_not_inverted():
    np.testing.assert_allclose(decoded(np.eye(512), SCENE.ravel() - 9, "linear").image, SCENE - 9)


@pytest.mark.parametrize(
    "plan",
    [plans.Hadamard(300), plans.Hadamard(300, "sequency"), plans.Given(SEQUENCY[:300]), plans.Raster(512)],
    ids=["scrambled", "sequency", "unpaired", "raster"],
)
def test_hum_is_fitted_out(plan):
    size = 0.15 if plan.kind == "raster" else 5
    hum, clean = (
        spc.reconstruct(spc.capture(rig(lambda k, a=a: a * np.sin(0.63 * k + 1)), plan), "tv")
        for a in (size, 0)
    )
    assert kinds(hum) == {"hum"} and "period of 9.97" in hum.messages[0]
    assert error(hum.image, SCENE) < 1.15 * error(clean.image, SCENE)


@pytest.mark.parametrize("masks", [NATURAL, SEQUENCY], ids=["natural", "sequency"])
@pytest.mark.parametrize(
    "course", [lambda k: k / 12, lambda k: 9 * (k > 211), lambda k: -14 * (90 < k < 300)]
)
def test_an_offset_that_moves_under_unpaired_ordered_masks(masks, course):
    recording = spc.capture(rig(course), plans.Given(masks))
    result = spc.reconstruct(recording, "tv")
    assert kinds(result) == {"drift"}
    assert error(result.image, SCENE) < min(
        0.04, error(spc.reconstruct(recording, "tv", diagnose=False).image, SCENE) / 3
    )


@pytest.mark.parametrize(
    "plan", [plans.Given(NATURAL[:128], pairs=True), plans.Hadamard(256, "natural"), plans.Columns(200, 1)]
)
def test_patterns_that_miss_part_of_the_frame_are_unchecked(plan):
    result = spc.reconstruct(spc.capture(MockRig(SCENE, 0.01), plan), "tv")
    assert result.verdict == "unchecked" and "miss some" in result.notes[-1]


@pytest.mark.parametrize("masks", [NATURAL, SEQUENCY], ids=["natural", "sequency"])
def test_shuffled_readings_and_noise_give_no_picture_on_an_ordered_basis(masks):
    random = np.random.default_rng(2)
    with pytest.raises(spc.MisfitError):
        decoded(masks, random.permutation(pair_readings(masks)), pairs=True)
    assert decoded(masks, random.normal(5, 1, 1024), pairs=True).verdict == "empty"


@pytest.mark.parametrize(
    "signal", [lambda k: 3, lambda k: np.sin(2.2 * k) / 3, lambda k: 2 - np.exp(-k / 400)]
)
@pytest.mark.parametrize(
    "plan", [plans.Hadamard(300), plans.Hadamard(300, "cake-cutting"), plans.Columns(300), plans.Track(300)]
)
def test_a_lens_cap_gives_a_flat_picture(plan, signal):
    result = spc.reconstruct(spc.capture(rig(signal, np.zeros((32, 32))), plan))
    assert result.verdict == "empty" and not np.ptp(result.image)


@pytest.mark.parametrize("name", ["photo", "colour", "boundary", "letter"])
@pytest.mark.parametrize(
    "plan", [plans.Raster(400), plans.Hadamard(200, "sequency"), plans.Track(200), plans.Bisect(300)]
)
def test_scans_ordered_bases_and_adaptive_runs_are_checked(name, plan):
    assert spc.measure(spc.capture(MockRig(SCENES[name]((32, 32), 1), 0.05), plan)).verdict == "supported"


def test_the_verdict_reaches_the_command_its_files_and_the_report(tmp_path, cli):
    for name, scene in ("lit", SCENE), ("capped", 0 * SCENE):
        spc.capture(MockRig(scene, 0.05), plans.Hadamard(100), tmp_path / name)
    for name, verdict, code in ("lit", "supported", 0), ("capped", "empty", 1):
        done = cli("reconstruct", tmp_path / name, "-o", tmp_path / f"{name}.npy", "-m", "tv")
        assert done.code == code and verdict in done.out
        assert json.loads((tmp_path / f"{name}.npy.json").read_text())["verdict"] == verdict
        cli("report", tmp_path / name, "-m", "tv")
        assert f"Verdict <b>{verdict}</b>" in (tmp_path / name / "report.html").read_text("utf-8")


@pytest.mark.parametrize("plan", [plans.Track(500), plans.Bisect(500)])
@pytest.mark.parametrize("extra", [lambda k: k / 20, lambda k: 30 * (k > 250), lambda k: 9 * np.sin(0.7 * k)])
def test_an_adaptive_run_that_a_moving_offset_misled_is_not_supported(plan, extra):
    scene = spc.scenes.family("smooth", (64, 64), 4, levels=(0.2, 0.9))
    result = spc.reconstruct(spc.capture(rig(extra, scene), plan))
    assert result.verdict != "supported" or error(result.image, scene) < 0.08


def test_two_regions_forced_on_a_photograph_are_not_supported():
    recording = spc.capture(MockRig(SCENES["letter"]((32, 32), 0), 0.02), plans.Raster(1024))
    assert [spc.reconstruct(recording, each).verdict for each in ("tv", "boundary")] == [
        "supported",
        "unchecked",
    ]


@pytest.mark.parametrize("shape", [(24, 32), (36, 20)])
def test_height_and_width_exchanged_on_import_lose_the_support(shape):
    scene = spc.scenes.family("still-life", shape)
    masks = np.random.default_rng(0).random((400, scene.size)) < 0.5
    right, wrong = (
        spc.reconstruct(spc.from_arrays(masks, masks @ scene.ravel(), each), "tv")
        for each in (shape, shape[::-1])
    )
    assert (right.verdict, wrong.verdict) == ("supported", "unchecked")
    assert "better as {}x{}".format(*shape) in wrong.notes[-1]


def test_a_spike_on_a_field_of_stars_is_left_out():
    random = np.random.default_rng(8)
    scene, masks = 1.0 * (random.random((40, 48)) < 0.01), random.random((700, 40, 48)) < 0.5
    readings = (masks * scene).sum(axis=(1, 2)) + random.normal(0, 0.01, 700)
    readings[333] += 20 * readings.std()
    result = spc.reconstruct(spc.from_arrays(masks, readings), "tv")
    assert [finding.exposures for finding in result.findings if finding.kind == "dropout"] == [(333,)]


@pytest.mark.parametrize(("jump", "verdict"), [(0, "supported"), (0.6, "unchecked")])
def test_an_offset_that_jumps_within_a_line_of_a_scan_is_not_passed_as_scene(jump, verdict):
    scene = spc.scenes.family("still-life", (32, 32))
    recording = spc.capture(rig(lambda k: jump * (k > 400), scene), plans.Raster(1024))
    assert spc.reconstruct(recording, "tv").verdict == verdict
