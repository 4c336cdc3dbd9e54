"""Predicting a new cohort from a saved result."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from featsift.assess.intervals import Estimate, estimate_error
from featsift.assess.metrics import confusion_matrix, positive_class, usual_measures
from featsift.assess.models import Predictions
from featsift.data.cohort import match_cohort
from featsift.data.dataset import Dataset
from featsift.data.features import listed
from featsift.data.readers import Table
from featsift.data.readers.names import Namesake, fold
from featsift.errors import InputError, notify
from featsift.report.record import Record, library_versions
from featsift.report.samples import find_training_samples
from featsift.report.scale import check_scale
from featsift.report.stored_model import restore_model, stored_levels
from featsift.runtime.arrays import Array
from featsift.runtime.threads import use_threads

_ROWS_TO_EXPECT_TWO_CLASSES = 10


@dataclass(frozen=True)
class CohortScore:
    n_samples: int
    estimate: Estimate | None
    measures: dict[str, float]
    positive: Any
    confusion: pd.DataFrame | None
    is_of_training_samples: bool = False


def predict_cohort(
    record: Record, table: Table, *, ignore_scale: bool = False
) -> tuple[pd.DataFrame, CohortScore | None]:
    """One row of predictions per sample, and their score if the table has the outcome."""
    stored = record["model"]
    panel = np.array(stored["features"], dtype=object)
    cohort = match_cohort(table.X, table.feature_names, panel, stored_levels(stored))
    _check_namesakes(panel, table.namesakes, record.get("namesakes"))
    if not ignore_scale:
        check_scale(cohort, record["scales"])
    if record["partial"]:
        notify("This result is partial: its run was stopped early, and it was never evaluated.")
    then, now = record["versions"]["scikit-learn"], library_versions()["scikit-learn"]
    if stored["kind"] != "linear" and then != now:
        notify(f"The model was made with scikit-learn {then} and is rebuilt with {now}.")
    with use_threads(None):
        found = restore_model(stored).predict(cohort)
    classes = None if stored["classes"] is None else np.array(stored["classes"])
    frame = pd.DataFrame({"sample": table.sample_ids})
    frame["prediction"] = found.values if classes is None else classes[found.values]
    word = "score" if stored["kind"] == "kernel" else "probability"
    for name, scores in zip(stored["classes"] or [], found.scores.T, strict=True):
        frame[f"{word} of {name}"] = scores
    # With nothing to go on, a prediction would only be the training mean.
    is_blank = np.isnan(cohort.values).all(axis=1)
    if is_blank.any():
        frame = frame.astype({"prediction": object})
        frame.iloc[is_blank, 1:] = None
        blank = listed(frame["sample"][is_blank])
        notify(f"These samples have no panel values, and so no prediction: {blank}.")
    called = frame["prediction"].dropna()
    if classes is not None and len(called) >= _ROWS_TO_EXPECT_TWO_CLASSES and called.nunique() == 1:
        notify(
            f"Every sample is predicted to be {called.iloc[0]}. Unless you expect that, check "
            "that they were measured and normalised as the training samples were."
        )
    if table.y is None:
        return frame, None
    observed = table.y.reset_index(drop=True)
    frame["observed"] = observed if classes is None else observed.convert_dtypes()
    groups = None if table.groups is None else pd.factorize(table.groups, use_na_sentinel=False)[0]
    cohort = replace(cohort, classes=classes, groups=groups)
    is_trained_on = find_training_samples(cohort, table.sample_ids, record.get("samples"))
    y, positive = observed.mask(is_blank), record["data"]["positive"]
    return frame, _score_new_samples(found, y, cohort, is_trained_on, positive)


def _check_namesakes(panel: Array, new: Mapping[str, Namesake], trained: Record | None) -> None:
    """Only its place tells a column from others of its name, so that must be as in training."""
    shared = [name for name in panel if name in new]
    if trained is None:  # The first results do not hold the places.
        if shared:
            notify(
                f"Several features are named like {listed(shared)}. They are taken in order, "
                "which this result cannot check. Select again to have it checked."
            )
    elif moved := [
        name
        for name in shared
        if name not in trained or not new[name].is_placed_like(Namesake(*trained[name]))
    ]:
        raise InputError(
            f"Several features are named like {listed(moved)}, and not in the same places as in "
            "training. Put them in that order, or name them apart: 'a', 'a (2)', 'a (3)'."
        )


def _score_new_samples(
    found: Predictions, y: pd.Series, cohort: Dataset, is_trained_on: Array, positive: Any
) -> CohortScore | None:
    """Samples that trained the model would flatter it, so they count only if no others do."""
    is_repeat = is_trained_on & y.notna().to_numpy()
    if is_repeat.sum() == y.count():
        score = _score(found, y, cohort, positive)
        return score and replace(score, estimate=None, is_of_training_samples=True)
    if is_repeat.any():
        notify(f"{is_repeat.sum():,} sample(s) trained this model, and so are not scored.")
    return _score(found, y.mask(is_repeat), cohort, positive)


def _class_numbers(y: pd.Series, classes: Array) -> pd.Series:
    if classes.dtype.kind in "iuf":
        return pd.to_numeric(y, errors="coerce").map({c: code for code, c in enumerate(classes)})
    exact = {str(name): code for code, name in enumerate(classes)}
    folded = {fold(name): code for name, code in exact.items()}
    return y.map(lambda name: exact.get(str(name), folded.get(fold(str(name)))), na_action="ignore")


def _score(found: Predictions, y: pd.Series, cohort: Dataset, positive: Any) -> CohortScore | None:
    y = y.astype(object)
    if cohort.classes is None:
        target = pd.to_numeric(y, errors="coerce")
    else:
        target = _class_numbers(y, cohort.classes)
    if len(unknown := y[target.isna() & y.notna()]):
        notify(
            f"{len(unknown)} sample(s) are not scored, as the model does not know their outcome: "
            f"{listed(unknown.unique())}."
        )
    if not len(rows := np.flatnonzero(target.notna())):
        return None
    known = target.iloc[rows].to_numpy(dtype=np.float64 if cohort.classes is None else np.intp)
    truth = replace(cohort.take_rows(rows), target=known)
    found = Predictions(found.values[rows], found.scores[rows])
    measures = usual_measures(found, truth, positive_class(positive, truth))
    estimate = estimate_error(found.values, truth, is_fixed_model=True) if np.ptp(known) else None
    if estimate is None:
        measures.pop("balanced_accuracy", None)
    confusion = confusion_matrix(found.values, truth) if truth.is_classification else None
    return CohortScore(len(rows), estimate, measures, positive, confusion)
