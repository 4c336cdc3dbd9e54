"""A screen for what a linear model misses: squares, and products of two or three features."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from featsift.data.dataset import BLOCK_CELLS
from featsift.methods.auto.table import unit_spread
from featsift.runtime.arrays import Floats, Indices, best_first
from featsift.runtime.kernels import kernel

_MAX_ROWS, _MAX_CONTRASTS = 2_000, 3
# All pairs are tested among this many of the strongest outputs. Others are found by hashing.
_N_PAIRED = 500
_N_BEST = 6
# Factors and residuals are clipped to these, so that a few extreme rows cannot carry a product.
_FACTOR_BOUND, _RESIDUAL_BOUND = 0.8, 2.0
# A test must pass twice the logarithm of the number of its kind, which chance reaches, by this.
_EVIDENCE = 2.0
# Hashing draws this many words of rows, and hands on this many candidates.
_N_WORDS, _N_CANDIDATES = 8, 32
# Look-ups for each cell of the table, the most for any table, and the most rounds worth making.
_LOOKUPS_PER_CELL, _MOST_LOOKUPS, _MOST_ROUNDS = 20, 300_000_000, 60
# A smaller study can show only a nearly exact product, which few rounds find.
_ROWS_FOR_ALL_LOOKUPS = 300

# A score beyond what chance gives, and the outputs whose product earned it.
_Found = tuple[float, tuple[int, ...]]


def interacting_sets(values: Floats, residuals: Floats, rng: np.random.Generator) -> list[Indices]:
    """The sets of one to three outputs whose square or product clearly follows the residuals.

    `values` are z-scores of shape (n_outputs, n_rows), with the strongest outputs first.
    """
    values, residuals = values[:, :_MAX_ROWS], residuals[:_MAX_ROWS]
    axes = np.linalg.svd(residuals - residuals.mean(axis=0), full_matrices=False)[0]
    contrasts = unit_spread(axes.T[:_MAX_CONTRASTS]).clip(-_RESIDUAL_BOUND, _RESIDUAL_BOUND)
    contrasts = unit_spread(contrasts).astype(np.float32)
    values = values.astype(np.float32, copy=False)
    (n_outputs, n_rows), paired = values.shape, values[:_N_PAIRED]

    def chance(order: int, count: int) -> float:
        n_tests = np.prod((count - np.arange(order)).clip(1) / np.arange(1, order + 1))
        return 2 * np.log(max(n_tests, 20)) + _EVIDENCE * len(contrasts)

    blocks = np.array_split(values, values.size // BLOCK_CELLS + 1)
    scores = np.concatenate([_scores(_bends(block), contrasts) for block in blocks])
    scores -= chance(1, n_outputs)
    found: list[_Found] = [
        (float(scores[one]), (int(one),)) for one in best_first(scores)[:_N_BEST]
    ]
    # No score can pass the number of rows, so a small study is spared the search.
    if n_rows > 1.5 * chance(2, len(paired)):
        for factors in (_factors(paired), _factors(_bends(paired[: _N_PAIRED // 2]))):
            found += _best_pairs(factors, contrasts, chance(2, len(paired)))
    for order in (2, 3) if n_outputs > _N_PAIRED else (3,):
        if n_outputs >= order and n_rows > 2 * chance(order, n_outputs):
            sets = np.vstack([_candidates(values, one, order, rng) for one in contrasts])
            products = np.prod([_factors(values[members]) for members in sets.T], axis=0)
            scores = _scores(products, contrasts) - chance(order, n_outputs)
            found += [(scores[one], tuple(sets[one])) for one in best_first(scores)[:_N_BEST]]
    clear = (members for score, members in sorted(found, reverse=True) if score > 0)
    return [np.array(members) for members in dict.fromkeys(clear)][: 2 * _N_BEST]


def _factors(values: Floats) -> Floats:
    return unit_spread(values.clip(-_FACTOR_BOUND, _FACTOR_BOUND))


def _bends(values: Floats) -> Floats:
    """The part of each square that no line explains. It sets the middle apart from both ends."""
    squares = np.minimum(np.square(values), 4)
    squares -= squares.mean(axis=1, keepdims=True)
    lengths = np.einsum("ij,ij->i", values, values) + 1e-6
    squares -= values * (np.einsum("ij,ij->i", squares, values) / lengths)[:, None]
    return unit_spread(squares)


def _scores(terms: Floats, contrasts: Floats) -> Floats:
    """Score tests, each against its own variance."""
    variances = np.square(terms) @ np.square(contrasts).T + 1
    return (np.square(terms @ contrasts.T) / variances).sum(axis=1)


def _best_pairs(factors: Floats, contrasts: Floats, chance: float) -> list[_Found]:
    scaled = factors * np.sqrt(np.square(contrasts).mean(axis=0)) ** 0.5
    np.square(scaled, out=scaled)
    scores = sum(np.square((factors * one) @ factors.T) for one in contrasts)
    scores /= scaled @ scaled.T + 1
    firsts, seconds = np.divmod(np.flatnonzero(scores > chance), len(factors))
    firsts, seconds = firsts[firsts < seconds], seconds[firsts < seconds]
    clear = scores[firsts, seconds] - chance
    return [(clear[one], (firsts[one], seconds[one])) for one in best_first(clear)[:_N_BEST]]


def _candidates(values: Floats, contrast: Floats, order: int, rng: np.random.Generator) -> Indices:
    """Pairs or triples whose signs multiply to the contrast's sign in most rows.

    Such a set agrees in all of a few random rows far more often than another does, and a hash
    table finds those that do without trying every set (Thanei, Meinshausen and Shah, 2018).
    """
    reach = np.cumsum(np.abs(contrast), dtype=np.float64)
    n_drawn, n_outputs = 64 * _N_WORDS, len(values)
    rows = np.searchsorted(reach, (np.arange(n_drawn) + 0.5) / n_drawn * reach[-1])
    signs = np.vstack([values > 0, contrast > 0])[:, rows]
    words = np.packbits(signs, axis=1).copy(order="C").view(np.uint64)
    worth = min(len(contrast) / _ROWS_FOR_ALL_LOOKUPS, 1)
    lookups = min(int(_LOOKUPS_PER_CELL * worth * values.size), _MOST_LOOKUPS)
    # A round that cannot be finished tries as many of the strongest outputs as it can.
    n_leads = 1 if order == 2 else int(np.clip(lookups // n_outputs, 1, n_outputs))
    cost = 20 * n_outputs + n_leads * (2 * n_outputs - n_leads) // 2
    n_rounds = np.clip(lookups // cost, 1, _MOST_ROUNDS * (1 if order == 3 else 5))
    draws = rng.integers(n_drawn, size=(n_rounds, n_outputs.bit_length() + 2))
    best = np.zeros((_N_CANDIDATES, 4), np.intp)
    _hash_sets(signs.T.copy(order="C").view(np.uint8), words, draws, n_leads * (order == 3), best)
    return best[best[:, 0] > 0, 4 - order :]


@intrinsic
def _count_bits(context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), emit


@kernel
def _hash_sets(signs: Indices, words: Indices, draws: Indices, n_leads: int, best: Indices) -> None:
    """Fill `best` with rows of (agreement, lead, first, second). With no leads, find pairs.

    The last column of `signs`, and the last row of `words`, is the contrast.
    """
    n_outputs, n_bits = len(words) - 1, draws.shape[1] - 1
    keys, slots = np.empty(n_outputs + 1, np.int32), np.empty(2**n_bits, np.int32)
    goal, matches = np.empty(_N_WORDS, np.uint64), np.empty((n_outputs + 1, 2), np.int32)
    weakest = 0
    for draw in draws:
        # Bits are taken against the last row's, so that a sign and its opposite share a key.
        keys[:], base = 0, signs[draw[n_bits]]
        for bit in range(n_bits):
            row = signs[draw[bit]]
            for output in range(n_outputs + 1):
                keys[output] += keys[output] + (row[output] ^ base[output])
        slots[:] = -1
        for output in range(n_outputs):
            slots[keys[output]] = output
        for lead in range(0 if n_leads else -1, n_leads):
            wanted, n_matches = keys[n_outputs] ^ (keys[lead] if n_leads else 0), 0
            for word in range(_N_WORDS):
                goal[word] = words[n_outputs, word] ^ (words[lead, word] * np.uint64(n_leads > 0))
            for first in range(lead + 1, n_outputs):
                second = slots[keys[first] ^ wanted]
                matches[n_matches, 0], matches[n_matches, 1] = first, second
                n_matches += second > first
            for match in range(n_matches):
                first, second, count = matches[match, 0], matches[match, 1], 0
                for word in range(_N_WORDS):
                    count += _count_bits(goal[word] ^ words[first, word] ^ words[second, word])
                agreement = max(count - 32 * _N_WORDS, 32 * _N_WORDS - count)
                if agreement > weakest:
                    weakest = _offer(best, agreement, lead, first, second)


@kernel
def _offer(best: Indices, agreement: int, lead: int, first: int, second: int) -> int:
    """Let a new set replace the weakest, and return the agreement of the one that is then."""
    is_new, place = True, np.argmin(best[:, 0])
    for row in range(len(best)):
        if best[row, 1] == lead and best[row, 2] == first and best[row, 3] == second:
            is_new = False
    if is_new:
        best[place, 0], best[place, 1] = agreement, lead
        best[place, 2], best[place, 3] = first, second
    return best[:, 0].min()
