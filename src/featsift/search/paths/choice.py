"""Runs both routes, and chooses the route and the size by inner cross-validation."""

from dataclasses import dataclass

import numpy as np

from featsift.data.dataset import Dataset
from featsift.data.folds import Fold, limit_rows, make_folds
from featsift.errors import InputError
from featsift.runtime.arrays import Floats, Indices
from featsift.runtime.progress import should_stop
from featsift.runtime.seeds import draw_seed
from featsift.runtime.threads import thread_map
from featsift.search.job import Job
from featsift.search.paths import kernel, neighbours
from featsift.search.paths.survey import prepare_table
from featsift.search.paths.table import Path, Table
from featsift.search.paths.trial import held_out_losses
from featsift.search.prefixes import SIZE_LADDER

MAX_ROWS = 6_000
_N_FOLDS = 5
# Tall tables stop after the fold that brings the held-out rows to this many.
_ENOUGH_HELD_OUT = 1_000
_N_HINTS = 10
_CONTENDER = 1.1
_SIZE_TOLERANCE = 0.015


@dataclass(frozen=True)
class Choice:
    """A route's panels as data set columns, smallest first, and the size that is worth taking."""

    route: str
    panels: list[Indices]
    size: int


def choose(job: Job) -> Choice:
    """Kernel elimination is the default. The neighbour search has to earn its place."""
    data = limit_rows(job.data, MAX_ROWS, job.rng, "AutoSelector compares rows in pairs")
    folds = _inner_folds(data, job.rng)
    everyone = np.arange(data.n_rows)
    trainings = [everyone, *(train for train, _ in folds)]
    most = max(job.max_size if job.is_capped else 0, SIZE_LADDER[-1])
    table, allowed = prepare_table(data, job.kept, job.candidates, trainings, most)
    cap = min(len(job.kept) + (job.max_size if job.is_capped else most), len(allowed[0]))
    routes = _Routes(table, cap, draw_seed(job.rng))

    spread = routes.kernel(everyone, allowed[0], swaps=True)
    if not folds or should_stop():
        return _choice(table, kernel.ROUTE, spread, cap)
    few = routes.neighbours(everyone, allowed[0], spread)
    return _compare(table, routes, folds, allowed[1:], spread, few, job.is_size_given)


def _inner_folds(data: Dataset, rng: np.random.Generator) -> list[Fold]:
    try:
        folds = make_folds(data, _N_FOLDS, rng)
    except InputError:  # Too few rows or groups to hold any out.
        return []
    n_held_out = np.cumsum([len(test) for _, test in folds])
    return folds[: np.searchsorted(n_held_out, _ENOUGH_HELD_OUT) + 1]


@dataclass(frozen=True)
class _Routes:
    """Runs a route on some rows and features of a table, and answers in the table's numbers."""

    table: Table
    cap: int
    seed: int

    def kernel(self, rows: Indices, features: Indices, *, swaps: bool) -> Path:
        sizes = {*SIZE_LADDER, self.table.n_fixed or 1, self.cap}
        wanted = [size for size in sizes if self.table.n_fixed <= size <= self.cap]
        path = kernel.kernel_path(self._part(rows, features), wanted, swaps=swaps)
        return {size: features[path[size]] for size in sorted(path)}

    def neighbours(self, rows: Indices, features: Indices, spread: Path) -> Path:
        hints = np.searchsorted(features, _within(spread, self.table.n_fixed + _N_HINTS))
        rng = np.random.default_rng(self.seed)
        path = neighbours.neighbour_path(self._part(rows, features), hints, rng)
        return {size: features[panel] for size, panel in path.items() if size <= self.cap}

    def _part(self, rows: Indices, features: Indices) -> Table:
        is_whole = len(features) == self.table.n_features
        return (self.table if is_whole else self.table.take_features(features)).take_rows(rows)


def _within(path: Path, size: int) -> Indices:
    """The largest panel of at most this size."""
    return path[max(found for found in path if found <= size)]


def _compare(
    table: Table,
    routes: _Routes,
    folds: list[Fold],
    allowed: list[Indices],
    spread: Path,
    few: Path,
    is_size_given: bool,
) -> Choice:
    weights = table.weights[np.concatenate([test for _, test in folds])]

    def mean_loss(panels: list[Indices]) -> float:
        losses = [held_out_losses(table, panels[i], *fold) for i, fold in enumerate(folds)]
        return float(np.hstack(losses).mean(axis=0) @ weights / weights.sum())

    cap = routes.cap
    is_contender = mean_loss([_within(few, cap)] * len(folds)) < _CONTENDER * mean_loss(
        [_within(spread, table.n_fixed + _N_HINTS)] * len(folds)
    )
    places = range(len(folds))
    spreads = thread_map(lambda i: routes.kernel(folds[i][0], allowed[i], swaps=False), places)
    curve: Floats = np.array([mean_loss([path[size] for path in spreads]) for size in spread])
    if is_contender:
        fews = thread_map(lambda i: routes.neighbours(folds[i][0], allowed[i], spreads[i]), places)
        if mean_loss([_within(path, cap) for path in fews]) < curve.min() + 0.005:
            return _choice(table, neighbours.ROUTE, few, max(few))
    size = list(spread)[np.argmax(curve <= curve.min() + _SIZE_TOLERANCE)]
    return _choice(table, kernel.ROUTE, spread, size)


def _choice(table: Table, route: str, path: Path, size: int) -> Choice:
    return Choice(route, [table.columns[panel] for panel in path.values()], size)
