"""Build the feature matrix from the chosen columns."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.data.dataset import Features
from featsift.errors import InputError
from featsift.io.formats.source import Source
from featsift.io.layout.columns import Typing
from featsift.io.layout.dates import as_days, holds_dates
from featsift.io.layout.features import FeatureColumns
from featsift.prepare.counts import LogCpm
from featsift.runtime.arrays import NO_INDICES, Array

MAX_CELLS_MADE_DENSE = 250_000_000


@dataclass
class Counting:
    """How to turn counts into log CPM, and afterwards each counted gene's share of the reads."""

    covariates: Collection[str]
    shares: Mapping[str, float] | None


def build_matrix(
    source: Source, chosen: FeatureColumns, typing: Typing, counting: Counting | None
) -> Any:
    """Return a DataFrame around one block of numbers, or a sparse matrix of numbers alone."""
    # Rebinding frees the file's whole block before any further copy is made.
    grid = source.grid = source.grid.take(columns=chosen.columns)
    declared = [j for j, name in enumerate(grid.header) if name in source.categorical]
    dates = {j for j in grid.spelled() if chosen.columns[j] in chosen.dates}
    for j in dates - set(declared):
        grid.numbers[:, j] = as_days(grid, j)
    kind_of = cache(pd.CategoricalDtype)  # Genotypes have the same levels in every column.
    text = {
        j: _as_categories(grid.labels(j), kind_of)
        for j in sorted({*grid.spelled()} - dates | {*declared})
        if typing.is_text(grid, j)
    }
    extra = {}
    for name in chosen.from_sheets:
        place = source.find(name, "keep")
        is_date = name not in source.categorical and holds_dates(*place)
        extra[name] = pd.Series(as_days(*place)) if is_date else typing.read(*place)
    numbers = grid.numbers
    if text or any(column.dtype.kind != "f" for column in extra.values()):
        numbers = _dense_within_limit(numbers)
        numbers[:, list(text)] = np.nan
    if counting:
        names = np.array(chosen.names, dtype=object)
        if counting.shares is None:
            others = [*np.flatnonzero(pd.Index(names).isin(counting.covariates)), *text]
            counts = Features(numbers, names, {}, NO_INDICES)
            counting.shares = LogCpm.fit(counts, np.array(others, dtype=np.intp)).shares
        LogCpm(shares=dict(counting.shares)).overwrite(numbers, names, source.sample_ids)
        source.notes.append("Counts were turned into log2(1 + counts per million).")
    if sparse.issparse(numbers):
        added = [sparse.csr_array(column.to_numpy()[:, None]) for column in extra.values()]
        return sparse.csr_array(sparse.hstack([numbers, *added]) if added else numbers)
    if len(text) > 100:  # Replacing these one by one would take quadratic time.
        columns = {name: text.get(j, numbers[:, j]) for j, name in enumerate(chosen.names)}
        frame = pd.DataFrame(columns, source.sample_ids)
    else:
        frame = pd.DataFrame(numbers, source.sample_ids, chosen.names, copy=False)
        for j, levels in text.items():
            frame.isetitem(j, levels)
    for name, column in extra.items():
        frame[name] = column.array if column.dtype.kind == "f" else pd.Categorical(column)
    return frame


def _as_categories(labels: Array, kind_of: Callable[..., Any]) -> pd.Categorical:
    levels = tuple(sorted(set(labels) - {None}))
    codes = {level: code for code, level in enumerate([None, *levels], -1)}
    numbers = np.fromiter(map(codes.__getitem__, labels), np.int32, len(labels))
    return pd.Categorical.from_codes(numbers, dtype=kind_of(levels), validate=False)


def _dense_within_limit(numbers: Any) -> Any:
    if not sparse.issparse(numbers):
        return numbers
    if numbers.shape[0] * numbers.shape[1] > MAX_CELLS_MADE_DENSE:
        raise InputError(
            "Text features cannot join a sparse matrix this large. Leave them out, or code "
            "them as numbers."
        )
    return numbers.toarray()
