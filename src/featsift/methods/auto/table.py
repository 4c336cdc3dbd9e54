"""The bounded numbers that the routes which compare rows work on."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from featsift.data.dataset import BLOCK_CELLS
from featsift.data.folds import sample_rows
from featsift.data.ranks import mean_ranks
from featsift.methods.auto.pool import spans
from featsift.methods.auto.reference import Reference
from featsift.runtime.arrays import Array, Floats, Indices
from featsift.runtime.threads import cached, thread_map, thread_slices

# A route's panels, by size. Each holds feature numbers of its table, the fixed ones first.
Path: TypeAlias = dict[int, Indices]

# Criteria on pairs of rows are summed over batches of this many, so their cost is linear in rows.
BATCH_ROWS = 600
_MAX_ROWS = 6_000
# Z-scores are bent to stay within this bound, so that outliers cannot carry a column.
_CLASS_BOUND, _REGRESSION_BOUND = 2.5, 4.0
# For classes, values are first moved this far towards their ranks, which evens out skew.
_RANK_SHARE = 0.3
_LEADING_SHARE, _TRUST_POWER = 0.15, 0.35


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
    n_fixed: int
    target: Array
    n_classes: int
    subjects: Indices

    @property
    def n_rows(self) -> int:
        return len(self.target)

    @property
    def n_features(self) -> int:
        return len(self.starts) - 1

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
        """Runs of rows that are each a fair sample, sorted by target."""
        n_batches = -(-self.n_rows // BATCH_ROWS)
        ends = np.cumsum(np.bincount(np.arange(self.n_rows) % n_batches)).tolist()
        return [slice(start, end) for start, end in pairwise([0, *ends])]

    def outputs(self, features: Indices) -> Indices:
        """The rows of `values` that belong to these features."""
        return features if len(self.values) == self.n_features else spans(self.starts, features)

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


def bounded_table(reference: Reference, features: Indices) -> Table:
    """These features of the pool, which start with the fixed ones, with rows dealt into batches."""
    pool, outcome = reference.pool, reference.data.outcome
    # Numbering classes by first appearance keeps their names out of the result.
    target = pd.factorize(outcome.values)[0] if outcome.n_classes else reference.responses[:, 0]
    n_classes = int(target.max()) + 1 if outcome.n_classes else 0
    rows = sample_rows(outcome, _MAX_ROWS, np.random.default_rng(0))
    rows = rows[np.argsort(target[rows], kind="stable")]
    n_batches = -(-len(rows) // BATCH_ROWS)
    rows = np.concatenate([rows[first::n_batches] for first in range(n_batches)])
    outputs, bound = pool.outputs(features), _CLASS_BOUND if n_classes else _REGRESSION_BOUND
    values = np.empty((len(outputs), len(rows)), dtype=np.float32)

    def fill(part: slice) -> None:
        block = pool.values[outputs[part]].take(rows, axis=1).astype(np.float32)
        block /= np.abs(pool.scales[outputs[part], None])
        block = np.tanh((_towards_ranks(block) if n_classes else block) / bound) * bound
        np.subtract(block, block.mean(axis=1, keepdims=True), out=values[part])

    thread_slices(fill, len(outputs), step=BLOCK_CELLS // len(rows))
    starts = np.concatenate([[0], np.cumsum(np.diff(pool.starts)[features])])
    subjects = outcome.sets[rows]
    return Table(values, starts, _trust(values), pool.n_fixed, target[rows], n_classes, subjects)


def _towards_ranks(values: Floats) -> Floats:
    """A blend of each row and its ranks, with the row's own spread."""
    blend = (1 - _RANK_SHARE) * unit_spread(values) + _RANK_SHARE * unit_spread(mean_ranks(values))
    return unit_spread(blend) * values.std(axis=1, keepdims=True)


def _trust(values: Floats) -> Floats:
    """Favour outputs that lie along the table's leading principal components.

    What many columns measure together is less likely to be noise. The target plays no part.
    """
    if len(values) <= values.shape[1]:
        # With rows to spare, the target alone is the better guide.
        return np.ones(len(values), dtype=np.float32)
    sample = values[:, :: -(-values.shape[1] // BATCH_ROWS)]
    n_rows = sample.shape[1]
    parts = np.array_split(sample, sample.size // BLOCK_CELLS + 1)
    n_leading = min(max(int(_LEADING_SHARE * n_rows), 3), n_rows)
    products = sum(part.T @ part for part in map(unit_spread, parts))
    leading = eigh(products, subset_by_index=[n_rows - n_leading, n_rows - 1])[1]
    shares = thread_map(lambda part: np.square(unit_spread(part) @ leading).sum(axis=1), parts)
    shared = np.concatenate(shares) + 1e-3 * n_rows
    return (shared / shared.mean()) ** _TRUST_POWER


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
