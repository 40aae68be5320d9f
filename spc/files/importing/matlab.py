"""The arrays in MAT and HDF5 files, with those inside structs and cells."""

import io
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc.files.importing.variables import Variable, check_declared

_VALUE_BYTES = {"logical": 1, "single": 4, "double": 8, "sparse": 8} | {
    f"{sign}int{bits}": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def mat(path: Path) -> list[Variable]:
    from scipy.io import loadmat, matlab, whosmat

    def load(source: io.BytesIO | Path, name: str) -> Any:
        return loadmat(source, variable_names=[name], spmatrix=False)[name]

    def read(source: io.BytesIO | Path, name: str) -> NDArray[Any]:
        return _dense(load(source, name))

    version = matlab.matfile_version(path)[0]
    if version == 2:
        return hdf5(path)
    with path.open("rb") as file:
        # One file for each variable, since SciPy cannot list an object. Those go by the name "None".
        files = (
            [each for name, each in matlab.varmats_from_mat(file) if name not in ("", "None")]
            if version
            else [path]
        )
    variables = []
    for source in files:
        for name, shape, kind in whosmat(source):
            if kind in _VALUE_BYTES:
                variables.append(Variable(name, shape, _VALUE_BYTES[kind], partial(read, source, name)))
            elif kind in ("struct", "cell"):
                check_declared(path, shape, 128)
                variables += _inside(name, load(source, name))
    return variables


def _dense(array: Any) -> NDArray[Any]:
    return array.toarray() if hasattr(array, "toarray") else array


def _inside(name: str, value: Any) -> list[Variable]:
    from scipy.io.matlab import MatlabFunction, MatlabOpaque

    if isinstance(value, MatlabFunction | MatlabOpaque) or not hasattr(value, "dtype"):
        return []
    if value.dtype.names:  # A field of several structs is a cell of its values.
        fields = {key: value[key].item() if value.size == 1 else value[key] for key in value.dtype.names}
        return [each for key, field in fields.items() for each in _inside(f"{name}/{key}", field)]
    if value.dtype == object:
        items = enumerate(value.ravel("F"), 1)
        return _stacked(
            name, (each for index, item in items for each in _inside(f"{name}{{{index}}}", item)), value.shape
        )
    if value.dtype.kind not in "biufc" or 0 in value.shape:
        return []
    return [Variable(name, value.shape, value.dtype.itemsize, partial(_dense, value))]


def _stacked(name: str, contents: Iterable[Variable], among: tuple[int, ...]) -> list[Variable]:
    """Cells that hold one array each, all of one size, are also one array whose first axis counts them."""
    items, cells = [replace(item, among=item.among or among) for item in contents], math.prod(among)
    shapes = {tuple(size for size in item.shape if size != 1) for item in items}
    if len(items) != cells or len(shapes) != 1:
        return items
    whole = Variable(
        name, (cells, *shapes.pop()), 8, lambda: np.stack([item.read().squeeze() for item in items])
    )
    return [whole, *(replace(item, part=True) for item in items)]


def hdf5(path: Path) -> list[Variable]:
    import h5py
    from scipy.sparse import csc_array

    def read(place: str, reverse: bool) -> NDArray[Any]:
        with h5py.File(path, "r") as file:
            array = np.asarray(file[place][()])
        array = array["real"] + 1j * array["imag"] if array.dtype.names else array
        return array.T if reverse else array

    def read_sparse(place: str, shape: tuple[int, int]) -> NDArray[Any]:
        matrix = csc_array(tuple(read(f"{place}/{part}", False) for part in ("data", "ir", "jc")), shape)
        matrix.check_format()  # An index outside the matrix would be written outside its memory.
        return matrix.toarray()

    def is_here(item: Any) -> bool:
        """A dataset may point into other files; only what this one holds is read."""
        return isinstance(item, h5py.Dataset) and not (item.external or item.is_virtual or item.shape is None)

    def members(group: Any) -> dict[str, Any]:
        hard = (key for key in group if isinstance(group.get(key, getlink=True), h5py.HardLink))
        return {key: group[key] for key in hard if not key.startswith("#")}

    def visit(name: str, item: Any) -> Iterator[Variable]:
        matlab_class = item.attrs.get("MATLAB_class")
        if "MATLAB_empty" in item.attrs or "MATLAB_object_decode" in item.attrs or matlab_class == b"char":
            return
        if isinstance(item, h5py.Group) or (is_here(item) and item.dtype == h5py.ref_dtype):
            if item.id in opened:
                return
            opened.add(item.id)
        if "MATLAB_sparse" in item.attrs:
            parts: list[Any] = [members(item).get(part) for part in ("data", "ir", "jc")]
            if all(map(is_here, parts)):
                for part in parts:
                    check_declared(path, part.shape, 8)
                shape = int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1
                yield Variable(
                    name, shape, item["data"].dtype.itemsize, partial(read_sparse, item.name, shape)
                )
        elif isinstance(item, h5py.Group):
            for key, member in members(item).items():
                yield from visit(f"{name}/{key}".lstrip("/"), member)
        elif is_here(item) and item.dtype == h5py.ref_dtype:
            check_declared(path, item.shape, 128)
            cells = ((index, file[cell]) for index, cell in enumerate(np.ravel(item[()]), 1) if cell)
            yield from _stacked(
                name,
                (each for index, cell in cells for each in visit(f"{name}{{{index}}}", cell)),
                item.shape[::-1],
            )
        elif is_here(item) and (item.dtype.kind in "biufc" or item.dtype.names == ("real", "imag")):
            reverse = matlab_class is not None  # MATLAB stores its axes in the opposite order.
            shape = item.shape[::-1] if reverse else item.shape
            yield Variable(name, shape, item.dtype.itemsize, partial(read, item.name, reverse))

    opened: set[Any] = set()
    with h5py.File(path, "r") as file:
        return list(visit("", file))
