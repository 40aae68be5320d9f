"""Finding the numbers in a text table, among its titles, headers and decimal commas."""

import csv
import json
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import check_size
from spc.errors import InputError

Decimal = Literal["point", "comma"]

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 400, 1 << 16
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE | re.ASCII)
_GROUPED = re.compile(r"[-+]?\d{1,3}([., '])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_GROUPING_SPACE = re.compile(r"[\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}](?<=\d.)(?=\d{3}(?!\d))")
_SUMMARY = re.compile(r"\W*(total|sum|mean|average|avg|median|min|max|std\w*)\W*", re.IGNORECASE)
_STARTS_WITH_NUMBER = re.compile(r'[\s"]*[-+.\d]')
_NO_VALUE = re.compile(
    r"#?n/?a|null|none|\(empty\)|#[a-z/0]+[!?]|[<>]\s*[-+.\d][-+.,\de]*|[-+]?("
    r"o\.?l\.?|ov\w?ld|ov\w?fl?w?|(over|under)[ _-]?(load|flow|range)?|out of range|sat(urated)?|clip(ped)?"
    r"|err(or)?|time[ _-]?out|invalid|missing)( ?\w?[va](dc|ac))?",
    re.IGNORECASE,
)
"""What meters and spreadsheets write in the place of a reading, and which is therefore no header."""
_PRINTED_SCALAR = re.compile(r"np\.\w+\(([^()\n]*)\)")
_PREFIXED_UNIT = re.compile(r"\d[\s,;]*([pnuμmk]?)([VAW])\b")
_ELISION = re.compile(r"[\d.\])],?\s+\.\.\.,?\s+[-+\[\d]")
_SWAPPED_MARKS = str.maketrans(",.", ".,")


@dataclass(frozen=True)
class Table:
    """The columns that hold numbers: their `values`, their `positions` from 1, and their header cells."""

    values: NDArray[np.float64]
    positions: list[int]
    headers: list[list[str]]
    notes: list[str]


@dataclass(frozen=True)
class _Dialect:
    separator: str | None
    decimal: Decimal = "point"

    def cells(self, line: str) -> list[str]:
        spaced = " ".join(line.split()) if self.separator is None else line
        cells = next(csv.reader([spaced], delimiter=self.separator or " ", skipinitialspace=True))
        return [cell.strip() for cell in cells]

    def with_points(self, text: str) -> str:
        """Swapped, not replaced, so that a point among decimal commas is never read as a decimal mark."""
        return text.translate(_SWAPPED_MARKS) if self.decimal == "comma" else text

    def is_number(self, cell: str) -> bool:
        return bool(_NUMBER.fullmatch(self.with_points(cell)))

    def is_meant_as_number(self, cell: str) -> bool:
        """One with thousands separators is refused by its line, and not passed over as text."""
        grouped = _GROUPED.fullmatch(cell)
        # Where commas and spaces vie to part the columns, neither is taken to group digits.
        rival = {None: ",", ",": " "}.get(self.separator)
        return self.is_number(cell) or bool(grouped and (grouped[1] == "'" or not (rival and rival in cell)))


def read_table(path: Path, decimal: Decimal | None = None, pairs: bool = False, masks: bool = False) -> Table:
    """Read the one table in a file. With `pairs`, lines such as 100,200 are known to be two columns.

    With `masks`, a first or last row that has one spoilt cell is refused, and not skipped as a title.
    """
    return table_of(_text(path), decimal, pairs, masks)


