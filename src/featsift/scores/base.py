"""Calling any score function, ours or not, on a checked data set."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from featsift.data.dataset import Dataset
from featsift.data.prepare import fill_and_encode
from featsift.errors import InputError
from featsift.runtime.arrays import Floats

ScoreFunction: TypeAlias = Callable[[Any, Any], Any]


def score_columns(score_func: ScoreFunction, data: Dataset) -> Floats:
    """One score per column, higher being better.

    Our own scores take the data as it is. Any other gets the usable columns with missing values
    filled by the mean, and a text column as indicators, of which the best counts.
    """
    if not callable(score_func):
        raise InputError(f"score_func is {score_func!r}. Pass a function f(X, y).")
    if getattr(score_func, "__module__", "").startswith("featsift.scores."):
        return score_func(data, None)
    values, owners = fill_and_encode(data, data.usable)
    result = score_func(values, data.labels)
    # scikit-learn's tests return p-values as well.
    found = np.asarray(result[0] if isinstance(result, tuple) else result, dtype=np.float64)
    if found.shape != owners.shape:
        raise InputError(
            f"score_func returned shape {found.shape} for {len(owners)} columns. "
            "It must return one number per column."
        )
    scores = np.full(data.n_features, np.nan)
    np.fmax.at(scores, data.usable[owners], found)
    if np.isnan(scores).all():
        raise InputError("score_func gave NaN for every feature. Check that it suits the target.")
    return scores
