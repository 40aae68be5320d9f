"""Targets and physics that the mock had no part in: every rig here is a function written for the test."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from scipy.linalg import hadamard
from scipy.ndimage import gaussian_filter, shift, uniform_filter
from skimage import data, transform

import spc
from drivers import FunctionRig
from spc.plans import Auto, Fourier, Hadamard, Raster

ROWS, COLUMNS = np.indices((32, 32))
PHOTOGRAPH = transform.resize(data.astronaut().mean(axis=2) / 255, (32, 32))
LARGE = transform.resize(data.coffee().mean(axis=2) / 255, (48, 48))
TOTAL = PHOTOGRAPH.sum()


def captured(scene, plan, detector=lambda light: light, optics=lambda mask: mask, noise=0.05):
    rng, channels = np.random.default_rng(7), scene.shape[2:]

    def expose(mask):
        return detector(np.tensordot(optics(1.0 * mask), scene)) + noise * rng.normal(size=channels or None)

    return spc.capture(FunctionRig(scene.shape[:2], expose, *channels), plan)


def psnr(result, scene):
    """After the best positive gain."""
    gain = max(np.vdot(result.image, scene), 0) / np.vdot(result.image, result.image)
    return -10 * np.log10(np.mean((gain * result.image - scene) ** 2))


def kinds(result):
    return [finding.kind for finding in result.findings]


@pytest.mark.parametrize(
    ("scene", "plan"),
    [
        (0.2 + 0.7 * ((ROWS // 8 == 1) & (COLUMNS // 16 == 1)), Hadamard("100%", "natural")),
        (0.2 + 0.7 * (ROWS < 16), Hadamard("30%", "sequency")),
        (1.0 * (ROWS // 4 % 2), Fourier("40%")),
        (0.2 + 0.7 * ((ROWS // 8 + COLUMNS // 8) % 2), Auto("30%")),
    ],
    ids=["block", "half", "grating", "chequers"],
)
def test_targets_that_are_a_few_huge_values_are_left_alone(scene, plan):
    result = spc.reconstruct(captured(scene, plan))
    assert psnr(result, scene) > 38 and not result.findings and result.verdict == "supported"


@pytest.mark.parametrize(
    "scene", [1.0 * ((ROWS + COLUMNS) % 2), 0.5 + 0.4 * np.cos(np.pi * ROWS)], ids=["dots", "lines"]
)
def test_what_auto_never_asked_about_is_not_passed_as_right(scene):
    result = spc.reconstruct(captured(scene, Auto(256)))
    assert psnr(result, scene) > 30 or result.verdict != "supported"


def test_auto_leaves_an_edge_that_witnesses_contradict():
    rows, columns = np.indices((128, 128))
    scene = 0.1 + 0.8 * (rows > 40 + columns / 9) * (1 - 0.4 * (columns % 2))
    recording = captured(scene, Auto(900))
    assert (
        "random masks showed more" in recording.account and spc.measure(recording).patterns[0].kind == "atoms"
    )


def lossy(share):
    return lambda mask: mask - 2 * share * uniform_filter(mask, 3) * (1 - uniform_filter(mask, 3))


@pytest.mark.parametrize(("share", "has_pairs"), [(0.02, False), (0.3, True)])
def test_auto_models_a_small_edge_loss_and_shows_pairs_for_a_large_one(share, has_pairs):
    recording = captured(LARGE, Auto(800), optics=lossy(share))
    result, pairs = map(
        spc.reconstruct, (recording, captured(LARGE, Hadamard(400, "multilevel"), optics=lossy(share)))
    )
    assert ("at its edges" in recording.account) == has_pairs
    assert kinds(result) == ["edge loss"] * (not has_pairs) and not pairs.findings
    assert psnr(result, LARGE) > psnr(pairs, LARGE) + (-1 if has_pairs else 2)


def remembering(share, passed):
    held = [0.0]

    def detector(light):
        held[0] += share * (light - held[0])
        return passed(light, held[0])

    return detector


def wandering_tone(size):
    phases = iter(np.cumsum(np.random.default_rng(1).normal(1.9, 0.1, 5000)))
    return lambda light: light + size * np.sin(next(phases))


FLAWS = {
    "power law": ("nonlinearity", lambda: lambda light: TOTAL * (light / TOTAL) ** 0.75),
    "dead time": ("nonlinearity", lambda: lambda light: light / (1 + 0.4 * light / TOTAL)),
    "settling": ("settling", lambda: remembering(0.65, lambda light, held: held)),
    "coupling": ("coupling", lambda: remembering(0.004, lambda light, held: light - held)),
    "inverted": ("inverted", lambda: np.negative),
}


@pytest.mark.parametrize("plan", [Hadamard(400, "sequency"), Auto(500)], ids=repr)
@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_of_the_detector_is_named_and_costs_little(flaw, plan):
    kind, detector = FLAWS[flaw]
    recording = captured(PHOTOGRAPH, plan, detector())
    result, sound = map(spc.reconstruct, (recording, captured(PHOTOGRAPH, plan)))
    probed = flaw == "settling" and plan.adaptive
    assert kinds(result) == [kind] * (not probed) and result.verdict == "supported"
    assert psnr(result, PHOTOGRAPH) > psnr(sound, PHOTOGRAPH) - 3


@pytest.mark.parametrize("plan", [Hadamard(400, "sequency"), Auto(500)], ids=repr)
def test_flicker_whose_phase_wanders_is_filtered_out(plan):
    recording = captured(PHOTOGRAPH, plan, wandering_tone(3.0))
    result, raw = (spc.reconstruct(recording, diagnose=diagnose) for diagnose in (True, False))
    assert kinds(result) == ["flicker"] and psnr(result, PHOTOGRAPH) > psnr(raw, PHOTOGRAPH) + 2


def test_all_of_the_settling_is_found():
    result = spc.reconstruct(captured(PHOTOGRAPH, Hadamard(1024, "sequency"), FLAWS["settling"][1]()))
    assert "35%" in result.findings[0].message and result.image.std() == pytest.approx(
        PHOTOGRAPH.std(), rel=0.01
    )


def test_coarse_steps_are_no_clipping():
    assert not spc.measure(
        captured(PHOTOGRAPH, Hadamard(500), lambda light: 4 * np.round(light / 4), noise=0)
    ).findings


@pytest.mark.parametrize("first", [22, 47, 55])
def test_spikes_and_a_dead_channel_take_their_neighbours_light(first):
    cube, times = PHOTOGRAPH[..., None] * np.linspace(1, 0.4, 16), count(-first)

    def struck(light):
        time = next(times)
        return light + 90 * (time % 70 == 0) * (np.arange(16) == time // 70 * 3)

    recording = captured(cube, Auto(400), struck)
    measurements = spc.measure(
        replace(recording, raw=spc.Readings.of(recording.raw.values * (np.arange(16) != 7)))
    )
    assert kinds(measurements) == ["spike", "dead channel"]
    assert np.abs(measurements.values - measurements.predicted(cube)).max() < 0.5


def scanned(picture):
    noise = np.random.default_rng(0).normal(0, 0.005, picture.size)
    return spc.reconstruct(spc.from_arrays("raster:rows", picture.ravel() + noise, picture.shape))


@pytest.mark.parametrize("pixels", [0.5, -1.4, 3])
def test_odd_rows_are_moved_back(pixels):
    scene = gaussian_filter(LARGE, 0.7)
    seen = scene.copy()
    seen[1::2] = shift(scene[1::2], (0, pixels), mode="nearest")
    result = scanned(seen)
    assert (
        kinds(result) == ["registration"]
        and np.std((result.image - scene)[:, 4:-4]) < np.std(seen - scene) / 2
    )


def test_fly_back_lines_are_not_passed_as_right():
    seen = LARGE.copy()
    seen[:3] = LARGE[np.linspace(47, 3, 144).astype(int), np.arange(144) % 48].reshape(3, 48)
    assert "flying back" in scanned(seen).notes[-1] and scanned(LARGE).verdict == "supported"


def test_counts_that_wrapped_are_put_back():
    counts = (
        np.rint(50_000 * LARGE + np.random.default_rng(0).normal(0, 99, LARGE.shape))
        .clip(0)
        .astype(np.uint16)
    )
    measurements = spc.measure(spc.from_arrays("raster:rows", counts.view(np.int16).ravel(), LARGE.shape))
    np.testing.assert_array_equal(measurements.values[:, 0], counts.ravel())


def test_a_loggers_code_for_missed_readings_is_left_out_of_a_scan():
    seen = LARGE.copy()
    seen.flat[[100, 777, 1500, 2001]] = -1
    values = seen.ravel() + np.random.default_rng(0).normal(0, 0.005, seen.size) * (seen.ravel() >= 0)
    result = spc.reconstruct(spc.from_arrays("raster:rows", values, LARGE.shape))
    assert kinds(result) == ["dropout"] and result.findings[0].exposures == (100, 777, 1500, 2001)
    assert psnr(result, LARGE) > 40


def test_a_scan_that_wrapped_several_times_is_unwrapped():
    light = 700 * np.exp(-((ROWS - 14) ** 2 + (COLUMNS - 18) ** 2) / 120)
    counts = np.rint(light + np.random.default_rng(0).normal(10, 2, light.shape))
    measurements = spc.measure(spc.from_arrays("raster:rows", counts.ravel() % 256, light.shape))
    np.testing.assert_array_equal(measurements.values[:, 0], counts.ravel())


@pytest.mark.parametrize("row", [7, 60])
def test_a_reading_lost_from_an_ordered_list_is_found(row):
    values = captured(PHOTOGRAPH, Hadamard(1024, "sequency")).readings.reshape(-1, 2) @ [1, -1]
    result = spc.reconstruct(spc.from_arrays("sequency", np.delete(values, row), (32, 32)))
    assert kinds(result) == ["slip"] and psnr(result, PHOTOGRAPH) > 33


def test_runs_of_a_scene_that_changed_are_not_passed_as_one():
    changed = np.hstack(
        [np.roll(half, step, 0) for half, step in zip(np.hsplit(LARGE, 2), (2, -2), strict=True)]
    )
    runs = [captured(LARGE, Auto("30%")), captured(changed, Hadamard("25%"))]
    assert spc.reconstruct(runs).verdict == "unchecked"
    assert spc.reconstruct([runs[0], captured(LARGE, Hadamard("25%"))]).verdict == "supported"


def test_a_clean_scan_of_a_beam_is_supported():
    beam = np.exp(-((ROWS - 14) ** 2 + (COLUMNS - 18) ** 2) / 50)
    result = spc.reconstruct(captured(beam, Raster("100%"), noise=0.02))
    assert result.verdict == "supported" and result.boundary is None


def test_sparse_histograms_beat_any_gaussian_blur_and_know_their_error():
    rows, columns = np.indices((64, 64))
    depth = 5 + 5 * (np.hypot(rows - 30, columns - 25) < 17) + columns / 30
    expected = 0.25 * np.exp(-((np.arange(16) - depth[..., None]) ** 2) / 3)
    counts = np.random.default_rng(0).poisson(expected).astype(float)
    result = spc.reconstruct(spc.from_arrays("raster", counts.reshape(-1, 16), (64, 64)))
    error = np.std(result.image - expected)
    assert error < min(
        np.std(gaussian_filter(counts, (width, width, 0)) - expected) for width in (1, 2, 3, 4, 6)
    )
    assert 0.5 < np.sqrt(np.mean(result.error**2)) / error < 2


def test_a_real_photon_counters_runs_come_out_positive(shared, cli, tmp_path):
    path, rows = shared / "data/photon-counter/20000.npy", hadamard(1024)
    np.save(tmp_path / "rows.npy", rows)
    options = "--patterns", tmp_path / "rows.npy", "--shape", "32x32", "--pairs", "-o", tmp_path / "run"
    assert cli("import", "--readings", path, *options).code == 0
    assert cli("reconstruct", tmp_path / "run", "-o", tmp_path / "picture.npy").code == 0
    plain = gaussian_filter((rows @ np.load(path) @ [1, -1]).reshape(32, 32), 1)
    assert np.corrcoef(np.load(tmp_path / "picture.npy").ravel(), plain.ravel())[0, 1] > 0.9


def test_a_real_projectors_flicker_is_whitened(shared):
    runs = np.load(shared / "data/projector/runs.npz")
    quiet, flickering = (
        spc.from_arrays("walsh2d:rows", runs[name], (64, 64), column_major=True)
        for name in ("quiet", "flickering")
    )
    reference = spc.reconstruct(quiet, "linear", diagnose=False).image.ravel()
    mended, raw = (spc.reconstruct(flickering, diagnose=diagnose).image.ravel() for diagnose in (True, False))
    assert 1 - np.corrcoef(mended, reference)[0, 1] < (1 - np.corrcoef(raw, reference)[0, 1]) * 0.6


@pytest.mark.parametrize("budget", ["90%", "100%"])
def test_an_ordered_basis_cropped_to_an_oblong_frame_covers_it(budget):
    assert spc.measure(captured(LARGE[:24, :40], Hadamard(budget, "sequency"))).verdict == "supported"


def test_strong_oblique_fringes_in_a_scan_are_not_taken_out_as_hum():
    rows, columns = np.indices(LARGE.shape)
    fringes = 0.5 + 0.3 * np.cos(1.3 * columns + 1.8 * rows) + 0.2 * LARGE
    result = scanned(fringes)
    assert psnr(result, fringes) > 40 and not result.findings


def test_a_fault_that_a_sliding_mask_turns_into_noise_is_not_passed_as_right():
    ticks, plan = count(), spc.plans.Cyclic("100%")
    struck = captured(PHOTOGRAPH, plan, lambda light: light * (1 + 0.2 * (next(ticks) % 24 == 0)))
    assert spc.reconstruct(struck).verdict == "unchecked"
    assert spc.reconstruct(captured(PHOTOGRAPH, plan)).verdict == "supported"


def test_a_scan_of_fine_chequers_is_not_taken_for_noise_on_a_flat_scene():
    chequers = 0.1 + 0.8 * ((ROWS // 2 + COLUMNS // 2) % 2)
    assert psnr(spc.reconstruct(captured(chequers, Raster("100%"), noise=0.02)), chequers) > 30


def test_flicker_in_a_scan_is_filtered_out():
    phase = np.cumsum(np.random.default_rng(3).normal(1.1, 0.1, LARGE.size)).reshape(LARGE.shape)
    result = scanned(LARGE + 0.15 * np.sin(phase))
    assert "flicker" in kinds(result) and psnr(result, LARGE) > 27


def test_a_noisy_scan_is_cleaned_by_the_noise_of_its_smooth_parts():
    scene = 0.4 + 0.4 * np.exp(-((ROWS - 14) ** 2 + (COLUMNS - 18) ** 2) / 90)
    recording = captured(scene, Raster("100%"), noise=0.03)
    assert spc.measure(recording).noise.mean() == pytest.approx(0.03, rel=0.2)
    assert psnr(spc.reconstruct(recording), scene) > -20 * np.log10(0.03) + 8


def test_a_scan_of_independent_pixels_is_not_smoothed():
    scene = np.random.default_rng(2).random((32, 32))
    np.testing.assert_allclose(
        spc.reconstruct(captured(scene, Raster("100%"), noise=0)).image, scene, atol=1e-6
    )


def test_spikes_on_a_half_plane_are_rebuilt_from_their_pairs():
    scene, rows = 0.4 + 0.4 * (COLUMNS < 16), hadamard(1024)
    readings = np.stack([rows > 0, rows < 0], 1).reshape(2048, -1) @ scene.ravel()
    readings += np.random.default_rng(0).normal(0, 0.02, 2048) + 40 * (np.arange(2048) % 301 == 77)
    result = spc.reconstruct(spc.from_arrays(rows, readings, (32, 32), pairs=True))
    assert kinds(result) == ["dropout"] and psnr(result, scene) > 45


def test_witnesses_show_what_a_sliding_mask_makes_of_an_open_door():
    ticks, fringes = count(), 0.5 + 0.35 * np.cos(0.7 * ROWS + 0.9 * COLUMNS)
    recording = captured(
        fringes, spc.plans.Cyclic("100%"), lambda light: light + 30 * (400 < next(ticks) < 520)
    )
    result = spc.reconstruct(recording)
    true = np.std(result.image - fringes)
    assert result.verdict != "supported" or true < 2 * np.sqrt(np.mean(result.error**2))


def test_fringes_that_are_a_few_large_cosines_are_not_taken_for_noise():
    orders = sorted(np.ndindex(32, 32), key=lambda order: np.hypot(*order))[:300]
    waves = np.cos(np.pi / 32 * np.outer(np.arange(32), np.arange(32) + 0.5))
    masks = np.array([0.5 + np.outer(waves[down], waves[across]) / 2 for down, across in orders])
    fringes = 0.6 + 0.4 * np.cos(0.6 * ROWS + 0.9 * COLUMNS)
    readings = np.tensordot(masks, fringes) + np.random.default_rng(0).normal(0, 0.05, 300)
    assert psnr(spc.reconstruct(spc.from_arrays(masks, readings)), fringes) > 20


def test_a_blurred_slit_under_a_coarse_basis_is_as_good_as_the_networks():
    scene = gaussian_filter(1.0 * (abs(COLUMNS - 17.5) < 2), 0.5)
    recording = captured(scene, Hadamard("25%", "sequency"))
    assert psnr(spc.reconstruct(recording), scene) > psnr(spc.reconstruct(recording, "learned"), scene) - 3


def test_a_faint_scan_of_few_photons_is_not_called_empty():
    moon = transform.resize(data.moon() / 255, (64, 64))
    counts = np.random.default_rng(0).poisson(3 * moon / moon.mean()).astype(float)
    assert spc.measure(spc.from_arrays("raster:rows", counts.ravel(), moon.shape)).verdict != "empty"


@pytest.mark.parametrize("noise", [0.3, 1])
def test_a_laser_mode_is_not_given_outlines_that_expect_to_be_worse(noise):
    across, down = (COLUMNS + 0.6 * ROWS - 25) / 5, (ROWS - 0.6 * COLUMNS - 6) / 6
    mode = (2 * across**2 - 1) ** 2 * np.exp(-(across**2) - down**2)
    recording = captured(mode / mode.max(), Fourier("15%"), noise=noise)
    scores = [psnr(spc.reconstruct(recording, method), mode / mode.max()) for method in ("auto", "learned")]
    assert scores[0] > scores[1] - 1
