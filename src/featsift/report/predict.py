"""Predicting a new cohort from a saved result."""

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
from featsift.errors import notify
from featsift.report.record import Record, library_versions
from featsift.report.scale import check_scale
from featsift.report.stored_model import restore_model, stored_levels
from featsift.runtime.threads import use_threads


@dataclass(frozen=True)
class CohortScore:
    n_samples: int
    estimate: Estimate | None
    measures: dict[str, float]
    positive: Any
    confusion: pd.DataFrame | None


def predict_cohort(
    record: Record, table: Table, *, ignore_scale: bool = False
) -> tuple[pd.DataFrame, CohortScore | None]:
    """One row of predictions per sample, and their score if the table has the outcome."""
    stored = record["model"]
    panel = np.array(stored["features"], dtype=object)
    cohort = match_cohort(table.X, table.feature_names, panel, stored_levels(stored))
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
    if table.y is None:
        return frame, None
    frame["observed"] = table.y.to_numpy()
    return frame, _score(found, table.y, replace(cohort, classes=classes), record)


def _score(found: Predictions, y: pd.Series, cohort: Dataset, record: Record) -> CohortScore | None:
    if cohort.classes is not None and cohort.classes.dtype.kind not in "iuf":
        target = y.astype(str).map({str(name): code for code, name in enumerate(cohort.classes)})
    else:
        target = pd.to_numeric(y.astype(object), errors="coerce").astype(np.float64)
        if cohort.classes is not None:
            target = target.map({float(name): code for code, name in enumerate(cohort.classes)})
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
    positive = positive_class((record["evaluation"] or {}).get("positive"), truth)
    return CohortScore(
        n_samples=len(rows),
        estimate=estimate_error(found.values, truth, is_fixed_model=True)
        if np.ptp(known)
        else None,
        measures=usual_measures(found, truth, positive),
        positive=None if positive is None else record["model"]["classes"][positive],
        confusion=confusion_matrix(found.values, truth) if truth.is_classification else None,
    )
