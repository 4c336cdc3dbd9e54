"""Setting the user's threshold, and testing it on rows that had no part in setting it."""

from os import PathLike
from typing import NamedTuple

import numpy as np

from featsift.assess.dispatch import FoldTask, fingerprint, run_folds
from featsift.assess.evaluation import Evaluation
from featsift.assess.holdout import FoldResult, Protocol
from featsift.assess.splits import Splits
from featsift.assess.study import FinalFit, Study
from featsift.data.folds import make_folds
from featsift.panel.threshold import Goal, Threshold
from featsift.runtime.arrays import Array, Indices

_INNER_FOLDS = 5


class Tested(NamedTuple):
    """The final model's threshold, and the held-out `calls` at each fold's own."""

    threshold: Threshold
    calls: Array | None


def set_threshold(
    goal: Goal,
    study: Study,
    final: FinalFit,
    evaluation: Evaluation | None,
    checkpoint: str | PathLike[str] | None = None,
    scheduler: str | None = None,
) -> Tested:
    """A model's scores of its own training rows are too far apart to set a threshold by.

    So each fold builds its whole panel again in inner folds, and takes their held-out scores.
    """
    data, splits = study.data, study.splits
    parts = [train for train, _ in splits.folds] if evaluation else [np.arange(data.n_rows)]
    seeds = study.seeds[1:] if evaluation else study.seeds[:1]
    plans = [_inner_splits(study, *pair) for pair in zip(parts, seeds, strict=True)]
    run = fingerprint(data, study.panel, splits.folds, seeds) if checkpoint else "inner"
    tasks = [
        FoldTask(f"{run}-{outer}-{inner}", data, (fold, study.panel, Protocol(), seeds[outer]))
        for outer, plan in enumerate(plans)
        for inner, fold in enumerate(plan.folds if goal.needs_scores else ())
    ]
    results = iter(
        run_folds(
            tasks,
            stage="Setting the threshold",
            seconds_each=final.seconds,
            fills_cores=final.fills_cores,
            checkpoint=checkpoint,
            scheduler=scheduler,
        )
    )

    def meet(plan: Splits) -> Threshold:
        own: list[FoldResult] = [next(results) for _ in plan.folds if goal.needs_scores]
        scores = plan.pool([one.panel.predictions.scores for one in own]) if own else np.empty(0)
        return goal.meet(scores, data.outcome.take(plan.rows))

    thresholds = list(map(meet, plans))
    if evaluation is None:
        return Tested(thresholds[0], None)
    found = evaluation.held_out
    calls = np.empty_like(found.values)
    for number, threshold in enumerate(thresholds):
        np.copyto(calls, threshold.apply(found).values, where=splits.numbers == number)
    return Tested(goal.meet(found.scores, data.outcome.take(splits.rows)), calls)


def _inner_splits(study: Study, rows: Indices, seed: int) -> Splits:
    folds = make_folds(study.data.outcome.take(rows), _INNER_FOLDS, np.random.default_rng(seed))
    return Splits([(rows[train], rows[test]) for train, test in folds])
