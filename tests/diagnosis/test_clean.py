"""A false alarm is as bad as a miss."""

from dataclasses import replace

import numpy as np
import pytest

import spc
from drivers import MockRig
from spc import plans, scenes
from spc.acquisition.light import light
from tests.diagnosis.cases import SCENES, Imported, diagnose, error, kinds, photo


def assert_untouched(recording):
    found = diagnose(recording)
    assert not kinds(found)
    if not found.findings:
        np.testing.assert_array_equal(found.light, light(recording))
    assert spc.measure(recording).values.shape == (recording.measurements, recording.channels)


@pytest.mark.parametrize("name", SCENES)
@pytest.mark.parametrize("style", ["masks", "pairs", "thin", "signed", "gaussian", "scrambled", "columns"])
def test_imported_recordings_are_left_alone(name, style):
    offset = 4.0 * (style in ("masks", "pairs", "thin"))
    for seed, (count, noise, scale) in enumerate(
        [(26, 0.1, 1), (64, 0, 1e-12), (128, 0.5, 1), (600, 0.02, 1e12)]
    ):
        assert_untouched(
            Imported(SCENES[name]((16, 16), seed) * scale, style, count, noise, offset, seed).recording()
        )


@pytest.mark.parametrize("name", [*SCENES, "dark"])
@pytest.mark.parametrize(
    "plan", [plans.Rademacher(200), plans.Columns(200), plans.Hadamard(200), plans.Hadamard(200, "sequency")]
)
def test_captures_are_left_alone(name, plan):
    scene = SCENES[name]((24, 32), 1) if name in SCENES else np.zeros((24, 32))
    for noise in 0, 0.15, 3:
        assert_untouched(spc.capture(MockRig(scene, noise), plan))
    on_the_bench = diagnose(spc.capture(MockRig(scene, bench={"preset": "lab", "lag": 0}), plan))
    assert kinds(on_the_bench) <= {"settling", "nonlinearity", "drift", "hum"}


@pytest.mark.parametrize("plan", [plans.Raster, plans.Columns, plans.Bisect, plans.Track])
def test_boundary_pictures_are_the_same_without_diagnosis(plan):
    recording = spc.capture(MockRig(scenes.family("kinked", (64, 64)), 0.15), plan(256))
    with_it, without = (spc.reconstruct(recording, "map", diagnose=choice) for choice in (True, False))
    np.testing.assert_array_equal(with_it.image, without.image)
    assert not with_it.findings


@pytest.mark.parametrize("exposures", [2, 3, 17, 49, 67, 301])
def test_partial_captures_are_left_alone(exposures):
    recording = spc.capture(MockRig(photo((16, 16)), 0.01), plans.Rademacher(200))
    assert_untouched(replace(recording, raw=recording.raw[:exposures], complete=False))


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9, 0.97])
@pytest.mark.parametrize("method", ["auto", "linear"])
def test_a_scene_with_a_positive_part_is_not_flipped(share, method):
    scene = scenes.step(256, round(256 * share)).reshape(16, 16)
    assert not kinds(spc.reconstruct(Imported(scene, count=128).recording(), method))


def test_a_negative_picture_is_flipped_unless_an_offset_could_explain_it():
    scene = photo((8, 8))
    scan, basis = (spc.capture(MockRig(-scene), plan(64)) for plan in (plans.Raster, plans.Hadamard))
    assert spc.reconstruct(scan, "linear").image.max() < 0
    for recording in [basis, *(Imported(-scene, style).recording() for style in ("pairs", "signed"))]:
        result = spc.reconstruct(recording, "linear")
        assert kinds(result) == {"inverted"} and error(result.image, scene) < 0.01


@pytest.mark.parametrize("patterns", [np.eye(64), np.random.default_rng(0).random((9, 64)) < 0.5], ids=len)
def test_patterns_that_allow_no_test_decode_with_a_note(patterns):
    readings = np.random.default_rng(1).random(len(patterns))
    result = spc.reconstruct(spc.from_arrays(patterns, readings, (8, 8)), "linear")
    assert result.verdict == "unchecked"
    assert any("cannot be checked" in note for note in result.notes)


def test_constant_readings_decode():
    masks = Imported(photo((8, 8)))
    assert not spc.reconstruct(masks.recording(np.zeros(400)), "linear").image.any()
