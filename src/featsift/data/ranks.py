"""Ranks within each row of a complete block. SciPy's `rankdata` is slower."""

import numpy as np

from featsift.runtime.arrays import Floats, Indices
from featsift.runtime.kernels import kernel


def dense_ranks(rows: Floats) -> Floats:
    """0 for a row's lowest value, and one more for each higher one."""
    return _ranks(rows, is_dense=True)


def mean_ranks(rows: Floats) -> Floats:
    """Places from 0. Equal values share the mean of theirs."""
    return _ranks(rows, is_dense=False)


def _ranks(rows: Floats, *, is_dense: bool) -> Floats:
    rows = np.ascontiguousarray(rows)
    return _number_runs(rows.astype(np.float64), np.argsort(rows, axis=1), is_dense)


@kernel
def _number_runs(rows: Floats, orders: Indices, is_dense: bool) -> Floats:
    ranks = np.empty(rows.shape, np.float32)
    for row in range(len(rows)):
        values, order = rows[row], orders[row]
        start = n_runs = 0
        for end in range(1, len(order) + 1):
            if end == len(order) or values[order[end]] != values[order[start]]:
                for place in range(start, end):
                    ranks[row, order[place]] = n_runs if is_dense else (start + end - 1) / 2
                start, n_runs = end, n_runs + 1
    return ranks
