"""Chooses the route and the size by inner cross-validation."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from featsift.data.dataset import Dataset
from featsift.data.folds import Fold, limit_rows, make_folds
from featsift.errors import InputError
from featsift.methods.auto import kernel, neighbours
from featsift.methods.auto.routes import Routes
from featsift.methods.auto.survey import prepare_table
from featsift.methods.auto.table import Path, within
from featsift.methods.auto.trial import Trial
from featsift.methods.job import Job
from featsift.methods.prefixes import SIZE_LADDER
from featsift.runtime.arrays import Indices
from featsift.runtime.progress import should_stop
from featsift.runtime.seeds import draw_seed
from featsift.runtime.threads import thread_map

MAX_ROWS = 6_000
_N_FOLDS = 5
_BYTES_COPIED_PER_THREAD = 32e6
# Tall tables stop after the fold that brings the held-out rows to this many.
_ENOUGH_HELD_OUT = 1_000
# The size when nothing could be held out, or time ran out first.
_SIZE_UNTRIED = 10


@dataclass(frozen=True)
class Choice:
    """A route, its panels and the size that is worth taking.

    The panels hold the data set's columns, strongest first. They end where more features clearly
    predict worse.
    """

    route: str
    panels: list[Indices]
    size: int


def choose(job: Job) -> Choice:
    """Run both routes. Then repeat them inside folds, to see which holds up and at what size."""
    data = limit_rows(job.data, MAX_ROWS, job.rng, "AutoSelector compares rows in pairs")
    folds = _inner_folds(data, job.rng)
    trainings = [np.arange(data.n_rows), *(train for train, _ in folds)]
    cap = len(job.kept) + (job.max_size if job.is_capped else SIZE_LADDER[-1])
    table, allowed = prepare_table(data, job.kept, job.candidates, trainings, cap)
    cap = min(cap, len(allowed[0]))
    # Swaps cost more than they would change the folds' verdict.
    whole, *inner = (
        Routes(table, rows, features, cap, swaps=place == 0, seed=draw_seed(job.rng))
        for place, (rows, features) in enumerate(zip(trainings, allowed, strict=True))
    )

    def choice(route: str, path: Path, largest: int, size: int) -> Choice:
        return Choice(route, [table.columns[path[one]] for one in path if one <= largest], size)

    def eliminate(routes: Routes) -> Path:
        return {} if should_stop() and routes is not whole else routes.kernel

    # Each route copies the table. A sparse one has grown, and has rows enough for the threads.
    is_grown = table.values.nbytes > max(data.n_bytes, _BYTES_COPIED_PER_THREAD)
    each = partial(thread_map, in_turn=is_grown)
    path, *paths = each(eliminate, [whole, *inner], stage="Eliminating features")
    if not paths or not all(paths):
        return choice(kernel.ROUTE, path, cap, min(cap, table.n_fixed + _SIZE_UNTRIED))
    trial, sizes = Trial(table, folds), [size for size in path if size <= cap]
    losses = dict(
        zip(
            sizes,
            thread_map(lambda size: trial.losses([p[size] for p in paths]), sizes),
            strict=True,
        )
    )
    best = min(losses.values(), key=trial.mean)
    largest = max(size for size in sizes if not trial.is_clearly_worse(losses[size], best))
    size = min(size for size in sizes if trial.is_nearly_as_good(losses[size], best))

    if not should_stop() and whole.is_contest():
        paths = each(lambda routes: routes.neighbours, inner, stage="Trying neighbours")
        challenger = trial.losses([within(path, cap) for path in paths])
        if trial.mean(challenger) < trial.mean(losses[largest if job.is_size_given else size]):
            return choice(neighbours.ROUTE, whole.neighbours, cap, cap)
    return choice(kernel.ROUTE, whole.kernel, largest, size)


def _inner_folds(data: Dataset, rng: np.random.Generator) -> list[Fold]:
    try:
        folds = make_folds(data.outcome, _N_FOLDS, rng)
    except InputError:  # Too few rows or groups to hold any out.
        return []
    n_held_out = np.cumsum([len(test) for _, test in folds])
    return folds[: np.searchsorted(n_held_out, _ENOUGH_HELD_OUT) + 1]
