"""One or more charts, as a page shows them and as files for a paper."""

from dataclasses import replace

import numpy as np
from markupsafe import Markup

from featsift.report.charts.chart import Chart
from featsift.report.charts.layout import place
from featsift.report.charts.png import as_png
from featsift.report.charts.svg import as_svg


class Figure:
    """Charts in a grid of so many `columns`. Put into a template, it is a <figure>.

    `name` names its files, and `title` is for screen readers.
    """

    def __init__(
        self, name: str, title: str, *charts: Chart, caption: str = "", columns: int = 4
    ) -> None:
        self.name, self.title, self.caption = name, title, caption
        placed = list(map(place, charts))
        self._start = np.min([one.start for one in placed], axis=0)
        self._cell = np.ceil(np.max([one.end for one in placed], axis=0) - self._start)
        self._charts = [one.shapes for one in placed]
        self._columns = min(columns, len(charts))

    @property
    def svg(self) -> Markup:
        return as_svg(*self._grid(range(len(self._charts))), self.title)

    @property
    def png(self) -> bytes:
        return as_png(*self._grid(range(len(self._charts))))

    def __html__(self) -> Markup:
        # Apart, the charts can take as many rows as the reader's screen needs.
        parts = [as_svg(*self._grid(range(n, n + 1)), self.title) for n in range(len(self._charts))]
        caption = Markup("<figcaption>{}</figcaption>").format(self.caption) if self.caption else ""
        page = Markup('<figure id="figure-{}"><div class="charts">{}</div>{}</figure>')
        return page.format(self.name, Markup().join(parts), caption)

    def _grid(self, numbers: range) -> tuple[list, tuple[int, int]]:
        columns, shapes = min(self._columns, len(numbers)), []
        for place_in_grid, number in enumerate(numbers):
            shift = self._cell * divmod(place_in_grid, columns)[::-1] - self._start
            shapes += [replace(one, points=one.points + shift) for one in self._charts[number]]
        width, height = self._cell * [columns, -(-len(numbers) // columns)]
        return shapes, (int(width), int(height))
