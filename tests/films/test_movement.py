import numpy as np
import pytest

import drivers
import spc
from spc.plans import Auto, Hadamard
from tests.films import reels

BEFORE, AFTER = reels.photograph("camera", 32), reels.photograph("astronaut", 32)


def kinds(measurements):
    return {finding.kind for finding in measurements.findings}


@pytest.mark.parametrize(
    ("plan", "film", "takes"),
    [
        (Auto(400), reels.patch(8), {}),
        (Auto(400), reels.pan(4), {}),
        (Hadamard(500, "multilevel", pairs=False), np.array([BEFORE, AFTER]), {}),
        (Hadamard(1024), reels.pan(8), {}),
        (Hadamard(200, "sequency"), reels.pan(2), {"repeats": 2}),
    ],
)
def test_a_still_capture_whose_scene_moved_says_so(plan, film, takes):
    exposures = spc.capture(drivers.MockRig(film[0]), plan, **takes).exposures
    rig = drivers.FilmRig(film, -(-exposures // len(film)), noise=0.005)
    found = spc.measure(spc.capture(rig, plan, **takes))
    assert found.verdict == "unchecked"
    assert "motion" in kinds(found)
    assert "drift" not in kinds(found)


@pytest.mark.parametrize("plan", [Auto(400), Hadamard(400)])
@pytest.mark.parametrize("bench", ["ideal", "harsh", {"drift": 0.2, "warm_up": 0.5}])
@pytest.mark.parametrize("scene", [BEFORE, np.ones((32, 32))])
def test_a_flawed_bench_is_not_taken_for_motion(plan, bench, scene):
    assert "motion" not in kinds(
        spc.measure(spc.capture(drivers.MockRig(scene, bench=bench), plan, repeats=2))
    )
