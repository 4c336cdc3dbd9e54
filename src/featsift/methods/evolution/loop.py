"""The one evolution loop. Its default steps make NSGA-II, and other searches replace some."""

from dataclasses import dataclass

from featsift.methods.evolution.operators import flip_bits, half_on_masks, mate, uniform_crossover
from featsift.methods.evolution.population import Population
from featsift.methods.evolution.problem import Problem
from featsift.runtime.arrays import Masks
from featsift.runtime.progress import should_stop

# A search whose children are all old spends nothing, so generations are limited too.
_MAX_GENERATIONS_PER_BUDGETED_ONE = 10


@dataclass(eq=False)
class Evolution:
    """One run of a search on a problem. Subclasses override `start`, `vary` and `survive`."""

    problem: Problem
    population_size: int

    def start(self) -> Population:
        """The first population, evaluated."""
        problem, count = self.problem, self.population_size
        masks = half_on_masks(problem.rng, count, problem.n_features, problem.max_size)
        return problem.evaluate(masks)

    def vary(self, parents: Population) -> Masks:
        """The children, not yet evaluated."""
        rng = self.problem.rng
        first, second = mate(rng, parents, self.population_size)
        children = uniform_crossover(rng, parents.masks[first], parents.masks[second])
        return flip_bits(rng, children)

    def survive(self, parents: Population, children: Population) -> Population:
        """The next population. Children win ties, so a search can drift across a plateau."""
        return (children + parents).distinct().best(self.population_size)

    def run(self) -> Population:
        """Evolve until the budget is spent or the user stops it, and return the last population."""
        problem = self.problem
        population = self.start()
        problem.record(population)
        last = _MAX_GENERATIONS_PER_BUDGETED_ONE * problem.budget / self.population_size
        try:
            while (
                problem.spent < problem.budget and problem.generation < last and not should_stop()
            ):
                problem.generation += 1
                children = problem.evaluate(self.vary(population))
                population = self.survive(population, children)
                problem.record(population)
        except KeyboardInterrupt:
            if not should_stop():
                raise
        problem.record(population, final=True)
        return population
