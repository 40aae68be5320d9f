"""A plan on part of the frame, and several runs as one picture."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import calibration
import spc
from benchmarks.cubes import photograph
from drivers import FunctionRig, MockRig
from drivers.link.requests import show
from spc import plans
from spc.core.orientation import ORIENTATIONS
from spc.core.patterns import Boxes
from spc.core.patterns.placed import placed
from spc.core.rig import Batch
from spc.operators.sensing import Sensing

SCENE = photograph("camera", 64)[:40, 8:56]
REGION, INSIDE = (5, 20, 16, 12), np.s_[5:21, 20:32]
MASKS = np.random.default_rng(0).random((40, 16, 12)) < 0.5


class Own(plans.Plan):
    budget = 40

    def run(self, shape):
        yield MASKS


PLANS = {
    "raster": lambda **where: plans.Raster("50%", **where),
    "columns": lambda **where: plans.Columns(48, **where),
    "bisect": lambda **where: plans.Bisect(60, **where),
    "track": lambda **where: plans.Track(60, **where),
    "rademacher": lambda **where: plans.Rademacher(60, pairs=False, **where),
    "hadamard": lambda **where: plans.Hadamard("50%", **where),
    "fourier": lambda **where: plans.Fourier(61, **where),
    "refine": lambda **where: plans.Refine(90, **where),
    "auto": lambda **where: plans.Auto(150, **where),
    "given": lambda **where: plans.Given(MASKS, True, **where),
    "own": lambda **where: plans.Within(Own(), **where) if where else Own(),
}


def rms(difference):
    return np.sqrt(np.mean(np.square(difference)))


@pytest.mark.parametrize("name", PLANS)
def test_a_region_reads_as_a_rig_of_its_size_would(name, tmp_path):
    whole = np.rint(256 * SCENE)
    small = spc.capture(MockRig(whole[INSIDE]), PLANS[name]())
    recording = spc.capture(MockRig(whole), PLANS[name](region=REGION), tmp_path / "run")
    by_masks = spc.capture(
        FunctionRig(whole.shape, lambda mask: whole[mask].sum()), PLANS[name](region=REGION)
    )
    np.testing.assert_array_equal(recording.readings, small.readings)
    np.testing.assert_array_equal(by_masks.readings, small.readings)
    assert spc.load(tmp_path / "run").blocks == recording.blocks
    measurements = spc.measure(spc.load(tmp_path / "run"), diagnose=False)
    np.testing.assert_allclose(measurements.operator @ whole.ravel(), measurements.values[:, 0], atol=1e-6)


def test_the_rest_of_the_picture_is_dark_and_known_to_be_unknown():
    result = spc.reconstruct(spc.capture(MockRig(SCENE, 1e-3), plans.Hadamard(256, region=REGION)))
    assert (result.image.shape, result.region, result.verdict) == (SCENE.shape, REGION, "supported")
    assert rms((result.image - SCENE)[INSIDE]) < 0.01 and result.psnr > 40
    assert not result.image[21:].any() and result.error[21:].min() > 0.1
    assert "rows 5 to 20 of columns 20 to 31" in result.messages[-1]


@pytest.mark.parametrize("turn", [ORIENTATIONS[1], ORIENTATIONS[5], ORIENTATIONS[6]])
def test_a_region_is_of_the_upright_scene_under_any_beam(turn):
    rig = MockRig(SCENE, bench={"orientation": turn, "falloff": 0.5, "lag": 1})
    known = calibration.calibrate(rig, rig.stage)
    recording = spc.capture(rig, plans.Hadamard(256, region=REGION), calibration=known)
    assert rms((spc.reconstruct(recording, "linear").image - SCENE)[INSIDE]) < 0.02


def test_a_boundary_is_counted_from_the_frames_top():
    boundary = 12 + np.arange(48) // 12
    rig = MockRig(spc.scenes.from_boundary(boundary, 40), 0.01)
    found = spc.reconstruct(spc.capture(rig, plans.Columns(120, 12, region=REGION)), "map").boundary
    np.testing.assert_array_equal(found[20:32], boundary[20:32])
    assert np.isnan(found[:20]).all() and np.isnan(found[32:]).all()


@pytest.mark.parametrize("region", [(30, 0, 11, 4), (0, 0, 0, 4), (-1, 0, 4, 4), (0, 0, 4), (0.5, 0, 4, 4)])
def test_a_wrong_region_is_refused_before_anything_is_written(region, tmp_path):
    for plan in lambda: plans.Raster(4, region=region), lambda: plans.Within(Own(), region):
        with pytest.raises(ValueError, match="region"):
            spc.capture(MockRig(SCENE), plan(), tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_a_plans_own_attribute_is_no_region():
    plan = Own()
    plan.region = (0, 0, 2, 2)
    assert spc.reconstruct(spc.capture(MockRig(SCENE[INSIDE]), plan), "linear").region is None


def test_a_region_resumes_extends_and_films(tmp_path):
    def stop(journal):
        raise KeyboardInterrupt

    rig, short, long = (
        MockRig(SCENE, 0.1),
        plans.Hadamard(30, region=REGION),
        plans.Hadamard(50, region=REGION),
    )
    with pytest.raises(KeyboardInterrupt):
        spc.capture(rig, short, tmp_path / "run", watch=stop)
    with pytest.raises(spc.RecordingError, match="region"):
        spc.capture(rig, replace(short, region=(0, 0, 16, 12)), tmp_path / "run", resume=True)
    spc.capture(rig, short, tmp_path / "run", resume=True)
    extended = spc.capture(rig, long, tmp_path / "run", extend=True)
    np.testing.assert_array_equal(extended.readings, spc.capture(rig, long).readings)
    spc.capture(MockRig(SCENE), plans.Hadamard(256, region=REGION), tmp_path / "film", frames=2)
    frames = spc.reconstruct(spc.load(tmp_path / "film"), "linear").frames
    np.testing.assert_allclose(frames[:, *INSIDE], [SCENE[INSIDE]] * 2, atol=1e-9)


def test_a_stored_region_with_wavelengths_keeps_opening(tmp_path):
    stored = shutil.copytree(Path(__file__).parents[1] / "core" / "format-2" / "region", tmp_path / "run")
    result = spc.reconstruct(spc.load(stored), "linear")
    expected = np.zeros((4, 5, 2))
    expected[1:3, 2:4] = np.arange(40).reshape(4, 5, 2)[1:3, 2:4]
    np.testing.assert_allclose(result.image, expected, atol=1e-9)
    assert result.wavelengths == (532, 633)


@given(st.integers(0, 3), st.integers(0, 3), st.sampled_from(["hadamard", "pairs of boxes"]))
def test_placed_patterns_multiply_as_their_masks_do(top, left, kind):
    inner = next(plans.Hadamard(9).run((3, 4)))
    if kind != "hadamard":
        inner = replace(Boxes.at((3, 4), [0, 1], [2, 0], 2, 2), coding="pair")
    patterns = placed(inner, (6, 8), (top, left))
    masks = patterns.masks().reshape(-1, 48).astype(float)
    matrix, sensing = masks[0::2] - masks[1::2], Sensing([patterns])
    np.testing.assert_allclose(sensing.forward(np.eye(48).reshape(-1, 6, 8)), matrix.T, atol=1e-12)
    np.testing.assert_allclose(sensing.adjoint(np.eye(len(matrix))).reshape(-1, 48), matrix, atol=1e-12)


def overview_and_zoom(zoomed):
    noise = {"white": 1, "read_noise": 0.05}
    overview = spc.capture(MockRig(SCENE, bench=noise), plans.Hadamard(300, "sequency"))
    return overview, spc.capture(MockRig(zoomed, bench=noise), plans.Hadamard(256, region=REGION))


@pytest.mark.parametrize("lamp", [1, 1.5])
def test_an_overview_and_a_zoom_make_one_picture(lamp):
    overview, zoom = overview_and_zoom(lamp * SCENE)
    alone, both = spc.reconstruct(overview, "tv"), spc.reconstruct([overview, zoom], "tv")
    assert rms((both.image - SCENE)[INSIDE]) < 0.3 * rms((alone.image - SCENE)[INSIDE])
    assert rms((both.image - SCENE)[21:]) < 1.05 * rms((alone.image - SCENE)[21:])
    assert (both.verdict, both.region, len(both.findings)) == ("supported", None, lamp != 1)


def test_runs_of_other_scenes_or_frames_are_refused():
    overview, zoom = overview_and_zoom(SCENE[::-1, ::-1])
    with pytest.raises(spc.MisfitError, match="Runs 1 and 2 show different scenes"):
        spc.reconstruct([overview, zoom])
    with pytest.raises(spc.InputError, match="run 2 has 16x12 pixels"):
        spc.reconstruct([overview, spc.capture(MockRig(SCENE[INSIDE]), plans.Raster(4))])


def test_the_command_combines_two_patches(cli, tmp_path):
    np.save(tmp_path / "scene.npy", SCENE)
    expected = np.zeros_like(SCENE)
    for name, (top, left) in {"a": (0, 8), "b": (10, 20)}.items():
        plan = f"{{kind: hadamard, budget: 100%, region: [{top}, {left}, 8, 8]}}"
        (tmp_path / "e.yaml").write_text(f"rig: {{kind: mock, scene: scene.npy}}\nplan: {plan}")
        assert cli("capture", tmp_path / "e.yaml", "-o", tmp_path / name).code == 0
        expected[top : top + 8, left : left + 8] = SCENE[top : top + 8, left : left + 8]
    outcome = cli("reconstruct", tmp_path / "a", tmp_path / "b", "--combine", "-o", tmp_path / "both.npy")
    assert outcome.code == 0, outcome.err
    np.testing.assert_allclose(np.load(tmp_path / "both.npy"), expected, atol=0.01)


def test_a_region_crosses_the_link_as_bits_of_its_own_size():
    patterns = placed(next(plans.Hadamard(10).run((8, 8))), (1024, 1024), (3, 5))
    assert len(show(Batch(patterns), 1).body) < 20 * (4 + 8) + 64


def test_exported_masks_keep_their_region_through_an_import(cli, tmp_path):
    (tmp_path / "e.yaml").write_text("plan: {kind: hadamard, budget: 16, region: [5, 20, 4, 4]}")
    assert cli("export", tmp_path / "e.yaml", "--shape", "40x48", "-o", tmp_path / "masks").code == 0
    masks = spc.load(tmp_path / "masks").blocks[0].patterns.masks()
    np.save(tmp_path / "r.npy", (masks * SCENE).sum(axis=(1, 2)))
    cli("import", "--readings", tmp_path / "r.npy", "--patterns", tmp_path / "masks", "-o", tmp_path / "run")
    result = spc.reconstruct(spc.load(tmp_path / "run"), "linear")
    assert result.region == (5, 20, 4, 4)
    np.testing.assert_allclose(result.image[5:9, 20:24], SCENE[5:9, 20:24])
