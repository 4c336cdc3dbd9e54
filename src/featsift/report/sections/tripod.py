"""The items of the TRIPOD+AI checklist that a run answers, and those that only its authors can."""

import pandas as pd

from featsift.report import scores, wording
from featsift.report.section import Section
from featsift.report.text import capital, count
from featsift.result.schema import Findings

_COLUMNS = "item", "topic", "answer"
_LEFT_TO_AUTHORS = (
    "the title, abstract and aims (1 to 4), where the samples came from (5, 6, 20b), how the "
    "outcome and the features were measured (8, 9b, 9c), why this many samples (10), fairness "
    "(14), ethics and open science (17 to 19), and the discussion (25 to 27)"
)


def section(result: Findings) -> Section:
    rows = _items(result)
    return Section(
        "tripod.html",
        {"rows": rows, "left_to_authors": _LEFT_TO_AUTHORS},
        tables={"tripod.csv": lambda: pd.DataFrame(rows, columns=_COLUMNS)},
    )


def _items(result: Findings) -> list[tuple[str, str, str]]:
    data, evaluation = result.data, result.evaluation
    steps = capital(wording.steps_taken(result))
    kept = wording.kept_features(result)
    outcome = result.outcome_summary
    items = [
        ("7", "Data preparation", f"{steps}." if steps else "The values were used as given."),
        (
            "9a",
            "Candidate predictors",
            f"{count(data.n_features, 'feature')} in {data.source}."
            + f" Always in the model: {kept}." * bool(kept),
        ),
        (
            "11",
            "Missing data",
            "Samples without an outcome were left out. A missing feature took a value that was "
            "learnt from the training samples alone.",
        ),
        ("12a", "How the data were used", _partition(result)),
        ("12b", "Handling of predictors", "The Model section gives each transformation."),
        (
            "12c",
            "Model and its building",
            f"Selection by {result.method.name}, then {wording.model_name(result)}. See Methods.",
        ),
        ("12d", "Clusters", _clusters(result)),
        ("12e", "Measures and plots", _measures(result)),
        ("13", "Class imbalance", _imbalance(result)),
        ("15", "Model output", _output(result)),
        (
            "21",
            "Samples and outcomes",
            f"{data.n_samples:,} samples"
            + f" from {data.n_groups} values of {data.group}" * bool(data.group)
            + f". {data.target}: {outcome}." * bool(outcome),
        ),
        ("22", "Model specification", "The Model section, and the saved model that predict reads."),
        ("23a", "Performance", evaluation.verdict if evaluation else ""),
    ]
    return [item for item in items if item[2]]


def _partition(result: Findings) -> str:
    final = "The final model was fitted to all samples."
    if not (evaluation := result.evaluation):
        return f"{final} It was not tested."
    return (
        f"{final} The whole procedure was tested by {count(evaluation.n_repeats, 'repeat')} of "
        f"{evaluation.n_folds}-fold cross-validation."
    )


def _clusters(result: Findings) -> str:
    data, evaluation = result.data, result.evaluation
    if not evaluation or not (data.group or data.batch):
        return ""
    together = f"The samples of one {data.group} stayed in one fold, and counted once."
    return " ".join([together] * bool(data.group) + evaluation.scheme)


def _measures(result: Findings) -> str:
    names = [name for name, _ in scores.measure_rows(result, scores.held_out_measures(result))]
    return f"{'; '.join(names)}. The plots are in the section on held-out samples." * bool(names)


def _imbalance(result: Findings) -> str:
    if not result.data.classes:
        return ""
    return f"No samples were added or removed. {wording.weighing(result)}"


def _output(result: Findings) -> str:
    rule = scores.threshold_sentence(result) or "The cut-off weighs the classes equally."
    return {
        "classification": f"A {result.model.score_name} for each class, and a class. {rule}",
        "regression": f"{result.data.target}, in its own units.",
        "survival": "A risk score, a risk group, and the chance of no event by a given time.",
    }[result.data.task]
