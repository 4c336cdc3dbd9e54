"""The page about a new cohort whose outcome is known, beside what the run expected of one."""

from typing import NamedTuple

import numpy as np

from featsift.assess.performance import HEADLINES
from featsift.data.outcomes import Survival
from featsift.report import scores
from featsift.report.charts import BLUE, GREY, Axis, Chart, Figure
from featsift.report.follow_up import follow_up_figures
from featsift.report.html import render
from featsift.report.plots import Plots
from featsift.report.section import MOST_CLASSES, MOST_FEATURES
from featsift.result.cohort import Cohort, CohortScore
from featsift.result.schema import Findings

_MOST_ROWS_DRAWN = 30


class Shift(NamedTuple):
    """A feature in training and in the cohort. `shift` is its median's, in training SDs."""

    feature: str
    trained: tuple[float, float, float]
    new: tuple[float, float, float]
    shift: float
    outside: float
    missing: float


def validation_page(result: Findings, cohort: Cohort) -> tuple[str, list[Figure]]:
    score = cohort.score
    assert score is not None
    shifts = _shifts(result, cohort)
    plots = Plots(score.judge, score.repeated, score.figures).figures()
    if isinstance(score.outcome, Survival):
        plots += follow_up_figures(score.outcome, score.repeated, result.data.time or "Time")
    moved = [_shift_figure(result, shifts)] if shifts else []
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
    return "unsure" if is_doubted or scores.falls_short(own, expected) else "good"


def _shifts(result: Findings, cohort: Cohort) -> list[Shift]:
    """The numeric features, with those that moved most first."""
    values, shifts = cohort.values.to_frame(), []
    for name, scale in result.scales.items():
        if len(known := values[name].dropna()):
            new = known.median(), known.min(), known.max()
            shift = (new[0] - scale.median) / scale.std if scale.std else np.nan
            outside = 1 - known.between(scale.min, scale.max).mean()
            trained = scale.median, scale.min, scale.max
            shifts.append(Shift(name, trained, new, shift, outside, 1 - len(known) / len(values)))
    return sorted(shifts, key=lambda one: -abs(np.nan_to_num(one.shift)))


def _shift_figure(result: Findings, shifts: list[Shift]) -> Figure:
    shown = shifts[:_MOST_ROWS_DRAWN]
    x = Axis("Training SDs from the training median")
    names = Axis.of_rows([result.label(one.feature) for one in shown])
    chart = Chart(x, names, size=(300, 12 + 22 * len(shown)))
    chart.rule(x=0)
    trained, new = (np.array([one[part] for one in shown]) for part in (1, 2))
    spreads = np.array([[result.scales[one.feature].std or np.nan] for one in shown])
    for name, own, colour, nudge in (("Training", trained, GREY, -0.15), ("New", new, BLUE, 0.15)):
        median, low, high = ((own - trained[:, :1]) / spreads).T
        rows = np.arange(len(shown)) + nudge
        chart.segments(low, rows, high, rows, colour)
        chart.points(median, rows, colour, label=name)
    caption = "Each feature's median and range. Another mix of outcomes moves them too."
    return Figure("cohort-shift", "How the cohort differs", chart, caption=caption)
