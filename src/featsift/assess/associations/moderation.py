"""Variances that borrow from each other, as in limma (Smyth 2004)."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma, fdtr, polygamma

from featsift.runtime.arrays import Floats

_LEAST_FEATURES = 50
# A prior with under 1 degree of freedom means that the features have different units. The upper
# limit bounds the harm to a feature that is noisier than the rest, but not plainly so.
_LEAST_FREEDOM, _MOST_FREEDOM = 1.0, 10.0
_NOISY_TAIL, _QUIET_ALARMS = 1e-3, 0.01


def fit_prior(variances: Floats, freedom: Floats) -> tuple[float, float]:
    """The scaled inverse chi-squared prior's degrees of freedom, or 0 for none, and its scale."""
    is_usable = variances > 0
    if is_usable.sum() < _LEAST_FEATURES:
        return 0, 0
    distinct, places = np.unique(freedom[is_usable] / 2, return_inverse=True)
    logs = np.log(variances[is_usable]) - (digamma(distinct) - np.log(distinct))[places]
    excess = logs.var(ddof=1) - polygamma(1, distinct)[places].mean()

    def surplus(prior_freedom: float) -> float:
        return float(polygamma(1, prior_freedom / 2) - excess)

    if surplus(_LEAST_FREEDOM) < 0:
        return 0, 0
    is_capped = surplus(_MOST_FREEDOM) >= 0
    found = _MOST_FREEDOM if is_capped else brentq(surplus, _LEAST_FREEDOM, _MOST_FREEDOM)
    return found, float(np.exp(logs.mean() + digamma(found / 2) - np.log(found / 2)))


def moderate(variances: Floats, freedom: Floats) -> tuple[Floats, Floats]:
    """The posterior variances and degrees of freedom. One that is far off the prior stays as is."""
    prior_freedom, scale = fit_prior(variances, freedom)
    if not prior_freedom:
        return variances, freedom
    shares = fdtr(freedom, prior_freedom, variances / scale)
    is_quiet = (variances > 0) & (shares < _QUIET_ALARMS / len(shares))
    borrowed = np.where(is_quiet | (shares > 1 - _NOISY_TAIL), 0, prior_freedom)
    return (freedom * variances + borrowed * scale) / (freedom + borrowed), freedom + borrowed
