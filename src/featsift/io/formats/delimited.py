"""Find the table in delimited text: its separator, header and decimal mark."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

import numpy as np

from featsift.data.limits import check_size
from featsift.errors import InputError, listed, option
from featsift.io.formats.body import COMMENT, read_body, split_record
from featsift.io.formats.cells import clean, find_decimal, is_missing_number, to_number
from featsift.io.formats.source import Lines, Options, Source
from featsift.io.names import is_id_name, numbered
from featsift.runtime.text import fold

_QUOTED = re.compile(r'"[^"]*"')
_CONTENT = re.compile(r'[^\s,;|"]')
_SUMMARY = re.compile(r"(?i)((grand )?totals?|sum|mean|average):?")
_PADDED_ID = re.compile(r"0\d+|\d{16,}")


def read_delimited(lines: Lines, options: Options, separator: str | None = None) -> Source:
    """Read the table in `lines`, skipping titles, comments and empty rows."""
    lines = (line for line in lines if _CONTENT.search(line[1]))
    probe = _first_lines(lines)
    separator = separator or _find_separator([text for _, text in probe])
    check_size((len(probe), max((text.count(separator) for _, text in probe), default=0)))
    records = dict(_records(probe, separator))
    rows = list(records.values())
    start = _find_header(rows)
    titles = [" ".join(row).strip() for row in rows[:start] if not row[0].startswith(COMMENT)]
    header = numbered(len(rows[start])) if options.no_header else rows[start]
    start += not options.no_header
    rows = [row for row in rows[start:] if len(row) >= len(header) or row[0][:1] not in COMMENT]
    if not rows:
        raise InputError("It has a header but no rows.")
    # R leaves the column of row names out of the header. A trailing separator only looks so.
    if all(len(row) == len(header) + 1 for row in rows) and any(row[-1] for row in rows):
        header = ["", *header]
    while not header[-1] and all(len(row) < len(header) for row in rows):
        header.pop()
    decimal = _find_decimal(rows, separator, options)
    first_line = list(records)[start]
    body = chain((line for line in probe if line[0] >= first_line), lines)
    labels = _label_columns(header, rows, decimal, options)
    grid = read_body(body, header, separator, decimal, labels)
    filled = [j for j, name in enumerate(header) if name or any(grid.text(j))]
    notes = [f"Skipped above the header: {listed(titles)}."] if titles else []
    ids = grid.text(0)
    if len(ids) > 1 and _SUMMARY.fullmatch(ids[-1]) and ids[-1] not in ids[:-1]:
        notes.append(f"Left out the last row, {ids[-1]!r}, as a summary of the others.")
        grid = grid.take(range(len(grid) - 1))
    return Source(grid.take(columns=filled), notes=notes)


def _first_lines(lines: Lines) -> list[tuple[int, str]]:
    """Take enough lines to see the layout: many short ones, or a few long ones."""
    probe = []
    size = 0
    for line in lines:
        probe.append(line)
        size += 0 if line[1].startswith(COMMENT) else min(len(line[1]), 25_000)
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
    separated = sum(best in line for line in bare)
    return " " if separated < len(bare) / 2 < agreement(" ") else best


def _records(probe: list[tuple[int, str]], separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = iter(probe)
    for number, line in lines:
        # The probe may end inside a quoted cell, so an open quote is left to `read_body`.
        cells = split_record(number, line, chain(lines, [(number, '"')]), separator)
        yield number, [clean(cell) for cell in cells]


def _find_header(rows: list[list[str]]) -> int:
    """Return the first row that is filled as a header would be."""
    filled = np.array([len(row) - row.count("") for row in rows])
    plain = [not row[0].startswith(COMMENT) for row in rows]
    width = np.quantile(filled[plain], 0.75, method="higher") if any(plain) else math.inf
    for i, row in enumerate(rows):
        # The cell above the row names may be empty, and a header may itself start with "#".
        if filled[i] + (not row[0]) > width / 2 and (plain[i] or filled[i] == width):
            return i
    raise InputError("There is no table in it.")


def _find_decimal(rows: list[list[str]], separator: str, options: Options) -> str | None:
    cells = [cell for row in rows for cell in row[:2000]]
    found = find_decimal(cells)
    # The option is about the data. A sheet may come from elsewhere, so its own numbers go first.
    found = (found or options.decimal) if options.all_labels else (options.decimal or found)
    if found or separator != ";":
        return found
    # Semicolons come with decimal commas, so here it is 1.234 that is in doubt, not 1,234.
    marked = [cell for cell in cells if not math.isnan(to_number(cell)) and not cell.isdigit()]
    if any("," in cell for cell in marked):
        return ","
    if doubtful := [cell for cell in marked if "." in cell]:
        raise InputError(
            f"The point in {doubtful[0]!r} may mark decimals or thousands. Pass "
            f"{option('decimal', '.')} for the first or {option('decimal', ',')} for the second."
        )
    return None


def _label_columns(
    header: list[str], rows: list[list[str]], decimal: str | None, options: Options
) -> list[int]:
    """Return the columns to keep as they are spelled: the first, named ones, text and ids."""

    def is_label(cell: str) -> bool:
        word = math.isnan(to_number(cell, decimal)) and not is_missing_number(cell)
        return word or _PADDED_ID.fullmatch(cell) is not None

    # The last row seen is the judge, since a table of genes may open with rows of labels.
    last = rows[-1] + [""] * (len(header) - len(rows[-1]))
    return [
        j
        for j, name in enumerate(header)
        if j == 0
        or options.all_labels
        or fold(name) in options.label_names
        or is_id_name(name)
        or is_label(last[j])
    ]
