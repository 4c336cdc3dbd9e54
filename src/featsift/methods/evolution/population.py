"""A population as arrays, and NSGA-II's way of ordering it."""

from dataclasses import dataclass

import moocore
import numpy as np

from featsift.runtime.arrays import Array, Floats, Indices, Masks
from featsift.runtime.kernels import kernel
from featsift.runtime.threads import cached


@dataclass(frozen=True, eq=False)
class Population:
    """Evaluated subsets. Size and error are both minimised.

    Attributes
    ----------
    masks : bool array of shape (n_members, n_features)
    errors : array of shape (n_members,)
        Infinite where the objective failed.
    sizes : array of shape (n_members,)
    keys : array of shape (n_members,)
        Equal for equal masks. Their values differ between processes, so never order by them.
    """

    masks: Masks
    errors: Floats
    sizes: Indices
    keys: Indices

    def __len__(self) -> int:
        return len(self.errors)

    def __getitem__(self, members: Array | slice) -> "Population":
        return Population(
            self.masks[members], self.errors[members], self.sizes[members], self.keys[members]
        )

    def __add__(self, other: "Population") -> "Population":
        return Population(
            np.concatenate([self.masks, other.masks]),
            np.concatenate([self.errors, other.errors]),
            np.concatenate([self.sizes, other.sizes]),
            np.concatenate([self.keys, other.keys]),
        )

    @cached
    def ranks(self) -> Indices:
        """Each member's front, from 0. Failed members come last."""
        points = np.empty((len(self), 2))
        points[:, 0] = np.where(self.errors < np.inf, self.sizes, np.inf)
        points[:, 1] = self.errors
        return moocore.pareto_rank(points)

    @cached
    def crowding(self) -> Floats:
        """The gap around each member in its front. Of equal points, only the first has one."""
        return _crowding(np.lexsort((self.sizes, self.ranks)), self.ranks, self.sizes, self.errors)

    @property
    def elites(self) -> "Population":
        return self[self.ranks == 0]

    def best(self, n_members: int) -> "Population":
        """Whole fronts while they fit, then the least crowded. Earlier members win ties."""
        order = np.lexsort((-self.crowding, self.ranks))[:n_members]
        survivors = self[order]
        # Dropping the worst changes no rank, and mating reuses the crowding of the whole pool.
        vars(survivors).update(ranks=self.ranks[order], crowding=self.crowding[order])
        return survivors

    def distinct(self) -> "Population":
        """The first member with each mask."""
        return self[np.sort(np.unique(self.keys, return_index=True)[1])]


@kernel
def _crowding(order: Indices, ranks: Indices, sizes: Indices, errors: Floats) -> Floats:
    """`order` sorts by front and then by size. Along a front, the error falls as size rises."""
    crowding = np.zeros(len(order))
    points = np.empty_like(order)
    count = 0
    for place, member in enumerate(order):
        if count == 0 or sizes[member] != sizes[points[count - 1]]:
            points[count] = member
            count += 1
        if place + 1 < len(order) and ranks[order[place + 1]] == ranks[member]:
            continue
        first, last = points[0], points[count - 1]
        if errors[first] < np.inf:
            crowding[first] = crowding[last] = np.inf
            for inner in range(1, count - 1):
                before, after = points[inner - 1], points[inner + 1]
                size_gap = (sizes[after] - sizes[before]) / (sizes[last] - sizes[first])
                error_gap = (errors[before] - errors[after]) / (errors[first] - errors[last])
                crowding[points[inner]] = size_gap + error_gap
        count = 0
    return crowding
