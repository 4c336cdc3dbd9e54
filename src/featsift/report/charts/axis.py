"""An axis: its range, its round numbers, and where a value falls on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from featsift.runtime.arrays import Floats

_PADDING = 0.04


@dataclass(frozen=True)
class Axis:
    """What is not given is taken from the data.

    Attributes
    ----------
    limits : (float or None, float or None)
        The values at the left and right, or at the bottom and top.
    ticks, names : sequence
        Where the axis is labelled, and with what in place of those numbers.
    whole : bool
        Label only whole numbers.
    """

    label: str = ""
    limits: tuple[float | None, float | None] = (None, None)
    log: bool = False
    whole: bool = False
    ticks: Any = None
    names: Sequence[str] | None = None

    @classmethod
    def of_rows(cls, names: Sequence[str]) -> "Axis":
        """A y axis with a name at each of 0, 1, 2, ..., from the top down."""
        return cls(limits=(len(names) - 0.5, -0.5), ticks=range(len(names)), names=names)

    def fitted(self, values: Floats, most_ticks: int) -> "Axis":
        """The same, with limits, ticks and names that suit these values."""
        scaled = self._scaled(values)
        scaled = scaled[np.isfinite(scaled)]
        ends = [scaled.min(), scaled.max()] if len(scaled) else [0.0, 1.0]
        for side, limit in enumerate(self.limits):
            ends[side] = ends[side] if limit is None else self._scaled(limit)
        room = _PADDING * (ends[1] - ends[0])
        if abs(room) <= 1e-12 * abs(ends[0]):
            room = 0.1 * abs(ends[0]) or 1
            ends[1] += room * (None not in self.limits)
        ends[0] -= room * (self.limits[0] is None)
        ends[1] += room * (self.limits[1] is None)
        first, last = 10 ** np.array(ends) if self.log else ends
        low, high = sorted([first, last])
        ticks = self._round_numbers(low, high, most_ticks) if self.ticks is None else self.ticks
        ticks = np.asarray(ticks, dtype=np.float64)
        names = _names(ticks) if self.names is None else self.names
        return replace(self, limits=(first, last), ticks=ticks, names=names)

    def share(self, values: Any) -> Floats:
        """How far along a fitted axis each value lies. Those beyond an end stop there."""
        first, last = self._scaled(self.limits)
        return np.clip((self._scaled(values) - first) / (last - first), 0, 1)

    def _scaled(self, values: Any) -> Floats:
        values = np.asarray(values, dtype=np.float64)
        with np.errstate(divide="ignore"):
            return np.log10(np.maximum(values, 0)) if self.log else values

    def _round_numbers(self, low: float, high: float, most: int) -> Floats:
        if self.log and high > 8 * low:
            powers = np.arange(np.floor(np.log10(low)), np.log10(high) + 1)
            for digits in ([1, 2, 5], [1, 3], [1]):
                ticks = np.outer(10**powers, digits).ravel()
                if len(ticks := ticks[(ticks >= low) & (ticks <= high)]) <= most:
                    break
            return ticks[:: -(-len(ticks) // most)]
        least = max((high - low) / most, self.whole)
        steps = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
        step = steps[steps >= least * (1 - 1e-9)][0]
        ticks = np.arange(np.ceil(low / step - 1e-9), high / step + 1e-9) * step + 0.0
        # One number alone gives no scale.
        return ticks if len(ticks) > 1 or most > 5 else self._round_numbers(low, high, 2 * most)


def _names(ticks: Floats) -> list[str]:
    """The fewest digits that give each tick's value."""
    for digits in range(1, 16):
        rounded = np.array([float(f"{tick:.{digits}g}") for tick in ticks])
        if np.all(np.abs(rounded - ticks) <= 1e-3 * np.abs(np.diff(ticks)).min(initial=1)):
            break
    is_plain = np.abs(ticks).max(initial=0) < 1e6
    return [f"{tick:,.15g}" if is_plain else f"{tick:.{digits}g}" for tick in rounded]
