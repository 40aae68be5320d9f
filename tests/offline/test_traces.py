import numpy as np
import pytest

import drivers
import spc
from spc.errors import InputError
from spc.files.report.page import page
from tests.offline.traces import simulate

SHAPE = (16, 16)
RANDOM = np.random.default_rng(11)
SCENE = spc.scenes.letter_f(SHAPE) + RANDOM.uniform(0.1, 0.3, SHAPE)
MASKS = RANDOM.random((400, *SHAPE)) < 0.5
LIGHT = np.column_stack([(each * SCENE).sum(axis=(1, 2)) for each in (MASKS, ~MASKS)]).ravel()


def cut(trace, masks=MASKS, **options):
    return spc.from_arrays(masks, trace, pairs=True, trace=True, **options)


def error(readings):
    differences = (readings - LIGHT)[0::2] - (readings - LIGHT)[1::2]
    return np.mean(differences**2)


@pytest.mark.parametrize("triggered", [False, True])
@pytest.mark.parametrize(("period", "gap"), [(3, 0), (4.4, 0.25), (10, 0), (100, 0.25), (1000, 0)])
def test_a_trace_is_as_good_as_its_settled_samples(period, gap, triggered):
    random = np.random.default_rng(int(period))
    trace, trigger, settled = simulate(LIGHT, period, random, gap, 0.1 * period**0.5, wander=0.003)
    recording = cut(trace, trigger=trigger if triggered else None)
    assert 10 * np.log10(error(recording.readings) / error(settled)) < 0.5


@pytest.mark.parametrize("idle", [(0, 0), (0, 30), (30, 0), (900, 700)])
@pytest.mark.parametrize("gap", [0, 0.3])
def test_the_run_is_found_wherever_it_lies(idle, gap):
    trace = simulate(LIGHT, 12, np.random.default_rng(0), gap, 0.05, idle=idle)[0]
    np.testing.assert_allclose(cut(5 - 1e-9 * trace).readings, 5 - 1e-9 * LIGHT, rtol=0, atol=2e-10)


@pytest.mark.parametrize("gap", [0, 3, 8])
def test_light_before_and_after_the_run_shifts_nothing(gap):
    masks = np.concatenate([np.ones((1, *SHAPE), bool), MASKS[1:]])
    light = np.column_stack([(each * SCENE).sum(axis=(1, 2)) for each in (masks, ~masks)]).ravel()
    trace = np.pad(np.outer(light, np.arange(12) < 12 - gap).ravel(), 245, constant_values=light[0])
    trace += np.random.default_rng(gap).normal(0, 0.02, len(trace))
    np.testing.assert_allclose(cut(trace, masks).readings, light, atol=0.1)


def test_a_last_pair_of_great_contrast_is_not_taken_for_idle_light():
    order = np.argsort(np.abs(LIGHT[0::2] - LIGHT[1::2]))
    light = LIGHT.reshape(-1, 2)[order].ravel()
    trace = simulate(light, 10, np.random.default_rng(5), noise=0.05)[0]
    np.testing.assert_allclose(cut(trace, MASKS[order]).readings, light, atol=0.15)


@pytest.mark.parametrize("form", ["low", "for each pair", "late detector", "paused"])
def test_kinds_of_trigger(form):
    trace, trigger = np.repeat(LIGHT, 20), np.tile(np.arange(20) < 2, 800)
    trace, trigger = np.pad(trace, 50), np.pad(trigger, 50)
    if form == "paused":
        trace, trigger = np.insert(trace, [4050] * 333, 0), np.insert(trigger, [4050] * 333, False)
    trigger = {"low": ~trigger, "for each pair": np.pad(np.arange(16000) % 40 < 20, 50)}.get(form, trigger)
    np.testing.assert_allclose(
        cut(np.roll(trace, 7 * (form == "late detector")), trigger=trigger).readings, LIGHT
    )


def test_what_cannot_be_cut_is_refused_with_the_reason():
    random = np.random.default_rng(1)
    trace, trigger, _ = simulate(LIGHT, 10, random, 0.25, 0.05)
    uneven = np.repeat(LIGHT, random.integers(5, 16, 800))
    for reason, samples, options in [
        ("rhythm", random.normal(size=8000), {}),
        ("rhythm", uneven, {}),
        ("more than 780", trace, {"masks": MASKS[:390]}),
        ("light stops", simulate(LIGHT[:-6], 10, random, 0.25, 0.05)[0], {}),
        ("799 pulses for 800", trace, {"trigger": trigger * (np.abs(np.arange(len(trace)) - 1380) > 5)}),
        ("too few", trace[:1900], {}),
        ("Sample 11 is not finite", np.insert(trace, 10, np.nan), {}),
    ]:
        with pytest.raises(InputError, match=reason):
            cut(samples, **options)
    with pytest.raises(InputError, match="add --trace"):
        spc.from_arrays(MASKS, trace, pairs=True)


