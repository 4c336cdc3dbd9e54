"""ReliefF and RReliefF.

Both are a weighted sum of each feature's differences over pairs of neighbouring rows. Only the
pairs and their weights differ.
"""

from typing import Any

import numpy as np

from featsift.data.checks import check_dataset
from featsift.data.dataset import Dataset, Task
from featsift.data.folds import limit_rows
from featsift.runtime.arrays import Array, Floats, Indices
from featsift.runtime.lanes import LANES
from featsift.runtime.options import check_count
from featsift.runtime.progress import report
from featsift.runtime.threads import thread_map, thread_slices
from featsift.scores import relief_kernels as kernels
from featsift.scores.base import score_blocks, score_for
from featsift.scores.relief_kernels import ONE, RUN

MAX_ROWS = 50_000
# Each row has neighbours in every class, so many classes allow fewer rows.
_MAX_ROWS_TIMES_CLASSES = 1_000_000
# Distances are held for a panel of rows at a time: 134 MB, which is all of them up to 4,096 rows.
_PANEL_CELLS = 4096**2
# A block this narrow stays in cache while the pairs jump between its rows.
_WIDTH = 512


@score_for("classification", "regression", "survival")
def relieff(X: Any, y: Any = None, *, task: Task = "auto", n_neighbors: int = 10) -> Floats:
    """How much more each column differs between neighbours whose targets differ, from -1 to 1.

    This is ReliefF for classes and RReliefF for a regression, as in Weka. It sees features that
    matter only together. Every row is used, up to 50,000; the cost is rows² x columns.
    """
    check_count("n_neighbors", n_neighbors)
    data = check_dataset(X, y, task=task).for_search()
    most = min(MAX_ROWS, _MAX_ROWS_TIMES_CLASSES // max(data.outcome.n_classes, 1))
    data = limit_rows(data, most, np.random.default_rng(0), "ReliefF compares all pairs")
    nearest = _nearest(data, min(int(n_neighbors), data.n_rows - 1))
    weights = data.outcome.choose(classification=_class_weights, regression=_outcome_weights)(
        data, nearest
    )
    nearest = nearest.reshape(*weights.shape, -1)
    row_weights = kernels.weigh_rows(nearest, weights)

    def score(columns: Indices) -> Floats:
        totals, is_text = np.empty(len(columns)), data.is_text[columns]
        values, missing = _scaled(data, columns[~is_text])
        totals[~is_text] = kernels.weigh_differences(values, nearest, weights)
        if missing.any():
            totals[~is_text] += row_weights @ missing * (ONE / 2)
        if is_text.any():
            codes, if_missing = _levels(data, columns[is_text])
            totals[is_text] = kernels.weigh_mismatches(codes, if_missing, nearest, weights)
        return totals / ONE

    return score_blocks(data, score, _WIDTH)


def _class_weights(data: Dataset, nearest: Array) -> Floats:
    """The weight of a row's neighbours in each class: against a feature in its own, else for it."""
    shares = data.outcome.counts / data.n_rows
    is_other = data.outcome.values[:, None] != np.arange(data.outcome.n_classes)
    weights = np.full(is_other.shape, -1.0)
    np.divide(shares, 1 - shares[data.outcome.values, None], out=weights, where=is_other)
    return weights / (np.maximum(np.count_nonzero(nearest >= 0, axis=2), 1) * data.n_rows)


def _outcome_weights(data: Dataset, nearest: Array) -> Floats:
    """The weight of each of a row's neighbours, by how far their outcomes are apart."""
    others, is_found = nearest[:, 0], nearest[:, 0] >= 0
    apart = np.abs(data.outcome.values[:, None] - data.outcome.values[others]) / (
        np.ptp(data.outcome.values) or 1
    )
    return apart / (apart[is_found].sum() or 1) - (1 - apart) / ((1 - apart)[is_found].sum() or 1)


def _scaled(data: Dataset, columns: Indices) -> tuple[Array, Array]:
    """Numeric columns from 0 to ONE, and where they are missing.

    A missing value differs from z by max(z, 1 - z), and from another by 1. That is the same as
    lying at one half, and adding one half to each of its differences.
    """
    low, high = (ends[columns].astype(np.float64) for ends in data.ranges)
    block = np.ascontiguousarray(data.columns(columns))
    return kernels.to_fixed_point(block, low, ONE / (high - low)), np.isnan(block)


def _tiles(data: Dataset, columns: Indices) -> tuple[Array, Array]:
    """Numeric columns as `add_maxima` takes them, and what each row adds to its distances."""
    values, missing = _scaled(data, columns)
    offsets = np.zeros(data.n_rows, dtype=np.int64)
    if missing.any():
        offsets += np.count_nonzero(missing, axis=1) * (ONE // 2)
    return kernels.to_tiles(values, offsets), offsets


def _levels(data: Dataset, columns: Indices) -> tuple[Array, Array]:
    """Text columns' level numbers, and for each the difference that a missing value makes."""
    codes = np.nan_to_num(data.columns(columns), nan=-1).astype(np.int32, order="C")
    n_levels = np.array([np.count_nonzero(np.unique(column) >= 0) for column in codes.T])
    return codes, ONE - ONE // n_levels


def _nearest(data: Dataset, k: int) -> Array:
    """Each row's nearest rows of each class, or of all in a regression; -1 where they run out."""
    classes = data.outcome.strata
    nearest = np.full((data.n_rows, max(data.outcome.n_classes, 1), k), -1, dtype=np.int32)
    n_padded = -(-data.n_rows // LANES) * LANES
    height = min(_PANEL_CELLS // n_padded // LANES * LANES, n_padded)
    sums = np.empty((height, n_padded), dtype=np.int64)
    for start in range(0, data.n_rows, height):
        _search_panel(data, (start, min(start + height, data.n_rows)), classes, sums, nearest)
    return nearest


def _search_panel(
    data: Dataset, panel: tuple[int, int], classes: Indices, sums: Array, nearest: Array
) -> None:
    start, n_rows = panel[0], panel[1] - panel[0]
    # What each row adds to all of its distances.
    offsets = np.zeros(data.n_rows, dtype=np.int64)
    sums.fill(0)

    def add_numbers(columns: Indices) -> None:
        starts = range(0, len(columns), _WIDTH)
        blocks = thread_map(lambda first: _tiles(data, columns[first : first + _WIDTH]), starts)
        offsets[:] += sum(own_offsets for _, own_offsets in blocks)

        def add(part: slice) -> None:
            for tiles, _ in blocks:
                kernels.add_maxima(tiles, panel, part.start, part.stop, sums)

        thread_slices(add, -(-n_rows // LANES), step=2)

    def add_text(columns: Indices) -> None:
        levels = _levels(data, columns)
        thread_slices(
            lambda part: kernels.add_mismatches(*levels, start + part.start, sums[part]),
            n_rows,
            step=2 * LANES,
        )

    def find(part: slice) -> None:
        rows = (start + part.start, start + part.stop)
        kernels.find_nearest(sums, offsets, panel, rows, classes, data.outcome.subjects, nearest)

    width, total = max(4 * data.block_size, RUN), len(data.usable)
    for first in range(0, total, width):
        report("Finding neighbours", start * total + n_rows * first, data.n_rows * total)
        columns = data.usable[first : first + width]
        is_text = data.is_text[columns]
        if is_text.any():
            add_text(columns[is_text])
        if not is_text.all():
            add_numbers(columns[~is_text])
    thread_slices(find, n_rows, step=16 * LANES)
