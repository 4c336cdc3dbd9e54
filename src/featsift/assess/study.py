"""How a panel will do on new samples, measured by building all of it again in every fold."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from featsift.assess.baselines import KEPT_ALONE
from featsift.assess.batches import score_batches
from featsift.assess.cautions import find_leaks, find_wild_cells
from featsift.assess.describe import describe_panel
from featsift.assess.dispatch import FoldTask, fingerprint, run_folds
from featsift.assess.evaluation import Evaluation
from featsift.assess.findings import ChosenFeature
from featsift.assess.holdout import FoldResult, Protocol, subsets_by_size
from featsift.assess.intervals import estimate_error, without_idle_links
from featsift.assess.performance import Judge
from featsift.assess.splits import Splits, plan_splits
from featsift.assess.stability import Stability, between_studies
from featsift.assess.verdict import caution_empty_folds, judge, word_empty, write_verdict
from featsift.data.checks import check_dataset, row_labels
from featsift.data.dataset import Dataset, Task
from featsift.data.outcomes import Predictions
from featsift.design.review import Design
from featsift.learners.estimator import refuse_fitted_parts, seeded
from featsift.methods.base import mention_oddities
from featsift.methods.prefixes import SIZE_LADDER
from featsift.panel.estimators import PanelEstimator, as_panel
from featsift.panel.selecting import Selection
from featsift.panel.training import Training
from featsift.runtime.arrays import Floats, Indices
from featsift.runtime.seeds import Seed, draw_seed, make_rng
from featsift.runtime.threads import n_threads, use_threads

_MOST_SIZES = 16
_BUSY_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class Study:
    """The checked plan of an evaluation. `seeds` are the final fit's, and then each fold's."""

    design: Design
    panel: PanelEstimator
    positive: int | None
    splits: Splits
    seeds: list[int]

    @property
    def data(self) -> Dataset:
        return self.design.data


@dataclass(frozen=True, eq=False)
class FinalFit:
    """The panel of all rows, which a stopped run still has, and what it cost."""

    panel: PanelEstimator
    training: Training
    features: list[ChosenFeature]
    doubts: list[str]
    wild_cells: list[str]
    seconds: float
    fills_cores: bool


def plan_study(
    design: Design,
    panel: PanelEstimator,
    positive: Any,
    random_state: Seed,
    *,
    n_folds: int = 5,
    n_repeats: int | None = None,
    cv: Any = None,
    with_folds: bool = True,
) -> Study:
    """Check every option, before any work."""
    data = design.data
    code, rng = data.outcome.positive_class(positive), make_rng(random_state)
    seed, splits = draw_seed(rng), Splits([])
    if with_folds:
        refuse_fitted_parts(panel)
        splits = plan_splits(design, n_folds, n_repeats, rng, cv)
        splits.judge(data.outcome)
    return Study(design, panel, code, splits, [seed, *(draw_seed(rng) for _ in splits.folds)])


def fit_final(study: Study) -> FinalFit:
    panel = seeded(study.panel, study.seeds[0])
    start, cpu_start = time.perf_counter(), time.process_time()
    training = panel.train(study.data)
    offered = (time.perf_counter() - start) * n_threads()
    used = min(time.process_time() - cpu_start, offered)
    features = describe_panel(training, study.positive)
    doubts = study.design.doubts + find_leaks(study.design, features, panel.trust or ())
    wild_cells = find_wild_cells(study.design, training.selection.chosen)
    return FinalFit(
        panel, training, features, doubts, wild_cells, used, used >= _BUSY_SHARE * offered
    )


def cross_validate(
    study: Study,
    final: FinalFit,
    *,
    details: bool = True,
    checkpoint: str | PathLike[str] | None = None,
    scheduler: str | None = None,
) -> Evaluation:
    data, folds = study.data, study.splits.folds
    protocol = Protocol(_sizes(final.training.selection), baselines=True) if details else Protocol()
    protocol = replace(protocol, links_neighbours=study.design.links_neighbours)
    run = fingerprint(data, study.panel, protocol, folds, study.seeds) if checkpoint else "fold"
    results = run_folds(
        [
            FoldTask(f"{run}-{number}", data, (fold, study.panel, protocol, seed))
            for number, (fold, seed) in enumerate(zip(folds, study.seeds[1:], strict=True))
        ],
        stage="Evaluating on held-out rows",
        seconds_each=final.seconds,
        fills_cores=final.fills_cores,
        checkpoint=checkpoint,
        scheduler=scheduler,
    )
    return _summarise(study, final, protocol, results)


def _sizes(selection: Selection) -> list[int]:
    if selection.front is None:
        sizes = np.array([size for size in SIZE_LADDER if size <= len(selection.ranking)], int)
    else:
        sizes = selection.front.sizes
    if len(sizes) > _MOST_SIZES:
        sizes = sizes[np.linspace(0, len(sizes) - 1, _MOST_SIZES).round().astype(int)]
    return np.union1d(sizes, [len(selection.chosen)]).tolist()


def fold_agreement(
    study: Study, final: FinalFit, subsets: list[Indices]
) -> tuple[Floats, Stability]:
    """The share of the folds that chose each column, and how stable their panels are."""
    data, selection = study.data, final.training.selection
    frequency = np.bincount(np.concatenate(subsets), minlength=data.n_features) / len(subsets)
    free = np.setdiff1d(final.training.data.usable, selection.kept, assume_unique=True)
    stability = Stability(np.nan, (np.nan, np.nan))
    if len(subsets) > 1:
        panels = [np.flatnonzero(np.isin(free, subset)) for subset in subsets]
        stability = between_studies(panels, max(len(free), 1), study.splits.overlap)
    return frequency, stability


def _summarise(
    study: Study, final: FinalFit, protocol: Protocol, results: list[FoldResult]
) -> Evaluation:
    data, selection = study.data, final.training.selection
    outcome = study.splits.judge(data.outcome)
    values, scores = study.splits.pool_predictions([one.panel.predictions for one in results])
    if not study.design.has_drift:
        outcome = without_idle_links(values, outcome)
    baselines = {
        name: study.splits.pool_predictions([one.baselines[name] for one in results])
        for name in results[0].baselines
    }
    subsets = [one.panel.columns for one in results]
    frequency, stability = fold_agreement(study, final, subsets)
    estimate, kept = estimate_error(values, outcome), baselines.get(KEPT_ALONE)
    added = kept and Judge(outcome, study.positive).added(Predictions(values, scores), kept)
    measures = [
        outcome.in_repeat(number).measures(one, study.positive)
        for number, one in enumerate(map(Predictions, values, scores))
    ]
    features = pd.DataFrame(
        map(msgspec.structs.astuple, final.features), columns=ChosenFeature.__struct_fields__
    )
    features["frequency"] = frequency[selection.chosen]
    features["stand_ins"] = [
        list(map(msgspec.structs.astuple, row.stand_ins)) for row in final.features
    ]
    front, batch, curve = selection.front, study.design.batch, []
    own = {} if front is None else dict(zip(front.sizes.tolist(), front.errors, strict=True))
    by_size = subsets_by_size(protocol.sizes, results)
    for size in protocol.sizes:
        if size == len(selection.chosen):
            # The panel has one error: the verdict's, which counts the choosing of its size.
            curve.append((size, *estimate, own.get(size, np.nan)))
        elif size in by_size:
            predicted = study.splits.pool([one.predictions.values for one in by_size[size]])
            curve.append((size, *estimate_error(predicted, outcome), own.get(size, np.nan)))
    has_panel = len(selection.chosen) > 0
    n_empty = has_panel * sum(not len(subset) for subset in subsets)
    return Evaluation(
        error=estimate.error,
        interval=(estimate.low, estimate.high),
        chance=outcome.chance,
        status=judge(estimate, outcome.chance, final.doubts) if has_panel else "none",
        verdict=write_verdict(outcome, estimate, stability.value, added, final.doubts)
        if has_panel
        else word_empty(outcome, estimate),
        added=added,
        cautions=final.doubts + final.wild_cells + caution_empty_folds(n_empty, len(subsets)),
        batches=[]
        if batch is None
        else score_batches(
            outcome, Predictions(values, scores), batch.iloc[study.splits.rows], study.positive
        ),
        measures=pd.DataFrame(measures).mean().to_dict(),
        positive=None if study.positive is None else outcome.classes[study.positive],
        confusion=outcome.confusion(values),
        curve=pd.DataFrame(curve, columns=["size", "error", "low", "high", "optimistic_error"]),
        baselines=pd.DataFrame(
            [estimate_error(baseline.values, outcome) for baseline in baselines.values()],
            index=list(baselines),
            columns=["error", "low", "high"],
        ),
        frequency=frequency,
        stability=stability.value,
        stability_interval=stability.interval,
        features=features,
        chosen=selection.chosen,
        panel=final.panel,
        folds=study.splits.folds,
        subsets=subsets,
        by_size=by_size,
        kept_alone=kept,
        held_out=Predictions(values, scores),
        held_out_rows=study.splits.rows,
        outcome=outcome,
    )


def evaluate(
    selector: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    batch: Any = None,
    trust: Sequence[str] | None = None,
    model: Any = "auto",
    positive: Any = None,
    horizon: float | None = None,
    task: Task = "auto",
    n_folds: int = 5,
    n_repeats: int | None = None,
    cv: Any = None,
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
    selector : panel, selector or pipeline
        A panel, such as `PanelClassifier`, or what one takes as its selector. A part that is
        already fitted is refused, since it may have seen the held-out rows.
    X : array, DataFrame or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
    groups : array-like of shape (n_samples,), optional
        Each row's subject. Pass it whenever a subject gives several rows.
    batch : array-like of shape (n_samples,) or str, optional
        Each row's batch or cohort, or the column of X that has it.
    trust : list of str, optional
        Columns that are no batch, confounder or leak, although they look like one.
    model : {"auto", "linear", "kernel", "forest"} or estimator, default="auto"
        What predicts from the standardised panel. "auto" is logistic or ridge regression, unless
        inner cross-validation clearly prefers a support vector machine.
    positive : label, optional
        The class for sensitivity and specificity; by default the one of two that is not named
        like a control, or else the rarer.
    horizon : float, optional
        For survival, the time at which AUC and calibration are given. By default a round time by
        which two thirds of the events have happened.
    task : {"auto", "classification", "regression", "survival"}, default="auto"
        By default the selector's own `task`, if it has one.
    n_folds : int, default=5
        Fewer, with a notice, if a class is smaller than this.
    n_repeats : int, optional
        By default enough for ten fits.
    cv : splitter or list of (train, test), optional
        Any scikit-learn splitter or splits, in place of these folds. None may split a group.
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
    data = check_dataset(X, y, groups=groups, task=task).at_horizon(horizon)
    panel = as_panel(selector, data.outcome, model=model, trust=trust)
    mention_oddities(data)
    with use_threads(n_jobs):
        design = panel.review(data, batch, samples=row_labels(X))
        study = plan_study(
            design, panel, positive, random_state, n_folds=n_folds, n_repeats=n_repeats, cv=cv
        )
        final = fit_final(study)
        return cross_validate(
            study, final, details=details, checkpoint=checkpoint, scheduler=scheduler
        )
