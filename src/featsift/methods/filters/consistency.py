"""Liu and Setiono's consistency: the share of rows that a subset's bins classify correctly."""

from typing import NamedTuple

import numpy as np

from featsift.methods.filters.best_first import binned_columns, search_forward
from featsift.methods.job import Job
from featsift.runtime.arrays import Array, Floats, Indices
from featsift.runtime.kernels import kernel
from featsift.runtime.threads import thread_slices
from featsift.scores.discrete import Discretiser

_CELLS_PER_CALL = 20_000_000


class _Groups(NamedTuple):
    """The groups of rows that a subset cannot tell apart, and that hold several classes.

    A group of one class stays right however it is split, so it is dropped.
    """

    rows: Indices
    ends: Indices
    n_wrong: int


@kernel
def _count_wrong(
    codes: Array, n_codes: int, target: Array, n_classes: int, rows: Indices, ends: Indices
) -> Indices:
    """For each column, the rows outside their group's majority once it has split the groups."""
    n_wrong = np.empty(len(codes), np.intp)
    counts = np.zeros((n_codes, n_classes), np.intp)
    majority = np.zeros(n_codes, np.intp)
    for column in range(len(codes)):
        start, n_right = 0, 0
        for end in ends:
            for row in rows[start:end]:
                level = codes[column, row]
                counts[level, target[row]] += 1
                grows = counts[level, target[row]] > majority[level]
                majority[level] += grows
                n_right += grows
            for row in rows[start:end]:
                level = codes[column, row]
                counts[level, target[row]] = majority[level] = 0
            start = end
        n_wrong[column] = len(rows) - n_right
    return n_wrong


class _Consistency:
    ceiling = 1.0

    def __init__(self, job: Job) -> None:
        cut = Discretiser(job.data, "Consistency")
        self.columns, self.codes, n_levels = binned_columns(job, cut, gaps_tell=True)
        self._target, self._n_classes = cut.target, cut.n_classes
        # Being missing is one more level.
        self._n_codes = int(n_levels.max()) + 1

    def empty(self) -> _Groups:
        return self._group(np.arange(len(self._target)), np.zeros(len(self._target), np.intp))

    def grow(self, state: _Groups, feature: int) -> _Groups:
        groups = np.searchsorted(state.ends, np.arange(len(state.rows)), side="right")
        return self._group(state.rows, groups * self._n_codes + self.codes[feature, state.rows])

    def merit(self, state: _Groups) -> float:
        return 1 - state.n_wrong / len(self._target)

    def child_merits(self, state: _Groups) -> Floats:
        n_wrong = np.empty(len(self.columns))

        def fill(part: slice) -> None:
            n_wrong[part] = _count_wrong(
                self.codes[part],
                self._n_codes,
                self._target,
                self._n_classes,
                state.rows,
                state.ends,
            )

        thread_slices(fill, len(n_wrong), step=_CELLS_PER_CALL // len(self._target))
        return 1 - n_wrong / len(self._target)

    def _group(self, rows: Indices, keys: Indices) -> _Groups:
        _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        cells, counts = np.unique(groups * self._n_classes + self._target[rows], return_counts=True)
        majorities = np.zeros_like(sizes)
        np.maximum.at(majorities, cells // self._n_classes, counts)
        is_mixed, order = majorities < sizes, np.argsort(groups)
        mixed_rows = rows[order[is_mixed[groups[order]]]]
        return _Groups(mixed_rows, np.cumsum(sizes[is_mixed]), int((sizes - majorities).sum()))


def run_consistency(job: Job) -> tuple[Indices, float]:
    """The chosen candidates in order of addition, and their merit."""
    criterion = _Consistency(job)
    added, state = search_forward(criterion, job)
    # A column of one bin can ride along on a plateau, and changes no merit.
    added = [feature for feature in added if criterion.codes[feature].any()]
    return criterion.columns[added], criterion.merit(state)
