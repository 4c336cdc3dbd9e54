"""IVWFR's importance intervals, and the scores that it derives from them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from featsift.data.dataset import Dataset
from featsift.data.folds import make_folds, sample_rows
from featsift.learners.forests import TreeTable, split_shares
from featsift.runtime.arrays import Array, Floats, Indices
from featsift.runtime.seeds import draw_seed
from featsift.runtime.threads import thread_map

Representative: TypeAlias = Literal["center", "left", "right"]
MeanType: TypeAlias = Literal["arithmetic", "geometric", "harmonic"]
Threshold: TypeAlias = Literal["mean", "median"]

MIN_FEATURES = 5
_EPSILON = 1e-5
_Z_95 = 1.96


class Settings(NamedTuple):
    """IVWFR's options. The first two decide the forests, and the others only their reading."""

    n_splits: int
    fold_size: float | None
    alpha: float
    representative: Representative
    mean_type: MeanType
    selection_method: Threshold


class Ranked(NamedTuple):
    """Each feature's interval and score, all features best first, and how many are chosen."""

    intervals: Floats
    scores: Floats
    order: Indices
    n_chosen: int


@dataclass(frozen=True, eq=False)
class FoldIntervals:
    """Each fold's intervals, of shape (n_folds, n_used, 2), for the features that trees used."""

    bounds: Floats
    used: Indices
    n_features: int

    def rank(self, settings: Settings) -> Ranked:
        intervals = np.zeros((self.n_features, 2))
        intervals[self.used] = aggregate(self.bounds, settings.representative)
        scores = score_intervals(intervals, settings.alpha, settings.mean_type)
        threshold = np.mean(scores) if settings.selection_method == "mean" else np.median(scores)
        # An interval of [0, 0] is perfectly narrow, which must not count in a feature's favour.
        is_used = intervals[:, 1] > 0
        order = np.lexsort((-intervals.sum(axis=1), -scores, ~is_used))
        n_passed = int(np.count_nonzero(is_used & (scores >= threshold - 1e-12)))
        return Ranked(intervals, scores, order, min(max(n_passed, MIN_FEATURES), len(order)))


class FoldForests:
    """Grows a forest per fold on some rows of a table. Equal forests are grown only once."""

    def __init__(
        self, data: Dataset, table: TreeTable, rows: Indices, n_trees: int, seed: int
    ) -> None:
        self._truth = data.outcome.take(rows)
        self._table, self._rows, self._n_trees, self._seed = table, rows, n_trees, seed
        self._grown: dict[tuple[int, int], FoldIntervals] = {}

    def intervals(self, n_splits: int, fold_size: float | None) -> FoldIntervals:
        rng = np.random.default_rng([self._seed, n_splits])
        parts = [train for train, _ in make_folds(self._truth, n_splits, rng)]
        size = max(map(len, parts))
        if fold_size is not None:
            size = min(size, max(round(fold_size * len(self._rows)), 2))
        if (n_splits, size) not in self._grown:
            samples = [part[sample_rows(self._truth.take(part), size, rng)] for part in parts]
            self._grown[n_splits, size] = self._grow([self._rows[part] for part in samples], rng)
        return self._grown[n_splits, size]

    def _grow(self, samples: list[Indices], rng: np.random.Generator) -> FoldIntervals:
        owners = self._table.owners

        def grow(task: tuple[Indices, int]) -> tuple[Indices, Indices, Floats]:
            trees = self._table.grow(task[0], np.arange(len(owners)), self._n_trees, task[1])
            numbers, outputs, shares = split_shares(trees)
            return numbers, owners[outputs], shares

        tasks = [(rows, draw_seed(rng)) for rows in samples]
        forests = thread_map(grow, tasks, stage="Growing forests")
        used = np.unique(np.concatenate([features for _, features, _ in forests]))
        bounds = np.array([confidence_intervals(*forest, used) for forest in forests])
        return FoldIntervals(bounds, used, int(owners[-1]) + 1)


def confidence_intervals(
    trees: Indices, features: Indices, shares: Floats, used: Indices
) -> Floats:
    """The 95% interval of each used feature's mean share over the trees that split at all.

    The first three arguments give each split's tree, feature and share.
    """
    if (n_trees := len(np.unique(trees))) < 2:
        return np.zeros((len(used), 2))
    cells = trees * len(used) + np.searchsorted(used, features)
    pairs, members = np.unique(cells, return_inverse=True)
    places, sums = pairs % len(used), np.bincount(members, shares)
    means = np.bincount(places, sums, len(used)) / n_trees
    squares = np.bincount(places, sums**2, len(used)) / n_trees
    margins = _Z_95 * np.sqrt(np.maximum(squares - means**2, 0) / (n_trees - 1))
    return np.clip(np.column_stack([means - margins, means + margins]), 0, 1)


def aggregate(bounds: Floats, representative: Representative) -> Floats:
    """Average each feature's intervals over the folds, favouring high and narrow ones."""
    lower, upper = bounds[..., 0], bounds[..., 1]
    points = {"left": lower, "center": (lower + upper) / 2, "right": upper}[representative]
    weights = points / (upper - lower + _EPSILON)
    weights[:, weights.sum(axis=0) == 0] = 1
    return (bounds * (weights / weights.sum(axis=0))[..., None]).sum(axis=0)


def score_intervals(intervals: Floats, alpha: float, mean_type: MeanType) -> Floats:
    """A mean of each interval's height, with weight `alpha`, and its narrowness."""
    importance = _from_0_to_1(intervals.mean(axis=1))
    stability = _from_0_to_1(intervals[:, 0] - intervals[:, 1])
    beta = 1 - alpha
    if mean_type == "arithmetic":
        return alpha * importance + beta * stability
    if mean_type == "geometric":
        return importance**alpha * stability**beta
    return 1 / (alpha / (importance + _EPSILON) + beta / (stability + _EPSILON))


def _from_0_to_1(values: Array) -> Floats:
    return (values - values.min()) / np.ptp(values) if np.ptp(values) else np.ones(len(values))
