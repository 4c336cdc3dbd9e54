"""Feature columns as numbers: text becomes level numbers, and ids are recognised."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.errors import InputError, listed
from featsift.runtime.arrays import Array, Floats, Indices, as_dense

# In fewer rows, a real measurement could count upwards by chance.
_MIN_ROWS_FOR_ROW_NUMBER = 8
_CELLS_PER_COPY = 2**23


def encode_features(
    X: Any, names: Sequence[str] | Array | None = None
) -> tuple[Any, Array, dict[int, Array]]:
    """The values, names and text levels of a DataFrame, a 2-D array or a CSC matrix."""
    if X.shape[1] == 0:
        raise InputError("X has no columns. Pass at least 1 feature.")
    if names is None:
        names = X.columns if isinstance(X, pd.DataFrame) else [f"x{i}" for i in range(X.shape[1])]
    index = pd.Index([str(name) for name in np.asarray(names, dtype=object)], dtype=object)
    if not index.is_unique:
        raise InputError(
            f"Several columns share a name: {listed(index[index.duplicated()].unique())}. "
            "Rename them, so that the chosen ones can be told apart."
        )
    labels: Array = index.to_numpy()
    if sparse.issparse(X):
        values = sparse.csc_array(X, dtype=_float_type([X.dtype]))
        if not values.has_canonical_format:
            values = values.copy()
            values.sum_duplicates()
        return values, labels, {}
    if isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        return np.asarray(X, dtype=_float_type([X.dtype])), labels, {}
    return _encode_frame(pd.DataFrame(X), labels)


def _float_type(dtypes: Iterable[Any]) -> np.dtype[Any]:
    """float32 where that holds every value exactly."""
    return np.result_type(np.float32, *dtypes)


def _encode_frame(frame: pd.DataFrame, names: Array) -> tuple[Floats, Array, dict[int, Array]]:
    dtypes = frame.dtypes.to_numpy()
    numeric = {
        dtype for dtype in set(dtypes) if isinstance(dtype, np.dtype) and dtype.kind in "biuf"
    }
    plain = np.fromiter((dtype in numeric for dtype in dtypes), bool, len(dtypes))
    if plain.all():
        return frame.to_numpy(dtype=_float_type(numeric)), names, {}
    values = np.empty(frame.shape, order="F")
    # In parts, since pandas copies what it selects.
    for part in np.array_split(np.flatnonzero(plain), frame.size // _CELLS_PER_COPY + 1):
        values[:, part] = frame.iloc[:, part].to_numpy(dtype=np.float64)
    levels = {}
    for place in np.flatnonzero(~plain).tolist():
        column = frame.iloc[:, place]
        numbers = _as_numbers(column, names[place])
        if numbers is None:
            numbers, levels[place] = _number_levels(column)
        values[:, place] = numbers
    return values, names, levels


def _number_levels(column: pd.Series) -> tuple[Floats, Array]:
    """Each cell's place among the sorted levels that occur, and those."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, distinct = column.array.codes, column.dtype.categories.tolist()
    else:
        codes, distinct = pd.factorize(as_text(column).to_numpy())
    present = np.flatnonzero(np.bincount(codes[codes >= 0]))
    texts = np.array([str(distinct[code]) for code in present], dtype=object)
    # The spare entry is for missing cells, whose code is -1.
    numbers = np.full(len(distinct) + 1, np.nan)
    levels, numbers[present] = np.unique(texts, return_inverse=True)
    return numbers[codes], levels


def as_text(column: pd.Series) -> pd.Series:
    return column.astype(object).map(str, na_action="ignore")


def _as_numbers(column: pd.Series, name: str) -> Floats | None:
    """The column's numbers, or None if it is text."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return None
    if column.dtype.kind in "Mmc":
        raise InputError(
            f"Column {name!r} has type {column.dtype}. Convert it to real numbers, or drop it."
        )
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)
    is_word = np.isnan(numbers) & column.notna().to_numpy()
    if not is_word.any():
        return numbers
    if is_word.sum() < np.count_nonzero(~np.isnan(numbers)):
        row = int(is_word.argmax())
        raise InputError(
            f"Column {name!r} is mostly numbers, but row {column.index[row]} holds "
            f"{column.iloc[row]!r}. Correct it or make it missing. If the column really is "
            "categories, convert it with .astype('category')."
        )
    return None


def find_ids(values: Any, levels: dict[int, Array]) -> Indices:
    """Columns that only label rows: text that never repeats, and row numbers."""
    n_rows = values.shape[0]

    def column(place: int) -> Floats:
        return as_dense(values[:, [place]]).ravel()

    ids = [
        place
        for place, found in levels.items()
        if len(found) > 2 and len(found) == np.count_nonzero(~np.isnan(column(place)))
    ]
    if n_rows >= _MIN_ROWS_FOR_ROW_NUMBER:
        first, last = as_dense(values[[0, n_rows - 1]])
        with np.errstate(invalid="ignore"):
            suspects = np.flatnonzero(((first == 0) | (first == 1)) & (last - first == n_rows - 1))
        ids += [place for place in suspects.tolist() if (np.diff(column(place)) == 1).all()]
    return np.unique(np.array(ids, dtype=np.intp))
