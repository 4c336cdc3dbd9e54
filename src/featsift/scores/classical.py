"""The classical scores of scikit-learn and SciPy, for any table that featsift takes.

Missing values count as the column's mean. A text column gets the best score of its levels.
"""

from typing import Any

import numpy as np
from sklearn.feature_selection import f_classif, f_regression, r_regression

from featsift.data.checks import check_dataset
from featsift.data.dataset import Dataset, Task
from featsift.data.ranks import mean_ranks
from featsift.runtime.arrays import Floats
from featsift.scores.base import score_for, score_standardised

# Past this F per row, the spread left within the classes is only rounding error.
_PERFECT = 1e12


@score_for("classification", "regression", "survival")
def anova(X: Any, y: Any = None, *, task: Task = "auto") -> Floats:
    """The F statistic of each column: one-way ANOVA for classes, or of a straight-line fit.

    A column that leaves nothing unexplained scores infinity, and a constant one 0.
    """
    data = check_dataset(X, y, task=task).for_search()

    test = data.outcome.choose(classification=f_classif, regression=f_regression)

    def score(block: Floats) -> Floats:
        with np.errstate(all="ignore"):
            found = test(block, data.outcome.target)[0]
        # Rounding can leave a perfect column's residue below zero, and so its F hugely negative.
        return np.where(np.abs(found) > _PERFECT * data.n_rows, np.inf, found)

    return score_standardised(data, score)


@score_for("classification", "regression", "survival")
def pearson(X: Any, y: Any = None, *, task: Task = "auto") -> Floats:
    """Each column's absolute Pearson correlation with the target.

    Classes have no order, so a column gets its best correlation with one class against the rest.
    """
    data = check_dataset(X, y, task=task).for_search()
    targets = _responses(data)
    return score_standardised(data, lambda block: _best_correlation(block, targets))


@score_for("classification", "regression", "survival")
def spearman(X: Any, y: Any = None, *, task: Task = "auto") -> Floats:
    """Like `pearson`, on ranks. Equal values share their average rank."""
    data = check_dataset(X, y, task=task).for_search()
    targets = mean_ranks(_responses(data)).astype(np.float64)
    return score_standardised(
        data, lambda block: _best_correlation(mean_ranks(block.T).T.astype(np.float64), targets)
    )


def _responses(data: Dataset) -> Floats:
    """A row for each response that varies. Two classes need only one."""
    responses = data.outcome.responses.T
    varying = responses[np.ptp(responses, axis=1) > 0]
    return varying if len(varying) > 2 else varying[:1] if len(varying) else responses[:1]


def _best_correlation(block: Floats, targets: Floats) -> Floats:
    with np.errstate(all="ignore"):
        found = np.abs([r_regression(block, target) for target in targets])
    return np.minimum(found.max(axis=0), 1)
