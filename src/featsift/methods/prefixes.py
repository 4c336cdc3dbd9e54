"""The front of a ranking: its first few features, at a ladder of sizes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from featsift.data.folds import sample_rows
from featsift.data.outcomes import Classes
from featsift.learners.neighbours import NeighbourError
from featsift.methods.front import Front
from featsift.methods.job import Job
from featsift.runtime.arrays import Indices

SIZE_LADDER = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 75, 100)
# The curve only guides the choice of size, and its cost is quadratic in rows.
_MAX_ROWS = 2_000


def prefix_front(job: Job, ranking: Indices, own_size: int | None = None) -> Front:
    """Score the first few of the ranked candidates by leave-one-out neighbours.

    `own_size` adds the number of candidates that the method would choose by its own rule.
    """
    most = min(job.max_size, len(ranking))
    wanted = [size - len(job.kept) for size in SIZE_LADDER]
    wanted += [most if job.is_capped or most < SIZE_LADDER[-1] else 0, min(own_size or 0, most)]
    smallest = 0 if len(job.kept) else 1
    counts = np.unique([count for count in wanted if smallest <= count <= most])
    used = np.concatenate([job.kept, ranking[: counts[-1]]])
    subsets = [used[: len(job.kept) + count] for count in counts]
    return replace(judged_front(job, subsets), ranking=np.concatenate([job.kept, ranking]))


def judged_front(job: Job, subsets: list[Indices]) -> Front:
    """The front of these subsets, which hold the kept features, with neighbours' errors."""
    used = pd.unique(np.concatenate([job.kept, *subsets]))
    # A fixed sample keeps a deterministic method deterministic.
    rows = sample_rows(job.data.outcome, _MAX_ROWS, np.random.default_rng(0))
    data = job.data.take_columns(used).take_rows(rows)
    if isinstance(data.outcome, Classes):
        data = replace(data, outcome=data.outcome.by_first_row())
    kept, free = np.split(np.arange(len(used)), [len(job.kept)])
    objective = NeighbourError(data, free, kept)
    masks = np.array([np.isin(used[free], subset) for subset in subsets])
    return Front(
        subsets=[np.sort(subset) for subset in subsets],
        errors=objective(masks),
        standard_errors=objective.standard_errors(masks),
        measure=objective.measure,
        names=job.data.names,
    )
