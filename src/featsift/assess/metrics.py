"""The usual measures of held-out predictions."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from featsift.assess.models import Predictions
from featsift.data.dataset import Dataset
from featsift.data.features import listed
from featsift.errors import InputError

# These often sort last, but nobody means them by "positive".
_BASELINE_NAMES = {"benign", "control", "ctrl", "healthy", "negative", "no", "normal", "well", "wt"}


def positive_class(positive: Any, data: Dataset) -> int | None:
    """The number of the named class. Of two, by default the last, unless it is the baseline."""
    if data.classes is None:
        if positive is not None:
            raise InputError(f"A regression has no positive class, but {positive!r} was named.")
        return None
    if positive is None:
        if data.n_classes != 2:
            return None
        first, last = (str(label).casefold() in _BASELINE_NAMES for label in data.classes)
        return 0 if last and not first else 1
    for spell in (str, lambda label: str(label).casefold()):
        for code, label in enumerate(data.classes.tolist()):
            if positive == label or spell(positive) == spell(label):
                return code
    raise InputError(f"There is no class {positive!r}. The classes are {listed(data.classes, 20)}.")


def usual_measures(found: Predictions, truth: Dataset, positive: int | None) -> dict[str, float]:
    """Measures of one prediction per row. Those that the rows cannot give are left out."""
    target, predicted = truth.target, found.values
    if not truth.is_classification:
        rmse = metrics.root_mean_squared_error(target, predicted)
        result = {"rmse": rmse, "mae": metrics.mean_absolute_error(target, predicted)}
        if spread := np.ptp(target):
            result |= {"normalised_rmse": rmse / spread, "r2": metrics.r2_score(target, predicted)}
        return {name: float(value) for name, value in result.items()}
    hits = predicted == target
    result = {"accuracy": hits.mean(), "balanced_accuracy": hits @ truth.weights}
    if len(present := np.flatnonzero(truth.class_counts)) > 1:
        areas = [metrics.roc_auc_score(target == code, found.scores[:, code]) for code in present]
        result["auc"] = np.mean(areas)
    if positive is not None:
        is_positive, is_called = target == positive, predicted == positive
        if is_positive.any():
            result["sensitivity"] = is_called[is_positive].mean()
        if not is_positive.all():
            result["specificity"] = 1 - is_called[~is_positive].mean()
    weighted = metrics.precision_recall_fscore_support(
        target, predicted, average="weighted", zero_division=0
    )
    result |= dict(zip(("precision", "recall", "f1"), weighted, strict=False))
    return {name: float(value) for name, value in result.items()}


def confusion_matrix(predictions: Any, truth: Dataset) -> pd.DataFrame:
    """True classes in rows and predicted ones in columns, averaged over rows of predictions."""
    repeats, size = np.atleast_2d(predictions), truth.n_classes
    cells = np.bincount((truth.target * size + repeats).ravel(), minlength=size**2)
    return pd.DataFrame(
        cells.reshape(size, size) / len(repeats),
        index=pd.Index(truth.classes, name="true"),
        columns=pd.Index(truth.classes, name="predicted"),
    )
