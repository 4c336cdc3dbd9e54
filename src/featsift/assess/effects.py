"""A chosen feature's own effect, in the terms that its field uses."""

from typing import Any

import numpy as np

from featsift.assess.measures import logistic_slope, row_weights
from featsift.data.outcomes import Outcome
from featsift.learners.cox import fit_freely
from featsift.panel.training import Training
from featsift.runtime.arrays import Floats, Indices

# Each costs a small fit, and nobody reads them for a larger panel.
_MOST_FEATURES = 200


def effect_sizes(
    training: Training, columns: Indices, codes: list[int | None]
) -> list[dict[str, Any]]:
    """Fields of each `ChosenFeature`. `codes` has the class that each one marks."""
    data, measured = training.data, training.measured
    found: list[dict[str, Any]] = [{} for _ in columns]
    for place, column in enumerate(columns[:_MOST_FEATURES]):
        prepared, own = (
            t.columns(columns[[place]]).ravel().astype(float) for t in (data, measured)
        )
        rows = np.flatnonzero(~np.isnan(prepared))
        if column in data.levels or len(rows) < 2 or not np.ptp(prepared[rows]):
            continue
        outcome, code = measured.outcome.take(rows), codes[place]
        if outcome.can_be_judged and (code is None or outcome.counts[code]):
            found[place] = _effect(prepared[rows], own[rows], outcome, code)
    return found


def sign_of(fields: dict[str, Any]) -> float:
    """Over 0 if the effect is a rise, and 0 if there is none."""
    return fields["effect_size"] - ("ratio" in fields["effect_measure"]) if fields else 0


def _effect(prepared: Floats, own: Floats, outcome: Outcome, code: int | None) -> dict[str, Any]:
    fit: Any = outcome.choose(classification=_odds_ratio, regression=_slope, survival=_hazard_ratio)
    # Between two values, the step from one to the other says more than a standard deviation.
    is_step = len(np.unique(own)) == 2 and not np.isnan(own).any()
    spread = (own == own.max()).std() if is_step else 1
    name, value = fit((prepared - prepared.mean()) / prepared.std() * spread, outcome, code)
    return {"effect_measure": name if is_step else f"{name} per SD", "effect_size": value}


def _odds_ratio(values: Floats, outcome: Any, code: int) -> tuple[str, float]:
    weights = row_weights(outcome)
    if outcome.batches is not None:
        batches = np.unique(outcome.batches, return_inverse=True)[1]
        means = np.bincount(batches, weights * values) / np.bincount(batches, weights)
        values = values - means[batches]
    if values.std() < 1e-9:
        return "odds ratio", 1.0
    slope = logistic_slope(values, outcome.values == code, weights, is_firth=True)
    return "odds ratio", float(np.exp(np.clip(slope, -50, 50)))


def _slope(values: Floats, outcome: Any, code: None) -> tuple[str, float]:
    return "slope", float(values @ outcome.within_batches(outcome.values) / (values @ values))


def _hazard_ratio(values: Floats, outcome: Any, code: None) -> tuple[str, float]:
    slope = fit_freely(values[:, None], outcome.risk_sets)[0]
    return "hazard ratio", float(np.exp(slope))
