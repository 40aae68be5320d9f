"""Edge loss, wave optics, projectors, coloured noise and scanners, each against its closed form."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import dblquad
from scipy.signal import welch

import spc
from drivers import MockRig
from spc.core.patterns import Bits, Boxes
from spc.core.rig import read
from spc.plans.base import first_batch
from tests.bench.test_physics import SCENE, SHAPE, WHITE, all_on, picture, readings

CHECKERBOARD = np.indices((64, 64)).sum(axis=0) % 2 == 0


def on_borders(mask, scene):
    """The light of both pixels, summed over unlike neighbours."""
    return sum(
        scene[y, x] + scene[y + down, x + right]
        for y, x in np.ndindex(mask.shape)
        for down, right in ((0, 1), (1, 0))
        if y + down < mask.shape[0] and x + right < mask.shape[1] and mask[y, x] != mask[y + down, x + right]
    )


@given(
    st.sampled_from(["scrambled", "sequency", "multilevel", "Columns", "Rademacher", "Raster"]),
    st.integers(0, 99),
)
def test_edge_loss_is_the_light_on_the_borders_of_any_kind_of_pattern(kind, seed):
    plan = spc.plans.Hadamard(12, kind, seed) if kind.islower() else getattr(spc.plans, kind)(12)
    patterns = first_batch(plan, SHAPE)
    expected = [SCENE[mask].sum() - 0.2 / 8 * on_borders(mask, SCENE) for mask in patterns.masks()]
    np.testing.assert_allclose(readings(patterns, edge_loss=0.2), expected, atol=1e-9)


def passed(mask, **effects):
    return readings(Bits.from_masks(mask[None]), np.ones(mask.shape), **effects)[0] / mask.sum()


def test_a_checkerboard_loses_the_share_that_edge_loss_names():
    assert passed(CHECKERBOARD, edge_loss=0.1) == pytest.approx(0.9, abs=0.002)


def test_a_small_pupil_takes_only_the_zeroth_order_of_a_checkerboard():
    assert passed(CHECKERBOARD, pupil=0.3) == pytest.approx(0.5, abs=0.01)
    assert passed(CHECKERBOARD | True, pupil=0.3) == pytest.approx(1, abs=0.02)


def test_one_mirror_sends_its_far_field_within_the_pupil():
    mask = np.pad([[True]], 20)
    edge = lambda u: np.sqrt(1 - u**2)  # noqa: E731
    expected = dblquad(lambda v, u: (np.sinc(u) * np.sinc(v)) ** 2, -1, 1, lambda u: -edge(u), edge)[0]
    assert passed(mask, pupil=1, phase=2) == pytest.approx(expected, rel=1e-3)


def test_a_projector_turns_a_blurred_checkerboard_into_mid_grey_to_its_gamma():
    assert passed(CHECKERBOARD, mask_blur=2, gamma=2.2) == pytest.approx(2 * 0.5**2.2, rel=1e-3)


@pytest.mark.parametrize(
    "effects", [{"pupil": 0.7}, {"mask_blur": 0.5, "gamma": 2}, {"edge_loss": 0.3}], ids=str
)
def test_pairs_cancel_most_of_any_loss_that_their_sums_show(effects):
    patterns = first_batch(spc.plans.Hadamard(80, "sequency"), SHAPE)
    lost = (readings(patterns) - readings(patterns, **effects)).reshape(-1, 2)
    assert np.std(lost @ [1, -1]) < np.std(lost @ [1, 1]) / 2


def test_ac_coupling_lets_a_step_decay():
    np.testing.assert_allclose(
        readings(all_on(20), WHITE, coupling=0.01), 80 * np.exp(-np.arange(1, 21) / 10)
    )


def test_wander_has_a_one_over_f_spectrum():
    frequencies, power = welch(readings(all_on(1 << 16), WHITE, wander=0.01), nperseg=4096)
    band = (frequencies > 1e-3) & (frequencies < 0.1)
    assert np.polyfit(np.log(frequencies[band]), np.log(power[band]), 1)[0] == pytest.approx(-1, abs=0.15)


def test_flicker_loses_its_phase_in_the_coherence_time():
    swing = readings(all_on(1 << 17), 0 * WHITE, white=1, ambient=1, flicker=1, coherence=0.02) - 1
    assert swing[20:] @ swing[:-20] / (swing @ swing) == pytest.approx(np.exp(-0.5), abs=0.08)


def test_spikes_strike_single_channels_and_dead_ones_read_the_offset():
    rig = MockRig(np.zeros((4, 4, 10)), bench={"white": 1, "spikes": 0.05, "dead_channels": [2], "offset": 1})
    values = read(rig, Boxes(rig.info.shape, np.zeros((4000, 4), np.int32))).values
    assert set(values.flat) == {1, 101} and (values[:, 2] == 1).all()
    assert np.mean(values == 101) == pytest.approx(0.05 * 0.9 / 10, rel=0.2)


def test_odd_rows_are_read_further_right():
    seen = picture(SCENE, odd_rows=1.25)
    np.testing.assert_allclose(seen[::2], SCENE[::2])
    np.testing.assert_allclose(seen[1::2, :-2], 0.75 * SCENE[1::2, 1:-1] + 0.25 * SCENE[1::2, 2:])


def test_a_scan_begins_at_the_bottom_while_its_mirror_flies_back():
    seen = picture(SCENE, fly_back=20)
    assert seen[0, 0] == pytest.approx(SCENE[-1, 0]) and seen[1, 0] == pytest.approx(SCENE[4, 0])
    np.testing.assert_allclose(seen[2:], SCENE[2:])
