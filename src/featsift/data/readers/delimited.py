"""Find the table in delimited text: its separator, header and decimal mark."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from featsift.data.readers.body import Lines, read_body, split_record
from featsift.data.readers.cells import clean, find_decimal, is_missing_number, to_number
from featsift.data.readers.grid import Options, Source
from featsift.data.readers.names import fold, listing, numbered
from featsift.errors import InputError

_QUOTED = re.compile(r'"[^"]*"')
_CONTENT = re.compile(r'[^\s,;|"]')
_PADDED_ID = re.compile(r"0\d+|\d{16,}")


def read_delimited(lines: Lines, options: Options, separator: str | None = None) -> Source:
    """Read the table in `lines`, skipping titles, comments and empty rows."""
    lines = (line for line in lines if _CONTENT.search(line[1]))
    probe = _first_lines(lines)
    if not probe:
        raise InputError("There is no table in it.")
    separator = separator or _find_separator([text for _, text in probe])
    records = list(_records(probe, separator))
    start = _find_header([cells for _, cells in records])
    header = records[start][1]
    skipped = [separator.join(filter(None, cells)) for _, cells in records[:start]]
    if options.no_header:
        header = numbered(len(header))
    else:
        start += 1
    if start == len(records):
        raise InputError("It has a header but no rows.")
    rows = [cells for _, cells in records[start:]]
    # R leaves the column of row names out of the header. A trailing separator only looks so.
    if all(len(row) == len(header) + 1 for row in rows) and any(row[-1] for row in rows):
        header = ["", *header]
    while len(header) > 1 and not header[-1] and any(len(row) < len(header) for row in rows):
        header.pop()
    decimal = options.decimal or _find_decimal(rows, separator)
    body = chain((line for line in probe if line[0] >= records[start][0]), lines)
    grid = read_body(
        body, header, separator, decimal, _label_columns(header, rows, decimal, options)
    )
    if "" in header:
        filled = [j for j, name in enumerate(header) if name or any(grid.text(j))]
        grid = grid.take(columns=filled)
    titles = [line for line in skipped if not line.startswith(("#", "sep="))]
    return Source(grid, notes=[f"Skipped above the header: {listing(titles)}."] if titles else [])


def _first_lines(lines: Lines) -> list[tuple[int, str]]:
    """Take enough lines to see the layout: many short ones, or a few long ones."""
    probe: list[tuple[int, str]] = []
    size = 0
    for line in lines:
        probe.append(line)
        size += 0 if line[1].startswith("#") else min(len(line[1]), 25_000)
        if size >= 100_000:
            break
    return probe


def _find_separator(lines: list[str]) -> str:
    """Pick the separator that gives the most lines the same number of cells."""
    bare = [_QUOTED.sub("", line) for line in lines if not line.startswith("#")]

    def agreement(separator: str) -> int:
        counts = Counter(line.count(separator) for line in bare if separator in line)
        return max(counts.values(), default=0)

    # Ties go to the earlier one, since decimal commas can agree as well as semicolons do.
    best = max("\t;,|", key=agreement)
    return " " if agreement(" ") > 2 * agreement(best) else best


def _records(probe: list[tuple[int, str]], separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = iter(probe)
    for number, line in lines:
        # The probe may end inside a quoted cell, so an open quote is left for `read_body`.
        cells = split_record(number, line, chain(lines, [(number, '"')]), separator)
        yield number, [clean(cell) for cell in cells]


def _find_header(rows: list[list[str]]) -> int:
    """Return the first row that is no comment and is filled as a header would be."""
    filled = [sum(map(bool, row)) for row in rows]
    width = sorted(filled)[len(rows) * 3 // 4]
    for i, row in enumerate(rows):
        comment = row[0].startswith("#") and (filled[i] < width or rows[i + 1 : i + 2] == [])
        if not comment and (
            filled[i] > width / 2 or (filled[i] == 1 < len(row) and not row[0] and width == 2)
        ):
            return i
    return 0


def _find_decimal(rows: list[list[str]], separator: str) -> str | None:
    cells = [cell for row in rows for cell in row[:2000]]
    found = find_decimal(cells)
    if found is None and separator == ";" and not any(_has_point(cell) for cell in cells):
        return ","
    return found


def _has_point(cell: str) -> bool:
    return "." in cell and not math.isnan(to_number(cell))


def _label_columns(
    header: list[str], rows: list[list[str]], decimal: str | None, options: Options
) -> list[int]:
    """Return the columns to keep as they are spelled: the first, named ones, text and ids."""

    def is_label(cell: str) -> bool:
        if _PADDED_ID.fullmatch(cell):
            return True
        return math.isnan(to_number(cell, decimal)) and not is_missing_number(cell)

    # Judged by the last rows seen, since a table of genes in rows may open with rows of labels.
    last = [row for row in rows[-2:] if len(row) >= len(header)]
    return [
        j
        for j, name in enumerate(header)
        if j == 0
        or options.all_labels
        or fold(name) in options.label_names
        or any(is_label(row[j]) for row in last)
    ]
