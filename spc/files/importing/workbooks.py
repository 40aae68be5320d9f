"""A sheet of an Excel workbook as a table."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any

from spc._support.limits import check_size
from spc.errors import InputError
from spc.files.importing.tables import Decimal, Table, table_of

SUFFIXES = (".xlsx", ".xlsm")
_NUMBER = re.compile(r"(?:^|\t)[-+]?[.,]?\d[-+\d.,eE]*(?=[\t\r])", re.MULTILINE)


def read_sheet(path: Path, name: str | None, decimal: Decimal | None, masks: bool) -> Table:
    """The sheet called `name`; left out, the only one that holds numbers."""
    from openpyxl import load_workbook

    with zipfile.ZipFile(path) as archive:
        check_size("Its sheets", 8 * sum(member.file_size for member in archive.infolist()))
    # The warnings are of styles and extensions, which hold no numbers.
    with (
        warnings.catch_warnings(action="ignore"),
        closing(load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        wanted = [
            each for each in book.worksheets if name is None or each.title.casefold() == name.casefold()
        ]
        texts = [text for sheet in wanted if _NUMBER.search(text := _text(sheet, decimal))]
        if wanted and not texts:
            raise InputError(
                "no cell holds a number. If they are formulas, save it from a spreadsheet program"
            )
        if len(texts) != 1:
            raise InputError(
                f"name a sheet, as FILE:SHEET! or FILE:SHEET!COLUMN. It has {', '.join(book.sheetnames)}"
            )
    # Only numbers that were saved as text can leave the decimal mark in doubt.
    commas = any("," in number for number in _NUMBER.findall(texts[0]))
    return table_of(texts[0], decimal or (None if commas else "point"), True, masks, "\t")


def _text(sheet: Any, decimal: Decimal | None) -> str:
    def written(cell: Any) -> str:
        if isinstance(cell, int | float):
            return repr(+cell).replace(".", "," if decimal == "comma" else ".")
        return "" if cell is None else " ".join(unicodedata.normalize("NFKC", str(cell)).split())

    sheet.reset_dimensions()  # Some programs declare a wrong size, which would cut the table short.
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(map(written, row) for row in sheet.iter_rows(values_only=True))
    return text.getvalue()
