"""Find the table in delimited text: its separator, header and decimal mark."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import chain

import numpy as np

from featsift.data.limits import check_size
from featsift.errors import InputError, listed, option
from featsift.io import conventions
from featsift.io.formats.body import COMMENT, read_body, split_record
from featsift.io.formats.cells import clean, find_decimal, is_missing_number, to_number
from featsift.io.formats.grid import Grid
from featsift.io.formats.source import Lines, Options, Source
from featsift.io.names import is_id_name, numbered
from featsift.runtime.text import fold

_QUOTED = re.compile(r'"[^"]*"')
_CONTENT = re.compile(r'(?!#q2:)[\s,;|"]*+.')  # QIIME's line of types is none.
_SUMMARY = re.compile(r"(?i)((grand )?totals?|sum|mean|average):?")
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_ESCAPED = re.compile(r'"(?:\\"|[^"])*+"')
_FEATURE_COUNTS = ["Geneid", "Chr", "Start", "End", "Strand", "Length"]


def read_delimited(lines: Lines, options: Options, separator: str | None = None) -> Source:
    """Read the table in `lines`, skipping titles, comments and empty rows."""
    lines = (
        (number, _with_doubled_quotes(line) if "\\" in line else line)
        for number, line in lines
        if _CONTENT.match(line)
    )
    probe = _first_lines(lines)
    separator = separator or _find_separator([text for _, text in probe])
    check_size((len(probe), max((text.count(separator) for _, text in probe), default=0)))
    records = dict(_records(probe, separator))
    rows = list(records.values())
    header, start, notes = find_header(rows, options)
    rows = [row for row in rows[start:] if len(row) >= len(header) or row[0][:1] not in COMMENT]
    if not rows:
        raise InputError("It has a header but no rows.")
    body = probe[bisect_left(probe, (list(records)[start], "")) :]
    if _has_row_names(header, rows, is_quoted=body[0][1].startswith('"')):
        header = ["", *header]
    while not header[-1] and all(len(row) < len(header) for row in rows):
        header.pop()
    decimal = settle_decimal([c for row in rows for c in enumerate(row[:2000])], separator, options)
    labels = _label_columns(header, rows, decimal, options)
    grid = read_body(chain(body, lines), header, separator, decimal, labels, options.label_names)
    source = tidy(grid, notes)
    source.layout.separator, source.layout.decimal = separator, decimal
    return source


def tidy(grid: Grid, notes: list[str]) -> Source:
    """Leave out empty columns, and a last row that sums up the others."""
    filled = [j for j, name in enumerate(grid.header) if name or any(grid.text(j))]
    grid = grid.take(columns=filled)
    *ids, last = grid.text(0)
    if ids and _SUMMARY.fullmatch(last) and last not in ids:
        notes.append(f"Left out the last row, {last!r}, as a summary of the others.")
        grid = grid.take(range(len(ids)))
    return Source(grid, "rows" if grid.header[:6] == _FEATURE_COUNTS else None, notes=notes)


def _with_doubled_quotes(line: str) -> str:
    """R puts a backslash before a quote inside a cell. After a folder's name, one ends the cell."""
    return line if '"' in _ESCAPED.sub("", line) else line.replace('\\"', '""')


def _has_row_names(header: list[str], rows: list[list[str]], is_quoted: bool) -> bool:
    """R leaves row names out of the header. A separator at the end of each row only looks so."""
    if any(len(row) != len(header) + 1 for row in rows):
        return False
    if any(row[-1] for row in rows):
        return True
    first, second = ({row[j] for row in rows} for j in (0, 1))
    if len(first) < len(rows) or any(to_number(c.replace(",", ".")) % 1 > 0 for c in first):
        return False
    may_be_numbered = all(map(str.isdigit, first)) and len(second) == len(rows)
    if is_id_name(header[0]) or conventions.LONG_FEATURE.fullmatch(header[0]):
        return may_be_numbered and is_quoted and math.isnan(to_number(rows[0][1]))
    if is_quoted or len({re.sub(r"\d+", "0", name) for name in header[:2]}) == 1:
        return True
    raise InputError(
        f"Each row has one cell more than the header, so {header[0]!r} may stand over "
        f"{rows[0][0]!r} or {rows[0][1]!r}. Add a separator to the header's end or start."
    )


