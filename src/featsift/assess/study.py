"""How a selection will do on new samples, measured by repeating all of it in every fold."""

import time
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from featsift.assess.describe import describe_panel
from featsift.assess.evaluation import Evaluation
from featsift.assess.holdout import (
    baseline_rows,
    check_repeats,
    outer_folds,
    pool,
    run_fold,
    with_arrays,
)
from featsift.assess.intervals import chance_error, estimate_error, estimate_gain
from featsift.assess.metrics import confusion_matrix, positive_class, usual_measures
from featsift.assess.models import PanelModel, Predictions, check_model
from featsift.assess.selecting import check_selector, select
from featsift.assess.stability import nogueira
from featsift.assess.tasks import Record, Unit, fingerprint, run_tasks
from featsift.assess.verdict import write_verdict
from featsift.data.checks import check_dataset
from featsift.data.dataset import Dataset, Task
from featsift.errors import notify
from featsift.runtime.arrays import NO_INDICES, Indices
from featsift.runtime.seeds import Seed, draw_seed, make_rng
from featsift.runtime.threads import cached, n_threads, use_threads
from featsift.search.prefixes import SIZE_LADDER
from featsift.selectors.base import mention_oddities

_MOST_SIZES = 16
_BUSY_SHARE = 0.7


@dataclass(eq=False)
class Study:
    """An evaluation in its two steps, so that a stopped run still has its panel.

    Building it checks every option, before any work.
    """

    data: Dataset
    selector: Any
    model: Any = "auto"
    positive: Any = None
    random_state: Seed = None

    def __post_init__(self) -> None:
        check_selector(self.selector)
        check_model(self.model, self.data)
        self.positive_code = positive_class(self.positive, self.data)
        self._rng = make_rng(self.random_state)
        self.seed = draw_seed(self._rng)

    def plan_folds(self, n_folds: int = 5, n_repeats: int | None = None) -> None:
        check_repeats(n_folds, n_repeats)
        self.repeats = outer_folds(self.data, n_folds, n_repeats, self._rng)

    def select(self) -> None:
        """Choose the final panel, on all rows."""
        start, cpu_start = time.perf_counter(), time.process_time()
        self.selection = select(self.selector, self.data, self.seed)
        offered = (time.perf_counter() - start) * n_threads()
        self._seconds_per_fit = min(time.process_time() - cpu_start, offered)
        self._fills_cores = self._seconds_per_fit >= _BUSY_SHARE * offered

    @cached
    def panel(self) -> Dataset:
        return self.data.take_columns(self.selection.chosen)

    @cached
    def final_model(self) -> PanelModel | None:
        columns = np.arange(self.panel.n_features)
        return PanelModel.fit(self.panel, columns, self.model, self.seed) if len(columns) else None

    @cached
    def features(self) -> pd.DataFrame:
        return describe_panel(self.data, self.selection.chosen, self.positive_code)

    def evaluate(
        self,
        *,
        details: bool = True,
        checkpoint: str | PathLike[str] | None = None,
        scheduler: str | None = None,
    ) -> Evaluation:
        sizes = self._sizes() if details else []
        settings = self.selector, self.model, sizes, details
        folds = [fold for folds in self.repeats for fold in folds]
        if details and len(folds[0][0]) > (most := baseline_rows(self.data)):
            notify(f"The baseline of all features is trained on a random {most:,} rows.")
        seeds = [draw_seed(self._rng) for _ in folds]
        run = fingerprint(self.data, settings, folds, seeds) if checkpoint else "fold"
        tasks = [
            Unit(f"{run}-{number}", run_fold, self.data, (fold, *settings, seed))
            for number, (fold, seed) in enumerate(zip(folds, seeds, strict=True))
        ]
        records = run_tasks(
            tasks,
            stage="Evaluating on held-out rows",
            seconds_each=self._seconds_per_fit,
            fills_cores=self._fills_cores,
            checkpoint=checkpoint,
            scheduler=scheduler,
            restore=with_arrays,
        )
        return self._summarise(records, sizes)

    def _sizes(self) -> list[int]:
        selection = self.selection
        if selection.front is None:
            sizes = np.array([size for size in SIZE_LADDER if size <= len(selection.ranking)], int)
        else:
            sizes = selection.front.sizes
        if len(sizes) > _MOST_SIZES:
            sizes = sizes[np.linspace(0, len(sizes) - 1, _MOST_SIZES).round().astype(int)]
        return np.union1d(sizes, [len(selection.chosen)]).tolist()

    def _summarise(self, records: list[Record], sizes: list[int]) -> Evaluation:
        data, positive = self.data, self.positive_code
        truth = data.take_columns(NO_INDICES)
        values = pool(self.repeats, [record["values"] for record in records])
        scores = pool(self.repeats, [record["scores"] for record in records])
        rivals = {
            name: pool(self.repeats, [record["baselines"][name] for record in records])
            for name in records[0]["baselines"]
        }
        subsets: list[Indices] = [np.array(record["chosen"], dtype=np.intp) for record in records]
        frequency = np.bincount(np.concatenate(subsets), minlength=data.n_features) / len(subsets)
        free = np.setdiff1d(data.usable, self.selection.kept, assume_unique=True)
        stability = nogueira([np.flatnonzero(np.isin(free, s)) for s in subsets], max(len(free), 1))
        estimate, chance = estimate_error(values, truth), chance_error(truth)
        kept = rivals.get("kept features alone")
        gain = None if kept is None else estimate_gain(values, kept, truth)
        repeats = map(Predictions, values, scores)
        measures = pd.DataFrame([usual_measures(repeat, truth, positive) for repeat in repeats])
        features = self.features.copy()
        features.insert(1, "frequency", frequency[self.selection.chosen])
        return Evaluation(
            error=estimate.error,
            interval=(estimate.low, estimate.high),
            chance=chance,
            verdict=write_verdict(estimate, chance, stability.value, gain, data.is_classification),
            measures=measures.mean().to_dict(),
            positive=None if positive is None or data.classes is None else data.classes[positive],
            confusion=confusion_matrix(values, truth) if data.is_classification else None,
            curve=self._curve(records, sizes, truth),
            baselines=pd.DataFrame(
                [estimate_error(rival, truth) for rival in rivals.values()],
                index=list(rivals),
                columns=["error", "low", "high"],
            ),
            frequency=frequency,
            stability=stability.value,
            stability_interval=stability.interval,
            features=features,
            chosen=self.selection.chosen,
            selector=self.selection.selector,
            model=self.final_model,
            subsets=subsets,
            held_out=Predictions(values, scores),
            _panel=self.panel,
            _all_names=data.names,
        )

    def _curve(self, records: list[Record], sizes: list[int], truth: Dataset) -> pd.DataFrame:
        front = self.selection.front
        own = {} if front is None else dict(zip(front.sizes.tolist(), front.errors, strict=True))
        rows = []
        for place, size in enumerate(sizes):
            parts = [record["by_size"][place] for record in records]
            if all(part is not None for part in parts):
                estimate = estimate_error(pool(self.repeats, parts), truth)
                rows.append((size, *estimate, own.get(size, np.nan)))
        return pd.DataFrame(rows, columns=["size", "error", "low", "high", "optimistic_error"])


