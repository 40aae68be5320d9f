"""Numbers from FILE[:NAME], whatever the file's format."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc.errors import InputError
from spc.files.importing import columns, images, spectra, workbooks
from spc.files.importing.containers import CONTAINERS, read_array
from spc.files.importing.frames import Stack
from spc.files.importing.readings import numbers
from spc.files.importing.refusals import reading
from spc.files.importing.tables import Decimal, Table, read_table
from spc.files.importing.variables import Variable


@dataclass
class Sources:
    """The files of one import. What was taken for one purpose is not chosen for another."""

    decimal: Decimal | None
    notes: list[str]
    wavelengths: NDArray[np.float64] | None = None
    """Those that came with the readings."""
    _taken: set[tuple[Path, str | int]] = field(default_factory=set)
    _tables: dict[tuple[Path, str | None], Table] = field(default_factory=dict)

    def patterns(
        self, source: str, plausible: Callable[[Variable], bool], uncounted: bool, open_files: ExitStack
    ) -> NDArray[Any] | Stack:
        """If `uncounted`, nothing would show up a lost row."""
        path, name = split(source)
        if path.is_dir():
            return images.image_folder(path)
        if path.suffix.lower() in images.TIFF_SUFFIXES:
            return images.tiff_stack(path, open_files)
        with reading(path):
            if path.suffix.lower() in CONTAINERS:
                return np.atleast_2d(numbers(self._array(path, name, plausible, "patterns"), "patterns"))
            table = self._table(path, name, pairs=True, masks=uncounted)[0]
        self._note(path, table.notes)
        return columns.without_labels(table.values)

    def column(self, source: str, beside: str, what: str) -> NDArray[Any]:
        """A file, or else a column or variable in the file of `beside`."""
        path, sheet = split(beside)
        name: str | None = (sheet or "")[: (sheet or "").rfind("!") + 1] + source
        if _file_end(source):
            path, name = split(source)
        with reading(path):
            table, name = self._numbers(
                path, name, lambda variable: sum(size > 1 for size in variable.shape) == 1, True, what
            )
            if not isinstance(table, Table):
                return table
            if name is None and len(table.positions) > 1:
                raise InputError(f"name the column with the {what}, as FILE:NAME")
            chosen = columns.named(table, name)[0] if name else 0
            self._taken.add((path.resolve(), table.positions[chosen]))
            return table.values[:, chosen]

    def readings(
        self,
        source: str,
        counts: set[int],
        pairs: bool,
        trace: bool,
        is_map: Callable[[tuple[int, ...]], bool],
    ) -> NDArray[Any]:
        """The numbers that belong to one of `counts` patterns."""
        path, name = split(source)

        def fits(length: int) -> bool:
            return length > 2 * min(counts) if trace else length in counts or length / 2 in counts

        cells = set() if trace else {count * (1 + pairs) for count in counts}

        def is_plausible(variable: Variable) -> bool:
            return any(map(fits, variable.shape)) or is_map(variable.shape)

        with reading(path):
            table, name = self._numbers(path, name, is_plausible, pairs, "readings")
            if not isinstance(table, Table):
                return table
            for grid in table.values, columns.without_labels(table.values):
                if name is None and is_map(grid.shape):
                    return grid
            if not trace and (found := spectra.found(table, name, fits)):
                values, self.wavelengths = found
                span = f"{self.wavelengths[0]:g} to {self.wavelengths[-1]:g} nm"
                self._note(path, [f"took {len(self.wavelengths):,} channels, from {span}"])
                return values
            taken = {position for file, position in self._taken if file == path.resolve()}
            values, notes = columns.measured(
                table if name else columns.without(table, taken), name, pairs and not trace, cells
            )
        one_too_many = fits(len(values) - 1) and not fits(len(values))
        if one_too_many and values[0].tolist() in ([0], [0, 1]):  # As pandas heads unnamed columns.
            values, notes = values[1:], [*notes, "took the first row for column numbers"]
        self._note(path, notes)
        return values

    def _numbers(
        self, path: Path, name: str | None, plausible: Callable[[Variable], bool], pairs: bool, what: str
    ) -> tuple[Table | NDArray[Any], str | None]:
        """A table and the column asked of it, or an array that is no table."""
        if path.suffix.lower() not in CONTAINERS:
            return self._table(path, name, pairs)
        column = name if name and name.replace(",", "").isdigit() and path.suffix.lower() == ".npy" else None
        array = numbers(self._array(path, None if column else name, plausible, what), what, complex_too=True)
        if array.ndim != 2 or min(array.shape) == 1 or np.iscomplexobj(array):
            return array, None
        array = array.T if column and len(array) < array.shape[1] else array
        return Table(array, [*range(1, array.shape[1] + 1)], [[]] * array.shape[1], []), column

    def _array(
        self, path: Path, name: str | None, plausible: Callable[[Variable], bool], what: str
    ) -> NDArray[Any]:
        name, array = read_array(
            path, name, lambda each: plausible(each) and (path.resolve(), each.name) not in self._taken
        )
        self._taken.add((path.resolve(), name))
        self._note(path, [f"took {name} as the {what}"] if name else [])
        return array

    def _table(
        self, path: Path, name: str | None, pairs: bool, masks: bool = False
    ) -> tuple[Table, str | None]:
        sheet = None
        if (is_workbook := path.suffix.lower() in workbooks.SUFFIXES) and name and "!" in name:
            sheet, name = name.rsplit("!", 1)
        if (key := (path.resolve(), sheet)) not in self._tables:
            self._tables[key] = (
                workbooks.read_sheet(path, sheet, self.decimal, masks)
                if is_workbook
                else read_table(path, self.decimal, pairs, masks)
            )
        return self._tables[key], name or None

    def _note(self, path: Path, notes: list[str]) -> None:
        if notes:
            self.notes.append(f"{path}: {'; '.join(notes)}.")


def _file_end(source: str) -> int:
    """Either part of FILE:NAME may hold colons, so the file is the longest part that exists."""
    ends = (index for index, letter in enumerate(source + ":") if letter == ":")
    return max((end for end in ends if os.path.exists(source[:end])), default=0)  # noqa: PTH110 (Path.exists raises on an impossible name)


def split(source: str) -> tuple[Path, str | None]:
    if not (end := _file_end(source)):
        raise InputError(f"Cannot read {source}: there is no such file or folder.")
    return Path(source[:end]), source[end + 1 :] or None
