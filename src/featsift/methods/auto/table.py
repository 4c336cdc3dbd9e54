"""The prepared numbers that the routes work on."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from featsift.data.dataset import BLOCK_CELLS
from featsift.runtime.arrays import Array, Floats, Indices
from featsift.runtime.threads import cached, spread

# A route's panels, by size. Each holds feature numbers of its table, the fixed ones first.
Path: TypeAlias = dict[int, Indices]

# Criteria on pairs of rows are summed over batches of this many, so their cost is linear in rows.
BATCH_ROWS = 600


@dataclass(frozen=True, eq=False)
class Table:
    """Standardised features, in an order that depends on their values alone.

    Attributes
    ----------
    values : float32 array of shape (n_outputs, n_rows)
        A numeric feature has one output. A text feature has one for each level.
    starts : array of shape (n_features + 1,)
        Where each feature's outputs begin.
    trust : float32 array of shape (n_outputs,)
        A factor near 1 that is higher for outputs which other columns corroborate.
    columns : array of shape (n_features,)
        Each feature's column in the data set.
    n_fixed : int
        How many of the first features are in every panel.
    target : array of shape (n_rows,)
        Class numbers, or standardised outcomes.
    n_classes : int
        0 for a regression.
    subjects : array of shape (n_rows,)
    """

    values: Floats
    starts: Indices
    trust: Floats
    columns: Indices
    n_fixed: int
    target: Array
    n_classes: int
    subjects: Indices

    @property
    def n_rows(self) -> int:
        return len(self.target)

    @property
    def n_features(self) -> int:
        return len(self.columns)

    @cached
    def widths(self) -> Indices:
        return np.diff(self.starts)

    @cached
    def responses(self) -> Floats:
        """What a model is fitted to: one column for each class, or the outcome."""
        return as_responses(self.target, self.n_classes)

    @cached
    def weights(self) -> Floats:
        """Row weights that average 1 and give each class the same total."""
        return balancing_weights(self.target, self.n_classes)

    @cached
    def batches(self) -> list[slice]:
        """Runs of rows that are each a fair sample, sorted by target. See `take`."""
        n_batches = -(-self.n_rows // BATCH_ROWS)
        ends = np.cumsum(np.bincount(np.arange(self.n_rows) % n_batches)).tolist()
        return [slice(start, end) for start, end in pairwise([0, *ends])]

    def outputs(self, features: Indices) -> Indices:
        """The rows of `values` that belong to these features."""
        if len(self.values) == self.n_features:
            return features
        widths = self.widths[features]
        shifts = self.starts[features] - (np.cumsum(widths) - widths)
        return np.repeat(shifts, widths) + np.arange(widths.sum())

    def by_feature(self, scores: Floats, features: Indices) -> Floats:
        """Add up the scores of `outputs(features)` within each feature."""
        if len(scores) == len(features):
            return scores
        widths = self.widths[features]
        return np.add.reduceat(scores, np.cumsum(widths) - widths)

    def evenly_scaled(self, features: Indices) -> Floats:
        """The features' outputs, scaled so that each feature has a variance of 1 in all."""
        widths = self.widths[features]
        values = self.values[self.outputs(features)]
        values -= values.mean(axis=1, keepdims=True)
        spreads = np.sqrt(self.by_feature(values.var(axis=1), features))
        return values / np.repeat(np.maximum(spreads, 1e-4), widths)[:, None]

    def take_features(self, features: Indices) -> "Table":
        """The table of these features, which must start with the fixed ones."""
        return self._holding(features, self.values[self.outputs(features)])

    def take(self, rows: Indices, features: Indices) -> "Table":
        """The same for some rows, which are centred again and dealt into `batches`."""
        rows = rows[np.argsort(self.target[rows], kind="stable")]
        n_batches = -(-len(rows) // BATCH_ROWS)
        rows = np.concatenate([rows[first::n_batches] for first in range(n_batches)])
        outputs = self.outputs(features)
        values = np.empty((len(outputs), len(rows)), dtype=np.float32)

        def fill(part: slice) -> None:
            block = self.values[outputs[part]].take(rows, axis=1)
            np.subtract(block, block.mean(axis=1, keepdims=True), out=values[part])

        spread(fill, len(outputs), step=BLOCK_CELLS // self.n_rows)
        part = self._holding(features, values)
        return replace(part, target=self.target[rows], subjects=self.subjects[rows])

    def _holding(self, features: Indices, values: Floats) -> "Table":
        return replace(
            self,
            values=values,
            starts=np.concatenate([[0], np.cumsum(self.widths[features])]),
            trust=self.trust[self.outputs(features)],
            columns=self.columns[features],
        )


def within(path: Path, size: int) -> Indices:
    """The largest panel of at most this size."""
    return path[max(found for found in path if found <= size)]


def as_responses(target: Array, n_classes: int) -> Floats:
    if not n_classes:
        return target[:, None].astype(np.float32)
    return (target[:, None] == np.arange(n_classes)) - np.float32(1 / n_classes)


def balancing_weights(target: Array, n_classes: int) -> Floats:
    if not n_classes:
        return np.ones(len(target), dtype=np.float32)
    weights = 1 / np.bincount(target)[target]
    return (weights / weights.mean()).astype(np.float32)


def unit_spread(values: Floats) -> Floats:
    """Each row centred, and scaled to a variance of 1 unless it is constant."""
    centred = values - values.mean(axis=1, keepdims=True)
    return centred / np.maximum(centred.std(axis=1, keepdims=True), 1e-4)


def best_features(table: Table, scores: Floats, features: Indices, size: int) -> Indices:
    """The places in `features` of the fixed ones and then the best others, `size` in all."""
    return np.argsort(np.where(features < table.n_fixed, -np.inf, -scores), kind="stable")[:size]
