"""Errors of many rows of predictions at once, under scikit-learn's names for the scores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias

import numpy as np
from sklearn.metrics import get_scorer_names

from featsift.data.outcomes import Outcome
from featsift.errors import InputError, notify
from featsift.runtime.arrays import Array, Floats

Scoring: TypeAlias = str | Callable[..., float] | None


@dataclass(frozen=True)
class Measure:
    """`errors(predictions, outcome)` takes one row of class numbers or outcomes per candidate."""

    label: str
    for_classes: bool
    errors: Callable[[Array, Outcome], Floats]


def _class_f1(predictions: Array, outcome: Outcome) -> Floats:
    codes = predictions.astype(np.intp)
    cells = (np.arange(len(codes))[:, None] * outcome.n_classes + codes).ravel()
    shape = (len(codes), outcome.n_classes)
    hits = np.bincount(cells, (codes == outcome.values).ravel(), shape[0] * shape[1]).reshape(shape)
    called = np.bincount(cells, minlength=hits.size).reshape(shape)
    return 2 * hits / np.maximum(called + outcome.counts, 1)


def _squared(predictions: Array, outcome: Outcome) -> Floats:
    return np.square(predictions - outcome.values).mean(axis=1)


MEASURES = {
    "balanced_accuracy": Measure("balanced error", True, lambda p, d: (p != d.values) @ d.weights),
    "accuracy": Measure("error rate", True, lambda p, d: (p != d.values).mean(axis=1)),
    "f1": Measure("1 - F1", True, lambda p, d: 1 - _class_f1(p, d)[:, 1]),
    "f1_macro": Measure(
        "1 - macro F1", True, lambda p, d: 1 - _class_f1(p, d)[:, d.counts > 0].mean(axis=1)
    ),
    "f1_weighted": Measure(
        "1 - weighted F1", True, lambda p, d: (1 - _class_f1(p, d)) @ d.counts / d.n_rows
    ),
    "r2": Measure("1 - R²", False, lambda p, d: _squared(p, d) / (d.values.var() or 1)),
    "neg_mean_squared_error": Measure("mean squared error", False, _squared),
    "neg_root_mean_squared_error": Measure("RMSE", False, lambda p, d: np.sqrt(_squared(p, d))),
    "neg_mean_absolute_error": Measure(
        "mean absolute error", False, lambda p, d: np.abs(p - d.values).mean(axis=1)
    ),
}


def check_scoring(scoring: Scoring, outcome: Outcome) -> Any:
    """The scorer or its name. The default weighs classes equally, or is R²."""
    if scoring is None:
        return outcome.choose(classification="balanced_accuracy", regression="r2")
    if callable(scoring):
        return scoring
    if scoring not in MEASURES and scoring not in get_scorer_names():
        raise InputError(
            f"scoring is {scoring!r}. Pass a scikit-learn scorer or its name, "
            "such as 'balanced_accuracy', 'accuracy', 'f1_macro' or 'r2'."
        )
    if scoring in MEASURES and MEASURES[scoring].for_classes != outcome.choose(
        classification=True, regression=False
    ):
        raise InputError(
            f"scoring={scoring!r} does not suit a {outcome.task}. Pass another, or set the task."
        )
    if scoring == "f1" and outcome.n_classes > 2:
        raise InputError(
            f"scoring='f1' needs two classes, and y has {outcome.n_classes}. "
            "Pass 'f1_macro' or 'f1_weighted'."
        )
    return scoring


def refuse_scorer() -> NoReturn:
    raise InputError(
        "The scorer gave NaN for every subset. Check that it suits the target and the estimator, "
        "and that every fold has enough samples for it."
    )


def mention_failures(n_failed: int) -> None:
    if n_failed:
        notify(f"The scorer gave NaN for {n_failed:,} subsets. They were ranked last.")


def standard_errors(measure: Measure, predictions: Array, outcome: Outcome) -> Floats:
    """The sampling error of each row's measure, counting each group of rows as one sample."""
    errors = measure.errors(predictions, outcome)
    if not measure.for_classes:
        # Leave out one subject at a time, in at most 20 batches.
        batches = outcome.subjects % 20
        rests = [np.flatnonzero(batches != batch) for batch in np.unique(batches)]
        again = [measure.errors(predictions[:, rest], outcome.take(rest)) for rest in rests]
        return np.std(again, axis=0) * np.sqrt(len(rests) - 1)
    even = measure in (MEASURES["balanced_accuracy"], MEASURES["f1_macro"])
    shares = np.bincount(outcome.subjects, outcome.weights if even else None)
    n_effective = shares.sum() ** 2 / (shares @ shares)
    # Agresti and Coull's two extra misses and hits: a perfect score is uncertain too.
    rate = (errors * n_effective + 2) / (n_effective + 4)
    return np.sqrt(rate * (1 - rate) / (n_effective + 4))
