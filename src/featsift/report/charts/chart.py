"""One pair of axes, and the marks between them."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np

from featsift.report.charts.axis import Axis
from featsift.report.charts.shapes import Anchor, Areas, Cells, Dots, Label, Lines, Shape
from featsift.report.text import short
from featsift.runtime.arrays import Array, Floats, Indices

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
COLOURS = [BLUE, ORANGE, GREEN, RED, "#cc79a7", "#56b4e9", "#b5a800", "#333333"]
GREY, INK = "#8a939c", "#1c2530"

# More corners than this make a line heavier, and no truer.
_MOST_CORNERS = 1_500


def evenly(n_items: int, most: int) -> Indices:
    """At most so many places among the items, with the first and the last."""
    return np.unique(np.linspace(0, n_items - 1, min(most, n_items)).round().astype(np.intp))


@dataclass
class Chart:
    """Marks are given in the data's units, and drawn in order. A `label` puts one in the legend.

    Attributes
    ----------
    size : (float, float)
        The width and height between the axes, in CSS pixels. Labels get their room around it.
    rows : list of (str, str, list of str)
        A table under the x axis: each row's name, its colour, and a cell for each of `x.ticks`.
    """

    x: Axis
    y: Axis
    _: KW_ONLY
    size: tuple[float, float] = (330, 220)
    title: str = ""
    rows: list[tuple[str, str, Sequence[str]]] = field(default_factory=list)
    marks: list[Shape] = field(default_factory=list)
    legend: list[tuple[str, Shape]] = field(default_factory=list)

    def line(
        self,
        x: Any,
        y: Any,
        colour: str = BLUE,
        *,
        label: str = "",
        width: float = 1.8,
        dash: float = 0,
        steps: bool = False,
    ) -> None:
        """With `steps`, each y holds until the next x."""
        self._add(Lines(_path(x, y, steps)[None], colour, width, dash), label)

    def band(
        self,
        x: Any,
        low: Any,
        high: Any,
        colour: str = BLUE,
        *,
        label: str = "",
        opacity: float = 0.15,
        steps: bool = False,
    ) -> None:
        outline = np.concatenate([_path(x, low, steps), _path(x, high, steps)[::-1]])
        self._add(Areas(outline[None], colour, opacity), label)

    def points(
        self,
        x: Any,
        y: Any,
        colour: str = BLUE,
        *,
        label: str = "",
        radius: float = 3,
        opacity: float = 1,
        hollow: bool = False,
        ids: Sequence[str] = (),
    ) -> None:
        """Any number of points will do: of those that would hide each other, one is drawn."""
        self._add(Dots(_pairs(x, y), colour, radius, opacity, hollow, ids), label)

    def segments(
        self, x0: Any, y0: Any, x1: Any, y1: Any, colour: str = BLUE, *, width: float = 1.5
    ) -> None:
        x0, y0, x1, y1 = np.broadcast_arrays(x0, y0, x1, y1)
        self._add(Lines(np.stack([_pairs(x0, y0), _pairs(x1, y1)], axis=1), colour, width))

    def boxes(
        self,
        x0: Any,
        y0: Any,
        x1: Any,
        y1: Any,
        colour: str = BLUE,
        *,
        label: str = "",
        opacity: float = 1,
    ) -> None:
        """Rectangles. An infinite side reaches the chart's edge."""
        x0, y0, x1, y1 = np.broadcast_arrays(x0, y0, x1, y1)
        corners = [_pairs(x, y) for x, y in ((x0, y0), (x1, y0), (x1, y1), (x0, y1))]
        self._add(Areas(np.stack(corners, axis=1), colour, opacity), label)

    def rule(
        self,
        *,
        x: float | None = None,
        y: float | None = None,
        colour: str = GREY,
        label: str = "",
        dash: float = 3,
    ) -> None:
        """A line right across the chart, at this x or this y."""
        ends = [-np.inf, np.inf]
        points = _pairs(ends if x is None else x, ends if y is None else y)
        self._add(Lines(points[None], colour, 1, dash), label)

    def text(
        self, x: float, y: float, text: str, colour: str = INK, *, anchor: Anchor = "start"
    ) -> None:
        """A name beside a point. It is left out if it would cover an earlier one."""
        self._add(Label(_pairs(x, y), short(text), colour, anchor, size=11))

    def cells(self, colours: Array) -> None:
        """Fill the chart with rows of RGB bytes, the first at the top."""
        self._add(Cells(_pairs([-np.inf, np.inf], [-np.inf, np.inf]), colours))

    def key(self, label: str, colour: str) -> None:
        """A colour in the legend that is no single mark's."""
        self.legend.append((short(label), Areas(np.empty((0, 4, 2)), colour)))

    def _add(self, mark: Shape, label: str = "") -> None:
        is_whole = ~np.isnan(mark.points).any(axis=tuple(range(1, mark.points.ndim)))
        if is_whole.any() and mark.points.size:
            self.marks.append(replace(mark, points=mark.points[is_whole]))
            if label:
                self.legend.append((short(label, 44), mark))


def _pairs(x: Any, y: Any) -> Floats:
    columns = np.broadcast_arrays(np.asarray(x, dtype=np.float64), np.asarray(y, dtype=np.float64))
    return np.column_stack([column.ravel() for column in columns])


def _path(x: Any, y: Any, steps: bool) -> Floats:
    points = _pairs(x, y)
    points = points[~np.isnan(points).any(axis=1)]
    points = points[evenly(len(points), _MOST_CORNERS)]
    if steps:
        twice = points.repeat(2, axis=0)
        return _pairs(twice[1:, 0], twice[:-1, 1])
    return points
