"""A fitted panel: all that a prediction needs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from featsift.data.cohort import match_cohort
from featsift.data.dataset import Features
from featsift.data.outcomes import Predictions
from featsift.design.batches import correct_batch, number_new_batches
from featsift.panel.models import AnyModel
from featsift.prepare.recipes import AnyStep, restore
from featsift.prepare.step import Samples
from featsift.runtime.arrays import Array, rows_of_each
from featsift.runtime.records import Record


class Panel(Record):
    """The fitted preparation `steps`, and the `model` of the chosen features."""

    steps: list[AnyStep]
    model: AnyModel

    @property
    def inputs(self) -> list[str]:
        """The columns that must be measured."""
        needed = self.model.features
        for step in reversed(self.steps):
            needed = step.inputs(needed)
        return needed

    @property
    def levels(self) -> dict[str, list[str]]:
        """The levels of the inputs that are text."""
        from_steps = (pair for step in self.steps for pair in step.text_levels().items())
        return self.model.levels | dict(from_steps)

    def match(self, X: Any, names: Sequence[str] | Array | None) -> Features:
        """New samples' inputs, found by name. `names` default to a DataFrame's own."""
        others = dict.fromkeys(name for step in self.steps for name in step.other_inputs())
        return match_cohort(X, names, self.inputs, self.levels, list(others))

    def prepare(self, data: Samples) -> Samples:
        """The model's features, from a table that has the inputs."""
        return self.finish(self.measure(data))

    def measure(self, data: Samples) -> Samples:
        """The same before the last steps, which only serve the model: in units that people know."""
        for step in self.steps[: self._n_shown]:
            data = step.apply(data)
        return data.take_columns(pd.Index(data.names).get_indexer(self.model.features))

    def finish(self, measured: Samples) -> Samples:
        for step in self.steps[self._n_shown :]:
            measured = step.apply(measured)
        return measured

    @property
    def _n_shown(self) -> int:
        return max((n for n, step in enumerate(self.steps, 1) if not step.is_for_model), default=0)

    def finish_batches(self, measured: Features, batch: Any) -> Features:
        """Like `finish`, with each batch that the user names aligned to the training samples."""
        if batch is None:
            return self.finish(measured)
        values = np.empty((measured.n_rows, measured.n_features))
        for rows in rows_of_each(number_new_batches(batch, measured.n_rows)):
            part = measured.take_rows(rows)
            for step in self.steps[self._n_shown :]:
                part = step.for_batch(part).apply(part)
            values[rows] = correct_batch(part, *self.model.moments()).values
        return replace(measured, values=values)

    def predict(self, data: Features, batch: Any = None) -> Predictions:
        return self.predict_prepared(self.finish_batches(self.measure(data), batch))

    def predict_prepared(self, values: Features) -> Predictions:
        return restore(self.steps, self.model.predict(values))

    def labels(self, found: Predictions) -> Array:
        classes = self.model.classes
        return found.values if classes is None else np.array(classes)[found.values]
