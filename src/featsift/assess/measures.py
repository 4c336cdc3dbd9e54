"""The measures that a reviewer asks for, beyond those that an outcome gives of itself."""

from typing import Any

import numpy as np

from featsift.data.outcomes import Outcome, Predictions
from featsift.runtime.arrays import Array, Floats

# With more classes, nobody reads a line for each.
MOST_CLASSES = 25
_SUREST = 1e-6


def further_measures(
    outcome: Outcome,
    found: Predictions,
    positive: int | None,
    *,
    are_probabilities: bool,
    prevalence: float | None,
) -> dict[str, float]:
    """Those that the rows cannot give are NaN. One class's own are named like "ppv:2"."""
    kind = outcome.choose(classification=_of_classes, regression=_of_measurement, survival=_none)
    with np.errstate(divide="ignore", invalid="ignore"):
        measures = kind(outcome, found, positive, are_probabilities, prevalence)
    return {name: float(value) for name, value in measures.items()}


def _none(*_: Any) -> dict[str, float]:
    return {}


def _of_measurement(outcome: Outcome, found: Predictions, *_: Any) -> dict[str, float]:
    misses = found.values - outcome.values
    observed, predicted = (one - one.mean() for one in (outcome.values, found.values))
    variance = observed @ observed / (outcome.n_rows - 1)
    return {
        "bias": misses.mean(),
        "slope": predicted @ observed / (predicted @ predicted),
        "rpd": np.sqrt(variance / np.square(misses).mean()),
    }


def _of_classes(
    outcome: Outcome,
    found: Predictions,
    positive: int | None,
    are_probabilities: bool,
    prevalence: float | None,
) -> dict[str, float]:
    measures: dict[str, float] = {}
    if outcome.n_classes > MOST_CLASSES:
        return measures
    for code in range(outcome.n_classes) if outcome.n_classes > 2 else ():
        own = _of_calls(outcome.values == code, found.values == code)
        measures |= {f"{name}:{code}": value for name, value in own.items()}
    if positive is not None:
        is_case = outcome.values == positive
        calls = _of_calls(is_case, found.values == positive)
        measures |= {"ppv": calls["ppv"], "npv": calls["npv"]}
        if prevalence is not None:
            measures |= predictive_values(calls["sensitivity"], calls["specificity"], prevalence)
        if 0 < is_case.sum() < len(is_case):
            recall, precision = precision_recall(found.scores[:, positive], is_case)
            measures["average_precision"] = float(np.diff(recall, prepend=0) @ precision)
    if are_probabilities:
        forecasts, is_true = one_against_rest(found.scores, outcome, positive)
        measures["brier"] = np.square(forecasts - is_true).sum() / outcome.n_rows
        measures["calibration_slope"] = calibration_slope(forecasts, is_true)
        if outcome.n_classes == 2:
            measures["observed_over_expected"] = is_true.sum() / forecasts.sum()
    return measures


def _of_calls(is_case: Array, is_called: Array) -> dict[str, float]:
    hits, rejections = (is_case & is_called).sum(), (~is_case & ~is_called).sum()
    return {
        "sensitivity": hits / is_case.sum(),
        "specificity": rejections / (~is_case).sum(),
        "ppv": hits / is_called.sum(),
        "npv": rejections / (~is_called).sum(),
    }


def predictive_values(sensitivity: Any, specificity: Any, prevalence: float) -> dict[str, Any]:
    """By Bayes' rule, for a population with this share of cases."""
    hits, rejections = sensitivity * prevalence, specificity * (1 - prevalence)
    return {
        "ppv_at_prevalence": hits / (hits + 1 - prevalence - rejections),
        "npv_at_prevalence": rejections / (rejections + prevalence - hits),
    }


def one_against_rest(scores: Floats, outcome: Outcome, positive: int | None) -> tuple[Array, Array]:
    """Probabilities and whether each came true: the positive class's, or of many classes all."""
    codes = [positive or 0] if outcome.n_classes == 2 else list(range(outcome.n_classes))
    own = scores[..., codes]
    return own.ravel(), np.broadcast_to(outcome.values[:, None] == codes, own.shape).ravel()


def count_calls(scores: Floats, is_case: Array) -> tuple[Array, Array]:
    """The true and false calls at each distinct cut-off, from the highest down."""
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    hits = is_case[order].cumsum()[ends]
    return hits, ends + 1 - hits


def precision_recall(scores: Floats, is_case: Array) -> tuple[Floats, Floats]:
    """Recall and precision at each cut-off."""
    hits, alarms = count_calls(scores, is_case)
    return hits / hits[-1], hits / (hits + alarms)


def log_odds(probabilities: Floats) -> Floats:
    shares = np.clip(probabilities, _SUREST, 1 - _SUREST)
    return np.log(shares / (1 - shares))


def calibration_slope(forecasts: Floats, is_true: Array) -> float:
    """Of a logistic regression on the log-odds. NaN if they separate the outcomes: it has none."""
    odds = log_odds(forecasts)
    cases, others = odds[is_true], odds[~is_true]
    if not len(cases) * len(others) or cases.min() >= others.max() or cases.max() <= others.min():
        return np.nan
    return logistic_slope(odds, is_true)


def logistic_slope(values: Floats, is_case: Array, *, is_firth: bool = False) -> float:
    """Newton's method. Firth's penalty keeps the slope finite where values separate the classes."""
    spread = values.std()
    design = np.column_stack([np.ones(len(values)), (values - values.mean()) / spread])
    weights = np.zeros(2)
    for _ in range(200):
        fitted = (1 + np.tanh(design @ weights / 2)) / 2
        weighed = design * (fitted * (1 - fitted))[:, None]
        covariance, residuals = np.linalg.pinv(design.T @ weighed), is_case - fitted
        if is_firth:
            residuals += (weighed @ covariance * design).sum(axis=1) * (0.5 - fitted)
        step = covariance @ (design.T @ residuals)
        weights += step / max(np.abs(step).max() / 3, 1)
        if np.abs(step).max() < 1e-5:
            break
    return float(weights[1] / spread)
