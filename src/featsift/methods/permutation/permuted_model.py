"""The model whose features are shuffled, with the rows that it is scored on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.validation import check_is_fitted

from featsift.data.dataset import Dataset
from featsift.data.folds import make_folds
from featsift.data.outcomes import Outcome
from featsift.data.standardise import standardise
from featsift.errors import InputError, listed
from featsift.learners.estimator import check_estimator_suits, seeded, with_estimator_labels
from featsift.learners.fitted_forest import is_forest
from featsift.learners.forests import TreeTable
from featsift.learners.measures import Scoring, without_names
from featsift.runtime.arrays import Array, Indices
from featsift.runtime.seeds import draw_seed
from featsift.runtime.threads import n_threads

# These split by the order of a column's values alone.
_ORDINAL = {
    RandomForestClassifier,
    RandomForestRegressor,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
}


@dataclass(frozen=True, eq=False)
class FittedModel:
    """A fitted model, and a table in the form that it takes.

    Attributes
    ----------
    table : ndarray, sparse matrix or DataFrame of shape (n_rows, n_inputs)
    owners : ndarray of shape (n_inputs,)
        The data's column behind each input. A text column may have several inputs.
    truth : Outcome
        The table's outcome, with the model's own `classes_`.
    """

    model: Any
    table: Any
    owners: Indices
    truth: Outcome


def is_fitted(model: Any) -> bool:
    try:
        check_is_fitted(model)
    except (NotFittedError, TypeError, AttributeError):
        return False
    return True


def train_model(
    data: Dataset,
    estimator: Any,
    rng: np.random.Generator,
    *,
    hold_out: bool,
    n_trees: int = 100,
    scoring: Scoring = None,
) -> FittedModel:
    """Fit a copy of the estimator on unit-free columns, on all rows or on three quarters."""
    columns, seed = data.usable if len(data.usable) else np.arange(1), draw_seed(rng)
    if estimator is not None:
        check_estimator_suits(estimator, data.outcome)
    if estimator is None or type(estimator) in _ORDINAL:
        ranked = TreeTable.of(data, columns)
        table, owners = ranked.values, ranked.owners
    else:
        table, owners = standardise(data, columns)
    truth = with_estimator_labels(data.outcome)
    train: Indices = np.arange(data.n_rows)
    if hold_out:
        train, test = make_folds(data.outcome, 4, rng)[0]
        test = test[np.isin(truth.strata[test], truth.strata[train])]
        if len(test) < 2:
            raise InputError("There are too few samples to hold any out. Pass version='v2'.")
    if estimator is None:
        truth = without_names(truth, scoring)
        model = replace(ranked, outcome=truth).fit(train, np.arange(len(owners)), n_trees, seed)
    else:
        seen = table[train] if hold_out else table
        model = _fit(seeded(estimator, seed), seen, truth.labels[train])
    if hold_out:
        table, truth = table[test], truth.take(test)
    return FittedModel(model, table, columns[owners], _in_model_classes(truth, model))


def adopt_model(model: Any, data: Dataset, frame: pd.DataFrame | None) -> FittedModel:
    """Check that the user's fitted model suits the data. `frame` is X, if that was a DataFrame."""
    model = model.estimator if isinstance(model, FrozenEstimator) else model
    name = type(model).__name__
    if not hasattr(model, "__sklearn_tags__") or not hasattr(model, "predict"):
        raise InputError(f"{name} cannot predict as a scikit-learn model does. Pass one that can.")
    check_estimator_suits(model, data.outcome)
    if not is_fitted(model):
        raise InputError(
            f"{name} is not fitted. Fit it first, or let the selector train it by leaving "
            "prefit unset."
        )
    if not is_classifier(model) and not is_regressor(model):
        raise InputError(f"{name} cannot predict the target. Pass a classifier or a regressor.")
    owners, table = _match_columns(model, data, frame)
    try:
        shape = np.shape(model.predict(table))
    except Exception as error:
        raise InputError(
            f"{name} cannot predict from X. Pass X in the form that it was fitted on. "
            f"It said: {error}"
        ) from error
    if shape not in {(data.n_rows,), (data.n_rows, 1)}:
        raise InputError(f"{name} predicts several targets. Pass a model of y alone.")
    truth = _in_model_classes(data.outcome, model)
    return FittedModel(model, table, owners, truth)


def _match_columns(model: Any, data: Dataset, frame: pd.DataFrame | None) -> tuple[Indices, Any]:
    name, advice = type(model).__name__, "Pass the columns that it was fitted on, or fit it again."
    if (count := getattr(model, "n_features_in_", data.n_features)) != data.n_features:
        raise InputError(
            f"{name} was fitted on {count} columns, but X has {data.n_features}. {advice}"
        )
    owners, names = np.arange(data.n_features), getattr(model, "feature_names_in_", None)
    # A checked data set may have come from a DataFrame. An array's columns are x0, x1, ...
    if frame is None and names is not None and data.names[0] != "x0":
        frame = data.to_frame()
    if frame is None:
        if data.levels:
            return owners, data.to_frame().to_numpy()
        if names is None or sparse.issparse(data.values):
            return owners, data.whole
        return owners, pd.DataFrame(data.whole, columns=names)
    if names is None:
        return owners, frame if data.levels else data.whole
    owners = pd.Index(data.names).get_indexer(names)
    if (owners < 0).any():
        raise InputError(
            f"{name} was fitted on other columns: X lacks {listed(names[owners < 0])}. {advice}"
        )
    return owners, frame.iloc[:, owners]


def _in_model_classes(truth: Outcome, model: Any) -> Outcome:
    if not truth.n_classes:
        return truth
    known = np.asarray(getattr(model, "classes_", truth.classes))
    numbers = {label: number for number, label in enumerate(known.tolist())}
    target = np.array([numbers.get(label, -1) for label in truth.classes.tolist()])[truth.values]
    if (target < 0).any():
        raise InputError(
            f"y holds {listed(pd.unique(truth.labels[target < 0]))}, but {type(model).__name__} "
            f"was fitted on the classes {listed(known)}. Pass y with the model's own labels."
        )
    return replace(truth, values=target, classes=known)


def _fit(model: Any, table: Any, labels: Array) -> Any:
    if not is_forest(model) or not hasattr(model, "n_jobs"):
        return model.fit(table, labels)
    with parallel_config(backend="threading"):
        model.set_params(n_jobs=n_threads()).fit(table, labels)
    # Threads would add up the trees' predictions in an order that varies.
    return model.set_params(n_jobs=1)
