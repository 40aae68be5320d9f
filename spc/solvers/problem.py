"""From a caller's arguments to a checked problem."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spc._support.limits import check_size
from spc.errors import InputError
from spc.operators.bits import BitMatrix
from spc.solvers.matrices import Dense, Matrix, Packed, from_array, from_operator, from_sparse
from spc.solvers.solution import Vector

_VECTORS_HELD = 12
_LARGEST = 1e60  # and its inverse the smallest: fourth powers must stay within float64


@dataclass(frozen=True, eq=False)
class Problem:
    """`correlations` is A.T @ b, and `peak` its largest magnitude: the lasso weight from which x is zero."""

    matrix: Matrix
    b: Vector
    correlations: Vector
    peak: float


def pose(A: Any, b: ArrayLike) -> Problem:
    matrix = _matrix(A)
    b = real_array("b", b)
    if b.shape not in ((matrix.shape[0],), (matrix.shape[0], 1)):
        raise InputError(
            f"b needs one value for each of A's {matrix.shape[0]} rows, but is shaped {b.shape}."
        )
    b = b.astype(np.float64).ravel()
    _check_range("b", b)
    # A NaN anywhere in A shows in its product with a vector that has no zeros, which saves a pass over A.
    with np.errstate(all="ignore"):
        correlations = matrix.rmatvec(b)
        probe = correlations if np.count_nonzero(b) == len(b) else matrix.rmatvec(np.ones_like(b))
    if not math.isfinite(_largest(probe)):
        if isinstance(matrix, Dense):
            _check_range("A", matrix.array)
        raise InputError("A holds NaN or infinity: its products are not finite.")
    return Problem(matrix, b, correlations, _check_range("A.T @ b", correlations))


def real_array(name: str, values: ArrayLike) -> NDArray[Any]:
    """`values` in a type that compiled code can read, without a copy if they already are."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} is not a rectangular array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}.")
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked entries. Leave out the rows that hold them.")
    return array if array.dtype.isnative and array.dtype.char not in "eg" else array.astype(np.float64)


def non_negative(name: str, value: float) -> float:
    number = real_array(name, value)
    if number.ndim or not 0 <= float(number) < math.inf:
        shown = "NaN" if np.isnan(number).all() else value
        raise InputError(f"{name} must be one finite number, zero or more, not {shown}.")
    return float(number)


def tolerance(tol: float) -> float:
    if not 0 < non_negative("tol", tol) < 1:
        raise InputError(f"tol is relative, so it must lie between 0 and 1, not {tol}.")
    return float(tol)


def _matrix(A: Any) -> Matrix:
    build: Callable[[Any], Matrix]
    if isinstance(A, BitMatrix):
        build = Packed
    elif hasattr(A, "matvec"):
        build = from_operator
    elif hasattr(A, "tocsc"):
        build = from_sparse
    else:
        A, build = real_array("A", A), from_array
    if np.iscomplexobj(A):
        raise InputError(f"A must hold real numbers, not {A.dtype}.")
    if len(A.shape) != 2 or 0 in A.shape:
        raise InputError(f"A must be a matrix with rows and columns, but is shaped {A.shape}.")
    rows, columns = map(int, A.shape)
    check_size(f"Solving for {columns:,} unknowns from {rows:,} rows", 8 * _VECTORS_HELD * (rows + columns))
    return build(A)


def _largest(values: Vector) -> float:
    """The largest magnitude, or NaN. On short vectors argmax is several times quicker than max."""
    return abs(values.item(np.abs(values).argmax()))


def _check_range(name: str, values: Vector) -> float:
    """The largest magnitude among `values`, which must be finite and safe to square."""
    largest = _largest(values)
    if not math.isfinite(largest):
        place = np.unravel_index(np.isfinite(values).argmin(), values.shape)
        kind = "NaN" if np.isnan(values[place]) else "infinite"
        raise InputError(f"{name}[{', '.join(map(str, place))}] is {kind}.")
    if largest and not 1 / _LARGEST < largest < _LARGEST:
        raise InputError(
            f"{name} peaks at {largest:.3g}, outside {1 / _LARGEST:g} to {_LARGEST:g}. Rescale it."
        )
    return largest
