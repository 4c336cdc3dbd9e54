"""New samples, laid out as a panel's training data was."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.data.checks import refuse_infinity
from featsift.data.dataset import Dataset
from featsift.data.features import as_text, encode_features, listed
from featsift.errors import InputError, notify
from featsift.runtime.arrays import NO_INDICES, Array


def match_cohort(
    X: Any, names: Sequence[str] | Array | None, panel: Array, levels: dict[int, Array]
) -> Dataset:
    """The `panel` columns of X, found by name, with text numbered by the training `levels`.

    `names` are X's column names; a DataFrame's own by default. The result has no real target.
    """
    index = pd.Index([str(name) for name in (X.columns if names is None else names)], dtype=object)
    if np.ndim(X) != 2 or np.shape(X)[1] != len(index):
        raise InputError(
            f"X has shape {np.shape(X)}. Pass all {len(index)} columns that the panel was chosen "
            "from, or a DataFrame that has the panel's columns."
        )
    if len(missing := panel[~pd.Index(panel).isin(index)]):
        raise InputError(
            f"The new data lacks {len(missing)} of the panel's {len(panel)} features: "
            f"{listed(missing, 30)}. Check that it uses the same names, and pass any sample "
            "sheet that holds some of them."
        )
    places = np.flatnonzero(index.isin(panel))
    if sparse.issparse(X):
        frame = pd.DataFrame(sparse.csc_array(X)[:, places].toarray())
    else:
        frame = X.iloc[:, places] if isinstance(X, pd.DataFrame) else np.asarray(X)[:, places]
    frame = pd.DataFrame(frame).set_axis(index[places], axis=1)
    for name in panel[list(levels)]:
        frame[name] = frame[name].astype("category")
    values, _, found = encode_features(frame)
    order = pd.Index(frame.columns).get_indexer(panel)
    values = np.array(values[:, order], dtype=np.float64)
    for place, name in enumerate(panel):
        if place in levels:
            values[:, place] = _level_numbers(frame[name], levels[place])
        elif order[place] in found:
            raise InputError(
                f"Feature {name!r} held numbers in training, but the new data has "
                f"{listed(found[order[place]])}."
            )
    cohort = Dataset(values, np.zeros(len(values)), None, panel, levels, None, NO_INDICES)
    refuse_infinity(cohort, frame.index)
    if (empty := np.isnan(values).all(axis=0)).all() or (empty.any() and len(values) >= 10):
        raise InputError(f"The new data has no values for {listed(panel[empty], 30)}.")
    if n_gaps := int(np.isnan(values).sum()):
        notify(f"{n_gaps} missing value(s) in the panel were filled with the training mean.")
    return cohort


def _level_numbers(column: pd.Series, levels: Array) -> Array:
    # A file whose cells here happen to be all numbers reads "1" as 1.0.
    text = as_text(column)
    codes = pd.Index(levels).get_indexer(text)
    whole = text.map(lambda word: word.removesuffix(".0"), na_action="ignore")
    codes = np.where(codes < 0, pd.Index(levels).get_indexer(whole), codes)
    if (is_new := (codes < 0) & text.notna().to_numpy()).any():
        raise InputError(
            f"Feature {column.name!r} has levels that the model never saw: "
            f"{listed(text[is_new].unique())}. It knows {listed(levels, 10)}. "
            "Rename them, or leave those cells empty."
        )
    return np.where(codes < 0, np.nan, codes)
