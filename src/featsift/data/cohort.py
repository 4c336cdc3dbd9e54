"""New samples, laid out as a panel's training data was."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.data.checks import refuse_infinity
from featsift.data.dataset import Features
from featsift.data.features import as_text, encode_features
from featsift.data.matching import find_names, nearest
from featsift.errors import InputError, listed, notify, option
from featsift.runtime.arrays import NO_INDICES, Array, as_dense


def match_cohort(
    X: Any,
    names: Sequence[str] | Array | None,
    needed: Sequence[str] | Array,
    levels: Mapping[str, Sequence[str]],
    others: Sequence[str] = (),
) -> Features:
    """The `needed` columns of X and then any of the `others`, with text numbered by its `levels`.

    `names` are X's column names; a DataFrame's own by default.
    """
    index = pd.Index([str(name) for name in (X.columns if names is None else names)], dtype=object)
    if np.ndim(X) != 2 or np.shape(X)[1] != len(index):
        raise InputError(
            f"X has shape {np.shape(X)}. Pass all {len(index)} columns that the panel was chosen "
            "from, or a DataFrame that has the panel's columns."
        )
    found = find_names([*needed, *others], index.tolist())
    if absent := [name for name in needed if name not in found]:
        spare = index[~index.isin(needed)].tolist()
        close = [f"{near[0]} for {name}" for name in absent[:3] if (near := nearest(name, spare))]
        raise InputError(
            f"The new data lacks {len(absent)} of the panel's {len(needed)} features: "
            f"{listed(absent, 30)}. "
            + f"Its nearest names are {listed(close)}. "
            * bool(close)
            + "Check that it uses the same names, and pass any sample sheet that holds some of "
            "them. If it leaves out features that were never detected, a result predicts with "
            f"{option('absent_as_zero', True)}."
        )
    wanted = pd.Index([n for n in dict.fromkeys([*needed, *others]) if n in found], dtype=object)
    places = np.array([found[name] for name in wanted], dtype=np.intp)
    if len(twice := index[index.duplicated() & index.isin(index[places])]):
        raise InputError(f"Several columns share a name: {listed(twice)}. Rename them.")
    if respelled := [f"{a} for {b}" for a, b in zip(index[places], wanted, strict=True) if a != b]:
        notify(f"Some names are spelled otherwise than in training: {listed(respelled)}.")
    if not len(places):
        return Features(np.empty((np.shape(X)[0], 0)), wanted.to_numpy(), {}, NO_INDICES)
    if sparse.issparse(X):
        part = sparse.csc_array(X)[:, places]
    else:
        part = X.iloc[:, places] if isinstance(X, pd.DataFrame) else np.asarray(X)[:, places]
    texts = {place: name for place, name in enumerate(wanted) if name in levels}
    if texts:
        part = pd.DataFrame(as_dense(part), copy=True)
        for place, name in texts.items():
            part.isetitem(place, _level_numbers(part.iloc[:, place].rename(name), levels[name]))
    values, names, unexpected = encode_features(part, wanted)
    for place, words in unexpected.items():
        raise InputError(
            f"Feature {names[place]!r} held numbers in training, but the new data has "
            f"{listed(words)}."
        )
    known = {place: np.array(levels[name], dtype=object) for place, name in texts.items()}
    cohort = Features(values, names, known, NO_INDICES)
    refuse_infinity(cohort, getattr(part, "index", None))
    return cohort


def add_zeros(X: Any, names: list[str], wanted: Sequence[str]) -> tuple[Any, list[str]]:
    """X and its names, with a column of zeros for each wanted feature that it lacks."""
    found = find_names(wanted, names)
    if not (absent := [name for name in dict.fromkeys(wanted) if name not in found]):
        return X, names
    notify(f"{len(absent):,} absent feature(s) count as zero: {listed(absent)}.")
    zeros = sparse.csr_array((X.shape[0], len(absent)))
    if sparse.issparse(X):
        return sparse.hstack([X, zeros], format="csr"), names + absent
    frame = pd.DataFrame(X)
    return pd.concat(
        [frame, pd.DataFrame(zeros.toarray(), frame.index, absent)], axis=1
    ), names + absent


def _level_numbers(column: pd.Series, levels: Sequence[str]) -> Array:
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
