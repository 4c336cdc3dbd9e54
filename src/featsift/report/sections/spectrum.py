"""The mean spectrum, with the panel's bands marked."""

import re

import numpy as np

from featsift.assess.findings import MeanSpectrum
from featsift.prepare.spectra import Spectrum
from featsift.report import wording
from featsift.report.charts import BLUE, COLOURS, GREY, INK, ORANGE, Axis, Chart, Figure
from featsift.report.section import Section
from featsift.result.schema import Findings
from featsift.runtime.arrays import Floats

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_MOST_NAMED = 30


def section(result: Findings) -> Section | None:
    figures = [
        _figure(result, spectrum, "spectrum" + f"-{number}" * (number > 1))
        for number, spectrum in enumerate(result.spectra, 1)
    ]
    return Section("spectrum.html", figures=figures) if figures else None


def _positions(channels: list[str]) -> Floats | None:
    """The wavelengths or wavenumbers in the channels' names, if they have them."""
    numbers = [_NUMBER.findall(name.rpartition(":")[2]) for name in channels]
    if not all(numbers):
        return None
    positions = np.array([float(found[-1].replace(",", ".")) for found in numbers])
    return positions if abs(np.sign(np.diff(positions)).sum()) == len(positions) - 1 else None


def _figure(result: Findings, spectrum: MeanSpectrum, name: str) -> Figure:
    positions, label = _positions(spectrum.channels), "Position, as in the columns' names"
    if positions is None:
        positions, label = np.arange(1.0, len(spectrum.channels) + 1), "Channel"
    places = {channel: place for place, channel in enumerate(spectrum.channels)}
    names = (row.feature for row in wording.strongest_first(result))
    chosen = np.array([places[feature] for feature in names if feature in places], dtype=np.intp)
    steps = (step for step in result.steps if isinstance(step, Spectrum))
    window = next((step.window for step in steps if spectrum.channels[0] in step.channels), 1)
    chart = Chart(
        Axis(label, (positions[0], positions[-1])), Axis("Mean, as measured"), size=(760, 220)
    )
    if window > 1:
        is_read = np.convolve(np.isin(range(len(positions)), chosen), np.ones(window), "same") > 0
        first, after = (
            np.flatnonzero(np.diff(is_read, prepend=False, append=False)).reshape(-1, 2).T
        )
        edges = positions[first], -np.inf, positions[after - 1], np.inf
        chart.boxes(*edges, GREY, opacity=0.15, label="Read by the derivative")
    colours = [BLUE, ORANGE] if len(spectrum.groups) == 2 else COLOURS
    for group, means, colour in zip(spectrum.groups, spectrum.means, colours, strict=False):
        chart.line(positions[spectrum.places], means, colour, label=group, width=1.3)
    heights = np.interp(chosen, spectrum.places, np.nanmax(spectrum.means, axis=0))
    chart.segments(positions[chosen], -np.inf, positions[chosen], heights, GREY, width=0.7)
    chart.points(positions[chosen], heights, INK, radius=2.5, label="In the panel")
    room = 0.06 * (np.nanmax(spectrum.means) - np.nanmin(spectrum.means))
    for place, height in zip(chosen[:_MOST_NAMED], heights, strict=False):
        chart.text(positions[place], height + room, f"{positions[place]:g}", anchor="middle")
    caption = "Neighbouring channels are nearly alike, so read each mark as a band."
    return Figure(name, "The mean spectrum and the chosen bands", chart, caption=caption)
