"""One method on one split of one data set: the unit of a comparison."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from featsift.assess.holdout import predict_held_out
from featsift.assess.metrics import usual_measures
from featsift.assess.models import Predictions, row_losses
from featsift.assess.selecting import Selection, select
from featsift.assess.tasks import Record
from featsift.data.dataset import Dataset
from featsift.data.folds import Fold, sample_rows
from featsift.data.prepare import Standardiser
from featsift.errors import InputError
from featsift.objectives.measures import MEASURES, check_scoring
from featsift.objectives.neighbours import NeighbourError
from featsift.runtime.arrays import NO_INDICES, Indices

_NEIGHBOURS = 5
_FRONT_ROWS = 2_000


@dataclass(frozen=True)
class Protocol:
    """How every method's choice is judged."""

    model: Any
    sizes: Sequence[int]
    front_scoring: str | None
    fronts: bool


def run_trial(data: Dataset, fold: Fold, selector: Any, protocol: Protocol, seed: int) -> Record:
    """The trial's measures, or under `failure` why it has none."""
    try:
        return _measure(data, fold, selector, protocol, seed)
    except Exception as error:  # Whatever one method does wrong, the others go on.
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        return {"failure": f"{kind}{error}"}


def _measure(data: Dataset, fold: Fold, selector: Any, protocol: Protocol, seed: int) -> Record:
    train, test = data.take_rows(fold[0]), data.take_rows(fold[1])
    start = time.perf_counter()
    selection = select(selector, train, seed)
    seconds = time.perf_counter() - start
    # Dividing by the variance of all rows keeps a small held-out part from swinging the error.
    unit = 1 if data.is_classification else data.target.var()

    def judge(columns: Indices) -> Record:
        predicted = predict_held_out(train, data, columns, protocol.model, seed)[0]
        result: Record = {"size": len(columns)}
        for prefix, rows, part in (("", fold[1], test), ("train_", fold[0], train)):
            found = Predictions(predicted.values[rows], predicted.scores[rows])
            result[f"{prefix}error"] = row_losses(found.values, part) @ part.weights / unit
            result |= {prefix + k: v for k, v in usual_measures(found, part, None).items()}
        return result

    subsets = [selection.subset(size) for size in protocol.sizes]
    return {
        "chosen": selection.chosen,
        "measures": judge(selection.chosen) | {"seconds": seconds},
        "curve": [
            {"at_most": size} | judge(subset) | {"columns": subset}
            for size, subset in zip(protocol.sizes, subsets, strict=True)
            if subset is not None
        ],
        "front": _score_front(selection, train, test, protocol) if protocol.fronts else None,
    }


def _score_front(
    selection: Selection, train: Dataset, test: Dataset, protocol: Protocol
) -> Record | None:
    """Each subset's size and neighbours' errors: one yardstick, whatever the method optimised."""
    if selection.front is None:
        return None
    subsets = [*selection.front.subsets, *selection.front.ties]
    used = np.unique(np.concatenate(subsets))
    masks = np.array([np.isin(used, subset) for subset in subsets])
    rng = np.random.default_rng(0)
    train, test = (
        part.take_columns(used).take_rows(sample_rows(part, _FRONT_ROWS, rng))
        for part in (train, test)
    )
    scoring, columns = check_scoring(protocol.front_scoring, train), np.arange(len(used))
    scaler = Standardiser.fit(train, columns)
    known, new = scaler.transform(train), scaler.transform(test)
    neighbours = KNeighborsClassifier if train.is_classification else KNeighborsRegressor
    model = neighbours(min(_NEIGHBOURS, train.n_rows))
    predictions = [
        model.fit(known[:, on], train.target).predict(new[:, on]) for on in masks[:, scaler.owners]
    ]
    return {
        "size": masks.sum(axis=1),
        "train": NeighbourError(train, columns, NO_INDICES, scoring=scoring)(masks),
        "test": MEASURES[scoring].errors(np.array(predictions), test),
    }
