"""Weka's correlation, which extends Pearson's to text columns and to classes."""

from typing import Any

import numpy as np
from scipy import sparse

from featsift.data.checks import check_dataset
from featsift.data.dataset import Dataset, Task
from featsift.data.sparse_columns import scale_sparse
from featsift.data.standardise import standardise
from featsift.runtime.arrays import Floats, Indices
from featsift.scores.base import score_blocks, score_for


@score_for("classification", "regression", "survival")
def correlation(X: Any, y: Any = None, *, task: Task = "auto") -> Floats:
    """Each column's absolute correlation with the target, from 0 to 1.

    A text column or a class target stands for one indicator per level, and the correlations of
    these are averaged by the levels' shares of the rows. Missing values count as the column's
    mean, or as its commonest level.
    """
    data = check_dataset(X, y, task=task).for_search()

    def score(columns: Indices) -> Floats:
        block = Correlator(data, columns)
        return data.outcome.choose(
            classification=lambda: block.with_levels(filled_levels(data.outcome.values)),
            regression=lambda: block.with_numbers(data.outcome.target),
        )()

    return score_blocks(data, score)


def filled_levels(codes: Floats) -> Indices:
    """Number the levels that occur from 0, and give missing values the commonest."""
    known = ~np.isnan(codes)
    _, numbers, counts = np.unique(codes[known], return_inverse=True, return_counts=True)
    filled = np.full(len(codes), counts.argmax() if known.any() else 0)
    filled[known] = numbers
    return filled


class Correlator:
    """A block of columns, made ready to be correlated with one variable after another."""

    def __init__(self, data: Dataset, columns: Indices) -> None:
        self._n_rows, self._is_text = data.n_rows, data.is_text[columns]
        self._numbers = _unit_spread(data, columns[~self._is_text])
        texts = [filled_levels(codes) for codes in data.columns(columns[self._is_text]).T]
        widths = np.array([codes.max() + 1 for codes in texts], dtype=np.intp)
        self._owners = np.repeat(np.arange(len(texts)), widths)
        nothing = sparse.csr_array((0, data.n_rows))
        self._levels = sparse.vstack([nothing, *map(_indicators, texts)], format="csr")
        self._shares = self._levels.sum(axis=1) / data.n_rows

    def with_numbers(self, standardised: Floats) -> Floats:
        """Each column's correlation with a variable of mean 0 and standard deviation 1."""
        of_levels = np.abs(self._levels @ standardised) / self._n_rows / _spread(self._shares)
        of_numbers = np.abs(standardised @ self._numbers) / self._n_rows
        return self._gather(of_numbers, of_levels * self._shares)

    def with_levels(self, codes: Indices, *, weigh_by_joint_share: bool = False) -> Floats:
        """Each column's correlation with a variable of levels.

        A pair of levels weighs the product of their shares, or else the share that has both.
        """
        other = _indicators(codes)
        shares = other.sum(axis=1) / self._n_rows
        covariances = other @ self._numbers / self._n_rows
        covariances = covariances - np.outer(shares, covariances.sum(axis=0))
        joint = (self._levels @ other.T).toarray() / self._n_rows
        by_chance = np.outer(self._shares, shares)
        pairs = np.abs(joint - by_chance) / np.outer(_spread(self._shares), _spread(shares))
        pairs *= joint if weigh_by_joint_share else by_chance
        return self._gather(shares / _spread(shares) @ np.abs(covariances), pairs.sum(axis=1))

    def spreads(self) -> Floats:
        """CFS's weight of each column: 1 for numbers, and less for text."""
        return np.sqrt(self._gather(1.0, self._shares**2 * (1 - self._shares)))

    def _gather(self, of_numbers: Floats | float, of_levels: Floats) -> Floats:
        result = np.empty(len(self._is_text))
        result[~self._is_text] = of_numbers
        result[self._is_text] = np.bincount(self._owners, of_levels)
        return result


def standardised_numbers(data: Dataset, columns: Indices) -> Floats:
    """Numeric columns that vary, with a standard deviation of 1 after their gaps are filled."""
    values = standardise(data, columns, np.float64)[0]
    values /= np.sqrt(np.einsum("ij,ij->j", values, values) / data.n_rows)
    return values


def _unit_spread(data: Dataset, columns: Indices) -> Any:
    """Complete columns with a standard deviation of 1. Sparse ones stay sparse, and uncentred."""
    return (scale_sparse if sparse.issparse(data.values) else standardised_numbers)(data, columns)


def _indicators(codes: Indices) -> Any:
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def _spread(shares: Floats) -> Floats:
    """The standard deviation of indicators; 1 for a constant one, whose covariances are 0."""
    return np.where(shares < 1, np.sqrt(shares * (1 - shares)), 1)
