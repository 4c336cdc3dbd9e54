"""A file's cells before anyone knows which are features, ids or labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from featsift.io.formats.cells import MISSING, is_missing_number, to_number, to_text
from featsift.runtime.arrays import as_dense, as_slice

_MISSING_WITHOUT_PLUS = MISSING | {"-"}

Positions = Sequence[int] | NDArray[np.intp]


@dataclass
class Grid:
    """Cells under a header: one block of numbers, with text stored only where there is some.

    A cell may have both, so that an id keeps its spelling (`007`).
    """

    header: list[str]
    numbers: Any  # an array or a sparse matrix, NaN where a cell is no number
    codes: sparse.csc_array  # positions in `vocabulary`, whose first entry is ""
    vocabulary: NDArray[np.object_]
    is_word: NDArray[np.bool_]  # per entry: neither a number nor a spelling of missing

    @classmethod
    def of_numbers(cls, header: list[str], numbers: Any) -> "Grid":
        # float32 holds small integers exactly, and promotion picks float64 for large ones.
        floats = numbers.astype(np.promote_types(numbers.dtype, np.float32), copy=False)
        return Spellings().to_grid(header, floats.tocsr() if sparse.issparse(floats) else floats)

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> "Grid":
        numbers = np.empty(frame.shape, order="F")
        spellings = Spellings()
        for place, (_, column) in enumerate(frame.items()):
            numbers[:, place] = spellings.read_column(column, place)
        return spellings.to_grid([str(name).strip() for name in frame.columns], numbers)

    def __len__(self) -> int:
        return self.numbers.shape[0]

    def take(self, rows: Positions | None = None, columns: Positions | None = None) -> "Grid":
        grid = self
        if columns is not None and len(columns) < len(self.header):
            index, header = (
                as_slice(np.asarray(columns, np.intp)),
                [self.header[j] for j in columns],
            )
            grid = replace(
                grid, header=header, numbers=grid.numbers[:, index], codes=grid.codes[:, index]
            )
        if rows is not None:
            index = as_slice(np.asarray(rows, np.intp))
            grid = replace(grid, numbers=grid.numbers[index], codes=grid.codes[index])
        return grid

    def transpose(self, header: list[str]) -> "Grid":
        return replace(self, header=header, numbers=self.numbers.T, codes=self.codes.T.tocsc())

    def spelled(self) -> list[int]:
        """Return the columns that store any text."""
        return np.flatnonzero(np.diff(self.codes.indptr)).tolist()

    def values(self, column: int) -> NDArray[np.float64]:
        return as_dense(self.numbers[:, column : column + 1]).ravel().astype(float)

    def text(self, column: int) -> NDArray[np.object_]:
        """Return a column as it was written, with "" for an empty cell."""
        rows, codes = self._stored(column)
        text = np.full(len(self), "", dtype=object)
        text[rows] = self.vocabulary[codes]
        if len(rows) < len(self):
            plain = text == ""
            text[plain] = [to_text(number) for number in self.values(column)[plain]]
        return text

    def labels(self, column: int) -> NDArray[np.object_]:
        """Return a column as text, with None where it is missing."""
        text = self.text(column)
        distinct = set(text)
        for spelling in distinct & (MISSING if "+" in distinct else _MISSING_WITHOUT_PLUS):
            text[text == spelling] = None
        return text

    def words(self, column: int) -> tuple[NDArray[np.intp], NDArray[np.object_]]:
        """Return the rows and the text of the cells that are neither numbers nor missing."""
        rows, codes = self._stored(column)
        found = self.is_word[codes]
        return rows[found], self.vocabulary[codes[found]]

    def _stored(self, column: int) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
        stored = slice(*self.codes.indptr[column : column + 2])
        return self.codes.indices[stored], self.codes.data[stored]


class Spellings:
    """Collects the text of a grid while its numbers are read."""

    def __init__(self, decimal: str | None = None) -> None:
        self._decimal = decimal
        self._codes = {"": 0}
        self._numbers = [np.nan]
        self._entries = [np.empty((3, 0), dtype=np.int32)]

    def read(self, cells: Sequence[str], rows: ArrayLike, columns: ArrayLike) -> list[float]:
        """Keep the spelling of the cells at these places, and return their numbers."""
        new = [cell for cell in dict.fromkeys(cells) if cell not in self._codes]
        self._codes.update(zip(new, count(len(self._codes))))
        self._numbers += [to_number(cell, self._decimal) for cell in new]
        codes = list(map(self._codes.__getitem__, cells))
        self._entries.append(np.array(np.broadcast_arrays(codes, rows, columns), dtype=np.int32))
        return list(map(self._numbers.__getitem__, codes))

    def read_column(self, column: pd.Series, place: int) -> ArrayLike:
        """The numbers of a whole column. Its spelling is kept unless it is numeric."""
        if column.dtype.kind in "iuf":
            return column.to_numpy(dtype=float, na_value=np.nan)
        cells = [cell.strip() for cell in column.astype("string").fillna("")]
        return self.read(cells, np.arange(len(cells)), place)

    def to_grid(self, header: list[str], numbers: Any) -> Grid:
        codes, rows, columns = np.hstack(self._entries)
        placed = sparse.csc_array((codes, (rows, columns)), shape=numbers.shape)
        placed.eliminate_zeros()
        vocabulary = np.array(list(self._codes), dtype=object)
        is_word = np.isnan(self._numbers) & ~np.array(list(map(is_missing_number, vocabulary)))
        return Grid(header, numbers, placed, vocabulary, is_word)
