"""Recursive feature elimination, with and without cross-validation."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from featsift.data.dataset import Dataset
from featsift.data.folds import limit_rows, make_folds
from featsift.data.standardise import standardise
from featsift.errors import InputError, notify
from featsift.learners.estimator import check_estimator_suits, seeded
from featsift.learners.forests import MAX_ROWS, TreeTable, self_setting_forest
from featsift.learners.measures import Scoring, check_scoring
from featsift.methods.base import Selector
from featsift.methods.filters.elimination import Elimination
from featsift.methods.front import Front
from featsift.methods.job import Job
from featsift.methods.prefixes import prefix_front
from featsift.runtime.arrays import Array, Indices
from featsift.runtime.seeds import draw_seed

_MANY_FITS = 500
# scikit-learn's RFECV keeps a list of all features for every round of every fold.
_MAX_CROSS_VALIDATED_ROUNDS = 1_000


@dataclass(kw_only=True, repr=False, eq=False)
class _Eliminator(Selector):
    estimator: Any = None
    step: int | float = 0.2
    n_estimators: int = 100
    max_rows: int | None = MAX_ROWS

    def _check_options(self) -> None:
        super()._check_options()
        self._check_counts("n_estimators")
        self._check_counts("max_rows", least=4, optional=True)
        if not (isinstance(self.step, Real) and 0 < float(self.step) < 1):
            self._check_counts("step")

    def _prepare(self, job: Job, n_passes: int) -> tuple[Elimination, Dataset, Indices]:
        """The elimination, the rows that it uses, and the candidate behind each of its columns."""
        name, seed = type(self).__name__, draw_seed(job.rng)
        if self.step >= 1 and (n_fits := n_passes * len(job.candidates) // self.step) > _MANY_FITS:
            notify(f"With step={self.step}, {name} fits {n_fits:,} models. step=0.2 is far faster.")
        data = limit_rows(job.data, self.max_rows, job.rng, f"{name} has max_rows={self.max_rows}")
        if self.estimator is None:
            table = TreeTable.of(data, job.candidates)
            values, owners, target = table.values, table.owners, table.target
            estimator = self_setting_forest(data.outcome, self.n_estimators, seed)
        else:
            check_estimator_suits(self.estimator, data.outcome)
            values, owners = standardise(data, job.candidates)
            estimator, target = seeded(self.estimator, seed), data.outcome.labels
        return Elimination(estimator, values, target, self.step), data, job.candidates[owners]

    def _eliminate(self, job: Job) -> Indices:
        elimination, _, owners = self._prepare(job, 1)
        # A text column has several outputs, and takes the place of its best.
        return pd.unique(owners[elimination.rank(job.max_size if job.is_size_given else 1)])


@dataclass(kw_only=True, repr=False, eq=False)
class RFE(_Eliminator):
    """Fits a model again and again, each time without its least important features.

    With no size given, it takes the fewest features whose leave-one-out neighbour error is within
    one standard error of the best.

    Parameters
    ----------
    estimator : estimator with `coef_` or `feature_importances_`, optional
        It gets standardised columns. By default a random forest.
    step : int or float, default=0.2
        How many features to drop in each round, or below 1 what share. With a share, the rounds
        start again once one step's worth is left, so their number grows with the logarithm of
        the width. `step=1` is the classic form, and fits one model per feature.
    n_estimators : int, default=100
        Trees in the default forest.
    max_rows : int or None, default=10_000
        A taller table is sampled, with a notice.
    """

    def _search(self, job: Job) -> Front:
        return prefix_front(job, self._eliminate(job))


@dataclass(kw_only=True, repr=False, eq=False)
class RFECV(_Eliminator):
    """`RFE`, with the size chosen by the model's own cross-validated score.

    It takes the options of `RFE`, and these.

    Parameters
    ----------
    n_splits : int, default=5
    scoring : str or callable, optional
        A scikit-learn scorer. By default balanced accuracy, or for a regression squared error.
    """

    n_splits: int = 5
    scoring: Scoring = None

    def _check_options(self) -> None:
        super()._check_options()
        self._check_counts("n_splits", least=2)

    def _search(self, job: Job) -> Front:
        if job.is_size_given:
            return prefix_front(job, self._eliminate(job))
        if self.step >= 1 and len(job.candidates) > _MAX_CROSS_VALIDATED_ROUNDS * self.step:
            raise InputError(
                f"With step={self.step}, RFECV on {len(job.candidates):,} features would take more "
                f"than {_MAX_CROSS_VALIDATED_ROUNDS:,} rounds in each fold. Pass step=0.2."
            )
        default: Any = job.data.outcome.choose(
            classification=_mean_recall, regression="neg_mean_squared_error"
        )
        scoring = check_scoring(self.scoring or default, job.data.outcome)
        elimination, data, owners = self._prepare(job, self.n_splits + 1)
        folds = make_folds(data.outcome, self.n_splits, job.rng)
        order, count = elimination.rank_and_size(job.max_size, folds, scoring)
        return prefix_front(job, pd.unique(owners[order]), len(np.unique(owners[order[:count]])))


def _mean_recall(model: Any, values: Any, truth: Array) -> float:
    """Balanced accuracy, without scikit-learn's warning for a fold that lacks a small class."""
    _, classes, counts = np.unique(truth, return_inverse=True, return_counts=True)
    return float(np.mean(np.bincount(classes, model.predict(values) == truth) / counts))
