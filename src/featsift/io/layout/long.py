"""Pivot a long table, which has one row for each sample and feature."""

from collections.abc import Collection
from itertools import product

import numpy as np
import pandas as pd

from featsift.data.limits import check_size
from featsift.errors import InputError, listed, option
from featsift.io.conventions import LONG_FEATURE, LONG_SAMPLE, LONG_VALUES
from featsift.io.formats.annotation import describe
from featsift.io.formats.source import Layout, Source
from featsift.io.names import is_id_name, matches
from featsift.runtime.arrays import Array

# With more, the rows are repeated measures of a subject, each with features of its own.
_MOST_COLUMNS, _MOST_MEASUREMENTS = 100, 6


def pivot_if_long(
    source: Source, target: str | None, drop: Collection[str], like: Layout, absent: float
) -> None:
    """What is the same in all of a sample's rows becomes its sample sheet."""
    grid, header = source.grid, source.grid.header
    if len(header) > _MOST_COLUMNS or source.sample_ids or source.target or source.fact_columns:
        return
    outcome = matches(target, header) if target else []
    dropped = [j for name in drop for j in matches(name, header)]
    free = {j: name for j, name in enumerate(header) if j not in outcome + dropped}
    numeric = [j for j in free if len(grid.words(j)[0]) < len(grid) / 2 and not is_id_name(free[j])]
    numeric = [j for j in numeric if not grid.is_row_number(j)]
    named = [j for j in free if LONG_FEATURE.fullmatch(free[j]) or free[j] == like.feature_column]
    if not named and len(numeric) > 3:
        return
    codes = [grid.level_codes(j) for j in range(len(header))]
    repeating = [j for j in free if codes[j].max() < len(grid) / 2]
    labels = [j for j in repeating if j not in numeric]
    samples = [j for j in repeating if LONG_SAMPLE.fullmatch(free[j])]
    # A name is better than an id, unless two features share it.
    named.sort(key=lambda j: (free[j] != like.feature_column, free[j].lower().endswith("id")))
    features = [j for j in named if j in repeating or like.value_column] or labels
    is_told = pd.notna(grid.labels(outcome[0])) if outcome else np.zeros(len(grid), bool)
    trouble = ""
    for sample, feature in product(samples or (labels if outcome or named else []), features):
        rows, columns = codes[sample], codes[feature]
        fixed = [j for j, own in enumerate(codes) if not _strays(own, rows).any()]
        values = [j for j in numeric if j not in fixed and _strays(codes[j], columns).any()]
        values = [j for j in numeric if free[j] == like.value_column] or values
        known = [j for pattern in LONG_VALUES for j in values if pattern.fullmatch(free[j])]
        strays = np.zeros(len(grid), bool)
        if is_told.any():
            strays[is_told] = _strays(codes[outcome[0]][is_told], rows[is_told])
        # An outcome that varies a lot within samples belongs to the rows, as in a drug screen.
        is_of_rows = strays.sum() > is_told.sum() / 10
        if feature in fixed or is_of_rows or not 0 < len(values) <= _MOST_MEASUREMENTS:
            continue
        is_twice = pd.Index(rows * (columns.max() + 1) + columns).duplicated()
        is_full = 2 * len(grid) >= (rows.max() + 1) * (columns.max() + 1)
        if len(faults := np.flatnonzero(is_twice | strays)):
            what = grid.text(feature)[faults[0]] if is_twice[faults[0]] else target
            fault = f"{grid.text(sample)[faults[0]]!r} has more than one {what!r}. Correct that"
            trouble = trouble or (fault if known and named and samples else "")
        elif (known and named) or (len(values) == 1 and (named or is_full)):
            order = np.argsort(~is_told, kind="stable")  # The outcome may be written only once.
            firsts = order[np.unique(rows[order], return_index=True)[1]]
            source.sheets.append(grid.take(firsts, sorted({*fixed, *outcome, *dropped})))
            source.sample_ids = list(grid.text(sample)[firsts])
            return _pivot(source, codes, sample, feature, [*known, *values][0], absent)
        elif named:
            trouble = f"any of {listed(header[j] for j in values)} may hold the values. "
            trouble += f"Leave out the others with {option('drop')}"
    if trouble:
        raise InputError(
            f"It looks like a long table, with a row for each sample and feature, but {trouble}, "
            f"or pass {option('features_in', 'columns')} if it is not long."
        )


def _strays(codes: Array, key: Array) -> Array:
    """The rows that differ from the last row with their key."""
    last = np.empty(key.max() + 1, codes.dtype)
    last[key] = codes
    return last[key] != codes


def _pivot(
    source: Source, codes: list[Array], sample: int, feature: int, value: int, absent: float
) -> None:
    grid, header, columns = source.grid, source.grid.header, codes[feature]
    features = grid.take(np.unique(columns, return_index=True)[1])
    check_size((len(source.sample_ids), len(features)))
    wide = grid.pivot(codes[sample], columns, value, list(features.text(feature)), absent)
    named = np.flatnonzero(features.text(feature) != "")  # A row of units names none.
    source.grid, source.features_in = wide.take(columns=named), "columns"
    facts = [j for j, own in enumerate(codes) if not _strays(own, columns).any()]
    source.annotations = describe(pd.DataFrame({header[j]: features.text(j)[named] for j in facts}))
    source.layout.feature_column, source.layout.value_column = header[feature], header[value]
    axes = f"{header[sample]!r} and {header[feature]!r}"
    source.notes.append(f"Read as a long table of {header[value]!r} by {axes}.")
