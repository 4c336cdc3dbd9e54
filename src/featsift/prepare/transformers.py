"""Other libraries' transformers and selectors, fitted one after another as in a pipeline."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.data.dataset import Features
from featsift.data.standardise import Standardiser
from featsift.errors import InputError
from featsift.prepare.step import Samples, Step
from featsift.runtime.arrays import NO_INDICES, Array, Indices, as_dense


class Transformers(Step, tag="transformers"):
    """A pipeline's fitted stages. JSON can only describe them, so a saved copy cannot be applied.

    Attributes
    ----------
    columns, levels
        The columns that the first stage takes, and the levels of those that are text.
    outputs : list of str
        The names of what the last stage gives.
    encoding : Standardiser
        Turns text into indicators.
    stages : list of (estimator, means)
        The means fill the gaps for a stage that cannot take any.
    """

    columns: list[str]
    levels: dict[str, list[str]]
    outputs: list[str]
    encoding: Standardiser
    stages: list[Any]

    is_foreign = True

    @property
    def description(self) -> str:
        return "the columns passed through a scikit-learn pipeline"

    def inputs(self, features: list[str]) -> list[str]:
        return self.columns

    def text_levels(self) -> dict[str, list[str]]:
        return self.levels

    def apply(self, data: Samples) -> Samples:
        values = encode(data, pd.Index(data.names).get_indexer(self.columns), self.encoding)
        for stage, means in self.stages:
            if isinstance(stage, str):
                raise InputError(NOT_SAVED)
            values = feed(stage, "transform", fill(values, means))
        values = np.asarray(as_dense(values), dtype=np.float64)
        names = np.array(self.outputs, dtype=object)
        return replace(data, values=values, names=names, levels={}, ids=NO_INDICES)


NOT_SAVED = (
    "This panel was built with another library's estimator, which JSON cannot hold. "
    "Predict from the result that `select` returned, and pickle that to keep it."
)


def output_names(names: Array, encoding: Standardiser) -> Array:
    """A text column's second indicator is `name#1`, and so on."""
    owners = encoding.owners
    places = (np.arange(len(owners)) - np.searchsorted(owners, owners)).astype(str).astype(object)
    return np.where(places != "0", names[owners] + "#" + places, names[owners])


def encode(data: Features, columns: Indices, encoding: Standardiser) -> Any:
    """The columns in their own units, with their gaps, and with text as indicators."""
    is_whole = np.array_equal(columns[encoding.owners], np.arange(data.n_features))
    values = data.whole if is_whole else data.whole[:, columns[encoding.owners]]
    if sparse.issparse(values):
        return values
    if (is_text := encoding.levels >= 0).any():
        values, codes = values.copy(), values[:, is_text]
        values[:, is_text] = np.where(np.isnan(codes), np.nan, codes == encoding.levels[is_text])
    # With names, a fitted selector says what it chose in the user's own terms.
    return pd.DataFrame(values, columns=output_names(data.names[columns], encoding), copy=False)


def column_means(values: Any) -> Array:
    if not sparse.issparse(values):
        return pd.DataFrame(values).mean().fillna(0).to_numpy()
    cells = sparse.coo_array(values)
    gaps = np.bincount(cells.col, np.isnan(cells.data), values.shape[1])
    sums = np.bincount(cells.col, np.nan_to_num(cells.data), values.shape[1])
    return sums / np.maximum(values.shape[0] - gaps, 1)


def fill(values: Any, means: Array | None) -> Any:
    stored = values.data if sparse.issparse(values) else np.asarray(values)
    if means is None or not np.isnan(stored.sum()):
        return values
    if sparse.issparse(values):
        values = sparse.csr_array(values, copy=True)
        values.data = np.where(np.isnan(values.data), means[values.indices], values.data)
        return values
    filled = np.where(np.isnan(values), means, values)
    return pd.DataFrame(filled, columns=values.columns) if hasattr(values, "columns") else filled


def feed(stage: Any, method: str, values: Any, *arguments: Any, **options: Any) -> Any:
    """Call a stage on a table that it cannot change."""
    is_selector = hasattr(stage, "get_support")
    return getattr(stage, method)(values if is_selector else values.copy(), *arguments, **options)
