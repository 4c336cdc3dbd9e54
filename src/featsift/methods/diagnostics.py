"""What a search has to show of its own work. The report draws each part that is there."""

from typing import Any

import numpy as np
import pandas as pd

from featsift.runtime.arrays import Array, Floats, best_first
from featsift.runtime.records import Record

_MOST_BARS = 20
_MOST_POINTS = 1_000


class Bars(Record):
    """The highest-ranked features, each with a span from its row of `spans`."""

    measure: str
    features: list[str]
    spans: Floats
    chosen: list[bool]

    @classmethod
    def of(cls, selector: Any, measure: str = "Score", spans: Floats | None = None) -> "Bars":
        scores = selector.scores_
        finite = np.flatnonzero(np.isfinite(scores))
        top = finite[best_first(scores[finite])[:_MOST_BARS]]
        return cls(
            measure=measure,
            features=selector.front_.names[top].tolist(),
            spans=np.outer(scores[top], [0, 1]) if spans is None else spans[top],
            chosen=selector.support_[top].tolist(),
        )


class Shrinking(Record):
    """LMSSS's features, as rows of score and frequency, by how far they came."""

    measure: str
    passed: Array
    searched: Array
    chosen: Array

    @classmethod
    def of(cls, selector: Any) -> "Shrinking":
        points = np.column_stack([selector.scores_, selector.frequencies_])
        in_space = np.isin(np.arange(len(points)), selector.shrunk_space_)
        return cls(
            measure="MIC" if selector.score_func is None else "Filter score",
            passed=points[~np.isnan(selector.frequencies_) & ~in_space][:_MOST_POINTS],
            searched=points[in_space & ~selector.support_][:_MOST_POINTS],
            chosen=points[in_space & selector.support_][:_MOST_POINTS],
        )


class Diagnostics(Record):
    """`convergence` has rows of subsets evaluated and the front's hypervolume."""

    route: str | None = None
    bars: Bars | None = None
    shrinking: Shrinking | None = None
    convergence: Array | None = None


def convergence(history: pd.DataFrame) -> Array:
    rows = history[["evaluations", "hypervolume"]].to_numpy(dtype=np.float64)
    return rows[np.unique(np.linspace(0, len(rows) - 1, _MOST_POINTS).round().astype(int))]
