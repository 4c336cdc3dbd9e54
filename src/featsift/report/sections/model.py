"""The final model, as a reader can compute it."""

from functools import partial

import pandas as pd

from featsift.assess.findings import NO_PANEL
from featsift.report import scores, wording
from featsift.report.formula import Formula, write_formula
from featsift.report.section import Section
from featsift.result.schema import Findings

_MOST_WEIGHTS, _MOST_SUMS = 120, 4


def section(result: Findings) -> Section:
    if not result.panel:
        return Section(None, methods=[NO_PANEL])
    formula, name = write_formula(result), wording.model_name(result)
    methods = [f"The final model is {name}, fitted to all samples."]
    if result.data.classes:
        methods += [wording.weighing(result), *_threshold(result)]
    values = {"summary": " ".join(methods[:2]), "preparation": wording.preparation(result)}
    if any(row.effect_size is not None for row in result.panel):
        methods.append(
            "The effects of single features were estimated in the samples that chose them"
            + ", odds ratios with Firth's penalty" * bool(result.data.classes)
            + ", and are therefore overstated."
        )
    is_short = (
        formula
        and len(formula.rows) * len(formula.sums) <= _MOST_WEIGHTS
        and len(formula.sums) <= _MOST_SUMS
    )
    return Section(
        "model.html",
        values | {"formula": formula, "is_short": is_short},
        methods=methods,
        tables={"formula.csv": partial(_table, formula)} if formula else {},
    )


def _threshold(result: Findings) -> list[str]:
    if not result.threshold:
        return ["The predicted class weighs the classes equally."]
    how = (
        "It was set on held-out predictions; to test it, each fold set its own by five-fold "
        "cross-validation of its training samples."
    )
    is_tested = result.evaluation and result.threshold.aim != "probability"
    return [scores.threshold_rule(result), *([how] if is_tested else [])]


def _table(formula: Formula) -> pd.DataFrame:
    rows = [("intercept", "1", None, *map(float, formula.intercepts))]
    rows += [(*row[:2], *map(float, [row.if_missing, *row.coefficients])) for row in formula.rows]  # type: ignore[misc]
    sums = formula.sums if len(formula.sums) > 1 else ["coefficient"]
    return pd.DataFrame(rows, columns=["feature", "term", "if_missing", *sums])
