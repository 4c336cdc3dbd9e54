"""A random forest that predicts from a few of a data set's columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featsift.data.dataset import Dataset, Features
from featsift.data.sparse_columns import fill_sparse
from featsift.data.standardise import Standardiser
from featsift.learners.forests import divide_sparse, self_setting_forest, stays_sparse
from featsift.runtime.arrays import Array, Floats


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
        target = panel.outcome.target
        shift = np.zeros(len(scaler.owners))
        if stays_sparse(panel, scaler.columns):
            values = divide_sparse(fill_sparse(panel, scaler.columns), scaler.spreads)
            shift = scaler.centres / scaler.spreads
        else:
            values = scaler.transform(panel)
        forest = self_setting_forest(panel.outcome, n_trees, seed).fit(values, target)
        return cls(
            forest,
            scaler,
            shift,
            panel.outcome.n_classes,
            panel.outcome.values.mean(),
            panel.outcome.values.std(),
        )

    def predict(self, panel: Features) -> Array:
        """Class numbers, or outcomes."""
        predicted = self.forest.predict(self._inputs(panel))
        return predicted if self.n_classes else self.origin + self.unit * predicted

    def probabilities(self, panel: Features) -> Floats:
        """One column per class, also for a class that had no training rows."""
        result = np.zeros((panel.n_rows, self.n_classes))
        result[:, self.forest.classes_] = self.forest.predict_proba(self._inputs(panel))
        return result

    def _inputs(self, panel: Features) -> Floats:
        return self.scaler.transform(panel, np.float64) + self.shift
