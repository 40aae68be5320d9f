import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spc
from drivers import MockRig
from spc.core.measurements import Measurements
from spc.core.patterns import Boxes
from spc.decoders.edges import map as map_decoder
from spc.edges import volumes
from spc.errors import InputError
from spc.plans import Bisect, Columns, Hadamard, Rademacher, Raster
from spc.reconstruction.measuring import assemble


@given(st.integers(0, 10**6), st.integers(2, 40), st.sampled_from([(-1, 1), (5e-9, 2e-9)]))
def test_map_is_the_step_of_least_squares(seed, height, levels):
    scene = spc.scenes.step(height, seed % (height + 1), levels)
    rig = MockRig(scene, noise=0.4 * np.ptp(levels), seed=seed)
    measurements = assemble(spc.capture(rig, Columns(12, seed=seed)))
    steps = spc.scenes.from_boundary(np.arange(height + 1), height, levels)
    squares = ((measurements.patterns[0].matrix() @ steps - measurements.values) ** 2).sum(axis=0)
    found = int(map_decoder.decode(measurements, levels).boundary[0])
    assert squares[found] == pytest.approx(squares.min(), rel=1e-5, abs=0)


def test_ties_go_to_the_middle_and_are_held_across_strips():
    rows, columns = [2, 10, 18, 2, 10, 18], [2, 2, 2, 6, 6, 6]
    values = np.array([[-1.0], [1], [1], [-1], [-1], [1]])
    measurements = Measurements((20, 8), (Boxes.at((20, 8), rows, columns),), values)
    result = map_decoder.decode(measurements, (-1, 1))
    assert result.boundary.tolist() == [6] * 4 + [14] * 4  # The middles of 3..10 and of 11..18.
    np.testing.assert_array_equal(result.image, spc.scenes.from_boundary(result.boundary, 20))


def test_bisect_halves_the_interval_with_single_pixels():
    recording = spc.capture(MockRig(spc.scenes.step(63, 21)), Bisect(6, levels=(-1, 1), noise=0))
    assert assemble(recording).patterns[0].boxes.tolist() == [
        [row, 0, 1, 1] for row in (31, 15, 23, 19, 21, 20)
    ]
    assert spc.reconstruct(recording, "map", levels=(-1, 1)).boundary.tolist() == [21]


def test_bisect_recovers_from_wrong_readings():
    found = []
    for seed in range(12):
        rig = MockRig(spc.scenes.step(256, 20 * seed + 7), noise=0.8, seed=seed)
        recording = spc.capture(rig, Bisect(47, levels=(-1, 1), noise=0.8))
        found.append(spc.reconstruct(recording, "map", levels=(-1, 1)).boundary[0] == 20 * seed + 7)
    assert sum(found) >= 11


@pytest.mark.parametrize("plan", [Rademacher(40), Hadamard(40)])
def test_whole_frame_patterns_are_refused_by_name(plan):
    recording = spc.capture(MockRig(spc.scenes.family("smooth", (16, 16))), plan)
    with pytest.raises(InputError, match="map needs patterns that each lie in one column"):
        spc.reconstruct(recording, "map")


@pytest.mark.parametrize("levels", [(1, 1), (0, np.nan), 3, (1, 2, 3), ("a", "b")])
def test_bad_levels_are_refused(levels):
    recording = spc.capture(MockRig(spc.scenes.step(8, 3)), Raster(8))
    with pytest.raises(InputError, match="levels"):
        spc.reconstruct(recording, "map", levels=levels)


def test_impossible_bisections_are_refused():
    with pytest.raises(InputError, match="at most 16"):
        spc.capture(MockRig(np.ones((16, 16))), Bisect(100, columns=17))
    with pytest.raises(ValueError, match="levels must differ"):
        Bisect(100, levels=(1, 1))


@pytest.mark.parametrize("turned", [False, True])
def test_imported_column_patterns_are_recognised(turned):
    scene = spc.scenes.family("kinked", (12, 10), levels=(3, 1))
    patterns = np.zeros((120, 12, 10))
    patterns[np.arange(120), :, np.arange(120) % 10] = np.random.default_rng(0).normal(size=(120, 12))
    if turned:
        scene, patterns = scene.T, patterns.transpose(0, 2, 1)
    recording = spc.from_arrays(patterns, (patterns * scene).sum(axis=(1, 2)), shape=scene.shape)
    np.testing.assert_allclose(spc.reconstruct(recording, "map").image, scene, atol=1e-4)


def test_a_volume_is_decoded_at_the_rate_of_one_over_the_root_of_the_budget():
    sides, errors = np.array([2, 4, 8]), np.zeros(3)
    for seed in range(3):
        volume = spc.scenes.lipschitz(64, 3, seed=seed)
        for index, side in enumerate(sides.tolist()):
            rig = MockRig(volumes.grid_frame(volume, side), noise=0.02, seed=seed)
            frame = spc.reconstruct(spc.capture(rig, Columns(12 * side**2, side**2)), "map", levels=(-1, 1))
            errors[index] += np.mean((volumes.hold_across_tiles(frame.image, volume.shape) - volume) ** 2)
    assert np.polyfit(np.log(12 * sides**2), np.log(errors), 1)[0] == pytest.approx(-0.5, abs=0.12)


def test_a_full_grid_returns_the_volume_and_a_larger_one_is_refused():
    volume = np.random.default_rng(0).normal(size=(3, 5, 5))
    np.testing.assert_array_equal(volumes.hold_across_tiles(volumes.grid_frame(volume, 5), (3, 5, 5)), volume)
    with pytest.raises(InputError, match="6x6 grid"):
        volumes.grid_frame(volume, 6)


@pytest.mark.parametrize("theta", [0, 64])
def test_a_column_of_one_level_is_not_taken_for_an_offset(theta):
    scene = spc.scenes.step(64, theta)
    for seed in range(10):
        plan = spc.plans.Bisect(12, levels=(-1, 1), noise=0.06)
        recording = spc.capture(MockRig(scene, 0.06, seed), plan)
        np.testing.assert_array_equal(spc.reconstruct(recording, "map", levels=(-1, 1)).image, scene)
