"""A shortlist of features by the importance that extremely randomised trees give them."""

import numpy as np

from featsift.data.dataset import BLOCK_CELLS
from featsift.methods.auto.table import Table, best_features
from featsift.runtime.arrays import Floats, Indices
from featsift.runtime.kernels import summing_kernel
from featsift.runtime.lanes import LANES, add, if_less, load, multiply_add, splat, store
from featsift.runtime.threads import thread_map

# The trees of a grove share one shuffled copy of the table, and are grown in these parts.
_N_GROVES, _GROVE_PARTS = 4, (7, 6, 6, 6)
_KEEP = 0.5
_CELLS_COPIED_PER_THREAD = 2_000_000
# A node is split if it has at least this many rows, and this share of them all.
_MIN_ROWS, _MIN_SHARE = 5, 0.005
# Makes the table's bounded values positive, which `if_less` needs.
_LIFT = np.float32(10)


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
    n_runs = max(round(np.sqrt(len(outputs)) / LANES), 1)
    min_rows = max(_MIN_ROWS, int(_MIN_SHARE * n_rows))
    step = max(BLOCK_CELLS // n_rows, LANES)

    def grove(rng: np.random.Generator) -> Floats:
        # A node tries runs of adjacent outputs at once, so each grove shuffles them anew.
        ring = np.resize(rng.permutation(len(outputs)), len(outputs) + LANES - 1)
        by_row = np.empty((n_rows, len(ring)), dtype=np.float32)

        def turn(start: int) -> None:
            part = slice(start, start + step)
            np.add(table.values[outputs[ring[part]]].T, _LIFT, out=by_row[:, part])

        def grow(n_trees: int, state: np.uint64) -> Floats:
            gains = np.zeros(len(ring))
            _grow(by_row, slots, amounts, table.weights, n_trees, n_runs, min_rows, state, gains)
            return np.bincount(ring, gains).astype(np.float64, copy=False)

        thread_map(turn, range(0, len(ring), step))
        states = rng.integers(1, 2**63, len(_GROVE_PARTS), dtype=np.uint64)
        return np.sum(
            thread_map(lambda one: grow(*one), zip(_GROVE_PARTS, states, strict=True)), axis=0
        )

    # One large copy at a time is enough to keep the threads busy.
    is_large = len(outputs) * n_rows > _CELLS_COPIED_PER_THREAD
    return np.sum(thread_map(grove, rng.spawn(_N_GROVES), in_turn=is_large), axis=0)


@summing_kernel
def _scaled_bits(state: np.uint64, shift: int, bound: int) -> np.int64:
    """A number below `bound`, from 21 bits of the state."""
    return (np.int64((state >> np.uint64(shift)) & np.uint64(2**21 - 1)) * bound) >> 21


@summing_kernel
def _grow(
    by_row: Floats,
    slots: Indices,
    amounts: Floats,
    weights: Floats,
    n_trees: int,
    n_runs: int,
    min_rows: int,
    state: np.uint64,
    gains: Floats,
) -> None:
    """Each row adds its amount to one slot: its weight to its class, or its outcome to slot 0."""
    (n_rows, width), n_slots = by_row.shape, slots.max() + 1
    rows = np.arange(n_rows)
    pending = np.empty((n_rows + 1, 2), dtype=np.intp)
    totals, above = np.empty(n_slots, np.float32), np.empty(n_slots * LANES, np.float32)
    cuts = np.empty(LANES, np.float32)
    shares, squares = np.empty(LANES, np.float32), np.empty(LANES, np.float32)
    zero = splat(0.0)
    for _ in range(n_trees):
        pending[0, 0], pending[0, 1], n_pending = 0, n_rows, 1
        while n_pending:
            n_pending -= 1
            start, end = pending[n_pending, 0], pending[n_pending, 1]
            totals[:] = 0
            weight, is_pure, lead = 0.0, True, rows[start]
            for place in range(start, end):
                row = rows[place]
                totals[slots[row]] += amounts[row]
                weight += weights[row]
                is_pure &= (slots[row] == slots[lead]) & (amounts[row] == amounts[lead])
            best_gain, best, best_cut = 0.0, -1, np.float32(0)
            for _ in range(0 if is_pure else n_runs):
                state ^= state << np.uint64(13)
                state ^= state >> np.uint64(7)
                state ^= state << np.uint64(17)
                first = _scaled_bits(state, 0, width - LANES + 1)
                # Cutting midway between two random rows suits any distribution.
                one = rows[start + _scaled_bits(state, 21, end - start)] * width + first
                other = rows[start + _scaled_bits(state, 42, end - start)] * width + first
                cut = multiply_add(add(load(by_row, one), load(by_row, other)), splat(0.5), zero)
                above[:] = 0
                weight_above = zero
                for place in range(start, end):
                    row = rows[place]
                    is_above = if_less(cut, load(by_row, row * width + first), splat(1.0), zero)
                    weight_above = multiply_add(is_above, splat(weights[row]), weight_above)
                    at = slots[row] * LANES
                    store(above, at, multiply_add(is_above, splat(amounts[row]), load(above, at)))
                share, square = multiply_add(weight_above, splat(1 / weight), zero), zero
                for slot in range(n_slots):
                    excess = multiply_add(share, splat(-totals[slot]), load(above, slot * LANES))
                    square = multiply_add(excess, excess, square)
                store(cuts, 0, cut)
                store(shares, 0, share)
                store(squares, 0, square)
                for lane in range(LANES):
                    balance = shares[lane] * (1 - shares[lane])
                    if balance > 1e-5 and squares[lane] > best_gain * balance:
                        best_gain, best = squares[lane] / balance, first + lane
                        best_cut = cuts[lane]
            if best < 0:
                continue
            gains[best] += best_gain / weight
            middle = start
            for place in range(start, end):
                row = rows[place]
                rows[place], rows[middle] = rows[middle], row
                middle += by_row[row, best] > best_cut
            for low, high in ((start, middle), (middle, end)):
                if min_rows <= high - low < end - start:
                    pending[n_pending, 0], pending[n_pending, 1] = low, high
                    n_pending += 1
