"""The page about a new cohort whose outcome is known, beside what the run expected of one."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from featsift.assess.performance import HEADLINES
from featsift.data.outcomes import Survival
from featsift.report import scores
from featsift.report.charts import GREY, Axis, Chart, Figure
from featsift.report.follow_up import follow_up_figures
from featsift.report.html import render
from featsift.report.plots import Plots
from featsift.report.section import MOST_CLASSES, MOST_FEATURES
from featsift.result.cohort import Cohort, CohortScore
from featsift.result.schema import Findings

_MOST_ROWS_DRAWN = 20


class Shift(NamedTuple):
    """A feature's median and range, in training and in the cohort.

    `shift` and `spread` are the cohort's mean and SD as the model sees them, in training z-scores.
    """

    feature: str
    trained: tuple[float, float, float]
    new: tuple[float, float, float]
    shift: float
    spread: float
    outside: float
    missing: float


def validation_page(result: Findings, cohort: Cohort) -> tuple[str, list[Figure]]:
    score = cohort.score
    assert score is not None
    shifts = _shifts(result, cohort)
    plots = Plots(score.judge, score.repeated, score.figures).figures()
    if isinstance(score.outcome, Survival):
        plots += follow_up_figures(score.outcome, score.repeated, result.data.time or "Time")
    moved = [_shift_figure(result, shifts)] if any(np.isfinite(one.shift) for one in shifts) else []
    confusion = score.outcome.confusion(score.predictions.values)
    is_small = confusion is not None and len(confusion) <= MOST_CLASSES
    page = render(
        "validation.html",
        result=result,
        data=result.data,
        label=result.label,
        cohort=cohort,
        score=score,
        verdict=scores.cohort_verdict(result, score),
        tone=_tone(result, score),
        threshold=scores.threshold_rule(result),
        rows=scores.measure_rows(result, score.figures, scores.expected_measures(result)),
        class_rows=scores.class_rows(result, score.figures),
        confusion=confusion.astype(int).to_numpy().tolist() if is_small else None,  # type: ignore[union-attr]
        plots=plots,
        moved=moved,
        shifts=shifts[:MOST_FEATURES],
    )
    return str(page), plots + moved


def _tone(result: Findings, score: CohortScore) -> str:
    if score.estimate is None:
        return "unsure"
    if score.estimate.high >= score.outcome.chance:
        return "bad"
    own = score.figures[HEADLINES[result.data.task]]
    expected = scores.expected_measures(result).get(HEADLINES[result.data.task])
    is_doubted = result.evaluation is not None and result.evaluation.status == "doubtful"
    is_doubted |= "auc" in score.figures and (score.figures["auc"].low or 0) <= 0.5
    return "unsure" if is_doubted or scores.falls_short(own, expected) else "good"


def _shifts(result: Findings, cohort: Cohort) -> list[Shift]:
    """The numeric features, with those that moved most first."""
    values, shifts = cohort.values.to_frame(), []
    means, spreads = result.model.moments()
    prepared = pd.DataFrame(result.fitted_panel.finish(cohort.values).columns(slice(None)))
    z_scores = ((prepared - means) / np.where(spreads > 0, spreads, np.nan)).set_axis(
        values.columns, axis=1
    )
    for name, scale in result.scales.items():
        if len(known := values[name].dropna()):
            shift = Shift(
                feature=name,
                trained=(scale.median, scale.min, scale.max),
                new=(known.median(), known.min(), known.max()),
                shift=z_scores[name].mean(),
                spread=z_scores[name].std(),
                outside=1 - known.between(scale.min, scale.max).mean(),
                missing=1 - len(known) / len(values),
            )
            shifts.append(shift)
    return sorted(shifts, key=lambda one: -abs(np.nan_to_num(one.shift)))


def _shift_figure(result: Findings, shifts: list[Shift]) -> Figure:
    shown = shifts[:_MOST_ROWS_DRAWN]
    names = Axis.of_rows([result.label(one.feature) for one in shown])
    chart = Chart(Axis("Training z-score"), names, size=(300, 12 + 18 * len(shown)))
    means, spreads = np.array([(one.shift, one.spread) for one in shown]).T
    rows = np.arange(len(shown))
    chart.boxes(-1, -np.inf, 1, np.inf, GREY, label="Training", opacity=0.15)
    chart.rule(x=0)
    chart.segments(means - spreads, rows, means + spreads, rows)
    chart.points(means, rows, label="This cohort")
    caption = (
        "The mean and SD of the values that the model sees, for the features that moved most. "
        "Another mix of outcomes moves them too."
    )
    return Figure("cohort-shift", "How the cohort differs", chart, caption=caption)
