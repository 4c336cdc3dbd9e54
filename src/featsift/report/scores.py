"""Measures as rows of a table, for the pages and the terminal."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from featsift.assess.performance import GAINS, HEADLINES, Measure
from featsift.report.text import figure, significant
from featsift.report.wording import MEASURE_NAMES
from featsift.result.cohort import CohortScore
from featsift.result.schema import Findings
from featsift.runtime.arrays import Indices
from featsift.runtime.text import decimals_apart

_IN_UNITS = {"rmse", "mae", "bias"}
_CHANCES = {"auc": 0.5, "balanced_accuracy": 0.5, "concordance": 0.5, "r2": 0}
_OF_EACH_CLASS = "sensitivity", "specificity", "ppv", "npv"


class Shown(NamedTuple):
    value: str
    interval: str

    def __str__(self) -> str:
        return f"{self.value} ({self.interval})" if self.interval else self.value


def show(name: str, measure: Measure | None, form: str = ".3f") -> Shown:
    if measure is None:
        return Shown(figure(None), "")
    if measure.low is not None and name in _CHANCES:
        form = f".{decimals_apart(measure.low, _CHANCES[name], int(form[1]))}f"
    write = significant if name in _IN_UNITS else partial(figure, form=form)
    ends = "" if measure.low is None else f"{write(measure.low)} to {write(measure.high)}"
    return Shown(write(measure.value), ends)


def measure_name(name: str, result: Findings) -> str:
    prevalence = result.performance and result.performance.prevalence
    words = MEASURE_NAMES[name].format(prevalence=f"{figure(100 * (prevalence or 0), '.3g')}%")
    return f"{words} for {result.data.positive}" if name == "sensitivity" else words


def held_out_measures(result: Findings) -> dict[str, Measure]:
    """With classes weighed equally. A result of format 1 has no intervals."""
    if result.performance:
        return result.performance.measures
    known = result.evaluation.measures if result.evaluation else {}
    return {name: Measure(value) for name, value in known.items()}


def expected_measures(result: Findings) -> dict[str, Measure]:
    """Of the predictions that `predict` gives: at the user's threshold, if there is one."""
    return held_out_measures(result) | (
        result.performance.at_threshold if result.performance else {}
    )


def measure_rows(result: Findings, *columns: dict[str, Measure]) -> list[tuple[str, list[Shown]]]:
    """A row for each measure that the first of the columns has."""
    return [
        (measure_name(name, result), [show(name, column.get(name)) for column in columns])
        for name in MEASURE_NAMES
        if name in columns[0]
    ]


def held_out_rows(result: Findings) -> tuple[list[str], list[tuple[str, list[Shown]]]]:
    """The titles and the rows of the held-out measures."""
    measures, performance = held_out_measures(result), result.performance
    if performance and performance.at_threshold:
        titles = ["Classes weighed equally", "At your threshold"]
        return titles, measure_rows(result, measures, performance.at_threshold)
    return ["Held out"], measure_rows(result, measures)


def class_rows(result: Findings, measures: dict[str, Measure]) -> list[tuple[Any, list[Shown]]]:
    """For more than two classes, each against the rest."""
    return [
        (label, [show(name, measures.get(f"{name}:{code}")) for name in _OF_EACH_CLASS])
        for code, label in enumerate(result.data.classes or ())
        if f"specificity:{code}" in measures
    ]


def table_rows(result: Findings) -> tuple[list[str], list[list[str]]]:
    """The titles and rows of what each of several tables gives."""
    key = GAINS[result.data.task]
    name = measure_name(key, result)
    titles = ["Table", "Features", "In the panel", f"{name} alone", "Gain from the others"]
    rows = [
        [
            table.name,
            f"{table.n_features:,}",
            f"{sum(feature.startswith(f'{table.name}:') for feature in result.features):,}",
            str(show(key, Measure(table.added.alone) if table.added else None)),
            str(show("gain", table.added.gain if table.added else None)),
        ]
        for table in result.tables
    ]
    return titles, rows


def whole_samples(confusion: Any) -> Indices:
    """Counts that were averaged over repeats, rounded so that each row keeps its total."""
    counts = np.asarray(confusion, dtype=float)
    whole = np.floor(counts + 1e-9)
    lacking = (counts - whole).sum(axis=1, keepdims=True).round()
    # A tie goes to the error, so that rounding never flatters.
    claims = counts - whole - 1e-6 * np.eye(len(counts))
    return (whole + ((-claims).argsort(axis=1).argsort(axis=1) < lacking)).astype(np.intp)


def threshold_rule(result: Findings) -> str:
    if not (threshold := result.threshold):
        return ""
    aim = f", which was set for a {threshold.aim} of {100 * threshold.level:.4g}%"
    return (
        f"A sample is called {result.data.positive} where its {result.model.score_name} is over "
        f"{threshold.cutoff:.3g}{aim * (threshold.aim != 'probability')}."
    )


def threshold_sentence(result: Findings) -> str:
    """What the user's threshold is, and what it gave on held-out samples."""
    if not (result.performance and (found := result.performance.at_threshold)):
        return threshold_rule(result)
    true, false = (_percent(found[name]) for name in ("sensitivity", "specificity"))
    return (
        f"{threshold_rule(result)} On held-out samples this gave a sensitivity of {true} and a "
        f"specificity of {false}."
    )


def _percent(measure: Measure) -> str:
    return f"{measure.value:.0%} ({figure(measure.low, '.0%')} to {figure(measure.high, '.0%')})"


def falls_short(found: Measure, expected: Measure | None) -> bool:
    """Whether a cohort's figure is lower than the uncertainty of both can explain."""
    if expected is None or found.high is None:
        return False
    slack = np.hypot(found.high - found.value, expected.value - (expected.low or expected.value))
    return bool(expected.value - found.value > slack)


def cohort_verdict(result: Findings, score: CohortScore) -> str:
    outcome, estimate = score.outcome, score.estimate
    start = f"On the {outcome.n_rows:,} with a known outcome"
    if score.is_of_training_samples:
        return (
            f"{start}. They all trained this model, so these figures flatter it and test nothing."
        )
    if estimate is None:
        return f"{start}, which is the same for all, so that few measures can be given."
    words, guess = outcome.word_error(estimate, outcome.chance)
    headline = HEADLINES[outcome.task]
    sentences = [f"{start}: {words}."]
    if estimate.high >= outcome.chance:
        sentences.append(f"That is not shown to beat guessing, which gives {guess}.")
    if expected := expected_measures(result).get(headline):
        is_short = falls_short(score.figures[headline], expected)
        figure_then = figure(expected.value, ".0%" if outcome.n_classes else ".2f")
        sentences.append(
            f"It is clearly below the {figure_then} that held-out samples led one to expect."
            if is_short
            else f"Held-out samples led one to expect {figure_then}."
        )
    return " ".join(sentences)
