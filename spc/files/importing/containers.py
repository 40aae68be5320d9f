"""The arrays in NPY, NPZ, MAT, HDF5 and TDMS files, listed before any of them is loaded."""

import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc.errors import InputError
from spc.files.importing.matlab import hdf5, mat
from spc.files.importing.variables import Variable, check_declared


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


def _tdms(path: Path) -> list[Variable]:
    from nptdms import TdmsFile

    def read(group: str, channel: str) -> NDArray[Any]:
        with TdmsFile.open(path) as file:
            return file[group][channel][:]

    listed = TdmsFile.read_metadata(path)
    if listed.file_status.incomplete_final_segment:
        raise InputError(
            "it stops short of its last segment's end. Open it in LabVIEW or Excel and save it again"
        )
    return [
        Variable(
            f"{group.name}/{each.name}",
            (len(each),),
            each.dtype.itemsize,
            partial(read, group.name, each.name),
        )
        for group in listed.groups()
        for each in group.channels()
        if len(each) and each.dtype.kind in "biufc"
    ]


CONTAINERS = {".npy": _npy, ".npz": _npz, ".mat": mat, ".tdms": _tdms} | dict.fromkeys(
    [".h5", ".hdf5", ".hdf"], hdf5
)


def read_array(
    path: Path, name: str | None, plausible: Callable[[Variable], bool]
) -> tuple[str, NDArray[Any]]:
    """The variable called `name`; left out, the only one, or the only plausible one."""
    variables = CONTAINERS[path.suffix.lower()](path)
    if not variables:
        raise InputError("it holds no array of numbers")
    whole = [variable for variable in variables if not variable.part]
    if name is not None:
        # A field may be written as in MATLAB, and a name that is unique needs no group before it.
        ends = f"/{name}", f"/{name.replace('.', '/')}"
        chosen = [each for each in variables if each.name == name.lstrip("/")]
        chosen = chosen or [each for each in variables if f"/{each.name}".endswith(ends)]
    else:
        chosen = whole if len(whole) == 1 else list(filter(plausible, whole))
    if len(chosen) != 1:
        problem = f"it has no array {name!r}" if name else "name the array to take, as FILE:NAME"
        raise InputError(f"{problem}. It holds {', '.join(map(str, whole[:40]))}")
    check_declared(path, chosen[0].shape, chosen[0].value_bytes)
    return chosen[0].name, chosen[0].read()
