"""From a chart in the data's units to shapes on a page."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featsift.report.charts.axis import Axis
from featsift.report.charts.chart import GREY, INK, Chart
from featsift.report.charts.shapes import Areas, Cells, Dots, Label, Lines, Shape, text_width
from featsift.report.text import short
from featsift.runtime.arrays import Floats

_LINE, _TICK, _GAP, _SWATCH = 16, 4, 7, 18


class Placed(NamedTuple):
    """Shapes around a chart whose top left corner is at 0, 0, and the box that holds them."""

    shapes: list[Shape]
    start: Floats
    end: Floats


def place(chart: Chart) -> Placed:
    width, height = chart.size
    values = np.concatenate([np.empty((0, 2)), *(m.points.reshape(-1, 2) for m in chart.marks)])
    x = chart.x.fitted(values[:, 0], max(int(width // 40), 3))
    y = chart.y.fitted(values[:, 1], max(int(height // 34), 3))
    shapes = [
        *_marks(chart, x, y),
        Lines(np.array([[[0, 0], [0, height], [width, height]]], dtype=float), GREY),
        *_x_axis(chart, x),
        *_y_axis(chart, y),
        *_heading(chart),
    ]
    corners = np.concatenate([[[0, 0], chart.size], *(_box(s) for s in shapes if type(s) is Label)])
    return Placed(shapes, corners.min(axis=0) - 6, corners.max(axis=0) + 6)


def _at(x: float, y: float) -> Floats:
    return np.array([[x, y]], dtype=float)


def _box(label: Label) -> Floats:
    length = text_width(label.text, label.size)
    start = {"start": 0, "middle": -length / 2, "end": -length}[label.anchor]
    box = np.array([[start, -label.size / 2], [start + length, label.size / 2]])
    return label.points + (box[::-1, ::-1] * [1, -1] if label.turned else box)


def _marks(chart: Chart, x: Axis, y: Axis) -> Iterator[Shape]:
    taken: list[Floats] = []
    for mark in chart.marks:
        shares = x.share(mark.points[..., 0]), 1 - y.share(mark.points[..., 1])
        points = np.stack(shares, axis=-1) * chart.size
        if isinstance(mark, Dots) and not mark.ids:
            cells = (points / (0.6 * mark.radius)).round() @ [1, 2**16]
            points = points[np.sort(np.unique(cells, return_index=True)[1])]
        elif isinstance(mark, Cells):
            points = np.array([[0, 0], chart.size], dtype=float)
        elif isinstance(mark, Label):
            points += [{"start": _GAP, "middle": 0, "end": -_GAP}[mark.anchor], 0]
            box = _box(replace(mark, points=points))
            if any((box[0] < other[1]).all() and (other[0] < box[1]).all() for other in taken):
                continue
            taken.append(box)
        yield replace(mark, points=points)


def _x_axis(chart: Chart, axis: Axis) -> Iterator[Shape]:
    width, height = chart.size
    places, names = axis.share(axis.ticks) * width, [short(name) for name in axis.names or ()]
    lengths = np.array([text_width(name) for name in names])
    is_crowded = bool(((lengths[1:] + lengths[:-1]) / 2 + 4 > np.abs(np.diff(places))).any())
    level = height + _GAP + (0 if is_crowded else 7)
    for at, name in zip(places, names, strict=True):
        yield Lines(np.array([[[at, height], [at, height + _TICK]]]), GREY)
        yield Label(_at(at, level), name, INK, "end" if is_crowded else "middle", turned=is_crowded)
    level += lengths.max() - 4 if is_crowded else 2
    if axis.label:
        level += _LINE
        yield Label(_at(width / 2, level), short(axis.label, 60), INK)
    overhang = max((text_width(row[2][0]) / 2 for row in chart.rows if len(row[2])), default=0)
    for name, colour, cells in chart.rows:
        level += _LINE
        yield Label(_at(-_GAP - overhang, level), short(name), colour, "end")
        for at, cell in zip(places, cells, strict=False):
            yield Label(_at(at, level), cell, INK)


def _y_axis(chart: Chart, axis: Axis) -> Iterator[Shape]:
    height, names = chart.size[1], [short(name) for name in axis.names or ()]
    for at, name in zip((1 - axis.share(axis.ticks)) * height, names, strict=True):
        yield Lines(np.array([[[-_TICK, at], [0, at]]]), GREY)
        yield Label(_at(-_GAP, at), name, INK, "end")
    if axis.label:
        left = -_GAP - max(map(text_width, names), default=0) - 12
        yield Label(_at(left, height / 2), short(axis.label, 48), INK, turned=True)


def _heading(chart: Chart) -> Iterator[Shape]:
    """The legend, in as many lines as it takes, under the title."""
    places, left, n_lines = [], 0.0, int(bool(chart.legend))
    for name, _ in chart.legend:
        length = _SWATCH + 5 + text_width(name, 11)
        if left and left + length > chart.size[0] + 10:
            left, n_lines = 0, n_lines + 1
        places.append((left, n_lines))
        left += length + 12
    for (left, line), (name, mark) in zip(places, chart.legend, strict=True):
        origin = _at(left, (line - n_lines - 1) * _LINE + 2)
        swatch = replace(mark, ids=()) if isinstance(mark, Dots) else mark
        yield replace(swatch, points=origin + _swatch(mark))
        yield Label(origin + _at(_SWATCH + 5, 0), name, INK, "start", size=11)
    if chart.title:
        title = short(chart.title, int(chart.size[0] / 5.6))
        yield Label(_at(chart.size[0] / 2, 2 - (n_lines + 1) * _LINE), title, INK)


def _swatch(mark: Shape) -> Floats:
    if isinstance(mark, Areas):
        return np.array([[[0, -5], [_SWATCH, -5], [_SWATCH, 5], [0, 5]]])
    return np.array([[[0, 0], [_SWATCH, 0]]]) if isinstance(mark, Lines) else _at(_SWATCH / 2, 0)
