"""The maximal information coefficient."""

from typing import Any

import numpy as np
from scipy.special import xlogy

from featsift.data.checks import check_dataset
from featsift.data.dataset import Task
from featsift.runtime.arrays import Floats
from featsift.runtime.threads import thread_slices
from featsift.scores.base import score_for
from featsift.scores.mic_kernels import score_sorted

# A column costs about the square of its rows. This many such units take some 50 ms.
_WORK_PER_CALL = 2e7


@score_for("classification", "regression", "survival")
def mic(X: Any, y: Any = None, *, task: Task = "auto") -> Floats:
    """The maximal information coefficient of each column with the target, from 0 to 1.

    This is Reshef's approximation with alpha = 0.6 and c = 15, as in minepy. Classes are numbered
    afresh for each feature, by mean rank, so that their names do not matter. A column with missing
    values is scored on its observed rows, times their share. A text column gets the best score of
    its levels. Noise scores well above 0, so use the values to rank.
    """
    data = check_dataset(X, y, task=task).for_search()
    is_nominal = data.outcome.choose(classification=True, regression=False)
    outcomes = np.unique(data.outcome.values, return_inverse=True)[1]
    counts = np.arange(data.n_rows + 1)
    # In fixed point, costs add exactly and fill twice the vector lanes. The error is about 1e-8.
    entropies = xlogy(counts, counts)
    scale = 2**30 / entropies[-1]
    table = np.rint(entropies * scale).astype(np.int32)

    def score(block: Floats) -> Floats:
        rows = np.ascontiguousarray(block.T, dtype=np.float64)
        order = np.argsort(rows, axis=1)
        return score_sorted(rows, order, outcomes, is_nominal, table, scale)

    scores = np.empty(data.n_features)

    def score_part(part: slice) -> None:
        scores[part] = score(data.columns(part))

    step = min(data.block_size, int(_WORK_PER_CALL / data.n_rows**2))
    thread_slices(score_part, data.n_features, step=step, stage="Scoring features")
    for column in np.setdiff1d(list(data.levels), data.ids).astype(np.intp):
        codes = data.columns(np.array([column]))
        indicators = (codes * 0 + (codes == level) for level in range(len(data.levels[column])))
        scores[column] = max(score(indicator)[0] for indicator in indicators)
    scores[data.ids] = 0
    return scores
