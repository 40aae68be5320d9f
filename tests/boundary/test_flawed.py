"""Glitches, uneven light, lost triggers, and scenes that only look like an edge."""

from dataclasses import replace
from functools import cache
from itertools import count

import numpy as np
import pytest
from skimage import data

import spc
from calibration import calibrate
from drivers import FunctionRig, MockRig
from spc.core.rig import Readings, read
from spc.plans import Bisect, Columns, Raster, Track

SHAPE = (96, 128)
PLANS = [Raster(900), Columns(400), Bisect(400), Track(400)]
BENCHES = {"ideal": {}, "lab": {"preset": "lab"}, "shot": {"electrons": 1e5}, "harsh": {"preset": "harsh"}}


def edge(seed, family="kinked"):
    heights = spc.scenes.boundary(family, SHAPE, seed, random_knots=True)
    return heights, spc.scenes.from_boundary(heights, SHAPE[0], (0.25, 0.8))


def error(result, heights):
    return np.abs(result.boundary - heights).mean()


@cache
def calibration(bench):
    rig = MockRig(np.ones(SHAPE), 0.04 * (bench == "ideal"), 99, BENCHES[bench])
    return calibrate(rig, rig.stage)


@pytest.mark.parametrize("plan", PLANS, ids=repr)
@pytest.mark.parametrize("glitches", [{1: 30}, {19: -9, 45: 14}, {33: 1e6}, {70: 5, 71: 5, 250: -40}])
def test_a_few_wild_readings_move_nothing(plan, glitches):
    heights, scene = edge(11)
    noise, index = np.random.default_rng(1), count()
    rig = FunctionRig(
        SHAPE, lambda mask: scene[mask].sum() + noise.normal(0, 0.04) + glitches.get(next(index), 0)
    )
    recording = spc.capture(rig, plan)
    assert error(spc.reconstruct(recording), heights) < 1
    assert error(spc.reconstruct(recording, "map", diagnose=False), heights) < 2


@pytest.mark.parametrize("plan", PLANS, ids=repr)
def test_a_beam_is_fitted_with_the_edge(plan):
    heights, scene = edge(12, "smooth")
    y, x = np.mgrid[-1:1:96j, -1:1:128j]
    scene = scene * np.exp(-((x - 0.3) ** 2 + y**2) / 4)
    result = spc.reconstruct(spc.capture(MockRig(scene, 0.02, bench={"offset": 3}), plan))
    assert result.settings["shaded"] and error(result, heights) < 1
    assert np.median(np.abs(result.image - scene - 3 * (plan.kind == "raster"))) < 0.005


@pytest.mark.parametrize(
    ("budget", "bench"), [(72, "lab"), (160, "harsh"), (400, {"preset": "lab", "lost_triggers": [57, 290]})]
)
def test_track_on_a_short_budget_a_harsh_bench_or_lost_triggers(budget, bench):
    heights, scene = edge(13, "smooth")
    result = spc.reconstruct(spc.capture(MockRig(scene, seed=2, bench=bench), Track(budget)))
    assert error(result, heights) < 3


@pytest.mark.parametrize("plan", [Track(600), Bisect(800)], ids=repr)
@pytest.mark.parametrize(
    ("top", "left", "level"), [(2, 9, 0.8), (4, 70, 0.8), (76, 40, 0.25), (78, 101, 1.4)]
)
def test_an_object_away_from_the_edge_is_noticed_and_shown(plan, top, left, level):
    scene = spc.scenes.from_boundary(48 + 8 * np.sin(np.arange(128) / 20), 96, (0.25, 0.8))
    around = scene[top, left]
    scene[top : top + 16, left : left + 16] = level
    result = spc.reconstruct(spc.capture(MockRig(scene, 0.04), plan))
    assert result.boundary is None
    assert (result.image[top : top + 16, left : left + 16].mean() - around) / (level - around) > 0.3


@pytest.mark.parametrize("plan", [Raster(300), Columns(200), Track(300)], ids=repr)
def test_a_photograph_or_a_gradient_is_an_edge_only_if_that_is_the_better_picture(plan):
    scenes = (
        data.coins()[:288:3, :384:3] / 255,
        data.astronaut()[:384:4, ::4, 1] / 255,
        np.indices(SHAPE)[0] / 96,
    )
    for scene in scenes:
        recording = spc.capture(MockRig(scene, 0.2), plan)
        chosen, plain = spc.reconstruct(recording), spc.reconstruct(recording, "tv")
        assert chosen.boundary is None or np.std(chosen.image - scene) < np.std(plain.image - scene)


@pytest.mark.parametrize("seed", range(4))
def test_a_line_of_three_levels_is_no_step(seed):
    rng, scene = np.random.default_rng(seed), np.repeat([0.7, 0.2, 0.4], [31, 26, 33])
    patterns = rng.choice([-1, 1], (50, 90))
    recording = spc.from_arrays(patterns, patterns @ scene + rng.normal(0, 0.03, 50), shape=(90, 1))
    assert np.abs(spc.reconstruct(recording).image[:, 0] - scene).mean() < 0.02


@pytest.mark.parametrize("plan", PLANS, ids=repr)
@pytest.mark.parametrize("bench", ["ideal", "lab", "shot"])
@pytest.mark.parametrize("is_calibrated", [False, True])
def test_sigma_is_the_spread_of_the_noise(plan, bench, is_calibrated):
    scene, flaws = edge(14)[1], BENCHES[bench]
    if not (is_calibrated or plan.adaptive):
        flaws = flaws | {"lag": 0}  # Only diagnosis would find it.
    rig = MockRig(scene, 0.04 * (bench == "ideal"), 3, flaws)
    recording = spc.capture(rig, plan, calibration=calibration(bench) if is_calibrated else None)
    silent = MockRig(
        scene, bench=flaws | {"electrons": None, "read_noise": 0, "adc_step": 0, "flicker": 0, "wander": 0}
    )
    exact = Readings.join([read(silent, block.patterns, span.start) for block, span in recording.spans()])
    noisy, clean = (spc.measure(each, diagnose=False) for each in (recording, replace(recording, raw=exact)))
    assert 0.8 < np.std((noisy.values - clean.values) / noisy.sigma) < 1.25
