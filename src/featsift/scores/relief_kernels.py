"""ReliefF's distances, neighbours and weights.

Values are fixed-point integers. Their sums are exact, so equal distances tie in any order of
addition. A text column holds level numbers, and -1 where it is missing.
"""

import numpy as np

from featsift.runtime.arrays import Array, Floats, Indices
from featsift.runtime.kernels import kernel
from featsift.runtime.lanes import LANES, add, load, load_splat, maximum, splat, store

# A column's whole range. Every number up to 16 divides it, so small counts are held exactly.
ONE = 16 * 720_720
# This many values of at most ONE add up within an int32.
RUN = 128


@kernel
def to_fixed_point(block: Floats, lows: Floats, factors: Floats) -> Array:
    """The block's columns from 0 to ONE, with missing values at one half."""
    values = np.empty(block.shape, np.int32)
    for row in range(len(block)):
        for column in range(len(lows)):
            scaled = (block[row, column] - lows[column]) * factors[column] + 0.5
            values[row, column] = np.int32(ONE / 2 if np.isnan(scaled) else scaled)
    return values


@kernel
def to_tiles(values: Array, offsets: Array) -> Array:
    """Lay rows across the lanes, and take each row's sum off its offset."""
    n_rows, n_features = values.shape
    tiles = np.zeros((-(-n_rows // LANES), n_features, LANES), np.int32)
    for row in range(n_rows):
        tile, lane, total = np.uintp(row // LANES), np.uintp(row % LANES), 0
        for column in range(n_features):
            tiles[tile, column, lane] = values[row, column]
            total += values[row, column]
        offsets[row] -= total
    return tiles


@kernel
def add_maxima(tiles: Array, panel: tuple[int, int], first: int, stop: int, sums: Array) -> None:
    """Add 2 max(a, b) over the features, for the panel's tiles from `first` to `stop`.

    As |a - b| = 2 max(a, b) - a - b, this gives distances in two instructions and not three.
    `tiles` has shape (n_tiles, n_features, LANES), and `sums` a row for each of the panel's.
    Within the panel, tiles right of the diagonal are left for `find_nearest` to mirror.
    """
    n_tiles, n_features, _ = tiles.shape
    found = np.empty((4, LANES), np.int32)
    for tile in range(first, stop):
        top = panel[0] + tile * LANES
        for other in range(n_tiles):
            if top < other * LANES < panel[1]:
                continue
            for start in range(0, n_features, RUN):
                theirs = (other * n_features + start) * LANES
                for lane in range(0, LANES, 4):
                    ours = (top // LANES * n_features + start) * LANES + lane
                    a = b = c = d = splat(np.int32(0))
                    for step in range(0, min(RUN, n_features - start) * LANES, LANES):
                        values = load(tiles, theirs + step)
                        a = add(a, maximum(values, load_splat(tiles, ours + step)))
                        b = add(b, maximum(values, load_splat(tiles, ours + step + 1)))
                        c = add(c, maximum(values, load_splat(tiles, ours + step + 2)))
                        d = add(d, maximum(values, load_splat(tiles, ours + step + 3)))
                    store(found, 0, a)
                    store(found, LANES, b)
                    store(found, 2 * LANES, c)
                    store(found, 3 * LANES, d)
                    for i in range(4):
                        row = np.uintp(tile * LANES + lane + i)
                        for j in range(LANES):
                            sums[row, np.uintp(other * LANES + j)] += 2 * found[i, j]


@kernel
def _mismatch(first: int, second: int, if_missing: int) -> int:
    return if_missing if min(first, second) < 0 else ONE * (first != second)


@kernel
def add_mismatches(codes: Array, if_missing: Array, first_row: int, sums: Array) -> None:
    """Add text columns' differences to `sums`, whose rows start at `first_row`."""
    for row in range(len(sums)):
        ours = codes[first_row + row]
        for other in range(len(codes)):
            total = 0
            for column in range(len(ours)):
                total += _mismatch(ours[column], codes[other, column], if_missing[column])
            sums[row, other] += total


@kernel
def find_nearest(
    sums: Array,
    offsets: Array,
    panel: tuple[int, int],
    rows: tuple[int, int],
    classes: Indices,
    subjects: Indices,
    nearest: Array,
) -> None:
    """Fill `nearest[row, class]` for a range of the panel's rows. Ties go to the lower row."""
    _, n_classes, k = nearest.shape
    distances = np.empty((n_classes, k), np.int64)
    for row in range(rows[0], rows[1]):
        distances.fill(2**62)
        own = sums[row - panel[0]]
        for other in range((row // LANES + 1) * LANES, panel[1]):
            own[other] = sums[other - panel[0], row]
        for other in range(len(classes)):
            distance, label = own[other] + offsets[other], np.uintp(classes[other])
            if distance >= distances[label, -1] or subjects[other] == subjects[row]:
                continue
            place = k - 1
            while place and distance < distances[label, place - 1]:
                distances[label, place] = distances[label, place - 1]
                nearest[row, label, place] = nearest[row, label, place - 1]
                place -= 1
            distances[label, place], nearest[row, label, place] = distance, other


@kernel
def weigh_differences(values: Array, nearest: Array, weights: Floats) -> Floats:
    """For each column, the weighted sum of its absolute differences between neighbours.

    The neighbours `nearest[row, group]` share the weight `weights[row, group]`. -1 is none.
    """
    totals, run = np.zeros(values.shape[1]), np.zeros(values.shape[1], np.int32)
    for row in range(len(weights)):
        first = values[row]
        for group in range(weights.shape[1]):
            # They add up as integers first.
            for start in range(0, nearest.shape[2], RUN):
                for place in range(start, min(start + RUN, nearest.shape[2])):
                    if nearest[row, group, place] >= 0:
                        second = values[nearest[row, group, place]]
                        for column in range(len(totals)):
                            a, b = first[column], second[column]
                            run[column] += max(a, b) - min(a, b)
                for column in range(len(totals)):
                    totals[column] += weights[row, group] * run[column]
                    run[column] = 0
    return totals


@kernel
def weigh_mismatches(codes: Array, if_missing: Array, nearest: Array, weights: Floats) -> Floats:
    """Like `weigh_differences`, for text columns."""
    totals = np.zeros(codes.shape[1])
    for row, group, place in np.ndindex(nearest.shape):
        other = nearest[row, group, place]
        for column in range(len(totals) if other >= 0 else 0):
            differs = _mismatch(codes[row, column], codes[other, column], if_missing[column])
            totals[column] += weights[row, group] * differs
    return totals


@kernel
def weigh_rows(nearest: Array, weights: Floats) -> Floats:
    """The summed weight of the pairs that each row is in."""
    totals = np.zeros(len(weights))
    for row, group, place in np.ndindex(nearest.shape):
        if nearest[row, group, place] >= 0:
            totals[row] += weights[row, group]
            totals[nearest[row, group, place]] += weights[row, group]
    return totals
