"""Features that drift along the file, so that a row's neighbours give its outcome away."""

import numpy as np
from scipy.special import ndtri

from featsift.data.dataset import Dataset
from featsift.data.outcomes import Outcome
from featsift.data.ranks import mean_ranks
from featsift.design.profiles import curves, outcome_basis, residuals, span
from featsift.runtime.arrays import NO_INDICES, Floats, Indices, unit_columns
from featsift.runtime.threads import thread_map

# A feature drifts if successive rows correlate at least this much, and beyond chance.
_LEAST_CORRELATION, _FALSE_ALARMS = 0.4, 1e-3
_LEAST_SHARE = 0.01
_FEWEST_BLOCKS, _MOST_BLOCKS = 5, 20
# The order nearly decides the outcome, and this share of the features follows it within classes.
_DECIDES, _TREND, _TRENDING_SHARE = 0.5, 0.5, 0.1


def find_drift(data: Dataset, profiles: Floats) -> float:
    """How much the drifting features' successive rows correlate. 0 if none, or if it is harmless.

    Drift can only pass for a signal where the outcome too runs in stretches.
    """
    outcome, position = data.outcome, np.arange(data.n_rows, dtype=float)[:, None]
    is_apart = np.diff(outcome.subjects) != 0
    own = _successive(unit_columns(outcome.responses), is_apart).max()
    explained = outcome_basis(outcome)
    is_sorted = np.square(residuals(unit_columns(position), span(explained))).sum() < 1e-3
    if own < 2.5 / np.sqrt(max(is_apart.sum(), 1)) or is_sorted:
        return 0
    least = max(
        _LEAST_CORRELATION, -ndtri(_FALSE_ALARMS / profiles.shape[1]) / is_apart.sum() ** 0.5
    )

    def drift(basis: Floats) -> float:
        found = _successive(residuals(profiles, span(basis)), is_apart)
        drifting = found[found > least]
        return float(drifting.mean()) if len(drifting) >= _LEAST_SHARE * len(found) else 0

    if not drift(explained):
        return 0
    # A table that was sorted by a measurement drifts in all that goes with that one.
    keys = mean_ranks(np.nan_to_num(data.columns(_sort_keys(data)[:1])).T).T
    return drift(np.hstack([explained, curves(keys)]))


def _successive(columns: Floats, is_apart: Indices) -> Floats:
    products = (columns[1:] * columns[:-1])[is_apart].sum(axis=0) / max(is_apart.mean(), 1e-9)
    return products / np.maximum(np.square(columns).sum(axis=0), 1e-2)


def _sort_keys(data: Dataset) -> Indices:
    is_within = np.diff(data.outcome.strata) == 0

    def monotone(block: Indices) -> Indices:
        steps = np.diff(data.columns(block), axis=0)[is_within]
        return block[~(steps < 0).any(axis=0) | ~(steps > 0).any(axis=0)]

    return np.concatenate([NO_INDICES, *thread_map(monotone, data.split(data.usable))])


def blocks(outcome: Outcome, links: Indices, correlation: float) -> Indices:
    """Runs of rows, long beside the drift's memory. None holds much of a stratum."""
    n_independent = outcome.n_rows * (1 - correlation) / (1 + correlation)
    n_blocks = np.clip(n_independent / 2, _FEWEST_BLOCKS, _MOST_BLOCKS)
    quotas = np.ceil(outcome.counts / n_blocks)
    numbers, number, taken = np.empty(outcome.n_rows, np.intp), 0, np.zeros(len(quotas))
    for row, stratum in enumerate(outcome.strata.tolist()):
        if taken[stratum] >= quotas[stratum]:
            number, taken[:] = number + 1, 0
        numbers[row] = number
        taken[stratum] += 1
    # A linked set goes with its first row.
    _, firsts, sets = np.unique(links, return_index=True, return_inverse=True)
    return numbers[firsts][sets]


def drift_explains_outcome(outcome: Outcome, profiles: Floats) -> bool:
    """Whether the classes were run one after another while many features rose or fell."""
    basis = span(outcome_basis(outcome))
    order = unit_columns(np.arange(outcome.n_rows, dtype=float)[:, None])
    position = residuals(order, basis)
    if np.square(position).sum() > 1 - _DECIDES:
        return False
    trends = (unit_columns(residuals(profiles, basis)).T @ unit_columns(position))[:, 0]
    between = profiles.T @ (order - position)[:, 0]
    is_trending = (np.abs(trends) > max(_TREND, 4 / np.sqrt(outcome.n_rows))) & (
        trends * between > 0
    )
    return bool(is_trending.mean() >= _TRENDING_SHARE)
