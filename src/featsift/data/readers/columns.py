"""Decide whether a column holds numbers, categories or ids."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from featsift.data.readers.cells import to_number
from featsift.data.readers.grid import Grid
from featsift.errors import InputError

_ID_NAME = re.compile(
    r"(?i:|unnamed: \d+|index|row.?names?|(.*[ _.-])?id|id[ _.-].*|(.*[ _.])?smiles"
    r"|(sample|patient|subject|record|row)[ _.]?(id|name|no\.?|number)?)|.*[a-z]I[Dd]"
)


@dataclass
class Typing:
    """Reads columns as numbers or text, and refuses to guess at a mixture."""

    categorical: Collection[str]
    text_as_missing: bool
    sample_ids: list[str]
    blanked: list[str] = field(default_factory=list)  # columns that lost words

    def is_text(self, grid: Grid, column: int) -> bool:
        name = grid.header[column]
        if name in self.categorical:
            return True
        words = grid.non_numbers(column)
        if not words:
            return False
        values = grid.values(column)
        numbers = values[~np.isnan(values)]
        row, word = next(iter(words.items()))
        where = f"Column {name!r} holds {word[:60]!r} for sample {self.sample_ids[row]!r}"
        if not np.isnan([to_number(word, mark) for mark in ".,"]).all():
            raise InputError(
                f"{where}, and it is unclear which mark is the decimal one. Pass --decimal . or "
                f"--decimal , for the file, or --categorical {name!r} if these are not numbers."
            )
        if len(numbers) < len(words) and len(np.unique(numbers)) <= max(
            len(set(words.values())), 2
        ):
            return True
        if not self.text_as_missing:
            raise InputError(
                f"{where} among numbers. Correct it, or pass --text-as-missing to read such "
                f"words as missing, or --categorical {name!r} to read the column as categories."
            )
        self.blanked.append(name)
        return False

    def read(self, grid: Grid, column: int) -> NDArray:
        return grid.labels(column) if self.is_text(grid, column) else grid.values(column)


def find_ids(grid: Grid, columns: list[int]) -> list[int]:
    """Return those of `columns` that name or number the samples."""
    ids = set()
    for j in columns:
        if _ID_NAME.fullmatch(grid.header[j]):
            values = grid.values(j)
            if not (values[np.isfinite(values)] % 1).any():
                ids.add(j)
    for j in np.intersect1d(grid.worded(), columns):
        words = grid.non_numbers(j).values()
        spelled_numbers = all(not np.isnan(to_number(word, ",")) for word in words)
        if len(set(words)) == len(words) > max(len(grid) / 2, 2) and not spelled_numbers:
            ids.add(int(j))
    if len(grid) > 4 and isinstance(grid.numbers, np.ndarray):
        counting = np.flatnonzero((np.diff(grid.numbers[:5], axis=0) == 1).all(axis=0))
        ids |= {
            int(j)
            for j in np.intersect1d(counting, columns)
            if (np.diff(grid.values(j)) == 1).all()
        }
    return sorted(ids)
