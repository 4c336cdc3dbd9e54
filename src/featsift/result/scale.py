"""Noticing new samples that lie far from the training samples: singly, or as a cohort."""

import msgspec
import numpy as np
import pandas as pd

from featsift.data.dataset import Dataset, Features
from featsift.errors import InputError, option
from featsift.runtime.arrays import Indices
from featsift.runtime.records import Record

# A cohort of one class, or from another laboratory, stays well inside these factors.
_FACTOR = 8
_FACTOR_FOR_ONE_FEATURE = 25
_ROWS_FOR_A_SPREAD = 5
_FACTOR_IF_SKEWED, _MOST_FLAGS = 10, 3
# Standard deviations, beyond any class and beyond chance, that make a shift.
_SHIFT = 0.2
_N_CONTROLS = 30


class Scale(Record):
    """A feature in training. The figures after `std` are those of the outcome's groups.

    Attributes
    ----------
    least_std : float
        In the class where it is least, since a cohort may hold that class alone.
    medians : (float, float) or None
        The lowest and the highest of a class, or of a third of any other outcome.
    spread : float or None
        The standard deviation that the quartiles imply.
    """

    min: float
    median: float
    max: float
    std: float
    least_std: float
    medians: tuple[float, float] | None = None
    spread: float | None = None


def describe_scales(data: Dataset) -> dict[str, Scale]:
    numeric, outcome = np.flatnonzero(~data.is_text), data.outcome
    if not len(numeric):
        return {}
    frame = pd.DataFrame(data.columns(numeric), columns=data.names[numeric], dtype=np.float64)
    thirds = np.ceil(3 * pd.Series(outcome.target).rank(pct=True).to_numpy())
    medians = frame.groupby(outcome.strata if outcome.n_classes else thirds).median()
    narrowest = frame.groupby(outcome.strata).std().min()
    figures = frame.min(), frame.median(), frame.max(), frame.std(), narrowest
    summary = pd.concat([*figures, medians.min(), medians.max(), _spread(frame)], axis=1).fillna(0)
    return {
        name: Scale(low, median, high, std, least, (lowest, highest), spread)
        for name, low, median, high, std, least, lowest, highest, spread in summary.itertuples()
    }


def describe_controls(data: Dataset, chosen: Indices) -> dict[str, Scale]:
    """A few other features. They tell a shifted cohort from one that simply has more cases."""
    others = np.setdiff1d(data.usable, chosen, assume_unique=True)
    return describe_scales(data.take_columns(others[:: len(others) // _N_CONTROLS + 1]))


def _spread(frame: pd.DataFrame) -> pd.Series:
    return (frame.quantile(0.75) - frame.quantile(0.25)) / 1.35


def _align(cohort: Features, scales: dict[str, Scale]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The training figures of the features that the cohort has, and its values of them."""
    names = [name for name in cohort.names if name in scales]
    rows = [msgspec.structs.astuple(scales[name]) for name in names]
    known = pd.DataFrame(rows, names, Scale.__struct_fields__)
    known["spread"] = known["spread"].astype(float).fillna(known["std"])
    values = pd.DataFrame(cohort.columns(slice(None)), columns=cohort.names, dtype=np.float64)
    return known, values[names]


def flag_samples(cohort: Features, scales: dict[str, Scale]) -> list[str]:
    """For each sample, its values that lie far outside the training range, or else nothing."""
    known, new = _align(cohort, scales)
    low, median, high = known["min"], known["median"], known["max"]
    # Amounts with a long upper tail go on to several times the highest seen.
    is_skewed = (low >= 0) & (high - median > 3 * (median - low))
    ceiling = (2 * high - low).mask(is_skewed, _FACTOR_IF_SKEWED * high)
    rows, columns = np.nonzero((new < 2 * low - high) | (new > ceiling))
    flags: list[list[str]] = [[] for _ in range(len(new))]
    for row, name in zip(rows, new.columns[columns], strict=True):
        span = f"{low[name]:.4g} to {high[name]:.4g}"
        flags[row].append(f"{name} is {new.at[row, name]:.4g}, and was {span} in training")
    return [" | ".join(own[:_MOST_FLAGS]) for own in flags]


def describe_shift(cohort: Features, scales: dict[str, Scale], n_trained: int) -> str | None:
    """Say so if a third of the features lie where no mix of the outcomes would put them."""
    known, new = _align(cohort, scales)
    if len(new) < _ROWS_FOR_A_SPREAD or known.empty:
        return None
    lowest, highest = np.array(
        [
            row.medians or (row.median - row.std / 2, row.median + row.std / 2)
            for row in known.itertuples()
        ]
    ).T
    median, spread = new.median(), known["spread"].mask(known["spread"] == 0, known["std"])
    beyond = np.maximum(lowest - median, median - highest) / spread.where(spread > 0)
    is_shifted = beyond > _SHIFT + 2.5 * np.sqrt(1 / new.count().clip(lower=1) + 2 / n_trained)
    if is_shifted.mean() < 1 / 3:
        return None
    name = beyond.idxmax()
    return (
        f"The cohort has shifted from the training samples in {is_shifted.sum()} of {len(known)} "
        f"features checked. The median of {name!r} was {known.at[name, 'median']:.4g}, and is "
        f"{median[name]:.4g}. The predictions may lean one way. If this is a batch effect and the "
        f"mix of outcomes is as in training, pass {option('one_batch', True)}."
    )


def check_scale(cohort: Features, scales: dict[str, Scale]) -> None:
    """Refuse a cohort in which half of the features, or one by far, are on another scale."""
    known, new = _align(cohort, scales)
    if known.empty:
        return
    median, spread = new.median(), new.std().where(new.count() >= _ROWS_FOR_A_SPREAD)
    distance = (median - known["median"]).abs() / known["std"].where(known["std"] > 0)
    is_outside = (median < known["min"]) | (median > known["max"])
    # Logarithms lie close to raw values in standard deviations, but far below in proportion.
    is_low = (median < known["min"] / 4) & (known["min"] > 0) & (known["max"] > 100)
    is_narrow = (spread > 0) & (spread * _FACTOR < known[["least_std", "spread"]].min(axis=1))
    is_wide = (_spread(new) > known["std"] * _FACTOR) & spread.notna() & (known["std"] > 0)
    is_apart = spread.notna() & ((new.max() < known["min"]) | (new.min() > known["max"]))
    is_off = is_apart | (is_outside & (distance > _FACTOR)) | is_low | is_narrow | is_wide
    is_far_off = is_outside & (distance > _FACTOR_FOR_ONE_FEATURE)
    if is_off.mean() >= 0.5 or is_far_off.any():
        name = (is_far_off if is_far_off.any() else is_off).idxmax()
        raise InputError(
            f"The new data is on another scale in {is_off.sum()} of {len(known)} features. "
            f"{name!r} ran from {known.at[name, 'min']:.4g} to {known.at[name, 'max']:.4g} in "
            f"training, and runs from {new[name].min():.4g} to {new[name].max():.4g} here. Is one "
            "logged or standardised, and the other not? Prepare both alike, or pass "
            f"{option('ignore_scale', True)}."
        )
