"""Raw read counts: recognise them, and scale them by each sample's total."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from featsift.data.features import listed
from featsift.errors import InputError

_MIN_GENES = 50
_MIN_LARGEST_COUNT = 30  # Below it, whole numbers are more likely genotypes or scores.
_UNEVEN_TOTALS = 1.2
_MOST_READS_ABSENT = 0.05


def note_raw_counts(values: Any) -> list[str]:
    """Say so if `values` are counts whose totals differ by sample."""
    if values.shape[1] < _MIN_GENES:
        return []
    first = _stored(values[:1])
    first = first[np.isfinite(first) & (first != 0)]
    # Estimated counts are only mostly whole.
    if not len(first) or (first % 1 == 0).mean() < 0.5:
        return []
    low, high = _range(values)
    totals = _totals(values)
    if low < 0 or high < _MIN_LARGEST_COUNT or totals.max() < _UNEVEN_TOTALS * totals.min():
        return []
    return [
        f"The values look like raw counts, with totals from {totals.min():,.0f} to "
        f"{totals.max():,.0f} per sample. If they are, a panel may only reflect sequencing "
        "depth: --log-cpm turns them into log2 counts per million."
    ]


def to_log_cpm(
    values: Any, genes: pd.Series, sample_ids: list[str], expected: Mapping[str, float] | None
) -> dict[str, float]:
    """Replace counts in `values`, an array or a CSR matrix, by log2(1 + counts per million).

    `genes` says by name whether each column holds counts. Returns each gene's share of all reads.
    Given those of a model's training data as `expected`, the totals cover the same genes.
    """
    absent = 0.0
    if expected is not None:
        genes = genes & genes.index.isin(list(expected))
        absent = 1 - sum(expected[name] for name in genes.index[genes]) / sum(expected.values())
        if absent > _MOST_READS_ABSENT:
            raise InputError(
                f"The model works on counts per million, and the new data lacks genes that held "
                f"{absent:.0%} of its reads. Pass the raw counts of all genes, or --as-is if the "
                "values are log2 counts per million already."
            )
    is_gene, stored = genes.to_numpy(), _stored(values)
    others = ~is_gene[values.indices] if sparse.issparse(values) else (slice(None), ~is_gene)
    untouched, stored[others] = stored[others], 0
    low, high = _range(values)
    if low < 0 or (high < _MIN_LARGEST_COUNT and np.nanmax(_stored(values[:1]) % 1, initial=0)):
        advice = (
            "Leave out --log-cpm." if expected is None else "If they are log CPM, pass --as-is."
        )
        raise InputError(
            f"Counts per million need raw counts, but the values are negative or look logged: they "
            f"run from {low:.3g} to {high:.3g}. {advice}"
        )
    totals = _totals(values) / (1 - absent)
    if empty := [sample_ids[row] for row in np.flatnonzero(totals == 0)]:
        raise InputError(f"--log-cpm needs counts, but these samples have none: {listed(empty)}.")
    shares = _totals(values.T.tocsr() if sparse.issparse(values) else values.T) / totals.sum()
    scale = 1e6 / totals
    stored *= scale.repeat(np.diff(values.indptr)) if sparse.issparse(values) else scale[:, None]
    np.log1p(stored, out=stored)
    stored /= np.log(2)
    stored[others] = untouched
    return dict(zip(genes.index[is_gene], shares[is_gene].round(9).tolist(), strict=True))


def _range(values: Any) -> tuple[float, float]:
    stored = _stored(values)
    return np.fmin.reduce(stored, None, initial=0), np.fmax.reduce(stored, None, initial=0)


def _totals(values: Any) -> NDArray[np.float64]:
    totals = np.asarray(values.sum(axis=1, dtype=float)).ravel()
    # Row by row, because `nansum` of the whole matrix would copy it.
    for row in np.flatnonzero(np.isnan(totals)):
        totals[row] = np.nansum(_stored(values[row : row + 1]), dtype=float)
    return totals


def _stored(values: Any) -> NDArray[np.floating]:
    return values.data if sparse.issparse(values) else values
