"""Judging whole fronts by one yardstick, whatever each method optimised."""

from collections.abc import Sequence

import moocore
import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from featsift.data.dataset import Dataset
from featsift.data.folds import sample_rows
from featsift.data.standardise import Standardiser
from featsift.learners.measures import MEASURES, check_scoring
from featsift.learners.neighbours import NeighbourError
from featsift.methods.front import Front
from featsift.runtime.arrays import Floats, Indices
from featsift.runtime.records import Record

_NEIGHBOURS = 5
FRONT_ROWS = 2_000


class FrontErrors(Record):
    """Each subset's size, and its neighbours' errors on the training and the held-out rows."""

    size: Indices
    train: Floats
    test: Floats


def score_front(front: Front, train: Dataset, test: Dataset, scoring: str | None) -> FrontErrors:
    subsets = [*front.subsets, *front.ties]
    used = np.unique(np.concatenate(subsets))
    masks = np.array([np.isin(used, subset) for subset in subsets])
    rng = np.random.default_rng(0)
    train, test = (
        part.take_columns(used).take_rows(sample_rows(part.outcome, FRONT_ROWS, rng)).for_search()
        for part in (train, test)
    )
    name, columns = check_scoring(scoring, train.outcome), np.arange(len(used))
    scaler = Standardiser.fit(train, columns)
    known, new = scaler.transform(train), scaler.transform(test)
    kind = train.outcome.choose(classification=KNeighborsClassifier, regression=KNeighborsRegressor)
    model, target = kind(min(_NEIGHBOURS, train.n_rows)), train.outcome.values
    predictions = [
        model.fit(known[:, on], target).predict(new[:, on]) for on in masks[:, scaler.owners]
    ]
    return FrontErrors(
        size=masks.sum(axis=1),
        train=NeighbourError(train, columns, scoring=name)(masks),
        test=MEASURES[name].errors(np.array(predictions), test.outcome),
    )


def front_indicators(fronts: Sequence[FrontErrors], n_features: int) -> list[dict[str, float]]:
    """The hypervolume, IGD and least error of each of several methods' fronts on one split.

    A point is a subset's share of all features, and its error. The hypervolume reaches to (1, 1).
    IGD is measured from the best points that any of the fronts has.
    """
    results: list[dict[str, float]] = [{} for _ in fronts]
    for part, prefix in (("test", ""), ("train", "train_")):
        points = [np.column_stack([f.size / n_features, getattr(f, part)]) for f in fronts]
        best = moocore.filter_dominated(np.concatenate(points))
        for result, own in zip(results, map(moocore.filter_dominated, points), strict=True):
            result[f"{prefix}hypervolume"] = moocore.hypervolume(own, ref=[1, 1])
            result[f"{prefix}igd"] = moocore.igd(own, ref=best)
            result[f"{prefix}mce"] = own[:, 1].min()
    return results
