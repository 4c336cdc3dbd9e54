"""How panels do on held-out rows, under two ordinary models."""

import numpy as np
from scipy.special import softmax

from featsift.data.folds import Fold
from featsift.methods.auto.kernel import gaussian_kernel, ridge_duals
from featsift.methods.auto.table import BATCH_ROWS, Table
from featsift.runtime.arrays import Floats, Indices
from featsift.runtime.threads import thread_map

_LINEAR_RIDGE, _KERNEL_RIDGE = 0.05, 0.5
# With two classes, a row whose class wins by this much counts as about a quarter of a miss.
_MARGIN = 0.1
# A loss is clearly worse when it exceeds another by this many standard errors, and a little more.
_N_ERRORS, _NEGLIGIBLE = 2.5, 0.005
# What a smaller panel may give up: balanced error, or a share of a regression's squared error.
_CLASS_TOLERANCE, _REGRESSION_TOLERANCE = 0.015, 0.05
# Past this many subjects, smaller differences are real, so the tolerance shrinks.
_MANY_SUBJECTS = 200


class Trial:
    """Scores panels on the folds' held-out rows, and compares the scores."""

    def __init__(self, table: Table, folds: list[Fold]) -> None:
        self._table, self._folds = table, folds
        held_out = np.concatenate([test for _, test in folds])
        self._shares = table.weights[held_out] / table.weights[held_out].sum()
        self._subjects = np.unique(table.subjects[held_out], return_inverse=True)[1]

    def losses(self, panels: list[Indices]) -> Floats:
        """Each held-out row's loss, given the panel that each fold chose without it."""
        trials = zip(panels, self._folds, strict=True)
        return np.concatenate(thread_map(lambda trial: self._fold_losses(*trial), trials))

    def mean(self, losses: Floats) -> float:
        return float(self._shares @ losses)

    def is_clearly_worse(self, losses: Floats, best: Floats) -> bool:
        """A paired comparison, in which each subject counts once."""
        gap = self.mean(losses - best)
        error = np.linalg.norm(np.bincount(self._subjects, self._shares * (losses - best - gap)))
        return bool(gap > _N_ERRORS * error + _NEGLIGIBLE)

    def is_nearly_as_good(self, losses: Floats, best: Floats) -> bool:
        is_classes = self._table.n_classes > 0
        tolerance = _CLASS_TOLERANCE if is_classes else _REGRESSION_TOLERANCE * self.mean(best)
        tolerance *= min(np.sqrt(_MANY_SUBJECTS / (self._subjects.max() + 1)), 1)
        return bool(self.mean(losses - best) <= tolerance)

    def _fold_losses(self, panel: Indices, fold: Fold) -> Floats:
        """The mean of the losses of linear ridge and Gaussian kernel ridge."""
        part = self._table.take_features(panel)
        values, (train, test) = part.evenly_scaled(np.arange(len(panel))), fold
        responses, weights = self._table.responses, self._table.weights
        new = values[:, test]
        # Many rows are dealt into batches, whose models' guesses are averaged.
        n_batches = -(-len(train) // (2 * BATCH_ROWS))
        dealt = train[np.argsort(part.target[train], kind="stable")]
        batches = [dealt[first::n_batches] for first in range(n_batches)]
        losses = []
        for model in (_linear_guesses, _kernel_guesses):
            guesses = [
                model(values[:, b], responses[b], weights[b], new, len(panel)) for b in batches
            ]
            losses.append(self._row_losses(np.mean(guesses, axis=0), responses[test]))
        return np.mean(losses, axis=0)

    def _row_losses(self, guesses: Floats, responses: Floats) -> Floats:
        """Squared errors, or misses. Softening these lets few rows give a steady mean."""
        if not self._table.n_classes:
            return np.square(guesses - responses)[:, 0]
        chances = softmax(guesses * np.sqrt(self._table.n_classes / 2) / _MARGIN, axis=1)
        return 1 - chances[responses > 0]


def _linear_guesses(
    known: Floats, responses: Floats, weights: Floats, new: Floats, _: int
) -> Floats:
    shares = weights / weights.sum()
    centre = known @ shares
    centred = known.T - centre
    if len(known) > len(weights):
        duals = ridge_duals(centred @ centred.T, responses, shares, _LINEAR_RIDGE)
        slopes = centred.T @ duals
    else:
        scatter = (centred.T * shares) @ centred + _LINEAR_RIDGE * np.eye(len(known))
        slopes = np.linalg.solve(scatter, (centred.T * shares) @ responses)
    return (new.T - centre) @ slopes + shares @ responses


def _kernel_guesses(
    known: Floats, responses: Floats, weights: Floats, new: Floats, n_features: int
) -> Floats:
    kernel = gaussian_kernel(known, known, 1 / n_features)
    duals = ridge_duals(kernel, responses, weights, _KERNEL_RIDGE)
    return (gaussian_kernel(new, known, 1 / n_features) + 1) @ duals
