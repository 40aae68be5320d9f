import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import drivers
from spc.core.mirrors import MirrorMap
from spc.errors import InputError
from tests.dmd.dlpc900_emulator import decode_image

encode_image = drivers.modulators.dlpc900.encode_image

REST_OF_HEADER = "FF" * 8 + "00 00 00 00 01 02 01 00 00 01" + "00" * 18


def planes_of(pixels):
    return np.array([np.asarray(pixels) >> plane & 1 for plane in range(24)], bool)


def test_small_image_is_what_tis_library_makes():
    row = [1, 1, 1, 1, 1, 0x000100, 0x010000, 0x800001]
    expected = bytes.fromhex(
        "53 70 6C 64 08 00 03 00 1C 00 00 00"
        + REST_OF_HEADER
        + "05 00 00 01  00 03 00 01 00 01 00 00 80 00 01  00 01 08  00 01 03  05 00 00 00  00 01 00"
    )
    assert encode_image(planes_of([row, row, [1, 1, 1, 0, 0, 0, 0, 0]])) == expected


def test_full_size_image_is_what_tis_library_makes():
    planes = np.zeros((24, 1080, 1920), bool)
    planes[0, :, :960] = planes[8, :, 960:] = planes[23, :, 960:] = True
    expected = bytes.fromhex(
        "53 70 6C 64 80 07 38 04 E9 10 00 00"
        + REST_OF_HEADER
        + "C0 07 00 00 01 C0 07 80 01 00"
        + "00 01 80 0F" * 1079
        + "00 01 00"
    )
    assert encode_image(planes) == expected


@pytest.mark.parametrize(("width", "count"), [(1, "01"), (127, "7F"), (128, "80 01"), (960, "C0 07")])
def test_counts(width, count):
    body = bytes.fromhex(f"{count} 00 00 01  00 01 {count}  00 01 00")
    assert encode_image(np.ones((1, 2, width), bool))[48:] == body


@pytest.mark.parametrize(("side", "size_from_ti"), [(32, 8_597), (64, 21_013), (128, 70_421), (256, 267_541)])
def test_random_patterns_are_no_larger_than_tis(side, size_from_ti):
    masks = np.random.default_rng(side).random((24, side, side)) < 0.5
    planes = MirrorMap.fit((side, side), (1080, 1920), block=1024 // side).expand(masks)
    assert len(encode_image(planes)) <= 1.001 * size_from_ti


@given(
    count=st.integers(1, 24),
    height=st.integers(1, 9),
    width=st.sampled_from([1, 2, 3, 8, 13, 129, 400]),
    change=st.sampled_from([0.002, 0.05, 0.5]),
    seed=st.integers(0, 2**32),
)
def test_any_planes_come_back(count, height, width, change, seed):
    flips = np.random.default_rng(seed).random((2, count, height, width)) < change
    planes = np.logical_xor.accumulate(np.logical_xor.accumulate(flips[0], axis=2) ^ flips[1], axis=1)
    decoded = planes_of(decode_image(encode_image(planes)))
    np.testing.assert_array_equal(decoded[:count], planes)
    assert not decoded[count:].any()


def test_any_spelling_or_memory_order_of_a_mask_gives_the_same_bytes():
    planes = np.random.default_rng(0).random((3, 8, 16)) < 0.5
    for same in (
        planes * 1,
        planes * np.uint8(255),
        planes * 1.0,
        np.asfortranarray(planes),
        planes.tolist(),
    ):
        assert encode_image(same) == encode_image(planes)


@pytest.mark.parametrize(
    "planes",
    [
        np.ones((25, 2, 2)),
        np.ones((0, 2, 2)),
        np.ones((2, 2)),
        np.ones((1, 1, 40_000)),
        [[[128]]],
        [[[np.nan]]],
    ],
)
def test_refuses_what_is_not_an_image(planes):
    with pytest.raises(InputError):
        encode_image(planes)
