"""Dates. One tells when a sample was taken or run, and so often its class."""

import re

import numpy as np
import pandas as pd

from featsift.errors import InputError
from featsift.io import conventions
from featsift.io.formats.grid import Grid
from featsift.runtime.arrays import Floats, as_dense

_MONTH = r"(jan|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]*"
_YEAR_LAST = r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d\d){1,2}"
_DATE = re.compile(
    rf"(?i)(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:{_YEAR_LAST}"
    r"|(19|20)\d\d([-/.年]\d\d?){1,2}(月\d\d?日)?|\d\d?/\d{4}"
    rf"|\d\d?(th|st|nd|rd)?[-/. ]*{_MONTH}([-/., ]*\d{{2,4}})?|{_MONTH}[-/. ]+[\d, ]+"
    r"|\d\d?:\d\d:\d\d)([T ,]+\d\d?:\d\d.*)?"
)
# As numbers: Excel's days from 2000 to 2040, and digits such as 20240301.
_SERIAL, _DIGITS = (36_526, 51_136), (19_000_101, 21_000_000)
_FEW_COLUMNS, _ENOUGH_ROWS = 5, 8


def find_dates(grid: Grid) -> set[int]:
    """The columns of dates, however they are written."""
    found = {j for j in grid.spelled() if holds_dates(grid, j)}
    sizes = np.fmax.reduce(as_dense(grid.numbers[:3]))
    large = np.flatnonzero(sizes >= 10_000).tolist()
    for j in large:
        # Among many large numbers, only its name tells a date from a count.
        is_named = conventions.DATE.fullmatch(grid.header[j])
        if is_named or (len(large) <= _FEW_COLUMNS and len(grid) >= _ENOUGH_ROWS):
            values = pd.Series(grid.values(j)).dropna()
            is_day = (values % 10_000).between(101, 1231) & (values % 100).isin(range(1, 32))
            if is_named or (values.between(*_SERIAL) | values.between(*_DIGITS) & is_day).all():
                found.add(j)
    return found


def holds_dates(grid: Grid, column: int) -> bool:
    """Whether most of a column's text is dates."""
    words = grid.words(column)[1]
    if not any(map(_DATE.fullmatch, set(words[:: len(words) // 3 + 1]))):
        return False
    n_dates = sum(map(bool, map(_DATE.fullmatch, words)))
    # Excel turns a few measurements into dates, which must be refused and not left out.
    return n_dates > len(words) / 2 and n_dates > int((grid.values(column) < 10_000).sum())


def as_days(grid: Grid, column: int) -> Floats:
    """Dates as Excel numbers them, so that they agree whichever way a file has them."""
    rows, words = grid.words(column)
    parts = pd.Series(words, dtype=object).str.extract(f"^{_YEAR_LAST}").dropna()
    is_day_first = (parts[1] == ".").any() or (parts[0].astype(int) > 12).any()
    if len(parts) and not is_day_first and not (parts[2].astype(int) > 12).any():
        raise InputError(
            f"In {grid.header[column]!r}, the day of {words[parts.index[0]]!r} may come first or "
            "second. Write the dates as 2024-03-01."
        )
    days = grid.values(column)
    dates = pd.to_datetime(words, "coerce", is_day_first, utc=True, format="mixed")
    days[rows] = (dates - pd.Timestamp("1899-12-30", tz="UTC")) / pd.Timedelta(days=1)
    return days
