"""The outer folds, and putting their held-out predictions back together."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from featsift.data.folds import Fold, deal_sets, folds_for_every_class, make_folds
from featsift.data.outcomes import Outcome, Predictions
from featsift.design.batches import can_hold_out_batches
from featsift.design.review import Design
from featsift.errors import InputError
from featsift.runtime.arrays import Array, Indices
from featsift.runtime.options import check_count
from featsift.runtime.threads import cached

MIN_FITS = 10


@dataclass(frozen=True, eq=False)
class Splits:
    """Folds that may hold out each row any number of times."""

    folds: list[Fold]
    is_by_batch: bool = False

    @cached
    def rows(self) -> Indices:
        """The rows that are ever held out."""
        return np.unique(np.concatenate([test for _, test in self.folds]))

    @cached
    def _places(self) -> Indices:
        """Where each row's first, second, ... prediction is. One with fewer goes round again."""
        tested = np.concatenate([test for _, test in self.folds])
        counts = np.unique(tested, return_counts=True)[1]
        turns = np.arange(counts.max())[:, None] % counts
        return np.argsort(tested, kind="stable")[np.cumsum(counts) - counts + turns]

    @property
    def n_repeats(self) -> int:
        return len(self._places)

    @cached
    def numbers(self) -> Indices:
        """The fold that gave each of the values that `pool` gives."""
        return self.pool([np.full(len(fold[1]), number) for number, fold in enumerate(self.folds)])

    def judge(self, outcome: Outcome) -> Outcome:
        """The outcome of the held-out rows, which judges what `pool` gives."""
        return outcome.take(self.rows).held_out_in(self.numbers)

    @property
    def overlap(self) -> float:
        """The share of its training rows that a fold has in common with another, on average."""
        counts = np.bincount(np.concatenate([train for train, _ in self.folds]))
        return min(counts @ (counts - 1) / (counts.sum() * (len(self.folds) - 1)), 0.99)

    def pool_predictions(self, parts: Sequence[Predictions]) -> Predictions:
        return Predictions(*map(self.pool, zip(*parts, strict=True)))

    def pool(self, parts: Sequence[Array]) -> Array:
        """Each fold's held-out values, as an array of shape (n_repeats, n_rows, ...)."""
        return np.concatenate(parts)[self._places]


def check_repeats(n_folds: int, n_repeats: int | None) -> None:
    check_count("n_folds", n_folds, least=2)
    if n_repeats is not None:
        check_count("n_repeats", n_repeats)


def plan_splits(
    design: Design, n_folds: int, n_repeats: int | None, rng: np.random.Generator, cv: Any = None
) -> Splits:
    """The user's `cv`, or else repeated folds; by default enough repeats for ten fits."""
    outcome = design.data.outcome
    if isinstance(cv, Integral):
        n_folds = int(cv)
    elif cv is not None:
        return _given(cv, design)
    check_repeats(n_folds, n_repeats)
    if by_batch := _whole_batches(outcome, rng):
        return by_batch
    n_folds = folds_for_every_class(outcome, n_folds)
    outcome.check_folds(n_folds)
    repeats: list[list[Fold]] = []
    while len(repeats) < n_repeats if n_repeats else sum(map(len, repeats)) < MIN_FITS:
        repeats.append(make_folds(outcome, n_folds, rng))
    return Splits([fold for folds in repeats for fold in folds])


def _whole_batches(outcome: Outcome, rng: np.random.Generator) -> Splits | None:
    """Hold out one batch at a time, or of many a tenth, if the rest can always teach everything."""
    if outcome.batches is None or not can_hold_out_batches(outcome):
        return None
    batches = np.unique(outcome.batches, return_inverse=True)[1]
    n_folds, subjects = min(batches.max() + 1, MIN_FITS), outcome.subjects
    # A subject who is in several batches must not teach their own prediction.
    folds = [
        (train[~np.isin(subjects[train], subjects[test])], test)
        for train, test in deal_sets(batches, np.zeros_like(batches), n_folds, rng)
    ]
    taught = (
        np.bincount(outcome.strata[train], minlength=len(outcome.counts)) for train, _ in folds
    )
    is_fair = all((counts >= 0.25 * outcome.counts).all() for counts in taught)
    return Splits(folds, is_by_batch=True) if is_fair else None


def _splits_a_subject(folds: list[Fold], subjects: Indices) -> bool:
    return any(np.isin(subjects[test], subjects[train]).any() for train, test in folds)


def _given(cv: Any, design: Design) -> Splits:
    outcome = design.declared
    rows, groups = np.arange(outcome.n_rows), outcome.groups
    if groups is None and design.batch is not None:
        groups = design.batch.to_numpy()
    try:
        if hasattr(cv, "split"):
            cv = cv.split(rows[:, None], outcome.labels, groups)
        folds = [(np.unique(rows[train]), np.unique(rows[test])) for train, test in cv]
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"cv gives no pairs of training and held-out rows: {error}") from error
    if len(folds) == 0 or min(len(part) for fold in folds for part in fold) == 0:
        raise InputError("cv must give at least one split, with rows on both of its sides.")
    if _splits_a_subject(folds, outcome.subjects):
        unit = "row" if outcome.groups is None else "group"
        raise InputError(
            f"cv puts a {unit} on both sides of a split, so the error would be too low."
        )
    if _splits_a_subject(folds, design.data.outcome.subjects):
        design.doubts.append("cv puts copies or replicates on both sides of a split.")
    return Splits(folds)
