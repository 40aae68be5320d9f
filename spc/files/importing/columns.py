"""Telling the columns of a table apart: those that count rows or time, and those that were measured."""

import re
from collections.abc import Container
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc.errors import InputError
from spc.files.importing.tables import Table

_TOO_LONG_TO_RISE_BY_CHANCE = 16
_TOO_MANY_TO_COUNT_BY_CHANCE = 6
_COMPLEMENT = re.compile(r"compl[eé]ment|\bneg|minus", re.IGNORECASE)


def without_labels(values: NDArray[Any]) -> NDArray[Any]:
    """Drop a first row or column that only numbers the others."""
    if _numbers_columns(values):
        values = values[1:]
    return values[:, 1:] if values.shape[1] > 1 and _counts(values[:, 0]) else values


def without(table: Table, positions: set[Any]) -> Table:
    kept = [column for column, position in enumerate(table.positions) if position not in positions]
    if not kept:
        raise InputError(f"it has no column of readings beside {_list(table)}")
    if len(kept) == len(table.positions):
        return table
    headers = [table.headers[column] for column in kept]
    return Table(table.values[:, kept], [table.positions[column] for column in kept], headers, table.notes)


def measured(
    table: Table, name: str | None, pairs: bool, cells: Container[int] = ()
) -> tuple[NDArray[Any], list[str]]:
    """The readings in a table, with notes on how they were chosen. `name` lists columns, or is "all".

    A table with one of these numbers of `cells` has a reading in each.
    """
    values, notes = table.values, list(table.notes)
    if name not in (None, "all"):
        chosen = named(table, name)
        return values[:, chosen], [*notes, f"took column {_list(table, chosen)}"]
    headed = any(table.headers)
    if len(values) == 1 or (values.shape[1] > len(values) and not headed):
        rows = [row for row in without_labels(values) if not _rises(row)]
        return (np.array(rows) if rows else values), notes
    if not headed and _numbers_columns(values):
        values, notes = values[1:], [*notes, "took the first row for column numbers"]
    kept = [column for column in range(values.shape[1]) if not _rises(values[:, column])]
    notes += _gaps(values[:, 0]) if 0 not in kept else []
    if not kept and (
        values.shape[1] > 1 or _counts(values[:, 0]) or len(values) >= _TOO_LONG_TO_RISE_BY_CHANCE
    ):
        raise InputError(
            f"its numbers only count up, like an index or a clock: {_list(table)}. Readings must be plain "
            "numbers, without units. To take a column anyway, add :NUMBER to the file's name"
        )
    if headed and name is None:
        kept = [column for column in kept if (values[:, column] != values[0, column]).any()] or kept
        if len(kept) > (2 if pairs else 1) and len(kept) * len(values) not in cells:
            raise InputError(
                f"several columns could be the readings: {_list(table, kept)}. Add :NAME or :NUMBER to the "
                "file's name; for several channels, :A,B,C or :all"
            )
        if pairs and kept and _COMPLEMENT.search(" ".join(table.headers[kept[0]])):
            kept.reverse()
    if kept and kept != [*range(values.shape[1])]:
        notes.append(f"took column {_list(table, kept)}")
    return values[:, kept or slice(None)], notes


def _numbers_columns(values: NDArray[Any]) -> bool:
    """Whether the first row numbers the columns. A short one that has a row number of its own is readings."""
    if len(values) < 2 or not _counts(values[0]):
        return False
    return not (_counts(values[:, 0]) and values.shape[1] < _TOO_MANY_TO_COUNT_BY_CHANCE)


def _counts(line: NDArray[Any]) -> bool:
    return len(line) > 2 and line[0] in (0, 1) and np.array_equal(line, line[0].item() + np.arange(len(line)))


def _rises(line: NDArray[Any]) -> bool:
    """Whether this is an index or a clock, which may tick more slowly than the readings come."""
    if len(line) < _TOO_LONG_TO_RISE_BY_CHANCE:
        return _counts(line)
    return bool(not (line[1:] < line[:-1]).any() and line[-1] > line[0])


def _gaps(index: NDArray[Any]) -> list[str]:
    jumps = np.flatnonzero(np.diff(index) != 1)
    if not 0 < len(jumps) < len(index) / 10:
        return []
    return [
        f"its index goes from {index[jumps[0]]:g} to {index[jumps[0] + 1]:g}, so rows are lost or doubled"
    ]


def named(table: Table, names: str) -> list[int]:
    """Columns by number or by header, whatever its case and spacing, with or without its unit.

    A Keysight scope heads its channels 1, 2 and so on. There "CH2" is a header, and "column2" a place.
    """
    headers = [[_letters(cell) for cell in cells] for cells in table.headers]

    def find(name: str) -> int:
        wanted = _letters(name)
        whole = [wanted in cells for cells in headers]
        numbered = [wanted in (str(position), f"column{position}") for position in table.positions]
        if wanted.isdigit() and any(numbered) and any(whole) and not whole[numbered.index(True)]:
            raise InputError(
                f"{wanted} may be a column's place or its header; there are: {_list(table)}. Write "
                f"CH{wanted} for the one that is headed {wanted}, or column{wanted} for the one in that place"
            )
        channel = [wanted.startswith("ch") and wanted[2:] in filter(str.isdigit, cells) for cells in headers]
        start = re.compile(re.escape(wanted) + r"(?!\d)" * wanted[-1:].isdigit())  # CH1 is not CH10.
        begun = [any(map(start.match, cells)) for cells in headers]
        for matches in (*[numbered] * wanted.isdigit(), whole, channel, begun, numbered):
            if sum(matches) == 1:
                return matches.index(True)
        raise InputError(f"no one column of numbers is called {name!r}; there are: {_list(table)}")

    return [find(name) for name in names.split(",")]


def _letters(text: str) -> str:
    """Without what people leave out when they type a name. A decimal point stays, or 1.5 would be 15."""
    return re.sub(r"(?!(?<=\d)\.\d)\W", "", text.casefold())


def _list(table: Table, columns: list[int] | None = None) -> str:
    labels = [
        f"{table.positions[column]} ({' '.join(table.headers[column])!r:.40})".removesuffix(" ('')")
        for column in columns or range(len(table.positions))
    ]
    return ", ".join(labels[:12]) + (", ..." if len(labels) > 12 else "")
