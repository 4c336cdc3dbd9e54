"""The final model, as a reader can compute it."""

from featsift.report import wording
from featsift.report.section import Section
from featsift.result.schema import Findings


def section(result: Findings) -> Section:
    return Section("model.html", {"name": wording.model_name(result.model.kind, result.data.task)})
