"""Faults are put into true readings by hand, and the picture must come out as if they had not been."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spc
from tests.diagnosis.cases import SCENES, Imported, diagnose, error, kinds, photo

STYLES = ["masks", "pairs", "signed", "gaussian", "scrambled", "columns"]


def assert_restored(case, readings, *expected, within=1e-9, kept=0.9):
    """The corrected light must be the true readings wherever it is known."""
    found = diagnose(case.recording(readings))
    misses = found.light - case.readings.reshape(found.light.shape)
    assert kinds(found) == set(expected)
    assert np.isfinite(misses).mean() >= kept
    assert np.sqrt(np.nanmean(misses**2)) <= within * case.spread
    return found


@given(st.sampled_from(STYLES), st.integers(-9, 20).filter(bool), st.integers(-12, 12), st.integers(0, 999))
def test_lag_is_undone_at_any_scale(style, lag, power, seed):
    case = Imported(photo((32, 32), seed) * 10.0**power, style, 256, seed=seed)
    found = assert_restored(case, np.roll(case.readings, lag), "lag")
    assert f"Lag of {lag}:" in found.findings[0].message


@pytest.mark.parametrize(
    ("name", "count"), [("colour", 100), ("boundary", 100), ("signs", 512), ("sparse", 512)]
)
def test_lag_is_undone_in_other_scenes(name, count):
    case = Imported(SCENES[name]((32, 32), 2), count=count)
    assert_restored(case, np.roll(case.readings, 1, axis=0), "lag")


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("at", [40, 130, 230])
@pytest.mark.parametrize("lost", [True, False])
def test_a_slip_is_placed_and_undone(style, at, lost):
    case = Imported(photo((16, 16)), style, 256)
    true = case.readings
    readings = np.insert(true, at, true[at - 1])[:-1] if lost else np.append(np.delete(true, at), true[-1])
    slip = assert_restored(case, readings, "slip").findings[0]
    assert abs(slip.exposures[0] - at) <= 6


@pytest.mark.parametrize("style", ["masks", "pairs", "thin", "signed"])
def test_a_dropout_is_left_out(style):
    case = Imported(photo((32, 32)), style, 300)
    readings = case.readings.copy()
    readings[100:112] = 0.001 * case.spread * np.random.default_rng(0).normal(size=12)
    assert assert_restored(case, readings, "dropout").findings[0].exposures == tuple(range(100, 112))


def test_scattered_dropouts_are_named_by_their_raw_readings():
    case = Imported(photo((16, 16)))
    readings = np.roll(case.readings, 2)
    readings[[17, 203, 350]] = 0
    assert assert_restored(case, readings, "lag", "dropout").findings[1].exposures == (17, 203, 350)


@pytest.mark.parametrize(
    ("style", "count"), [("masks", 256), ("masks", 1500), ("pairs", 256), ("signed", 1500)]
)
@pytest.mark.parametrize("course", [lambda t: 1 - 0.1 * t, lambda t: 1 + 0.2 * np.expm1(-3 * t)])
def test_a_fading_source_is_undone_up_to_a_scale(style, count, course):
    case = Imported(photo((32, 32)), style, count)
    found = diagnose(case.recording(case.readings * course(np.linspace(0, 1, len(case.readings)))))
    assert kinds(found) == {"drift"}
    assert np.corrcoef(found.light[:, 0], case.readings)[0, 1] > 0.995


def test_a_wandering_offset_is_not_taken_for_the_source():
    masks, pairs = (Imported(SCENES["colour"]((12, 12), 0), style) for style in ("masks", "pairs"))
    room_light = 5 * masks.spread * np.linspace(0, 1, 800)[:, None] * [1, 2, 0.5]
    assert_restored(masks, masks.readings + room_light[::2], "drift", within=0.05)
    assert not diagnose(pairs.recording(pairs.readings + room_light)).findings


@pytest.mark.parametrize(("style", "within"), [("masks", 1e-9), ("pairs", 0.02)])
def test_clipped_readings_are_left_out_or_rebuilt(style, within):
    case = Imported(photo((32, 32)), style)
    ceiling = np.quantile(case.readings, 0.92)
    found = assert_restored(case, np.minimum(case.readings, ceiling), "clipping", within=within)
    assert found.findings[0].exposures == tuple(np.flatnonzero(case.readings >= ceiling))
    assert np.isfinite(found.light).all() == case.pairs


def test_an_offset_is_removed_from_signed_readings():
    case = Imported(photo((16, 16)), "signed")
    assert assert_restored(case, case.readings + 2 * case.spread, within=0.05).findings[0].kind == "offset"


@pytest.mark.parametrize(("count", "method"), [(128, "auto"), (600, "linear")])
@pytest.mark.parametrize("invert", [lambda light: -light, lambda light: 200 - light])
def test_late_and_inverted_simply_works(count, method, invert):
    case = Imported(photo((16, 16)), count=count)
    recording = case.recording(np.roll(invert(case.readings), 1))
    before = recording.readings.copy()
    result = spc.reconstruct(recording, method)
    assert kinds(result) == {"lag", "inverted"}
    assert error(result.image, case.scene) < 0.05
    assert error(spc.reconstruct(recording, method, diagnose=False).image, case.scene) > 0.3
    np.testing.assert_array_equal(recording.readings, before)


@pytest.mark.parametrize(
    ("style", "count"), [("masks", 100), ("masks", 1500), ("pairs", 256), ("signed", 600), ("gaussian", 600)]
)
def test_readings_of_other_patterns_are_refused(style, count):
    case, other = (Imported(photo((32, 32)), style, count, seed=seed) for seed in (0, 7))
    with pytest.raises(spc.MisfitError, match="readings and patterns do not fit"):
        spc.reconstruct(case.recording(other.readings))


@pytest.mark.parametrize("method", ["auto", "linear", "l1"])
def test_noise_on_a_dark_background_does_not_hide_an_inversion(method):
    case = Imported(SCENES["letter"]((16, 16), 0), count=600, noise=0.3)
    assert kinds(spc.reconstruct(case.recording(-case.readings), method)) == {"inverted"}
