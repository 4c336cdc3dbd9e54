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
    pair = outcome.within_batches(np.column_stack([outcome.values, found.values]))
    observed, predicted = (pair - pair.mean(axis=0)).T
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
    measures: dict[str, Any] = {}
    if outcome.n_classes > MOST_CLASSES:
        return measures
    weights = row_weights(outcome)
    for code in range(outcome.n_classes) if outcome.n_classes > 2 else ():
        own = _of_calls(outcome.values == code, found.values == code, weights)
        measures |= {f"{name}:{code}": value for name, value in own.items()}
    if positive is not None:
        is_case = outcome.values == positive
        calls = _of_calls(is_case, found.values == positive, weights)
        measures |= {"ppv": calls["ppv"], "npv": calls["npv"]}
        if prevalence is not None:
            measures |= predictive_values(calls["sensitivity"], calls["specificity"], prevalence)
        if 0 < is_case.sum() < len(is_case):
            recall, precision = precision_recall(found.scores[:, positive], is_case, weights)
            measures["average_precision"] = np.diff(recall, prepend=0) @ precision
    if are_probabilities:
        forecasts, is_true, weights = one_against_rest(found.scores, outcome, positive)
        measures["brier"] = np.square(forecasts - is_true) @ weights / outcome.n_rows
        measures["calibration_slope"] = calibration_slope(forecasts, is_true, weights)
        if outcome.n_classes == 2:
            measures["observed_over_expected"] = (is_true @ weights) / (forecasts @ weights)
    return measures


def row_weights(outcome: Outcome) -> Floats:
    """Ones, or else weights that give each batch the classes' overall mix, as the error does."""
    if outcome.batches is None:
        return np.ones(outcome.n_rows)
    weights = outcome.error_weights + 1e-15
    return (
        weights
        * (outcome.counts / np.bincount(outcome.values, weights, outcome.n_classes).clip(1e-300))[
            outcome.values
        ]
    )


def _of_calls(is_case: Array, is_called: Array, weights: Floats) -> dict[str, float]:
    rejections, alarms, misses, hits = np.bincount(2 * is_case + is_called, weights, 4)
    return {
        "sensitivity": hits / (hits + misses),
        "specificity": rejections / (rejections + alarms),
        "ppv": hits / (hits + alarms),
        "npv": rejections / (rejections + misses),
    }


def predictive_values(sensitivity: Any, specificity: Any, prevalence: float) -> dict[str, Any]:
    """By Bayes' rule, for a population with this share of cases."""
    hits, rejections = sensitivity * prevalence, specificity * (1 - prevalence)
    return {
        "ppv_at_prevalence": hits / (hits + 1 - prevalence - rejections),
        "npv_at_prevalence": rejections / (rejections + prevalence - hits),
    }


def one_against_rest(
    scores: Floats, outcome: Outcome, positive: int | None
) -> tuple[Floats, Array, Floats]:
    """Probabilities, whether each came true, and its weight: of one class of two, or else all."""
    codes = [positive or 0] if outcome.n_classes == 2 else list(range(outcome.n_classes))
    parts = scores[..., codes], outcome.values[:, None] == codes, row_weights(outcome)[:, None]
    forecasts, is_true, weights = (part.ravel() for part in np.broadcast_arrays(*parts))
    return forecasts, is_true, weights


def count_calls(scores: Floats, is_case: Array, weights: Floats) -> tuple[Floats, Floats]:
    """The true and false calls at each distinct cut-off, from the highest down."""
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    return (weights * is_case)[order].cumsum()[ends], (weights * ~is_case)[order].cumsum()[ends]


def precision_recall(scores: Floats, is_case: Array, weights: Floats) -> tuple[Floats, Floats]:
    """Recall and precision at each cut-off."""
    hits, alarms = count_calls(scores, is_case, weights)
    return hits / hits[-1], hits / (hits + alarms)


def log_odds(probabilities: Floats) -> Floats:
    shares = np.clip(probabilities, _SUREST, 1 - _SUREST)
    return np.log(shares / (1 - shares))


def calibration_slope(forecasts: Floats, is_true: Array, weights: Floats) -> float:
    """Of a logistic regression on the log-odds. NaN if they separate the outcomes: it has none."""
    odds = log_odds(forecasts)
    cases, others = odds[is_true], odds[~is_true]
    if not len(cases) * len(others) or cases.min() >= others.max() or cases.max() <= others.min():
        return np.nan
    return logistic_slope(odds, is_true, weights)


def logistic_slope(
    values: Floats, is_case: Array, weights: Floats | float = 1, *, is_firth: bool = False
) -> float:
    """Newton's method. Firth's penalty keeps the slope finite where values separate the classes."""
    spread = values.std()
    design = np.column_stack([np.ones(len(values)), (values - values.mean()) / spread])
    coefficients = np.zeros(2)
    for _ in range(200):
        fitted = (1 + np.tanh(design @ coefficients / 2)) / 2
        weighed = design * (weights * fitted * (1 - fitted))[:, None]
        covariance = np.linalg.inv(design.T @ weighed + 1e-12 * np.eye(2))
        residuals = weights * (is_case - fitted)
        if is_firth:
            residuals += (weighed @ covariance * design).sum(axis=1) * (0.5 - fitted)
        step = covariance @ (design.T @ residuals)
        coefficients += step / max(np.abs(step).max() / 3, 1)
        if np.abs(step).max() < 1e-5:
            break
    return float(coefficients[1] / spread)
