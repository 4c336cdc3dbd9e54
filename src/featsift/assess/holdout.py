"""One outer fold: select on the training rows, and predict the held-out ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import eigh

from featsift.assess.models import Predictions, fit_rule, settle_model
from featsift.assess.selecting import select
from featsift.assess.tasks import Record
from featsift.data.dataset import Dataset
from featsift.data.folds import Fold, folds_for_every_class, make_folds, sample_rows
from featsift.data.prepare import Standardiser
from featsift.runtime.arrays import NO_INDICES, Array, Floats, Indices, best_first
from featsift.runtime.options import check_count
from featsift.runtime.threads import n_threads, thread_map
from featsift.scores import anova

MIN_FITS = 10
# The model of all features gets this many cells, or on a wider table this many rows.
_BASELINE_CELLS = 25_000_000
_BASELINE_ROWS = 2_000


def check_repeats(n_folds: int, n_repeats: int | None) -> None:
    check_count("n_folds", n_folds, least=2)
    if n_repeats is not None:
        check_count("n_repeats", n_repeats)


def outer_folds(
    data: Dataset, n_folds: int, n_repeats: int | None, rng: np.random.Generator
) -> list[list[Fold]]:
    """The folds of each repeat; by default enough repeats for ten fits."""
    n_folds = folds_for_every_class(data, n_folds)
    repeats: list[list[Fold]] = []
    while len(repeats) < n_repeats if n_repeats else sum(map(len, repeats)) < MIN_FITS:
        repeats.append(make_folds(data, n_folds, rng))
    return repeats


def baseline_rows(data: Dataset) -> int:
    """The most training rows that the model of all features can afford."""
    return max(_BASELINE_ROWS, _BASELINE_CELLS // data.n_features)


def predict_held_out(
    train: Dataset, test: Dataset, columns: Indices, model: Any, seed: int, *, scored: bool = True
) -> tuple[Predictions, Any]:
    """Predictions from these columns, and the kind of model that made them."""
    if not len(columns):
        return _ignoring_features(train, test), "linear" if model == "auto" else model
    if isinstance(model, str) and model != "forest" and len(columns) > 2 * train.n_rows:
        known, new = _in_span_of_training_rows(train, test, columns)
    else:
        scaler = Standardiser.fit(train, columns)
        known, new = (scaler.transform(part, np.float64) for part in (train, test))
    truth = train.take_columns(NO_INDICES)
    kind = settle_model(model, known, truth, seed)
    rule = fit_rule(kind, known, truth, seed)
    return rule(new) if scored else Predictions(rule.decide(new), new[:, :0].copy()), kind


def _ignoring_features(train: Dataset, test: Dataset) -> Predictions:
    guess = train.class_counts.argmax() if train.is_classification else train.target.mean()
    scores = np.full((test.n_rows, train.n_classes), 1 / max(train.n_classes, 1))
    return Predictions(np.full(test.n_rows, guess), scores)


def _in_span_of_training_rows(
    train: Dataset, test: Dataset, columns: Indices
) -> tuple[Floats, Floats]:
    """Coordinates that keep all inner products with the training rows. The table is not copied."""
    within, across = (np.zeros((part.n_rows, train.n_rows), np.float32) for part in (train, test))

    def products(block: Indices) -> tuple[Floats, Floats]:
        scaler = Standardiser.fit(train, block)
        known = scaler.transform(train)
        return known @ known.T, scaler.transform(test) @ known.T

    # Blocks are wide enough to be worth their products, and are added in order, a few at a time.
    blocks = np.array_split(columns, len(columns) // max(train.block_size, 512) + 1)
    step = n_threads()
    for start in range(0, len(blocks), step):
        for own, other in thread_map(products, blocks[start : start + step]):
            within += own
            across += other
    variances, axes = eigh(within, overwrite_a=True, check_finite=False)
    is_real = variances > 1e-5 * variances[-1]
    axes, lengths = axes[:, is_real], np.sqrt(variances[is_real])
    return axes * lengths, across @ axes / lengths


def run_fold(
    data: Dataset,
    fold: Fold,
    selector: Any,
    model: Any,
    sizes: Sequence[int],
    with_baselines: bool,
    seed: int,
) -> Record:
    """Held-out predictions of the chosen panel, of each size, and of the baselines."""
    train, test = data.take_rows(fold[0]), data.take_rows(fold[1])
    selection = select(selector, train, seed)
    chosen, kept = selection.chosen, selection.kept
    panel, kind = predict_held_out(train, test, chosen, model, seed)

    def predict(columns: Indices, model: Any, rows: Dataset = train) -> Array:
        if rows is train and np.array_equal(columns, chosen):
            return panel.values
        return predict_held_out(rows, test, columns, model, seed, scored=False)[0].values

    baselines = {}
    if with_baselines:
        others = np.setdiff1d(train.usable, kept, assume_unique=True)
        top = others[best_first(anova(train)[others])[: len(chosen) - len(kept)]]
        rows = sample_rows(train, baseline_rows(data), np.random.default_rng(seed))
        baselines = {
            "chance": predict(NO_INDICES, model),
            "all features": predict(
                np.sort(np.concatenate([others, kept])),
                model,
                train.take_rows(rows) if len(rows) < train.n_rows else train,
            ),
            "top by F-test": predict(np.union1d(top, kept), model),
        }
        if len(kept):
            baselines["kept features alone"] = predict(kept, model)
    # Fronts repeat a subset at several sizes, and each is fitted once.
    subsets = [selection.subset(size) for size in sizes]
    new = {subset.tobytes(): subset for subset in subsets if subset is not None}
    found = thread_map(lambda subset: predict(subset, kind), new.values())
    known = dict(zip(new, found, strict=True))
    return {
        "chosen": chosen,
        "values": panel.values,
        "scores": panel.scores,
        "by_size": [None if subset is None else known[subset.tobytes()] for subset in subsets],
        "baselines": baselines,
    }


def with_arrays(record: Record) -> Record:
    """A fold's record, back from JSON. As lists, predictions would take four times the memory."""
    return {
        **{name: np.array(record[name]) for name in ("chosen", "values", "scores")},
        "by_size": [None if part is None else np.array(part) for part in record["by_size"]],
        "baselines": {name: np.array(part) for name, part in record["baselines"].items()},
    }


def pool(repeats: list[list[Fold]], parts: Sequence[Any]) -> Array:
    """Put each fold's held-out values back in row order: one row of the result per repeat."""
    remaining = iter(parts)
    pooled = []
    for folds in repeats:
        values = np.concatenate([next(remaining) for _ in folds])
        pooled.append(values[np.argsort(np.concatenate([test for _, test in folds]))])
    return np.array(pooled)
