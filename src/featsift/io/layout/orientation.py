"""Tell which way round a table is, and turn it so that samples are rows."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.data.matching import find_names, link_names, strip_affix
from featsift.errors import InputError, listed, option
from featsift.io import conventions
from featsift.io.formats.annotation import describe
from featsift.io.formats.grid import Grid
from featsift.io.formats.source import Layout, Source
from featsift.io.layout.joins import id_candidates, unjoinable


def orient(
    source: Source,
    sheet: Source | None,
    features_in: str | None,
    sample_id: str | None,
    names: list[str],
    like: Layout,
) -> None:
    """Settle `source.features_in`, and turn the grid if that is "rows"."""
    if source.features_in or features_in:
        found = source.features_in or features_in
    elif sheet is None:
        found = _orient_by_names(source.grid, names, like)
    elif sheet.target:  # A CLS file has no ids to go by, and comes with genes in rows.
        found = "rows"
    else:
        found = _orient_by_sheet(source.grid, sheet.grid, sample_id, like)
    source.features_in = source.layout.features_in = found
    if found == "rows":
        _turn(source, like)
    elif _starts_with_units(source.grid):
        source.notes.append("Left out the row under the header, as units or descriptions.")
        source.keep_samples(range(1, len(source.grid)))


def respell(source: Source, expected: Collection[str], like: Layout) -> None:
    """Give the features that a model expects the names that it knows them by."""
    header, known = source.grid.header, set(source.names())
    source.layout.example_names = tuple(header[:: len(header) // 10 + 1])
    found = find_names([name for name in expected if name not in known], header, like.example_names)
    if found := {name: j for name, j in found.items() if header[j] not in expected}:
        pairs = (f"{header[j]} for {name}" for name, j in found.items())
        source.notes.append(f"Some names are spelled otherwise than in training: {listed(pairs)}.")
        for name, j in found.items():
            header[j] = name


def _orient_by_names(grid: Grid, names: list[str], like: Layout) -> str | None:
    """Say where the features are, from where names of columns turn up."""
    if set(names) <= set(grid.header):
        return "columns"
    axes = {"columns": grid.header, "rows": list(grid.text(_name_column(grid, like)))}
    across, down = (link.n_shared for link in link_names(axes, {0: names}, 0.51).values())
    return "rows" if down > across else "columns" if across else like.features_in or "columns"


def _orient_by_sheet(grid: Grid, sheet: Grid, sample_id: str | None, like: Layout) -> str:
    """Say where the features are, from where the sheet's ids turn up. Shape proves nothing."""
    ours = {-1: grid.header[1:]} | id_candidates(grid, sample_id, is_sheet=False)
    theirs = id_candidates(sheet, sample_id, is_sheet=True)
    shares = [0.0, 0.0]
    for (j, _), link in link_names(ours, theirs, enough=0.51).items():
        shares[j >= 0] = max(shares[j >= 0], link.n_shared / max(len(ours[j]), 1))
    across, down = shares
    if min(shares) > 0.5 and not like.features_in:
        raise InputError(
            "The sample sheet's ids match both the header and a column of the data. "
            f"Pass {option('features_in', 'rows')} or {option('features_in', 'columns')}."
        )
    if not any(shares):
        raise unjoinable([grid.header[len(grid.header) // 2 :], *[*ours.values()][1:]], theirs)
    return str(like.features_in) if min(shares) > 0.5 else "rows" if across > down else "columns"


def _starts_with_units(grid: Grid) -> bool:
    """Whether the first row has no numbers, and words that never recur above others' numbers."""
    if len(grid) < 3 or sparse.issparse(grid.numbers) or not np.isnan(grid.numbers[0]).all():
        return False
    is_above_numbers = False
    for j in grid.spelled():
        if 0 in grid.words(j)[0]:
            first, *rest = grid.text(j)
            if first in rest:
                return False
            is_above_numbers |= j > 0 and not np.isnan(grid.values(j)).all()
    return is_above_numbers


def _turn(source: Source, like: Layout) -> None:
    """Make the samples the rows of a table whose features were."""
    grid, header = source.grid, source.grid.header
    names = 0 if source.fact_columns else _name_column(grid, like)
    counters = [j for j, name in enumerate(header) if conventions.ROW_NUMBER.fullmatch(name)]
    others = np.setdiff1d(range(len(header)), [names, *filter(grid.may_count_rows, counters)])
    if source.fact_columns:
        facts = list(range(1, source.fact_columns))
    else:
        facts = [j for j in others if _describes_features(grid, j)]
    if like.sample_affix and any(inner := strip_affix(header, like.sample_affix)):
        facts = [j for j in others if not inner[j]]
    if facts:
        table = pd.DataFrame({header[j]: grid.text(j) for j in facts})
        source.annotations = describe(table)
        source.notes.append(f"Read as facts about features, not as samples: {listed(table, 10)}.")
        flags = table[list(filter(conventions.FLAG.fullmatch, table))]
        source.flagged = set(np.flatnonzero(flags.isin(conventions.FLAGGED).any(axis=1)).tolist())
    if not len(samples := np.setdiff1d(others, facts)):
        raise InputError("The features seem to be in rows, but no column holds mostly numbers.")
    source.sample_ids, source.layout.feature_column = [header[j] for j in samples], header[names]
    source.grid = grid.take(columns=samples).transpose(list(grid.text(names)))


def _name_column(grid: Grid, like: Layout) -> int:
    """Return the column that names the rows: the first, unless it is row numbers or data."""
    if like.feature_column and like.feature_column in grid.header:
        return grid.header.index(like.feature_column)
    texts = [j for j in grid.spelled() if len(set(grid.words(j)[1])) > len(grid) / 2]
    first = int(grid.is_row_number(0) and len(grid.header) > 1)
    values = pd.Series(grid.values(first))
    is_axis = values.is_monotonic_increasing or values.is_monotonic_decreasing  # wavelengths
    is_named = not grid.header[first] or _describes_features(grid, first)
    if (is_named or is_axis) and not (texts and grid.may_count_rows(first)):
        return first
    return [*texts, 0][0]


def _describes_features(grid: Grid, column: int) -> bool:
    if conventions.FACT.fullmatch(grid.header[column]) or conventions.FLAG.fullmatch(
        grid.header[column]
    ):
        return True
    n_words = len(grid.words(column)[0])
    if not n_words and not np.isnan(grid.numbers[0, column]):
        return False
    return n_words >= int(np.count_nonzero(~np.isnan(grid.values(column))))
