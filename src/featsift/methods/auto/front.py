"""The front of a route."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from featsift.methods.auto.calibration import class_corners, discriminant
from featsift.methods.auto.choice import Choice
from featsift.methods.front import Front
from featsift.methods.job import Job
from featsift.methods.prefixes import judged_front
from featsift.runtime.arrays import Floats, Indices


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


def path_front(job: Job, choice: Choice) -> PathFront:
    """Linear panels are judged by their own formula, and others by nearest neighbours."""
    if choice.fitted is None:
        return PathFront(**vars(judged_front(job, choice.panels)), ordered=choice.panels)
    reference = choice.projector.reference
    outcome, responses = reference.data.outcome, reference.responses
    corners = class_corners(outcome, responses) if outcome.n_classes else responses[:0]

    def losses(fitted: Floats) -> Floats:
        if not outcome.n_classes:
            return np.square(fitted - responses)[:, 0]
        link = discriminant(fitted.T @ fitted / len(fitted), corners)
        sums = np.where(outcome.counts > 0, fitted @ link.matrix + link.intercepts, -np.inf)
        return outcome.losses(sums.argmax(axis=1))

    found, weights = np.array([losses(one) for one in choice.fitted]), outcome.error_weights
    errors = found @ weights
    return PathFront(
        subsets=[np.sort(panel) for panel in choice.panels],
        errors=errors,
        standard_errors=np.linalg.norm((found - errors[:, None]) * weights, axis=1),
        measure=outcome.error_name,
        names=job.data.names,
        ordered=choice.panels,
    )
