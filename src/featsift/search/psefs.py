"""PSEFS-MOEA's evolution: NSGA-II with the operators of Platypus, on a noisy objective."""

from dataclasses import dataclass, field

import numpy as np

from featsift.runtime.arrays import Array, Floats, Indices, Masks
from featsift.runtime.kernels import kernel
from featsift.search.evolution import Evolution
from featsift.search.operators import coins
from featsift.search.population import Population

# Ranking single features is charged to the budget, and takes at most this share of it.
_RANKING_SHARE = 0.25
_RANKING_REPEATS = 8


@dataclass(eq=False)
class HalfUniformEvolution(Evolution):
    """Duels by dominance alone, half-uniform crossover, and bit flips.

    Attributes
    ----------
    mutation_rate : float or None
        The chance that a bit flips. None is one bit per child on average.
    ranked_start : bool
        Start from the features that matter most alone, at sizes spread evenly on a log scale.
        Otherwise each member starts with a random half.
    founders : Population
        The first population.
    """

    mutation_rate: float | None
    ranked_start: bool
    founders: Population = field(init=False)

    def start(self) -> Population:
        if self.ranked_start:
            self.founders = self.problem.evaluate(self._best_alone())
        else:
            self.founders = super().start()
        return self.founders

    def _best_alone(self) -> Masks:
        problem, width = self.problem, self.problem.n_features
        n_repeats = min(int(_RANKING_SHARE * problem.budget / width), _RANKING_REPEATS)
        errors = sum((problem.single_errors() for _ in range(n_repeats)), np.zeros(width))
        problem.spent += n_repeats * width
        places = np.unique(errors, return_inverse=True)[1]
        masks = np.zeros((self.population_size, width), dtype=bool)
        for mask, size in zip(masks, np.geomspace(1, problem.max_size, len(masks)), strict=True):
            # Each member breaks ties in its own way, so with no signal the subsets are random.
            order = np.argpartition(places + problem.rng.random(width), round(size) - 1)
            mask[order[: round(size)]] = True
        return masks

    def vary(self, parents: Population) -> Masks:
        rng, n_features = self.problem.rng, self.problem.n_features
        n_pairs = -(-self.population_size // 2)
        children = np.empty((2 * n_pairs, n_features), dtype=bool)
        swaps = coins(rng, (n_pairs, n_features), 0.5)
        _cross(
            parents.masks, parents.sizes, parents.errors, rng.random(4 * n_pairs), swaps, children
        )
        rate = 1 / n_features if self.mutation_rate is None else self.mutation_rate
        flat, done = children.reshape(-1), 0
        while rate and done < flat.size:
            done += _flip(flat[done:], rng.geometric(rate, int(1.5 * rate * flat.size) + 8))
        return children

    def survive(self, parents: Population, children: Population) -> Population:
        # Equal masks have different scores here, so they all compete.
        return (children + parents).best(self.population_size)


def spare_good_predictors(members: Population, errors: Floats, limits: Floats) -> Masks:
    """Which members stay, so that the best predictors are on the front.

    Merit measures what the model cannot do without. Of a pair that matters only jointly, either
    feature alone has all the merit, and the subset that holds both loses to one that predicts
    nothing. So a member goes if it would displace one of the best, yet predicts clearly worse.
    `errors` are prediction errors, and above its entry in `limits` an error is clearly worse.
    """
    is_good = (errors <= limits[np.argmin(errors)]) & (members.errors < np.inf)
    sizes, changes = members.sizes[:, None], members.errors[:, None]
    displaces = (sizes <= members.sizes) & (changes <= members.errors)
    return ~(displaces & is_good & (errors[:, None] > limits)).any(axis=1)


@kernel
def _cross(
    masks: Masks, sizes: Indices, errors: Floats, draws: Floats, swaps: Masks, children: Masks
) -> None:
    """Pick each parent by a duel that the second wins only by dominating. Then swap bits."""
    parents = np.empty(len(children), np.intp)
    for place in range(len(children)):
        one, two = int(draws[2 * place] * len(masks)), int(draws[2 * place + 1] * len(masks))
        no_worse = sizes[two] <= sizes[one] and errors[two] <= errors[one]
        better = sizes[two] < sizes[one] or errors[two] < errors[one]
        parents[place] = two if no_worse and better else one
    genes, out, swapped = masks.view(np.uint8), children.view(np.uint8), swaps.view(np.uint8)
    for place in range(len(children)):
        own, other = genes[parents[place]], genes[parents[place ^ 1]]
        child, swap = out[place], swapped[place // 2]
        for bit in range(len(child)):
            child[bit] = own[bit] ^ ((own[bit] ^ other[bit]) & swap[bit])


@kernel
def _flip(bits: Array, gaps: Indices) -> int:
    """Flip the bit at the end of each gap, and return how many bits were passed."""
    passed = 0
    for gap in gaps:
        if gap > len(bits) - passed:
            return len(bits)
        passed += gap
        bits[passed - 1] = not bits[passed - 1]
    return passed
