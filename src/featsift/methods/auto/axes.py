"""The principal axes of some rows, along which ridge regression needs no solver."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from featsift.data.dataset import BLOCK_CELLS
from featsift.methods.auto.pool import MAX_PRODUCTS, Pool
from featsift.runtime.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class Axes:
    """The eigenvectors of the products between rows.

    Attributes
    ----------
    rows : ndarray
        The pool's rows that the axes describe.
    variances : array of shape (n_axes,)
        The eigenvalues of the rows' centred products, over the number of inputs.
    vectors : array of shape (n_rows, n_axes), or None
        Where the table is too large to decompose, each row is an axis and has no variance.
    """

    rows: Indices
    variances: Floats
    vectors: Floats | None

    @classmethod
    def of(cls, pool: Pool, rows: Indices) -> "Axes":
        if pool.products is not None:
            products = pool.products[np.ix_(rows, rows)]
            products -= products.mean(axis=0)
            products -= products.mean(axis=1, keepdims=True)
            variances, vectors = _decompose(products)
        elif pool.n_inputs == len(pool.values) <= MAX_PRODUCTS:
            values = _centred(pool.values[:, rows])
            variances, loadings = _decompose(values @ values.T)
            vectors = values.T @ (loadings / np.sqrt(variances))
        else:
            return cls(rows, np.zeros(len(rows)), None)
        return cls(rows, variances.astype(np.float64) / pool.n_inputs, vectors)

    def coordinates(self, values: Floats) -> Floats:
        """Of variables that each have a value for every row of the pool."""
        if self.vectors is None:
            return _centred(values[:, self.rows])
        # Padding the vectors saves a copy of the values. They are centred, and so centre these.
        padded = np.zeros((values.shape[1], self.vectors.shape[1]), values.dtype)
        padded[self.rows] = self.vectors - self.vectors.mean(axis=0)
        return values @ padded

    def duals(self, fitted: Floats) -> Floats:
        """The weights of the rows that give these coordinates through their products."""
        if self.vectors is None:
            return np.zeros((len(self.rows), len(fitted)))
        duals = self.vectors @ (fitted / self.variances).T
        return duals - duals.mean(axis=0)

    def shared(self, n_inputs: int) -> Floats:
        """For each axis, the share of its variance that new samples will show too.

        This is Ledoit and Wolf's nonlinear shrinkage, less the level that noise alone gives.
        """
        if self.vectors is None or len(self.variances) < 2:
            return np.ones(len(self.variances))
        n_free, variances = len(self.rows) - 1, self.variances
        every = np.concatenate([variances, np.zeros(max(n_free - len(variances), 0))])
        distinct, counts = np.unique(every, return_counts=True)
        smoothed = variances * (1 + 1j * len(variances) ** -0.35)
        parts = np.array_split(smoothed, len(smoothed) * len(distinct) // BLOCK_CELLS + 1)
        sums = np.concatenate([(1 / (distinct - part[:, None])) @ counts for part in parts])
        stieltjes = sums / len(every)
        expected = 1 / (variances * np.square(np.abs(stieltjes)))
        is_wide = n_inputs > n_free
        noise = np.median(expected[: len(expected) // 4 + 1]) if is_wide else expected.min()
        return ((expected - noise) / variances).clip(0, 1)


def _centred(values: Floats) -> Floats:
    return values - values.mean(axis=1, keepdims=True)


def _decompose(products: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues that stand clear of rounding, in rising order, and their vectors."""
    variances, vectors = eigh(products, overwrite_a=True, check_finite=False, driver="evd")
    is_real = variances > max((1e-10 if products.itemsize == 8 else 2e-6) * variances[-1], 1e-9)
    return variances[is_real], vectors[:, is_real]
