"""Find the outcome's column, and read it as it was meant."""

import re
from collections.abc import Collection
from unicodedata import normalize

import numpy as np
import pandas as pd

from featsift.errors import InputError, listed, option
from featsift.io import conventions
from featsift.io.formats.cells import to_number
from featsift.io.formats.grid import Grid
from featsift.io.formats.source import Source
from featsift.io.layout.columns import Typing
from featsift.io.names import matches
from featsift.runtime.text import fold

_MOST_CLASSES = 30


def name_outcome(
    source: Source, target: str | None, optional: bool, expected: Collection[str]
) -> str | None:
    """Return the name of the outcome: the user's, or else the format's own."""
    if not optional:
        if target or source.target:
            return target or source.target
        raise InputError(
            f"Name the outcome with {option('target')}, one of {listed(source.names(), 12)}. "
            f"If it is in another file, pass that as {option('samples')}."
        )
    if target and matches(target, source.names()):
        return target
    # An ARFF's last attribute is an outcome by custom only, so it does not stand in for another.
    by_custom = source.target in source.grid.header
    return None if by_custom and (target or source.target in expected) else source.target


def read_outcome(
    source: Source, target: str, typing: Typing, optional: bool, read_as: str | None
) -> pd.Series:
    """Read the outcome and, unless it is optional, leave out the samples that have none."""
    grid, column = source.find(target, "target")
    if grid.header[column] in grid.text(column) and (
        np.isfinite([to_number(name) for name in grid.header]).mean() > 0.5
    ):
        raise InputError(
            f"The first row looks like data, and {target!r} like a value. Add a header, or pass "
            f"{option('no_header', True)} {option('target', f'x{column + 1}')}."
        )
    y = typing.read(grid, column)
    if y.dtype.kind == "f":
        y = _decode(source, y, grid, column, read_as)
    elif y.name in source.categorical:
        source.layout.outcome_as = "text"
    else:
        _refuse_similar_classes(y)
    if not optional and y.hasnans:
        leave_out_unknown(source, y)
        y = y.dropna()
    is_whole = y.dtype.kind == "f" and (y.abs() < 2**53).all() and (y % 1 == 0).all()
    return y.astype(int) if is_whole else y


def leave_out_unknown(source: Source, y: pd.Series) -> None:
    """Drop the samples that lack this part of the outcome, and say which."""
    if y.isna().all():
        raise InputError(f"The outcome {y.name!r} is missing for every sample.")
    source.notes.append(
        f"{y.isna().sum():,} sample(s) have no {y.name!r} and were left out: "
        f"{listed(y.index[y.isna()])}."
    )
    source.keep_samples(np.flatnonzero(y.notna()))


def _refuse_similar_classes(y: pd.Series) -> None:
    classes = y.dropna().drop_duplicates()
    keys = classes.map(lambda name: fold(normalize("NFKC", name)).rstrip("."))
    similar = classes[keys.duplicated(keep=False).to_numpy()]
    if len(similar):
        raise InputError(
            f"The classes {listed(similar)} differ only in case, spacing or a full stop. Spell "
            f"them alike, or pass {option('categorical', y.name)} if they really differ."
        )


def _decode(
    source: Source, y: pd.Series, grid: Grid, column: int, read_as: str | None
) -> pd.Series:
    """Numbers that are not meant as such: names of classes, codes for missing, and pairs."""
    labels = pd.Series(grid.labels(column), y.index, name=y.name).where(y.notna())
    spelled = labels.map(lambda label: re.sub(r"^\+|[.,]0*$", "", label), "ignore")
    is_text = y.nunique() < spelled.nunique() <= min(_MOST_CLASSES, max(len(y) / 2, 4))
    if is_text or read_as == "text":
        source.layout.outcome_as = "text"
        source.notes.append(
            f"{y.name!r} has {listed(spelled.dropna().unique())}, so it is read as text."
        )
        return labels if labels.nunique() == spelled.nunique() else spelled
    is_paired = len(y) > 5 and sorted(y) == [n for n in range(-len(y) // 2, len(y) // 2 + 1) if n]
    if is_paired or read_as == "pairs":
        source.layout.outcome_as = "pairs"
        source.group = f"pair of {y.name}"
        source.sheets.append(Grid.of_frame(y.abs().to_frame(source.group)))
        source.notes.append(
            f"{y.name!r} runs from -n to n, so it is read as MetaboAnalyst's paired labels: the "
            "sign is the class, and the number is the pair."
        )
        return np.sign(y)
    is_code = y.isin(conventions.MISSING_OUTCOMES)
    if "IID" in grid.header[:2] or grid.header[0] == "#IID":  # PLINK's cases are 2, controls 1.
        is_code |= (y == 0) & (set(y[~is_code].dropna()) == {0, 1, 2})
    elif (y[~is_code] < 0).any() or y[~is_code].nunique() < 2:
        return y
    if is_code.any():
        source.notes.append(
            f"In {y.name!r}, {listed(y[is_code].astype(int).unique())} was read as missing."
        )
    return y.mask(is_code)
