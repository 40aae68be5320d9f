import numpy as np
import pytest

import drivers
import spc
from spc.core.patterns import merge
from spc.plans import Auto, Columns, Fourier, Given, Hadamard, Rademacher, Raster, Refine
from tests.films import reels

SCENE = reels.photograph("camera", 16)
MASKS = np.random.default_rng(0).random((120, 16, 16)) < 0.5
NOISY = {"white": 1, "read_noise": 0.5}


def measured(recording):
    return merge(block.patterns for block in recording.blocks if block.role == "measure")


def files(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(
    "plan",
    [
        Hadamard,
        Rademacher,
        Fourier,
        lambda budget: Hadamard(budget, "multilevel", pairs=False),
        lambda budget: Columns(budget, columns=8),
        lambda budget: Given(MASKS, budget=budget),
    ],
)
def test_an_extended_run_has_the_patterns_of_a_whole_one(tmp_path, plan):
    rig = drivers.MockRig(SCENE)
    first = spc.capture(rig, plan(40), tmp_path).readings
    spc.capture(rig, plan(70), tmp_path, extend=True)
    spc.capture(rig, plan(120), tmp_path, extend=True)
    extended, whole = spc.load(tmp_path), spc.capture(rig, plan(120))
    assert extended.complete
    assert extended.manifest.plan == whole.manifest.plan
    assert measured(extended) == measured(whole)
    assert np.array_equal(extended.readings[: len(first)], first)
    assert spc.measure(extended).values == pytest.approx(spc.measure(whole).values)


def test_a_stopped_extension_resumes(tmp_path):
    rig, _ = reels.logging_rig(SCENE[None], 10**6)
    spc.capture(rig, Hadamard(30), tmp_path)
    with pytest.raises(KeyboardInterrupt):
        spc.capture(rig, Hadamard(90), tmp_path, extend=True, watch=reels.stopping_at(101))
    assert not spc.load(tmp_path).complete
    resumed = spc.capture(rig, Hadamard(90), tmp_path, resume=True)
    assert resumed.complete
    assert np.array_equal(resumed.readings, spc.capture(rig, Hadamard(90)).readings)


@pytest.mark.parametrize("name", ["frames", "repeats"])
def test_more_frames_or_repeats_can_be_added(tmp_path, name):
    rig = drivers.MockRig(SCENE, noise=0.1)
    spc.capture(rig, Auto(150), tmp_path, **{name: 1})
    spc.capture(rig, Auto(150), tmp_path, extend=True, **{name: 3})
    assert np.array_equal(spc.load(tmp_path).readings, spc.capture(rig, Auto(150), **{name: 3}).readings)


@pytest.mark.parametrize(
    ("first", "second", "takes", "cause"),
    [
        (Hadamard(40), Hadamard(20), {}, "shorter"),
        (Hadamard(40), Hadamard(80, seed=1), {}, "seed was 0"),
        (Hadamard(40), Hadamard(80), {"repeats": 2}, "equally long"),
        (Hadamard(40), Hadamard(40), {"frames": 2}, "cannot become a film"),
        (Columns(40), Columns(80), {}, "does not begin with"),
        (Refine(40), Refine(80), {}, "choices"),
        (Raster(40), Raster(10**4), {}, "at most"),
        (Auto(150), Auto(200), {}, "at least 2[0-9][0-9]"),
    ],
)
def test_what_cannot_be_extended_is_left_as_it_was(tmp_path, first, second, takes, cause):
    rig = drivers.MockRig(SCENE)
    spc.capture(rig, first, tmp_path)
    before = files(tmp_path)
    with pytest.raises(spc.RecordingError, match=cause):
        spc.capture(rig, second, tmp_path, extend=True, **takes)
    assert files(tmp_path) == before


@pytest.mark.parametrize(("plan", "readings"), [(Raster(256), 1), (Given(MASKS), 1), (Hadamard(200), 2)])
def test_repeats_average_the_noise_down_and_measure_it(plan, readings):
    exact = spc.measure(spc.capture(drivers.MockRig(SCENE), plan)).values
    found = spc.measure(spc.capture(drivers.MockRig(SCENE, bench=NOISY), plan, repeats=9))
    expected = 0.5 * (readings / 9) ** 0.5
    assert np.std(found.values - exact) == pytest.approx(expected, rel=0.15)
    assert np.median(found.noise) == pytest.approx(expected, rel=0.15)


def test_repeats_outvote_a_spike_and_keep_in_step():
    exact = spc.measure(spc.capture(drivers.MockRig(SCENE), Hadamard(200))).values
    late = spc.capture(drivers.MockRig(SCENE, bench={"lag": 2}), Hadamard(200), repeats=3)
    assert spc.measure(late).values == pytest.approx(exact)
    count = iter(range(10**6))
    rig = drivers.FunctionRig((16, 16), lambda mask: SCENE[mask].sum() + 0.8 * (next(count) == 300))
    assert spc.reconstruct(spc.capture(rig, Raster(256), repeats=3), "linear").image == pytest.approx(
        SCENE, abs=0.01
    )


def test_an_adaptive_plan_is_repeated_as_it_first_ran():
    recording = spc.capture(drivers.MockRig(SCENE, bench=NOISY), Auto(200), repeats=3)
    assert recording.take(2).blocks == recording.take(0).blocks
    once, thrice = (spc.reconstruct(each, "tv") for each in (recording.take(0), recording))
    assert reels.psnr(thrice.image, SCENE) > reels.psnr(once.image, SCENE) + 0.5
