"""Shuffled copies of a table, stacked so that any model predicts many in one call."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.runtime.arrays import Indices, Masks

# Cells in one stack: enough to hide a model's cost per call, and at most 64 MB.
_STACK_CELLS = 2**23


def take_inputs(table: Any, inputs: Indices) -> Any:
    """These columns, as an array or a CSC matrix."""
    if isinstance(table, pd.DataFrame):
        return table.iloc[:, inputs].to_numpy(dtype=np.float64, na_value=np.nan)
    return table.tocsc()[:, inputs] if sparse.issparse(table) else table[:, inputs]


class ShuffledTable:
    """Makes stacks in the table's own form: an array, a sparse matrix or a DataFrame.

    `features` gives each column's bit in a mask. Columns of one feature are shuffled together.
    """

    def __init__(self, table: Any, features: Indices) -> None:
        self._features, self._n_rows, self._names = features, table.shape[0], None
        if isinstance(table, pd.DataFrame) and len(dtypes := set(table.dtypes)) == 1:
            (dtype,) = dtypes
            if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
                table, self._names = table.to_numpy(), table.columns
        if isinstance(table, np.ndarray):
            table = np.asfortranarray(table)
        self._table = table.tocoo() if sparse.issparse(table) else table
        self.n_per_stack = max(_STACK_CELLS // max(table.size, 1), 1)

    def stack(self, masks: Masks, rng: np.random.Generator) -> Any:
        """One copy of the rows for each mask, one under the other, each feature freshly mixed."""
        table, n_rows = self._table, self._n_rows
        moved = np.flatnonzero(masks.any(axis=0))
        # The copies share each feature's permutation, as they do on the compiled path.
        orders = rng.permuted(np.tile(np.arange(n_rows, dtype=np.int32), (len(moved), 1)), axis=1)
        is_on = masks[:, self._features]
        order_of = np.searchsorted(moved, self._features)
        if sparse.issparse(table):
            rows = np.tile(table.row, (len(masks), 1))
            copies, cells = np.nonzero(is_on[:, table.col])
            destinations = np.argsort(orders, axis=1)
            rows[copies, cells] = destinations[order_of[table.col[cells]], table.row[cells]]
            rows += n_rows * np.arange(len(masks), dtype=rows.dtype)[:, None]
            positions = rows.ravel(), np.tile(table.col, len(masks))
            shape = n_rows * len(masks), table.shape[1]
            return sparse.csr_array((np.tile(table.data, len(masks)), positions), shape=shape)
        columns = np.flatnonzero(is_on.any(axis=0))
        if isinstance(table, pd.DataFrame):
            frame = pd.concat([table] * len(masks), ignore_index=True)
            for column in columns.tolist():
                rows = np.where(is_on[:, [column]], orders[order_of[column]], np.arange(n_rows))
                frame.isetitem(column, table.iloc[:, column].array.take(rows.ravel()))
            return frame
        # Column by column in memory, so that every copy below is of one contiguous run.
        stack = np.repeat(table.T[:, None], len(masks), axis=1)
        mixed = np.take_along_axis(table.T[columns], orders[order_of[columns]], axis=1)
        places, copies = np.nonzero(is_on[:, columns].T)
        stack[columns[places], copies] = mixed[places]
        stack = stack.reshape(table.shape[1], -1).T
        return stack if self._names is None else pd.DataFrame(stack, columns=self._names)
