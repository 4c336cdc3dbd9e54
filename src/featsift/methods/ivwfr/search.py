"""One run of IVWFR, and the tuning of its settings."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from featsift.data.dataset import Dataset
from featsift.data.folds import make_folds
from featsift.errors import require
from featsift.learners.forests import TreeTable
from featsift.learners.measures import without_names
from featsift.methods.ivwfr.intervals import (
    FoldForests,
    MeanType,
    Ranked,
    Representative,
    Settings,
    Threshold,
)
from featsift.methods.ivwfr.predictor import ForestPredictor
from featsift.methods.job import Job
from featsift.runtime.arrays import Array, Indices
from featsift.runtime.progress import muted, report, should_stop
from featsift.runtime.seeds import draw_seed
from featsift.runtime.threads import thread_map

_TUNING_FOLDS = 3


class IntervalSearch:
    """IVWFR on one job. `data` is the job's data, or a sample of its rows.

    Attributes
    ----------
    columns : ndarray
        The columns that the forests see, kept ones included. A `Ranked` refers to places in it.
    """

    def __init__(self, job: Job, data: Dataset, n_trees: int) -> None:
        self.columns = job.data.usable
        self._job, self._data, self._n_trees, self._seed = job, data, n_trees, draw_seed(job.rng)
        self._table = TreeTable.of(data, self.columns)

    def run(self, settings: Settings) -> Ranked:
        return _rank(self._forests(np.arange(self._data.n_rows)), settings)

    def candidates(self, ranked: Ranked) -> tuple[Indices, int]:
        """The job's candidates, best first, and how many of them are chosen."""
        ranking = self.columns[ranked.order]
        is_free = ~np.isin(ranking, self._job.kept)
        return ranking[is_free], int(is_free[: ranked.n_chosen].sum())

    def tune(self, first: Settings, n_trials: int, roles: Array | None) -> pd.DataFrame:
        """Try `first`, then Optuna's suggestions. Return each trial's settings and `score`."""
        optuna = require("optuna", extra="tuning", purpose="Tuning IVWFR")
        rate = self._rater(roles)
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        try:
            sampler = optuna.samplers.TPESampler(seed=self._seed)
            study = optuna.create_study(direction="maximize", sampler=sampler)
        finally:
            optuna.logging.set_verbosity(verbosity)
        trials = [(*first, rate(first))]
        while len(trials) < n_trials and not should_stop():
            report("Tuning", len(trials), n_trials)
            settings = _suggest(trial := study.ask())
            trials.append((*settings, rate(settings)))
            study.tell(trial, trials[-1][-1])
        table = pd.DataFrame(trials, columns=[*Settings._fields, "score"], dtype=object)
        return table.astype({"score": float})

    def _forests(self, rows: Indices) -> FoldForests:
        return FoldForests(self._data, self._table, rows, self._n_trees, self._seed)

    def _rater(self, roles: Array | None) -> Callable[[Settings], float]:
        """A function that cross-validates settings. It remembers every forest that it grows."""
        data = replace(self._data, outcome=without_names(self._data.outcome, None))
        job = self._job
        folds = make_folds(data.outcome, _TUNING_FOLDS, job.rng)
        forests = [self._forests(train) for train, _ in folds]
        known: dict[tuple[int, bytes], Array] = {}

        def predict_held_out(fold: int, ranked: Ranked) -> Array:
            ranking, count = self.candidates(ranked)
            count = job.max_size if job.is_size_given else min(count, job.max_size)
            subset = np.union1d(job.kept, ranking[:count])
            if (key := (fold, subset.tobytes())) not in known:
                train, test = map(data.take_columns(subset).take_rows, folds[fold])
                known[key] = ForestPredictor.fit(train, self._n_trees, self._seed).predict(test)
            return known[key]

        def rate(settings: Settings) -> float:
            with muted():
                results = [_rank(fold, settings) for fold in forests]
            if roles is not None:
                scores = [role_score(self.columns[ranked.order], roles) for ranked in results]
                return float(np.mean(scores))
            parts = thread_map(lambda task: predict_held_out(*task), enumerate(results))
            predictions = np.zeros(data.n_rows)
            predictions[np.concatenate([test for _, test in folds])] = np.concatenate(parts)
            return float(1 - data.outcome.losses(predictions) @ data.outcome.weights)

        return rate


def _rank(forests: FoldForests, settings: Settings) -> Ranked:
    return forests.intervals(settings.n_splits, settings.fold_size).rank(settings)


def _suggest(trial: Any) -> Settings:
    return Settings(
        n_splits=trial.suggest_int("n_splits", 3, 10),
        # Whole tenths let later trials meet forests that are already grown.
        fold_size=trial.suggest_int("fold_tenths", 5, 9) / 10,
        alpha=trial.suggest_float("alpha", 0.5, 1),
        representative=trial.suggest_categorical("representative", get_args(Representative)),
        mean_type=trial.suggest_categorical("mean_type", get_args(MeanType)),
        selection_method=trial.suggest_categorical("selection_method", get_args(Threshold)),
    )


def role_score(ranking: Indices, roles: Array) -> float:
    """The paper's measure of a ranking against known roles, from 0 to 1.

    With R relevant and D redundant features, either kind earns a half for being among the first
    R + D. A relevant one earns another half for being among the first R.
    """
    is_relevant, is_useful = roles == "relevant", roles != "irrelevant"
    n_relevant, n_useful = is_relevant.sum(), is_useful.sum()
    earned = is_relevant[ranking[:n_relevant]].sum() + is_useful[ranking[:n_useful]].sum()
    return float(earned / (n_relevant + n_useful))
