"""An outcome of classes. Each class weighs the same, however many rows it has."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from featsift.data.limits import MAX_CLASSES
from featsift.data.outcomes.base import Estimate, Outcome, Predictions, wilson_interval
from featsift.errors import InputError, listed
from featsift.runtime.arrays import Array, Floats, Indices
from featsift.runtime.text import decimals_apart, fold
from featsift.runtime.threads import cached

# These often sort last, but nobody means them by "positive".
_CONTROL_NAMES = {"benign", "control", "ctrl", "healthy", "negative", "no", "normal", "well", "wt"}
_MOST_LISTED = 30


class Classes(Outcome):
    task = noun = "classification"
    error_name = "balanced error"

    @classmethod
    def encode(cls, y: pd.Series, groups: Indices | None) -> Self:
        labels = y.to_numpy()
        if labels.dtype == object and pd.api.types.infer_dtype(labels).startswith("mixed"):
            labels = labels.astype(str)
        classes, codes = np.unique(labels, return_inverse=True)
        if len(classes) > min(max(len(y) / 2, 2), MAX_CLASSES):
            raise InputError(
                f"y has {len(classes)} classes in {len(y)} rows: {listed(classes)}. The limit is "
                f"half the rows, or {MAX_CLASSES:,}. If it is a continuous measurement, make every "
                "value a number; otherwise merge the rare classes."
            )
        return cls(codes, groups, classes)

    @classmethod
    def recognise(cls, y: pd.Series, classes: Any) -> pd.Series:
        if classes.dtype.kind in "iuf":
            return pd.to_numeric(y, errors="coerce").map({c: n for n, c in enumerate(classes)})
        exact = {str(name): code for code, name in enumerate(classes)}
        folded = {fold(name): code for name, code in exact.items()}
        return y.map(lambda one: exact.get(str(one), folded.get(fold(str(one)))), "ignore")

    def by_first_row(self) -> Self:
        """The same, with classes numbered as they appear, so that no tie can turn on a name."""
        codes, order = pd.factorize(self.values)
        absent = np.setdiff1d(np.arange(self.n_classes), order)
        return replace(self, values=codes, classes=self.classes[np.concatenate([order, absent])])

    @property
    def labels(self) -> Array:
        return self.classes[self.values]

    @property
    def strata(self) -> Indices:
        return self.values

    @property
    def target(self) -> Array:
        return self.values

    @cached
    def weights(self) -> Floats:
        return 1 / (self.counts[self.values] * np.count_nonzero(self.counts))

    @property
    def responses(self) -> Floats:
        return (self.values[:, None] == np.arange(self.n_classes)).astype(np.float64)

    @property
    def chance(self) -> float:
        return 1 - 1 / int(np.count_nonzero(self.counts))

    def guess(self, n_rows: int) -> Predictions:
        scores = np.full((n_rows, self.n_classes), 1 / self.n_classes)
        return Predictions(np.full(n_rows, self.counts.argmax()), scores)

    def losses(self, predicted: Array) -> Floats:
        return (predicted != self.values).astype(np.float64)

    def expected_losses(self, losses: Floats) -> Floats:
        return (np.bincount(self.values, losses, self.n_classes) / self.counts.clip(1))[self.values]

    def interval(self, error: float, variance: float, reach: Floats) -> Floats:
        shares: Array = self.weights
        # Rows of a subject that has one class may be replicates, even if no error shows it.
        if len(np.unique(self.subjects * self.n_classes + self.values)) == self.n_subjects:
            shares = np.bincount(self.subjects, shares)
        return wilson_interval(error, variance, reach, float(shares @ shares))

    def positive_class(self, named: Any) -> int | None:
        """Of two classes, by default the last, unless it is named like a control."""
        if named is None:
            if self.n_classes != 2:
                return None
            first, last = (fold(str(label)) in _CONTROL_NAMES for label in self.classes)
            return 0 if last and not first else 1
        for spell in (str, lambda label: fold(str(label))):
            for code, label in enumerate(self.classes.tolist()):
                if named == label or spell(named) == spell(label):
                    return code
        raise InputError(
            f"There is no class {named!r}. The classes are {listed(self.classes, 20)}."
        )

    def confusion(self, predicted: Array) -> pd.DataFrame:
        repeats, size = np.atleast_2d(predicted), self.n_classes
        cells = np.bincount((self.values * size + repeats).ravel(), minlength=size**2)
        return pd.DataFrame(
            cells.reshape(size, size) / len(repeats),
            index=pd.Index(self.classes, name="true"),
            columns=pd.Index(self.classes, name="predicted"),
        )

    def measures(self, found: Predictions, positive: int | None) -> dict[str, float]:
        is_hit, counts = found.values == self.values, self.counts
        hits = np.bincount(self.values, is_hit, self.n_classes)
        called = np.bincount(found.values, minlength=self.n_classes)
        result = {"accuracy": is_hit.mean(), "balanced_accuracy": is_hit @ self.weights}
        if len(present := np.flatnonzero(counts)) > 1:
            areas = [area_under_roc(found.scores[:, c], self.values == c) for c in present]
            result["auc"] = np.mean(areas)
        if positive is not None:
            if counts[positive]:
                result["sensitivity"] = hits[positive] / counts[positive]
            if n_negative := self.n_rows - counts[positive]:
                result["specificity"] = 1 - (called[positive] - hits[positive]) / n_negative
        shares = counts / self.n_rows
        result["precision"], result["recall"] = shares @ (hits / called.clip(1)), is_hit.mean()
        result["f1"] = shares @ (2 * hits / (called + counts).clip(1))
        return {name: float(value) for name, value in result.items()}

    def direction(self, correlations: Floats, positive: int | None) -> tuple[str, float]:
        code = positive if self.n_classes == 2 else np.abs(correlations).argmax()
        effect = float(correlations[code])
        return f"{'higher' if effect > 0 else 'lower'} in {self.classes[code]}", effect

    def is_restated_by(self, column: Floats, is_text: bool) -> bool:
        is_known = ~np.isnan(column)
        distinct, codes = np.unique(column[is_known], return_inverse=True)
        classes = self.values[is_known]
        n_pairs = len(np.unique(codes * self.n_classes + classes))
        return 1 < n_pairs == len(distinct) and (is_text or n_pairs == len(np.unique(classes)))

    def summary(self) -> str:
        pairs = zip(self.classes[:_MOST_LISTED], self.counts, strict=False)
        return ", ".join(f"{name} ({count})" for name, count in pairs)

    @staticmethod
    def word_error(estimate: Estimate, chance: float) -> tuple[str, str]:
        form = f".{decimals_apart(1 - estimate.high, 1 - chance, 2) - 2}%"
        score, high, low, guess = (f"{1 - error:{form}}" for error in (*estimate, chance))
        return f"balanced accuracy {score} (95% interval {low} to {high})", guess


def area_under_roc(scores: Floats, is_positive: Array) -> Floats:
    """Mann and Whitney's form, for each row of scores. NaN if one side is empty."""
    ranks = pd.DataFrame(np.atleast_2d(scores)).rank(axis=1).to_numpy()
    n_positive = np.count_nonzero(is_positive)
    wins = ranks[:, is_positive].sum(axis=1) - n_positive * (n_positive + 1) / 2
    return wins / (n_positive * (len(is_positive) - n_positive) or np.nan)