def test_a_raster_that_begins_in_the_dark_needs_its_start():
    scene = np.pad(np.random.default_rng(2).uniform(0.5, 1, (20, 24)), ((2, 2), (0, 0)))
    trace = simulate(scene.ravel(), 10, np.random.default_rng(2), 0.3, 0.001, idle=(40, 40))[0]
    with pytest.raises(InputError, match="--start"):
        spc.from_arrays("raster:rows", trace, scene.shape, trace=True)
    recording = spc.from_arrays("raster:rows", trace, scene.shape, start=400)
    np.testing.assert_allclose(recording.readings, scene.ravel(), atol=0.005)


@pytest.mark.parametrize("suffix", ["csv", "npy", "npz"])
def test_the_command_takes_a_trigger_and_the_report_shows_the_cuts(imported, tmp_path, suffix):
    trace, trigger, _ = simulate(LIGHT, 8, np.random.default_rng(3), 0.25, 0.01)
    table = np.column_stack([np.arange(len(trace)), trigger, trace])
    np.savetxt(tmp_path / "scope.csv", table, "%.6g", ",", header="t,Sync,Volts", comments="")
    np.save(tmp_path / "scope.npy", table)
    np.savez(tmp_path / "scope.npz", sync=trigger, volts=trace)
    np.save(tmp_path / "masks.npy", MASKS)
    name = "2" if suffix == "npy" else "sync"
    recording = imported(tmp_path / f"scope.{suffix}", tmp_path / "masks.npy", "--pairs", "--trigger", name)
    np.testing.assert_allclose(recording.readings, LIGHT, atol=0.05)
    assert recording.complete
    if suffix == "csv":
        assert "Cut 800 exposures by the trigger, 8.04 samples apart" in page(recording, None)


@pytest.mark.parametrize("gap", [0, 0.45])
def test_pairs_that_were_never_shown_are_refused(gap):
    random = np.random.default_rng(3)
    masks = random.random((200, 12, 12)) < 0.5
    trace, trigger, _ = simulate(
        (masks * spc.scenes.letter_f((12, 12))).sum(axis=(1, 2)), 24, random, gap, 0.1
    )
    assert spc.from_arrays(masks, trace, trigger=trigger).measurements == 200
    with pytest.raises(spc.InputError, match="leave out --pairs"):
        spc.from_arrays(masks, trace, trigger=trigger, pairs=True)


@pytest.mark.parametrize(("period", "noise", "seed"), [(20, 0.5, 0), (16, 0.05, 1), (33, 0.2, 2), (50, 1, 3)])
def test_an_ordered_basis_is_not_cut_at_a_harmonic(period, noise, seed):
    rig = drivers.MockRig(spc.scenes.letter_f((32, 32)))
    light = spc.capture(rig, spc.plans.Hadamard(400, "sequency")).readings
    trace = np.pad(np.repeat(light, period), 15 * period)
    trace += np.random.default_rng(seed).normal(0, noise, len(trace))
    recording = spc.from_arrays("sequency", trace, (32, 32), count=400, pairs=True, trace=True)
    assert np.std(recording.readings - light) < 1.5 * noise / period**0.5


@pytest.mark.parametrize("clipped", [slice(0, 1), slice(0, 4)], ids=["overshoot", "whole pulse"])
def test_a_picoscopes_trigger_may_be_out_of_range(imported, refusal, tmp_path, clipped):
    levels = np.tile(np.where(np.arange(8) < 4, 4.5, 0), (60, 1)) + np.random.default_rng(0).normal(
        0, 0.02, (60, 8)
    )
    trigger = levels.round(4).astype(str)
    trigger[:, clipped] = "\N{INFINITY}"
    cells = enumerate(zip(np.repeat(LIGHT[:60], 8), trigger.ravel(), strict=True))
    lines = "".join(f"{index / 10},{light},{level}\n" for index, (light, level) in cells)
    scope, masks = tmp_path / "scope.csv", tmp_path / "masks.npy"
    scope.write_text("Time,Channel A,Channel B\n(ms),(V),(V)\n\n" + lines, "utf-8")
    np.save(masks, MASKS[:30])
    recording = imported(f"{scope}:Channel A", masks, "--pairs", "--trigger", "Channel B")
    np.testing.assert_allclose(recording.readings, LIGHT[:60])
    assert "out of range" in refusal(f"{scope}:Channel B", masks, "--pairs", "--trace")


def test_a_start_that_loses_the_contest_is_not_taken():
    rig = drivers.MockRig(spc.scenes.letter_f((32, 32)))
    light = spc.capture(rig, spc.plans.Hadamard(400, "sequency")).readings[::2]
    trace = simulate(light, 33.3, np.random.default_rng(18), 0.3, 0.5, idle=(3.3, 3))[0]
    recording = spc.from_arrays("sequency", trace, (32, 32), count=400, trace=True)
    np.testing.assert_allclose(recording.readings, light, atol=1)
