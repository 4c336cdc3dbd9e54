"""SparseEA, and the start and operators that other searches take from it."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from featsift.errors import notify
from featsift.methods.evolution.loop import Evolution
from featsift.methods.evolution.moeas.bitsets import (
    PackedEvolution,
    all_on,
    pack_members,
    switch_by_tournament,
    unpack,
)
from featsift.methods.evolution.moeas.survival import one_per_point
from featsift.methods.evolution.operators import mate, tournaments
from featsift.methods.evolution.population import Population
from featsift.runtime.arrays import Array, Floats, Indices, Masks


@dataclass(eq=False)
class ScoredEvolution(Evolution):
    """Starts from masks that lean to the features that do well alone.

    Attributes
    ----------
    count_single_features : bool
        Whether trying each feature alone is charged to the budget.
    scores : array of shape (n_features,)
        The dense rank of each feature's error alone, from 1.
    """

    count_single_features: bool
    scores: Floats = field(init=False)
    _leaders: Indices = field(init=False)

    def start(self) -> Population:
        problem, count = self.problem, self.population_size
        errors = problem.single_errors()
        if self.count_single_features:
            problem.spent += problem.n_features
            if problem.spent + count >= problem.budget:
                notify(
                    f"Trying {problem.n_features:,} features alone and the first population use up "
                    f"all {problem.budget:,} evaluations, so nothing evolves. "
                    "Raise n_evaluations, or set count_single_features=False."
                )
        _, self._leaders, ranks = np.unique(errors, return_index=True, return_inverse=True)
        self.scores = ranks + 1.0
        masks = np.zeros((count, problem.n_features), dtype=bool)
        for mask in masks:
            n_tournaments = int(problem.rng.integers(problem.max_size)) + 1
            mask[tournaments(problem.rng, n_tournaments, self.scores)] = True
        return problem.evaluate(masks)

    def best_singles(self) -> Population:
        """The one-feature masks that could survive: the first with each of the lowest errors."""
        leaders = self._leaders[: self.population_size]
        singles = self.problem.evaluate(leaders[:, None] == np.arange(self.problem.n_features))
        self.problem.spent -= len(singles)  # They have been tried already.
        return singles


@dataclass(eq=False)
class SparseEAEvolution(ScoredEvolution, PackedEvolution):
    """Tian, Zhang, Wang and Jin's algorithm: a child differs from its parent in two bits."""

    def start(self) -> Population:
        return self.survive(pack_members(super().start()), self.best_singles())

    def vary(self, parents: Population) -> Masks:
        children, partners = self.pair(parents)
        scored_crossover(self.problem.rng, children, partners, self.scores)
        scored_mutation(self.problem.rng, children, self.scores)
        return unpack(children, self.problem.n_features)

    def survive(self, parents: Population, children: Population) -> Population:
        return one_per_point(parents + pack_members(children)).best(self.population_size)

    def pair(self, parents: Population) -> tuple[Array, Array]:
        """Copies of the two parents of each child."""
        first, second = mate(self.problem.rng, parents, self.population_size)
        return parents.masks[first], parents.masks[second]


def scored_crossover(rng: Generator, children: Array, partners: Array, scores: Floats) -> None:
    """Each child takes a good feature from its partner, or drops a poor one that it alone has."""
    switch_on = rng.random(len(children)) < 0.5
    among = (children ^ partners) & np.where(switch_on[:, None], partners, children)
    switch_by_tournament(rng, children, among, scores, switch_on)


def scored_mutation(rng: Generator, children: Array, scores: Floats) -> None:
    """Each child gains a good feature, or drops a poor one."""
    switch_on = rng.random(len(children)) < 0.5
    among = children ^ all_on(1, len(scores)) * switch_on[:, None]
    switch_by_tournament(rng, children, among, scores, switch_on)
