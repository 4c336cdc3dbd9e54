"""Ways to start, mate and vary a population, each on all its masks at once."""

import math

import numpy as np
from numpy.random import Generator

from featsift.methods.evolution.population import Population
from featsift.runtime.arrays import Array, Indices, Masks
from featsift.runtime.kernels import kernel


def coins(rng: Generator, shape: tuple[int, ...], chance: float) -> Masks:
    """Independent bits that are on with the given chance, to within 2**-17."""
    count = math.prod(shape)
    bits_each = 1 if chance == 0.5 else 16
    words = rng.integers(2**64, size=-(-count * bits_each // 64), dtype=np.uint64)
    if bits_each == 1:
        return np.unpackbits(words.view(np.uint8), count=count).view(bool).reshape(shape)
    return words.view(np.uint16)[:count].reshape(shape) < round(chance * 2**16)


def masks_of_sizes(rng: Generator, sizes: Indices, n_features: int) -> Masks:
    """One mask per size, with exactly that many random features."""
    masks = np.zeros((len(sizes), n_features), dtype=bool)
    _switch_on(masks, sizes, rng.random(int(sizes.sum()), dtype=np.float32))
    return masks


@kernel
def _switch_on(masks: Masks, sizes: Indices, draws: Array) -> None:
    """Floyd's sampling without replacement, with one draw per bit."""
    n_features, used = masks.shape[1], 0
    for row, size in enumerate(sizes):
        for newest in range(n_features - size, n_features):
            pick = int(draws[used] * (newest + 1))
            masks[row, newest] = masks[row, pick]
            masks[row, pick] = True
            used += 1


def size_uniform_masks(rng: Generator, n_masks: int, n_features: int, max_size: int) -> Masks:
    """Masks whose sizes are spread evenly from 1 to `max_size`."""
    return masks_of_sizes(rng, rng.integers(1, max_size + 1, size=n_masks), n_features)


def half_on_masks(rng: Generator, n_masks: int, n_features: int, max_size: int) -> Masks:
    """Each bit is on with chance 1/2, as far as the size cap allows."""
    sizes = rng.binomial(n_features, 0.5, size=n_masks)
    return masks_of_sizes(rng, np.minimum(sizes, max_size), n_features)


def tournaments(rng: Generator, count: int, *keys: Array) -> Indices:
    """Winners of binary tournaments. The lower key wins, and later keys break ties."""
    first, second = rng.integers(len(keys[0]), size=(2, count))
    second_wins = np.zeros(count, dtype=bool)
    for key in reversed(keys):
        second_wins = (key[second] < key[first]) | ((key[second] == key[first]) & second_wins)
    return np.where(second_wins, second, first)


def mate(rng: Generator, parents: Population, n_pairs: int) -> tuple[Indices, Indices]:
    """Pairs of parents, each the winner of a tournament on front and then crowding."""
    winners = tournaments(rng, 2 * n_pairs, parents.ranks, -parents.crowding)
    return winners[:n_pairs], winners[n_pairs:]


def uniform_crossover(rng: Generator, first: Masks, second: Masks, share: float = 0.5) -> Masks:
    """Children that take each bit from `first` with chance `share`, and else from `second`."""
    children = first ^ second
    children &= coins(rng, first.shape, share)
    children ^= second
    return children


def flip_bits(rng: Generator, masks: Masks, rate: float | None = None) -> Masks:
    """Flip each bit in place with chance `rate`; by default one bit per mask on average."""
    n_flips = rng.binomial(masks.size, 1 / masks.shape[1] if rate is None else rate)
    places = rng.choice(masks.size, n_flips, replace=False, shuffle=False)
    masks.put(places, ~masks.take(places))
    return masks
