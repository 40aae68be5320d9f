"""What captures and decoders make of a calibration, and of having none."""

from dataclasses import dataclass, field, replace

import numpy as np
import pytest

import spc
from calibration import calibrate
from drivers import FunctionRig, MockRig
from drivers.twin import TwinRig
from spc.acquisition.light import light
from spc.core.orientation import ORIENTATIONS
from spc.core.patterns import Boxes
from spc.core.rig import SATURATED, Readings
from spc.plans.base import Plan
from spc.reconstruction.measuring import assemble, corrections

SHAPE = (32, 32)
SCENE = np.random.default_rng(0).uniform(0.1, 0.9, SHAPE)
QUIET = {"preset": "harsh", "electrons": None, "read_noise": 0, "adc_step": 0, "flicker": 0, "blur": 0}


@dataclass
class Pixels(Plan):
    """Asks for pixels in row-major order, five at a time, and keeps the replies."""

    kind = "pixels"
    adaptive = True
    budget: int
    replies: list = field(default_factory=list)

    def run(self, shape):
        for first in range(0, self.budget, 5):
            self.replies += list((yield Boxes.at(shape, *np.divmod(np.arange(first, first + 5), shape[1]))))

    def describe(self):
        return {"kind": self.kind}


def calibrated(bench):
    rig = MockRig(np.ones(SHAPE), seed=50, bench=bench)
    return calibrate(rig, rig.stage)


@pytest.fixture(scope="module")
def lab():
    return calibrated("lab")


@pytest.fixture(scope="module")
def quiet():
    return calibrated(QUIET)


def test_an_adaptive_plan_is_told_the_scene_itself(quiet):
    plan = Pixels(600)
    spc.capture(MockRig(SCENE, bench=QUIET), plan, calibration=quiet)
    np.testing.assert_allclose(plan.replies, SCENE.ravel()[:600], atol=0.01)


def test_a_query_outside_the_beam_is_answered_from_inside_it():
    bench, plan = {"aperture": 0.6, "falloff": 0.3}, Pixels(320)
    scene = spc.scenes.from_boundary([16] * 32, 32, (0.7, 0.1))
    spc.capture(MockRig(scene, bench=bench), plan, calibration=calibrated(bench))
    np.testing.assert_allclose(plan.replies, 0.7, atol=1e-4)


def test_references_follow_an_offset_that_depends_on_scene_and_time(quiet):
    rig = MockRig(SCENE, bench=QUIET | {"ambient": 5, "contrast": 20, "falloff": 0, "warm_up": 1})
    stale = replace(quiet, rig=rig.info.name, flat_field=None, contrast=20)
    measurements = assemble(spc.capture(rig, spc.plans.Raster(1024), calibration=stale))
    assert measurements.offset_known
    # The leak alone fades by 0.8 meanwhile; the pixels' own light by up to 3 %.
    np.testing.assert_allclose(measurements.values[:800, 0], SCENE.T.ravel()[:800], atol=0.04)


def test_a_fixed_plan_loses_no_late_reading_and_raw_readings_stay(lab, tmp_path):
    plan = spc.plans.Rademacher(50)
    spc.capture(MockRig(SCENE, bench="lab"), plan, tmp_path / "run", calibration=lab)
    recording = spc.load(tmp_path / "run")
    assert recording.calibration == lab
    assert [block.role for block in recording.blocks] == ["measure", "pad"]
    measurements = assemble(recording)
    assert len(measurements) == 50 and not measurements.offset_known
    bare = spc.capture(MockRig(SCENE, bench="lab"), plan)
    np.testing.assert_array_equal(recording.readings[:-1], bare.readings)


def test_pairs_reveal_their_noise():
    recording = spc.capture(MockRig(SCENE, bench={"read_noise": 0.2}), spc.plans.Rademacher(2000))
    assert assemble(recording).noise == pytest.approx(0.2 * np.sqrt(2), rel=0.06)
    assert assemble(spc.capture(MockRig(SCENE), spc.plans.Raster(100))).noise is None


def test_a_white_card_proves_an_inverting_amplifier():
    bench = {"gain": -1, "offset": 7}
    recording = spc.capture(
        MockRig(SCENE, bench=bench), spc.plans.Raster(1024), calibration=calibrated(bench)
    )
    np.testing.assert_allclose(assemble(recording).values[:, 0], SCENE.T.ravel(), atol=1e-9)


