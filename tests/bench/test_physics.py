"""Each effect alone against its closed form."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spc
from drivers import MockRig
from drivers.bench.model import Bench
from drivers.mock import noisy_mock
from spc.acquisition.probes import all_off
from spc.core.patterns import Bits, Boxes
from spc.core.rig import SATURATED, read

SHAPE = (8, 10)
WHITE = np.ones(SHAPE)
SCENE = np.random.default_rng(0).uniform(0.1, 1, SHAPE)
MASKS = np.random.default_rng(1).random((60, *SHAPE)) < 0.5
LIGHT = (MASKS * SCENE).sum(axis=(1, 2))


def readings(patterns=None, scene=SCENE, **effects):
    patterns = Bits.from_masks(MASKS) if patterns is None else patterns
    return read(MockRig(scene, bench=effects), patterns).values[:, 0]


def all_on(count):
    return Boxes.at(SHAPE, np.zeros(count), 0, *SHAPE)


def picture(scene, **effects):
    rig = MockRig(scene, bench=effects)
    pixels = Boxes.at(rig.info.shape, *np.indices(rig.info.shape))
    return read(rig, pixels).values.reshape(rig.info.shape)


@pytest.mark.parametrize(
    ("effects", "expected"),
    [
        ({"contrast": 50}, LIGHT + (SCENE.sum() - LIGHT) / 50),
        ({"ambient": 3}, LIGHT + 3),
        ({"offset": -2, "white": 4}, LIGHT - 8),
        ({"gain": -1e-9}, -1e-9 * LIGHT),
        ({"nonlinearity": 0.2}, LIGHT / (1 + 0.2 * LIGHT / 80)),
        ({"adc_step": 0.5}, np.round(2 * LIGHT) / 2),
        ({"power": 0.8}, 80 * (LIGHT / 80) ** 0.8),
        ({"word": 8, "gain": 8}, np.rint(8 * LIGHT).astype(np.int64).astype(np.int8)),
        ({"lag": 2}, [0, 0, *LIGHT[:-2]]),
        ({"lost_triggers": [10, 30]}, [*LIGHT[:10], *LIGHT[9:29], *LIGHT[28:-2]]),
        ({"drift": 0.1, "warm_up": 0.02}, LIGHT * (0.9 + 0.1 * np.exp(-(np.arange(60) + 0.5) / 20))),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else "",
)
def test_effect_on_random_masks(effects, expected):
    np.testing.assert_allclose(readings(**effects), expected, rtol=1e-12)


def test_settling_is_the_step_response_of_a_first_order_filter():
    expected = 80 * (1 - np.exp(-np.arange(1, 21) / 4))
    np.testing.assert_allclose(readings(all_on(20), WHITE, settling=4e-3), expected)


@pytest.mark.parametrize(("mains", "exposure"), [(50, 1e-3), (60, 3e-3), (50, 0.05), (60, 0.05)])
def test_flicker_is_the_lamp_averaged_over_each_exposure(mains, exposure):
    times = (np.arange(30 * 4000).reshape(30, -1) + 0.5) * exposure / 4000
    lamp = 2 * (1 + 0.3 * np.sin(2 * np.pi * 2 * mains * times))
    seen = readings(all_off(SHAPE, 30), ambient=2, flicker=0.3, mains=mains, exposure=exposure)
    np.testing.assert_allclose(seen, lamp.mean(axis=1), atol=1e-6)


@pytest.mark.parametrize("level", [1, -1])
def test_shot_noise_has_the_variance_of_the_electron_count(level):
    electrons = 500 * readings(all_on(20_000), level * WHITE, electrons=5e5)
    assert electrons.mean() == pytest.approx(level * 500 * 80, rel=1e-3)
    assert electrons.var() == pytest.approx(500 * 80, rel=0.04)


def test_read_noise_is_the_same_for_any_mask():
    for masks in all_on(20_000), all_off(SHAPE, 20_000):
        assert readings(masks, read_noise=0.3).std() == pytest.approx(0.3, rel=0.02)


@pytest.mark.parametrize(("model", "expected"), [("mirror", 0.5 * np.sqrt(80)), ("exposure", 0.5)])
def test_the_noise_models_of_a_study(model, expected):
    rig = noisy_mock(255 * WHITE, model, 0.5, seed=3)
    assert read(rig, all_on(20_000)).values.std() == pytest.approx(expected, rel=0.02)


def test_clipped_readings_are_flagged():
    rig = MockRig(SCENE, bench={"full_scale": 0.28})
    seen = read(rig, Bits.from_masks(MASKS))
    assert rig.info.full_scale == pytest.approx(22.4)
    np.testing.assert_allclose(seen.values[:, 0], np.minimum(LIGHT, 22.4))
    np.testing.assert_array_equal(seen.flags == SATURATED, LIGHT > 22.4)
    assert 0 < seen.flags.sum() < 60


def test_the_beam_is_a_gaussian_of_mean_one_within_its_aperture():
    beam = picture(np.ones((15, 20)), falloff=0.5, beam_centre=(0, 0.05), aperture=0.5)
    # The centre is mirror (7, 10), and half a diagonal is 12.5 mirrors.
    assert beam[7, 15] / beam[7, 10] == pytest.approx(0.5 ** (5 / 12.5) ** 2)
    assert (beam[7, 16] > 0, beam[7, 17] > 0) == (True, False)
    assert beam[beam > 0].mean() == pytest.approx(1)


def test_blur_spreads_a_point_by_its_standard_deviation():
    profile = picture(np.eye(1, 441, 220).reshape(21, 21), blur=1.5).sum(axis=0)
    assert profile.sum() == pytest.approx(1)
    assert np.sqrt(profile @ (np.arange(21) - 10) ** 2) == pytest.approx(1.5, rel=1e-3)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mirrored", SCENE[:, ::-1]),
        ("flipped", SCENE[::-1]),
        ("transposed", SCENE.T),
        ("turned-left", SCENE.T[::-1]),
    ],
)
def test_orientation(name, expected):
    np.testing.assert_allclose(picture(SCENE, orientation=name), expected)


def test_channels_have_their_own_light_and_noise():
    rig = MockRig(np.dstack([SCENE, SCENE / 2]), bench={"read_noise": 0.1, "lag": 1})
    seen = read(rig, all_on(4000)).values[1:]
    np.testing.assert_allclose(seen.mean(axis=0), [SCENE.sum(), SCENE.sum() / 2], atol=0.01)
    assert abs(np.corrcoef(seen.T)[0, 1]) < 0.06


@given(st.lists(st.integers(1, 59), max_size=6, unique=True))
def test_batching_changes_no_bit(cuts):
    def rig():
        coloured = {"edge_loss": 0.1, "wander": 0.01, "coherence": 0.01, "coupling": 0.02, "spikes": 0.1}
        return MockRig(SCENE, 0.1, 5, {"preset": "harsh", "lost_triggers": [20], **coloured})

    masks, edges, split = Bits.from_masks(MASKS), [0, *sorted(cuts), 60], rig()
    parts = [read(split, masks[first:last], first).values for first, last in pairwise(edges)]
    np.testing.assert_array_equal(np.concatenate(parts), read(rig(), masks).values)


def test_an_emulator_with_masks_and_times_gets_the_readings_of_the_mock():
    bench = Bench(SCENE, "lab", seed=2)
    shown = np.concatenate([bench.show(MASKS[:25], 2e-3).values, bench.show(MASKS[25:], 2e-3).values])
    mock = MockRig(SCENE, seed=2, bench={"preset": "lab", "exposure": 2e-3})
    np.testing.assert_allclose(shown, read(mock, Bits.from_masks(MASKS)).values)
    assert bench.clock == pytest.approx(0.12)


@pytest.mark.parametrize("scale", [2.0**-32, 256.0])
def test_presets_follow_the_scale_of_the_scene(scale):
    np.testing.assert_allclose(
        readings(scene=scale * SCENE, preset="harsh"), scale * readings(preset="harsh")
    )


def test_the_name_tells_benches_apart_but_not_scenes_or_seeds():
    def name(scene=SCENE, seed=0, bench="lab"):
        return MockRig(scene, seed=seed, bench=bench).info.name

    assert name() == name(-WHITE, 7) == name(0.2 * SCENE) == "mock lab"
    others = (
        name(255 * SCENE),
        name(bench="harsh"),
        name(bench="ideal"),
        name(bench={"preset": "lab", "lag": 2}),
    )
    assert len({name(), *others}) == 5


@pytest.mark.parametrize(
    ("bench", "words"),
    [("labb", "ideal, grey, lab, harsh"), ({"lga": 1}, "'lag'"), ({"contrast": 0.5}, "contrast")],
)
def test_bad_settings_are_named(bench, words):
    with pytest.raises(spc.InputError, match=words):
        MockRig(SCENE, bench=bench)
