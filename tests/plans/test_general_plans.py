"""Unpaired plans, Refine and Auto, on simulated benches."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

import calibration
import spc
from drivers import MockRig
from spc.core.rig import Readings
from spc.plans import Auto, Fourier, Hadamard, Rademacher, Refine, Track

PHOTOGRAPH = data.camera().reshape(64, 8, 64, 8).mean(axis=(1, 3)) / 255
EDGE = spc.scenes.family("kinked", (96, 128), 5, levels=(0.2, 0.9))
UNPAIRED = [
    Hadamard(700, "sequency", pairs=False),
    Hadamard(700, "multilevel", pairs=False),
    Rademacher(700, pairs=False),
    Fourier(700),
    Refine(700),
    Auto(700),
]


class Disturbed(MockRig):
    """Its readings pass through `change(values, positions)`."""

    def __init__(self, scene, change, **settings):
        super().__init__(scene, **settings)
        self.change = change

    def expose(self, batch):
        for readings in super().expose(batch):
            yield Readings.of(self.change(readings.values[:, 0], batch.start + np.arange(len(readings))))


def psnr(rig, plan, scene=PHOTOGRAPH, method="tv"):
    return -10 * np.log10(np.mean((spc.reconstruct(spc.capture(rig, plan), method).image - scene) ** 2))


@pytest.mark.parametrize("plan", UNPAIRED, ids=repr)
@pytest.mark.parametrize(("bench", "lag"), [("ideal", 0), ("lab", 1), ("harsh", 3)])
def test_clean_runs_are_supported_and_only_the_benchs_own_flaws_are_found(plan, bench, lag):
    recording = spc.capture(MockRig(PHOTOGRAPH, bench=bench), plan)
    measurements = spc.measure(recording)
    assert measurements.verdict == "supported" and recording.exposures < 1.25 * 700
    own = {"ideal": (), "lab": ("edge loss", "nonlinearity"), "harsh": ("drift", "nonlinearity", "hum")}[
        bench
    ]
    faults = [each.message[:8] for each in measurements.findings if each.kind not in own]
    assert faults == [f"Lag of {lag}"] * bool(lag)


def test_references_follow_the_lamp_and_the_offset_without_the_judge():
    def drifting(values, times):
        return values * (1 - 0.2 * (times / 1000) ** 2) + 50 + 0.3 * times

    recording = spc.capture(Disturbed(PHOTOGRAPH, drifting), Hadamard(1000, "sequency", pairs=False))
    measurements = spc.measure(recording, diagnose=False)
    expected = measurements.operator @ PHOTOGRAPH.ravel()
    assert np.abs(measurements.values[:, 0] - expected).max() < 1  # of a drift of 200


def test_references_measure_the_noise_and_shrug_off_a_spike():
    def spiked(values, times):
        return values + 300 * (times == 47)

    rig = Disturbed(PHOTOGRAPH, spiked, bench={"read_noise": 2, "white": 1})
    recording = spc.capture(rig, Hadamard(3000, pairs=False))
    assert recording.blocks[4].role == "probe" and len(recording.blocks[0].patterns) == 32
    measurements = spc.measure(recording)
    assert measurements.noise == pytest.approx(2, rel=0.3)
    assert np.std(measurements.values[:, 0] - measurements.operator @ PHOTOGRAPH.ravel()) < 2.1


@pytest.mark.parametrize("plan", [UNPAIRED[0], Refine(700)], ids=repr)
def test_a_lost_trigger_costs_no_quality(plan):
    assert (
        psnr(MockRig(PHOTOGRAPH, bench={"lost_triggers": [400]}), plan)
        > psnr(MockRig(PHOTOGRAPH), plan) - 0.3
    )


def test_a_slip_shows_although_a_half_lit_mask_is_as_bright_as_two_flashes():
    scene = (
        np.full((32, 48), 0.5) + 0.1 * PHOTOGRAPH[:32, :48]
    )  # The flash is a third of it, and a mask half.
    recording = spc.capture(MockRig(scene, bench={"lost_triggers": [300]}), Refine(600))
    measurements = spc.measure(recording)
    assert measurements.verdict == "supported" and len(measurements) == 600
    np.testing.assert_allclose(measurements.values[:, 0], measurements.operator @ scene.ravel(), atol=1e-3)


def test_a_slip_in_autos_last_round_costs_that_round():
    measurements = spc.measure(spc.capture(MockRig(PHOTOGRAPH, bench={"lost_triggers": [680]}), Auto(700)))
    assert 300 < len(measurements) < 600
    np.testing.assert_allclose(
        measurements.values[:, 0], measurements.operator @ PHOTOGRAPH.ravel(), atol=1e-3
    )


@pytest.mark.parametrize("fault", ["jump", "spike", "blocked", "hum", "clipping", "glitches"])
def test_faults_among_few_references_are_mended_or_doubted(fault):
    plan = Hadamard(400, "multilevel", pairs=False)
    spans = spc.capture(MockRig(PHOTOGRAPH), plan).spans()
    dark = next(span.start for block, span in spans if block.role == "probe" and span.start > 250)
    change = {
        "jump": lambda values, times: values + 150 * (times > 230),
        "spike": lambda values, times: values + 3000 * (times == dark),  # a dark reference
        "blocked": lambda values, times: values * (abs(times - 200) > 8),
        "hum": lambda values, times: values + 30 * np.sin(0.7 * times),
        "glitches": lambda values, times: values * (1 + 0.3 * (times % 70 == 60)),
        "clipping": lambda values, times: values.clip(max=1045),
    }[fault]
    recording = spc.capture(Disturbed(PHOTOGRAPH, change), plan)
    measurements = spc.measure(recording)
    errors = measurements.values[:, 0] - measurements.operator @ PHOTOGRAPH.ravel()
    assert measurements.verdict == "unchecked" if fault in ("clipping", "glitches") else np.std(errors) < 1


def test_refine_loses_nothing_to_tiles_of_uneven_size():
    scene = 0.5 + data.camera()[100:172, 200:290] / 2550
    fixed = psnr(MockRig(scene), Hadamard(1000, "multilevel", pairs=False), scene)
    assert psnr(MockRig(scene), Refine(1000), scene) > fixed - 0.3


def test_auto_tracks_an_edge_in_uneven_light():
    assert "tracked" in spc.capture(MockRig(EDGE, bench="lab"), Auto(600)).account


def test_a_faint_photograph_in_noise_is_not_an_edge():
    rig = MockRig(0.4 + 0.2 * PHOTOGRAPH, bench={"read_noise": 3, "white": 1})
    assert "refined" in spc.capture(rig, Auto(1000)).account


def test_auto_tracks_an_edge_that_jumps_beside_the_first_tile():
    scene = 1.0 * (np.indices((64, 64))[0] < np.where(np.arange(64) < 8, 40, 10))
    assert "tracked" in spc.capture(MockRig(scene), Auto(400)).account


def test_colours_are_judged_and_refined_together():
    scene = data.astronaut()[::16, ::16] / 255
    measurements = spc.measure(spc.capture(MockRig(scene, bench={"lag": 1}), Auto(400)))
    assert measurements.verdict == "supported"
    np.testing.assert_allclose(measurements.values, measurements.operator @ scene.reshape(-1, 3), atol=1e-3)


def test_auto_beats_pairs_at_equal_exposures():
    rig = MockRig(PHOTOGRAPH)
    assert psnr(rig, Auto(1000), method="auto") > psnr(rig, Hadamard(500, "sequency"), method="auto") + 2


def test_refine_finds_the_directions_that_matter():
    scene = np.tile(PHOTOGRAPH[30], (64, 1))
    assert (
        psnr(MockRig(scene), Refine(900), scene)
        > psnr(MockRig(scene), Hadamard(900, "multilevel"), scene) + 6
    )


def test_in_heavy_noise_coarse_masks_come_again():
    quiet, noisy = (spc.capture(MockRig(PHOTOGRAPH, bench={"read_noise": n}), Auto(1000)) for n in (0.01, 16))
    assert "again" in noisy.account and "again" not in quiet.account


def test_wandering_light_gets_pairs():
    walk = np.random.default_rng(0).normal(0, 2, 4000).cumsum()
    recording = spc.capture(Disturbed(PHOTOGRAPH, lambda values, times: values + walk[times]), Auto(3000))
    assert "showed pairs" in recording.account and 1400 < recording.measurements < 1500


@pytest.mark.parametrize("exposures", [500, 3000])
def test_hum_gets_fixed_masks_and_no_pairs(exposures):
    rig = MockRig(PHOTOGRAPH, bench={"ambient": 200, "flicker": 0.3, "read_noise": 0.5})
    recording = spc.capture(rig, Auto(exposures))
    assert "hum" in recording.account and recording.measurements > 0.85 * exposures


def test_without_noise_auto_stops_when_every_row_is_read():
    assert spc.capture(MockRig(PHOTOGRAPH[:16, :16]), Auto("300%")).measurements <= 256 + 15


def test_slow_round_trips_get_fixed_masks():
    rig = MockRig(EDGE)
    found = calibration.calibrate(rig)
    slow = replace(found, pace=replace(found.pace, batch=1.0))
    assert "round trip" in spc.capture(rig, Auto(1000), calibration=slow).account
    assert "tracked" in spc.capture(rig, Auto(1000), calibration=found).account


@pytest.mark.parametrize("vertical", [False, True])
def test_auto_tracks_an_edge(vertical):
    scene = EDGE.T if vertical else EDGE
    rig = MockRig(scene, 0.05, bench={"lag": 1})
    result = spc.reconstruct(spc.capture(rig, Auto(900)))
    assert "tracked an edge" in result.notes[-1] and result.boundary is not None
    assert (
        np.mean((result.image - scene) ** 2)
        < 1e-4
        > 10 ** (-psnr(rig, Track(900, vertical), scene, "auto") / 10)
    )


def test_an_object_texture_a_ramp_or_three_levels_are_not_an_edge():
    spotted = EDGE.copy()
    spotted[4:9, 50:55] = 0.9 + 0.2 - spotted[4, 50]
    textured = EDGE + 0.15 * np.random.default_rng(0).choice([-1, 1], EDGE.shape)
    rows = np.indices(EDGE.shape)[0] / len(EDGE)
    for scene in spotted, textured, rows, 0.1 + 0.4 * (rows >= 0.5) + 0.4 * (rows >= 0.75):
        assert "refined" in spc.capture(MockRig(scene), Auto(900)).account


@given(
    st.tuples(st.integers(1, 48), st.integers(1, 48)),
    st.integers(2, 700),
    st.sampled_from(["ideal", "harsh", {"lag": 9}, {"lost_triggers": [60, 150]}]),
    st.sampled_from([PHOTOGRAPH, EDGE[24:72, 40:88], 0 * EDGE]),
)
def test_auto_never_takes_more_than_its_exposures(shape, exposures, bench, scene):
    recording = spc.capture(MockRig(scene[: shape[0], : shape[1]], bench=bench), Auto(exposures))
    assert recording.complete and 0 < recording.measurements <= recording.exposures <= exposures


def test_until_stops_near_the_goal_or_says_that_the_budget_did():
    recording = spc.capture(MockRig(PHOTOGRAPH), Auto("100%", until=28))
    error = np.mean((spc.reconstruct(recording).image - PHOTOGRAPH) ** 2)
    assert "stopped at" in recording.account and -10 * np.log10(error) == pytest.approx(28, abs=2)
    assert "budget ran out" in spc.capture(MockRig(PHOTOGRAPH), Auto(300, until=40)).account


def test_a_stopped_capture_resumes_in_a_process_with_other_threads(tmp_path, cli):
    np.save(tmp_path / "scene.npy", PHOTOGRAPH)
    experiment = tmp_path / "experiment.yaml"
    experiment.write_text(
        "rig: {kind: mock, scene: scene.npy, bench: lab}\nplan: {kind: auto, exposures: 60%, until: 30}"
    )
    assert "It stopped at" in cli("capture", experiment, "-o", tmp_path / "run").out
    whole = spc.load(tmp_path / "run")
    for name, kept in ("readings.csv", whole.exposures - 30), ("events.jsonl", 1):
        file = tmp_path / "run" / name
        file.write_bytes(b"".join(file.read_bytes().splitlines(keepends=True)[:kept]))
    threads = dict.fromkeys(["NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "3")
    command = [sys.executable, "-m", "spc", "capture", experiment, "-o", tmp_path / "run", "--resume"]
    subprocess.run(command, env=os.environ | threads, check=True, capture_output=True)
    resumed = spc.load(tmp_path / "run")
    assert resumed.blocks == whole.blocks and resumed.account == whole.account
    np.testing.assert_array_equal(resumed.readings, whole.readings)


@pytest.mark.parametrize(
    ("plan", "scene"), [(Refine(600), PHOTOGRAPH), (Auto(600), EDGE)], ids=["refine", "edge"]
)
def test_a_capture_that_is_cut_off_again_and_again_resumes_to_the_same_readings(plan, scene, tmp_path):
    whole = spc.capture(MockRig(scene, 0.05, bench="lab"), plan, tmp_path)
    for kept in 5, 40, 333, whole.exposures - 2:
        for name, lines in ("readings.csv", 1 + kept), ("events.jsonl", 1):
            (tmp_path / name).write_bytes(b"".join((tmp_path / name).read_bytes().splitlines(True)[:lines]))
        resumed = spc.capture(MockRig(scene, 0.05, bench="lab"), plan, tmp_path, resume=True)
        assert resumed.blocks == whole.blocks and resumed.account == whole.account
        np.testing.assert_array_equal(resumed.readings, whole.readings)


@pytest.mark.parametrize("shape", [(48, 64), (100, 100), (45, 70)])
def test_a_clean_run_on_a_frame_of_uneven_tiles_is_left_alone(shape):
    for seed, name in enumerate(["still-life", "objects", "disc"]):
        rig = MockRig(spc.scenes.family(name, shape, seed, levels=(0.2, 0.9)), bench={"read_noise": 0.1})
        measurements = spc.measure(spc.capture(rig, spc.plans.Hadamard(600, "multilevel", pairs=False)))
        assert (measurements.verdict, measurements.findings) == ("supported", ())
