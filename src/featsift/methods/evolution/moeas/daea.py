"""DAEA: mating among neighbours, and survival that weeds out near-duplicates."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from featsift.methods.evolution.moeas.bitsets import (
    PackedEvolution,
    all_on,
    count_ones,
    pack_members,
    unpack,
    unseen,
)
from featsift.methods.evolution.moeas.kernels import find_lookalikes, flip, flip_proper_part
from featsift.methods.evolution.moeas.survival import (
    group_equal_points,
    last_front,
    places_in_group,
    points_of,
    spans,
    squared_distances,
)
from featsift.methods.evolution.operators import half_on_masks, size_uniform_masks
from featsift.methods.evolution.population import Population
from featsift.runtime.arrays import Array, Indices, Masks

START_SIZE_PER_MEMBER = 3


@dataclass(eq=False)
class DAEAEvolution(PackedEvolution):
    """Xu, Xue and Zhang's duplication analysis based algorithm."""

    def start(self) -> Population:
        problem, count = self.problem, self.population_size
        largest = min(START_SIZE_PER_MEMBER * count, problem.max_size)
        draw = half_on_masks if largest == problem.n_features else size_uniform_masks
        masks = draw(problem.rng, count, problem.n_features, largest)
        return pack_members(problem.evaluate(masks))

    def vary(self, parents: Population) -> Masks:
        rng, n_features = self.problem.rng, self.problem.n_features
        children = parents.masks.copy()
        flip_proper_part(children, children ^ children[pick_partners(rng, parents)], rng)
        mutate(rng, children, n_features)
        return unpack(unseen(children), n_features)

    def survive(self, parents: Population, children: Population) -> Population:
        rng, count, n_features = self.problem.rng, self.population_size, self.problem.n_features
        merged = parents + pack_members(children)
        pool = merged.distinct()
        if len(pool) <= count:
            return pool + merged[rng.choice(len(merged), count - len(pool), replace=False)]
        is_spare = find_spare_lookalikes(rng, pool, n_features)
        if np.count_nonzero(~is_spare) > count:
            pool = pool[~is_spare]
        return best_with_rare_sizes(pool, count)


def pick_partners(rng: Generator, parents: Population) -> Indices:
    """For each member another: four times in five, one of the fifth that score most like it."""
    count = len(parents)
    members, points = np.arange(count), points_of(parents)
    distances = squared_distances(points, spans(points)).astype(np.float32)
    np.fill_diagonal(distances, np.inf)
    # Distances order as their bits do. Sorting with the index below them is a fast stable argsort.
    nearest = np.sort(distances.view(np.int32).astype(np.int64) << 32 | members, axis=1)
    n_neighbours = min(max(4, -(-count // 5)), count - 1)
    reach = np.where(rng.random(count) < 0.8, n_neighbours, count - 1)
    return nearest[members, rng.integers(reach)] & (2**32 - 1)


def mutate(rng: Generator, bitsets: Array, n_features: int) -> None:
    """Flip about one bit per mask, or in a fifth of the masks about one each way."""
    sizes, is_plain = count_ones(bitsets), rng.random(len(bitsets)) < 0.8
    one_chances = 1 / np.where(is_plain, n_features, sizes + 1)
    zero_chances = 1 / np.where(is_plain, n_features, n_features - sizes + 1)
    flip(bitsets, all_on(len(bitsets), n_features), one_chances, zero_chances, rng)


def find_spare_lookalikes(rng: Generator, pool: Population, n_features: int) -> Masks:
    """Packed members that score the same as another and share much with it, but one per score."""
    groups = group_equal_points(pool)[1]
    least_unlike = 0.8 - 0.6 * (pool.sizes - 1) / max(n_features - 1, 1)
    is_spare = find_lookalikes(pool.masks, groups, pool.sizes * (1 - least_unlike))
    flagged = rng.permutation(np.flatnonzero(is_spare))
    is_spare[flagged] = places_in_group(groups[flagged]) > 0
    return is_spare


def best_with_rare_sizes(pool: Population, n_members: int) -> Population:
    """Whole fronts while they fit. From the next, always a size that is rarest so far."""
    last = last_front(pool.ranks, n_members)
    kept, front = np.flatnonzero(pool.ranks < last), np.flatnonzero(pool.ranks == last)
    order = np.concatenate([kept, front[np.argsort(-pool.crowding[front], kind="stable")]])
    # A candidate's turn comes when every other size has been taken as often as its own.
    turns = places_in_group(pool.sizes[order])
    turns[: len(kept)] = -1
    return pool[order[np.argsort(turns, kind="stable")[:n_members]]]
