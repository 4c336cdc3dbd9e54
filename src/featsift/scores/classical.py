"""The classical scores of scikit-learn and SciPy, for any table that featsift takes.

Missing values count as the column's mean. A text column gets the best score of its levels.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn import config_context
from sklearn.feature_selection import (
    f_classif,
    f_regression,
    mutual_info_classif,
    mutual_info_regression,
    r_regression,
)

from featsift.data.checks import check_dataset
from featsift.data.dataset import Dataset, Task
from featsift.data.standardise import standardise
from featsift.errors import notify
from featsift.runtime.arrays import Floats, Indices
from featsift.runtime.seeds import Seed, draw_seed, make_rng
from featsift.scores.base import score_blocks, score_for

# Past this F per row, the spread left within the classes is only rounding error.
_PERFECT = 1e12
# Mutual information costs milliseconds a column, so this many keep a user waiting.
_SLOW_WIDTH = 5_000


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

    return _score_standardised(data, score)


@score_for("classification", "regression", "survival")
def pearson(X: Any, y: Any = None, *, task: Task = "auto") -> Floats:
    """Each column's absolute Pearson correlation with the target.

    Classes have no order, so a column gets its best correlation with one class against the rest.
    """
    data = check_dataset(X, y, task=task).for_search()
    targets = _responses(data)
    return _score_standardised(data, lambda block: _best_correlation(block, targets))


@score_for("classification", "regression", "survival")
def spearman(X: Any, y: Any = None, *, task: Task = "auto") -> Floats:
    """Like `pearson`, on ranks. Equal values share their average rank."""
    data = check_dataset(X, y, task=task).for_search()
    targets = rankdata(_responses(data), axis=1)
    return _score_standardised(
        data, lambda block: _best_correlation(rankdata(block.T, axis=1).T, targets)
    )


@score_for("classification", "regression", "survival", is_random=True)
def mutual_info(X: Any, y: Any = None, *, task: Task = "auto", random_state: Seed = 0) -> Floats:
    """scikit-learn's nearest-neighbour estimate of each column's mutual information, in nats.

    `random_state` seeds the tiny noise that separates equal values. scikit-learn takes some
    milliseconds a column; `info_gain` and `mic` are far faster.
    """
    data = check_dataset(X, y, task=task).for_search()
    seed = draw_seed(make_rng(random_state))
    estimate = data.outcome.choose(
        classification=mutual_info_classif, regression=mutual_info_regression
    )
    if len(data.usable) > _SLOW_WIDTH:
        notify(
            f"Mutual information takes some milliseconds for each of {len(data.usable):,} "
            "features. The methods info-gain and mic measure much the same, far faster."
        )

    def score(block: Floats) -> Floats:
        with config_context(assume_finite=True, skip_parameter_validation=True):
            return estimate(block, data.outcome.target, random_state=seed)

    return _score_standardised(data, score, step=min(64, 2**16 // data.n_rows + 1))


def _responses(data: Dataset) -> Floats:
    """A row for each response that varies. Two classes need only one."""
    responses = data.outcome.responses.T
    varying = responses[np.ptp(responses, axis=1) > 0]
    return varying if len(varying) > 2 else varying[:1] if len(varying) else responses[:1]


def _best_correlation(block: Floats, targets: Floats) -> Floats:
    with np.errstate(all="ignore"):
        found = np.abs([r_regression(block, target) for target in targets])
    return np.minimum(found.max(axis=0), 1)


def _score_standardised(
    data: Dataset, score: Callable[[Floats], Floats], step: int | None = None
) -> Floats:
    def score_block(columns: Indices) -> Floats:
        values, owners = standardise(data, columns, np.float64)
        best = np.zeros(len(columns))
        np.fmax.at(best, owners, score(values))
        return best

    return score_blocks(data, score_block, step)
