"""One outer fold: select on the training rows, and predict the held-out ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from featsift.assess.models import PanelModel, Predictions, fit_rule, settle_model
from featsift.assess.selecting import select
from featsift.assess.tasks import Record
from featsift.data.dataset import Dataset
from featsift.data.folds import Fold, folds_for_every_class, make_folds, sample_rows
from featsift.data.prepare import standardise_blocks
from featsift.runtime.arrays import NO_INDICES, Array, Indices, best_first
from featsift.runtime.options import check_count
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
    train: Dataset, test: Dataset, columns: Indices, model: Any, seed: int
) -> tuple[Predictions, Any]:
    """Predictions from these columns, and the kind of model that made them."""
    if not len(columns):
        return _ignoring_features(train, test), "linear" if model == "auto" else model
    if isinstance(model, str) and model != "forest" and len(columns) > 2 * train.n_rows:
        return _through_inner_products(train, test, columns, model, seed)
    fitted = PanelModel.fit(train, columns, model, seed)
    return fitted.predict(test), fitted.kind


def _ignoring_features(train: Dataset, test: Dataset) -> Predictions:
    guess = train.class_counts.argmax() if train.is_classification else train.target.mean()
    scores = np.full((test.n_rows, train.n_classes), 1 / max(train.n_classes, 1))
    return Predictions(np.full(test.n_rows, guess), scores)


def _through_inner_products(
    train: Dataset, test: Dataset, columns: Indices, model: str, seed: int
) -> tuple[Predictions, Any]:
    """Fit in the span of the training rows, which loses nothing and needs no copy of the table."""
    within, across = np.zeros((train.n_rows, train.n_rows)), np.zeros((test.n_rows, train.n_rows))
    for scaler, block in standardise_blocks(train, columns):
        within += block @ block.T
        across += scaler.transform(test) @ block.T
    variances, axes = np.linalg.eigh(within)
    is_real = variances > 1e-5 * variances[-1]
    projection = axes[:, is_real] / np.sqrt(variances[is_real])
    values, truth = within @ projection, train.take_columns(NO_INDICES)
    kind = settle_model(model, values, truth, seed)
    return fit_rule(kind, values, truth, seed)(across @ projection), kind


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
    # Fronts repeat a subset at several sizes, and each is fitted once.
    known = {chosen.tobytes(): panel.values}

    def predict(columns: Indices, model: Any) -> Array:
        if columns.tobytes() not in known:
            known[columns.tobytes()] = predict_held_out(train, test, columns, model, seed)[0].values
        return known[columns.tobytes()]

    baselines = {}
    if with_baselines:
        others = np.setdiff1d(train.usable, kept)
        top = others[best_first(anova(train)[others])[: len(chosen) - len(kept)]]
        baselines["chance"] = predict(NO_INDICES, model)
        rows = sample_rows(train, baseline_rows(data), np.random.default_rng(seed))
        sample = train.take_rows(rows) if len(rows) < train.n_rows else train
        everything = predict_held_out(sample, test, np.union1d(others, kept), model, seed)
        baselines["all features"] = everything[0].values
        baselines["top by F-test"] = predict(np.union1d(top, kept), model)
        if len(kept):
            baselines["kept features alone"] = predict(kept, model)
    subsets = [selection.subset(size) for size in sizes]
    return {
        "chosen": chosen,
        "values": panel.values,
        "scores": panel.scores,
        "by_size": [None if subset is None else predict(subset, kind) for subset in subsets],
        "baselines": baselines,
    }


def pool(repeats: list[list[Fold]], parts: Sequence[Any]) -> Array:
    """Put each fold's held-out values back in row order: one row of the result per repeat."""
    remaining = iter(parts)
    pooled = []
    for folds in repeats:
        values = np.concatenate([next(remaining) for _ in folds])
        pooled.append(values[np.argsort(np.concatenate([test for _, test in folds]))])
    return np.array(pooled)
