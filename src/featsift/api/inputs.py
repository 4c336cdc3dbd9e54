"""A file, a DataFrame or an array, as one `Table`."""

from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from featsift.data.checks import as_frame_or_array, check_dataset, one_per_row, outcome_per_row
from featsift.data.dataset import Dataset, Task
from featsift.errors import InputError, listed, option
from featsift.io import Table, read_table
from featsift.io.several import name_tables, read_tables
from featsift.runtime.text import as_unicode


def is_file(X: Any) -> bool:
    return isinstance(X, str | PathLike)


def several(X: Any) -> dict[str, Any] | None:
    """The tables by name, if X is a list of paths or a dict of paths and DataFrames."""
    if isinstance(X, list | tuple) and len(X) and all(map(is_file, X)):
        return name_tables(X)
    is_named = isinstance(X, dict) and len(X) > 0
    if is_named and all(is_file(one) or isinstance(one, pd.DataFrame) for one in X.values()):
        return {str(name): one for name, one in X.items()}
    return None


def source_name(X: Any) -> str:
    if tables := several(X):
        return ", ".join(source_name(one) if is_file(one) else name for name, one in tables.items())
    return as_unicode(Path(X).name) if is_file(X) else "data"


def as_table(
    X: Any,
    y: Any = None,
    groups: Any = None,
    task: Task = "auto",
    batch: Any = None,
    **reading: Any,
) -> Table:
    """Read a file, or a DataFrame that holds its own `target`. Anything else is taken as it is."""
    if isinstance(groups, str):
        reading["group"], groups = groups, None
    if isinstance(y, str):
        reading["target"], y = y, None
    if (
        (tables := several(X))
        or is_file(X)
        or (isinstance(X, pd.DataFrame) and reading.get("target"))
    ):
        if y is not None or groups is not None:
            raise InputError("Name the table's own columns, with target= and group=.")
        read: Any = partial(read_tables, tables) if tables else partial(read_table, X)
        if batch is None or isinstance(batch, str):
            return read(batch=batch, **reading)
        return replace(read(**reading), batch=batch)
    keep = reading.pop("keep", None)
    if reading:
        raise InputError(f"{listed(reading)} apply only to a file, or a DataFrame with target=.")
    if isinstance(X, Table):
        return replace(
            X, keep=X.keep if keep is None else keep, batch=X.batch if batch is None else batch
        )
    X = as_frame_or_array(X)
    n_rows, rows = X.shape[0], getattr(X, "index", None)
    names = X.columns if rows is not None else [f"x{i}" for i in range(X.shape[1])]
    is_labelled = rows is not None and not pd.api.types.is_integer_dtype(rows)

    def column(values: Any, name: str) -> pd.Series | None:
        if values is None:
            return None
        is_outcome = name == "y"
        found = (
            outcome_per_row(values, task, n_rows, rows)
            if is_outcome
            else one_per_row(values, name, n_rows, rows)
        )
        return found.rename(name) if found.ndim == 1 and found.name is None else found

    return Table(
        X=X,
        feature_names=[str(name) for name in names],
        sample_ids=[str(label) for label in (X.index if is_labelled else range(1, n_rows + 1))],
        y=column(y, "y"),
        groups=column(groups, "groups"),
        keep=[] if keep is None else keep,
        batch=X[batch] if isinstance(batch, str) and batch in names else column(batch, "batch"),
    )


def check_table(table: Table, task: Task) -> Dataset:
    """The checked data. It takes over the table's X, which should not be in memory twice."""
    if table.y is None:
        raise InputError(
            f"There is no outcome to predict. Name its column with {option('target')}."
        )
    X, table.X = table.X, None
    return check_dataset(X, table.y, groups=table.groups, task=task, names=table.feature_names)
