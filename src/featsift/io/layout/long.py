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
    free = [j for j in range(len(header)) if j not in outcome + dropped]
    numeric = [
        j for j in free if len(grid.words(j)[0]) < len(grid) / 2 and not is_id_name(header[j])
    ]
    named = [
        j for j in free if LONG_FEATURE.fullmatch(header[j]) or header[j] == like.feature_column
    ]
    if not named and len(numeric) > 3:
        return
    codes = [grid.level_codes(j) for j in range(len(header))]
    repeating = [j for j in free if codes[j].max() < len(grid) / 2]
    labels = [j for j in repeating if j not in numeric]
    samples = [j for j in repeating if LONG_SAMPLE.fullmatch(header[j])]
    # A name is better than an id, unless two features share it.
    named.sort(key=lambda j: (header[j] != like.feature_column, header[j].lower().endswith("id")))
    features = [j for j in named if j in repeating or like.value_column] or labels
    trouble = None
    for sample, feature in product(samples or (labels if outcome or named else []), features):
        rows, columns = codes[sample], codes[feature]
        fixed = [j for j, own in enumerate(codes) if not _strays(own, rows).any()]
        values = [j for j in numeric if j not in fixed and _strays(codes[j], columns).any()]
        values = [j for j in numeric if header[j] == like.value_column] or values
        values = [j for j in values if not grid.is_row_number(j)]
        known = [j for pattern in LONG_VALUES for j in values if pattern.fullmatch(header[j])]
        strays = _strays(codes[outcome[0]], rows) if outcome else np.zeros(1, bool)
        is_twice = pd.Index(rows * (columns.max() + 1) + columns).duplicated()
        is_full = 2 * len(grid) >= (rows.max() + 1) * (columns.max() + 1)
        if feature in fixed or strays.mean() > 0.1 or not 0 < len(values) <= _MOST_MEASUREMENTS:
            continue
        if is_twice.any() or strays.any():
            if known and named and samples:
                row = (is_twice if is_twice.any() else strays).argmax()
                name, what = (
                    grid.text(sample)[row],
                    grid.text(feature)[row] if is_twice.any() else target,
                )
                trouble = trouble or f"{name!r} has more than one {what!r}. Correct that"
        elif (known and named) or (len(values) == 1 and (named or is_full)):
            _pivot(
                source,
                codes,
                sample,
                feature,
                [*known, *values][0],
                sorted({*fixed, *dropped}),
                absent,
            )
            return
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
    source: Source,
    codes: list[Array],
    sample: int,
    feature: int,
    value: int,
    fixed: list[int],
    absent: float,
) -> None:
    grid, header, rows, columns = source.grid, source.grid.header, codes[sample], codes[feature]
    samples, features = (grid.take(np.unique(one, return_index=True)[1]) for one in (rows, columns))
    check_size((len(samples), len(features)))
    named = np.flatnonzero(features.text(feature) != "")  # A row of units names none.
    source.grid = grid.pivot(rows, columns, value, list(features.text(feature)), absent).take(
        columns=named
    )
    source.sample_ids, source.features_in = list(samples.text(sample)), "columns"
    source.sheets.append(samples.take(columns=fixed))
    facts = [j for j, own in enumerate(codes) if not _strays(own, columns).any()]
    source.annotations = describe(pd.DataFrame({header[j]: features.text(j)[named] for j in facts}))
    source.layout.feature_column, source.layout.value_column = header[feature], header[value]
    source.notes.append(
        f"Read as a long table of {header[value]!r} by {header[sample]!r} and {header[feature]!r}."
    )
