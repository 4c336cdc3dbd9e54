"""The few kinds of chart that a report needs, as SVG and PNG.

Matplotlib takes ten times as long for each, and a report has a dozen.
"""

from featsift.report.charts.axis import Axis
from featsift.report.charts.chart import (
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    INK,
    ORANGE,
    RED,
    Chart,
    evenly,
)
from featsift.report.charts.figure import Figure

__all__ = [
    "BLUE",
    "COLOURS",
    "GREEN",
    "GREY",
    "INK",
    "ORANGE",
    "RED",
    "Axis",
    "Chart",
    "Figure",
    "evenly",
]
