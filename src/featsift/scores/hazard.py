"""The score test of a Cox model with one feature."""

from typing import Any

import numpy as np

from featsift.data.checks import check_dataset
from featsift.data.standardise import standardise
from featsift.runtime.arrays import Floats, Indices
from featsift.scores.base import score_blocks, score_for


@score_for("survival")
def cox(X: Any, y: Any = None) -> Floats:
    """Each column's chi-squared in the Cox score test; for two groups, the log-rank test.

    A text column gets that of its best level against the rest.
    """
    data = check_dataset(X, y, task="survival")
    outcome: Any = data.outcome
    sets, no_risks = outcome.choose(survival=outcome).risk_sets, np.zeros(data.n_rows)
    expected = sets.expected(no_risks)

    def score(columns: Indices) -> Floats:
        values, owners = standardise(data, columns)
        values = values.astype(np.float64)
        variances = expected @ np.square(values) - np.square(sets.means(values, no_risks)).sum(0)
        # A column may vary only among rows that were censored before the first event.
        found = np.square(outcome.residuals @ values) / np.where(
            variances > 1e-9, variances, np.inf
        )
        best = np.zeros(len(columns))
        np.maximum.at(best, owners, found)
        return best

    return score_blocks(data, score)
