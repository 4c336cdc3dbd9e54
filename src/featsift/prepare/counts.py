"""Raw read counts: recognise them, and scale them by each sample's total."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from featsift.data.dataset import Features
from featsift.errors import InputError, listed, option
from featsift.prepare.step import Samples, Step
from featsift.runtime.arrays import Array, Indices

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
        f"depth: {option('log_cpm', True)} turns them into log2 counts per million."
    ]


class LogCpm(Step, tag="log-cpm"):
    """`shares` gives each counted gene's share of the reads, so that a few may be absent later."""

    shares: dict[str, float]

    description = "counts were turned into log2(1 + counts per million)"

    @classmethod
    def fit(cls, data: Features, covariates: Indices) -> "LogCpm":
        """Count every numeric column but the `covariates`."""
        is_gene = ~data.is_text
        is_gene[covariates] = is_gene[data.ids] = False
        reads = _totals(data.whole.T)[is_gene]
        shares = (reads / (reads.sum() or 1)).round(9)
        return cls(shares=dict(zip(data.names[is_gene], shares.tolist(), strict=True)))

    def other_inputs(self) -> list[str]:
        return list(self.shares)

    def apply(self, data: Samples) -> Samples:
        is_sparse = sparse.issparse(data.values)
        values: Any = data.values.tocsr(copy=True) if is_sparse else np.array(data.whole)
        self.overwrite(values, data.names, range(1, data.n_rows + 1))
        return replace(data, values=values.tocsc() if is_sparse else values)

    def overwrite(self, values: Any, names: Array, samples: Sequence[Any]) -> None:
        """Apply the step in place, to an array or a CSR matrix."""
        is_gene, stored = pd.Index(names).isin(list(self.shares)), _stored(values)
        present = sum(self.shares[name] for name in names[is_gene])
        absent = 1 - present / total if (total := sum(self.shares.values())) else 0
        if absent > _MOST_READS_ABSENT:
            raise InputError(
                f"The model works on counts per million, and the new data lacks genes that held "
                f"{absent:.0%} of its reads. Pass the raw counts of all genes, or "
                f"{option('as_is', True)} if the values are log2 counts per million already."
            )
        others = ~is_gene[values.indices] if sparse.issparse(values) else (slice(None), ~is_gene)
        untouched, stored[others] = stored[others], 0
        low, high = _range(values)
        if low < 0 or (high < _MIN_LARGEST_COUNT and np.nanmax(_stored(values[:1]) % 1, initial=0)):
            raise InputError(
                "Counts per million need raw counts, but the values are negative or look logged: "
                f"they run from {low:.3g} to {high:.3g}. Select without {option('log_cpm', True)}, "
                f"or predict with {option('as_is', True)} if they are log CPM."
            )
        totals = _totals(values) / (1 - absent)
        if empty := [samples[row] for row in np.flatnonzero(totals == 0).tolist()]:
            raise InputError(f"Log CPM needs counts, but these samples have none: {listed(empty)}.")
        scale = 1e6 / totals
        is_sparse = sparse.issparse(values)
        stored *= scale.repeat(np.diff(values.indptr)) if is_sparse else scale[:, None]
        np.log1p(stored, out=stored)
        stored /= np.log(2)
        stored[others] = untouched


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
