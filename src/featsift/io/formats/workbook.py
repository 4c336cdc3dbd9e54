"""Excel workbooks, read a row at a time."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from typing import IO, Any

from featsift.errors import InputError, listed, option
from featsift.io.formats.delimited import read_delimited
from featsift.io.formats.source import Lines, Options, Source
from featsift.io.names import locate_one

# The first rows give the table's width. A sheet's declared size also counts cells that are empty.
_ROWS_FOR_WIDTH = 1_000
_CELLS_FOR_A_FIRST_LOOK = 100_000


def read_xlsx(stream: IO[bytes], options: Options) -> Source:
    from openpyxl import load_workbook

    stray_rows: list[int] = []
    with (
        warnings.catch_warnings(action="ignore"),
        closing(load_workbook(stream, read_only=True, data_only=True, keep_links=False)) as book,
    ):
        sheets = book.worksheets
        if options.worksheet:
            sheets = [sheets[locate_one(options.worksheet, [s.title for s in sheets], "worksheet")]]
        sheet = _main_sheet(sheets, share=0 if options.all_labels else 0.25)
        # As text, the sheet gets the same search for its header as any other table.
        source = read_delimited(_lines(sheet, options.decimal or ".", stray_rows), options, "\t")
    if stray_rows:
        source.notes.append(f"Left out cells right of the table in row {listed(stray_rows)}.")
    if len(sheets) > 1:
        source.notes.append(f"Read the sheet {sheet.title!r}; {option('worksheet')} picks another.")
    return source


def _main_sheet(sheets: list[Any], share: float) -> Any:
    """A sheet far smaller than another holds notes, or the samples that go with the matrix."""
    for most in _CELLS_FOR_A_FIRST_LOOK, None:
        if len(sheets) > 1:
            filled = (
                (cell for row in _rows(sheet) for cell in row if cell != "") for sheet in sheets
            )
            sizes = [sum(1 for _ in islice(cells, most)) for cells in filled]
            sheets = [
                s for s, size in zip(sheets, sizes, strict=True) if size >= share * max(sizes)
            ]
    if len(sheets) > 1:
        raise InputError(
            f"It has the sheets {listed(sheet.title for sheet in sheets)}. Choose with "
            f"{option('worksheet')} for the data or {option('samples_worksheet')} for the sample "
            "sheet; annotations need a file of their own."
        )
    return sheets[0]


def _rows(sheet: Any) -> Iterator[list[Any]]:
    """Each row up to its last filled cell."""
    sheet.reset_dimensions()
    for cells in sheet.iter_rows(values_only=True):
        row = ["" if cell is None else cell for cell in cells]
        while row and row[-1] == "":
            row.pop()
        yield row


def _lines(sheet: Any, decimal: str, stray_rows: list[int]) -> Lines:
    def write(cell: Any) -> str:
        if isinstance(cell, float):
            return str(cell).removesuffix(".0").replace(".", decimal)
        is_bare = isinstance(cell, int) or cell == ""
        return str(cell) if is_bare else '"' + str(cell).replace('"', '""') + '"'

    rows = _rows(sheet)
    opening = list(islice(rows, _ROWS_FOR_WIDTH))
    width = max(map(len, opening), default=0)
    for number, row in enumerate(chain(opening, rows), 1):
        if len(row) > width:
            stray_rows.append(number)
        yield number, "\t".join(map(write, row[:width] + [""] * (width - len(row))))