def table_of(
    text: str, decimal: Decimal | None, pairs: bool, masks: bool, separator: str | None = None
) -> Table:
    every_line = _lines(text)
    lines = list(filter(None, every_line))
    if not lines:
        raise InputError("it is empty")
    sample = _sample(lines)
    dialect = _dialect([line[:_SAMPLE_CHARACTERS] for line in sample], decimal, pairs, separator)
    if len(lines) == 1 and len(lines[0]) > _SAMPLE_CHARACTERS and '"' not in lines[0]:
        # Columns are examined one by one and rows are not, so a long row is read as a column.
        lines = every_line = lines[0].split(dialect.separator)
        sample = _sample(lines)
    width, numeric = _columns(sample, dialect)

    usual = set(filter(dialect.is_number, dialect.cells(sample[len(sample) // 2])))

    def is_data(line: str) -> bool:
        cells = dialect.cells(line)
        if masks and width > 2 * len(usual) and sum(cell in usual for cell in cells) >= width - 1:
            return True
        if len(cells) <= numeric[-1] or _SUMMARY.fullmatch(cells[0]):
            return False
        return all(
            dialect.is_meant_as_number(cells[column]) or _NO_VALUE.fullmatch(cells[column])
            for column in numeric
        )

    first = next((index for index in range(len(lines)) if is_data(lines[index])), 0)
    stop = next((index for index in range(len(lines), first, -1) if is_data(lines[index - 1])), len(lines))
    # A spoilt first or last row is no header or footer. Skipping it would drop a reading, or shift them all.
    while first and _goes_on(lines[first - 1 : first + 3], dialect, numeric, 1):
        first -= 1
    if first > 1 and _is_spoilt_row(lines[first - 1], lines[first - 2], dialect, width):
        first -= 1
    while stop < len(lines) and _goes_on(lines[max(stop - 3, 0) : stop + 1][::-1], dialect, numeric, -1):
        stop += 1
    body = lines[first:stop]
    try:
        values = _parse(body, dialect, width, numeric)
    except InputError:
        raise
    except ValueError:
        line_numbers = [number for number, line in enumerate(every_line, 1) if line]
        raise InputError(_first_fault(body, line_numbers[first:stop], dialect, width, numeric)) from None
    if decimal is None:
        _refuse_possible_thousands(body, dialect, values, numeric)
    headers = _headers(lines[max(first - 3, 0) : first], dialect, width, numeric)
    notes = [f"the numbers start after {lines[first - 1][:60]!r}"] if first else []
    notes += [f"the numbers end before {lines[stop][:60]!r}"] if stop < len(lines) else []
    return Table(values, [column + 1 for column in numeric], headers, notes)


def _text(path: Path) -> str:
    check_size("Reading it as text", 8 * path.stat().st_size, "Save large arrays as NPY.")
    content = path.read_bytes()
    # Only titles can hold letters outside ASCII, so one that does not decode costs no number.
    text = content.decode(json.detect_encoding(content), "replace")
    text = text if text.isascii() else unicodedata.normalize("NFKC", _GROUPING_SPACE.sub("'", text))
    if "\0" in text:
        raise InputError(
            "it is not text. Save a spreadsheet as XLSX or CSV; give other files their usual suffix"
        )
    if "..." in text and _ELISION.search(text):
        raise InputError(
            "it is a printed array, whose middle was left out as '...'. Those numbers are not in the file: "
            "save the array with numpy.save or numpy.savetxt"
        )
    return text


def _lines(text: str) -> list[str]:
    """Every line, without trailing separators; comments and rows of empty cells become empty."""
    text = _PRINTED_SCALAR.sub(r"\1", text).replace("\N{MINUS SIGN}", "-").replace("[", "").replace("]", "")
    text = text.replace("\N{INFINITY}", "inf")  # As a PicoScope writes a sample that is out of range.
    lines = list(map(str.rstrip, text.splitlines(), repeat(" \t,;")))
    if any(mark in text for mark in '#%"'):
        lines = ["(empty)" if line == '""' else line for line in lines]  # As pandas writes a lone NaN.
        return ["" if _says_nothing(line) else line for line in lines]
    return lines


def _sample(lines: list[str]) -> list[str]:
    """Lines from all over the file: fewer where they are long, but enough to outvote a header."""
    step = max(len(lines) // _SAMPLE_LINES, sum(map(len, lines)) // _SAMPLE_CHARACTERS)
    return lines[:: max(min(step, len(lines) // 4), 1)]


def _says_nothing(line: str) -> bool:
    return not line.strip(' \t,;"') or (line[0] in "#%" and not _NO_VALUE.match(line))


def _dialect(sample: list[str], decimal: Decimal | None, pairs: bool, separator: str | None) -> _Dialect:
    """The separator and decimal mark under which the most digits are part of a number."""
    untitled = [line for line in sample if _STARTS_WITH_NUMBER.match(line)]
    rows = untitled if 2 * len(untitled) >= len(sample) else sample
    marks: tuple[Decimal, ...] = (decimal,) if decimal else ("point", "comma")
    used = [each for each in ";\t," if any(each in line for line in rows)]
    separators = [separator] if separator else [*used, None]

    def digits(dialect: _Dialect) -> float:
        """Of two dialects that find the same digits, the one that needs no thousands separators leads."""
        numbers = [cell for line in rows for cell in dialect.cells(line) if dialect.is_meant_as_number(cell)]
        return sum(map(str.isdigit, "".join(numbers))) - 0.1 * sum(
            not dialect.is_number(each) for each in numbers
        )

    # Of equals the first wins, and with decimal commas a comma parts cells only where they are quoted.
    dialects = [_Dialect(each, mark) for mark in marks for each in separators]
    dialects.sort(key=lambda dialect: dialect.separator == "," and dialect.decimal == "comma")
    scores = {dialect: digits(dialect) for dialect in dialects}
    columns, decimals = _Dialect(","), _Dialect(None, "comma")
    if min(scores.get(columns, 0), scores.get(decimals, 0)) > 0.9 * max(scores.values()):
        return columns if _commas_part_columns(sample, pairs) else decimals
    return max(dialects, key=scores.__getitem__)


def _commas_part_columns(sample: list[str], pairs: bool) -> bool:
    """Whether a line such as 25,47 holds two whole numbers or one with a decimal comma."""
    rows = [line.split(",") for line in sample if re.fullmatch(r"\s*[-+]?\d+(,.*)?", line)]
    if any(len(row) == 1 or re.match(r"0\d|\d+[eE]", row[1]) for row in rows):
        return False
    has_header = any(line.count(",") == 1 and not _STARTS_WITH_NUMBER.match(line) for line in sample)
    has_index = len(rows) > 2 and (np.diff([float(row[0]) for row in rows]) > 0).all()
    if pairs or has_header or has_index or not rows or not all(row[1].isdigit() for row in rows):
        return True
    raise InputError(
        f"{','.join(rows[0])!r} may be one number or two columns. Say which with --decimal comma or "
        "--decimal point"
    )


def _columns(sample: list[str], dialect: _Dialect) -> tuple[int, list[int]]:
    """How many cells a row of data has, and which of them hold numbers."""
    rows = [[dialect.is_meant_as_number(cell) for cell in dialect.cells(line)] for line in reversed(sample)]
    if not (rows := [row for row in rows if any(row)]):
        raise InputError(f"it has no plain numbers; one line reads {sample[-1][:60]!r}")
    width = Counter(map(len, rows)).most_common(1)[0][0]
    shares = np.mean([row for row in rows if len(row) == width], axis=0)
    return width, np.flatnonzero(shares >= shares.max() / 4).tolist()


def _goes_on(lines: list[str], dialect: _Dialect, numeric: list[int], direction: int) -> bool:
    """Whether the first of four lines carries on the others' index, clock or time stamps."""
    labels = [dialect.cells(line)[0] for line in lines]
    if len(lines) < 4:
        return False
    if numeric[0]:
        forms = {re.sub(r"\d+", "0", label) for label in labels}
        if len(forms) == 1 and "0" in forms.pop():
            return True
    cells = [cell for line in lines for cell in dialect.cells(line)[numeric[0] : numeric[0] + 1]]
    if len(cells) < 4 or not all(map(dialect.is_number, cells)):
        return False
    step, *others = direction * np.diff([float(dialect.with_points(cell)) for cell in cells])
    return bool(0 < min(others) / 2 <= step <= 2 * max(others) < 6 * min(others))


def _is_spoilt_row(line: str, above: str, dialect: _Dialect, width: int) -> bool:
    """Whether a line under a header begins with a number, or is a pair that lacks only its first."""
    cells, names = dialect.cells(line), dialect.cells(above)
    is_headed = len(names) == width > 1 and not any(map(dialect.is_number, names))
    return is_headed and len(cells) <= width and dialect.is_number(cells[0] or cells[-1] * (width == 2))


def _headers(above: list[str], dialect: _Dialect, width: int, numeric: list[int]) -> list[list[str]]:
    """A header may be wider than its rows: for empty last columns, or a Rigol scope's time base."""
    rows = list(map(dialect.cells, above))
    wider = [cells for cells in rows if len(cells) > width and dialect.separator]
    rows = [cells for cells in rows if len(cells) == width] or wider
    return [[cells[column] for cells in rows if cells[column]] for column in numeric]


def _parse(body: list[str], dialect: _Dialect, width: int, numeric: list[int]) -> NDArray[np.float64]:
    words: dict[int | str, Any] = dict.fromkeys(set(range(width)) - set(numeric), len)
    if words:
        _refuse_changing_units("\n".join(body))
    if dialect.decimal == "comma":
        body = dialect.with_points("\n".join(body)).split("\n")
    delimiter = dialect.separator and dialect.with_points(dialect.separator)
    values = np.loadtxt(
        body, delimiter=delimiter, quotechar='"', comments=None, converters=words or None, ndmin=2
    )
    if values.shape != (len(body), width):
        raise ValueError
    return values[:, numeric] if words else values


def _first_fault(body: list[str], lines: list[int], dialect: _Dialect, width: int, numeric: list[int]) -> str:
    for number, line in zip(lines, body, strict=True):
        cells = dialect.cells(line)
        if len(cells) != width:
            return f"line {number} ({line[:60]!r}) has {len(cells)} cell(s), where other rows have {width}"
        for column in numeric:
            if not dialect.is_number(cells[column]):
                return (
                    f"line {number}, column {column + 1} holds {cells[column][:40]!r}, which is not a plain "
                    f"number with a decimal {dialect.decimal} and no unit or thousands separator"
                )
    return "its quotation marks do not pair up"


def _refuse_possible_thousands(
    body: list[str], dialect: _Dialect, values: NDArray[np.float64], numeric: list[int]
) -> None:
    """1,234 is ambiguous unless another number settles it, and so is 1.234 in a column with 987."""
    if dialect == _Dialect(";", "comma"):
        return
    text = "\n".join(body)
    if dialect.decimal == "point":
        whole = values == values.round()
        mixed = np.flatnonzero(whole.any(axis=0) & ~whole.all(axis=0))[:_SAMPLE_LINES]
        if all("." in dialect.cells(body[whole[:, each].argmax()])[numeric[each]] for each in mixed):
            return
    elif dialect.separator == ",":
        text = " ".join(text.split('"')[1::2])
    text = dialect.with_points(text)
    marked = re.search(r"\d+\.\d+", text)
    if marked and not re.search(r"\.(?!\d{3}(?![\deE]))|(?<!\d)0?\.|\d{4}\.", text):
        raise InputError(
            f"the {dialect.decimal} in {dialect.with_points(marked[0])!r} may mark decimals or thousands. "
            f"For decimals add --decimal {dialect.decimal}; otherwise save the numbers without separators"
        )


def _refuse_changing_units(text: str) -> None:
    """An auto-ranging meter writes 950 mV and then 1.02 V, which would be read as 950 and 1.02."""
    units = sorted(set(_PREFIXED_UNIT.findall(text)))
    if len(units) > len({base for _, base in units}):
        raise InputError(f"its units change ({', '.join(map(''.join, units))}). Convert all to one unit")
