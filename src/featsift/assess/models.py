"""The model that turns a panel of features into predictions."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import BayesianRidge, LogisticRegression
from sklearn.svm import SVC, SVR

from featsift.data.dataset import Dataset
from featsift.data.folds import Fold, make_folds, sample_rows
from featsift.data.prepare import Standardiser
from featsift.errors import InputError
from featsift.objectives.estimator import check_estimator_suits, seeded
from featsift.runtime.arrays import NO_INDICES, Array, Floats, Indices
from featsift.runtime.threads import thread_map

MODEL_KINDS = ("auto", "linear", "kernel", "forest")

# A support vector machine costs more than the square of its rows.
_KERNEL_ROWS = 3_000
_CHOICE_ROWS = 600
_CHOICE_FOLDS = 3


class Predictions(NamedTuple):
    """Class numbers or outcomes, and for classes a score from 0 to 1 for each class."""

    values: Array
    scores: Floats


@dataclass(frozen=True, eq=False)
class LinearRule:
    """One weighted sum of the standardised panel per class, of which the highest wins.

    A regression has a single sum, which is the prediction. With a `cutoff`, the second of two
    classes wins where its probability is higher than that.
    """

    coefficients: Floats
    intercepts: Floats
    cutoff: float | None = None

    def decide(self, values: Floats) -> Array:
        return self(values).values

    def __call__(self, values: Floats) -> Predictions:
        sums = values @ self.coefficients.T + self.intercepts
        if sums.shape[1] == 1:
            return Predictions(sums[:, 0], sums[:, :0])
        scores = softmax(sums, axis=1)
        if self.cutoff is None:
            return Predictions(sums.argmax(axis=1), scores)
        return Predictions((scores[:, 1] > self.cutoff).astype(np.intp), scores)


@dataclass(frozen=True, eq=False)
class EstimatorRule:
    """A fitted scikit-learn estimator. A regressor's output is multiplied back by `unit`."""

    estimator: Any
    classes: Array | None
    origin: float = 0
    unit: float = 1

    def decide(self, values: Floats) -> Array:
        """The class numbers or outcomes alone. Scores would cost as much again."""
        predicted = np.ravel(self._ask("predict", values))
        if self.classes is None:
            return self.origin + self.unit * predicted
        return np.searchsorted(self.classes, predicted)

    def __call__(self, values: Floats) -> Predictions:
        model, codes = self.estimator, self.decide(values)
        if self.classes is None:
            return Predictions(codes, np.empty((len(values), 0)))
        scores = np.zeros((len(values), len(self.classes)))
        if hasattr(model, "predict_proba"):
            scores[:, np.searchsorted(self.classes, model.classes_)] = model.predict_proba(values)
        elif hasattr(model, "decision_function"):
            margins = _per_class(self._ask("decision_function", values).T).T
            scores[:, np.searchsorted(self.classes, model.classes_)] = softmax(margins, axis=1)
        else:
            scores[np.arange(len(values)), codes] = 1
        return Predictions(codes, scores)

    def _ask(self, method: str, values: Floats) -> Array:
        respond = getattr(self.estimator, method)
        if not isinstance(self.estimator, SVC | SVR):
            return respond(values)
        # The machines are slow to predict, use one core, and hold a column per pair of classes.
        return np.concatenate(thread_map(respond, np.array_split(values, len(values) // 1000 + 1)))


Rule = LinearRule | EstimatorRule


def _per_class(rows: Floats) -> Floats:
    """scikit-learn gives two classes one row, for the second. Give the first a row of zeros."""
    rows = np.atleast_2d(rows)
    return np.concatenate([np.zeros_like(rows), rows]) if len(rows) == 1 else rows


def check_model(model: Any, data: Dataset) -> None:
    if not isinstance(model, str):
        check_estimator_suits(model, data)
    elif model not in MODEL_KINDS:
        raise InputError(
            f"model is {model!r}. Pass one of {', '.join(MODEL_KINDS)}, or an estimator."
        )


def _fit_linear(values: Floats, truth: Dataset) -> LinearRule:
    if not truth.is_classification:
        origin, unit = truth.target.mean(), truth.target.std() or 1
        ridge = BayesianRidge().fit(values, (truth.target - origin) / unit)
        return LinearRule(unit * ridge.coef_[None], np.array([origin + unit * ridge.intercept_]))
    present = np.flatnonzero(truth.class_counts)
    # A class with no training row can never win.
    rule = LinearRule(np.zeros((truth.n_classes, values.shape[1])), np.full(truth.n_classes, -1e9))
    if len(present) == 1:
        rule.intercepts[present] = 0
        return rule
    logistic = LogisticRegression(max_iter=1_000)
    logistic.fit(values, truth.target, sample_weight=truth.weights * truth.n_rows)
    rule.coefficients[present] = _per_class(logistic.coef_)
    rule.intercepts[present] = _per_class(logistic.intercept_[:, None])[:, 0]
    return rule


def _fit_kernel(values: Floats, truth: Dataset, seed: int) -> EstimatorRule:
    rows = sample_rows(truth, _KERNEL_ROWS, np.random.default_rng(seed))
    values, target = values[rows], truth.target[rows]
    if truth.is_classification:
        machine = SVC(C=3, class_weight="balanced", random_state=seed).fit(values, target)
        return EstimatorRule(machine, np.arange(truth.n_classes))
    origin, unit = target.mean(), target.std() or 1
    return EstimatorRule(SVR(C=3).fit(values, (target - origin) / unit), None, origin, unit)


def fit_rule(model: Any, values: Floats, truth: Dataset, seed: int) -> Rule:
    """Fit "linear", "kernel", "forest" or a copy of an estimator to standardised values."""
    if model == "linear" or (truth.is_classification and np.count_nonzero(truth.class_counts) < 2):
        return _fit_linear(values, truth)
    if model == "kernel":
        return _fit_kernel(values, truth, seed)
    if model == "forest":
        balanced = RandomForestClassifier(class_weight="balanced")
        model = balanced if truth.is_classification else RandomForestRegressor(max_features=1 / 3)
    return EstimatorRule(seeded(model, seed).fit(values, truth.labels), truth.classes)


def settle_model(model: Any, values: Floats, truth: Dataset, seed: int) -> Any:
    """Resolve "auto": linear, unless the kernel model beats it by a standard error."""
    if model != "auto":
        return model
    rng = np.random.default_rng(seed)
    rows = sample_rows(truth, _CHOICE_ROWS, rng)
    values, truth = values[rows], truth.take_rows(rows)
    if truth.subjects.max() < _CHOICE_FOLDS:
        return "linear"

    def fold_gains(fold: Fold) -> Floats:
        train, test = fold
        rules = (
            fit_rule(k, values[train], truth.take_rows(train), seed) for k in ("linear", "kernel")
        )
        linear, kernel = (row_losses(r.decide(values[test]), truth.take_rows(test)) for r in rules)
        return linear - kernel

    gains, folds = np.zeros(truth.n_rows), make_folds(truth, _CHOICE_FOLDS, rng)
    for (_, test), found in zip(folds, thread_map(fold_gains, folds), strict=True):
        gains[test] = found
    gain = gains @ truth.weights
    spread = np.linalg.norm(np.bincount(truth.subjects, (gains - gain) * truth.weights))
    return "kernel" if gain > spread else "linear"


def row_losses(predicted: Array, truth: Dataset) -> Floats:
    """1 for each wrong class, or each squared error."""
    if truth.is_classification:
        return (predicted != truth.target).astype(np.float64)
    return np.square(predicted - truth.target)


@dataclass(frozen=True, eq=False)
class PanelModel:
    """A panel's preparation and its fitted model.

    Attributes
    ----------
    kind : str or estimator
        "linear" (logistic or ridge regression), "kernel" (a support vector machine with a
        Gaussian kernel), "forest", or the user's own unfitted estimator.
    """

    scaler: Standardiser
    rule: Rule
    kind: Any
    seed: int

    @classmethod
    def fit(cls, data: Dataset, columns: Indices, model: Any, seed: int) -> "PanelModel":
        scaler = Standardiser.fit(data, columns)
        values, truth = scaler.transform(data, np.float64), data.take_columns(NO_INDICES)
        kind = settle_model(model, values, truth, seed)
        return cls(scaler, fit_rule(kind, values, truth, seed), kind, seed)

    def predict(self, data: Dataset) -> Predictions:
        """Predict rows whose columns are laid out as the training data's were."""
        return self.rule(self.scaler.transform(data, np.float64))
