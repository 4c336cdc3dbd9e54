"""scikit-learn's recursive feature elimination, run in stages so that it suits wide tables.

scikit-learn takes a fractional step as a share of the starting width. On 10,000 features a step
of 0.2 would end with a jump from 2,000 to 1. So once a step's worth is left, it is started again
on those. A whole-number step needs only one stage.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.feature_selection import RFE, RFECV
from sklearn.metrics import get_scorer

from featsift.data.folds import Fold
from featsift.errors import InputError
from featsift.learners.measures import mention_failures, refuse_scorer
from featsift.runtime.arrays import Array, Floats, Indices, as_slice
from featsift.runtime.progress import report, should_stop

# Stands for a score of NaN, which scikit-learn would take for the best.
_FAILED = -1e100


@dataclass(eq=False)
class Elimination:
    """An estimator, and the prepared values and target that it is fitted to."""

    estimator: Any
    values: Any
    target: Array
    step: int | float
    _n_fits: int = 0

    def rank(self, fewest: int) -> Indices:
        """All columns, last eliminated first. The final `fewest` are ordered by importance."""
        order, n_left = np.arange(self.values.shape[1]), self.values.shape[1]
        while n_left > 1:
            floor = min(max(self._floor(n_left), fewest), n_left)
            self._run_stage(RFE(self.estimator, n_features_to_select=floor), order[:n_left])
            if floor <= fewest or should_stop():
                break
            n_left = floor
        return order

    def rank_and_size(self, most: int, folds: list[Fold], scoring: Any) -> tuple[Indices, int]:
        """The ranking, and the number of columns that cross-validation prefers.

        A further stage follows if the last one's smallest size was within a standard error of
        its best, or if its best is more than `most`.
        """
        order, n_left = np.arange(self.values.shape[1]), self.values.shape[1]
        scorer = get_scorer(scoring)

        def score(*arguments: Any) -> float:
            found = scorer(*arguments)
            return _FAILED if np.isnan(found) else found

        while n_left > 1:
            floor = self._floor(n_left)
            stage = RFECV(self.estimator, min_features_to_select=floor, cv=folds, scoring=score)
            self._run_stage(stage, order[:n_left])
            means, spreads = (stage.cv_results_[f"{kind}_test_score"] for kind in ("mean", "std"))
            if (is_failed := means < _FAILED / len(folds) / 2).all():
                refuse_scorer()
            mention_failures(int(is_failed.sum()))
            is_floor_good = means[0] >= means.max() - spreads[means.argmax()] / np.sqrt(len(folds))
            if floor == 1 or should_stop() or not (is_floor_good or stage.n_features_ > most):
                return order, int(stage.n_features_)
            n_left = floor if is_floor_good else min(int(stage.n_features_), max(floor, most))
        return order, 1

    def _floor(self, n_left: int) -> int:
        return max(int(n_left * min(self.step, 1 - self.step)), 1) if self.step < 1 else 1

    def _count_fit(self, n_passes: int) -> None:
        n_left, n_rounds = self.values.shape[1], 0
        while n_left > 1:
            floor = self._floor(n_left)
            step = max(int(self.step * n_left), 1) if self.step < 1 else self.step
            n_left, n_rounds = floor, n_rounds + math.ceil((n_left - floor) / step)
        self._n_fits += 1
        report("Eliminating features", self._n_fits, max(n_rounds * n_passes, self._n_fits))

    def _run_stage(self, stage: Any, columns: Indices) -> None:
        """Fit the stage to these columns, and put them in its order, in place."""
        log: list[Floats] = []
        n_passes = len(getattr(stage, "cv", ())) + 1

        def recorded(model: Any) -> Floats:
            log.append(_importances(model))
            self._count_fit(n_passes)
            return log[-1]

        columns.sort()
        stage.set_params(step=self.step, importance_getter=recorded)
        stage.fit(self.values[:, as_slice(columns)], self.target)
        # Columns that left in the same round share a rank. Their last importance orders them.
        log.append(_importances(stage.estimator_))
        last = np.empty(len(columns))
        for rank in range(stage.ranking_.max(), 0, -1):
            last[stage.ranking_ <= rank] = log[-rank]
        columns[:] = columns[np.lexsort((-last, stage.ranking_))]


def _importances(model: Any) -> Floats:
    if hasattr(model, "coef_"):
        return np.linalg.norm(np.atleast_2d(model.coef_), axis=0)
    if hasattr(model, "feature_importances_"):
        return model.feature_importances_
    raise InputError(
        f"{type(model).__name__} has neither coef_ nor feature_importances_, so it cannot say "
        "which features to drop. Pass a linear model or an ensemble of trees."
    )
