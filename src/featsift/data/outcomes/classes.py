"""An outcome of classes. Each class weighs the same, however many rows it has."""

import re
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

_CONTROL = re.compile(
    r"(.*[ _-])?(benign|con|controls?|ctrl?|ctl|h|hc|healthy|n|neg|negative|normal|placebo|sham|wt)"
    r"|(healthy|normal|control|no|non|not|without)([ _-].*)?|non.*|.*[ _-]free|0(\.0)?|false|-"
    r"|absent|alive|baseline|inactive|living|unaffected|uninfected|untreated|vehicle|well|wild.?type"
)
_MOST_LISTED = 30
# With fewer degrees of freedom, a class of two would hide even a perfect prediction.
_LEAST_DEGREES = 5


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
        return self.within_batches(np.eye(self.n_classes)[self.values])

    @property
    def chance(self) -> float:
        # Each batch's classes weigh the same, so guessing scores the weight of one of them.
        return float(1 - self._cell_weights.max(axis=1).sum())

    @cached
    def _cells(self) -> tuple[Indices, Indices]:
        """Each row's batch, and the rows of each batch and class."""
        batches = np.zeros_like(self.values) if self.batches is None else self.batches
        size = (batches.max() + 1) * self.n_classes
        cells = np.bincount(batches * self.n_classes + self.values, minlength=size)
        return batches, cells.reshape(-1, self.n_classes)

    @cached
    def _cell_weights(self) -> Floats:
        """A batch counts by its pairs of unlike rows, as with Mantel and Haenszel's weights."""
        counts = self._cells[1]
        sizes, is_there = counts.sum(axis=1), counts > 0
        worth = sizes - np.square(counts).sum(axis=1) / sizes.clip(1)
        worth = worth if worth.any() else sizes
        return is_there * (worth / worth.sum() / is_there.sum(axis=1).clip(1))[:, None]

    @cached
    def error_weights(self) -> Floats:
        batches, counts = self._cells
        return (self._cell_weights / counts.clip(1))[batches, self.values]

    @property
    def degrees_of_freedom(self) -> float:
        """Welch's, by subjects: a tiny class holds most of the variance, and says little of it."""
        _, classes = self.strata_within(self.subjects)
        counts = np.unique(classes, return_counts=True)[1]
        welch = (1 / counts).sum() ** 2 / (1 / counts**2 / (counts - 1).clip(1)).sum()
        return min(super().degrees_of_freedom, max(welch, _LEAST_DEGREES))

    def guess(self, n_rows: int) -> Predictions:
        scores = np.full((n_rows, self.n_classes), 1 / self.n_classes)
        # The largest class of a fold's training rows tends to be the smallest of its held-out ones.
        return Predictions(np.full(n_rows, np.argmax(self.counts > 0)), scores)

    def losses(self, predicted: Array) -> Floats:
        return (predicted != self.values).astype(np.float64)

    def expected_losses(self, losses: Floats) -> Floats:
        return self._by_class(losses)[self.values]

    def _by_class(self, values: Array) -> Floats:
        totals = np.bincount(self.values, values * self.error_weights, self.n_classes)
        return totals / self._cell_weights.sum(axis=0).clip(1e-12)

    def interval(self, error: float, variance: float, reach: Floats) -> Floats:
        shares: Array = self.error_weights
        # Rows of a subject that has one class may be replicates, even if no error shows it.
        subjects, _ = self.strata_within(self.subjects)
        if len(subjects) == self.n_subjects:
            shares = np.bincount(self.subjects, shares)
        return wilson_interval(error, variance, reach, float(shares @ shares))

    def positive_class(self, named: Any) -> int | None:
        """Of two classes, by default the one that is not named like a control, or the rarer."""
        if named is None:
            if self.n_classes != 2:
                return None
            first, last = (bool(_CONTROL.fullmatch(fold(str(label)))) for label in self.classes)
            return int(first if first != last else self.counts[1] <= self.counts[0])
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
        result = {"accuracy": is_hit.mean(), "balanced_accuracy": is_hit @ self.error_weights}
        if np.count_nonzero(counts) > 1:
            result["auc"] = self._area_within_batches(found.scores)
        if positive is not None:
            is_called, others = found.values == positive, self.values != positive
            if counts[positive]:
                result["sensitivity"] = self._by_class(is_called)[positive]
            if others.any():
                weights = None if self.batches is None else self.error_weights[others] + 1e-15
                result["specificity"] = np.average(~is_called[others], weights=weights)
        shares = counts / self.n_rows
        result["precision"], result["recall"] = shares @ (hits / called.clip(1)), is_hit.mean()
        result["f1"] = shares @ (2 * hits / (called + counts).clip(1))
        return {name: float(value) for name, value in result.items()}

    def _area_within_batches(self, scores: Floats) -> float:
        """The mean over batches and their classes, each against the rest."""
        batches, counts = self._cells
        ranks = pd.DataFrame(scores).groupby(batches).rank().to_numpy()
        own = ranks[np.arange(self.n_rows), self.values]
        sums = np.bincount(batches * self.n_classes + self.values, own, counts.size)
        wins = sums.reshape(counts.shape) - counts * (counts + 1) / 2
        n_pairs = counts * (counts.sum(axis=1, keepdims=True) - counts)
        areas = np.where(n_pairs > 0, wins / n_pairs.clip(1), 0.5)
        return float((areas * self._cell_weights).sum())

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
