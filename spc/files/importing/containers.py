"""The arrays in NPY, NPZ, MAT and HDF5 files, listed before any of them is loaded."""

import math
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import check_size
from spc.errors import InputError

# Deflate shrinks nothing by more than about 1,000, and a bit is the least that a value can take.
_MOST_VALUES_PER_BYTE = 10_000
_ALWAYS_BELIEVABLE_VALUES = 1 << 24
_MATLAB_BYTES = {"logical": 1, "single": 4, "double": 8, "sparse": 8} | {
    f"{sign}int{bits}": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)
}


@dataclass(frozen=True)
class Variable:
    name: str
    shape: tuple[int, ...]
    value_bytes: int
    read: Callable[[], NDArray[Any]]

    def __str__(self) -> str:
        return f"{self.name} ({'x'.join(map(str, self.shape))})".strip()


def check_declared(path: Path, shape: tuple[int, ...], value_bytes: int) -> None:
    """Refuse an array that is past the limit, or larger than its file could hold."""
    values, size = math.prod(shape), "x".join(map(str, shape))
    check_size(f"its array of {size}", values * value_bytes)
    if values > max(_MOST_VALUES_PER_BYTE * path.stat().st_size, _ALWAYS_BELIEVABLE_VALUES):
        raise InputError(f"it declares an array of {size}, too large for its {path.stat().st_size:,} bytes")


def _npy(path: Path) -> list[Variable]:
    mapped = np.lib.format.open_memmap(path, "r")
    return [Variable("", mapped.shape, 0, lambda: mapped)]  # A mapping takes no memory of its own.


def _npz(path: Path) -> list[Variable]:
    def read(member: str) -> NDArray[Any]:
        with zipfile.ZipFile(path) as archive, archive.open(member) as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    variables = []
    with zipfile.ZipFile(path) as archive:
        for member in (member for member in archive.namelist() if member.endswith(".npy")):
            with archive.open(member) as file:
                first_version = np.lib.format.read_magic(file) == (1, 0)
                header = (
                    np.lib.format.read_array_header_1_0
                    if first_version
                    else np.lib.format.read_array_header_2_0
                )
                shape, _, dtype = header(file)
            if dtype.kind in "biufc":
                variables.append(
                    Variable(member.removesuffix(".npy"), shape, dtype.itemsize, partial(read, member))
                )
    return variables


def _mat(path: Path) -> list[Variable]:
    from scipy import io, sparse

    def read(name: str) -> NDArray[Any]:
        array = io.loadmat(path, variable_names=[name], spmatrix=False)[name]
        return array.toarray() if sparse.issparse(array) else array

    if io.matlab.matfile_version(path)[0] == 2:
        return _hdf5(path)
    listed = io.whosmat(path)
    variables = [
        Variable(name, shape, _MATLAB_BYTES[kind], partial(read, name))
        for name, shape, kind in listed
        if kind in _MATLAB_BYTES
    ]
    if not variables and any(kind in ("struct", "cell") for *_, kind in listed):
        raise InputError("its arrays are inside structs or cells. Save them as variables, or with -v7.3")
    return variables


def _hdf5(path: Path) -> list[Variable]:
    import h5py

    def read(name: str, reverse: bool) -> NDArray[Any]:
        with h5py.File(path, "r") as file:
            array = np.asarray(file[name][()])
        return array.T if reverse else array

    def visit(name: str, item: Any) -> None:
        # A dataset may point into other files; only what this one holds is read.
        if not isinstance(item, h5py.Dataset) or item.external or item.is_virtual or item.shape is None:
            return
        matlab_class = item.attrs.get("MATLAB_class")
        if item.dtype.kind in "biufc" and matlab_class != b"char" and not name.startswith("#"):
            reverse = matlab_class is not None  # MATLAB stores its axes in the opposite order.
            shape = item.shape[::-1] if reverse else item.shape
            variables.append(Variable(name, shape, item.dtype.itemsize, partial(read, name, reverse)))

    variables: list[Variable] = []
    with h5py.File(path, "r") as file:
        file.visititems(visit)
    return variables


CONTAINERS = {".npy": _npy, ".npz": _npz, ".mat": _mat, ".h5": _hdf5, ".hdf5": _hdf5, ".hdf": _hdf5}


def read_array(
    path: Path, name: str | None, plausible: Callable[[Variable], bool]
) -> tuple[str, NDArray[Any]]:
    """The variable called `name`; left out, the only one, or the only plausible one."""
    variables = CONTAINERS[path.suffix.lower()](path)
    if not variables:
        raise InputError("it holds no array of numbers")
    if name is not None:
        chosen = [variable for variable in variables if variable.name == name.lstrip("/")]
    else:
        chosen = variables if len(variables) == 1 else list(filter(plausible, variables))
    if len(chosen) != 1:
        problem = f"it has no array {name!r}" if name else "name the array to take, as FILE:NAME"
        raise InputError(f"{problem}. It holds {', '.join(map(str, variables[:40]))}")
    check_declared(path, chosen[0].shape, chosen[0].value_bytes)
    return chosen[0].name, chosen[0].read()
