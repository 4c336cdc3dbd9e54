"""What the selector has to show of its own work."""

import numpy as np

from featsift.methods.diagnostics import Bars, Shrinking
from featsift.report.charts import BLUE, GREY, ORANGE, Axis, Chart, Figure
from featsift.report.section import Section
from featsift.result.schema import Findings
from featsift.runtime.arrays import Array


def section(result: Findings) -> Section | None:
    method, figures = result.method, []
    if method.shrinking:
        figures.append(_score_and_frequency(method.shrinking))
    if method.bars and method.bars.features:
        figures.append(_ranked(list(map(result.label, method.bars.features)), method.bars))
    if method.convergence is not None:
        figures.append(_convergence(method.convergence))
    return Section("search.html", figures=figures) if figures else None


def _score_and_frequency(shrinking: Shrinking) -> Figure:
    chart = Chart(Axis(shrinking.measure), Axis("Frequency in the light runs"))
    layers = (
        ("Passed the filter", shrinking.passed, GREY, 2),
        ("Shrunk space", shrinking.searched, BLUE, 2.5),
        ("Chosen", shrinking.chosen, ORANGE, 4.5),
    )
    for name, points, colour, radius in layers:
        x, y = points.reshape(-1, 2).T
        chart.points(x, y, colour, radius=radius, label=name)
    caption = "Features that score well alone and recur in the light runs were searched further."
    return Figure("score-and-frequency", "Score and frequency", chart, caption=caption)


def _ranked(labels: list[str], bars: Bars) -> Figure:
    chart = Chart(Axis(bars.measure), Axis.of_rows(labels), size=(260, 16 * len(labels)))
    chosen = np.array(bars.chosen)
    for rows, colour in ((np.flatnonzero(chosen), ORANGE), (np.flatnonzero(~chosen), BLUE)):
        chart.boxes(bars.spans[rows, 0], rows - 0.3, bars.spans[rows, 1], rows + 0.3, colour)
    caption = "The highest-ranked features, with the chosen ones in orange."
    return Figure("ranking", bars.measure, chart, caption=caption)


def _convergence(history: Array) -> Figure:
    chart = Chart(Axis("Subsets evaluated", whole=True), Axis("Hypervolume of the front"))
    chart.line(history[:, 0], history[:, 1])
    caption = "The front's quality as the search went on. A flat end means that it had settled."
    return Figure("convergence", "Convergence", chart, caption=caption)
