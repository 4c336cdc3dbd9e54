"""Notes on data that reads well but may mislead."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from featsift.data.checks import infer_task
from featsift.errors import listed
from featsift.io.formats.grid import Grid
from featsift.io.formats.source import Source

_EXCEL_DAMAGE = re.compile(
    r"\d\d?[-. ]+(Feb|Mar|Apr|Sep|Oct|Nov|Dec)(-\d+)?|(Feb|Mar|Apr|Sep|Oct|Nov|Dec)-\d\d?"
    r"|\d{4}-\d\d-\d\d( 00:00:00)?|\d\d?/\d\d?/\d{4}|\d[.,]\d+[Ee]\+\d\d"
)
# A batch that agrees with one of two equal classes in nine samples of ten explains 0.64.
_NEARLY_DECIDES = 0.6


def find_cautions(source: Source, y: pd.Series | None, groups: pd.Series | None) -> list[str]:
    """Return a sentence for each doubt."""
    notes = _note_excel_damage(source.grid.header)
    if y is not None:
        skip = {y.name, None if groups is None else groups.name}
        notes += [note for sheet in source.sheets for note in _note_confounders(y, sheet, skip)]
    return notes


def _note_excel_damage(names: list[str]) -> list[str]:
    damaged = list(filter(_EXCEL_DAMAGE.fullmatch, names))
    if not 0 < len(damaged) < len(names) / 2:  # Where most are dates, they are meant to be.
        return []
    return [
        f"Excel seems to have turned {len(damaged):,} name(s) into dates or numbers: "
        f"{listed(damaged)}. They were left so, since MARCH1 and MARC1 give the same date. "
        "Restore them from the original file."
    ]


def _note_confounders(y: pd.Series, sheet: Grid, skip: Collection[object]) -> list[str]:
    """Name the sheet's columns that explain most of the outcome."""
    is_classes = infer_task(y) == "classification"
    if y.isna().any() or (is_classes and y.nunique() > len(y) / 2):
        return []
    outcome = (pd.get_dummies(y) if is_classes else y.to_frame()).astype(float)
    total = outcome.var().sum()
    deciding = []
    for j, name in enumerate(sheet.header):
        levels = pd.factorize(sheet.text(j))[0]
        if levels.max() >= len(y) / 3 and not len(sheet.words(j)[0]):
            ranks = pd.Series(sheet.values(j)).rank(pct=True)
            levels = pd.factorize(np.ceil(4 * ranks))[0]  # quarters
        n_levels = len(set(levels))
        if name and name not in skip and 1 < n_levels <= len(y) / 2:
            residuals = outcome - outcome.groupby(levels).transform("mean")
            # Counting degrees of freedom keeps a column of many levels from winning by chance.
            unexplained = np.square(residuals.to_numpy()).sum() / (len(y) - n_levels)
            if unexplained < (1 - _NEARLY_DECIDES) * total:
                deciding.append(name)
    return [
        f"The sample sheet's column {name!r} nearly decides {y.name!r}. If it is a batch or "
        "another side effect, the chosen features may reflect it and not the outcome."
        for name in deciding
    ]
