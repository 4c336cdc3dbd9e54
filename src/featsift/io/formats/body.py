"""Turn the rows of a delimited table into a grid, a batch at a time.

pandas converts numbers quickly but pays for every column, which dominates on wide files. So
the longest run of numeric columns goes to it as one long column, and `csv` splits the rest.
"""

import csv
import io
import re
from collections.abc import Collection, Iterator
from functools import cache, partial
from itertools import chain, compress, islice
from operator import call
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featsift.data.limits import check_size
from featsift.errors import InputError
from featsift.io.formats.cells import MISSING, clean, to_number
from featsift.io.formats.grid import Grid, Spellings
from featsift.io.formats.source import Lines
from featsift.runtime.threads import thread_map

COMMENT = ("#", "!", "^")  # The last two mark GEO's metadata.

_Batch = tuple[list[str], list[str]]  # the cells outside the run, and each row's run
_Run = tuple[NDArray[np.float64], dict[int, str]]  # numbers, and words by position
_BATCH_CHARACTERS = 1_000_000
_BATCHES_PER_ROUND = 8
_MANY_ZEROS = re.compile("000000[1-9]")
_ESCAPE = "\x1f"  # stands for a separator inside a quoted cell of the run


def split_record(number: int, line: str, following: Lines, separator: str) -> list[str]:
    """Split one record, taking more lines from `following` while a quote is open."""

    def continuation() -> Iterator[str]:
        yield from ("\n" + text for _, text in following)
        raise csv.Error

    lines = chain([line.strip() if separator == " " else line], continuation())
    try:
        return next(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        raise InputError(f"Line {number} has a quote or a cell that never ends.") from None


def read_body(
    lines: Lines,
    header: list[str],
    separator: str,
    decimal: str | None,
    labels: list[int],
    label_rows: Collection[str],
) -> Grid:
    """Read the rows under `header`. The columns at `labels`, 0 first, keep their spelling.

    So do the rows whose first cell, in lower case, is among the `label_rows`.
    """
    width = len(header)
    bounds = [*labels, width]
    gap = np.diff(bounds).argmax()
    run = range(bounds[gap] + 1, bounds[gap + 1])
    edges = np.r_[: run.start, run.stop : width]
    spellings = Spellings(decimal)
    buffer = bytearray()  # grows in place, where joining the batches would double the memory

    def store(edge_cells: list[str], converted: _Run) -> None:
        block = np.empty((len(edge_cells) // len(edges), width))
        rows = len(buffer) // (8 * width) + np.arange(len(block))
        check_size((rows[-1] + 1, width))
        numbers, words = converted
        block[:, run.start : run.stop] = numbers.reshape(len(block), len(run))
        if words:
            row, column = np.divmod(list(words), len(run))
            spellings.read(list(words.values()), rows[row], run.start + column)
        places = rows.repeat(len(edges)), np.tile(edges, len(block))
        edge_numbers = spellings.read(list(map(cache(clean), edge_cells)), *places)
        block[:, edges] = np.reshape(edge_numbers, (len(block), -1))
        buffer.extend(block.data.cast("B"))

    def store_and_split(finished: list[tuple[list[str], _Run]]) -> list[_Batch]:
        for batch in finished:
            store(*batch)
        return list(islice(batches, _BATCHES_PER_ROUND))

    def convert(batch: _Batch) -> tuple[list[str], _Run]:
        numbers, words = _convert(batch[1], separator, decimal)
        for row, name in enumerate(map(str.casefold, batch[0][:: len(edges)] if run else ())):
            if name in label_rows:
                words.update(enumerate(map(clean, batch[1][row].split(separator)), row * len(run)))
        return batch[0], (numbers, words)

    # In each round, one thread does what must go in order while the others convert.
    batches = _batches(lines, width, run, separator)
    finished: list[Any] = []
    waiting = store_and_split([])
    while waiting or finished:
        steps: list[Any] = [partial(store_and_split, finished)]
        waiting, *finished = thread_map(call, steps + [partial(convert, one) for one in waiting])
    return spellings.to_grid(header, np.frombuffer(buffer).reshape(-1, width))


def _batches(lines: Lines, width: int, run: range, separator: str) -> Iterator[_Batch]:
    """Yield some rows' cells outside the run, and each row's run as one string."""
    edge_cells: list[str] = []
    runs: list[str] = []
    size = 0
    for number, line in lines:
        parts = _split_plain(line, width, run, separator)
        if parts is None:
            cells = split_record(number, line, lines, separator)
            if len(cells) < width or any(map(str.strip, cells[width:])):
                if line.startswith(COMMENT):
                    continue
                raise InputError(
                    f"Line {number} has {len(cells):,} cell(s) but the header has {width:,}. The "
                    "file may be cut off, or the line is a note or has a stray separator."
                )
            inside = (cell.replace(separator, _ESCAPE) for cell in cells[run.start : run.stop])
            parts = cells[: run.start] + cells[run.stop : width], separator.join(inside)
        edge_cells += parts[0]
        if run:
            runs.append(parts[1])
        size += len(line)
        if size > _BATCH_CHARACTERS:
            yield edge_cells, runs
            edge_cells, runs, size = [], [], 0
    if edge_cells:
        yield edge_cells, runs


def _split_plain(line: str, width: int, run: range, separator: str) -> tuple[list[str], str] | None:
    """Cut the run out of a line whole, unless quoting or the count of cells needs `csv`."""
    if not run or separator == " " or line.count(separator) != width - 1:
        return None
    edge = line.split(separator, run.start)
    middle = edge.pop()
    if run.stop < width:
        middle, *right = middle.rsplit(separator, width - run.stop)
        edge += right
    if '"' in line:
        edge = [cell[1:-1] if cell[:1] == cell[1:][-1:] == '"' else cell for cell in edge]
        if '"' in middle or '"' in "".join(edge):
            return None
    return edge, middle


def _convert(runs: list[str], separator: str, decimal: str | None) -> _Run:
    text = separator.join([*runs, ""])
    if text and _ESCAPE not in text:
        try:
            column = pd.read_csv(
                io.BytesIO(text.encode()),
                sep=_ESCAPE,
                lineterminator=separator,
                names=["cell"],
                dtype=float,
                decimal=decimal or ".",
                na_values=MISSING,
                keep_default_na=False,
                skip_blank_lines=False,
                quoting=csv.QUOTE_NONE,
            )
            numbers = column.to_numpy().ravel()
            # pandas may take only 17 digits, and count leading zeros among them.
            if (is_tiny := np.abs(numbers) < 1e-6).any() and _MANY_ZEROS.search(text):
                tiny, numbers = compress(text.split(separator), is_tiny), numbers.copy()
                numbers[is_tiny] = [float(cell.replace(",", ".")) for cell in tiny]
            return numbers, {}
        except ValueError:
            pass  # Some cell is not a plain number, so look at each.
    cells = [clean(cell.replace(_ESCAPE, separator)) for cell in text.split(separator)[:-1]]
    numbers = np.array([to_number(cell, decimal) for cell in cells])
    blanks = np.flatnonzero(np.isnan(numbers)).tolist()
    return numbers, {i: cells[i] for i in blanks if cells[i] not in MISSING}
