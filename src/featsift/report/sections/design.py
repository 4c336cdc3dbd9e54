"""What was done about the study's design, and each batch's own figures."""

from featsift.report import wording
from featsift.report.section import Section
from featsift.result.schema import Findings

_MOST_BATCHES = 50


def section(result: Findings) -> Section | None:
    if not (evaluation := result.evaluation):
        return None
    batches = evaluation.batches[:_MOST_BATCHES]
    wanted = "auc", "sensitivity", "specificity", "rmse", "concordance"
    measures = {
        k: wording.MEASURE_NAMES[k] for k in wanted if any(k in b.measures for b in batches)
    }
    values = {"batches": batches, "measures": measures}
    return Section("design.html" if batches else None, values, methods=evaluation.scheme)
