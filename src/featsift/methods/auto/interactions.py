"""A screen for features that say nothing alone: products of two or three against the target."""

from collections.abc import Callable
from itertools import chain

import numpy as np

from featsift.methods.auto.table import Table, unit_spread
from featsift.runtime.arrays import Floats, Indices
from featsift.runtime.threads import thread_map

# How many of the best-ranked outputs each screen takes. Their costs are its square and its cube.
_N_FOR_PAIRS, _N_FOR_BENT_PAIRS, _N_FOR_TRIPLES = 2_000, 500, 128
_N_BEST = 2
_MAX_CONTRASTS = 3
_TILE = 200

# A score, and the places of the outputs whose product earned it.
_Found = tuple[float, list[int]]


def interacting_sets(table: Table, ranking: Indices) -> list[Indices]:
    """The few pairs and triples of features whose products follow the target most closely."""
    # A screen that cannot take every feature would seldom hold both of a pair by luck.
    n_screened = _N_FOR_PAIRS if table.n_features <= _N_FOR_PAIRS else _N_FOR_BENT_PAIRS
    owners = np.repeat(ranking, table.widths[ranking])[:n_screened]
    outputs, contrasts = table.outputs(ranking)[:n_screened], _contrasts(table)

    def straight(part: slice) -> Floats:
        return unit_spread(table.values[outputs[part]])

    n_bent = min(len(outputs), _N_FOR_BENT_PAIRS)
    found = _screen(straight, len(outputs), contrasts)
    found += _screen(lambda part: _bends(straight(part)), n_bent, contrasts)
    if table.n_features <= 2 * _N_FOR_TRIPLES:
        few = straight(slice(_N_FOR_TRIPLES))

        def best_with(last: int) -> _Found:
            before = few[:last]
            score, pair = _best_pairs(before, before, contrasts * few[last], 1)[0]
            return score, [*pair, last]

        found += sorted(thread_map(best_with, range(2, len(few))), reverse=True)[:1]
    return [np.unique(owners[members]) for _, members in found]


def _contrasts(table: Table) -> Floats:
    """The weighted target, one row for each of its first few independent directions."""
    responses = table.responses[:, : max(table.n_classes - 1, 1)][:, :_MAX_CONTRASTS]
    return (responses * table.weights[:, None]).T


def _bends(values: Floats) -> Floats:
    """The part of each square that no line explains. It sets the middle apart from both ends."""
    squares = np.square(values)
    return unit_spread(squares - values * (squares * values).mean(axis=1, keepdims=True))


def _screen(values: Callable[[slice], Floats], count: int, contrasts: Floats) -> list[_Found]:
    """The best pairs among the first `count` outputs, which are made a tile at a time."""
    tiles = [slice(start, min(start + _TILE, count)) for start in range(0, count, _TILE)]

    def against_earlier(place: int) -> list[_Found]:
        own = values(tiles[place])
        return [
            (score, [tile.start + first, tiles[place].start + second])
            for tile in tiles[: place + 1]
            for score, (first, second) in _best_pairs(
                own if tile is tiles[place] else values(tile), own, contrasts, _N_BEST
            )
        ]

    found = chain(*thread_map(against_earlier, reversed(range(len(tiles)))))
    return sorted(found, reverse=True)[:_N_BEST]


def _best_pairs(left: Floats, right: Floats, contrasts: Floats, n_best: int) -> list[_Found]:
    """Score tests, each against its own variance, so that a few extreme rows cannot win."""
    scores: Floats = np.sum([np.square((left * one) @ right.T) for one in contrasts], axis=0)
    scores /= np.square(left * np.linalg.norm(contrasts, axis=0)) @ np.square(right).T + 1e-3
    if left is right:
        scores = np.triu(scores, 1)
    found = []
    for _ in range(n_best):
        one, other = divmod(int(scores.argmax()), scores.shape[1])
        found.append((float(scores[one, other]), [one, other]))
        scores[one, other] = 0
    return found