@pytest.mark.parametrize("gain", [-2, 2])
@pytest.mark.parametrize("name", ["letter", "corner", "signed"])
def test_without_a_card_a_scene_that_only_lowers_the_reading_proves_it_too(name, gain):
    scene = {
        "letter": spc.scenes.letter_f(SHAPE),
        "corner": np.pad(np.ones((8, 8)), (0, 24)),
        "signed": spc.scenes.from_boundary([24] * 32, 32),
    }[name]
    rig = MockRig(scene, bench={"preset": "lab", "gain": gain})
    found = calibrate(rig)
    assert found.inverted == (gain < 0 and name != "signed")
    if name != "signed":
        image = spc.reconstruct(spc.capture(rig, spc.plans.Hadamard(1024), calibration=found), "linear").image
        assert np.corrcoef(image.ravel(), scene.ravel())[0, 1] > 0.9


def test_readings_at_the_ceiling_are_left_out():
    rig = FunctionRig(SHAPE, lambda mask: min(SCENE[mask].sum(), 400.0))
    known = spc.Calibration("function", SHAPE, 0.0, 0.0, 0, ceiling=400.0)
    assert len(assemble(spc.capture(rig, spc.plans.Hadamard(20), calibration=known))) == 19


@pytest.mark.parametrize("rig", [MockRig(SCENE, bench="harsh"), MockRig(SCENE[1:], bench="lab")])
def test_another_bench_or_shape_is_refused(lab, rig):
    with pytest.raises(spc.InputError, match="calibration is for the rig 'mock lab' \\(32x32"):
        spc.capture(rig, spc.plans.Raster(4), calibration=lab)


@pytest.mark.parametrize(
    ("plan", "method"), [(spc.plans.Hadamard(1024), "linear"), (spc.plans.Columns(128, 32), "boundary")]
)
def test_the_calibrated_lab_is_about_as_good_as_its_noise_allows(lab, plan, method):
    scenes = [spc.scenes.family("rough", SHAPE, seed, levels=(0.2, 0.9)) for seed in range(8)]

    def error(bench, calibration=None):
        rigs = (
            MockRig(scene, 0.2 * (method == "boundary"), seed, bench) for seed, scene in enumerate(scenes)
        )
        recordings = (spc.capture(rig, plan, calibration=calibration) for rig in rigs)
        images = [spc.reconstruct(each, method, diagnose=False).image for each in recordings]
        return 10 * np.log10(np.mean((np.array(images) - scenes) ** 2))

    assert error("lab", lab) < error({"electrons": 2e7, "read_noise": 0.1}) + 1 < error("lab") - 3


@pytest.mark.parametrize("lag", [1, 3])
@pytest.mark.parametrize("scene", [SCENE, spc.scenes.from_boundary([16] * 32, 32)], ids=["grey", "+-1"])
def test_the_probe_finds_a_lag_for_the_plan_and_for_the_recording(scene, lag):
    plan = Pixels(250)
    recording = spc.capture(MockRig(scene, 0.01, bench={"lag": lag}), plan)
    np.testing.assert_allclose(plan.replies, scene.ravel()[:250], atol=0.05)
    np.testing.assert_array_equal(assemble(recording).values[:, 0], plan.replies)


@pytest.mark.parametrize("budget", [5, 95, 100, 200, 250, 1000])
def test_a_prompt_rig_pays_little_and_is_never_called_late(budget):
    for seed in range(12):
        scene = spc.scenes.family("smooth", SHAPE, seed) * (seed > 0)
        rig = MockRig(scene, 0.5 * (seed % 2 == 0), seed, {"read_noise": 0.5 * (seed % 3 == 1)})
        recording = spc.capture(rig, Pixels(budget))
        assert corrections(recording) is None
        # Where the flashes are faint, a second probe makes sure.
        assert budget <= recording.exposures <= 1.03 * budget + 66
        assert len(assemble(recording)) == budget


