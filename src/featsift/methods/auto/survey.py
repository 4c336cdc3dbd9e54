"""From a data set to the routes' table, in passes over blocks of columns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from featsift.data.dataset import BLOCK_CELLS, Dataset
from featsift.data.ranks import mean_ranks
from featsift.data.standardise import Standardiser, output_starts
from featsift.methods.auto.table import (
    BATCH_ROWS,
    Table,
    as_responses,
    balancing_weights,
    unit_spread,
)
from featsift.runtime.arrays import Array, Floats, Indices
from featsift.runtime.threads import thread_map

# Past either limit, each set of training rows first keeps the columns that do best on their own.
MAX_FEATURES = 20_000
MAX_CELLS = 10_000_000
# Standardised values are bent to stay within this bound, so that outliers cannot carry a column.
_CLASS_BOUND, _REGRESSION_BOUND = 2.5, 4.0
# For classes, values are first moved this far towards their ranks, which evens out skew.
_RANK_SHARE = 0.3
_N_PROBES = 4
_COPY_TOLERANCE = 1e-4
_LEADING_SHARE = 0.15
_TRUST_POWER = 0.35


@dataclass(frozen=True)
class _Survey:
    """For each column: a fingerprint, whether the target determines it, and its worth alone."""

    prints: Floats
    separates: Array
    relevance: Floats


def prepare_table(
    data: Dataset, kept: Indices, candidates: Indices, trainings: list[Indices], most: int
) -> tuple[Table, list[Indices]]:
    """The table, and for each set of training rows the features that its search may use.

    Copies of a column count once. A column that the target determines exactly becomes fixed.
    `most` is the size of the largest panel wanted.
    """
    # Numbering classes by first appearance keeps their names out of the result.
    target = data.outcome.choose(
        classification=pd.factorize(data.outcome.values)[0], regression=data.outcome.target
    )
    n_classes = int(target.max()) + 1 if data.outcome.n_classes else 0
    columns = np.concatenate([kept, candidates])
    limit = max(min(MAX_FEATURES, MAX_CELLS // data.n_rows), most)
    screened = trainings if len(candidates) > limit else []
    survey = _survey(data, columns, target, n_classes, screened)

    others = _distinct(survey.prints)
    others = others[others >= len(kept)]
    separator = others[survey.separates[others]][:1]
    fixed = np.concatenate([np.argsort(survey.prints[: len(kept), 0], kind="stable"), separator])
    others = others[~np.isin(others, separator)]
    allowed = np.full((len(trainings), len(others)), not screened)
    if screened:
        best = np.argpartition(-survey.relevance[others].T, min(limit, len(others)) - 1)[:, :limit]
        np.put_along_axis(allowed, best, True, axis=1)
    used = allowed.any(axis=0)
    columns = columns[np.concatenate([fixed, others[used]])]

    values, starts = _bounded_values(data, columns)
    trust = _trust(values)
    table = Table(
        values, starts, trust, columns, len(fixed), target, n_classes, data.outcome.subjects
    )
    always = np.ones(len(fixed), dtype=bool)
    return table, [np.flatnonzero(np.concatenate([always, mask[used]])) for mask in allowed]


def _probes(n_rows: int) -> Floats:
    """Fixed directions. Columns that agree along all of them are the same column."""
    return np.random.default_rng(0).standard_normal((n_rows, _N_PROBES)) / np.sqrt(n_rows)


def _bound(values: Floats, data: Dataset) -> Floats:
    bound = data.outcome.choose(classification=_CLASS_BOUND, regression=_REGRESSION_BOUND)
    return np.tanh(values.astype(np.float32, copy=False) / bound) * bound


def _towards_ranks(values: Floats) -> Floats:
    """A blend of each row and its ranks, with the row's own spread."""
    values = np.ascontiguousarray(values, dtype=np.float32)
    blend = (1 - _RANK_SHARE) * unit_spread(values) + _RANK_SHARE * unit_spread(mean_ranks(values))
    return unit_spread(blend) * values.std(axis=1, keepdims=True)


def _standardised(data: Dataset, columns: Indices) -> tuple[Floats, Indices]:
    """One row for each output of the columns, and how many outputs each column has."""
    scaler = Standardiser.fit(data, columns)
    return scaler.transform(data, np.float64).T, np.bincount(scaler.owners)


def _survey(
    data: Dataset, columns: Indices, target: Array, n_classes: int, trainings: list[Indices]
) -> _Survey:
    probes, responses = _probes(data.n_rows), as_responses(target, n_classes)
    span = (responses > 0) if n_classes else target[:, None]
    basis = span / np.maximum(np.linalg.norm(span, axis=0), 1e-12)
    contrasts = np.zeros((data.n_rows, len(trainings), responses.shape[1]), dtype=np.float32)
    for place, rows in enumerate(trainings):
        weights = balancing_weights(target[rows], n_classes)
        centred = responses[rows] - weights @ responses[rows] / len(rows)
        contrasts[rows, place] = weights[:, None] * centred

    def association(values: Floats) -> Floats:
        sums = values @ contrasts.reshape(data.n_rows, -1)
        return np.square(sums).reshape(len(values), len(trainings), -1).sum(axis=2)

    def measure(part: Indices) -> Floats:
        values, widths = _standardised(data, part)
        explained = np.square(values @ basis).sum(axis=1) / data.n_rows
        figures = [np.abs(values @ probes), explained[:, None]]
        if trainings:
            # The squares reveal columns whose spread, rather than mean, follows the target.
            bounded = _bound(values, data)
            figures.append(association(bounded) + association(np.square(bounded)) / 2)
        return np.add.reduceat(np.hstack(figures), np.cumsum(widths) - widths)

    figures = np.vstack(thread_map(measure, data.split(columns), stage="Reading columns"))
    return _Survey(
        figures[:, :_N_PROBES], figures[:, _N_PROBES] > 1 - 1e-9, figures[:, _N_PROBES + 1 :]
    )


def _distinct(prints: Floats) -> Indices:
    """The first column of each set of copies, in the order of their fingerprints."""
    order = np.argsort(prints[:, 0], kind="stable")
    steps = np.abs(np.diff(prints[order], axis=0, prepend=-1)).max(axis=1)
    return np.minimum.reduceat(order, np.flatnonzero(steps > _COPY_TOLERANCE))


def _bounded_values(data: Dataset, columns: Indices) -> tuple[Floats, Indices]:
    probe = _probes(data.n_rows)[:, 0]

    starts = output_starts(data, columns)
    bounded = np.empty((starts[-1], data.n_rows), dtype=np.float32)

    def prepare(part: slice) -> None:
        values = _standardised(data, columns[part])[0]
        # A column and its negative become the same.
        values *= np.where(values @ probe < 0, -1, 1)[:, None]
        values = _towards_ranks(values) if data.outcome.n_classes else values
        bounded[starts[part.start] :][: len(values)] = _bound(values, data)

    data.each_block(prepare, len(columns))
    return bounded, starts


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
