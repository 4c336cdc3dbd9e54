"""Hall's correlation-based feature selection.

A subset's state holds each feature's summed redundancy with its members. So one row of the
feature-by-feature matrix is computed per expansion, and none is stored.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from featsift.methods.filters.best_first import binned_columns, search_forward, with_idle_columns
from featsift.methods.job import Job
from featsift.runtime.arrays import Floats, Indices, best_first
from featsift.runtime.progress import report, should_stop
from featsift.runtime.threads import thread_map, thread_slices
from featsift.scores.correlations import Correlator, filled_levels, standardised_numbers
from featsift.scores.discrete import Discretiser
from featsift.scores.discrete_kernels import uncertainties

_LEAST_RELEVANCE = 1e-6
_CELLS_WORTH_A_THREAD = 100_000


class _Subset(NamedTuple):
    """The merit's numerator and squared denominator, and each feature's redundancy with it."""

    relevance: float
    variance: float
    summed_redundancy: Floats
    largest_redundancy: Floats


class _Merit(ABC):
    columns: Indices
    relevance: Floats
    weights: Floats
    ceiling = np.inf

    @abstractmethod
    def redundancy(self, feature: int) -> Floats:
        """How strongly each feature is related to this one."""

    def empty(self) -> _Subset:
        return _Subset(0, 0, *np.zeros((2, len(self.columns))))

    def grow(self, state: _Subset, feature: int) -> _Subset:
        weight, row = self.weights[feature], _as_weka_rounds(self.redundancy(feature))
        return _Subset(
            state.relevance + weight * self.relevance[feature],
            state.variance + weight * (weight + 2 * state.summed_redundancy[feature]),
            state.summed_redundancy + weight * row,
            np.maximum(state.largest_redundancy, row),
        )

    def merit(self, state: _Subset) -> float:
        return state.relevance / np.sqrt(state.variance or 1)

    def child_merits(self, state: _Subset) -> Floats:
        variances = state.variance + self.weights * (self.weights + 2 * state.summed_redundancy)
        return (state.relevance + self.weights * self.relevance) / np.sqrt(variances)


class _ClassMerit(_Merit):
    """Features are related by the symmetrical uncertainty of their bins."""

    def __init__(self, job: Job) -> None:
        cut = Discretiser(job.data, "CFS")
        self.columns, self._codes, self._n_levels = binned_columns(job, cut, gaps_tell=False)
        found = uncertainties(self._codes, self._n_levels, cut.target, cut.n_classes)
        self.relevance = _as_weka_rounds(np.where(found >= _LEAST_RELEVANCE, found, 0))
        self.weights = np.ones(len(self.columns))

    def redundancy(self, feature: int) -> Floats:
        codes, n_levels, row = self._codes, self._n_levels, np.empty(len(self.columns))

        def fill(part: slice) -> None:
            row[part] = uncertainties(
                codes[part], n_levels[part], codes[feature], n_levels[feature]
            )

        if codes.size < _CELLS_WORTH_A_THREAD:
            fill(slice(None))
        else:
            thread_slices(fill, len(row), step=len(row))
        return np.where(np.isnan(row), 1, row)


class _RegressionMerit(_Merit):
    """Features are related by their absolute correlation."""

    def __init__(self, job: Job) -> None:
        data = self._data = job.data
        self.columns = with_idle_columns(job, data.usable)
        self._varies = np.isin(self.columns, data.usable)
        parts = data.split(data.usable)
        self._blocks = thread_map(lambda columns: Correlator(data, columns), parts)
        target = data.outcome.target
        found = self._join([block.with_numbers(target) for block in self._blocks], 0)
        self.relevance = _as_weka_rounds(np.where(found >= _LEAST_RELEVANCE, found, 0))
        self.weights = self._join([block.spreads() for block in self._blocks], 1)

    def redundancy(self, feature: int) -> Floats:
        if not self._varies[feature]:
            return np.ones(len(self.columns))
        column = self.columns[[feature]]
        if self._data.is_text[column[0]]:
            codes = filled_levels(self._data.columns(column).ravel())
            parts = thread_map(
                lambda block: block.with_levels(codes, weigh_by_joint_share=True), self._blocks
            )
        else:
            values = standardised_numbers(self._data, column).ravel()
            parts = thread_map(lambda block: block.with_numbers(values), self._blocks)
        return self._join(parts, 1)

    def _join(self, parts: list[Floats], if_constant: float) -> Floats:
        joined = np.full(len(self.columns), float(if_constant))
        joined[self._varies] = np.concatenate(parts)
        return joined


def _as_weka_rounds(values: Floats) -> Floats:
    return values.astype(np.float32).astype(np.float64)


def run_cfs(job: Job, *, locally_predictive: bool) -> tuple[Indices, float]:
    """The chosen candidates in order of addition, and the merit that the search reached."""
    criterion = job.data.outcome.choose(classification=_ClassMerit, regression=_RegressionMerit)(
        job
    )
    added, state = search_forward(criterion, job)
    merit, relevance = criterion.merit(state), criterion.relevance
    added = [feature for feature in added if relevance[feature] > 0]
    is_open = np.isin(criterion.columns, job.candidates) & (relevance > 0)
    is_open[added] = False
    waiting = np.flatnonzero(is_open)[best_first(relevance[is_open])]
    while locally_predictive and len(added) < job.max_size and not should_stop():
        waiting = waiting[state.largest_redundancy[waiting] <= relevance[waiting]]
        if not len(waiting):
            break
        added.append(waiting[0])
        report("Growing the subset", len(added), job.max_size, may_end_early=True)
        state, waiting = criterion.grow(state, waiting[0]), waiting[1:]
    return criterion.columns[added], float(merit)