def evaluate(
    selector: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    model: Any = "auto",
    positive: Any = None,
    task: Task = "auto",
    n_folds: int = 5,
    n_repeats: int | None = None,
    details: bool = True,
    random_state: Seed = None,
    n_jobs: int | None = None,
    checkpoint: str | PathLike[str] | None = None,
    scheduler: str | None = None,
) -> Evaluation:
    """Choose a panel on all rows, and measure how such a panel does on rows it never saw.

    Filling, scaling, selecting, choosing the size and fitting the model all happen afresh in
    each of several repeated, stratified folds, which never split a group.

    Parameters
    ----------
    selector : scikit-learn selector, or a pipeline of preparation and selection steps
    X : array, DataFrame or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
    groups : array-like of shape (n_samples,), optional
        Each row's subject. Pass it whenever a subject gives several rows.
    model : {"auto", "linear", "kernel", "forest"} or estimator, default="auto"
        What predicts from the standardised panel. "auto" is logistic or ridge regression, unless
        inner cross-validation clearly prefers a support vector machine.
    positive : label, optional
        The class for sensitivity and specificity; by default the last of two in sorted order,
        unless that is called control, normal, healthy or the like.
    task : {"auto", "classification", "regression"}, default="auto"
        By default the selector's own `task`, if it has one.
    n_folds : int, default=5
        Fewer, with a notice, if a class is smaller than this.
    n_repeats : int, optional
        By default enough for ten fits.
    details : bool, default=True
        False skips the curve and the baselines.
    random_state : int, Generator or RandomState, optional
        Seeds the folds, and the selector and model where they have no seed of their own.
    n_jobs : int, optional
        Cores; by default all. It never changes the result.
    checkpoint : path, optional
        A folder for finished folds. The same call, with the same seed, goes on from them.
    scheduler : str, optional
        The address of a Dask scheduler to run the folds on.
    """
    task = getattr(selector, "task", "auto") if task == "auto" else task
    data = check_dataset(X, y, groups=groups, task=task)
    study = Study(data, selector, model, positive, random_state)
    study.plan_folds(n_folds, n_repeats)
    mention_oddities(data)
    with use_threads(n_jobs):
        study.select()
        return study.evaluate(details=details, checkpoint=checkpoint, scheduler=scheduler)
