"""An outcome as bounds on a normal variable, so that only its order matters."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from featsift.data.outcomes import Outcome
from featsift.data.units import Units
from featsift.runtime.arrays import Floats

# Each class costs a search of its own, and one that is this far down the list is too small to help.
MOST_CLASSES = 20


class Bounds(NamedTuple):
    """Each unit's latent value lies from `low` to `high`. `middle` is a likely one."""

    low: Floats
    middle: Floats
    high: Floats

    def in_units(self, units: Units) -> "Bounds":
        """Rows that are combined keep their bounds only if they agree in them."""
        middle = units.apply(self.middle[:, None])[:, 0]
        if units.are_means:
            first = units.members.indices[units.members.indptr[:-1]]
            if np.allclose(middle, self.middle[first]):
                return Bounds(*(part[first] for part in self))
        return self if units.are_rows else Bounds(middle, middle, middle)

    def centred(self) -> "Bounds":
        """Two classes leave the scale free, and about 0 its wandering costs no precision."""
        ends = np.concatenate([self.low, self.high])
        centre = np.median(ends[np.isfinite(ends)])
        return Bounds(*(part - centre for part in self))


def latent_bounds(outcome: Outcome) -> list[Bounds]:
    """One for each thing to explain: the outcome, or each of several classes against the rest."""
    return outcome.choose(classification=_of_classes, regression=_of_values, survival=_of_times)(
        outcome
    )


def _of_classes(outcome: Outcome) -> list[Bounds]:
    codes = pd.factorize(outcome.values)[0]
    order = np.argsort(-np.bincount(codes), kind="stable")
    return [_of_order(codes == code) for code in order[: 1 if len(order) <= 2 else MOST_CLASSES]]


def _of_values(outcome: Outcome) -> list[Bounds]:
    return [_of_order(outcome.values)]


def _of_order(values: Floats) -> Bounds:
    ordered = np.sort(values)
    below, through = (np.searchsorted(ordered, values, side) for side in ("left", "right"))
    return _of_shares(below / len(values), through / len(values), through - below == 1)


def _of_times(outcome: Any) -> list[Bounds]:
    """A censored row's event lies anywhere beyond its time."""
    before, after = 1 - outcome.curve.before(outcome.times), 1 - outcome.curve.at(outcome.times)
    events, times = outcome.events, outcome.times
    is_alone = events & ~pd.DataFrame({"event": events, "time": times}).duplicated(keep=False)
    shares = np.where(events, before, after), np.where(events, after, 1)
    return [_of_shares(*shares, is_alone.to_numpy())]


def _of_shares(below: Floats, through: Floats, is_alone: Any) -> Bounds:
    middle = ndtri((below + through) / 2)
    low, high = (np.where(is_alone, middle, ndtri(share)) for share in (below, through))
    return Bounds(low, middle, high)
