"""A shortlist of features by the importance that extremely randomised trees give them."""

import numpy as np

from featsift.runtime.arrays import Floats, Indices
from featsift.runtime.kernels import summing_kernel
from featsift.runtime.threads import thread_map
from featsift.search.paths.table import Table, best_features

_N_GROVES, _TREES_PER_GROVE = 4, 25
_KEEP = 0.5
# A node is split if it has at least this many rows, and this share of them all.
_MIN_ROWS, _MIN_SHARE = 5, 0.005


def forest_ranking(table: Table, n_last: int, rng: np.random.Generator) -> Indices:
    """All features, best first. Each forest drops the worse half, until `n_last` are left."""
    ranking = np.arange(table.n_features)
    n_alive = len(ranking)
    while n_alive > n_last:
        alive = ranking[:n_alive]
        scores = table.by_feature(importances(table, table.outputs(alive), rng), alive)
        ranking[:n_alive] = alive[best_features(table, scores, alive, n_alive)]
        n_alive = max(int(_KEEP * n_alive), n_last)
    return ranking


def importances(table: Table, outputs: Indices, rng: np.random.Generator) -> Floats:
    """The fall in weighted squared error that each output's splits bring, summed over trees."""
    n_rows, is_classes = table.n_rows, bool(table.n_classes)
    slots = table.target if is_classes else np.zeros(n_rows, dtype=np.intp)
    amounts = table.weights if is_classes else table.responses[:, 0].copy()
    n_tries = max(int(np.sqrt(len(outputs))), 2)
    min_rows = max(_MIN_ROWS, int(_MIN_SHARE * n_rows))

    def grove(seed: np.uint64) -> Floats:
        gains = np.zeros(len(outputs))
        _grow(table.values, outputs, slots, amounts, table.weights, n_tries, min_rows, seed, gains)
        return gains

    return np.sum(thread_map(grove, rng.integers(1, 2**63, _N_GROVES, dtype=np.uint64)), axis=0)


@summing_kernel
def _scaled_bits(state: np.uint64, shift: int, bound: int) -> np.int64:
    """A number below `bound`, from 21 bits of the state."""
    return (np.int64((state >> np.uint64(shift)) & np.uint64(2**21 - 1)) * bound) >> 21


@summing_kernel
def _grow(
    values: Floats,
    outputs: Indices,
    slots: Indices,
    amounts: Floats,
    weights: Floats,
    n_tries: int,
    min_rows: int,
    state: np.uint64,
    gains: Floats,
) -> None:
    """Each row adds its amount to one slot: its weight to its class, or its outcome to slot 0."""
    n_rows, n_slots = len(slots), slots.max() + 1
    rows = np.arange(n_rows)
    pending = np.empty((n_rows + 1, 2), dtype=np.intp)
    totals, above = np.zeros(n_slots), np.zeros(n_slots)
    for _ in range(_TREES_PER_GROVE):
        pending[0, 0], pending[0, 1], n_pending = 0, n_rows, 1
        while n_pending:
            n_pending -= 1
            start, end = pending[n_pending, 0], pending[n_pending, 1]
            node = rows[start:end]
            totals[:] = 0
            weight, is_pure = 0.0, True
            for row in node:
                totals[slots[row]] += amounts[row]
                weight += weights[row]
                is_pure &= (slots[row] == slots[node[0]]) & (amounts[row] == amounts[node[0]])
            if is_pure:
                continue
            best_gain, best, best_cut = 0.0, -1, 0.0
            for _ in range(n_tries):
                state ^= state << np.uint64(13)
                state ^= state >> np.uint64(7)
                state ^= state << np.uint64(17)
                tried = _scaled_bits(state, 0, len(outputs))
                column = values[outputs[tried]]
                # Cutting midway between two random rows suits any distribution.
                one, other = _scaled_bits(state, 21, len(node)), _scaled_bits(state, 42, len(node))
                cut = 0.5 * (column[node[one]] + column[node[other]])
                above[:] = 0
                weight_above = 0.0
                for row in node:
                    is_above = np.float32(column[row] > cut)
                    above[slots[row]] += is_above * amounts[row]
                    weight_above += is_above * weights[row]
                share = weight_above / weight
                if not 1e-9 < share < 1 - 1e-9:
                    continue
                gain = 0.0
                for slot in range(n_slots):
                    gain += (above[slot] - share * totals[slot]) ** 2
                gain /= weight * share * (1 - share)
                if gain > best_gain:
                    best_gain, best, best_cut = gain, tried, cut
            if best < 0:
                continue
            gains[best] += best_gain
            middle = start
            for place in range(start, end):
                if values[outputs[best], rows[place]] > best_cut:
                    rows[place], rows[middle] = rows[middle], rows[place]
                    middle += 1
            for first, last in ((start, middle), (middle, end)):
                if last - first >= min_rows:
                    pending[n_pending, 0], pending[n_pending, 1] = first, last
                    n_pending += 1
