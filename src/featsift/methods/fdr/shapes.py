"""The shapes that a feature's effect may take, as terms of a linear model."""

import numpy as np
from scipy.special import ndtri

from featsift.data.dataset import Dataset
from featsift.data.ranks import mean_ranks
from featsift.data.standardise import Standardiser
from featsift.data.units import Units
from featsift.runtime.arrays import Floats, Indices

# A feature's normal scores, their distance from the middle, its own values, and an S-curve.
STRAIGHT, FOLDED, AS_MEASURED, SATURATING = range(4)
SHARES = np.array([0.5, 0.25, 0.15, 0.1])
N_SHAPES = len(SHARES)
# The spreads that the curves have for a normal feature. Ties make a term smaller, which rightly
# asks for more evidence from a feature that differs in only a few rows.
_FOLDED_SPREAD, _SATURATING_SPREAD = 0.6, 0.8


def shapes_of(data: Dataset, columns: Indices, units: Units | None) -> tuple[Floats, Indices]:
    """Terms of shape (N_SHAPES, n_outputs, n_units), and each output's place in `columns`.

    A text column has an output for each level. A missing value gets each shape's mean.
    """
    scaler = Standardiser.fit(data, columns)
    values = data.columns(columns[scaler.owners])
    measured, is_gap = scaler.scale(values).T, np.isnan(values).T
    is_level = scaler.levels >= 0
    ranked = np.where(is_level[:, None], measured, values.T) if is_level.any() else values.T
    terms = np.empty((N_SHAPES, *measured.shape), np.float32)
    terms[STRAIGHT] = scores = _normal_scores(ranked, is_gap)
    terms[FOLDED] = np.abs(scores) / _FOLDED_SPREAD
    terms[AS_MEASURED] = measured
    terms[SATURATING] = np.tanh(2 * scores) / _SATURATING_SPREAD
    if is_gap.any():
        terms[:, is_gap] = 0
        terms -= terms.sum(axis=2, keepdims=True) / (~is_gap).sum(axis=1, keepdims=True).clip(1)
        terms[:, is_gap] = 0
    if units is not None:
        flat = units.residuals(terms.reshape(-1, data.n_rows).T).T
        terms = flat.reshape(N_SHAPES, len(measured), -1)
    return terms, scaler.owners


def _normal_scores(rows: Floats, is_gap: Floats) -> Floats:
    n_values, has_gaps = rows.shape[1], is_gap.any(axis=1)
    ranks = mean_ranks(np.where(is_gap, np.inf, rows) if has_gaps.any() else rows)
    table = ndtri((np.arange(2 * n_values - 1) + 1) / (2 * n_values)).astype(np.float32)
    scores = table[(2 * ranks).astype(np.intp)]
    n_known = n_values - is_gap[has_gaps].sum(axis=1, keepdims=True)
    scores[has_gaps] = ndtri(np.minimum(ranks[has_gaps] + 0.5, n_known - 0.5) / n_known.clip(1))
    return np.nan_to_num(scores, copy=False) if has_gaps.any() else scores
