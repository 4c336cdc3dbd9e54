"""Decide whether a column holds numbers, categories or ids."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from featsift.data.features import find_ids
from featsift.errors import InputError, option
from featsift.io import conventions
from featsift.io.formats.grid import Grid
from featsift.io.formats.source import Source
from featsift.io.names import is_id_name
from featsift.runtime.text import fold

_MARKED_NUMBER = re.compile(r"[+-]?[\d.,]*\d([eE][+-]?\d+)?")
# A limit, a price or a measurement with its unit. "24h" and "4a" are more likely levels.
_QUANTITY = re.compile(r"[-(]?[<>$€£] ?[\d.,]+\)?|-?[\d.,]+ ?[%$€£]|-?\d+[.,]\d+ ?[^\W\d][\w/]*")


@dataclass
class Typing:
    """Reads columns as numbers or as text, and refuses to guess at a mixture."""

    source: Source
    text_as_missing: bool
    blanked: list[str] = field(default_factory=list)  # the columns that lost words

    def is_text(self, grid: Grid, column: int) -> bool:
        name = grid.header[column]
        if name in self.source.categorical:
            return True
        rows, words = grid.words(column)
        if not len(words):
            return False
        values, levels = grid.values(column), set(words)
        numbers = values[~np.isnan(values)]
        sample = self.source.sample_ids[rows[0]]
        where = f"Column {name!r} holds {words[0][:60]!r} for sample {sample!r}"
        as_categories = f"{option('categorical', name)} to read the column as categories."
        if all("," in word and _MARKED_NUMBER.fullmatch(word) for word in levels):
            raise InputError(
                f"{where}, and its comma may mark decimals or thousands. Pass "
                f"{option('decimal', ',')} for the first, {option('decimal', '.')} for the "
                f"second, or {as_categories}"
            )
        if len(numbers) < len(words) and len(set(numbers)) <= max(len(levels), 2):
            if _are_quantities(levels):
                raise InputError(f"{where}. Write plain numbers, or pass {as_categories}")
            return True
        if not self.text_as_missing:
            raise InputError(
                f"{where} among numbers. Correct it, or pass {option('text_as_missing', True)} "
                f"to read such words as missing, or {as_categories}"
            )
        self.blanked.append(name)
        return False

    def read(self, grid: Grid, column: int) -> pd.Series:
        values = grid.labels(column) if self.is_text(grid, column) else grid.values(column)
        return pd.Series(values, self.source.sample_ids, name=grid.header[column])


def _are_quantities(levels: Collection[str]) -> bool:
    return len(levels) > 4 and all(map(_QUANTITY.fullmatch, levels))


def find_id_columns(source: Source, exempt: Collection[str | None]) -> list[int]:
    """Return the data's columns that name or number the samples."""
    if source.features_in == "rows":  # The ids were the header.
        return []
    grid = source.grid
    ids = set(find_ids(grid.numbers, {}).tolist())
    for j, name in enumerate(grid.header):
        if is_id_name(name) and not (np.nan_to_num(grid.values(j)) % 1).any():
            # With few values, a bare "subject" or "index" is more likely a level or a count.
            many = len(set(grid.text(j))) > min(len(grid) / 4, 10)
            if many or name[1:].lower().endswith("id"):
                ids.add(j)
    ids.update(j for j in grid.spelled() if _is_id_text(grid, j))
    ids.update(filter(grid.is_row_number, range(min(len(grid.header), 3))))
    spoken_for = {fold(name) for name in exempt if name}
    return sorted(j for j in ids if fold(grid.header[j]) not in spoken_for)


def _is_id_text(grid: Grid, column: int) -> bool:
    """Whether a column never or rarely repeats, and holds names or zero-padded numbers."""
    levels = set(grid.text(column)) - {""}
    if not (len(levels) == len(grid) > 2 or len(levels) > max(len(grid) / 2, 20)):
        return False
    words = set(grid.words(column)[1])
    # Numbers that could not be read are no names: `Typing` says what is wrong with them.
    unread = _are_quantities(words) or all(map(_MARKED_NUMBER.fullmatch, words))
    is_named = len(words) > len(levels) / 2 and not unread
    return is_named or any(map(conventions.PADDED_ID.fullmatch, levels))
