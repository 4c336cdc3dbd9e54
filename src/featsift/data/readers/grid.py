"""A file's cells before anyone knows which are features, ids or labels."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from featsift.data.readers.cells import MISSING, is_missing_number, to_number, to_text

Positions = Sequence[int] | NDArray[np.intp]


@dataclass
class Grid:
    """Cells under a header: one block of numbers, with text stored only where there is some.

    A cell may have both, so that an id keeps its spelling (`007`). A text cell's number is NaN.
    """

    header: list[str]
    numbers: Any  # an array, or a sparse matrix
    words: sparse.csc_array  # positions in `vocabulary`, whose first entry is ""
    vocabulary: NDArray[np.object_]

    @classmethod
    def of_numbers(cls, header: list[str], numbers: Any) -> "Grid":
        return Words().to_grid(header, numbers)

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> "Grid":
        numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], dtype=bool)
        numbers = np.full(frame.shape, np.nan)
        numbers[:, numeric] = frame.loc[:, numeric].to_numpy(dtype=float, na_value=np.nan)
        words = Words()
        for j in np.flatnonzero(~numeric):
            cells = frame.iloc[:, j].astype("string").fillna("").str.strip().tolist()
            numbers[:, j] = words.read_column(cells, j, None)
        return words.to_grid([str(name).strip() for name in frame.columns], numbers)

    def __len__(self) -> int:
        return self.numbers.shape[0]

    def take(self, rows: Positions | None = None, columns: Positions | None = None) -> "Grid":
        grid = self
        if columns is not None:
            index, header = _index(columns), [self.header[j] for j in columns]
            grid = Grid(header, grid.numbers[:, index], grid.words[:, index], grid.vocabulary)
        if rows is not None:
            index = _index(rows)
            grid = replace(grid, numbers=grid.numbers[index], words=grid.words[index])
        return grid

    def transpose(self, header: list[str]) -> "Grid":
        return Grid(header, self.numbers.T, self.words.T.tocsc(), self.vocabulary)

    def worded(self) -> NDArray[np.intp]:
        """Return the columns that store any text."""
        return np.flatnonzero(np.diff(self.words.indptr))

    def values(self, column: int) -> NDArray[np.float64]:
        values = self.numbers[:, [column]]
        return (values.toarray() if sparse.issparse(values) else values).ravel().astype(float)

    def text(self, column: int) -> NDArray[np.object_]:
        """Return a column as it was written, with "" for an empty cell."""
        stored = slice(*self.words.indptr[column : column + 2])
        text = np.full(len(self), "", dtype=object)
        text[self.words.indices[stored]] = self.vocabulary[self.words.data[stored]]
        plain = text == ""
        text[plain] = [to_text(number) for number in self.values(column)[plain]]
        return text

    def labels(self, column: int) -> NDArray[np.object_]:
        """Return a column as text, with None where it is missing."""
        return np.array([None if cell in MISSING else cell for cell in self.text(column)], object)

    def non_numbers(self, column: int) -> dict[int, str]:
        """Return, by row, the cells that are neither a number nor a spelling of missing."""
        stored = slice(*self.words.indptr[column : column + 2])
        rows, codes = self.words.indices[stored], self.words.data[stored]
        missing = [code for code in np.unique(codes) if is_missing_number(self.vocabulary[code])]
        found = np.isnan(self.values(column)[rows]) & ~np.isin(codes, missing)
        return dict(zip(rows[found].tolist(), self.vocabulary[codes[found]], strict=True))


def _index(positions: Positions) -> slice | NDArray[np.intp]:
    """Use a slice where one will do, because it copies nothing."""
    index = np.asarray(positions, dtype=np.intp)
    if len(index) and (np.diff(index) == 1).all():
        return slice(index[0], index[-1] + 1)
    return index


class Words:
    """Collects the text of a grid while its numbers are read."""

    def __init__(self) -> None:
        self._codes = {"": 0}
        self._entries = [np.empty((3, 0), dtype=np.int32)]

    def add(self, cells: Sequence[str], rows: Any, columns: Any) -> None:
        codes = [self._codes.setdefault(cell, len(self._codes)) for cell in cells]
        self._entries.append(np.array(np.broadcast_arrays(codes, rows, columns), dtype=np.int32))

    def read_column(
        self, cells: Sequence[str], column: int, decimal: str | None, first_row: int = 0
    ) -> list[float]:
        """Keep the cells' spelling and return their numbers."""
        self.add(cells, first_row + np.arange(len(cells)), column)
        numbers = {cell: to_number(cell, decimal) for cell in set(cells)}
        return [numbers[cell] for cell in cells]

    def to_grid(self, header: list[str], numbers: Any) -> Grid:
        codes, rows, columns = np.hstack(self._entries)
        words = sparse.csc_array((codes, (rows, columns)), shape=numbers.shape)
        words.eliminate_zeros()
        return Grid(header, numbers, words, np.array(list(self._codes), dtype=object))


@dataclass
class Source:
    """A grid with whatever its format says about it."""

    grid: Grid
    features_in: str | None = None  # "rows" or "columns", where the format fixes it
    sample_ids: list[str] | None = None
    sheets: list[Grid] = field(default_factory=list)  # facts about the samples, in their order
    annotations: pd.DataFrame | None = None  # facts about the features, in their order
    target: str | None = None  # the format's own outcome
    categorical: Collection[str] = ()
    notes: list[str] = field(default_factory=list)

    def keep_samples(self, rows: Positions) -> None:
        self.grid = self.grid.take(rows)
        self.sheets = [sheet.take(rows) for sheet in self.sheets]
        if self.sample_ids is not None:
            self.sample_ids = [self.sample_ids[row] for row in rows]


@dataclass(frozen=True)
class Options:
    """What the reader of one file needs to know; see `read_table`."""

    encoding: str = "utf-8"
    decimal: str | None = None
    no_header: bool = False
    worksheet: str | None = None
    layer: str | None = None
    label_names: Collection[str] = ()  # columns whose spelling matters, folded
    all_labels: bool = False  # every column's spelling matters, as in a sample sheet
