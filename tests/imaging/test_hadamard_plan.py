import numpy as np
import pytest
import scipy.linalg
import scipy.ndimage

from spc.core.patterns import merge
from spc.errors import InputError
from spc.plans import Hadamard

ORDERS = ["scrambled", "natural", "sequency", "cake-cutting"]


def matrix(shape, budget, **options):
    (stack,) = merge(Hadamard(budget, **options).run(shape))
    return stack.matrix().astype(int)


@pytest.mark.parametrize("order", ORDERS)
def test_each_order_is_a_whole_orthogonal_basis_that_starts_all_on(order):
    rows = matrix((8, 16), 128, order=order)
    np.testing.assert_array_equal(rows @ rows.T, 128 * np.eye(128))
    assert (rows[0] == 1).all()


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("budget", [1, 7, 100])
def test_a_larger_budget_extends_the_sequence_on_an_odd_frame(order, budget):
    np.testing.assert_array_equal(
        matrix((13, 11), budget, order=order), matrix((13, 11), 200, order=order)[:budget]
    )


def test_natural_order_is_sylvesters():
    np.testing.assert_array_equal(matrix((4, 8), 32, order="natural"), scipy.linalg.hadamard(32))


@pytest.mark.parametrize("shape", [(1, 64), (64, 1)])
def test_sequency_row_i_changes_sign_i_times(shape):
    changes = np.count_nonzero(np.diff(matrix(shape, 64, order="sequency")), axis=1)
    np.testing.assert_array_equal(changes, np.arange(64))


def test_a_sequency_prefix_is_a_whole_coarser_picture():
    blocks = matrix((16, 32), 32, order="sequency").reshape(32, 4, 4, 8, 4)
    assert (blocks == blocks[:, :, :1, :, :1]).all()


def test_cake_cutting_never_goes_back_to_fewer_pieces():
    masks = matrix((16, 16), 256, order="cake-cutting").reshape(-1, 16, 16) > 0
    pieces = [scipy.ndimage.label(mask)[1] + scipy.ndimage.label(~mask)[1] for mask in masks]
    assert pieces == sorted(pieces)


@pytest.mark.parametrize("order", ["natural", "sequency", "cake-cutting"])
def test_ordered_rows_waste_no_measurement_on_an_odd_frame(order):
    assert np.linalg.matrix_rank(matrix((9, 13), 117, order=order)) == 117


def test_the_seed_changes_scrambled_patterns():
    assert (matrix((8, 8), 10, seed=1) != matrix((8, 8), 10, seed=2)).any()


def test_an_impossible_budget_is_refused_with_the_limit():
    with pytest.raises(InputError, match="at most 256"):
        matrix((16, 16), 257)
