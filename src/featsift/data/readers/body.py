"""Turn the rows of a delimited table into a grid, fast and a batch at a time.

pandas converts numbers quickly but pays for every column, which dominates on wide files. So
the longest run of numeric columns goes to it as one long column, and `csv` splits the rest.
"""

import csv
import io
import math
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featsift.data.readers.cells import MISSING, clean, to_number
from featsift.data.readers.grid import Grid, Words
from featsift.errors import InputError

Lines = Iterator[tuple[int, str]]  # line number, text
_Batch = tuple[list[list[str]], list[str]]  # per row: the cells outside the run, and the run
_Run = tuple[NDArray[np.float64], dict[int, str]]  # numbers, and words by position

_BATCH_CHARACTERS = 1_000_000
_THREADS = 4
_ESCAPE = "\x1f"  # stands for a separator inside a quoted cell of the run


def split_record(number: int, line: str, following: Lines, separator: str) -> list[str]:
    """Split one record, taking more lines from `following` while a quote is open."""

    def continuation() -> Iterator[str]:
        yield from ("\n" + text for _, text in following)
        raise csv.Error

    if separator == " ":
        line = line.strip()
    try:
        lines = chain([line], continuation())
        return next(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        raise InputError(f"Line {number} has a quote or a cell that never ends.") from None


def read_body(
    lines: Lines, header: list[str], separator: str, decimal: str | None, labels: list[int]
) -> Grid:
    """Read the rows under `header`. The columns at `labels` keep their spelling."""
    width = len(header)
    bounds = np.array([*labels, width])
    gap = int(np.diff(bounds).argmax())
    run = range(bounds[gap] + 1, bounds[gap + 1])
    edges = [*range(run.start), *range(run.stop, width)]
    words = Words()
    buffer = bytearray()  # grows in place, where joining the batches would double the memory

    def store(edge_rows: list[list[str]], converted: Future[_Run]) -> None:
        first_row = len(buffer) // (8 * width)
        block = np.empty((len(edge_rows), width))
        numbers, found = converted.result()
        block[:, run.start : run.stop] = numbers.reshape(len(block), len(run))
        if found:
            rows, columns = np.divmod(list(found), len(run))
            words.add(list(found.values()), first_row + rows, run.start + columns)
        for j, cells in zip(edges, zip(*edge_rows, strict=True), strict=True):
            block[:, j] = words.read_column(list(map(clean, cells)), j, decimal, first_row)
        buffer.extend(block.data.cast("B"))

    with ThreadPoolExecutor(_THREADS) as pool:
        pending: deque[tuple[list[list[str]], Future[_Run]]] = deque()
        for edge_rows, runs in _batches(lines, width, run, separator):
            pending.append((edge_rows, pool.submit(_convert, runs, separator, decimal)))
            if len(pending) > _THREADS:
                store(*pending.popleft())
        while pending:
            store(*pending.popleft())
    return words.to_grid(header, np.frombuffer(buffer).reshape(-1, width))


def _batches(lines: Lines, width: int, run: range, separator: str) -> Iterator[_Batch]:
    edge_rows: list[list[str]] = []
    runs: list[str] = []
    size = 0
    for number, line in lines:
        *left, rest = line.split(separator, run.start)
        middle, *right = rest.rsplit(separator, width - run.stop)
        edge = [_unquote(cell) for cell in left + right] if '"' in line else left + right
        if (
            not run
            or len(edge) + middle.count(separator) + 1 != width
            or '"' in middle
            or '"' in "".join(edge)
            or separator == " "
        ):
            cells = split_record(number, line, lines, separator)
            if len(cells) < width or any(map(str.strip, cells[width:])):
                if line.startswith("#"):
                    continue
                raise InputError(
                    f"Line {number} has {len(cells):,} cells but the header has {width:,}. The "
                    "file may be cut off, or the line is a note or has a stray separator."
                )
            edge = cells[: run.start] + cells[run.stop : width]
            middle = separator.join(
                cell.replace(separator, _ESCAPE) for cell in cells[run.start : run.stop]
            )
        edge_rows.append(edge)
        if run:
            runs.append(middle)
        size += len(line)
        if size > _BATCH_CHARACTERS:
            yield edge_rows, runs
            edge_rows, runs, size = [], [], 0
    if edge_rows:
        yield edge_rows, runs


def _unquote(cell: str) -> str:
    return cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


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
            return column.to_numpy(), {}
        except ValueError:
            pass  # Some cell is not a plain number, so look at each.
    cells = [clean(cell.replace(_ESCAPE, separator)) for cell in text.split(separator)[:-1]]
    numbers = [to_number(cell, decimal) for cell in cells]
    found = {
        i: cell for i, cell in enumerate(cells) if math.isnan(numbers[i]) and cell not in MISSING
    }
    return np.array(numbers), found
