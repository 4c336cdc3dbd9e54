"""Weka's best-first forward search, which CFS and consistency share."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from featsift.methods.job import Job
from featsift.runtime.arrays import Array, Floats, Indices, best_first
from featsift.runtime.progress import report, should_stop
from featsift.runtime.threads import thread_map
from featsift.scores.discrete import Discretiser

# The length of the queue, and how many fruitless expansions in a row end the search.
PATIENCE = 5
_LEAST_GAIN = 1e-5
# Columns that tell nothing are all alike, and count only by taking places in the queue.
# So the first few stand for them all.
_IDLE_COLUMNS = PATIENCE**2


class Criterion(Protocol):
    """The merit of subsets that grow by one feature at a time.

    A state holds whatever makes a subset's children cheap to rate. Features are places in
    `columns`.

    Attributes
    ----------
    columns : ndarray
        The data's columns that are searched, sorted.
    ceiling : float
        A merit that no subset can beat.
    """

    columns: Indices
    ceiling: float

    def empty(self) -> Any:
        """The state of the empty subset."""

    def grow(self, state: Any, feature: int) -> Any:
        """The state with one more feature."""

    def merit(self, state: Any) -> float: ...

    def child_merits(self, state: Any) -> Floats:
        """The merit with each feature added in turn."""


@dataclass(frozen=True, eq=False)
class _Entry:
    """A subset. Its own state is worked out only if it is expanded."""

    merit: float
    added: tuple[int, ...]
    parent: Any

    def state(self, criterion: Criterion) -> Any:
        return criterion.grow(self.parent, self.added[-1]) if self.added else self.parent


def search_forward(criterion: Criterion, job: Job) -> tuple[list[int], Any]:
    """The best subset's features in order of addition, and its state.

    The search starts from the kept features, which the list leaves out.
    """
    is_kept = np.isin(criterion.columns, job.kept)
    start = criterion.empty()
    for feature in np.flatnonzero(is_kept & np.isin(criterion.columns, job.data.usable)):
        start = criterion.grow(start, int(feature))
    best = _Entry(criterion.merit(start), (), start)
    queue, n_stale = [best], 0
    while queue and n_stale < PATIENCE and best.merit < criterion.ceiling:
        head = queue.pop(0)
        is_free = ~is_kept
        is_free[list(head.added)] = False
        free, state = np.flatnonzero(is_free), head.state(criterion)
        merits = criterion.child_merits(state)[free]
        n_stale += 1
        # Only a child that beats all earlier ones can replace the best.
        for child in np.flatnonzero(np.diff(np.maximum.accumulate(merits), prepend=-np.inf)):
            if merits[child] - best.merit > _LEAST_GAIN:
                best, n_stale = _Entry(merits[child], (*head.added, free[child]), state), 0
        if len(head.added) + 1 < job.max_size or not job.is_capped:
            queue += [_Entry(merits[i], (*head.added, free[i]), state) for i in _leaders(merits)]
            queue = sorted(queue, key=lambda entry: -entry.merit)[:PATIENCE]
        report("Growing the subset", len(best.added), job.max_size, may_end_early=True)
        if should_stop():
            break
    return list(best.added), best.state(criterion)


def _leaders(merits: Floats) -> Indices:
    """The places of the children that could enter the queue, best first."""
    least = np.partition(merits, -PATIENCE)[-PATIENCE] if len(merits) > PATIENCE else -np.inf
    near = np.flatnonzero(merits >= least)
    return near[best_first(merits[near])[:PATIENCE]]


def with_idle_columns(job: Job, telling: Indices) -> Indices:
    """The columns to search: those that may tell something, and the first few of the others."""
    is_idle = np.ones(job.data.n_features, dtype=bool)
    is_idle[telling] = is_idle[job.data.ids] = False
    return np.union1d(telling, np.flatnonzero(is_idle)[:_IDLE_COLUMNS])


def binned_columns(
    job: Job, cut: Discretiser, *, gaps_tell: bool
) -> tuple[Indices, Array, Indices]:
    """The columns to search, their bin numbers and their counts of bins.

    On wide data most columns get no cut, and so are never stored. The others are cut a second time,
    which is cheaper than holding them twice. With `gaps_tell`, being missing is a level of its own.
    """

    def keep_telling(columns: Indices) -> tuple[Indices, Indices]:
        codes, n_levels = cut(columns)
        tells = codes.any(axis=1) if gaps_tell else n_levels > 1
        return columns[tells], n_levels[tells]

    data = job.data
    blocks = thread_map(keep_telling, data.split(data.usable), stage="Cutting into bins")
    telling, counts = map(np.concatenate, zip(*blocks, strict=True))
    columns = with_idle_columns(job, telling)
    codes = np.zeros((len(columns), data.n_rows), dtype=np.min_scalar_type(counts.max(initial=1)))
    n_levels = np.ones(len(columns), dtype=np.intp)

    def store(block: Indices) -> None:
        places = np.searchsorted(columns, block)
        codes[places], n_levels[places] = cut(block)

    thread_map(store, data.split(telling))
    return columns, codes, n_levels
