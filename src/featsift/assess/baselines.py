"""Simpler choices than the panel, on the same training and held-out rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import eigh

from featsift.data.dataset import Dataset
from featsift.data.folds import sample_rows
from featsift.data.outcomes import Predictions
from featsift.data.standardise import Standardiser
from featsift.panel.fitting import fit_model
from featsift.panel.training import Training
from featsift.runtime.arrays import NO_INDICES, Floats, Indices, best_first
from featsift.runtime.threads import n_threads, thread_map
from featsift.scores import anova

KEPT_ALONE = "kept features alone"
# The model of all features gets this many cells, or on a wider table this many rows.
_CELLS, _ROWS = 25_000_000, 2_000


def baseline_rows(data: Dataset) -> int:
    """The most training rows that the model of all features can afford."""
    return max(_ROWS, _CELLS // data.n_features)


def predict_baselines(training: Training, test: Dataset) -> dict[str, Predictions]:
    """Each baseline's predictions for rows that have been through the training's steps."""
    train, model, seed = training.data, training.model, training.seed
    chosen, kept = training.selection.chosen, training.selection.kept

    def predict(columns: Indices) -> Predictions:
        is_panel = np.array_equal(columns, chosen) and not training.selection.step
        fitted = training.panel.model if is_panel else None
        fitted = fitted or fit_model(
            model, train.take_columns(columns), seed, kept=training.kept_names
        )
        return fitted.predict(test.take_columns(columns))

    others = np.setdiff1d(train.usable, kept, assume_unique=True)
    top = others[best_first(anova(train.for_search())[others])[: len(chosen) - len(kept)]]
    rows = sample_rows(train.outcome, baseline_rows(train), np.random.default_rng(seed))
    affordable = train.take_rows(rows) if len(rows) < train.n_rows else train
    return {
        "chance": train.outcome.guess(test.n_rows),
        "all features": predict_from_all(affordable, test, np.union1d(others, kept), model, seed),
        "top by F-test": predict(np.union1d(top, kept)),
    } | ({KEPT_ALONE: predict(kept)} if len(kept) else {})


def predict_from_all(
    train: Dataset, test: Dataset, columns: Indices, model: Any, seed: int
) -> Predictions:
    if not isinstance(model, str) or model == "forest" or len(columns) <= 2 * train.n_rows:
        fitted = fit_model(model, train.take_columns(columns), seed)
        return fitted.predict(test.take_columns(columns))
    coordinates = _in_span_of_training_rows(train, test, columns)
    axes = np.arange(coordinates[0].shape[1])
    known, new = (
        replace(part, values=values, names=axes.astype(str), levels={}, ids=NO_INDICES)
        for part, values in zip((train, test), coordinates, strict=True)
    )
    ones = np.ones(len(axes))
    as_is = Standardiser(
        columns=axes, owners=axes, levels=np.full(len(axes), -1), centres=0 * ones, spreads=ones
    )
    return fit_model(model, known, seed, as_is).predict(new)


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
