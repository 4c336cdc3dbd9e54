"""The held-out figures of each batch alone."""

from dataclasses import replace

import pandas as pd

from featsift.assess.findings import BatchScore
from featsift.assess.intervals import estimate_error
from featsift.data.outcomes import Outcome, Predictions
from featsift.runtime.arrays import rows_of_each


def score_batches(
    outcome: Outcome, held_out: Predictions, names: pd.Series, positive: int | None
) -> list[BatchScore]:
    """`held_out` has a row for each repeat, and `names` gives each held-out row's batch."""
    scores = []
    for rows in rows_of_each(pd.factorize(names, sort=True)[0]):
        part, values = replace(outcome.take(rows), batches=None), held_out.values[:, rows]
        repeats = enumerate(map(Predictions, values, held_out.scores[:, rows]))
        measures = pd.DataFrame([part.in_repeat(n).measures(one, positive) for n, one in repeats])
        score = BatchScore(names.iloc[rows[0]], len(rows), None, None, {})
        if part.can_be_judged:
            error, low, high = estimate_error(values, part)
            score.error, score.interval = error, (low, high)
            score.measures = measures.mean().dropna().to_dict()
        scores.append(score)
    return scores
