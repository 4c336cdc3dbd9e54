"""A panel's Cox model: its coefficients, and its baseline hazard."""

from typing import Any

import numpy as np
from msgspec.structs import asdict, replace

from featsift.data.dataset import Dataset
from featsift.data.outcomes.risk_sets import RiskSets
from featsift.learners.cox import fit_cox, fit_freely
from featsift.panel.models import CoxModel, LinearModel
from featsift.runtime.arrays import Array, Floats

# With this many events for each of the table's columns, choosing among them overfits too little
# to matter, and the likelihood is the better guide.
_EVENTS_PER_INPUT = 5


def settle_slopes(
    values: Floats, outcome: Any, projected: Floats, is_kept: Array, n_inputs: int
) -> Floats:
    """A panel's coefficients from its projection. Kept columns are fitted with no penalty."""
    if len(np.unique(outcome.subjects[outcome.events])) >= _EVENTS_PER_INPUT * n_inputs:
        return fit_cox(values, outcome.risk_sets, ~is_kept)
    slopes = np.where(is_kept, 0, projected)
    slopes[is_kept] = fit_freely(values[:, is_kept], outcome.risk_sets, values @ slopes)
    return slopes


def with_baseline(formula: LinearModel, panel: Dataset) -> CoxModel:
    """Shift the formula so that 0 halves the training rows, and estimate the hazard there."""
    outcome: Any = panel.outcome
    values = formula.standardiser().transform(panel, np.float64)
    slopes, means = np.reshape([(*t.coefficients, t.if_missing) for t in formula.terms], (-1, 2)).T
    risks = values @ slopes
    middle = _even_cut(risks)
    sets = outcome.risk_sets if outcome.batches is None else RiskSets(outcome.events, outcome.times)
    baseline = sets.baseline(risks - middle)
    return CoxModel(
        **asdict(replace(formula, intercepts=[-float(means @ slopes) - middle])),
        event_times=baseline.times,
        baseline_hazard=baseline.levels,
        last_time=float(outcome.times.max()),
        timeline=outcome.timeline,
    )


def _even_cut(risks: Floats) -> float:
    """The median, moved off any value that rows share, so that neither side is left empty."""
    levels, counts = np.unique(risks, return_counts=True)
    below = np.abs(counts.cumsum()[:-1] - len(risks) / 2).argmin() if len(levels) > 1 else 0
    return float(levels[below : below + 2].mean())
