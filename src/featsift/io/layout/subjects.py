"""Which samples come from one subject. Splitting them between folds would leak the outcome."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from featsift.errors import option
from featsift.io.formats.cells import is_missing_number
from featsift.io.formats.grid import Grid
from featsift.io.formats.source import Source
from featsift.runtime.text import fold

_SUBJECT = re.compile(
    r"(?i)((?=.*id$).*(?=patient|subj|participant|donor|individual|animal|mouse|person)|host.?)?"
    r"(patient|subj(ect)?|participant|donor|individual|person|volunteer|animal|mouse|rat"
    r"|(case|host|pat|pt)(?=.?(id|no|num)))([ _.-]?(id|identifier|no\.?|num(ber)?|name|code))?"
)
# With fewer values, a column is more likely a site or a treatment, and could not fill the folds.
_MIN_SUBJECTS = 5


class _Repeating(NamedTuple):
    labels: pd.Series
    n_subjects: int
    is_named: bool
    is_convincing: bool


def fill_down(source: Source) -> None:
    """A subject that is written once above its rows, as merged cells are saved, holds for all."""
    grid = source.grid
    for j in [j for j, name in enumerate(grid.header[:50]) if _SUBJECT.fullmatch(name)]:
        text = grid.text(j)
        named = np.flatnonzero(text != "")
        n_rows = np.diff([*named, len(grid)])
        are_ids = len(set(text[named])) >= _MIN_SUBJECTS and not (grid.values(j) % 1 > 0).any()
        if are_ids and text[0] and (n_rows > 1).mean() > 0.6:
            grid.copy_rows(j, named.repeat(n_rows))
            source.notes.append(f"An empty {grid.header[j]!r} was read as the one above it.")


def read_groups(source: Source, group: str, argument: str = "group") -> pd.Series:
    return _labels(source, *source.find(group, argument))


def find_groups(source: Source, ids: Collection[int], exempt: Collection[str]) -> pd.Series | None:
    """The column of subjects or ids that repeats, if there is one. `ids` are the data's.

    A column that may be something else only gets a note. So does one that is `exempt`.
    """
    columns = [
        (grid, j)
        for grid in [*source.sheets, source.grid]
        for j, name in enumerate(grid.header)
        if _SUBJECT.fullmatch(name) or (grid is source.grid and j in ids)
    ]
    found = [_repeating(source, grid, j, is_id=j in ids) for grid, j in columns]
    repeating = [one for one in found if one]
    spoken_for = set(map(fold, exempt))
    usable = [r for r in repeating if r.is_convincing and fold(r.labels.name) not in spoken_for]
    if not usable:
        source.notes += [
            f"{one.labels.name!r} repeats. If those rows are one subject, pass "
            f"{option('group', one.labels.name)}, or the held-out error will be too low."
            for one in repeating
        ]
        return None
    labels = min(usable, key=lambda one: (not one.is_named, one.n_subjects)).labels
    source.notes.append(
        f"{labels.name!r} repeats, so samples that share a value count as one subject and are "
        f"never split. Name another column with {option('group')}, or pass "
        f"{option('group', '')} for none."
    )
    alone = [f"unknown, row {row + 1}" for row in range(len(labels))]
    return labels.where(labels.notna(), alone)


def _labels(source: Source, grid: Grid, column: int) -> pd.Series:
    return pd.Series(grid.labels(column), source.sample_ids, object, grid.header[column])


def _repeating(source: Source, grid: Grid, column: int, *, is_id: bool) -> _Repeating | None:
    if (labels := _labels(source, grid, column)).is_unique:
        return None
    labels = labels.mask([label is None or is_missing_number(label) for label in labels])
    n_subjects, is_named = labels.nunique(), bool(_SUBJECT.fullmatch(grid.header[column]))
    if n_subjects == labels.count() or (np.nan_to_num(grid.values(column)) % 1).any():
        return None
    if grid is source.grid and not is_id and n_subjects < _MIN_SUBJECTS:
        return None  # A feature, such as whether the sample is from a patient.
    # Any other id stands for a subject if it has only a few rows each, as replicates do.
    least = _MIN_SUBJECTS if is_named else max(_MIN_SUBJECTS, len(grid) / 4)
    return _Repeating(labels, n_subjects, is_named, n_subjects >= least)
