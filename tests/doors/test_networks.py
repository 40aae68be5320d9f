"""A user's denoiser, a plan's operator, training sets, and the recipe that joins them."""

import json
import runpy
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image
from scipy.linalg import hadamard
from scipy.ndimage import gaussian_filter

import calibration
import drivers
import spc
from drivers.film import FilmRig
from spc import plans
from spc.decoders.network import denoiser
from tests.test_docs import follow, page

SCENE = spc.scenes.family("still-life", (24, 32))
PLAN = plans.Hadamard(200, "multilevel")


def smooth(pictures, levels):
    assert pictures.dtype == levels.dtype == np.float32 and levels.shape == pictures.shape[:1]
    assert pictures.shape[1] < pictures.shape[2]  # never turned
    return [gaussian_filter(each, 8 * level) for each, level in zip(pictures, levels, strict=True)]


@pytest.fixture(scope="module")
def still():
    return spc.capture(drivers.MockRig(SCENE, noise=0.002), PLAN)


def film():
    pictures = np.array([np.roll(SCENE, shift, 1) for shift in range(2)])
    return spc.capture(FilmRig(pictures, PLAN.exposures, 0.002), PLAN, frames=2), pictures[-1]


def spectrum():
    cube = SCENE[..., None] * np.linspace(1, 0.3, 6)
    return spc.capture(drivers.MockRig(cube, noise=0.002), PLAN), cube


def photons():
    return spc.capture(drivers.mock.noisy_mock(SCENE, "photons", 30, 0), plans.Raster(SCENE.size)), SCENE


@pytest.mark.parametrize(
    ("captured", "method"),
    [(film, "auto"), (film, "learned"), (spectrum, "auto"), (spectrum, "learned"), (photons, "auto")],
)
def test_a_denoiser_takes_the_networks_place_in_the_picture_and_its_error(captured, method, monkeypatch):
    def counted(pictures, levels):
        calls.append(len(pictures))
        return smooth(pictures, levels)

    (recording, truth), calls = captured(), []
    monkeypatch.setattr(denoiser, "_session", lambda process: pytest.fail("The shipped network ran."))
    result = spc.reconstruct(recording, method, denoiser=counted)
    assert calls and result.settings["denoiser"] == "counted"
    assert np.std(result.image - truth) < truth.std() / 2 and np.isfinite(result.error).all()


def test_a_denoiser_that_invents_detail_fails_the_audit_and_leaves_no_trace():
    def inventive(pictures, levels):
        return smooth(pictures, levels) + np.random.default_rng(0).normal(0, 0.3, pictures.shape)

    recording = spc.capture(drivers.MockRig(SCENE), plans.Auto(400))
    before = spc.reconstruct(recording, "learned").image
    assert spc.reconstruct(recording, "learned", denoiser=smooth).verdict == "supported"
    assert spc.reconstruct(recording, "learned", denoiser=inventive).verdict == "unchecked"
    assert np.array_equal(spc.reconstruct(recording, "learned").image, before)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda pictures, levels: pictures[0], r"shaped \(1, \d+, \d+\), not float32 shaped"),
        (lambda pictures, levels: None, "must return real numbers"),
        (lambda pictures, levels: pictures * np.nan, "NaN"),
        (lambda pictures, levels: pictures * 1e30, "diverges"),
        (lambda pictures, levels: 1 / 0, "failed .*ZeroDivisionError"),
        (lambda pictures: pictures, "failed .*positional argument"),
        ("weights.pt", "is a function"),
    ],
)
def test_a_faulty_denoiser_is_named(still, function, cause):
    with pytest.raises(spc.InputError, match=f"denoiser.*{cause}"):
        spc.reconstruct(still, "learned", denoiser=function)


def test_other_decoders_get_a_denoiser_as_any_other_option(still):
    with pytest.raises(spc.InputError, match="no option 'denoiser'"):
        spc.reconstruct(still, "tv", denoiser=smooth)
    assert spc.reconstruct(still, lambda m, denoiser: denoiser, denoiser=SCENE).verdict == "supported"


def test_the_natural_order_is_sylvesters_matrix():
    operator = spc.operator(plans.Hadamard("100%", "natural"), (4, 8))
    assert np.array_equal(operator @ np.eye(32), hadamard(32))
    assert np.array_equal(operator.T @ np.eye(32), hadamard(32))


@pytest.mark.parametrize(
    ("plan", "bench"),
    [
        (plans.Hadamard(40, "multilevel", pairs=False), "ideal"),
        (plans.Rademacher("30%", seed=3, region=(1, 2, 4, 5)), "ideal"),
        (plans.Raster(17), "ideal"),
        (plans.Fourier(13), "ideal"),
        (plans.Fourier(13), "grey"),
        (plans.Given(np.random.default_rng(0).random((9, 6, 8))), "ideal"),
        (plans.Given(np.random.default_rng(0).random((9, 6, 8))), "grey"),
    ],
)
def test_the_operator_gives_what_a_rig_reads(scene, plan, bench):
    read = spc.measure(spc.capture(drivers.MockRig(scene, bench=bench), plan), diagnose=False).values[:, 0]
    assert spc.operator(plan, scene.shape, grey=bench == "grey") @ scene.ravel() == pytest.approx(read, 1e-4)


class Brightest(plans.Plan):
    budget = 7

    def run(self, shape):
        rows = np.arange(shape[0])[:, None, None] == np.indices(shape)[0]
        yield rows[[(yield rows).argmax()]]


