"""The processor time of `mutual_info` beside scikit-learn's, and the largest difference."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

from featsift.scores import mutual_info


def timed(score: Callable[..., Any], X: Any, y: Any) -> tuple[float, Any]:
    score(X[:, :2], y)
    start = time.process_time()
    found = score(X, y)
    return time.process_time() - start, found


def main() -> None:
    rng = np.random.default_rng(0)
    for shape in (60, 1_000), (200, 1_000), (1_000, 300), (5_000, 100):
        X = rng.normal(size=shape)
        y = X[:, :5].sum(axis=1) + rng.normal(size=len(X))
        classes = np.digitize(y, np.quantile(y, [1 / 3, 2 / 3]))
        for target, peer in (classes, mutual_info_classif), (y, mutual_info_regression):
            (ours, found), (theirs, expected) = (timed(f, X, target) for f in (mutual_info, peer))
            gap = np.abs(found - expected).max()
            print(f"{shape} {peer.__name__}: {ours:.3f} s, {theirs / ours:.0f}x, within {gap:.0e}")


if __name__ == "__main__":
    main()
