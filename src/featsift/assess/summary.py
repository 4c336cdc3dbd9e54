"""From the folds' results to an `Evaluation`."""

import numpy as np
import pandas as pd
from msgspec.structs import astuple

from featsift.assess.baselines import KEPT_ALONE
from featsift.assess.batches import score_batches
from featsift.assess.evaluation import Evaluation
from featsift.assess.findings import ChosenFeature, Status
from featsift.assess.holdout import FoldResult, Protocol, subsets_by_size
from featsift.assess.intervals import estimate_error, without_idle_links
from featsift.assess.performance import Judge
from featsift.assess.stability import Stability, between_studies
from featsift.assess.study import FinalFit, Study
from featsift.assess.verdict import caution_empty_folds, conclude, word_empty
from featsift.data.outcomes import Predictions
from featsift.runtime.arrays import Floats, Indices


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


def summarise(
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
    by_size, batch = subsets_by_size(protocol.sizes, results), study.design.batch
    front = selection.front
    own = {} if front is None else dict(zip(front.sizes.tolist(), front.errors, strict=True))
    errors = {
        size: estimate_error(study.splits.pool([one.predictions.values for one in found]), outcome)
        for size, found in by_size.items()
    }
    if protocol.sizes:
        # The panel has one error: the verdict's, which counts the choosing of its size.
        errors[len(selection.chosen)] = estimate
    curve = [(size, *errors[size], own.get(size, np.nan)) for size in sorted(errors)]
    has_panel = len(selection.chosen) > 0
    n_empty = has_panel * sum(not len(subset) for subset in subsets)
    status: Status = "none"
    verdict = word_empty(outcome, estimate)
    if has_panel:
        steps = final.training.steps
        status, verdict = conclude(values, outcome, steps, stability.value, added, final.doubts)
    return Evaluation(
        error=estimate.error,
        interval=(estimate.low, estimate.high),
        chance=outcome.chance,
        status=status,
        verdict=verdict,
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
        features=_features(final.features, frequency[selection.chosen]),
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


def _features(features: list[ChosenFeature], frequency: Floats) -> pd.DataFrame:
    rows = pd.DataFrame(map(astuple, features), columns=ChosenFeature.__struct_fields__)
    stand_ins = [list(map(astuple, row.stand_ins)) for row in features]
    return rows.assign(frequency=frequency, stand_ins=stand_ins)
