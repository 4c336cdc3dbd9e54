"""Plots of predictions against what happened, for held-out samples and for a new cohort."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from featsift.assess.measures import (
    MOST_CLASSES,
    count_calls,
    one_against_rest,
    precision_recall,
    row_weights,
)
from featsift.assess.performance import Judge, Measure
from featsift.data.outcomes import Predictions
from featsift.data.outcomes.base import wilson_interval
from featsift.report.charts import BLUE, COLOURS, GREY, ORANGE, Axis, Chart, Figure, evenly
from featsift.report.text import figure, short, significant
from featsift.runtime.arrays import Array, Floats, best_first

_SQUARE = 200, 200
_SHARE = 0, 1
_ROWS_PER_BIN = 20


@dataclass(frozen=True)
class Plots:
    """`found` has a row of predictions for each repeat, and `measures` are the ones to quote."""

    judge: Judge
    found: Predictions
    measures: dict[str, Measure]

    def figures(self) -> list[Figure]:
        outcome = self.judge.outcome
        if not outcome.can_be_judged:
            return []
        classes: list[Callable[[], Figure]] = [self._roc, self._precision_recall]
        if self.judge.are_probabilities and outcome.n_classes <= MOST_CLASSES:
            classes += [self._calibration] + [self._decisions] * (outcome.n_classes == 2)
        measurement: list[Callable[[], Figure]] = [self._against_observed, self._residuals]
        plots = outcome.choose(classification=classes, regression=measurement, survival=[])
        return [plot() for plot in plots]

    def _classes(self) -> list[tuple[str, str, Floats, Array]]:
        """Each class to draw: its name, its colour, its scores, and which rows are of it."""
        outcome, positive = self.judge.outcome, self.judge.positive
        codes = best_first(outcome.counts) if outcome.n_classes > 2 else [positive]
        truth = np.tile(outcome.values, len(self.found.scores))
        return [
            (
                str(outcome.classes[code]),
                colour,
                self.found.scores[..., code].ravel(),
                truth == code,
            )
            for code, colour in zip(codes, COLOURS, strict=False)
            if outcome.counts[code]
        ]

    @property
    def _weights(self) -> Floats:
        return np.tile(row_weights(self.judge.outcome), len(self.found.scores))

    def _quote(self, words: str, name: str) -> str:
        return (
            f"{words} {significant(self.measures[name].value)}. " if name in self.measures else ""
        )

    @property
    def _each_class(self) -> str:
        n_classes = self.judge.outcome.n_classes
        most = f"; the {len(COLOURS)} largest are shown" * (n_classes > len(COLOURS))
        return f"Each class against the rest{most}." * (n_classes > 2)

    def _roc(self) -> Figure:
        chart = Chart(Axis("1 - specificity", _SHARE), Axis("Sensitivity", _SHARE), size=_SQUARE)
        chart.line(_SHARE, _SHARE, GREY, dash=3, width=1)
        for name, colour, scores, is_case in self._classes():
            hits, alarms = (
                np.append(0, one) / one[-1] for one in count_calls(scores, is_case, self._weights)
            )
            chart.line(alarms, hits, colour, label=name)
        if self.judge.outcome.n_classes == 2:
            true, false = (self.measures[name].value for name in ("sensitivity", "specificity"))
            chart.points(1 - false, true, ORANGE, radius=4.5, label="At the cut-off")
        caption = f"ROC curve. {self._quote('AUC', 'auc')}{self._each_class}"
        return Figure("roc", "ROC curve", chart, caption=caption)

    def _precision_recall(self) -> Figure:
        chart = Chart(Axis("Recall (sensitivity)", _SHARE), Axis("Precision", _SHARE), size=_SQUARE)
        for name, colour, scores, is_case in self._classes():
            recall, precision = precision_recall(scores, is_case, self._weights)
            # Each precision holds back to the recall before it, as in the average.
            ends = np.append(recall[::-1], 0), np.append(precision[::-1], precision[0])
            chart.line(*ends, colour, label=name, steps=True)
            if self.judge.outcome.n_classes == 2:
                chart.rule(y=is_case.mean(), label="Chance")
        average = self._quote("Average precision", "average_precision")
        caption = f"Precision and recall. {average}{self._each_class}"
        return Figure("precision-recall", "Precision and recall", chart, caption=caption)

    def _calibration(self) -> Figure:
        outcome, n_repeats = self.judge.outcome, len(self.found.scores)
        forecasts, is_true, weights = one_against_rest(
            self.found.scores, outcome, self.judge.positive
        )
        order = np.argsort(forecasts, kind="stable")
        order = order[weights[order] > 1e-9]
        forecasts, is_true, weights = forecasts[order], is_true[order], weights[order]
        n_bins = int(np.clip(len(order) / n_repeats // _ROWS_PER_BIN, 3, 10))
        # Of many classes' probabilities most are near 0, so equal counts would show little else.
        edges = np.linspace(0, 1, n_bins + 1)[1:-1]
        edges = np.quantile(forecasts, edges) if outcome.n_classes == 2 else edges
        bins = np.unique(np.searchsorted(edges, forecasts), return_inverse=True)[1]
        totals = np.bincount(bins, weights)
        sizes = totals**2 / np.bincount(bins, weights**2)
        means, shares = (np.bincount(bins, weights * one) / totals for one in (forecasts, is_true))
        low, high = np.transpose(
            [
                wilson_interval(share, 0, np.array([-1.96, 1.96]), min(n_repeats / size, 1))
                for share, size in zip(shares, sizes, strict=True)
            ]
        )
        whose = f" of {short(self._classes()[0][0], 20)}" * (outcome.n_classes == 2)
        x, y = Axis(f"Predicted probability{whose}", _SHARE), Axis("Observed share", _SHARE)
        chart = Chart(x, y, size=_SQUARE)
        chart.line(_SHARE, _SHARE, GREY, dash=3, width=1, label="Ideal")
        chart.line(*_smooth(forecasts, is_true, weights), ORANGE, label="Smoothed")
        chart.segments(means, low, means, high, width=1)
        chart.points(means, shares, label="Groups")
        caption = (
            f"Calibration, with 95% intervals. {self._quote('Brier score', 'brier')}"
            f"{self._quote('Slope', 'calibration_slope')}A slope under 1 means that the "
            "probabilities are too sure."
        )
        return Figure("calibration", "Calibration", chart, caption=caption)

    def _decisions(self) -> Figure:
        name, _, scores, is_case = self._classes()[0]
        share = self.judge.prevalence or is_case.mean()
        thresholds = np.linspace(0.01, 0.99, 99) * min(1, 10 * share)
        benefit = net_benefit(scores, is_case, self._weights, thresholds, self.judge.prevalence)
        everyone = share - (1 - share) * thresholds / (1 - thresholds)
        least = -0.15 * share
        x, y = Axis("Threshold probability", (0, None)), Axis("Net benefit", (least, 1.05 * share))
        chart = Chart(x, y, size=_SQUARE)
        chart.rule(y=0, label="None", dash=0)
        shown = np.append(True, everyone[:-1] > least)
        chart.line(thresholds[shown], everyone[shown], ORANGE, label="All", dash=4)
        chart.line(thresholds, benefit, label="Panel")
        caption = (
            f"Decision curve, where {figure(100 * share, '.3g')}% are {name}. The panel pays where "
            "it beats treating all and treating none."
        )
        return Figure("decision-curve", "Decision curve", chart, caption=caption)

    def _against_observed(self) -> Figure:
        observed, predicted = self.judge.outcome.values, self.found.values[0]
        ends = min(observed.min(), predicted.min()), max(observed.max(), predicted.max())
        chart = Chart(Axis("Observed"), Axis("Predicted"), size=_SQUARE)
        chart.line(ends, ends, GREY, dash=3, width=1)
        chart.points(observed, predicted, BLUE, opacity=0.6)
        caption = f"Predicted against observed. {self._quote('RMSE', 'rmse')}"
        return Figure(
            "predicted-against-observed", "Predicted against observed", chart, caption=caption
        )

    def _residuals(self) -> Figure:
        predicted = np.sort(self.found.values[0])
        misses = (self.judge.outcome.values - self.found.values[0])[
            np.argsort(self.found.values[0])
        ]
        chart = Chart(Axis("Predicted"), Axis("Observed - predicted"), size=_SQUARE)
        chart.rule(y=0)
        chart.points(predicted, misses, BLUE, opacity=0.6)
        chart.line(*_smooth(predicted, misses, np.ones(len(misses))), ORANGE)
        caption = "Calibration. Where the smoothed line leaves 0, predictions are too high or low."
        return Figure("calibration", "Calibration", chart, caption=caption)


def net_benefit(
    scores: Floats,
    is_case: Array,
    weights: Floats,
    thresholds: Floats,
    prevalence: float | None = None,
) -> Floats:
    """Vickers and Elkin's. For another prevalence, the probabilities' odds are moved to it."""
    own = is_case.mean()
    share, odds = prevalence or own, thresholds / (1 - thresholds)
    moved = odds * own / (1 - own) * (1 - share) / share
    n_over = np.searchsorted(-np.unique(scores)[::-1], -moved / (1 + moved), side="right")
    true, false = (
        np.append(0, one)[n_over] / one[-1] for one in count_calls(scores, is_case, weights)
    )
    return true * share - false * (1 - share) * odds


def _smooth(x: Floats, y: Array, weights: Floats) -> tuple[Floats, Floats]:
    """Means of both, under a Gaussian window that slides along the ranks of the sorted x."""
    starts = np.unique(np.linspace(0, len(x), 200, endpoint=False).astype(int))
    sums = np.add.reduceat(np.column_stack([x, y, np.ones(len(x))]) * weights[:, None], starts)
    places, width = starts / len(x), max(0.4 * len(x) ** -0.3, 0.02)
    window = np.exp(-0.5 * np.square((places[evenly(len(places), 40), None] - places) / width))
    smooth_x, smooth_y, totals = (window @ sums).T
    return smooth_x / totals, smooth_y / totals
