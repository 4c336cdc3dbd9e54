"""Each row's profile: its ranks in a sample of the columns, which no unit or outlier can sway."""

import numpy as np

from featsift.data.dataset import Features
from featsift.data.outcomes import Outcome
from featsift.data.ranks import mean_ranks
from featsift.runtime.arrays import Floats, Indices, unit_columns

# Enough columns to tell rows apart, at a small share of a fit's time.
_CELLS, _LEAST_COLUMNS, _MOST_COLUMNS = 300_000, 200, 2_000


def sample_columns(data: Features) -> Indices:
    numeric = data.usable[~data.is_text[data.usable]]
    columns = numeric if len(numeric) >= len(data.levels) else data.usable
    most = int(np.clip(_CELLS // data.n_rows, _LEAST_COLUMNS, _MOST_COLUMNS))
    return columns[np.linspace(0, len(columns) - 1, min(most, len(columns))).astype(np.intp)]


def outcome_basis(outcome: Outcome) -> Floats:
    """Columns that span what the outcome explains of a feature, straight or curved."""
    responses = outcome.responses
    return responses if outcome.n_classes else curves(mean_ranks(responses.T).T)


def curves(ranks: Floats) -> Floats:
    """Low powers of each column."""
    scaled = (ranks - ranks.mean(axis=0)) / len(ranks)
    return np.hstack([scaled.astype(np.float64) ** power for power in range(1, 5)])


def span(columns: Floats) -> Floats:
    """An orthonormal basis of these columns and a constant."""
    scaled = np.column_stack([np.full(len(columns), len(columns) ** -0.5), unit_columns(columns)])
    axes, lengths, _ = np.linalg.svd(scaled, full_matrices=False)
    return axes[:, lengths > 1e-6].astype(np.float32)


def residuals(values: Floats, basis: Floats) -> Floats:
    return values - basis @ (basis.T @ values)


def rank_profiles(data: Features) -> Floats:
    """Centred ranks of shape (n_rows, n_sampled), with a variance of 1 unless values tie."""
    values = data.columns(sample_columns(data)).T
    is_gap = np.isnan(values)
    ranks = mean_ranks(np.where(is_gap, np.inf, values))
    n_known = np.maximum(data.n_rows - is_gap.sum(axis=1, keepdims=True), 1).astype(np.float32)
    ranks -= (n_known - 1) / 2
    ranks *= np.sqrt(12) / n_known
    ranks[is_gap] = 0
    return np.ascontiguousarray(ranks.T)
