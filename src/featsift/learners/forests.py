"""Random forests, on values whose units cannot matter."""

from dataclasses import dataclass
from math import isqrt
from typing import Any

import numpy as np
from joblib import parallel_config
from scipy import sparse
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from featsift.data.dataset import Dataset
from featsift.data.outcomes import Outcome
from featsift.data.ranks import dense_ranks
from featsift.data.sparse_columns import count_nonzero, fill_sparse
from featsift.data.standardise import fill_and_encode, output_starts
from featsift.learners.tree_kernels import tree_splits
from featsift.runtime.arrays import Array, Floats, Indices, as_dense
from featsift.runtime.progress import report
from featsift.runtime.seeds import draw_seed
from featsift.runtime.threads import n_threads

MAX_ROWS = 10_000
# Trees are faster on dense columns, so a table stays sparse only above 64 MB and below this share.
_MAX_DENSE_CELLS, _MAX_SPARSE_SHARE = 16_000_000, 0.1
# A forest that sorts more values than this at each root is grown in parts, to show its progress.
_WORK_WORTH_PROGRESS = 200_000
# Below this many values sorted at a tree's root, threads only queue for the interpreter.
_WORK_WORTH_A_THREAD = 5_000
# What rounding leaves of a split that gains nothing.
_NO_GAIN = 1e-11


