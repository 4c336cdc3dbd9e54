"""Masks packed into 64-bit words, so that varying a wide population moves few bytes."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from featsift.methods.evolution.loop import Evolution
from featsift.methods.evolution.moeas.kernels import find_first_copies
from featsift.methods.evolution.population import Population
from featsift.runtime.arrays import Array, Indices, Masks

_BITS = 1 << np.arange(8, dtype=np.uint8)


def pack(masks: Masks) -> Array:
    """Feature j becomes bit j % 64 of word j // 64. Spare bits are off."""
    packed = np.packbits(masks, axis=-1, bitorder="little")
    bitsets = np.zeros((*masks.shape[:-1], -(-masks.shape[-1] // 64)), dtype=np.uint64)
    bitsets.view(np.uint8)[..., : packed.shape[-1]] = packed
    return bitsets


def unpack(bitsets: Array, n_features: int) -> Masks:
    return np.unpackbits(bitsets.view(np.uint8), -1, n_features, bitorder="little").view(bool)


def pack_members(population: Population) -> Population:
    """The same members with bitsets for masks, which makes joining and indexing them cheap."""
    return replace(population, masks=pack(population.masks))


@dataclass(eq=False)
class PackedEvolution(Evolution):
    """Its `start` and `survive` return packed members, and its `vary` gets them."""

    def run(self) -> Population:
        population = super().run()
        return replace(population, masks=unpack(population.masks, self.problem.n_features))


def take_bits(bitsets: Array, features: Indices) -> Masks:
    """`unpack(bitsets)[:, features]`, without unpacking the rest."""
    return bitsets.view(np.uint8).take(features >> 3, axis=1) & _BITS[features & 7] > 0


def scatter_bits(masks: Masks, features: Indices, n_words: int) -> Array:
    """Bitsets that hold `masks` at these sorted features, and nothing elsewhere."""
    bitsets, places = np.zeros((len(masks), n_words), dtype=np.uint64), features >> 3
    starts = np.flatnonzero(places.searchsorted(places) == np.arange(len(places)))
    bytes_ = np.bitwise_or.reduceat(masks * _BITS[features & 7], starts, axis=1)
    bitsets.view(np.uint8)[:, places[starts]] = bytes_
    return bitsets


def all_on(n_masks: int, n_features: int) -> Array:
    bitsets = np.full((n_masks, -(-n_features // 64)), 2**64 - 1, dtype=np.uint64)
    bitsets[:, -1] >>= -n_features % 64
    return bitsets


def count_ones(bitsets: Array) -> Indices:
    return np.bitwise_count(bitsets).sum(axis=-1, dtype=np.intp)


def unseen(bitsets: Array, known: Array | None = None) -> Array:
    """The first copy of each row that is not in `known`."""
    pool = bitsets if known is None else np.concatenate([known, bitsets])
    return pool[find_first_copies(pool, len(pool) - len(bitsets))]


def switch_by_tournament(
    rng: Generator, bitsets: Array, among: Array, keys: Array, switch_on: Masks
) -> None:
    """In each row, draw two features from `among`, and set one of them in place.

    Where `switch_on` holds, the one with the lower key goes on. Elsewhere the one with the higher
    key goes off. A row with nothing to draw from is left alone.
    """
    counts = np.bitwise_count(among)
    ends = counts.cumsum(dtype=np.intp)
    totals = counts.sum(axis=1, dtype=np.intp)
    rows = np.flatnonzero(totals)
    # Ones are numbered through the whole array, so one search finds every draw's word.
    drawn = totals.cumsum()[rows] - 1 - rng.integers(totals[rows], size=(2, len(rows)))
    places = np.searchsorted(ends, drawn, side="right")
    ones_so_far = unpack(among.take(places)[..., None], 64).cumsum(axis=-1, dtype=np.uint8)
    bits = (ones_so_far > (drawn - ends[places] + counts.take(places))[..., None]).argmax(axis=-1)
    first, second = places % among.shape[1] * 64 + bits
    on = switch_on[rows]
    second_wins = np.where(on, keys[second] < keys[first], keys[second] > keys[first])
    place, bit = np.divmod(np.where(second_wins, second, first), 64)
    bit = np.uint64(1) << bit.astype(np.uint64)
    bitsets[rows, place] = np.where(on, bitsets[rows, place] | bit, bitsets[rows, place] & ~bit)
