"""Taking out what batches, or matched sets, add to the features."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.data.checks import one_per_row
from featsift.data.dataset import Dataset, Features
from featsift.data.outcomes import Outcome
from featsift.design.related import join
from featsift.errors import InputError, listed, notify, option
from featsift.runtime.arrays import Floats, Indices, means_within, rows_of_each

Samples = TypeVar("Samples", bound=Features)

_MOST_CELLS_MADE_DENSE = 500_000_000
_ROWS_TO_CORRECT = 5
# A batch's own spread counts beside the usual one as if that had this many rows.
_PRIOR_ROWS = 5
_BATCHES_TO_HOLD_OUT, _LARGEST_SHARE = 3, 0.7
_MATCHED_SHARE = 0.8


def demean(values: Floats, sets: Indices) -> Floats:
    return values - means_within(values, sets)


def matched_sets(outcome: Outcome) -> Indices | None:
    """The subjects, if nearly all give rows of several classes, as tumour and normal tissue do."""
    if outcome.groups is None or not outcome.n_classes:
        return None
    subjects, _ = outcome.strata_within(outcome.subjects)
    is_mixed = np.bincount(subjects) > 1
    return outcome.subjects if is_mixed[outcome.subjects].mean() >= _MATCHED_SHARE else None


def can_hold_out_batches(outcome: Outcome) -> bool:
    """Whether the outcome varies in enough batches, and none holds most of a stratum."""
    if outcome.batches is None:
        return False
    parts = [outcome.take(rows) for rows in rows_of_each(outcome.batches)]
    counts = [np.bincount(part.strata, minlength=len(outcome.counts)) for part in parts]
    is_shared_out = (np.max(counts, axis=0) <= _LARGEST_SHARE * outcome.counts).all()
    return is_shared_out and sum(part.can_be_judged for part in parts) >= _BATCHES_TO_HOLD_OUT


def within_batches(data: Dataset) -> Dataset:
    """The batches aligned. Inner folds hold them out whole if they can, to tune for a new one."""
    if (batches := data.outcome.batches) is None:
        return data
    aligned, links = _align(data, batches, rescales=True), join(data.outcome.subjects, batches)
    if can_hold_out_batches(replace(data.outcome, batches=links)):
        return aligned.with_outcome(replace(data.outcome, links=links))
    return aligned


def within_matched_sets(data: Dataset) -> Dataset:
    """For choosing features only: a model must do without the partner of a new sample."""
    if (sets := matched_sets(data.outcome)) is None:
        return data
    return _align(data, sets, rescales=False).with_outcome(replace(data.outcome, batches=sets))


def number_new_batches(batch: Any, n_rows: int) -> Indices:
    """The batches that the user names for new samples, with a word on what that assumes."""
    batches, names = pd.factorize(one_per_row(batch, "batch", n_rows, None))
    if len(small := names[np.bincount(batches) < _ROWS_TO_CORRECT]):
        raise InputError(
            f"A batch needs {_ROWS_TO_CORRECT} samples to be corrected, and {listed(small)} has "
            f"fewer. Predict them without {option('batch')}."
        )
    notify(
        "Each new batch was given the training means and spreads. This assumes that it has a "
        "similar mix of outcomes: in a batch of cases alone, about half would be called controls."
    )
    return batches


def correct_batch(new: Samples, centres: Floats, spreads: Floats) -> Samples:
    """One batch, with the training means and spreads. A spread of NaN is left as it is."""
    return _align(new, np.zeros(new.n_rows, np.intp), rescales=True, usual=(centres, spreads))


def _align(
    data: Samples, sets: Indices, *, rescales: bool, usual: tuple[Floats, Floats] | None = None
) -> Samples:
    """Give every set the `usual` mean and spread in each numeric column; by default the table's.

    The outcome plays no part, so nothing that differs between sets can pass for a signal.
    """
    if sparse.issparse(data.values) and data.n_rows * data.n_features > _MOST_CELLS_MADE_DENSE:
        raise InputError("A sparse table this large cannot be centred within batches or pairs.")
    values = np.empty((data.n_rows, data.n_features), data.columns(slice(0)).dtype, order="F")
    everyone, sizes = np.zeros(data.n_rows, dtype=np.intp), np.bincount(sets)[sets, None]

    def fill(part: slice) -> None:
        block = data.columns(part).astype(np.float64)
        within = demean(block, sets)
        # Rounding must not leave a trace in a column that only differs between the sets.
        within[np.abs(within) <= 1e-12 * np.abs(block)] = 0
        centre, variance = (means_within(one, everyone)[0] for one in (block, np.square(within)))
        if usual is not None:
            centre, variance = usual[0][part], np.square(usual[1][part])
        if rescales:
            own = sizes * means_within(np.square(within), sets) + _PRIOR_ROWS * variance
            ratios = variance * (sizes + _PRIOR_ROWS) / np.maximum(own, 1e-300)
            within *= np.sqrt(np.nan_to_num(ratios, nan=1))
        values[:, part] = np.where(data.is_text[part], block, centre + within)

    data.each_block(fill, data.n_features)
    return replace(data, values=values)
