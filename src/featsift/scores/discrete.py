"""Scores of columns that are cut into bins by Fayyad and Irani's MDL rule, as in Weka.

A text column's levels are its bins. Missing values are shared out among the bins.
"""

from typing import Any

import numpy as np
from scipy.special import xlogy

from featsift.data.checks import check_dataset
from featsift.data.dataset import Dataset, Task
from featsift.errors import InputError
from featsift.runtime.arrays import Array, Floats, Indices
from featsift.scores import discrete_kernels
from featsift.scores.base import score_blocks, score_for

# CFS counts every pair of two columns' levels, which takes 270 MB at this limit.
MAX_LEVELS = 4096


@score_for("classification", is_binned=True)
def info_gain(X: Any, y: Any = None, *, task: Task = "auto") -> Floats:
    """The bits that each column's bin tells about the class. A column with no cut scores 0."""
    return _score(check_dataset(X, y, task=task), discrete_kernels.INFO_GAIN, "Information gain")


@score_for("classification", is_binned=True)
def chi_squared(X: Any, y: Any = None, *, task: Task = "auto") -> Floats:
    """Pearson's chi-squared of each column's bins against the classes, without correction."""
    return _score(check_dataset(X, y, task=task), discrete_kernels.CHI_SQUARED, "Chi-squared")


@score_for("classification", is_binned=True)
def significance(X: Any, y: Any = None, *, task: Task = "auto") -> Floats:
    """Ahmad and Dey's two-way association of bins and classes, in Weka's form. It can exceed 1."""
    return _score(check_dataset(X, y, task=task), discrete_kernels.SIGNIFICANCE, "Significance")


class Discretiser:
    """Cuts the columns of one data set into bins.

    Attributes
    ----------
    target : uint16 array of shape (n_rows,)
        Class numbers that count only the classes with rows.
    n_classes : int
    """

    def __init__(self, data: Dataset, method: str) -> None:
        if not data.outcome.n_classes:
            raise InputError(
                f"{method} needs classes, not a {data.outcome.task}. Use anova, correlation, "
                "relieff, mic or cfs, or set the task to classification if the numbers are labels."
            )
        self._data, self._method = data, method
        self.target, self.n_classes = self._number_levels(data.outcome.values, "The target")
        counts = np.arange(data.n_rows + 1)
        bits = xlogy(counts, counts) / np.log(2)
        self._unit = 2**61 / bits[-1]
        self._table = np.rint(bits * self._unit).astype(np.int64)

    def __call__(self, columns: Indices) -> tuple[Array, Indices]:
        """Bin numbers of shape (n_columns, n_rows), and each column's count of bins.

        A missing value is numbered with that count.
        """
        values = np.ascontiguousarray(self._data.columns(columns).T, dtype=np.float64)
        codes = np.empty(values.shape, dtype=np.uint16)
        orders = np.argsort(values, axis=1)
        n_levels = discrete_kernels.bin_columns(
            values, orders, self.target, self.n_classes, self._table, self._unit, codes
        )
        for place in np.flatnonzero(self._data.is_text[columns]):
            what = f"Column {self._data.names[columns[place]]!r}"
            codes[place], n_levels[place] = self._number_levels(values[place], what)
        return codes, n_levels

    def _number_levels(self, values: Array, what: str) -> tuple[Array, int]:
        levels, codes = np.unique(values, return_inverse=True)
        if len(levels) > MAX_LEVELS:
            raise InputError(
                f"{what} has {len(levels):,} levels. {self._method} takes at most {MAX_LEVELS:,}. "
                "Merge the rare levels, or leave it out."
            )
        return codes.astype(np.uint16), int(np.count_nonzero(~np.isnan(levels)))


def _score(data: Dataset, measure: int, method: str) -> Floats:
    cut = Discretiser(data, method)

    def score(columns: Indices) -> Floats:
        return discrete_kernels.table_scores(*cut(columns), cut.target, cut.n_classes)[measure]

    return score_blocks(data, score)
