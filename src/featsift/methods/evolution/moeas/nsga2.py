"""NSGA-II as it is usually run: from masks with half the features on."""

from dataclasses import dataclass

import numpy as np

from featsift.methods.evolution.loop import Evolution
from featsift.methods.evolution.operators import masks_of_sizes
from featsift.methods.evolution.population import Population
from featsift.methods.evolution.problem import Problem
from featsift.runtime.arrays import Masks


def half_on_masks(problem: Problem, n_masks: int) -> Masks:
    """Each bit is on with chance 1/2, as far as the size cap allows."""
    sizes = problem.rng.binomial(problem.n_features, 0.5, size=n_masks)
    return masks_of_sizes(problem.rng, np.minimum(sizes, problem.max_size), problem.n_features)


@dataclass(eq=False)
class NSGA2Evolution(Evolution):
    """The shared loop's own steps, from a start that never builds masks above the cap."""

    def start(self) -> Population:
        return self.problem.evaluate(half_on_masks(self.problem, self.population_size))
