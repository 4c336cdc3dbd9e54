"""Turn what a user passes into a `Dataset`, or say what is wrong with it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.data.dataset import Dataset, Features, Task
from featsift.data.features import encode_features, find_ids
from featsift.data.limits import check_size
from featsift.data.outcomes import OUTCOMES, Outcome, Survival
from featsift.errors import InputError, listed, option
from featsift.runtime.arrays import Array, Indices

MIN_ROWS = 4
# Whole numbers count as classes up to this many distinct values.
MAX_NUMBERED_CLASSES = 20
# Squares of larger values overflow.
_LARGEST_VALUE = 1e150


def check_dataset(
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    task: Task = "auto",
    names: Sequence[str] | Array | None = None,
) -> Dataset:
    """Check features and a target. A float array is not copied, and a `Dataset` passes through.

    Parameters
    ----------
    X : array, DataFrame or sparse matrix of shape (n_rows, n_features)
        May have missing values and text columns.
    y : array-like of shape (n_rows,)
        For survival, a structured array or a DataFrame of the event and then its time.
    groups : array-like of shape (n_rows,), optional
        Each row's subject, where subjects give several rows.
    task : {"auto", "classification", "regression", "survival"}
    names : sequence of str, optional
        Feature names, for an X that has none of its own.
    """
    if isinstance(X, Dataset):
        return X
    if y is None:
        raise InputError("Selection requires y to be passed, but the target y is None.")
    X = as_frame_or_array(X)
    rows = row_labels(X)
    values, feature_names, levels = encode_features(X, names)
    if values.shape[0] < MIN_ROWS:
        raise InputError(f"X has {values.shape[0]} sample(s). Selection needs {MIN_ROWS} or more.")
    y = outcome_per_row(y, task, values.shape[0], rows)
    if groups is not None:
        groups = _encode_groups(one_per_row(groups, "groups", values.shape[0], rows))
    outcome = _encode_outcome(y, task, groups)
    data = Dataset(values, feature_names, levels, find_ids(values, levels), outcome)
    refuse_infinity(data, rows)
    return data


def as_frame_or_array(X: Any) -> Any:
    """A pandas DataFrame for any table with named columns, or else a 2-D array or CSC matrix."""
    check_size(getattr(X, "shape", ()), is_sparse=sparse.issparse(X))
    if hasattr(X, "to_pandas"):  # Arrow and Polars.
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame):
        return X
    from sklearn.utils import check_array  # A prediction from a file never needs it.

    return check_array(X, accept_sparse="csc", dtype=None, ensure_all_finite=False)


def row_labels(X: Any) -> pd.Index | None:
    return X.index if isinstance(X, pd.DataFrame) else None


def infer_task(y: pd.Series) -> Task:
    """Text, booleans, categories and few whole numbers are classes; other numbers are not."""
    y = y.dropna().infer_objects()
    if y.dtype.kind not in "iuf":
        return "classification"
    distinct = y.unique().astype(np.float64)
    few = len(distinct) <= min(MAX_NUMBERED_CLASSES, len(y) / 3)
    whole = (distinct == np.round(distinct)).all()
    return "classification" if len(distinct) <= 2 or (few and whole) else "regression"


def refuse_infinity(data: Features, rows: pd.Index | None = None) -> None:
    low, high = data.ranges
    wild = np.flatnonzero(np.fmax(-low, high).astype(np.float64) > _LARGEST_VALUE)
    if len(wild):
        column = data.columns(wild[:1]).ravel().astype(np.float64)
        row = int(np.argmax(np.abs(column) > _LARGEST_VALUE))
        raise InputError(
            f"Column {data.names[wild[0]]!r} holds {column[row]} in row "
            f"{row if rows is None else rows[row]}. Replace it with a number of ordinary size, or "
            "leave it missing. Infinity often comes from the logarithm of zero."
        )


def one_per_row(values: Any, name: str, n_rows: int, rows: pd.Index | None) -> pd.Series:
    if sparse.issparse(values):
        values = values.toarray()
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if not isinstance(values, pd.Series | pd.Categorical):
        # As objects, a list's missing values are not turned into the text "nan".
        values = np.asarray(values, dtype=object if isinstance(values, list) else None)
        if values.shape[1:] not in {(), (1,)} or not values.ndim:
            raise InputError(f"{name} has shape {values.shape}. Pass one value per row of X.")
        values = values.ravel()
    if len(values) != n_rows:
        raise InputError(f"X has {n_rows} rows but {name} has {len(values)}. Pass one per row.")
    if not isinstance(values, pd.Series):
        values = pd.Series(values, index=rows)
    elif rows is not None and not values.index.equals(rows) and values.index.isin(rows).all():
        raise InputError(
            f"X and {name} have the same row labels in another order. Align them with "
            f"{name}.loc[X.index], or pass {name}.to_numpy() if the order is already right."
        )
    if (missing := values.isna().to_numpy()).any():
        raise InputError(
            f"{name} is missing (NaN) in {missing.sum()} row(s): {listed(values.index[missing])}. "
            "Fill these in or leave the rows out."
        )
    return values


def outcome_per_row(y: Any, task: Task, n_rows: int, rows: pd.Index | None) -> Any:
    """A Series, or for survival a DataFrame of the event and its time."""
    if getattr(getattr(y, "dtype", None), "names", None):
        y, task = pd.DataFrame(y, rows if len(y) == n_rows else None), "survival"
    is_pair = isinstance(y, pd.DataFrame) and y.shape[1] == 2
    if task != "survival" and not (is_pair and [t.kind == "b" for t in y.dtypes] == [True, False]):
        if is_pair:
            raise InputError(
                "y has two columns. Pass one value per row of X or, if these are an event and then "
                f"its time, {option('task', 'survival')}."
            )
        return one_per_row(y, "y", n_rows, rows)
    if (y := pd.DataFrame(y)).shape[1] != 2:
        raise InputError(
            "A survival outcome has two columns, the event and then its time. Pass a structured "
            f"array or a DataFrame of both, or name a file's with {option('time')}."
        )
    return pd.concat([one_per_row(part, "y", n_rows, rows) for _, part in y.items()], axis=1)


def _encode_outcome(y: Any, task: Task, groups: Indices | None) -> Outcome:
    if task != "auto" and task not in OUTCOMES:
        raise InputError(f"task is {task!r}. Pass one of {listed(['auto', *OUTCOMES])}.")
    if isinstance(y, pd.DataFrame):
        if task not in {"auto", "survival"}:
            raise InputError(f"y is an event and its time, so the task is survival, not {task}.")
        return Survival.encode(y, groups)
    y = y.infer_objects()
    if y.dtype.kind in "Mmc":
        raise InputError(f"y has type {y.dtype}. Convert it to real numbers or to class labels.")
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise InputError(f"y holds infinity in row {y.index[np.isinf(y)][0]}. Leave that row out.")
    if y.nunique() < 2:
        raise InputError(
            f"y is {y.iloc[0]} in every row. With 1 class there is nothing to predict."
        )
    return OUTCOMES[infer_task(y) if task == "auto" else task].encode(y, groups)


def _encode_groups(groups: pd.Series) -> Indices:
    codes, subjects = pd.factorize(groups)
    if len(subjects) < 2:
        raise InputError(
            "All rows are in one group, so none can be held out. "
            "Pass each row's subject as its group, or no groups."
        )
    return codes
