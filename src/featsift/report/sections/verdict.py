"""The first screen: the verdict and the main measures."""

from featsift.report import wording
from featsift.report.section import Section
from featsift.result.schema import Findings


def section(result: Findings) -> Section:
    values = {"headline": wording.headline(result), "measure_names": wording.MEASURE_NAMES}
    return Section("verdict.html", values)
