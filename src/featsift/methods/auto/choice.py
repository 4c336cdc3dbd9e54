"""The default method from end to end: which route gives the panel, and at what size."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featsift.methods.auto.interactions import interacting_sets
from featsift.methods.auto.kernel import kernel_path
from featsift.methods.auto.neighbours import neighbour_path
from featsift.methods.auto.projection import Projector
from featsift.methods.auto.reference import Reference, distinct_rows, fit_reference
from featsift.methods.auto.smooth import Fit, Trial
from featsift.methods.auto.table import bounded_table
from featsift.methods.job import Job
from featsift.methods.prefixes import SIZE_LADDER
from featsift.runtime.arrays import Indices
from featsift.runtime.progress import should_stop

PROJECTION, ELIMINATION, NEIGHBOURS = "projection", "kernel elimination", "neighbour search"

# The leading features of the projection that the neighbour search may use.
_N_HINTS = 10


@dataclass(frozen=True)
class Choice:
    """A route, its panels and the size that is worth taking.

    The panels hold the data set's columns, strongest first. `kept` is the share of the reference's
    signal that a projected panel of that size keeps.
    """

    route: str
    panels: list[Indices]
    size: int
    projector: Projector
    kept: float = 1.0


def choose(job: Job, eliminates: bool) -> Choice:
    """Project the reference. Then look for what it missed, and let that compete."""
    cap = len(job.kept) + (job.max_size if job.is_capped else SIZE_LADDER[-1])
    reference = fit_reference(job.data, job.kept, job.candidates, job.rng, cap)
    pool, projector = reference.pool, Projector(reference)
    cap, fixed = min(cap, pool.n_features), np.arange(min(pool.n_fixed, cap))

    def projected(first: Indices) -> tuple[Indices, int, float]:
        path = projector.path(first, cap)
        size = path.size(reference.error, max(len(first), 1), cap)
        return path.features, size, float(path.kept[size - 1])

    def choice(route: str, panels: list[Indices], size: int, kept: float = 1.0) -> Choice:
        return Choice(route, [pool.columns[panel] for panel in panels], size, projector, kept)

    order, size, kept = projected(fixed)
    # A Cox model has no curve with which to use what a plane missed.
    may_curve = job.data.outcome.original.choose(
        classification=True, regression=True, survival=False
    )
    sets = [] if should_stop() or not may_curve else _missed_sets(reference, job.rng)
    if sets and cap > len(fixed):
        trial = Trial(reference.data.outcome, reference.responses)

        def fit(panel: Indices) -> Fit:
            return trial.best(pool.values[pool.outputs(panel)].T, len(panel))

        plain = best = fit(order[:size])
        missed = pd.unique(np.concatenate([fixed, *sets]))
        shortlist = np.union1d(missed, order[: len(fixed) + _N_HINTS])
        # The sets' members join the linear panel, in case that holds signal of its own.
        longer, longer_size, _ = projected(pd.unique(np.concatenate([fixed, *sets[:3]]))[:cap])
        if (joined := fit(longer[:longer_size])).is_clearly_better(plain):
            order, size, kept, best = longer, longer_size, 1.0, joined
        if best is joined or fit(missed).gain_over(plain) > -0.1:
            seeds: list[Indices] = [np.searchsorted(shortlist, one) for one in sets]
            path = neighbour_path(bounded_table(reference, shortlist), seeds)
            panels = [shortlist[panel] for panel in path.values() if len(panel) <= cap]
            found = fit(panels[-1]) if panels else best
            is_worth_it = found.is_clearly_better(plain) or len(panels[-1:] and panels[-1]) < size
            if is_worth_it and found.gain_over(best) > 0:
                return choice(NEIGHBOURS, panels, cap)
    sizes = sorted(one for one in {*SIZE_LADDER, len(fixed), size, cap} if len(fixed) <= one <= cap)
    if eliminates:
        table = bounded_table(reference, np.arange(pool.n_features))
        path = kernel_path(table, [one for one in sizes if one], cap)
        return choice(ELIMINATION, [path[one] for one in sorted(path)], size)
    return choice(PROJECTION, [order[:one] for one in sizes if one], size, kept)


def _missed_sets(reference: Reference, rng: np.random.Generator) -> list[Indices]:
    """Sets of features that clearly explain the reference's residuals."""
    pool, rows = reference.pool, reference.held_out_rows
    residuals = reference.responses - reference.fitted()
    residuals[rows] = reference.responses[rows] - reference.held_out
    if len(rows) < len(residuals):
        # A row that trained the reference has too small a residual.
        others = np.setdiff1d(np.arange(len(residuals)), rows)
        spread = residuals[rows].std() if len(rows) else 1
        residuals[others] *= spread / (residuals[others].std() or 1)
    rows = rng.permutation(distinct_rows(reference.data.outcome))
    found = interacting_sets(pool.values.take(rows, axis=1), residuals[rows], rng)
    return [np.unique(pool.owners[members]) for members in found]
