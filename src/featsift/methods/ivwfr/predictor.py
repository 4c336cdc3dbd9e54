"""The forest behind IVWFR's `predict`, which takes new values and not ranks."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from featsift.data.dataset import Dataset, Features
from featsift.data.standardise import Standardiser
from featsift.learners.forests import TreeTable
from featsift.runtime.arrays import Array, Floats, as_dense


@dataclass(frozen=True, eq=False)
class ForestPredictor:
    """A fitted forest, and what fills the gaps and encodes the text of its columns."""

    model: Any
    encoding: Standardiser

    @classmethod
    def fit(cls, panel: Dataset, n_trees: int, seed: int) -> "ForestPredictor":
        """Fit to all of the panel's columns."""
        columns = np.arange(panel.n_features)
        table, encoding = TreeTable.of(panel, columns), Standardiser.fit(panel, columns)
        model = table.fit(np.arange(panel.n_rows), np.arange(len(table.owners)), n_trees, seed)
        forest = model.forest
        outputs, thresholds = forest.inputs[forest.split_inputs], forest.thresholds.copy()

        def to_values(part: slice) -> None:
            ranks = as_dense(table.values[:, part]).astype(np.intp)
            # A sparse table's negative ranks count from the end.
            by_rank = np.zeros((2 * panel.n_rows + 1, ranks.shape[1]))
            values = encoding.filled(panel.columns(table.owners[part]), part)
            np.put_along_axis(by_rank, ranks, values, axis=0)
            own = (part.start <= outputs) & (outputs < part.stop)
            ends = np.array([np.floor(thresholds[own]), np.ceil(thresholds[own])], dtype=np.intp)
            thresholds[own] = by_rank[ends, outputs[own] - part.start].mean(axis=0)

        panel.each_block(to_values, len(table.owners))
        return cls(replace(model, forest=replace(forest, thresholds=thresholds)), encoding)

    def predict(self, panel: Features) -> Array:
        """Labels, or outcomes."""
        return self.model.predict(self.encoding.fill(panel, np.float64))

    def predict_proba(self, panel: Features) -> Floats:
        """One column per class, also for a class that had no training rows."""
        return self.model.predict_proba(self.encoding.fill(panel, np.float64))
