"""Counting the pairs of rows whose risks are in the order of their events."""

from typing import NamedTuple

import numpy as np

from featsift.runtime.arrays import Array, Floats, Indices


class Pairs(NamedTuple):
    """For each row, the pairs whose order is known, and those that the risks put in that order.

    A pair whose risks are `tied` counts as half concordant.
    """

    known: Floats
    concordant: Floats
    tied: Floats


class Order:
    """Which rows of one pool are known to outlast which.

    The earlier row must have had its event. An event comes before a censoring of the same time, and
    tied events have no order.
    """

    def __init__(self, events: Array, times: Floats, pools: Indices) -> None:
        span = 2 * len(times)
        moments = pools * span + 2 * _ranks(times) + ~events
        self._events, self._rows = events, np.argsort(moments)
        self._ended = self._rows[events[self._rows]]
        # The places of the rows that outlast each event, and of the events that each row outlasts.
        later = moments[events] + 1, (pools[events] + 1) * span
        self._later = np.searchsorted(moments[self._rows], later)
        self._earlier = np.searchsorted(moments[self._ended], [pools * span, moments])

    @property
    def has_pairs(self) -> bool:
        return bool((self._later[1] > self._later[0]).any())

    def as_earlier(self, risks: Floats) -> Pairs:
        """The pairs in which each row is the earlier."""
        levels, pairs = _ranks(risks), np.zeros((3, len(risks)))
        pairs[:, self._events] = _count(levels[self._rows], self._later, levels[self._events])
        return Pairs(*pairs)

    def as_later(self, risks: Floats) -> Pairs:
        levels = _ranks(-risks)
        return _count(levels[self._ended], self._earlier, levels)


def _ranks(values: Array) -> Indices:
    return np.unique(values, return_inverse=True)[1]


def _count(levels: Indices, ends: Indices, under: Indices) -> Pairs:
    """For each range of places, its length, and how many of its levels are below `under`.

    Each pass parts the levels by one bit, as a wavelet matrix does, and narrows every range to the
    levels that still agree with its own. So the time grows with n log n and not with the pairs.
    """
    known, below = ends[1] - ends[0], np.zeros(len(under), np.intp)
    for bit in reversed(range(int(max(levels.max(initial=0), under.max(initial=0))).bit_length())):
        is_low, is_over = (levels >> bit) & 1 == 0, (under >> bit) & 1 == 1
        n_low = np.append(0, is_low.cumsum())
        lows = n_low[ends]
        below += is_over * (lows[1] - lows[0])
        ends = np.where(is_over, n_low[-1] + ends - lows, lows)
        levels = np.concatenate([levels[is_low], levels[~is_low]])
    tied = (ends[1] - ends[0]).astype(np.float64)
    return Pairs(known.astype(np.float64), below + tied / 2, tied)
