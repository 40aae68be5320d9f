"""A training set as HDF5: scenes, what a rig read from each, and the patterns that they share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from spc._support.release import VERSION
from spc.core.measurements import Floats, Measurements
from spc.errors import InputError
from spc.files.exporting.output import check_free, check_suffix, drafted
from spc.files.exporting.recordings import chunks

_MOST_EXAMPLES = 1 << 24
_MOST_PATTERN_WEIGHTS = 1 << 30
"""More are left out, as nobody would train through them as a matrix. `spc.operator` has no such limit."""


class Example(NamedTuple):
    """One row of each of the file's datasets. A value that clipped is not `valid`, and is 0."""

    files: str
    scenes: Floats
    values: Floats
    sigma: Floats
    valid: NDArray[np.bool_]


def check_new(path: Path) -> None:
    check_suffix(path, (".h5", ".hdf5"))
    if path.is_file():
        raise InputError(
            f"{path} already exists, and a training set is never overwritten. Choose another name."
        )
    check_free(path, force=False)


def write(
    path: Path,
    count: int,
    common: Measurements,
    facts: dict[str, Any],
    examples: Iterable[Example],
    show: Callable[[int], None],
) -> None:
    """Write `count` examples as they come. The file appears only once it is whole."""
    if count > _MOST_EXAMPLES:
        raise InputError(f"{count:,} examples are past the limit of {_MOST_EXAMPLES:,}.")
    channels = common.values.shape[1:] * (common.values.shape[1] > 1)
    rows = {
        "files": ((), h5py.string_dtype()),
        "scenes": ((*common.shape, *channels), "f4"),
        "values": ((len(common), *channels), "f4"),
        "sigma": ((len(common), *channels), "f4"),
        "valid": ((len(common),), "?"),
    }
    with drafted(path) as draft:
        with h5py.File(draft, "w") as file:
            file.attrs.update(facts | {"spc": VERSION})
            _write_model(file, common)
            tables = {
                name: file.create_dataset(name, (count, *row), kind) for name, (row, kind) in rows.items()
            }
            for number, example in enumerate(examples):
                tables["files"][number] = example.files.encode(errors="backslashreplace")
                for name in example._fields[1:]:
                    tables[name][number] = getattr(example, name).reshape(rows[name][0])
                show(number + 1)
        check_new(path)  # Another program may have taken the name meanwhile.


def _write_model(file: h5py.File, common: Measurements) -> None:
    file["flat"] = np.ones(common.shape, "f4") if common.flat is None else common.flat.astype("f4")
    file["psf"] = np.ones((1, 1), "f4") if common.psf is None else common.psf.astype("f4")
    file["offset"] = common.offset.astype("f4")
    if len(common) * common.shape[0] * common.shape[1] > _MOST_PATTERN_WEIGHTS:
        return
    kind = np.result_type(*{stack[:1].matrix().dtype for stack in common.patterns})
    layout = {"chunks": (1, *common.shape), "compression": "gzip", "compression_opts": 1}
    patterns, first = file.create_dataset("patterns", (len(common), *common.shape), kind, **layout), 0
    for chunk in chunks(common.patterns):
        patterns[first : (first := first + len(chunk))] = chunk.matrix().reshape(-1, *common.shape)
