"""SLMEA: features that the elites use alike are grouped, and varied as one bit."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from featsift.methods.evolution.loop import Evolution
from featsift.methods.evolution.moeas.survival import one_per_point
from featsift.methods.evolution.operators import flip_bits, mate
from featsift.methods.evolution.population import Population
from featsift.runtime.arrays import Indices, Masks

_FIRST_GROUPED_GENERATION = 20
_MAX_GROUPS = 200
_MAX_ARCHIVE = 100


@dataclass(eq=False)
class SLMEAEvolution(Evolution):
    """Tian, Feng, Zhang and Sun's fast clustering based algorithm.

    Attributes
    ----------
    grouped_share, n_groups, growth, last_success
        The source's P, K, R and L.
    is_grouped : bool array
        Which of the latest children were made from groups.
    """

    grouped_share: float = field(default=0.5, init=False)
    n_groups: int = field(default=10, init=False)
    growth: float = field(default=1.0, init=False)
    last_success: float = field(default=0.0, init=False)
    archive: Population = field(init=False)
    is_grouped: Masks = field(init=False)

    def start(self) -> Population:
        problem, rng = self.problem, self.problem.rng
        masks = np.zeros((self.population_size, problem.n_features), dtype=bool)
        for mask in masks:
            mask[rng.integers(problem.n_features, size=rng.integers(problem.max_size) + 1)] = True
        population = one_per_point(problem.evaluate(masks))
        self.archive = population.elites
        return population

    def vary(self, parents: Population) -> Masks:
        rng, count = self.problem.rng, self.population_size
        first, second = mate(rng, parents, count)
        is_late = self.problem.generation >= _FIRST_GROUPED_GENERATION
        # Pairs are drawn independently, so the grouped ones may as well come first.
        n_grouped = rng.binomial(count, self.grouped_share) if is_late else 0
        self.is_grouped = np.arange(count) < n_grouped
        children = parents.masks[first]
        plain_variation(rng, children[n_grouped:], parents.masks, second[n_grouped:])
        if is_late:
            pairs = np.concatenate([first[:n_grouped], second[:n_grouped]])
            groups = self.find_groups()
            vary_groups(rng, children[:n_grouped], parents, pairs, groups, self.problem.max_size)
        return children

    def survive(self, parents: Population, children: Population) -> Population:
        self.adapt(children.ranks == 0)
        population = one_per_point(parents + children).best(self.population_size)
        self.archive = one_per_point(self.archive + population.elites).elites
        if len(self.archive) > _MAX_ARCHIVE:
            self.archive = self.archive[
                self.problem.rng.permutation(len(self.archive))[:_MAX_ARCHIVE]
            ]
        return population

    def find_groups(self) -> list[Indices]:
        """Groups of the features that some of the archive holds, then none, then all."""
        masks = self.archive.masks
        in_some, in_all = masks.any(axis=0), masks.all(axis=0)
        mixed = np.flatnonzero(in_some & ~in_all)
        groups = []
        if len(mixed):
            self.n_groups = min(_MAX_GROUPS, len(mixed), math.ceil(self.n_groups * self.growth))
            if (width := len(mixed) // self.n_groups) == 1:
                groups = list(mixed[:, None])
            else:
                mixed = mixed[order_by_likeness(self.problem.rng, masks[:, mixed])]
                groups = np.split(mixed, width * np.arange(1, self.n_groups + 1))
        groups += [np.flatnonzero(~in_some), np.flatnonzero(in_all)]
        return [group for group in groups if len(group)]

    def adapt(self, is_good: Masks) -> None:
        """Lean to the kind of child that does better, and regroup as grouped ones improve."""
        if self.is_grouped.all() or not self.is_grouped.any():
            return
        success, plain_success = is_good[self.is_grouped].mean(), is_good[~self.is_grouped].mean()
        share = (self.grouped_share + success / (success + plain_success)) / 2
        self.grouped_share = min(max(share, 0.05), 0.95)
        # Falling just short of the last success keeps the rounding up from adding a group.
        damped = success / (1 + 1e-5 / np.count_nonzero(self.is_grouped))
        self.growth = math.exp((damped - self.last_success) / self.n_groups)
        self.last_success = success


def order_by_likeness(rng: Generator, masks: Masks) -> Indices:
    """Order columns by their Jaccard distance to one that is on in nearest half the rows."""
    counts = masks.sum(axis=0)
    imbalance = np.abs(2 * counts - len(masks))
    reference = rng.choice(np.flatnonzero(imbalance == imbalance.min()))
    both = masks[masks[:, reference]].sum(axis=0)
    return np.argsort(-both / (counts + counts[reference] - both), kind="stable")


def plain_variation(rng: Generator, children: Masks, donors: Masks, partners: Indices) -> None:
    """Give each child the tail of its partner among the donors, and flip about one bit."""
    cuts = rng.integers(children.shape[1], size=len(children)) + 1
    for child, partner, cut in zip(children, partners.tolist(), cuts.tolist(), strict=True):
        child[cut:] = donors[partner, cut:]
    flip_bits(rng, children)


def vary_groups(
    rng: Generator,
    children: Masks,
    parents: Population,
    pairs: Indices,
    groups: list[Indices],
    max_size: int,
) -> None:
    """Overwrite the children, varying one bit per group.

    `pairs` lists every child's first parent, and then every child's second.
    """
    widths = np.array([len(group) for group in groups])
    # One group holds nearly all the features, so it is counted and filled as "the rest".
    widest = int(widths.argmax())
    others = [place for place in range(len(groups)) if place != widest]
    counts = np.zeros((len(parents), len(groups)), dtype=np.intp)
    for place in others:
        counts[:, place] = parents.masks.take(groups[place], axis=1).sum(axis=1)
    counts[:, widest] = parents.sizes - counts.sum(axis=1)
    bits, partners = np.split(rng.random((len(pairs), len(groups))) * widths < counts[pairs], 2)
    plain_variation(rng, bits, partners, np.arange(len(bits)))
    children[:] = bits[:, [widest]]
    for place in others:
        children[:, groups[place]] = bits[:, [place]]
    # `Problem` would trim these too, but by shuffling nearly all the features of each.
    for row in np.flatnonzero(bits[:, widest] & (widths[widest] > max_size)):
        chosen = rng.choice(np.flatnonzero(children[row]), max_size, replace=False)
        children[row] = False
        children[row, chosen] = True
