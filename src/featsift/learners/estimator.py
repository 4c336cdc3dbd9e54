"""The cross-validated error of any scikit-learn estimator, under any scorer."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor

from featsift.data.dataset import Dataset
from featsift.data.folds import Fold
from featsift.data.outcomes import Outcome
from featsift.data.standardise import Standardiser
from featsift.errors import InputError
from featsift.learners.measures import MEASURES, Scoring, check_scoring, make_scorer
from featsift.learners.objective import Objective
from featsift.runtime.arrays import Floats, Indices, Masks
from featsift.runtime.threads import thread_map


def check_estimator_suits(estimator: Any, outcome: Outcome) -> None:
    name = type(estimator).__name__
    if isinstance(estimator, type) or not hasattr(estimator, "predict"):
        raise InputError(f"{estimator!r} cannot predict. Pass a classifier or regressor instance.")
    if outcome.choose(classification=is_regressor, regression=is_classifier)(estimator):
        raise InputError(f"{name} does not suit a {outcome.task}. Pass another, or set the task.")


def seeded(estimator: Any, seed: int) -> Any:
    """An unfitted copy in which every `random_state` that the user left open is `seed`."""
    params = estimator.get_params()
    unset = [key for key in params if key.endswith("random_state") and params[key] is None]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))


def with_estimator_labels(outcome: Outcome) -> Outcome:
    """scikit-learn takes labels such as 0.5 and 1.5 for measurements, so those are numbered."""
    if outcome.n_classes and outcome.classes.dtype.kind == "f" and (outcome.classes % 1).any():
        return replace(outcome, classes=outcome.classes.argsort().argsort())
    return outcome


def refuse_fitted_parts(estimator: Any) -> None:
    """What stays fitted through `clone` may have seen the rows that are to be held out."""
    for part in (estimator, *estimator.get_params().values()):
        own = part.get_params(deep=False) if isinstance(part, BaseEstimator) else {}
        is_prefit = own.get("prefit") is True or str(own.get("cv")) == "prefit"
        if is_prefit or (isinstance(part, BaseEstimator) and clone(part) is part):
            raise InputError(
                f"{type(part).__name__} holds a model that is already fitted, so it may have seen "
                "the held-out rows, and even noise would seem to predict. Pass the model "
                "unfitted, and it is trained again in each fold."
            )


class EstimatorError(Objective):
    """Fits the estimator on each fold's standardised training rows, and scores the rest.

    The error is 1 - score, or the score's negative where its name starts with `neg_`.
    """

    def __init__(
        self,
        data: Dataset,
        columns: Indices,
        kept: Indices,
        *,
        estimator: Any,
        scoring: Scoring,
        folds: list[Fold],
    ) -> None:
        self.columns, self.kept = columns, kept
        scoring = check_scoring(scoring, data.outcome)
        name = scoring if isinstance(scoring, str) else "score"
        self._best = 0 if name.startswith("neg_") else 1
        self.measure = name.removeprefix("neg_") if not self._best else f"1 - {name}"
        if name in MEASURES:
            self.measure = MEASURES[name].label
        outcome = with_estimator_labels(data.outcome)
        self._estimator, self._labels = estimator, outcome.labels
        self._scorer = make_scorer(scoring, outcome)
        data = data.take_columns(np.concatenate([kept, columns]))
        everything = np.arange(data.n_features)
        self._folds = []
        for train, test in folds:
            scaler = Standardiser.fit(data.take_rows(train), everything)
            self._folds.append((scaler.transform(data), scaler.owners, train, test))

    def __call__(self, masks: Masks) -> Floats:
        return self._fold_errors(masks).mean(axis=1)

    def standard_errors(self, masks: Masks) -> Floats:
        return self._fold_errors(masks).std(axis=1, ddof=1) / np.sqrt(len(self._folds))

    def _fold_errors(self, masks: Masks) -> Floats:
        scores = thread_map(self._fold_scores, masks, stage="Cross-validating a batch")
        return self._best - np.reshape(scores, (len(masks), len(self._folds)))

    def _fold_scores(self, mask: Masks) -> list[float]:
        is_on = np.concatenate([np.ones(len(self.kept), dtype=bool), mask])
        scores = []
        for values, owners, train, test in self._folds:
            chosen = values[:, is_on[owners]].astype(np.float64)
            model = clone(self._estimator).fit(chosen[train], self._labels[train])
            scores.append(self._scorer(model, chosen[test], self._labels[test]))
        return scores
