"""Splits of the rows: shuffled, stratified, and never through a group."""

import warnings

import numpy as np
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    ShuffleSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    StratifiedShuffleSplit,
)

from featsift.data.dataset import Dataset
from featsift.errors import InputError, notify
from featsift.runtime.arrays import Indices
from featsift.runtime.seeds import draw_seed

Fold = tuple[Indices, Indices]


def make_folds(data: Dataset, n_folds: int, rng: np.random.Generator) -> list[Fold]:
    """Training and held-out rows of each fold. Every row is held out once.

    There are fewer folds if the subjects cannot fill them. A class that is smaller than the
    number of folds is absent from some held-out parts, so pool predictions before scoring them.
    """
    n_folds = min(n_folds, int(data.subjects.max()) + 1)
    if data.is_classification:
        n_folds = min(n_folds, int(data.class_counts.max()))
        splitter = StratifiedKFold if data.groups is None else StratifiedGroupKFold
    else:
        splitter = KFold if data.groups is None else GroupKFold
    if n_folds < 2:
        raise InputError("There are too few samples or groups to hold any out. Collect more.")
    # Numbering classes by first appearance keeps their names out of the result.
    strata = _by_first_row(data.target) if data.is_classification else data.target
    folds = splitter(n_folds, shuffle=True, random_state=draw_seed(rng))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        splits = list(folds.split(strata, strata, data.groups))
    return [(train, test) for train, test in splits if len(train) and len(test)]


def make_holdout(data: Dataset, test_share: float, rng: np.random.Generator) -> Fold:
    """One random split, which holds out this share of the groups, or of each class's rows."""
    splitter = StratifiedShuffleSplit if data.is_classification else ShuffleSplit
    strata = _by_first_row(data.target)
    if data.groups is not None:
        splitter = GroupShuffleSplit
    splits = splitter(1, test_size=test_share, random_state=draw_seed(rng))
    train, test = next(splits.split(strata, strata, data.groups))
    return np.sort(train), np.sort(test)


def _by_first_row(codes: Indices) -> Indices:
    _, first_rows, dense = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_rows))[dense]


def folds_for_every_class(data: Dataset, n_folds: int) -> int:
    """How many folds, at most `n_folds`, can each hold out every class. Says so if fewer."""
    if data.classes is None:
        return n_folds
    pairs = np.unique(np.column_stack([data.target, data.subjects]), axis=0)
    present, counts = np.unique(pairs[:, 0], return_counts=True)
    smallest, label = int(counts.min()), data.classes[present[counts.argmin()]]
    unit = "sample" if data.groups is None else "group"
    if smallest < 2:
        is_numbered = data.classes.dtype.kind in "iuf"
        raise InputError(
            f"Class {str(label)!r} has only 1 {unit}, so it cannot be both learnt and tested. "
            "Leave it out, or merge it with another class."
            + " If the target is a measurement, set the task to regression."
            * is_numbered
        )
    if smallest < n_folds:
        notify(
            f"Class {str(label)!r} has only {smallest} {unit}s, "
            f"so {smallest} folds are used in place of {n_folds}."
        )
    return min(smallest, n_folds)


def sample_rows(data: Dataset, n_rows: int, rng: np.random.Generator) -> Indices:
    """At most `n_rows` rows, sorted. Small classes are taken whole before large ones are."""
    if data.n_rows <= n_rows:
        return np.arange(data.n_rows)
    order = rng.permutation(data.n_rows)
    if data.is_classification:
        # Deal in proportion to class size, after a first few rows of each class.
        codes = data.target[order]
        place = np.empty(data.n_rows)
        for code, count in enumerate(data.class_counts):
            place[codes == code] = np.arange(count)
        floor = n_rows // (4 * data.n_classes)
        turn = np.where(place < floor, place - floor, place / data.class_counts[codes])
        order = order[np.argsort(turn, kind="stable")]
    return np.sort(order[:n_rows])


def limit_rows(data: Dataset, max_rows: int | None, rng: np.random.Generator, why: str) -> Dataset:
    """The data, or with a notice a sample of its rows, for a method that cannot afford them all."""
    if max_rows is None or data.n_rows <= max_rows:
        return data
    notify(f"{why}, so it uses a random {max_rows:,} of the {data.n_rows:,} rows.")
    return data.take_rows(sample_rows(data, max_rows, rng))
