"""The panel beside simpler choices."""

from featsift.report.section import Section
from featsift.result.schema import Findings


def section(result: Findings) -> Section | None:
    if result.evaluation is None:
        return None
    return Section("baselines.html", {"error_name": result.outcome_kind.error_name})
