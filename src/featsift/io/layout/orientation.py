"""Tell which way round a table is, and turn it so that samples are rows."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from featsift.errors import InputError, listed, option
from featsift.io.formats.annotation import describe
from featsift.io.formats.grid import Grid
from featsift.io.formats.source import Source
from featsift.io.layout.joins import SPELLINGS, id_candidates, is_row_number
from featsift.runtime.text import fold

# Numeric columns that describe a gene and would otherwise pass for samples.
_GENE_FACT = re.compile(
    r"chr(om|omosome)?|start|end|stop|(gene.?)?length|entrez.*|gene.?id|id", re.IGNORECASE
)


def orient(
    source: Source,
    sheet: Source | None,
    features_in: str | None,
    sample_id: str | None,
    names: Collection[str],
) -> None:
    """Settle `source.features_in`, and turn the grid if that is "rows"."""
    if source.features_in or features_in:
        source.features_in = source.features_in or features_in
    elif sheet is None:
        source.features_in = _orient_by_names(source.grid, names)
    elif sheet.target:  # A CLS file has no ids to go by, and comes with genes in rows.
        source.features_in = "rows"
    else:
        source.features_in = _orient_by_sheet(source.grid, sheet.grid, sample_id)
    if source.features_in == "rows":
        _turn(source)


def _orient_by_names(grid: Grid, names: Collection[str]) -> str:
    """Say where the features are, from where names of columns turn up."""
    wanted = set(map(fold, names))
    across = wanted.intersection(map(fold, grid.header))
    if across == wanted:
        return "columns"
    down = wanted.intersection(map(fold, grid.text(_name_column(grid))))
    return "rows" if len(down) > len(across) else "columns"


def _orient_by_sheet(grid: Grid, sheet: Grid, sample_id: str | None) -> str:
    """Say where the features are, from where the sheet's ids turn up. Shape proves nothing."""
    sheet_ids = {name for ids in id_candidates(sheet, sample_id).values() for name in ids if name}
    axes = [grid.header[1:], *id_candidates(grid, sample_id).values()]
    shares = np.zeros(len(axes))
    for spell in SPELLINGS:
        known = set(map(spell, sheet_ids))
        found = [len(known.intersection(map(spell, ids))) / max(len(ids), 1) for ids in axes]
        shares = np.maximum(shares, found)
        if shares.max() > 0.5:
            break
    across, down = shares[0], shares[1:].max(initial=0)
    if min(across, down) > 0.5:
        raise InputError(
            "The sample sheet's ids match both the header and a column of the data. "
            f"Pass {option('features_in', 'rows')} or {option('features_in', 'columns')}."
        )
    if not shares.any():
        raise InputError(
            f"No column of the sample sheet matches the data's header ({listed(grid.header)}) "
            f"or its first column ({listed(grid.text(0))}). Samples are joined by id, never "
            "by position: give both files the same ids, under a heading."
        )
    return "rows" if across > down else "columns"


def _turn(source: Source) -> None:
    """Make the samples the rows of a table whose features were."""
    grid = source.grid
    names = 0 if source.fact_columns else _name_column(grid)
    others = [j for j in range(len(grid.header)) if j != names and not is_row_number(grid, j)]
    if source.fact_columns:
        facts = list(range(1, source.fact_columns))
    else:
        facts = [j for j in others if _describes_features(grid, j)]
    if facts:
        table = pd.DataFrame({grid.header[j]: grid.text(j) for j in facts})
        source.annotations = describe(table)
        source.notes.append(f"Read as facts about features, not as samples: {listed(table, 10)}.")
    samples = np.setdiff1d(others, facts)
    source.sample_ids = [grid.header[j] for j in samples]
    source.grid = grid.take(columns=samples).transpose(list(grid.text(names)))


def _name_column(grid: Grid) -> int:
    """Return the column that names the rows: the first, unless it is row numbers or data."""
    values = pd.Series(grid.values(0))
    is_axis = values.is_monotonic_increasing or values.is_monotonic_decreasing  # wavelengths
    is_named = not grid.header[0] or _describes_features(grid, 0)
    if not is_row_number(grid, 0) and (is_named or is_axis):
        return 0
    return next((j for j in grid.spelled() if len(grid.words(j)[0]) > len(grid) / 2), 0)


def _describes_features(grid: Grid, column: int) -> bool:
    if _GENE_FACT.fullmatch(grid.header[column]):
        return True
    n_words = len(grid.words(column)[0])
    if not n_words and not np.isnan(grid.numbers[0, column]):
        return False
    return n_words >= int(np.count_nonzero(~np.isnan(grid.values(column))))