def _features_per_split(is_classification: bool, n_columns: int) -> int:
    """The square root for classes. A regression tries a third, but at most four times the root.

    With one column a split has no choice, and importance could not tell good from best.
    """
    root = max(isqrt(n_columns), min(n_columns, 2))
    return root if is_classification else int(np.clip(n_columns // 3, root, 4 * root))


class _SuitsItsTable:
    """Sets a forest's options from each table that it is given, as elimination narrows it."""

    def fit(self: Any, X: Any, y: Array) -> Any:
        self.max_features = _features_per_split(is_classifier(self), X.shape[1])
        work, n_trees = len(y) * self.max_features, self.n_estimators
        self.n_jobs = n_threads() if work >= _WORK_WORTH_A_THREAD else 1
        step = 10 * self.n_jobs if work >= _WORK_WORTH_PROGRESS else n_trees
        unchecked = config_context(assume_finite=True, skip_parameter_validation=True)
        with parallel_config(backend="threading"), unchecked:
            # A warm start grows the same trees as one fit does.
            for n_grown in range(0, n_trees, step):
                report("Growing a forest", n_grown, n_trees)
                self.n_estimators, self.warm_start = min(n_grown + step, n_trees), n_grown > 0
                super().fit(X, y)  # type: ignore[misc]
        report("Growing a forest", n_trees, n_trees)
        self.warm_start = False
        # Threads would add up the trees' predictions in an order that varies.
        self.n_jobs = 1
        return self

    @property
    def feature_importances_(self: Any) -> Floats:
        """scikit-learn's, but summed tree by tree. It holds every tree's at once, twice."""
        trees = (member.tree_ for member in self.estimators_ if member.tree_.node_count > 1)
        shares = (tree.compute_feature_importances() for tree in trees)
        total = sum(shares, np.zeros(self.n_features_in_))
        return total / (total.sum() or 1)


class _ClassForest(_SuitsItsTable, RandomForestClassifier):
    pass


class _RegressionForest(_SuitsItsTable, RandomForestRegressor):
    pass


def self_setting_forest(outcome: Outcome, n_trees: int, seed: int) -> Any:
    """An unfitted scikit-learn forest for the outcome, that suits a table of any width."""
    forest = outcome.choose(classification=_ClassForest, regression=_RegressionForest)
    return forest(n_trees, random_state=seed)


@dataclass(frozen=True, eq=False)
class TreeTable:
    """Columns and a target, prepared once for any number of trees.

    Trees cannot split values within 1e-7 of each other, and need only their order. So each value
    is replaced by its rank. A large sparse table is scaled instead, to stay sparse.

    Attributes
    ----------
    values : float32 array or CSC array of shape (n_rows, n_outputs)
        A text column has an output per level.
    owners : ndarray
        For each output, the place of its feature among the columns.
    """

    values: Any
    owners: Indices
    target: Array
    is_classification: bool

    @classmethod
    def of(cls, data: Dataset, columns: Indices) -> "TreeTable":
        owners: Indices
        if stays_sparse(data, columns):
            values, owners = fill_sparse(data, columns), np.arange(len(columns))
            largest = abs(values).max(axis=0).toarray().ravel().astype(np.float64)
            values = divide_sparse(values, largest / 2**24)
        else:
            values, owners = _ranked(data, columns)
        # Rounding takes the last trace of the target's unit out of ties between splits.
        target = data.outcome.target.round(9)
        return cls(
            values, owners, target, data.outcome.choose(classification=True, regression=False)
        )

    def grow(self, rows: Indices, n_trees: int, seed: int) -> list[tuple[Indices, Floats]]:
        """Grow a forest's trees on bootstrap samples of these rows, for their importances.

        Return the features that each tree used, and their shares of the impurity that it removed.
        """
        rng = np.random.default_rng(seed)
        found: list[tuple[Indices, Array]] = []
        n_tried = _features_per_split(self.is_classification, self.values.shape[1])
        split = self._split_sparse if sparse.issparse(self.values) else self._split_ranks
        for _ in range(n_trees):
            draws = rows[rng.integers(len(rows), size=len(rows))]
            weights = np.bincount(draws, minlength=len(self.target)).astype(np.float64)
            outputs, gains = split(weights, n_tried, rng)
            outputs, gains = outputs[gains > _NO_GAIN], gains[gains > _NO_GAIN]
            features, places = np.unique(self.owners[outputs], return_inverse=True)
            found.append((features, np.bincount(places, gains / gains.sum())))
        return found

    def _split_ranks(
        self, weights: Floats, n_tried: int, rng: np.random.Generator
    ) -> tuple[Indices, Floats]:
        if self.is_classification:
            labels = self.target, np.ones(len(weights))
        else:
            labels = np.zeros(len(weights), dtype=np.intp), self.target
        rows, columns = np.flatnonzero(weights), np.arange(len(self.owners))
        splits = tree_splits(self.values.T, rows, weights, *labels, columns, n_tried, rng)
        return splits[:, 0].astype(np.intp), splits[:, 1]

    def _split_sparse(
        self, weights: Floats, n_tried: int, rng: np.random.Generator
    ) -> tuple[Indices, Floats]:
        kind = DecisionTreeClassifier if self.is_classification else DecisionTreeRegressor
        tree = kind(max_features=n_tried, random_state=draw_seed(rng))
        tree.fit(self.values, self.target, weights, check_input=False)
        return np.arange(len(self.owners)), tree.feature_importances_


def _ranked(data: Dataset, columns: Indices) -> tuple[Floats, Indices]:
    starts = output_starts(data, columns)
    ranks = np.empty((starts[-1], data.n_rows), dtype=np.float32)

    def rank(part: slice) -> None:
        block = data.take_columns(columns[part])
        values = fill_and_encode(block, np.arange(block.n_features))[0]
        rows = as_dense(values).T
        ranks[starts[part.start] :][: len(rows)] = dense_ranks(rows)

    data.each_block(rank, len(columns))
    return ranks.T, np.repeat(np.arange(len(columns)), np.diff(starts))


def stays_sparse(data: Dataset, columns: Indices) -> bool:
    """Whether trees should get these columns sparse: numeric, mostly zero, and very many."""
    n_cells = data.n_rows * len(columns)
    if n_cells <= _MAX_DENSE_CELLS or data.levels:
        return False
    return bool(count_nonzero(data, columns).sum() <= _MAX_SPARSE_SHARE * n_cells)


def divide_sparse(values: Any, divisors: Floats) -> Any:
    """Each column over its divisor, in the types that scikit-learn's trees need."""
    scaled = values.data / np.repeat(np.where(divisors > 0, divisors, 1), np.diff(values.indptr))
    places = values.indices.astype(np.int32), values.indptr.astype(np.int32)
    return sparse.csc_array((scaled.astype(np.float32), *places), shape=values.shape)
