"""The ways in which a solver holds A: as floats, as bits, as non-zeros, or only as its products."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import check_size
from spc.errors import InputError
from spc.operators.bits import BitMatrix
from spc.solvers.solution import Vector

Indices = NDArray[np.intp]
Columns = NDArray[Any]
"""One row for each chosen column: its entries, or just its index where gathering costs little."""

SMALL_ENTRIES = 1 << 18
"""Up to this size, plain floats stay in cache and beat every other form."""

_LARGEST_SPARSE_SUPPORT = 4096
_MAX_EXPANDED_ENTRIES = 1 << 27


class Dense:
    def __init__(self, array: Vector) -> None:
        self.array, self.shape = array, array.shape

    def matvec(self, x: Vector) -> Vector:
        return self.array @ x

    def rmatvec(self, y: Vector) -> Vector:
        return y.dot(self.array)

    def columns(self, indices: Indices) -> Columns:
        return self.array.T[indices]

    def gram(self, left: Columns, right: Columns) -> Vector:
        return left.dot(right.T)

    def combine(self, columns: Columns, weights: Vector) -> Vector:
        return weights.dot(columns)

    def smaller_gram(self) -> Vector:
        """A @ A.T if A is wide, and A.T @ A if not."""
        wide = self.array if self.shape[0] < self.shape[1] else self.array.T
        return wide @ wide.T


@dataclass(frozen=True)
class Packed:
    """`scale` times a binary matrix."""

    bits: BitMatrix
    scale: float = 1.0

    @property
    def shape(self) -> tuple[int, int]:
        return self.bits.shape

    def matvec(self, x: Vector) -> Vector:
        return self.bits.matvec(self.scale * x)

    def rmatvec(self, y: Vector) -> Vector:
        return self.bits.rmatvec(self.scale * y)

    def columns(self, indices: Indices) -> Columns:
        return indices

    def gram(self, left: Columns, right: Columns) -> Vector:
        return self._scaled(self.bits.column_gram(left, right))

    def combine(self, columns: Columns, weights: Vector) -> Vector:
        return self.bits.take(columns).matvec(self.scale * weights)

    def smaller_gram(self) -> Vector:
        return self._scaled(
            self.bits.row_gram() if self.shape[0] < self.shape[1] else self.bits.column_gram()
        )

    def _scaled(self, gram: Vector) -> Vector:
        return gram if self.scale == 1 else np.multiply(gram, self.scale**2, out=gram)


class Sparse:
    """A SciPy sparse array in compressed columns."""

    def __init__(self, array: Any) -> None:
        self.array, self.shape, self._transposed = array, array.shape, array.T

    def matvec(self, x: Vector) -> Vector:
        return self.array @ x

    def rmatvec(self, y: Vector) -> Vector:
        return self._transposed @ y

    def columns(self, indices: Indices) -> Columns:
        return indices

    def gram(self, left: Columns, right: Columns) -> Vector:
        return (self._transposed[left] @ self.array[:, right]).toarray(order="C")

    def combine(self, columns: Columns, weights: Vector) -> Vector:
        return self.array[:, columns] @ weights

    def smaller_gram(self) -> Vector:
        wide = self.array if self.shape[0] < self.shape[1] else self._transposed
        return (wide @ wide.T).toarray()


class Implicit:
    """A SciPy linear operator."""

    def __init__(self, operator: Any) -> None:
        self.operator, self.shape = operator, operator.shape

    def matvec(self, x: Vector) -> Vector:
        return np.array(self.operator.matvec(x), np.float64)

    def rmatvec(self, y: Vector) -> Vector:
        return np.array(self.operator.rmatvec(y), np.float64)


Matrix = Dense | Packed | Sparse | Implicit


def from_array(array: NDArray[Any]) -> Dense | Packed:
    if array.flags.forc and array.size > SMALL_ENTRIES and (binary := BitMatrix.recognise(array)):
        return Packed(*binary)
    if array.flags.forc and array.dtype == np.float64:
        return Dense(array)
    _check_floats(array.shape)
    return Dense(array.astype(np.float64)) if array.flags.forc else from_array(array.copy("K"))


def from_sparse(source: Any) -> Matrix:
    from scipy.sparse import csc_array
    from scipy.sparse.linalg import aslinearoperator

    array = csc_array(source, dtype=np.float64)
    if array.shape[0] * array.shape[1] <= min(max(SMALL_ENTRIES, 10 * array.nnz), _MAX_EXPANDED_ENTRIES):
        return from_array(array.toarray())
    # A working set's Gram matrix is dense, so it pays only while the support cannot grow very large.
    return Sparse(array) if min(array.shape) <= _LARGEST_SPARSE_SUPPORT else Implicit(aslinearoperator(array))


def from_operator(source: Any) -> Matrix:
    from scipy.sparse.linalg import aslinearoperator

    matrix = Implicit(aslinearoperator(source))
    _check_adjoint(matrix)
    wrapped = getattr(source, "A", None)  # where SciPy's and PyLops's matrix operators keep their array
    if isinstance(wrapped, np.ndarray) and wrapped.shape == matrix.shape:
        x = np.random.default_rng(0).normal(size=matrix.shape[1])
        if np.array_equal(wrapped.dot(x), matrix.matvec(x)):
            return from_array(wrapped)
    return from_array(expand(matrix)) if matrix.shape[0] * matrix.shape[1] <= SMALL_ENTRIES else matrix


def _check_adjoint(matrix: Implicit) -> None:
    """Every certificate rests on the adjoint, so a wrong one would pass a wrong answer as optimal."""
    y, x = np.split(np.random.default_rng(0).normal(size=sum(matrix.shape)), [matrix.shape[0]])
    try:
        forward, backward = matrix.matvec(x), matrix.rmatvec(y)
    except NotImplementedError:
        raise InputError("A needs its adjoint as well: give the operator an rmatvec.") from None
    if abs(y @ forward - backward @ x) > 1e-3 * np.linalg.norm(forward):
        raise InputError(
            f"A's rmatvec is not the adjoint of its matvec: for random vectors, y @ (A @ x) is "
            f"{y @ forward:.6g} but (A.T @ y) @ x is {backward @ x:.6g}."
        )


def can_expand(matrix: Matrix) -> bool:
    """Whether `expand` is affordable as a last resort."""
    return isinstance(matrix, Dense) or matrix.shape[0] * matrix.shape[1] <= _MAX_EXPANDED_ENTRIES


def expand(matrix: Matrix) -> Vector:
    """The entries, from one product for each row or each column, whichever are fewer."""
    if isinstance(matrix, Dense):
        return matrix.array
    _check_floats(matrix.shape)
    if isinstance(matrix, Sparse):
        return matrix.array.toarray()
    few, many = sorted(matrix.shape)
    wide = matrix.shape[0] == few
    # Not matmat: SciPy's default passes (n, 1) arrays, which many hand-written operators get wrong.
    product = matrix.rmatvec if wide else matrix.matvec
    lines = np.empty((few, many))
    for index, line in enumerate(lines):
        line[:] = product(np.eye(1, few, index)[0])
    return lines if wide else lines.T


def _check_floats(shape: tuple[int, ...]) -> None:
    check_size(
        f"A {shape[0]:,} x {shape[1]:,} matrix of floats",
        8 * shape[0] * shape[1],
        "Use binary patterns or a linear operator, or fewer unknowns.",
    )
