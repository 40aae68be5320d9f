"""What loggers, converters and amplifiers do to readings, on benches that are written for the test."""

from collections import deque

import numpy as np
import pytest
from scipy.linalg import hadamard

import spc
from spc.plans import Auto, Hadamard
from tests.diagnosis.test_other_benches import (
    COLUMNS,
    LARGE,
    PHOTOGRAPH,
    ROWS,
    TOTAL,
    captured,
    kinds,
    psnr,
    scanned,
)

CENTRED = PHOTOGRAPH * (abs(COLUMNS - 15.5) < 8)
"""The third row of sequency order is dark just where this is lit."""
WALSH = hadamard(32)[np.argsort(np.count_nonzero(np.diff(hadamard(32)), axis=1))]


def lowest(waves, count):
    """Masks from 0 to 1 that are products of two `waves`, from coarse to fine."""
    orders = sorted(np.ndindex(32, 32), key=sum)[:count]
    return np.array([0.5 + np.outer(waves[down], waves[across]) / 2 for down, across in orders])


def noise(sigma, count):
    return np.random.default_rng(0).normal(0, sigma, count)


def late(first_readings, offset=0):
    waiting = deque(first_readings)

    def detector(light):
        waiting.append(light)
        return waiting.popleft() + offset

    return detector


def understatement(result, scene):
    return np.std(result.image - scene) / np.sqrt(np.mean(result.error**2))


@pytest.mark.parametrize(("lag", "before"), [(4, 0), (5, 0), (5, 0.5)])
def test_a_lag_is_found_under_a_negative_offset(lag, before):
    detector = late([before * CENTRED.sum()] * lag, -0.1 * CENTRED.sum())
    result = spc.reconstruct(captured(CENTRED, Hadamard("75%", "sequency"), detector))
    assert kinds(result) == ["lag"] and psnr(result, CENTRED) > 30


@pytest.mark.parametrize("before", [0, 0.5])
@pytest.mark.parametrize("lag", [71, 72])
def test_a_lag_beyond_reach_is_not_supported(lag, before):
    detector = late([before * TOTAL] * lag)
    assert spc.measure(captured(PHOTOGRAPH, Hadamard("75%", "sequency"), detector)).verdict != "supported"


@pytest.mark.parametrize("plan", [Auto("100%"), Hadamard("100%")], ids=repr)
def test_a_coarse_converter_is_noise_although_repeats_agree(plan):
    step = TOTAL / 100.07
    recording = captured(PHOTOGRAPH, plan, lambda light: step * np.round(light / step), noise=0)
    measurements = spc.measure(recording)
    true = np.std(measurements.residuals(PHOTOGRAPH))
    assert np.median(measurements.noise) == pytest.approx(true, rel=0.2)


def test_whole_numbers_without_noise_are_no_coarse_converter():
    scene = np.round(3 * PHOTOGRAPH)
    result = spc.reconstruct(captured(scene, Hadamard("100%"), noise=0))
    np.testing.assert_allclose(result.image, scene, atol=1e-6)


@pytest.mark.parametrize("method", ["auto", "linear"])
def test_an_unsmoothed_picture_has_the_error_of_its_own_noise(method):
    readings = hadamard(1024) @ PHOTOGRAPH.ravel() + noise(0.3, 1024)
    result = spc.reconstruct(spc.from_arrays(hadamard(1024), readings, (32, 32)), method)
    assert 1 / 1.5 < understatement(result, PHOTOGRAPH) < 1.5


def test_a_few_clipped_rows_of_an_ordered_basis_are_found():
    masks = lowest(WALSH, 768)
    readings = np.tensordot(masks, PHOTOGRAPH) + noise(0.05, 768)
    recording = spc.from_arrays(masks, readings.clip(max=np.sort(readings)[-8]))
    assert "clipping" in kinds(spc.reconstruct(recording))


def test_readings_that_a_logger_repeated_are_left_out_of_an_ordered_basis():
    masks = lowest(WALSH, 768)
    readings = np.tensordot(masks, PHOTOGRAPH) + noise(0.05, 768)
    last = 200 + np.abs(readings[200:] - np.median(readings)).argmax()
    readings[last : last + 9] = readings[last]
    (finding,) = spc.measure(spc.from_arrays(masks, readings)).findings
    assert (finding.kind, finding.exposures) == ("dropout", tuple(range(last + 1, last + 9)))


def test_a_lamp_that_warms_up_under_imported_cosines_is_corrected():
    masks = lowest(np.cos(np.pi / 32 * np.outer(np.arange(32), np.arange(32) + 0.5)), 600)
    fringes = 0.5 + 0.4 * np.cos(0.3 * ROWS + 0.2 * COLUMNS)
    readings = np.tensordot(masks, fringes) * (1.03 - 0.03 * np.exp(-np.arange(600) / 200))
    result = spc.reconstruct(spc.from_arrays(masks, readings + noise(0.02, 600)))
    assert "drift" in kinds(result) and np.corrcoef(result.image.flat, fringes.flat)[0, 1] > 0.99


def test_slow_hum_with_a_harmonic_is_taken_out_of_a_scan():
    spot = 0.2 + 0.7 * np.exp(-np.square(np.indices((64, 64)) - 30).sum(axis=0) / 200)
    phase = 0.137 * np.arange(spot.size).reshape(spot.shape)
    result = scanned(spot + 0.1 * np.sin(phase) + 0.03 * np.sin(3 * phase))
    assert kinds(result) == ["hum"] and psnr(result, spot) > 40


@pytest.mark.parametrize("turn", [0.4, -0.6])
def test_fringes_whose_lines_nearly_join_are_no_hum(turn):
    rows, columns = np.indices(LARGE.shape)
    scene = LARGE / 2 + 0.2 + 0.2 * np.cos(0.8 * columns + (0.8 * 48 + turn) * rows)
    assert not scanned(scene).findings


def test_readings_that_a_logger_repeated_are_left_out_of_a_scan():
    readings = LARGE.ravel() + noise(0.005, LARGE.size)
    last = np.abs(readings[1012:2000] - readings[1000:1988]).argmax() + 1000  # where it does harm
    readings[last : last + 13] = readings[last]
    (finding,) = spc.measure(spc.from_arrays("raster:rows", readings, LARGE.shape)).findings
    assert (finding.kind, finding.exposures) == ("dropout", tuple(range(last + 1, last + 13)))


def test_a_clipped_scan_is_unchecked():
    readings = (LARGE.ravel() + noise(0.005, LARGE.size)).clip(max=np.quantile(LARGE, 0.8))
    measurements = spc.measure(spc.from_arrays("raster:rows", readings, LARGE.shape))
    assert measurements.verdict == "unchecked" and "clips" in measurements.notes[0]
