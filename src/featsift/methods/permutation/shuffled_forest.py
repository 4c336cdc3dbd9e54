"""What a forest or tree predicts when subsets of its features are shuffled."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from featsift.data.dataset import BLOCK_CELLS
from featsift.learners.fitted_forest import Forest
from featsift.methods.permutation import forest_kernels as kernels
from featsift.methods.permutation.forest_kernels import BATCH, WORD, Arrays
from featsift.runtime.arrays import Array, Floats, Indices, Masks, as_dense
from featsift.runtime.lanes import LANES
from featsift.runtime.splitmix import permutations
from featsift.runtime.threads import cached, thread_slices

# A step, one word through one branch for a whole batch, takes about 4 ns.
_STEPS_WORTH_A_THREAD = 60_000
_STEPS_PER_CALL = 20_000_000
# The sums that one call updates for every tree should stay in the second-level cache.
_CACHED_BYTES = 2**18


def bytes_per_permutation(forest: Forest, n_rows: int) -> int:
    n_words = n_rows // WORD + forest.leaf_values.shape[1]
    return 4 * n_words * max(len(forest.thresholds), 1)


class ShuffledForest:
    """A forest, some rows, and a bank of permutations of each feature.

    The subsets of one call share the permutation that `choices` picks for each feature, so their
    differences are their own and not the draw's.

    Parameters
    ----------
    values : array or CSC matrix of shape (n_rows, n_inputs)
        The columns `forest.inputs`.
    features : array of shape (n_inputs,)
        Each input's feature, from 0. Inputs of one feature are shuffled together.
    classes : array of shape (n_rows,), optional
        The rows' true classes. Pass them to use `true_shares`, and not to use the predictions.
    """

    def __init__(
        self,
        forest: Forest,
        values: Any,
        features: Indices,
        n_permutations: int,
        rng: np.random.Generator,
        classes: Indices | None = None,
    ) -> None:
        self._forest, self._n_rows = forest, values.shape[0]
        self.n_features, self.n_permutations = int(features.max(initial=-1)) + 1, n_permutations
        self._split_features = features[forest.split_inputs]
        self._first_splits = np.append(0, np.cumsum(forest.children[:, 0] >= 0))[forest.roots]
        # Trees compare float32 values with float64 thresholds. Rounding down keeps every outcome.
        near = forest.thresholds.astype(np.float32)
        below = np.nextafter(near, np.float32(-np.inf))
        self._thresholds = np.where(near > forest.thresholds, below, near)
        groups = np.zeros(self._n_rows, dtype=np.intp) if classes is None else classes
        # In order of appearance, so that the classes' names cannot change a sum.
        members = [np.flatnonzero(groups == group) for group in pd.unique(groups)]
        padded = [np.pad(rows, (0, -len(rows) % WORD), constant_values=-1) for rows in members]
        self._rows = np.concatenate(padded)
        self._word_groups = groups[self._rows[::WORD]]
        counts = np.bincount(groups)[self._word_groups, None]
        self._word_weights = 1 / (counts * len(members) * forest.n_trees)
        everything = np.ones((len(forest.leaf_values), 1), dtype=bool)
        self._routes = self._trace(everything if classes is None else forest.leaf_values > 0)
        self._values, self._features = values, features
        self._plain = self._sides_for(self._rows[None])
        self.renew(rng)

    def renew(self, rng: np.random.Generator) -> None:
        """Replace the bank by fresh permutations."""
        # One order of each feature's own, followed by one of a few common ones, makes the features
        # independent for far fewer random numbers than a permutation for every pair would take.
        self._sides: Arrays = ()  # Frees the old bank first.
        self._seeds = rng.integers(2**63, size=self.n_features)
        self._common = permutations(rng.integers(2**63, size=self.n_permutations), self._n_rows)
        bank = self._sides_for(self._common[:, self._rows], self._seeds)
        self._sides = self._plain, bank, self._split_features, self._first_splits

    def sources(self, choices: Indices) -> Indices:
        """For each feature and row, the row whose value it gets under these choices."""
        own = permutations(self._seeds, self._n_rows)
        return np.take_along_axis(own, self._common[choices], axis=1)

    def true_shares(self, masks: Masks, choices: Indices) -> Floats:
        """The probability of the true class, averaged within each class and then over them."""
        totals = np.zeros((len(self._word_groups), BATCH))
        extras = self._end_shares, self._forest.leaf_values.shape[1]
        self._run(kernels.sum_true_shares, extras, masks, choices, totals)
        totals *= self._word_weights
        return np.add.reduce(totals)[: len(masks)]

    def outputs(self, masks: Masks, choices: Indices) -> Floats:
        """Class probabilities, or the one outcome, of shape (n_masks, n_rows, n_outputs)."""
        values = self._forest.leaf_values
        totals = np.zeros((self._n_rows, len(masks), values.shape[1]))
        self._run(
            kernels.sum_leaf_values, self._boundaries, masks, choices, totals, totals[:WORD].nbytes
        )
        totals /= self._forest.n_trees
        return totals.transpose(1, 0, 2)

    def winners(self, masks: Masks, choices: Indices) -> Indices:
        """The predicted class numbers, of shape (n_masks, n_rows)."""
        if not self._is_pure:
            return self.outputs(masks, choices).argmax(axis=2)
        winners = np.empty((self._n_rows, BATCH), dtype=np.int32)
        n_classes = self._forest.leaf_values.shape[1]
        counter_bytes = n_classes * self._forest.n_trees.bit_length() * BATCH * 4
        extras = self._sole_outputs, n_classes
        self._run(kernels.elect_classes, extras, masks, choices, winners, counter_bytes)
        return winners.T[: len(masks)]

    @cached
    def _end_shares(self) -> Floats:
        _, ends, starts, *_ = self._routes
        routes = np.repeat(np.arange(len(starts) - 1), np.diff(starts[:, 1]))
        return self._forest.leaf_values[ends[:, 1], routes % self._forest.leaf_values.shape[1]]

    @cached
    def _boundaries(self) -> Arrays:
        forest = self._forest
        leaves = np.empty(len(forest.leaf_values), dtype=np.intp)
        shape = forest.children, forest.roots, forest.numbers, self._split_features
        steps = kernels.plan_boundaries(*shape, leaves)
        return steps, forest.leaf_values[leaves], self._sole_outputs[leaves]

    @cached
    def _sole_outputs(self) -> Indices:
        is_on = self._forest.leaf_values != 0
        return np.where(is_on.sum(axis=1) > 1, -1, is_on.argmax(axis=1))

    @cached
    def _is_pure(self) -> bool:
        return bool(np.isin(self._forest.leaf_values, [0, 1]).all())

    def _run(
        self,
        kernel: Callable[..., None],
        extras: tuple[Any, ...],
        masks: Masks,
        choices: Indices,
        out: Array,
        bytes_per_word: int = 1,
    ) -> None:
        if masks.shape[1] != self.n_features or len(masks) > BATCH:
            raise ValueError(f"Expected at most {BATCH} masks of {self.n_features} features.")
        switches = kernels.make_switches(np.ascontiguousarray(masks))

        def run(words: slice) -> None:
            inputs = self._routes, self._sides, *extras, switches, choices
            kernel(*inputs, words.start, words.stop, out)

        n_words = len(self._word_groups)
        if self._steps_per_word * n_words < _STEPS_WORTH_A_THREAD:
            for first in range(0, n_words, LANES):
                run(slice(first, min(first + LANES, n_words)))
        else:
            step = min(_CACHED_BYTES // bytes_per_word, _STEPS_PER_CALL // self._steps_per_word)
            thread_slices(run, n_words, step=min(step, LANES))

    def _trace(self, wanted: Masks) -> Arrays:
        forest = self._forest
        shape = forest.children, forest.roots, forest.numbers, self._split_features, wanted
        starts = np.zeros((forest.n_trees * wanted.shape[1] + 1, 2), dtype=np.intp)
        for _ in ("count", "fill"):
            steps = np.empty((starts[-1, 0], 4), dtype=np.int32)
            ends = np.empty((starts[-1, 1], 2), dtype=np.int32)
            kernels.trace_routes(*shape, steps, ends, starts)
        self._steps_per_word = len(steps) // wanted.shape[1] + 1
        present = np.packbits(self._rows >= 0, bitorder="little").view("<i4")
        return steps, ends, starts, self._word_groups, present

    def _sides_for(self, sources: Indices, seeds: Array | None = None) -> Array:
        forest = self._forest
        shape = len(forest.thresholds), len(sources), len(self._word_groups)
        # Kernels read whole vectors, which may end past the last word.
        sides = np.zeros(np.prod(shape) + LANES, dtype=np.int32)[:-LANES].reshape(shape)
        unsigned = np.ascontiguousarray(np.maximum(sources, 0), dtype=np.uint32)
        order = np.argsort(forest.split_inputs, kind="stable")

        def fill(part: slice) -> None:
            inputs = forest.split_inputs[order[part]]
            span = slice(inputs[0], inputs[-1] + 1)
            values = np.ascontiguousarray(as_dense(self._values[:, span]).T, dtype=np.float32)
            if seeds is not None:
                own = permutations(seeds[self._features[span]], self._n_rows)
                values = np.take_along_axis(values, own, axis=1)
            tests = inputs - span.start, self._thresholds, forest.missing_left
            kernels.fill_sides(values, unsigned, order[part], *tests, sides)

        thread_slices(
            fill, len(order), step=min(10**8 // unsigned.size, 2 * BLOCK_CELLS // self._n_rows)
        )
        return sides
