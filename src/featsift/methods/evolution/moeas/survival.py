"""Steps of environmental selection that several searches share."""

import numpy as np

from featsift.methods.evolution.moeas.kernels import truncate
from featsift.methods.evolution.population import Population
from featsift.runtime.arrays import Array, Floats, Indices


def points_of(population: Population) -> Array:
    """Size and error as one complex number, which sorts, compares and has a distance.

    A failed member is given the worst error that there is.
    """
    errors = population.errors
    worst = errors.max(where=errors < np.inf, initial=errors.min(initial=0))
    return population.sizes + 1j * np.minimum(errors, worst)


def group_equal_points(population: Population) -> tuple[Indices, Indices]:
    """The first member with each pair of size and error, and each member's group."""
    pairs = population.sizes.astype(complex)
    pairs.imag = population.errors
    return np.unique(pairs, return_index=True, return_inverse=True)[1:]


def one_per_point(population: Population) -> Population:
    """The first member with each pair of size and error."""
    return population[np.sort(group_equal_points(population)[0])]


def places_in_group(groups: Array) -> Indices:
    """For each item, how many earlier items are in its group."""
    order = np.argsort(groups, kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return places


def last_front(ranks: Indices, n_members: int) -> int:
    """The front that brings the total to `n_members` or more."""
    return int(np.sort(ranks)[:n_members][-1])


def spans(points: Array) -> tuple[float, float]:
    """The range of the sizes and of the errors, or 1 where there is none."""
    return np.ptp(points.real) or 1, np.ptp(points.imag) or 1


def squared_distances(points: Array, units: tuple[float, float]) -> Floats:
    # Subtracting before scaling keeps equal gaps in size exactly equal.
    sizes, errors = points.real, points.imag
    return ((sizes[:, None] - sizes) / units[0]) ** 2 + ((errors[:, None] - errors) / units[1]) ** 2


def truncated(pool: Population, n_members: int, units: tuple[float, float]) -> Population:
    """Whole fronts while they fit. The next loses its most crowded members, one at a time.

    Distances are measured in `units` of size and error. Of equal members, the earliest go first.
    """
    if len(pool) <= n_members:
        return pool
    last = last_front(pool.ranks, n_members)
    is_kept = pool.ranks <= last
    front = np.flatnonzero(pool.ranks == last)[::-1]
    points, groups, counts = np.unique(
        points_of(pool)[front], return_inverse=True, return_counts=True
    )
    truncate(squared_distances(points, units), counts, np.count_nonzero(is_kept) - n_members)
    is_kept[front] = places_in_group(groups) < counts[groups]
    survivors = pool[is_kept]
    vars(survivors).update(ranks=pool.ranks[is_kept])  # Dropping the worst changes no rank.
    return survivors
