"""The notes, the Methods text that the other sections wrote, and how to repeat the run."""

from featsift.report.section import Section
from featsift.result.schema import Findings


def section(result: Findings) -> Section:
    return Section("methods.html")
