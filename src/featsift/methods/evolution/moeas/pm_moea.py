"""PM-MOEA: children lie between an upper and a lower pattern, both mined from the elites."""

from dataclasses import dataclass, field

import moocore
import numpy as np
from numpy.random import Generator

from featsift.methods.evolution.moeas.bitsets import (
    PackedEvolution,
    all_on,
    count_ones,
    pack,
    pack_members,
    scatter_bits,
    take_bits,
    unpack,
    unseen,
)
from featsift.methods.evolution.moeas.kernels import (
    N_PATTERNS,
    PATTERN_GRID,
    balanced_flip,
    evolve_patterns,
    rate_patterns,
)
from featsift.methods.evolution.moeas.survival import last_front, places_in_group, truncated
from featsift.methods.evolution.operators import masks_of_sizes, tournaments
from featsift.methods.evolution.population import Population
from featsift.runtime.arrays import Array, Floats, Indices, Masks


@dataclass(eq=False)
class PMMOEAEvolution(PackedEvolution):
    """Tian, Lu, Zhang, Cheng and Jin's pattern mining based algorithm.

    Attributes
    ----------
    upper, lower : arrays of shape (n_patterns, n_words)
        Patterns that contain many elites, and patterns that many elites contain.
    """

    upper: Array = field(init=False)
    lower: Array = field(init=False)

    def start(self) -> Population:
        problem = self.problem
        self.upper, self.lower = pack(np.zeros((2, N_PATTERNS, problem.n_features), dtype=bool))
        sizes = _mostly_few(problem.rng, problem.max_size, self.population_size)
        masks = masks_of_sizes(problem.rng, sizes, problem.n_features)
        return pack_members(problem.evaluate(masks))

    def vary(self, parents: Population) -> Masks:
        rng, n_features, bitsets = self.problem.rng, self.problem.n_features, parents.masks
        elites = bitsets[parents.ranks == 0]
        union = np.bitwise_or.reduce(elites)
        if len(used := np.flatnonzero(unpack(union, n_features))):
            rows = take_bits(elites, used)
            upper = mine(rng, take_bits(self.upper, used), rows, is_upper=True)
            lower = mine(rng, take_bits(self.lower, used), rows, is_upper=False)
            self.upper = _stored(upper, used, self.upper & ~union)
            self.lower = _stored(lower, used, self.lower & ~union)
        first, second = bitsets[
            tournaments(rng, len(bitsets) // 2 * 2, parents.ranks).reshape(2, -1)
        ]
        children = cross_between(rng, first, second, self.upper & union, self.lower & union)
        balanced_flip(children, all_on(len(children), n_features), 1 / n_features, rng)
        return unpack(unseen(children, bitsets), n_features)

    def survive(self, parents: Population, children: Population) -> Population:
        pool = parents + pack_members(children)
        return truncated(pool, self.population_size, (self.problem.n_features, 1))


def _mostly_few(rng: Generator, most: int, count: int) -> Indices:
    return (rng.random(count) ** 2 * most).astype(np.intp) + 1


def cross_between(rng: Generator, first: Array, second: Array, upper: Array, lower: Array) -> Array:
    """Children that hold a lower pattern, and mix their parents within an upper one."""
    used = lower.any(axis=0)
    nests = ~np.any(lower[:, used] & ~upper[:, None, used], axis=2)
    children, differ = first.copy(), first ^ second
    if nests.any():
        uppers, lowers = upper[nests.any(axis=1)], lower[nests.any(axis=0)]
        ceilings = uppers[rng.integers(len(uppers), size=len(first))]
        floors = lowers[rng.integers(len(lowers), size=len(first))]
        children &= ceilings
        children |= floors
        differ &= ceilings & ~floors
    balanced_flip(children, differ, 0.5, rng)
    return children


def _stored(found: Masks, used: Indices, elsewhere: Array) -> Array:
    """Patterns found on the used features. Elsewhere each place in the list keeps its old bits."""
    patterns = scatter_bits(found, used, elsewhere.shape[1])
    patterns[: len(elsewhere)] |= elsewhere[: len(found)]
    return patterns


def mine(rng: Generator, old: Masks, elites: Masks, *, is_upper: bool) -> Masks:
    """At most 20 patterns that match many elites closely."""
    n_features, rows = elites.shape[1], pack(elites)
    everything, sizes = all_on(1, n_features), count_ones(rows)
    weights = sizes.astype(np.float64) if is_upper else 1 / np.maximum(sizes, 1)
    # By De Morgan's laws, flipping every bit turns unions into intersections.
    flipped = everything if is_upper else np.zeros_like(everything)
    counts = _mostly_few(rng, len(rows), N_PATTERNS)
    picked = np.nonzero(masks_of_sizes(rng, counts, len(rows)))[1]
    joined = np.bitwise_and.reduceat((rows ^ flipped)[picked], counts.cumsum() - counts) ^ flipped
    built = unseen(np.concatenate([pack(old), joined, rows]))
    built = built[count_ones(built ^ flipped) != 1]

    # Patterns that single out one feature are many, so they are rated before any is built.
    points = np.empty((len(built) + n_features, 2))
    rate_patterns(built, rows, weights, is_upper, points[: len(built)])
    points[len(built) :] = rate_single_patterns(elites, weights, is_upper=is_upper)
    chosen = _shortlist(rng, points)
    singles = pack(chosen[chosen >= len(built), None] - len(built) == np.arange(n_features))
    start = np.concatenate([built[chosen[chosen < len(built)]], singles ^ flipped])
    found = evolve_patterns(start, rows, weights, is_upper, everything[0], 1 / n_features, rng)
    return unpack(found, n_features)


def rate_single_patterns(elites: Masks, weights: Floats, *, is_upper: bool) -> Floats:
    """`rate_patterns` for each feature alone or, if upper, for all features but it."""
    matches = elites != is_upper
    counts, totals = matches.sum(axis=0), np.einsum("i,ij->j", weights, matches)
    fits = totals / (max(elites.shape[1] - 1, 1) if is_upper else 1) / np.maximum(counts, 1)
    return 1 - np.column_stack([counts / len(elites), np.rint(fits * PATTERN_GRID) / PATTERN_GRID])


def _shortlist(rng: Generator, points: Floats) -> Indices:
    """The fronts that could survive, with at most 20 random patterns at any one point."""
    ranks = moocore.pareto_rank(points)
    close = rng.permutation(np.flatnonzero(ranks <= last_front(ranks, N_PATTERNS)))
    return close[places_in_group(points[close].view(complex).ravel()) < N_PATTERNS]
