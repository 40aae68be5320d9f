import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spc
from drivers import MockRig
from drivers.mock import noisy_mock
from spc.plans import Bisect, Track
from spc.plans.witnesses import are_witnesses
from spc.reconstruction.measuring import assemble


def boundary_error(rig, plan, truth, method="auto"):
    return np.abs(spc.reconstruct(spc.capture(rig, plan), method).boundary - truth).mean()


@pytest.mark.parametrize("name", spc.scenes.FAMILIES)
@pytest.mark.parametrize(("pixels", "gain"), [(False, 50), (True, 4)])
def test_track_beats_bisection(name, pixels, gain):
    truth = spc.scenes.boundary(name, (512, 512), seed=5, random_knots=True)
    rig = MockRig(spc.scenes.from_boundary(truth, 512), 0.15)
    paper = boundary_error(rig, Bisect(512, 64, (-1, 1), 0.15), truth, "map")
    assert boundary_error(rig, Track(512, pixels=pixels), truth) < paper / gain


@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 3000), st.booleans(), st.integers(0, 10**6))
def test_any_replies_give_few_batches_within_frame_and_budget(height, width, budget, vertical, seed):
    rng = np.random.default_rng(seed)
    scene = spc.scenes.from_boundary(rng.integers(height + 1, size=width), height)
    for plan in Track(budget, vertical, pixels=seed % 2 == 0), Bisect(min(budget, 200)):
        queries, values, batches = plan.run((height, width)), None, []
        with pytest.raises(StopIteration):
            while True:
                batches.append(queries.send(values))
                values = (batches[-1].lit() * scene).sum(axis=(1, 2)) + rng.normal(
                    0, seed % 3, len(batches[-1])
                )
        boxes = np.concatenate([batch.extents() for batch in batches if not are_witnesses(batch)])
        assert len(boxes) <= plan.budget
        assert isinstance(plan, Bisect) or len(batches) <= 128
        assert boxes.min() >= 0
        assert (boxes[:, :2] + boxes[:, 2:] <= (height, width)).all()


def test_track_stops_when_the_boundary_is_certain():
    truth = spc.scenes.boundary("jumps", (512, 512))
    recording = spc.capture(MockRig(spc.scenes.from_boundary(truth, 512), 0.15), Track(2048))
    assert len(assemble(recording)) < 400
    np.testing.assert_array_equal(spc.reconstruct(recording).boundary, truth)


@pytest.mark.parametrize("pixels", [False, True])
@pytest.mark.parametrize(("model", "noise"), [("exposure", 3), ("exposure", 20), ("mirror", 2)])
def test_track_copes_when_one_pixel_is_too_dim(model, noise, pixels):
    truth = spc.scenes.boundary("smooth", (256, 256))
    rig = noisy_mock(spc.scenes.from_boundary(truth, 256), model, noise, seed=0)
    assert boundary_error(rig, Track(768, pixels=pixels), truth) < 0.8


def test_uneven_light_is_searched_with_single_pixels():
    truth = spc.scenes.boundary("smooth", (256, 256))
    scene = spc.scenes.from_boundary(truth, 256, (1, 0.2)) * np.linspace(0.87, 1.13, 256)
    recording = spc.capture(MockRig(scene, 0.04), Track(512))
    assert np.median(assemble(recording).patterns[0].boxes[:, 2:].prod(axis=1)) == 1
    assert np.abs(spc.reconstruct(recording).boundary - truth).mean() < 0.1


@pytest.mark.parametrize("pixels", [False, True])
def test_a_boundary_from_top_to_bottom(pixels):
    scene = spc.scenes.family("kinked", (40, 64)).T
    result = spc.reconstruct(spc.capture(MockRig(scene, 0.1), Track(400, vertical=True, pixels=pixels)))
    np.testing.assert_array_equal(np.sign(result.image), scene)
    np.testing.assert_array_equal(result.boundary, (scene < 0).sum(axis=1))


@pytest.mark.parametrize("plan", [Track(300), Bisect(300)])
def test_a_resumed_capture_equals_an_unbroken_one(plan, tmp_path):
    rig = MockRig(spc.scenes.family("kinked", (128, 128)), 0.15)

    def interrupt(journal):
        if journal.exposures > 90:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        spc.capture(rig, plan, tmp_path / "run", watch=interrupt)
    resumed = spc.capture(rig, plan, tmp_path / "run", resume=True)
    np.testing.assert_array_equal(resumed.readings, spc.capture(rig, plan).readings)
