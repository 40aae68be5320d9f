import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from spc._support import seeded


def test_words_are_the_published_splitmix64_outputs():
    assert seeded.words(1234567, range(3)).tolist() == [
        6457827717110365317,
        3203168211198807973,
        9817491932198370423,
    ]
    assert seeded.words(0, [0]).tolist() == [0xE220A8397B1DCDAF]


@given(st.integers(0, 2**64 - 1), st.integers(1, 200), st.integers(0, 9))
def test_any_stretch_of_rows_stands_alone(seed, length, first):
    rows = seeded.bit_rows(seed, 0, 10, length)
    np.testing.assert_array_equal(seeded.bit_rows(seed, first, 10 - first, length), rows[first:])
    assert not np.unpackbits(rows, axis=1)[:, length:].any()


def test_normal_draws_are_normal():
    assert stats.kstest(seeded.normal(3, np.arange(50_000)), "norm").pvalue > 0.01
