"""How panels do on held-out rows, under two ordinary models."""

import numpy as np
from scipy.special import expit

from featsift.runtime.arrays import Floats, Indices
from featsift.search.paths.kernel import gaussian_kernel, ridge_duals
from featsift.search.paths.table import Table, unit_spread

_LINEAR_RIDGE, _KERNEL_RIDGE = 0.05, 0.5
# A row whose class wins by this much counts as about a quarter of a miss.
_MARGIN = 0.1


def held_out_losses(table: Table, panel: Indices, train: Indices, test: Indices) -> Floats:
    """Each test row's loss under linear ridge and under Gaussian kernel ridge, as two rows.

    For classes the loss is a miss, softened near the boundary so that few rows give a steady mean.
    """
    widths = table.widths[panel]
    values = unit_spread(table.values[table.outputs(panel)])
    values *= np.repeat(widths**-0.5, widths)[:, None]
    known, new = values[:, train], values[:, test]
    responses, weights = table.responses[train], table.weights[train]

    centre = known @ weights / weights.sum()
    centred = known - centre[:, None]
    scatter = (centred * weights) @ centred.T + _LINEAR_RIDGE * len(train) * np.eye(len(known))
    slopes = np.linalg.solve(scatter, (centred * weights) @ responses)
    linear = (new.T - centre) @ slopes + weights @ responses / weights.sum()

    scale = 1 / len(panel)
    duals = ridge_duals(gaussian_kernel(known, known, scale), responses, weights, _KERNEL_RIDGE)
    curved = (gaussian_kernel(new, known, scale) + 1) @ duals
    return np.array([_losses(table, guesses, test) for guesses in (linear, curved)])


def _losses(table: Table, guesses: Floats, test: Indices) -> Floats:
    if not table.n_classes:
        return np.square(guesses[:, 0] - table.target[test])
    is_true = table.responses[test] > 0
    true = np.where(is_true, guesses, 0).sum(axis=1)
    rival = np.where(is_true, -np.inf, guesses).max(axis=1)
    return expit((rival - true) * np.sqrt(table.n_classes / 2) / _MARGIN)