def _first_lines(lines: Lines) -> list[tuple[int, str]]:
    """Take enough lines to see the layout: many short ones, or a few long ones."""
    probe = []
    size = 0
    for line in lines:
        probe.append(line)
        size += min(len(line[1]) // (100 if line[1].startswith(COMMENT) else 1), 25_000)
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
        yield number, [cell if cell.isdigit() else clean(cell) for cell in cells]


def find_header(rows: list[list[str]], options: Options) -> tuple[list[str], int, list[str]]:
    """The names in the first row that is filled as a header would be, the next row, and notes."""
    filled = np.array([len(row) - row.count("") for row in rows])
    plain = [not row[0].startswith(COMMENT) for row in rows]
    width = np.quantile(filled[plain], 0.75, method="higher") if any(plain) else math.inf
    # The cell above the row names may be empty, and a header may itself start with "#".
    full = [i for i, row in enumerate(rows) if filled[i] + (not row[0]) > width / 2]
    if not (full := [i for i in full if plain[i] or filled[i] == width]):
        raise InputError("There is no table in it.")
    start, below = full[0], [i for i in full[1:] if plain[i]]
    # A comment, or headings for groups of columns, may stand above the names.
    has_gaps = "" in rows[start][1:] and any(len(rows[i]) == len(rows[start]) for i in below[:1])
    if (has_gaps or not plain[start]) and _are_names([rows[i] for i in below]):
        start = below[0]
    titles = [" ".join(rows[i]).strip() for i in range(start) if plain[i]]
    notes = [f"Skipped above the header: {listed(titles)}."] if titles else []
    header, had_none = rows[start], options.layout.n_unnamed_columns == len(rows[start])
    if options.no_header or (had_none and set(header).isdisjoint(options.expected_features)):
        return numbered(len(header)), start, notes
    if start + 1 == len(rows):
        raise InputError("It has a header but no rows.")
    return header, start + 1, notes


def _are_names(rows: list[list[str]]) -> bool:
    """Whether the first row stands apart: words that never recur, above numbers or levels."""
    columns = list(zip(*rows, strict=False))
    are_apart = all(_is_word(first) and first not in rest for first, *rest in columns)
    return are_apart and any(len(set(filter(_is_word, c))) < len(c) for c in columns)


def _is_word(cell: str, decimal: str | None = ".") -> bool:
    return math.isnan(to_number(cell, decimal)) and not is_missing_number(cell)


def settle_decimal(cells: list[tuple[int, str]], separator: str, options: Options) -> str | None:
    """The decimal mark of these cells, each of which comes with its column."""
    cells = [(j, cell) for j, cell in cells if "." in cell or "," in cell]
    found = find_decimal(cell for _, cell in cells)
    # The option is about the data. A sheet may come from elsewhere, so its own numbers go first.
    given = options.decimal if not (found and options.all_labels) else None
    if given or found == "." or (found and separator == ";"):
        return given or found
    if options.layout.separator == separator and (
        found or separator != ";" or options.layout.decimal
    ):
        return found or options.layout.decimal
    numbers = [(j, cell) for j, cell in cells if not math.isnan(to_number(cell, ","))]
    commas = {j for j, cell in numbers if "," in cell}
    points = {j: cell for j, cell in numbers if j not in commas}
    # Semicolons come with decimal commas, so with them 1.234 is in doubt, and not 1,234.
    if separator == ";" and commas:
        return ","
    # One column such as "1,2" does not turn the points of others into thousands.
    if (found or separator == ";") and len(points) >= max(len(commas), 1):
        raise InputError(
            f"The point in {points.popitem()[1]!r} may mark decimals or thousands. Pass "
            f"{option('decimal', '.')} for the first or {option('decimal', ',')} for the second."
        )
    return found


def _label_columns(
    header: list[str], rows: list[list[str]], decimal: str | None, options: Options
) -> list[int]:
    """Return the columns to keep as they are spelled: the first, named ones, text and ids."""
    # The last row seen is the judge, since a table of genes may open with rows of labels.
    last = rows[-1] + [""] * (len(header) - len(rows[-1]))
    return [
        j
        for j, name in enumerate(header)
        if j == 0
        or options.all_labels
        or fold(name) in options.label_names
        or is_id_name(name)
        or (not _PLAIN_NUMBER.fullmatch(last[j]) and _is_word(last[j], decimal))
        or conventions.PADDED_ID.fullmatch(last[j])
    ]
