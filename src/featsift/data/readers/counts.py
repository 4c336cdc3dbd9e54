"""Raw read counts: recognise them, and scale them by each sample's total."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from featsift.data.features import listed
from featsift.errors import InputError

_MIN_GENES = 50
_MIN_LARGEST_COUNT = 30  # Below it, whole numbers are more likely genotypes or scores.
_UNEVEN_TOTALS = 1.2


def note_raw_counts(values: Any) -> list[str]:
    """Say so if `values` are counts whose totals differ by sample."""
    if values.shape[1] < _MIN_GENES:
        return []
    first = _stored(values[:1])
    first = first[np.isfinite(first) & (first != 0)]
    # Estimated counts are only mostly whole.
    if not len(first) or (first % 1 == 0).mean() < 0.5:
        return []
    low, high = _range(values)
    totals = _totals(values)
    if low < 0 or high < _MIN_LARGEST_COUNT or totals.max() < _UNEVEN_TOTALS * totals.min():
        return []
    return [
        f"The values look like raw counts, with totals from {totals.min():,.0f} to "
        f"{totals.max():,.0f} per sample. If they are, a panel may only reflect sequencing "
        "depth: --log-cpm turns them into log2 counts per million."
    ]


def to_log_cpm(values: Any, sample_ids: list[str]) -> None:
    """Replace `values`, an array or a CSR matrix, by log2(1 + counts per million)."""
    if _range(values)[0] < 0:
        raise InputError("--log-cpm needs raw counts, but some values are negative.")
    totals = _totals(values)
    if empty := [sample_ids[row] for row in np.flatnonzero(totals == 0)]:
        raise InputError(f"--log-cpm needs counts, but these samples have none: {listed(empty)}.")
    stored, scale = _stored(values), 1e6 / totals
    stored *= scale.repeat(np.diff(values.indptr)) if sparse.issparse(values) else scale[:, None]
    np.log1p(stored, out=stored)
    stored /= np.log(2)


def _range(values: Any) -> tuple[float, float]:
    stored = _stored(values)
    return np.fmin.reduce(stored, None, initial=0), np.fmax.reduce(stored, None, initial=0)


def _totals(values: Any) -> NDArray[np.float64]:
    totals = np.asarray(values.sum(axis=1, dtype=float)).ravel()
    # Row by row, because `nansum` of the whole matrix would copy it.
    for row in np.flatnonzero(np.isnan(totals)):
        totals[row] = np.nansum(_stored(values[row : row + 1]), dtype=float)
    return totals


def _stored(values: Any) -> NDArray[np.floating]:
    return values.data if sparse.issparse(values) else values
