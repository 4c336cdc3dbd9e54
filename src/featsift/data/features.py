"""Feature columns as numbers: text becomes level numbers, and ids are recognised."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.errors import InputError, listed
from featsift.runtime.arrays import Array, Floats, Indices, as_dense

# In fewer rows, a real measurement could count upwards by chance.
_MIN_ROWS_FOR_COUNTER = 8
# Distinct whole numbers this close together are no measurement, which would repeat some.
_DENSE_STEP, _MIN_ROWS_IF_SHUFFLED = 3, 30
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
    """Columns that only label rows: text that never repeats, and counters."""
    n_rows = values.shape[0]

    def column(place: int) -> Floats:
        return as_dense(values[:, [place]]).ravel()

    ids = [
        place
        for place, found in levels.items()
        if len(found) > 2 and len(found) == np.count_nonzero(~np.isnan(column(place)))
    ]
    if n_rows >= _MIN_ROWS_FOR_COUNTER:
        ids += [place for place in _find_counters(values) if place not in levels]
    return np.unique(np.array(ids, dtype=np.intp))


def _find_counters(values: Any) -> list[int]:
    """Distinct whole numbers that only rise or fall along the file, or that did before a sort."""
    n_rows = values.shape[0]
    head = as_dense(values[:_MIN_ROWS_FOR_COUNTER]).astype(np.float64)
    with np.errstate(invalid="ignore"):
        is_whole = ~(head % 1 > 0).any(axis=0) & (np.isfinite(head).sum(axis=0) > len(head) / 2)
        steps, ordered = np.diff(head, axis=0), np.sort(head, axis=0)
        is_distinct = is_whole & ~(np.diff(ordered, axis=0) == 0).any(axis=0)
        is_monotone = ~(steps < 0).any(axis=0) | ~(steps > 0).any(axis=0)
        is_close = np.fmax.reduce(head) - ordered[0] < 2 * n_rows
    # In a table of counts or ranks, sorting by one of them must not turn it into a counter.
    are_counts = is_whole.mean() > 0.5 and is_whole.sum() > 3
    may_be_shuffled = is_close & (n_rows >= _MIN_ROWS_IF_SHUFFLED) & (not are_counts)
    counters = []
    for place in np.flatnonzero(is_distinct & (is_monotone | may_be_shuffled)).tolist():
        column = as_dense(values[:, [place]]).ravel().astype(np.float64)
        column = column[np.isfinite(column)]
        steps, gaps = np.diff(column), np.diff(np.sort(column))
        if len(column) < 0.9 * n_rows or (column % 1).any() or not gaps.all():
            continue
        if (steps > 0).all() or (steps < 0).all():
            if not are_counts or np.median(gaps) <= _DENSE_STEP or not np.ptp(gaps):
                counters.append(place)
        elif may_be_shuffled[place] and gaps.mean() < 2:
            counters.append(place)
    return counters
