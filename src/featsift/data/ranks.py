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
    return _number_runs(rows, np.argsort(rows, axis=1), is_dense)


@kernel
def _number_runs(rows: Floats, orders: Indices, is_dense: bool) -> Floats:
    n_rows, length = rows.shape
    ranks = np.empty((n_rows, length), np.float32)
    for row in range(n_rows):
        start, rank, last = 0, -1, np.nan
        for place in range(length):
            item = np.uintp(orders[row, place])
            is_new, last = rows[row, item] != last, rows[row, item]
            start, rank = place if is_new else start, rank + is_new
            ranks[row, item] = rank if is_dense else start
        end, last = 0, np.nan
        for place in range(-1 if is_dense else length - 1, -1, -1):
            item = np.uintp(orders[row, place])
            end, last = place if rows[row, item] != last else end, rows[row, item]
            ranks[row, item] = (ranks[row, item] + end) / 2
    return ranks
