"""The first screen's verdict."""

from featsift.report import wording
from featsift.report.section import Section
from featsift.result.schema import Findings


def section(result: Findings) -> Section:
    values = {"headline": wording.headline(result)}
    return Section("verdict.html", values)
