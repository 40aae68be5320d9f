import numpy as np
import pytest

import spc
from drivers import FunctionRig, MockRig
from spc.plans import Bisect, Raster, Track
from tests.diagnosis.cases import diagnose


@pytest.mark.parametrize(("ceiling", "pixels"), [(100, False), (33, True)])
def test_boxes_that_clip_without_a_flag_are_left_out(ceiling, pixels):
    scene = spc.scenes.family("kinked", (256, 256), seed=3, levels=(0.1, 0.9))
    noise = np.random.default_rng(0)
    rig = FunctionRig(scene.shape, lambda mask: min(scene[mask].sum() + noise.normal(0, 0.03), ceiling))
    recording = spc.capture(rig, Track(512, pixels=pixels))
    result = spc.reconstruct(recording)
    (finding,) = result.findings
    assert finding.exposures == tuple(np.flatnonzero(recording.readings == ceiling))
    assert result.method == "boundary"
    assert np.mean((result.image - scene) ** 2) < 1e-4


@pytest.mark.parametrize("levels", [(0, 1), (1, 0), (-1, 1), (0, -2)])
@pytest.mark.parametrize("plan", [Raster(200), Bisect(200), Track(24), Track(200), Track(200, pixels=True)])
def test_ties_in_noise_free_readings_are_not_clipping(plan, levels):
    scenes = [spc.scenes.family(name, (48, 40), 1, levels=levels) for name in spc.scenes.FAMILIES]
    for scene in [*scenes, np.interp(spc.scenes.letter_f((48, 40)), (0, 1), levels)]:
        assert not diagnose(spc.capture(MockRig(scene), plan)).findings