@pytest.mark.parametrize("bench", [{}, {"lag": 2, "settling": 5e-4, "offset": 9}])
@pytest.mark.parametrize("lost", [[14], [150], [60, 61], [100, 330], [405]])
def test_after_a_lost_trigger_the_plan_is_run_again_on_what_was_read_in_step(bench, lost):
    plan = Pixels(400)
    recording = spc.capture(MockRig(SCENE, bench=bench | {"lost_triggers": lost}), plan)
    wanted = SCENE.ravel()[:400] + bench.get("offset", 0)
    np.testing.assert_allclose(plan.replies[-400:], wanted, atol=1e-6)
    np.testing.assert_allclose(assemble(recording).values[:, 0], wanted, atol=1e-6)


def test_a_lag_that_has_changed_since_the_calibration_is_found():
    rig = MockRig(SCENE, bench={"lag": 9})
    stale = spc.Calibration(rig.info.name, SHAPE, 0.0, 0.0, lag=1)
    recording = spc.capture(rig, Pixels(50), calibration=stale)
    np.testing.assert_allclose(assemble(recording).values[:, 0], SCENE.ravel()[:50], atol=1e-9)


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_the_levels_given_to_bisect_are_those_of_the_upright_scene(orientation):
    heights = np.linspace(5, 14, 16).round()
    rig = MockRig(spc.scenes.from_boundary(heights, 20, (0.2, 0.9)), bench={"orientation": orientation})
    found = spc.Calibration(rig.info.name, rig.info.shape, 0.0, 0.0, 0, orientation=orientation)
    recording = spc.capture(rig, spc.plans.Bisect(96, 16, (0.2, 0.9), 0.01), calibration=found)
    np.testing.assert_array_equal(spc.reconstruct(recording, "map", levels=(0.2, 0.9)).boundary, heights)


def test_a_plan_is_never_told_nan(lab):
    class Overloaded(MockRig):
        def expose(self, batch):
            for each in super().expose(batch):
                over = (batch.start + np.arange(len(each))) % 7 == 0
                yield Readings.of(np.where(over, np.inf, each.values[:, 0]), SATURATED * over)

    for calibration in (None, lab):
        plan = Pixels(300)
        recording = spc.capture(Overloaded(SCENE, bench="lab"), plan, calibration=calibration)
        assert np.isfinite(plan.replies).all() and not np.isinf(light(recording)).any()


@pytest.mark.parametrize("is_calibrated", [False, True])
@pytest.mark.parametrize("plan", [spc.plans.Raster(600), spc.plans.Bisect(300), spc.plans.Rademacher(200)])
def test_a_resumed_capture_reads_what_an_unbroken_one_does(lab, tmp_path, plan, is_calibrated):
    class Failing(MockRig):
        def expose(self, batch):
            for each in super().expose(batch):
                yield each[: 151 - batch.start]
                if batch.start + len(each) > 151:
                    raise spc.RigError("unplugged")

    scene, known = spc.scenes.family("smooth", SHAPE, levels=(0.1, 1)), lab if is_calibrated else None
    with pytest.raises(spc.RigError):
        spc.capture(Failing(scene, bench="lab"), plan, tmp_path, calibration=known)
    resumed = spc.capture(MockRig(scene, bench="lab"), plan, tmp_path, resume=True, calibration=known)
    unbroken = spc.capture(MockRig(scene, bench="lab"), plan, calibration=known)
    np.testing.assert_array_equal(resumed.readings, unbroken.readings)


def test_a_twin_reads_and_calibrates_like_its_bench():
    bench = {"preset": "lab", "gain": -2e-3, "orientation": "mirrored", "exposure": 5e-4}
    known, plan = calibrated(bench), spc.plans.Rademacher(400)
    twin = TwinRig(SCENE, known, seed=1)
    rehearsed = spc.capture(twin, plan, calibration=known)
    real = spc.capture(MockRig(SCENE, bench=bench), plan, calibration=known)
    assert np.std(rehearsed.readings - real.readings) < 0.05 * np.std(real.readings[5:])
    used = np.abs(real.readings).max() / (2e-3 * 1.5 * 1024)
    assert f"about 0.401 s, and reach {used:.0%} of full scale" in twin.rehearsal(rehearsed)
    again = calibrate(twin, twin.stage)
    for name in ("noise", "shot", "settling", "compression", "contrast", "all_on", "ceiling"):
        assert getattr(again, name) == pytest.approx(getattr(known, name), rel=0.2), name
