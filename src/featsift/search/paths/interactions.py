"""A screen for features that say nothing alone: products of two or three against the target."""

import numpy as np

from featsift.runtime.arrays import Floats, Indices
from featsift.search.paths.table import Table, unit_spread

# How many of the best-ranked outputs each screen takes. Their costs are its square and its cube.
_N_FOR_PAIRS, _N_FOR_BENT_PAIRS, _N_FOR_TRIPLES = 2_000, 500, 128
_N_BEST = 2
_MAX_CONTRASTS = 3


def interacting_sets(table: Table, ranking: Indices) -> list[Indices]:
    """The few pairs and triples of features whose products follow the target most closely."""
    # A screen that cannot take every feature would seldom hold both of a pair by luck.
    n_screened = _N_FOR_PAIRS if table.n_features <= _N_FOR_PAIRS else _N_FOR_BENT_PAIRS
    owners = np.repeat(ranking, table.widths[ranking])[:n_screened]
    values = unit_spread(table.values[table.outputs(ranking)[:n_screened]])
    contrasts = _contrasts(table)
    found = _best_pairs(values, contrasts, _N_BEST)
    found += _best_pairs(_bends(values[:_N_FOR_BENT_PAIRS]), contrasts, _N_BEST)
    if table.n_features <= 2 * _N_FOR_TRIPLES:
        few = values[:_N_FOR_TRIPLES]
        triples = [
            (score, [*pair, last])
            for last in range(2, len(few))
            for score, pair in _best_pairs(few[:last], contrasts * few[last], 1)
        ]
        found += sorted(triples, reverse=True)[:1]
    return [np.unique(owners[members]) for _, members in found]


def _contrasts(table: Table) -> Floats:
    """The weighted target, one row for each of its first few independent directions."""
    responses = table.responses[:, : max(table.n_classes - 1, 1)][:, :_MAX_CONTRASTS]
    return (responses * table.weights[:, None]).T


def _bends(values: Floats) -> Floats:
    """The part of each square that no line explains. It sets the middle apart from both ends."""
    squares = np.square(values)
    return unit_spread(squares - values * (squares * values).mean(axis=1, keepdims=True))


def _best_pairs(values: Floats, contrasts: Floats, n_best: int) -> list[tuple[float, list[int]]]:
    """Score tests, each against its own variance, so that a few extreme rows cannot win."""
    squares = np.square(values)
    scores = np.square((values * contrasts[0]) @ values.T)
    for contrast in contrasts[1:]:
        scores += np.square((values * contrast) @ values.T)
    squares *= np.linalg.norm(contrasts, axis=0)
    scores /= squares @ squares.T + 1e-3
    np.fill_diagonal(scores, 0)
    found = []
    for _ in range(n_best):
        one, other = divmod(int(scores.argmax()), len(scores))
        found.append((float(scores[one, other]), [one, other]))
        scores[one, other] = scores[other, one] = 0
    return found
