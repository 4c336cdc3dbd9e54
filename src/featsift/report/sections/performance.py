"""The held-out predictions, as the measures and plots that a paper gives."""

import numpy as np

from featsift.data.outcomes import Outcome, Predictions
from featsift.report import wording
from featsift.report.charts import COLOURS, GREY, Axis, Chart, Figure
from featsift.report.section import Section
from featsift.result.schema import Findings
from featsift.runtime.arrays import best_first


def section(result: Findings) -> Section | None:
    if result.evaluation is None:
        return None
    figures, training = [], result.training
    if training and training.held_out and training.held_out_rows is not None:
        truth = result.outcome_of(training.outcome).take(training.held_out_rows)
        draw = {"classification": _roc, "regression": _against_observed}.get(truth.task)
        figures = [draw(training.held_out, truth, result)] if draw else []
    return Section(
        "performance.html",
        {"measure_names": wording.MEASURE_NAMES},
        figures=figures,
        methods=_methods(result),
    )


def _methods(result: Findings) -> list[str]:
    data, evaluation = result.data, result.evaluation
    assert evaluation is not None
    together = f", keeping the samples of each {data.group} ({data.n_groups} in all) together"
    return [
        f"Performance was estimated by {evaluation.n_repeats} repeats of "
        f"{'stratified ' * bool(data.classes)}{evaluation.n_folds}-fold cross-validation"
        f"{together * bool(data.group)}.",
        "Filling of missing values, scaling, selection, the choice of size and model fitting were "
        "repeated within every fold.",
        f"Predictions came from {wording.model_name(evaluation.model, data.task)}.",
        "The 95% interval is widened for the overlap between folds.",
        "Stability is Nogueira's index over the folds' panels.",
    ]


def _roc(held_out: Predictions, truth: Outcome, result: Findings) -> Figure:
    from sklearn.metrics import roc_curve

    named = truth.positive_class(result.data.positive)
    codes = best_first(truth.counts)[: len(COLOURS)] if named is None else [named]
    target = np.tile(truth.values, len(held_out.scores))
    chart = Chart(Axis("1 - specificity", (0, 1)), Axis("Sensitivity", (0, 1)), size=(220, 220))
    chart.line([0, 1], [0, 1], GREY, dash=3, width=1)
    for code, colour in zip(codes, COLOURS, strict=False):
        false, true, _ = roc_curve(target == code, held_out.scores[:, :, code].ravel())
        chart.line(false, true, colour, label=str(truth.classes[code]))
    return Figure("roc", "ROC curve", chart)


def _against_observed(held_out: Predictions, truth: Outcome, result: Findings) -> Figure:
    chart = Chart(Axis("Observed"), Axis("Predicted while held out"), size=(220, 220))
    ends = [truth.values.min(), truth.values.max()]
    chart.line(ends, ends, GREY, dash=3, width=1)
    chart.points(truth.values, held_out.values[0], opacity=0.6)
    return Figure("predicted-against-observed", "Predicted against observed", chart)
