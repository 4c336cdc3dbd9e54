"""A random forest that predicts from a few of a data set's columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featsift.data.dataset import Dataset
from featsift.data.prepare import Standardiser
from featsift.data.thin import fill_sparse
from featsift.runtime.arrays import Array, Floats
from featsift.scores.base import standard_target
from featsift.scores.forests import divide_sparse, self_setting_forest, stays_sparse


@dataclass(frozen=True, eq=False)
class ForestModel:
    """A fitted scikit-learn forest, and the scaling of its inputs and of a regression's target."""

    forest: Any
    scaler: Standardiser
    # Undoes the centring, for a forest that was fitted to a sparse table.
    shift: Floats
    n_classes: int
    origin: float
    unit: float

    @classmethod
    def fit(cls, panel: Dataset, n_trees: int, seed: int) -> "ForestModel":
        """Fit to all of the panel's columns."""
        scaler = Standardiser.fit(panel, np.arange(panel.n_features))
        target = panel.target if panel.is_classification else standard_target(panel)
        shift = np.zeros(len(scaler.owners))
        if stays_sparse(panel, scaler.columns):
            values = divide_sparse(fill_sparse(panel, scaler.columns), scaler.spreads)
            shift = scaler.centres / scaler.spreads
        else:
            values = scaler.transform(panel)
        forest = self_setting_forest(panel, n_trees, seed).fit(values, target)
        return cls(forest, scaler, shift, panel.n_classes, panel.target.mean(), panel.target.std())

    def predict(self, panel: Dataset) -> Array:
        """Class numbers, or outcomes."""
        predicted = self.forest.predict(self._inputs(panel))
        return predicted if self.n_classes else self.origin + self.unit * predicted

    def probabilities(self, panel: Dataset) -> Floats:
        """One column per class, also for a class that had no training rows."""
        result = np.zeros((panel.n_rows, self.n_classes))
        result[:, self.forest.classes_] = self.forest.predict_proba(self._inputs(panel))
        return result

    def _inputs(self, panel: Dataset) -> Floats:
        return self.scaler.transform(panel, np.float64) + self.shift
