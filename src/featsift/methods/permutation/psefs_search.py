"""PSEFS-MOEA's evolution: NSGA-II with the operators of Platypus, on a noisy objective."""

from dataclasses import dataclass, field

import numpy as np

from featsift.methods.evolution.loop import Evolution
from featsift.methods.evolution.population import Population
from featsift.runtime.arrays import Array, Floats, Indices, Masks
from featsift.runtime.kernels import kernel
from featsift.runtime.splitmix import random_bits, random_share

# Ranking single features is charged to the budget, and takes at most this share of it.
_RANKING_SHARE = 0.25
_RANKING_REPEATS = 8
_LEAST_MERIT_SHARE = 1 / 3


@dataclass(eq=False)
class PSEFSEvolution(Evolution):
    """Tournaments by dominance alone, half-uniform crossover, and bit flips.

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
        width = self.problem.n_features
        children = np.empty((self.population_size + self.population_size % 2, width), dtype=bool)
        rate = 1 / width if self.mutation_rate is None else float(self.mutation_rate)
        seed = int(self.problem.rng.random() * 2**53)
        _breed(parents.masks, parents.sizes, parents.errors, rate, seed, children)
        return children

    def survive(self, parents: Population, children: Population) -> Population:
        # Equal masks have different scores here, so they all compete.
        return (children + parents).best(self.population_size)


def one_standard_error_choice(merits: Floats, errors: Floats, margins: Floats) -> int:
    """The first place on a front whose prediction error is within the margin of the lowest.

    With few rows, two or three lucky features pass that test and then fail on new samples. So
    among those that pass, a subset that holds little of the merit gives way to a larger one.
    """
    best = np.argmin(errors)
    good = np.flatnonzero(errors <= errors[best] + margins[best])
    wanted = min(_LEAST_MERIT_SHARE * merits.max(), merits[good[-1]])
    return int(good[np.argmax(merits[good] >= wanted)])


def protect_best_predictors(members: Population, errors: Floats, limits: Floats) -> Masks:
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
def _tournament(sizes: Indices, errors: Floats, state: Array) -> int:
    """The second of two random members wins only if it dominates the first."""
    one, two = int(random_share(state) * len(sizes)), int(random_share(state) * len(sizes))
    no_worse = sizes[two] <= sizes[one] and errors[two] <= errors[one]
    return two if no_worse and (sizes[two] < sizes[one] or errors[two] < errors[one]) else one


@kernel
def _breed(
    masks: Masks, sizes: Indices, errors: Floats, rate: float, seed: int, children: Masks
) -> None:
    width = masks.shape[1]
    state, coins = np.empty(1, np.uint64), np.empty(width // 8 + 8, np.uint64)
    state[0] = seed
    genes, out, swaps = masks.view(np.uint8), children.view(np.uint8), coins.view(np.uint8)
    for pair in range(0, len(children), 2):
        first, second = (
            genes[_tournament(sizes, errors, state)],
            genes[_tournament(sizes, errors, state)],
        )
        for start in range(0, len(coins) - 7, 8):
            bits = random_bits(state)
            # Only each byte's lowest bit is used.
            for shift in range(8):
                coins[start + shift] = bits >> np.uint64(shift)
        for bit in range(width):
            change = (first[bit] ^ second[bit]) & swaps[bit]
            out[pair, bit], out[pair + 1, bit] = first[bit] ^ change, second[bit] ^ change
    # The gaps between flips are geometric.
    place = -1.0
    while rate > 0:
        place += 1 + np.floor(np.log1p(-random_share(state)) / np.log1p(-rate))
        if place >= children.size:
            break
        out[int(place) // width, int(place) % width] ^= 1
