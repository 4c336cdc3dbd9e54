"""A chosen feature's own effect, in the terms that its field uses."""

from typing import Any

import numpy as np

from featsift.assess.measures import logistic_slope
from featsift.data.dataset import Features
from featsift.data.outcomes import Outcome
from featsift.learners.cox import fit_freely
from featsift.panel.training import Training
from featsift.prepare.counts import LogCpm
from featsift.runtime.arrays import Floats, Indices

# Each costs a small fit, and nobody reads them for a larger panel.
_MOST_FEATURES = 200
_NEIGHBOURS = 30
# Logarithms are seldom larger than this, or spread over a wider ratio.
_LARGEST_LOG, _WIDEST_LOGS = 40, 200


def effect_sizes(
    training: Training, columns: Indices, codes: list[int | None]
) -> list[dict[str, Any]]:
    """Fields of each `ChosenFeature`. `codes` has the class that each one marks."""
    data, measured = training.data, training.measured
    counted = {name for step in training.steps if isinstance(step, LogCpm) for name in step.shares}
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
            if code is not None and column not in training.selection.kept:
                logs = own if data.names[column] in counted else _logs(measured, column)
                found[place]["fold_change"] = _fold_change(logs, measured.outcome, code)
    return found


def _effect(prepared: Floats, own: Floats, outcome: Outcome, code: int | None) -> dict[str, Any]:
    fit: Any = outcome.choose(classification=_odds_ratio, regression=_slope, survival=_hazard_ratio)
    # Between two values, the step from one to the other says more than a standard deviation.
    is_step = len(np.unique(own)) == 2 and not np.isnan(own).any()
    spread = (own == own.max()).std() if is_step else 1
    name, value = fit((prepared - prepared.mean()) / prepared.std() * spread, outcome, code)
    return {"effect_measure": name if is_step else f"{name} per SD", "effect_size": value}


def _logs(data: Features, column: int) -> Floats:
    """NaN unless the values are amounts. A ratio of logarithms would be no fold change."""
    values = data.columns(np.array([column])).ravel().astype(float)
    present = np.unique(values[values > 0])
    if len(present) < 2 or np.nanmin(values) < 0 or not _is_amount(data, column):
        return np.full(len(values), np.nan)
    return np.log2(values + present[0] * (values == 0).any())


def _is_amount(data: Features, column: int) -> bool:
    """Whether it cannot be a logarithm, or a quarter of its neighbours in its table cannot."""
    near = range(max(column - _NEIGHBOURS, 0), min(column + _NEIGHBOURS, data.n_features))
    table = data.names[column].rpartition(":")[0]
    columns = [j for j in near if data.names[j].rpartition(":")[0] == table]
    block = np.nan_to_num(data.columns(np.array(columns)))
    least = np.where(block > 0, block, np.inf).min(axis=0)
    is_plain = block.max(axis=0) > np.minimum(_LARGEST_LOG, _WIDEST_LOGS * least)
    is_plain &= block.min(axis=0) >= 0
    return bool(is_plain[columns.index(column)] or is_plain.sum() > max(len(columns) / 4, 4))


def _fold_change(logs: Floats, outcome: Outcome, code: int) -> float | None:
    """The ratio of geometric means, within batches."""
    rows = np.flatnonzero(~np.isnan(logs))
    if not 0 < (outcome.values[rows] == code).sum() < len(rows):
        return None
    known = outcome.take(rows)
    is_case = known.within_batches(1.0 * (known.values == code))
    is_case -= is_case.mean()
    return (
        float(2 ** (is_case @ logs[rows] / (is_case @ is_case))) if is_case.std() > 1e-9 else None
    )


def _odds_ratio(values: Floats, outcome: Any, code: int) -> tuple[str, float]:
    slope = logistic_slope(values, outcome.values == code, is_firth=True)
    return "odds ratio", float(np.exp(np.clip(slope, -50, 50)))


def _slope(values: Floats, outcome: Any, code: None) -> tuple[str, float]:
    return "slope", float(values @ outcome.within_batches(outcome.values) / (values @ values))


def _hazard_ratio(values: Floats, outcome: Any, code: None) -> tuple[str, float]:
    slope = fit_freely(values[:, None], outcome.risk_sets)[0]
    return "hazard ratio", float(np.exp(slope))
