"""Spectra: recognise them, and remove what scatter and a drifting baseline add to them."""

from dataclasses import replace
from math import factorial
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from featsift.data.dataset import Features
from featsift.prepare.limits import find_limits
from featsift.prepare.step import Samples, Step
from featsift.runtime.arrays import NO_INDICES, Floats, Indices, unit_columns

MIN_CHANNELS = 30
# The median correlation of neighbouring channels, and the least that the first and last may have.
_SMOOTH, _EDGE = 0.95, 0.8
_N_PROBES, _MOST_ROWS = 200, 500
# Savitzky-Golay windows to try, in channels. None may pass a quarter of the spectrum.
_WINDOWS = 7, 15, 35
_FINE_CHANNELS = 1_500


class Spectrum(Step, tag="spectrum"):
    """Treats the `channels`, in this order, as one curve for each sample.

    With `snv`, each curve is centred and scaled (the standard normal variate). With an `order` of
    1 or 2, it is then replaced by that derivative of a quadratic fitted over `window` channels.
    """

    channels: list[str]
    snv: bool
    order: int
    window: int

    def __post_init__(self) -> None:
        if self.order not in {0, 1, 2} or (
            self.order and not 3 <= self.window <= len(self.channels)
        ):
            raise ValueError("The derivative's order or window does not fit the spectrum")

    @property
    def description(self) -> str:
        parts = ["scaled to the standard normal variate (SNV)"] * self.snv
        if self.order:
            which = "first" if self.order == 1 else "second"
            parts.append(f"given a {which} Savitzky-Golay derivative over {self.window} channels")
        return "spectra were " + " and ".join(parts)

    def inputs(self, features: list[str]) -> list[str]:
        places = pd.Index(self.channels).get_indexer(features)
        read = np.arange(len(self.channels))
        if not self.snv or (places < 0).all():
            read = np.unique(self._starts()[places[places >= 0], None] + np.arange(self.window))
        return list(dict.fromkeys([*features, *(self.channels[place] for place in read)]))

    def apply(self, data: Samples) -> Samples:
        columns = pd.Index(data.names).get_indexer(self.channels)
        if not (is_there := columns >= 0).any():
            return data
        values: Any = np.array(data.columns(slice(None)), dtype=np.float64)
        curves = np.full((data.n_rows, len(columns)), np.nan)
        curves[:, is_there] = values[:, columns[is_there]]
        values[:, columns[is_there]] = self.transform(curves)[:, is_there]
        return replace(data, values=values)

    def transform(self, curves: Floats) -> Floats:
        """A gap in a curve is bridged by a straight line."""
        curves = curves.copy()
        for row in np.flatnonzero(np.isnan(curves).any(axis=1)):
            if len(known := np.flatnonzero(~np.isnan(curves[row]))):
                curves[row] = np.interp(np.arange(curves.shape[1]), known, curves[row, known])
        if self.snv:
            curves = unit_columns(curves.T).T * np.sqrt(curves.shape[1])
        if not self.order:
            return curves
        windows = sliding_window_view(curves, self.window, axis=1)
        return np.einsum("ijk,k->ij", windows, self.weights)[:, self._starts()]

    @property
    def weights(self) -> Floats:
        """Of the channels in a window, for the derivative at its centre."""
        steps = np.arange(self.window) - self.window // 2
        fit = np.linalg.pinv(np.vander(steps, 3, increasing=True))
        return fit[self.order] * factorial(self.order)

    def _starts(self) -> Indices:
        """Where each channel's window begins. Those at the ends share the nearest whole one."""
        size = len(self.channels)
        return (np.arange(size) - self.window // 2).clip(0, size - self.window)


def find_channels(sample: Features, columns: Indices) -> Indices:
    """The run of these columns that is a spectrum, if there is one."""
    if len(columns) < MIN_CHANNELS:
        return NO_INDICES

    def closeness(places: Indices) -> Floats:
        block = sample.columns(columns[np.concatenate([places, places + 1])])
        block = block[:: len(block) // _MOST_ROWS + 1]
        tamed = find_limits(block)[0].apply(block.astype(np.float64))
        filled = pd.DataFrame(tamed).ffill().bfill().to_numpy() if np.isnan(tamed).any() else tamed
        left, right = np.split(unit_columns(np.nan_to_num(filled)), 2, axis=1)
        return (left * right).sum(axis=0)

    places = np.arange(len(columns) - 1)
    if np.median(closeness(places[:: len(places) // _N_PROBES + 1])) < _SMOOTH:
        return NO_INDICES
    # Columns such as age may stand before or after the spectrum.
    smooth = np.flatnonzero(closeness(places) > _EDGE)
    return columns[smooth[0] : smooth[-1] + 2]


def treatments(channels: list[str], snvs: list[bool], orders: list[int]) -> list[Spectrum]:
    """Every way to combine these, the simplest first."""
    scale = len(channels) // _FINE_CHANNELS + 1
    windows = [size * scale | 1 for size in _WINDOWS if size * scale <= len(channels) / 4]
    return [
        Spectrum(channels, snv, order, window)
        for order in orders
        for snv in snvs
        for window in ((windows or [3]) if order else [1])
    ]
