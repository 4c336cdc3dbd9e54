"""Noticing a cohort that was measured on another scale than the training samples."""

import msgspec
import numpy as np
import pandas as pd

from featsift.data.dataset import Dataset, Features
from featsift.errors import InputError, option
from featsift.runtime.records import Record

# A cohort of one class, or from another laboratory, stays well inside these factors.
_FACTOR = 8
_FACTOR_FOR_ONE_FEATURE = 25
_ROWS_FOR_A_SPREAD = 5


class Scale(Record):
    """`least_std` is the spread in the class where it is least."""

    min: float
    median: float
    max: float
    std: float
    least_std: float


def describe_scales(panel: Dataset) -> dict[str, Scale]:
    """What `check_scale` needs to know of each numeric feature."""
    numeric = np.flatnonzero(~panel.is_text)
    if not len(numeric):
        return {}
    frame = pd.DataFrame(panel.columns(numeric), columns=panel.names[numeric], dtype=np.float64)
    # A cohort may hold one class alone, and so vary no more than that class does.
    narrowest = frame.groupby(panel.outcome.strata).std().min()
    figures = {"min": frame.min(), "median": frame.median(), "max": frame.max(), "std": frame.std()}
    summary = pd.DataFrame(figures | {"least_std": narrowest})
    return {name: Scale(**row) for name, row in summary.fillna(0).to_dict("index").items()}


def check_scale(cohort: Features, scales: dict[str, Scale]) -> None:
    """Refuse a cohort in which half of the features, or one by far, are on another scale."""
    if not scales:
        return
    known = pd.DataFrame(map(msgspec.structs.asdict, scales.values()), index=list(scales))
    new = pd.DataFrame(cohort.columns(slice(None)), columns=cohort.names)[known.index]
    median, spread = new.median(), new.std().where(new.count() >= _ROWS_FOR_A_SPREAD)
    distance = (median - known["median"]).abs() / known["std"].where(known["std"] > 0)
    is_outside = (median < known["min"]) | (median > known["max"])
    # Logarithms lie close to raw values in standard deviations, but far below in proportion.
    is_low = (median < known["min"] / 4) & (known["min"] > 0) & (known["max"] > 100)
    is_narrow = (spread > 0) & (spread * _FACTOR < known["least_std"])
    is_wide = (spread > known["std"] * _FACTOR) & (known["std"] > 0)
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
