"""Fitting any scikit-learn selector, ours or not, to a checked data set."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from featsift.data.dataset import Dataset
from featsift.data.prepare import fill_and_encode
from featsift.errors import InputError
from featsift.objectives.estimator import seeded
from featsift.runtime.arrays import NO_INDICES, Indices, best_first
from featsift.search.front import Front
from featsift.selectors.base import Selector


@dataclass(frozen=True, eq=False)
class Selection:
    """A fitted selector and what it chose, in the data's column indices."""

    selector: Any
    chosen: Indices
    kept: Indices
    front: Front | None
    ranking: Indices

    def subset(self, size: int) -> Indices | None:
        """What it would choose at another size, if it can tell without a new fit."""
        if self.front is not None:
            return self.front.subset(size) if size >= self.front.sizes[0] else None
        if size == len(self.chosen):
            return self.chosen
        return np.sort(self.ranking[:size]) if len(self.ranking) else None


def check_selector(selector: Any) -> None:
    can_name = hasattr(selector, "get_support") or isinstance(selector, Pipeline)
    if isinstance(selector, type) or not can_name:
        raise InputError(
            f"{selector!r} is not a feature selector. "
            "Pass an instance, such as AutoSelector() or SelectKBest(k=10)."
        )


def select(selector: Any, data: Dataset, seed: int) -> Selection:
    """Fit a copy. Other libraries' selectors get missing values filled and text as indicators."""
    selector = seeded(selector, seed)
    if isinstance(selector, Selector):
        chosen = selector.fit(data).get_support(indices=True)
        return Selection(selector, chosen, data.find(selector.keep), selector.front_, NO_INDICES)
    values, owners = fill_and_encode(data, data.usable)
    columns = data.usable[owners]
    if not sparse.issparse(values):
        # With names, the fitted selector says what it chose in the user's own terms.
        names = data.names[columns]
        places = pd.Series(owners).groupby(owners).cumcount()
        values = pd.DataFrame(
            values, columns=np.where(places, names + "#" + places.astype(str), names), copy=False
        )
    selector.fit(values, data.labels, **_group_arguments(selector, data))
    support = _support(selector, getattr(values, "columns", None), len(columns))
    ranking = NO_INDICES
    if (scores := np.asarray(getattr(selector, "scores_", ()))).shape == columns.shape:
        ranking = pd.unique(columns[best_first(scores)])
    return Selection(selector, np.unique(columns[support]), NO_INDICES, None, ranking)


def _group_arguments(selector: Any, data: Dataset) -> dict[str, Any]:
    if data.groups is None:
        return {}
    if isinstance(selector, Pipeline):
        return {f"{name}__groups": data.groups for name, s in selector.steps if _wants_groups(s)}
    return {"groups": data.groups} if _wants_groups(selector) else {}


def _wants_groups(step: Any) -> bool:
    # RFECV takes them through **params, and needs them when its splitter does.
    splitter = type(getattr(step, "cv", None)).__name__
    return has_fit_parameter(step, "groups") or "Group" in splitter


def _support(selector: Any, labels: pd.Index | None, n_features: int) -> Indices:
    if hasattr(selector, "get_support"):
        return selector.get_support(indices=True)
    given = [f"x{column}" for column in range(n_features)] if labels is None else labels
    names = {name: column for column, name in enumerate(given)}
    try:
        return np.array([names[name] for name in selector.get_feature_names_out()], dtype=np.intp)
    except (KeyError, AttributeError) as error:
        raise InputError(
            "The pipeline must only prepare and select columns, and it makes new ones or ends in "
            "a model. Pass the model as model=."
        ) from error
