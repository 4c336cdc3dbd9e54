"""The front of a route."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from featsift.methods.front import Front
from featsift.methods.job import Job
from featsift.methods.prefixes import judged_front
from featsift.runtime.arrays import Indices


@dataclass(frozen=True, eq=False)
class PathFront(Front):
    """A front that ends where more features stop helping, so that its largest subset is its best.

    Its optimistic errors are shown, but choose nothing.

    Attributes
    ----------
    ordered : list of ndarray
        The subsets again, each with its strongest features first.
    """

    ordered: list[Indices] = field(default_factory=list, repr=False)

    def subset(self, size: int) -> Indices:
        """A subset of this size, or the largest if the front ends before it."""
        if size < self.sizes[0]:
            return super().subset(size)
        # Between two subsets, the smaller is topped up from the larger.
        below = np.searchsorted(self.sizes, size, side="right") - 1
        return np.sort(pd.unique(np.concatenate(self.ordered[below : below + 2]))[:size])


def path_front(job: Job, panels: list[Indices]) -> PathFront:
    return PathFront(**vars(judged_front(job, panels)), ordered=panels)
