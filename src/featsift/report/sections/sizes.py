"""What each further feature buys."""

from functools import partial
from typing import Any

import numpy as np

from featsift.report.charts import BLUE, ORANGE, Axis, Chart, Figure
from featsift.report.section import Section
from featsift.report.tables import front_table
from featsift.report.text import capital
from featsift.result.schema import Findings, FrontRow

_MOST_SIZES = 24


def section(result: Findings) -> Section:
    evaluation, measure = result.evaluation, result.method.measure
    front = _thin(result.front, is_evaluated=evaluation is not None)
    error_name = result.outcome_kind.error_name if evaluation else measure or "error"
    # The search's own error shares the axis only if it is the same measure.
    has_own = measure == error_name or not evaluation
    chance = evaluation.chance if evaluation else None
    chart = _error_by_size(front, chance, capital(error_name), has_own)
    caption = (
        f"The search's own curve is the {measure} of its own model, on the samples that it chose "
        "with. Do not quote it."
    ) * bool(measure and has_own)
    return Section(
        "sizes.html",
        {"sizes": front, "error_name": error_name},
        figures=[Figure("error-by-size", "Error against panel size", chart, caption=caption)],
        tables={"front.csv": partial(front_table, result)},
    )


def size_axis(sizes: Any) -> Axis:
    """Panel sizes, on a logarithmic scale if they range widely."""
    return Axis("Features in the panel", log=bool(max(sizes) > 15 * min(sizes) > 0), whole=True)


def _thin(front: list[FrontRow], is_evaluated: bool) -> list[FrontRow]:
    step = -(-len(front) // _MOST_SIZES)
    return [
        row
        for place, row in enumerate(front)
        if row.chosen or row.held_out_error is not None or not (is_evaluated or place % step)
    ]


def _error_by_size(front: list[FrontRow], chance: float | None, label: str, has_own: bool) -> Chart:
    sizes = np.array([row.size for row in front])
    own = np.array([row.optimistic_error if has_own else None for row in front], dtype=float)
    held_out = np.array([row.held_out_error for row in front], dtype=float)
    low, high = np.array([row.held_out_interval or (None, None) for row in front], dtype=float).T
    chart = Chart(
        size_axis(sizes), Axis(label, limits=(np.nanmin([0, *own]), None)), size=(380, 220)
    )
    chart.band(sizes, low, high)
    chart.line(sizes, held_out, label="Held out, 95% interval")
    chart.line(sizes, own, ORANGE, label="The search's own", dash=4)
    if chance is not None and chance < 2 * np.nanmax([0, *held_out]):
        chart.rule(y=chance, label="Chance")
    chart.rule(x=next(row.size for row in front if row.chosen), label="Chosen size", dash=0)
    errors, colour = (own, ORANGE) if chance is None else (held_out, BLUE)
    known = ~np.isnan(errors)
    ids = [f"size-{size}" for size in sizes[known]]
    chart.points(sizes[known], errors[known], colour, radius=3.5, ids=ids)
    return chart
