"""Taking out what batches, or matched sets, add to the features."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.data.checks import one_per_row
from featsift.data.dataset import Dataset, Features
from featsift.data.outcomes import Outcome
from featsift.data.standardise import Standardiser
from featsift.errors import InputError, listed, notify, option
from featsift.runtime.arrays import Floats, Indices, means_within

Samples = TypeVar("Samples", bound=Features)

_MOST_CELLS_MADE_DENSE = 500_000_000
_ROWS_TO_CORRECT = 5
_MATCHED_SHARE = 0.8


def demean(values: Floats, sets: Indices) -> Floats:
    return values - means_within(values, sets)


def matched_sets(outcome: Outcome) -> Indices | None:
    """The subjects, if nearly all give rows of several classes, as tumour and normal tissue do."""
    if outcome.groups is None or not outcome.n_classes:
        return None
    pairs = np.unique(outcome.subjects * outcome.n_classes + outcome.values)
    is_mixed = np.bincount(pairs // outcome.n_classes) > 1
    return outcome.subjects if is_mixed[outcome.subjects].mean() >= _MATCHED_SHARE else None


def within_batches(data: Dataset) -> Dataset:
    return data if data.outcome.batches is None else _centre(data, data.outcome.batches)


def within_matched_sets(data: Dataset) -> Dataset:
    """For choosing features only: a model must do without the partner of a new sample."""
    return data if (sets := matched_sets(data.outcome)) is None else _centre(data, sets)


def correct_batches(new: Samples, batch: Any, training: Standardiser) -> Samples:
    """Move each batch that the user names to the training means of a model's features."""
    if batch is None:
        return new
    batches, names = pd.factorize(one_per_row(batch, "batch", new.n_rows, None))
    if len(small := names[np.bincount(batches) < _ROWS_TO_CORRECT]):
        raise InputError(
            f"A batch needs {_ROWS_TO_CORRECT} samples to be corrected, and {listed(small)} has "
            f"fewer. Predict them without {option('batch')}."
        )
    notify(
        "Each new batch was moved to the training means. This assumes that it has a similar mix "
        "of outcomes: in a batch of cases alone, about half would be called controls."
    )
    return _centre(new, batches, training.centres[np.unique(training.owners, return_index=True)[1]])


def _centre(data: Samples, sets: Indices, centres: Floats | None = None) -> Samples:
    """Give every set the same mean in each numeric column; by default the whole table's.

    The outcome plays no part, so nothing that differs between sets can pass for a signal.
    """
    if sparse.issparse(data.values) and data.n_rows * data.n_features > _MOST_CELLS_MADE_DENSE:
        raise InputError("A sparse table this large cannot be centred within batches or pairs.")
    values = np.empty((data.n_rows, data.n_features), data.columns(slice(0)).dtype, order="F")
    everyone = np.zeros(data.n_rows, dtype=np.intp)

    def fill(part: slice) -> None:
        block = data.columns(part).astype(np.float64)
        within = demean(block, sets)
        # Rounding must not leave a trace in a column that only differs between the sets.
        within[np.abs(within) <= 1e-12 * np.abs(block)] = 0
        centre = means_within(block, everyone)[0] if centres is None else centres[part]
        values[:, part] = np.where(data.is_text[part], block, centre + within)

    data.each_block(fill, data.n_features)
    return replace(data, values=values)
