import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import hadamard

import spc
from spc.core.patterns import Bits, Boxes, Grey, HadamardRows
from spc.reconstruction.measuring import assemble

READINGS = np.sin(np.arange(40))


def stack(recording):
    return recording.blocks[0].patterns


@pytest.mark.parametrize(
    ("dtype", "on"),
    [(bool, 1), (np.uint8, 1), (np.uint8, 255), (">i4", 255), (np.float32, 1), (np.uint16, 65535)],
)
def test_every_form_of_a_mask_gives_the_same_mirrors(masks, dtype, on):
    patterns = stack(spc.from_arrays((masks.astype(int) * on).astype(dtype), READINGS))
    assert isinstance(patterns, Bits)
    assert np.array_equal(patterns.masks(), masks)


@pytest.mark.parametrize("on", [1, 255])
@pytest.mark.parametrize(("stray", "name"), [(128, "128"), (np.nan, "NaN")])
def test_a_stray_value_in_a_mask_is_refused_with_its_place(masks, on, stray, name):
    patterns = masks * float(on)
    patterns[6, 1, 2] = stray
    with pytest.raises(spc.InputError, match=f"Pattern 7 has {name} at row 2, column 3"):
        spc.from_arrays(patterns, READINGS)


def test_grey_levels_are_kept():
    fringes = np.rint(127.5 + 127.5 * np.cos(np.outer(np.arange(40), np.arange(24)) / 4)).astype(np.uint8)
    patterns = stack(spc.from_arrays(fringes, READINGS, (4, 6)))
    assert isinstance(patterns, Grey)
    assert np.array_equal(patterns.matrix(), fringes)


def test_signs_unit_norm_and_pairs_give_one_image_in_one_unit():
    random = np.random.default_rng(1)
    scene, signs = random.random((4, 6)), random.choice([-1, 1], (80, 24))
    lit, unit_norm = signs > 0, signs / np.sqrt(24)
    for patterns, readings, pairs in (
        (signs, signs @ scene.ravel(), False),
        (unit_norm, unit_norm @ scene.ravel(), False),
        (lit, np.stack([lit @ scene.ravel(), ~lit @ scene.ravel()], axis=1), True),
    ):
        recording = spc.from_arrays(patterns, readings, (4, 6), pairs)
        assert np.array_equal(recording.readings, readings.ravel())
        assert np.allclose(spc.reconstruct(recording, "linear").image, scene, atol=0.01)


def test_an_unsigned_pair_does_not_wrap():
    recording = spc.from_arrays([[1, 0]], np.array([[100, 200]], np.uint16), (1, 2), pairs=True)
    assert assemble(recording).values.tolist() == [[-100]]


def test_pairs_come_in_any_arrangement(masks):
    two = np.stack([READINGS, READINGS**2], axis=1)
    both_listed = np.stack([masks, 1 - masks], axis=1).reshape(80, 4, 6)
    for patterns, readings in (
        (masks, two),
        (masks, two.T),
        (masks, two.ravel()),
        (both_listed, two.ravel()),
    ):
        recording = spc.from_arrays(patterns, readings, pairs=True)
        assert np.array_equal(recording.readings, two.ravel())
        assert np.array_equal(stack(recording).masks(), both_listed)


@given(
    shape=st.tuples(st.integers(2, 5), st.integers(2, 5)),
    block=st.integers(1, 3),
    flat=st.booleans(),
    last=st.booleans(),
    column_major=st.booleans(),
    flip=st.sampled_from([(None, ()), ("vertical", 1), ("horizontal", 2), ("both", (1, 2))]),
)
def test_any_layout_gives_back_the_masks(shape, block, flat, last, column_major, flip):
    masks = np.random.default_rng(2).random((41, *shape)) < 0.5
    stored = np.flip(masks, flip[1]).repeat(block, 1).repeat(block, 2)
    stored = stored.swapaxes(1, 2) if column_major else stored
    stored = stored.reshape(41, -1) if flat else stored
    stored = np.moveaxis(stored, 0, -1) if last else stored
    recording = spc.from_arrays(stored, np.ones(41), shape, column_major=column_major, flip=flip[0])
    assert np.array_equal(stack(recording).masks(), masks)


def test_the_shape_is_taken_from_three_dimensions(masks):
    assert spc.from_arrays(np.moveaxis(masks, 0, -1), READINGS).shape == (4, 6)
    assert spc.from_arrays(masks, READINGS, column_major=True).shape == (6, 4)


def test_a_square_matrix_has_patterns_in_rows_unless_told(masks):
    square = masks[:24].reshape(24, 24)
    assert np.array_equal(stack(spc.from_arrays(square, READINGS[:24], (4, 6))).matrix(), square)
    assert np.array_equal(
        stack(spc.from_arrays(square, READINGS[:24], (4, 6), axis="last")).matrix(), square.T
    )


def test_structure_is_recognised():
    rows = hadamard(16)[[5, 0, 9, 14]]
    columns = np.zeros((4, 4, 4))
    columns[np.arange(4), :, [2, 0, 3, 1]] = rows[:, :4]
    for weights, kind in ((rows, HadamardRows), (np.eye(16)[[3, 8, 1, 2]], Boxes), (columns, Bits)):
        patterns = stack(spc.from_arrays(weights, READINGS[:4], (4, 4)))
        assert isinstance(patterns, kind)
        assert np.array_equal(patterns.matrix(), weights.reshape(4, 16))


def test_channels_lie_along_either_axis(masks):
    colours = np.outer(READINGS, [1, 2, 3])
    assert np.array_equal(spc.from_arrays(masks, colours).readings, colours)
    assert np.array_equal(spc.from_arrays(masks, colours.T).readings, colours)


def test_a_count_mismatch_gives_both_counts_and_the_way_on(masks):
    with pytest.raises(spc.InputError, match=r"37 readings for 40 patterns.*truncate"):
        spc.from_arrays(masks, masks[:37].sum(axis=(1, 2)))
    with pytest.raises(spc.InputError, match=r"80 readings for 40 patterns.*--pairs"):
        spc.from_arrays(masks, np.ones(80))
    assert spc.from_arrays(masks, READINGS[:37], truncate=True).measurements == 37
    assert spc.from_arrays(masks[:30], READINGS, truncate=True).exposures == 30
    assert spc.from_arrays(masks, READINGS[:37], pairs=True, truncate=True).measurements == 18


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"readings": np.where(np.arange(40) == 4, np.nan, 1)}, "Reading 5 is NaN"),
        ({"readings": READINGS.astype(str)}, "real numbers"),
        ({"readings": []}, "no readings"),
        ({"patterns": [[1, 0], [1]]}, "not all of one size"),
        ({"patterns": np.zeros((40, 4, 6))}, "all zero"),
        ({"patterns": np.ones((40, 24))}, "--shape"),
        ({"shape": (6, 4)}, "6x4"),
        ({"shape": (2, 3)}, "not uniform blocks"),
        ({"flip": "x"}, "vertical"),
    ],
)
def test_bad_arrays_are_refused_by_cause(masks, change, message):
    with pytest.raises(spc.InputError, match=message):
        spc.from_arrays(**{"patterns": masks, "readings": READINGS} | change)


def test_the_callers_readings_are_copied(masks):
    readings = READINGS.copy()
    recording = spc.from_arrays(masks, readings)
    readings[:] = 0
    assert np.array_equal(recording.readings, READINGS)
