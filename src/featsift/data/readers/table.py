"""From a file to features, an outcome and an account of what was understood."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from featsift.data.readers.columns import Typing, find_ids
from featsift.data.readers.formats import read_source
from featsift.data.readers.grid import Options
from featsift.data.readers.names import (
    fold,
    locate,
    locate_one,
    make_unique,
    matches,
    numbered,
)
from featsift.data.readers.samples import find_orientation, join, turn

File = str | PathLike[str]


@dataclass
class Table:
    X: Any
    feature_names: list[str]
    sample_ids: list[str]
    y: pd.Series | None
    groups: pd.Series | None
    keep: list[str]
    annotations: pd.DataFrame
    id_columns: list[str]
    notes: list[str]


def read_table(
    path: File,
    *,
    target: str | None = None,
    group: str | None = None,
    keep: Sequence[str] = (),
    drop: Sequence[str] = (),
    samples: File | None = None,
    sample_id: str | None = None,
    annotation: File | None = None,
    features_in: Literal["rows", "columns"] | None = None,
    log_cpm: bool = False,
    categorical: Sequence[str] = (),
    text_as_missing: bool = False,
    encoding: str = "utf-8",
    decimal: Literal[".", ","] | None = None,
    no_header: bool = False,
    worksheet: str | None = None,
    layer: str | None = None,
    target_optional: bool = False,
    expected_features: Sequence[str] = (),
) -> Table:
    """Read a data file."""
    named = [name for name in (target, group, sample_id, *categorical) if name]
    options = Options(encoding, decimal, no_header, worksheet, layer, set(map(fold, named)))
    side = Options(encoding, all_labels=True)
    source = read_source(Path(path), options)
    sheet = read_source(Path(samples), side).grid if samples else None
    where = (
        source.features_in
        or features_in
        or find_orientation(source.grid, sheet, sample_id, [*named, *expected_features])
    )
    if where == "rows":
        turn(source)
    joined = join(source, sheet, sample_id) if sheet is not None else None
    grid = source.grid
    cols = [(g, j) for g in [*source.sheets, grid] for j in range(len(g.header))]
    names = [g.header[j] for g, j in cols]
    if target and target_optional and not matches(target, names):
        target = None
    t = cols[locate_one(target, names, "--target")] if target else None
    g = cols[locate_one(group, names, "--group")] if group else None
    dropped = {names[i] for n in drop for i in locate(n, names, "--drop")}
    kept = [names[locate(n, names, "--keep")[0]] for n in keep]
    out = dropped | {c[0].header[c[1]] for c in (t, g) if c}
    features = [j for j, n in enumerate(grid.header) if n not in out]
    protected = {*kept, *expected_features}
    ids = (
        find_ids(grid, [j for j in features if grid.header[j] not in protected])
        if where != "rows"
        else []
    )
    sample_ids = source.sample_ids or (list(grid.text(ids[0])) if ids else numbered(len(grid), ""))
    typing = Typing(categorical, text_as_missing, sample_ids)
    part = grid.take(columns=sorted(set(features) - set(ids)))
    X = pd.DataFrame(part.numbers, columns=make_unique(part.header), copy=False)
    for j in part.worded():
        if typing.is_text(part, j):
            X.isetitem(j, part.labels(j))
    y = pd.Series(typing.read(*t), name=t[0].header[t[1]]) if t else None
    groups = pd.Series(g[0].labels(g[1]), name=g[0].header[g[1]]) if g else None
    return Table(
        X,
        list(X.columns),
        sample_ids,
        y,
        groups,
        kept,
        pd.DataFrame(index=X.columns),
        [grid.header[j] for j in ids],
        source.notes,
    )
