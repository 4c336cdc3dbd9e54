"""MSKEA: SparseEA's operators at first, and later the elites' own frequencies."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from featsift.methods.evolution.moeas.bitsets import (
    pack,
    pack_members,
    switch_by_tournament,
    unpack,
)
from featsift.methods.evolution.moeas.kernels import redraw
from featsift.methods.evolution.moeas.sparse_ea import (
    SparseEAEvolution,
    scored_crossover,
    scored_mutation,
)
from featsift.methods.evolution.moeas.survival import one_per_point, points_of, spans, truncated
from featsift.methods.evolution.operators import flip_bits
from featsift.methods.evolution.population import Population
from featsift.runtime.arrays import Array, Floats, Indices, Masks

# The share of the budget at which the last stage starts. Its square starts the middle one.
_LAST_STAGE = 0.618


@dataclass(eq=False)
class MSKEAEvolution(SparseEAEvolution):
    """Ding, Chen, Sun and Zhang's multi-stage knowledge-guided algorithm.

    Attributes
    ----------
    frequencies : array of shape (n_features,)
        A running share of the elites that hold each feature.
    """

    frequencies: Floats = field(init=False)
    _n_last_elites: int = field(default=0, init=False)

    def start(self) -> Population:
        population = super().start()
        # Scores grow exponentially and only their order matters.
        self.scores = np.log(self.scores)
        self.frequencies = np.zeros(self.problem.n_features)
        return population

    def vary(self, parents: Population) -> Masks:
        rng, progress = self.problem.rng, self.problem.spent / self.problem.budget
        holders = self.learn(unpack(parents.elites.masks, self.problem.n_features), progress)
        children, partners = self.pair(parents)
        if progress >= _LAST_STAGE or (progress >= _LAST_STAGE**2 and rng.random() < 0.5):
            redraw_by_frequency(rng, children, partners, self.frequencies)
        else:
            scored_crossover(rng, children, partners, self.scores)
            if rng.random() < 1 - progress:
                elite_mutation(rng, children, holders)
            else:
                scored_mutation(rng, children, self.scores)
        return unpack(children, self.problem.n_features)

    def survive(self, parents: Population, children: Population) -> Population:
        pool = one_per_point(parents + pack_members(children))
        return truncated(pool, self.population_size, spans(points_of(pool)[pool.ranks == 0]))

    def learn(self, elites: Masks, progress: float) -> Indices:
        """Update the frequencies and the scores, and return how many elites hold each feature."""
        holders, before = elites.sum(axis=0), self._n_last_elites
        self.frequencies = (before * self.frequencies + holders) / (before + len(elites))
        self._n_last_elites = len(elites)
        if progress < _LAST_STAGE:
            self.scores += np.log1p((1 - self.frequencies) * np.sqrt(progress))
        return holders


def elite_mutation(rng: Generator, children: Array, holders: Indices) -> None:
    """Where a child differs from the elites' union, set a common feature or clear a rare one."""
    switch_on = rng.random(len(children)) < 0.5
    switch_by_tournament(rng, children, children ^ pack(holders > 0), -holders, switch_on)


def redraw_by_frequency(
    rng: Generator, children: Array, partners: Array, frequencies: Floats
) -> None:
    """Redraw the bits where the parents differ, and about one more per child."""
    mutated = flip_bits(rng, np.zeros((len(children), len(frequencies)), dtype=bool))
    redraw(children, (children ^ partners) | pack(mutated), frequencies, rng)
