"""Some rows of a large array, without a copy of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featsift.runtime.arrays import Array, Indices


@dataclass(frozen=True, eq=False)
class RowView:
    """As much of an array as `Dataset` needs. Methods read a wide table by blocks of columns."""

    base: Array
    rows: Indices

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.base.shape[1]

    def __getitem__(self, key: Any) -> Any:
        """`view[rows]` is another view, and `view[:, columns]` an array."""
        if not isinstance(key, tuple):
            return RowView(self.base, self.rows[key])
        rows, columns = self.rows[key[0]], key[1]
        return self.base[rows if isinstance(columns, slice) else rows[:, None], columns]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.base[self.rows], dtype)
