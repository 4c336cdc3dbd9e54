"""Counting the pairs of rows whose risks are in the order of their events."""

from typing import NamedTuple

import numpy as np

from featsift.runtime.arrays import Array, Floats, Indices


class Pairs(NamedTuple):
    """For each row, the pairs whose order is known, and those that the risks put in that order.

    A tie of risks counts a half.
    """

    known: Floats
    concordant: Floats


def count_pairs(events: Array, times: Floats, risks: Floats, sets: Indices) -> tuple[Pairs, Pairs]:
    """The pairs within a set in which each row is the earlier, and those in which it is the later.

    A pair's order is known if the earlier row had its event. An event comes before a censoring of
    the same time, and tied events have no order.
    """
    span = 2 * len(times)
    moments, levels = sets * span + 2 * _ranks(times) + ~events, _ranks(risks)
    first, last = sets * span, (sets + 1) * span
    outlasting = _count(moments, levels, moments + 1, last, levels)
    outlasted = _count(moments[events], -levels[events], first, moments, -levels)
    return Pairs(outlasting.known * events, outlasting.concordant * events), outlasted


def _ranks(values: Array) -> Indices:
    return np.unique(values, return_inverse=True)[1]


def _count(moments: Indices, levels: Indices, low: Indices, high: Indices, under: Indices) -> Pairs:
    """For each range of moments, the points in it, and those with a level below `under`.

    A prefix of the points is a few blocks whose sizes are powers of 2. Each is searched in order of
    level, so the time grows with n log² n and not with the pairs.
    """
    order = np.argsort(moments)
    ends, levels = np.searchsorted(moments[order], [low, high]), levels[order]
    width, below = 2 * len(under) + 1, np.zeros(ends.shape)
    for power in range(len(order).bit_length()):
        keys = np.sort((np.arange(len(order)) >> power) * width + levels)
        blocks = (ends >> power) - 1
        sought = blocks * width + under
        middle = (keys.searchsorted(sought) + keys.searchsorted(sought, "right")) / 2
        below += np.where(blocks % 2 == 0, middle - (blocks << power), 0)
    return Pairs((ends[1] - ends[0]).astype(np.float64), below[1] - below[0])
