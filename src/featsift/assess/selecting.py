"""Fitting any scikit-learn selector, ours or not, to a checked data set."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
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
    selector.fit(values, data.labels, **_group_arguments(selector, data))
    support = _support(selector, len(columns))
    ranking = NO_INDICES
    if (scores := np.asarray(getattr(selector, "scores_", ()))).shape == columns.shape:
        ranking = pd.unique(columns[best_first(scores)])
    return Selection(selector, np.unique(columns[support]), NO_INDICES, None, ranking)


def _group_arguments(selector: Any, data: Dataset) -> dict[str, Any]:
    if data.groups is None:
        return {}
    if isinstance(selector, Pipeline):
        steps = [name for name, step in selector.steps if has_fit_parameter(step, "groups")]
        return {f"{name}__groups": data.groups for name in steps}
    # RFECV takes them through **params, and needs them when its splitter does.
    splitter = type(getattr(selector, "cv", None)).__name__
    is_wanted = has_fit_parameter(selector, "groups") or "Group" in splitter
    return {"groups": data.groups} if is_wanted else {}


def _support(selector: Any, n_features: int) -> Indices:
    if hasattr(selector, "get_support"):
        return selector.get_support(indices=True)
    names = {f"x{column}": column for column in range(n_features)}
    try:
        return np.array([names[name] for name in selector.get_feature_names_out()], dtype=np.intp)
    except (KeyError, AttributeError) as error:
        raise InputError(
            "The pipeline must only prepare and select columns, and it makes new ones or ends in "
            "a model. Pass the model as model=."
        ) from error
