"""An outcome that is a number."""

from typing import Any, Self

import numpy as np
import pandas as pd

from featsift.data.outcomes.base import Estimate, Outcome, Predictions
from featsift.errors import InputError, listed, option
from featsift.runtime.arrays import Array, Floats, Indices, means_within, unit_columns
from featsift.runtime.text import decimals_apart
from featsift.runtime.threads import cached


class Measurement(Outcome):
    task = noun = "regression"
    error_name = "1 - R²"

    @classmethod
    def encode(cls, y: pd.Series, groups: Indices | None) -> Self:
        numbers = cls.recognise(y.astype(object), None)
        if numbers.isna().any():
            raise InputError(
                f"A regression needs numbers, but y holds {listed(y[numbers.isna()].unique())}. "
                f"Correct these, or pass {option('task', 'classification')}."
            )
        return cls(numbers.to_numpy(dtype=np.float64), groups)

    @classmethod
    def recognise(cls, y: pd.Series, classes: Any) -> pd.Series:
        return pd.to_numeric(y, errors="coerce")

    @cached
    def centre(self) -> float:
        return float(self.values.mean())

    @cached
    def spread(self) -> float:
        return float(self.values.std()) or 1.0

    @property
    def target(self) -> Floats:
        return (self.values - self.centre) / self.spread

    @property
    def responses(self) -> Floats:
        return self.within_batches(self.target[:, None])

    @cached
    def _variance(self) -> float:
        return float(self.responses.var()) or 1.0

    @property
    def chance(self) -> float:
        return 1.0

    def guess(self, n_rows: int) -> Predictions:
        return Predictions(np.full(n_rows, self.centre), np.empty((n_rows, 0)))

    def losses(self, predicted: Array) -> Floats:
        misses = (predicted - self.values) / self.spread
        if self.batches is not None:
            misses = (misses.T - means_within(misses.T, self.batches)).T
        return np.square(misses) / self._variance

    def expected_losses(self, losses: Floats) -> Floats:
        # The variance that divides the error comes from the same rows.
        return losses.mean() * np.square(self.responses[:, 0]) / self._variance

    def interval(self, error: float, variance: float, reach: Floats) -> Floats:
        return error * np.exp(reach * np.sqrt(variance) / (error or 1))

    def measures(self, found: Predictions, positive: int | None) -> dict[str, float]:
        misses = found.values - self.values
        rmse = float(np.sqrt(np.square(misses).mean()))
        result = {"rmse": rmse, "mae": float(np.abs(misses).mean())}
        if extent := float(np.ptp(self.values)):
            result |= {
                "normalised_rmse": rmse / extent,
                "r2": 1 - float(self.losses(found.values).mean()),
            }
        return result

    def direction(self, correlations: Floats, positive: int | None) -> tuple[str, float]:
        effect = float(correlations[0])
        return f"{'rises' if effect > 0 else 'falls'} with the outcome", effect

    def is_restated_by(self, column: Floats, is_text: bool) -> bool:
        is_known = ~np.isnan(column)
        own, other = unit_columns(np.column_stack([column, self.values])[is_known]).T
        return bool(is_known.mean() > 0.5 and abs(own @ other) > 0.9999)

    def summary(self) -> str:
        return f"from {self.values.min():.4g} to {self.values.max():.4g}"

    @staticmethod
    def word_error(estimate: Estimate, chance: float) -> tuple[str, str]:
        decimals = decimals_apart(1 - estimate.high, 1 - chance, 2)
        score, high, low = (f"{1 - error:.{decimals}f}" for error in estimate)
        return f"R² {score} (95% interval {low} to {high})", "0"
