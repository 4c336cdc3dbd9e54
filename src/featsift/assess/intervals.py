"""The held-out error of cross-validated predictions, and its 95% interval.

The interval is for the error of the final panel and model on new samples. That differs from the
cross-validated figure for three reasons: few samples were tested, the folds' models share most of
their training rows, and the final model is one more draw from an unstable selection. The textbook
variance counts the first alone and covers too rarely, so it is inflated. The factors were set on
simulated studies, and benchmarks/honesty.py checks them on others.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats

from featsift.assess.models import row_losses
from featsift.data.dataset import Dataset
from featsift.runtime.arrays import Array, Floats

# Towards a lower and a higher error. The final model learns from more rows than a fold's does.
_INFLATIONS = (3.0, 2.0)


class Estimate(NamedTuple):
    error: float
    low: float
    high: float


def chance_error(truth: Dataset) -> float:
    """The error of ignoring the features."""
    return 1 - 1 / np.count_nonzero(truth.class_counts) if truth.is_classification else 1.0


def _losses(predictions: Array, truth: Dataset) -> Floats:
    """Each row's loss over the repeats, scaled so that the weighted mean is the error."""
    losses = row_losses(np.atleast_2d(predictions), truth).mean(axis=0)
    return losses if truth.is_classification else losses / (truth.target.var() or 1)


def _variance(losses: Floats, truth: Dataset) -> float:
    """The variance of the weighted mean, with each subject as one sample."""
    if truth.is_classification:
        means = np.bincount(truth.target, losses, truth.n_classes) / truth.class_counts.clip(1)
        expected = means[truth.target]
    else:
        # The target's variance, which divides the error, comes from the same rows.
        squares = np.square(truth.target - truth.target.mean())
        expected = losses.mean() * squares / (squares.mean() or 1)
    totals = np.bincount(truth.subjects, (losses - expected) * truth.weights)
    return float(totals @ totals) * len(totals) / max(len(totals) - 1, 1)


def _reach(truth: Dataset, inflations: tuple[float, float]) -> Floats:
    """Standard errors from the estimate to each end of the interval, the first negative."""
    return stats.t.ppf([0.025, 0.975], max(truth.subjects.max(), 1)) * np.sqrt(inflations)


def estimate_error(predictions: Array, truth: Dataset, *, is_fixed_model: bool = False) -> Estimate:
    """1 - balanced accuracy, or 1 - R², from one row of predictions per repeat.

    One fixed model on an independent cohort gets the textbook interval.
    """
    losses = _losses(predictions, truth)
    error = float(losses @ truth.weights)
    repeats = np.atleast_2d(predictions)
    # Averaging the repeats hides how much single models differ, and the user gets a single model.
    variance = np.mean([_variance(_losses(repeat, truth), truth) for repeat in repeats])
    reach = _reach(truth, (1, 1) if is_fixed_model else _INFLATIONS)
    if not truth.is_classification:
        return Estimate(error, *(error * np.exp(reach * np.sqrt(variance) / (error or 1))).tolist())
    # Rows of a subject that has one class may be replicates, even if no error shows it.
    n_pairs = len(np.unique(truth.subjects * truth.n_classes + truth.target))
    shares: Array = truth.weights
    if n_pairs == truth.subjects.max() + 1:
        shares = np.bincount(truth.subjects, shares)
    per_sample = max(shares @ shares, variance / (error * (1 - error)) if 0 < error < 1 else 0)
    # Wilson's interval, which keeps a sensible width at an error of 0.
    pull = reach**2 * per_sample
    ends = error + pull / 2 + np.sign(reach) * np.sqrt(pull * error * (1 - error) + pull**2 / 4)
    return Estimate(error, *np.clip(ends / (1 + pull), 0, 1).tolist())


def estimate_gain(predictions: Array, rival: Array, truth: Dataset) -> Estimate:
    """How much lower the error of `predictions` is than that of `rival`, on the same folds."""
    gains = [_losses(b, truth) - _losses(a, truth) for a, b in zip(predictions, rival, strict=True)]
    gain = float(np.mean(gains, axis=0) @ truth.weights)
    spread = np.sqrt(np.mean([_variance(repeat, truth) for repeat in gains]))
    # A gain is a fall in error, so the two inflations change places.
    return Estimate(gain, *(gain - spread * _reach(truth, _INFLATIONS)[::-1]).tolist())
