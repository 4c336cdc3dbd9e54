"""Turn what a user passes into a `Dataset`, or say what is wrong with it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from featsift.data.dataset import Dataset, Task
from featsift.data.features import encode_features, find_ids, listed
from featsift.data.limits import MAX_CLASSES, check_size
from featsift.errors import InputError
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
    groups : array-like of shape (n_rows,), optional
        Each row's subject, where subjects give several rows.
    task : {"auto", "classification", "regression"}
    names : sequence of str, optional
        Feature names, for an X that has none of its own.
    """
    if isinstance(X, Dataset):
        return X
    if y is None:
        raise InputError("Selection requires y to be passed, but the target y is None.")
    check_size(getattr(X, "shape", ()), is_sparse=sparse.issparse(X))
    rows = X.index if isinstance(X, pd.DataFrame) else None
    if rows is None:
        X = check_array(X, accept_sparse="csc", dtype=None, ensure_all_finite=False)
    values, feature_names, levels = encode_features(X, names)
    if values.shape[0] < MIN_ROWS:
        raise InputError(f"X has {values.shape[0]} sample(s). Selection needs {MIN_ROWS} or more.")
    target, classes = _encode_target(_one_per_row(y, "y", values.shape[0], rows), task)
    if groups is not None:
        groups = _encode_groups(_one_per_row(groups, "groups", values.shape[0], rows))
    data = Dataset(values, target, classes, feature_names, levels, groups, find_ids(values, levels))
    refuse_infinity(data, rows)
    return data


def infer_task(y: pd.Series) -> Task:
    """Text, booleans, categories and few whole numbers are classes; other numbers are not."""
    y = y.dropna().infer_objects()
    if y.dtype.kind not in "iuf":
        return "classification"
    distinct = y.unique().astype(np.float64)
    few = len(distinct) <= min(MAX_NUMBERED_CLASSES, len(y) / 3)
    whole = (distinct == np.round(distinct)).all()
    return "classification" if len(distinct) <= 2 or (few and whole) else "regression"


def refuse_infinity(data: Dataset, rows: pd.Index | None = None) -> None:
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


def _one_per_row(values: Any, name: str, n_rows: int, rows: pd.Index | None) -> pd.Series:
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


def _encode_target(y: pd.Series, task: Task) -> tuple[Array, Array | None]:
    if task not in {"auto", "classification", "regression"}:
        raise InputError(f"task is {task!r}. Pass 'auto', 'classification' or 'regression'.")
    y = y.infer_objects()
    if y.dtype.kind in "Mmc":
        raise InputError(f"y has type {y.dtype}. Convert it to real numbers or to class labels.")
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise InputError(f"y holds infinity in row {y.index[np.isinf(y)][0]}. Leave that row out.")
    if y.nunique() < 2:
        raise InputError(
            f"y is {y.iloc[0]} in every row. With 1 class there is nothing to predict."
        )
    if (infer_task(y) if task == "auto" else task) == "regression":
        numbers = pd.to_numeric(y.astype(object), errors="coerce")
        if numbers.isna().any():
            raise InputError(
                f"A regression needs numbers, but y holds {listed(y[numbers.isna()].unique())}. "
                "Correct these, or pass task='classification'."
            )
        return numbers.to_numpy(dtype=np.float64), None
    labels = y.to_numpy()
    if labels.dtype == object and pd.api.types.infer_dtype(labels).startswith("mixed"):
        labels = labels.astype(str)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) > min(max(len(y) / 2, 2), MAX_CLASSES):
        raise InputError(
            f"y has {len(classes)} classes in {len(y)} rows: {listed(classes)}. The limit is half "
            f"the rows, or {MAX_CLASSES:,}. If it is a measurement, make every value a number; "
            "otherwise merge the rare classes."
        )
    return codes, classes


def _encode_groups(groups: pd.Series) -> Indices:
    codes, subjects = pd.factorize(groups)
    if len(subjects) < 2:
        raise InputError(
            "All rows are in one group, so none can be held out. "
            "Pass each row's subject as its group, or no groups."
        )
    return codes
