"""The classical scores of scikit-learn and SciPy, for any table that featsift takes.

Missing values count as the column's mean. A text column gets the best score of its levels.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.feature_selection import f_classif, f_regression

from featsift.data.checks import check_dataset
from featsift.data.dataset import Dataset, Task
from featsift.data.prepare import standardise
from featsift.runtime.arrays import Floats, Indices
from featsift.scores.base import score_blocks

# Past this F per row, the spread left within the classes is only rounding error.
_PERFECT = 1e12


def anova(X: Any, y: Any = None, *, task: Task = "auto") -> Floats:
    """The F statistic of each column: one-way ANOVA for classes, or of a straight-line fit.

    A column that leaves nothing unexplained scores infinity, and a constant one 0.
    """
    data = check_dataset(X, y, task=task)

    def score(block: Floats) -> Floats:
        with np.errstate(all="ignore"):
            if data.is_classification:
                found = f_classif(block, data.target)[0]
            else:
                found = f_regression(block, _standard_target(data))[0]
        # Rounding can leave a perfect column's residue below zero, and so its F hugely negative.
        return np.where(np.abs(found) > _PERFECT * data.n_rows, np.inf, np.fmax(found, 0))

    return _score_standardised(data, score)


def _standard_target(data: Dataset) -> Floats:
    return (data.target - data.target.mean()) / (data.target.std() or 1)


def _score_standardised(data: Dataset, score: Callable[[Floats], Floats]) -> Floats:
    def score_block(columns: Indices) -> Floats:
        values, owners = standardise(data, columns, np.float64)
        best = np.zeros(len(columns))
        np.fmax.at(best, owners, score(values))
        return best

    return score_blocks(data, score_block)