@pytest.mark.parametrize("plan", [plans.Auto(), plans.Refine(20), plans.Track(20), Brightest()])
def test_an_adaptive_plan_has_no_operator(plan):
    with pytest.raises(spc.InputError, match=r"from the readings|adaptive"):
        spc.operator(plan, (6, 8))


@pytest.fixture
def pictures():
    Path("pictures").mkdir()
    for seed, shape in enumerate([(64, 96), (80, 48)]):
        levels = 255 * spc.scenes.family("still-life", shape, seed).clip(0, 1)
        Image.fromarray(levels.astype(np.uint8)).save(f"pictures/{seed}.png")
    Path("pictures/notes.txt").write_text("not a picture")


def made(cli, name, *options):
    outcome = cli("dataset", "pictures", "-o", name, "--exposures", 64, "--crops", 2, "--jobs", 1, *options)
    assert outcome.code == 0, outcome.err
    with h5py.File(name) as file:
        return {key: table[:] for key, table in file.items()} | dict(file.attrs)


def modelled(stored):
    lit = stored["gain"] * stored["scenes"] * stored["flat"]
    return np.einsum("mij,nij->nm", stored["patterns"], lit)


def test_a_set_holds_its_model_and_depends_on_the_seed_alone(cli, pictures):
    options = "--size", "8x12", "--noise", 0.1
    first, other = made(cli, "a.h5", *options), made(cli, "b.h5", *options, "--seed", 1)
    parallel = made(cli, "c.h5", *options, "--jobs", 2)
    assert all(np.array_equal(first[key], parallel[key]) for key in first)
    assert first["files"].tolist() == [b"0.png", b"0.png", b"1.png", b"1.png"]
    assert first["scenes"][0] == pytest.approx(spc.scenes.load("pictures/0.png", (8, 12)), abs=1e-6)
    assert np.array_equal(first["patterns"], other["patterns"]) and json.loads(first["plan"])["budget"] == 32
    assert not np.allclose(first["scenes"][1], other["scenes"][1])
    noise = first["values"] - modelled(first)
    assert [noise.std(), first["sigma"].mean()] == pytest.approx([0.1 * 2**0.5] * 2, rel=0.2)
    assert abs(np.corrcoef(noise)[0, 1:]).max() < 0.6


def test_a_twin_gives_upright_patterns_in_its_rigs_units_and_marks_what_clipped(cli, pictures):
    rig = drivers.MockRig(
        np.ones((8, 12)), bench={"gain": 0.01, "orientation": "turned-left", "falloff": 0.3}
    )
    calibration.calibrate(rig, rig.stage).save("rig.json")
    stored = made(cli, "twin.h5", "--twin", "rig.json")
    assert stored["scenes"].shape == (4, 8, 12) and stored["valid"].all()
    assert stored["gain"] == pytest.approx(0.01, rel=0.05)
    assert stored["values"] == pytest.approx(modelled(stored), abs=2e-3)
    np.save("pictures/white.npy", np.full((8, 12), 1.3))
    stored = made(cli, "harsh.h5", "--bench", "harsh", "--size", "8x12")
    assert not stored["valid"][-1, 0] and stored["values"][-1, 0] == 0 and stored["valid"][-1, 1:].any()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["pictures", "-o", "kept.h5"], "never overwritten"),
        (["pictures", "-o", "set.npz"], "end its name in .h5"),
        (["pictures", "-o", "set.h5", "--plan", "auto"], "from the readings"),
        (["pictures", "-o", "set.h5", "--size", "8"], "broken.png"),
        (["pictures", "-o", "set.h5", "--twin", "rig.json", "--bench", "lab"], "do not apply"),
        ([".", "-o", "set.h5"], "has no pictures"),
        (["missing", "-o", "set.h5"], "no folder"),
    ],
)
def test_a_refused_set_leaves_nothing_and_harms_nothing(cli, pictures, arguments, cause):
    Path("kept.h5").write_text("mine")
    Path("pictures/broken.png").write_text("no picture")
    outcome = cli("dataset", *arguments, "--jobs", 1)
    assert outcome.code == 1 and cause in outcome.err
    assert {path.name for path in Path().iterdir()} == {"kept.h5", "pictures"}
    assert Path("kept.h5").read_text() == "mine"


def test_the_manuals_python_runs(cli):
    names = follow(page("networks").replace("spc dataset", "#"), cli)
    assert names["result"].verdict == "supported"
    assert names["values"] == pytest.approx(spc.measure(names["recording"]).values[:, 0])


def test_the_recipe_has_true_gradients_and_trains_a_decoder_that_passes_the_audit(cli, pictures):
    torch = pytest.importorskip("torch")
    recipe = runpy.run_path(str(Path(__file__).parents[2] / "examples/network.py"))
    rows = torch.ones(2, 16, dtype=torch.float64, requires_grad=True)
    operator = spc.operator(plans.Rademacher(5), (4, 4))
    assert torch.autograd.gradcheck(lambda each: recipe["Product"].apply(each, operator), rows)
    made(cli, "set.h5", "--size", 24, "--exposures", 288, "--crops", 16)
    scores = recipe["main"]("set.h5", steps=80)
    assert scores["unrolled"][0] == "supported" and scores["unrolled"][1] > scores["linear"][1] + 0.5
