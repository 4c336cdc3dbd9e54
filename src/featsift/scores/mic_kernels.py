"""Compiled MIC. A variable is described by its runs: the groups of equal values, in order.

`ends[g]` is the number of points in runs 0 to g. `table[m]` is m log m in fixed point.
"""

import numpy as np

from featsift.runtime.arrays import Floats, Indices
from featsift.runtime.kernels import kernel
from featsift.runtime.lanes import LANES, add, load, minimum, splat, store

_ALPHA = 0.6
_CLUMPS_PER_COLUMN = 15


@kernel
def _equipartition(ends: Indices, n_bins: int, bins: Indices) -> int:
    """Give each run a bin, making the bins as even as runs allow. Returns the bins used."""
    n_points = ends[-1]
    goal = n_points / n_bins
    current = opened_at = placed = 0
    for run, end in enumerate(ends):
        held = placed - opened_at
        if held > 0 and abs(end - opened_at - goal) >= abs(held - goal):
            current += 1
            opened_at = placed
            goal = (n_points - placed) / (n_bins - current)
        bins[run] = current
        placed = end
    return current + 1


@kernel
def _find_clumps(ends: Indices, rows: Indices, clump_ends: Indices) -> int:
    """Merge neighbouring runs whose points all lie in the same row. Returns the clumps made."""
    count, previous, start = 0, -1, 0
    for end in ends:
        row = rows[np.uintp(start)]
        for point in range(start + 1, end):
            if rows[np.uintp(point)] != row:
                row = -1
        count += (row != previous) | (row < 0)
        clump_ends[np.uintp(count - 1)] = end
        previous, start = row, end
    return count


@kernel
def _best_information(
    edges: Indices, below: Indices, n_columns: int, table: Indices, scratch: Indices
) -> float:
    """The best normalised information, in fixed point, of grids with up to `n_columns` columns.

    `edges[t]` points lie in the first t clumps, and `below[row, t]` of them in that row. Entry
    `l` of `costs[t]` is the least cost of cutting those clumps into at most l + 1 columns.
    """
    n_rows, n_clumps = below.shape[0], len(edges) - 1
    width = (n_columns + LANES - 2) // LANES * LANES + 1
    row_terms, last_column = scratch[: n_clumps + 1], scratch[n_clumps + 1 : 2 * n_clumps + 2]
    costs = scratch[2 * n_clumps + 2 :]
    for entry in range(width):
        costs[entry] = 0
    for t in range(1, n_clumps + 1):
        # With two columns, only the cuts from the start and to the end are ever read.
        is_needed = n_columns > 2 or t == n_clumps
        n_starts = t if is_needed else 1
        row_terms[t - 1] = 0
        for row in range(n_rows):
            now, before = below[row, t], below[row, t - 1]
            if n_columns == 2 and t == n_clumps:
                for s in range(n_starts):
                    term = table[np.uintp(now - below[row, s])]
                    row_terms[s] = term + row_terms[s] * (row > 0)
            elif now != before:
                for s in range(n_starts):
                    gain = table[np.uintp(now - below[row, s])]
                    row_terms[s] += gain - table[np.uintp(before - below[row, s])]
        for s in range(n_starts):
            last_column[s] = table[np.uintp(edges[t] - edges[s])] - row_terms[s]
        costs[t * width] = last_column[0]
        if is_needed:
            for offset in range(0, width - 1, LANES):
                least = splat(last_column[0])
                for s in range(1, t):
                    least = minimum(
                        least, add(load(costs, s * width + offset), splat(last_column[s]))
                    )
                store(costs, t * width + offset + 1, least)
    whole = n_clumps * width
    best = 0.0
    for columns in range(2, n_columns + 1):
        gain = costs[whole] - costs[whole + columns - 1]
        best = max(best, gain / np.log(min(columns, n_rows)))
    return best


@kernel
def _one_direction(
    ends: Indices,
    other_runs: Indices,
    other_ends: Indices,
    table: Indices,
    work: Indices,
    scratch: Indices,
) -> float:
    """The best score with rows that split the other variable evenly, and the best columns.

    `other_runs` gives each point's run in the other variable, with points in this one's order.
    The score is negated if no other grid can beat it.
    """
    n_points = len(other_runs)
    cells = max(n_points**_ALPHA, 4.0)
    bins, tried_bins, rows, edges, superclumps = work[0], work[1], work[2], work[3], work[4]
    best, is_tried = 0.0, False
    for asked_rows in range(2, int(cells / 2) + 1):
        n_columns = int(cells / asked_rows)
        n_rows = _equipartition(other_ends, asked_rows, bins)
        for run in range(len(other_ends)):
            is_tried &= bins[run] == tried_bins[run]
            tried_bins[run] = bins[run]
        if n_rows == 1 or is_tried:
            continue
        for point in range(n_points):
            rows[point] = bins[np.uintp(other_runs[point])]
        edges[0] = 0
        n_clumps = _find_clumps(ends, rows, edges[1:])
        # Without superclumps these rows are done with: later grids only have fewer columns.
        is_tried = n_clumps <= _CLUMPS_PER_COLUMN * n_columns
        if not is_tried:
            most = _CLUMPS_PER_COLUMN * n_columns
            n_merged = _equipartition(edges[1 : n_clumps + 1], most, superclumps)
            for clump in range(n_clumps):
                edges[superclumps[clump] + 1] = edges[clump + 1]
            n_clumps = n_merged
        below = scratch[: n_rows * (n_clumps + 1)].reshape(n_rows, n_clumps + 1)
        for cell in range(below.size):
            scratch[cell] = 0
        for clump in range(n_clumps):
            for point in range(edges[clump], edges[clump + 1]):
                below[np.uintp(rows[np.uintp(point)]), clump + 1] += 1
        for row in range(n_rows):
            for clump in range(n_clumps):
                below[row, clump + 1] += below[row, clump]
        found = _best_information(
            edges[: n_clumps + 1], below, n_columns, table, scratch[below.size :]
        )
        if len(other_ends) == 2 and asked_rows == 2 and is_tried:
            return -found
        best = max(best, found)
    return best


@kernel
def _comes_first(a: int, b: int, codes: Indices, ends: Indices, tallies: Indices) -> bool:
    """Whether class a precedes class b: by mean rank, then size, then their sorted values."""
    sizes, rank_sums = tallies[0], tallies[1]
    if rank_sums[a] * sizes[b] != rank_sums[b] * sizes[a]:
        return rank_sums[a] * sizes[b] < rank_sums[b] * sizes[a]
    if sizes[a] != sizes[b]:
        return sizes[a] < sizes[b]
    lead = start = 0
    for end in ends:
        for point in range(start, end):
            lead += int(codes[point] == a) - int(codes[point] == b)
        if lead:
            break
        start = end
    return lead > 0


@kernel
def _number_outcomes(
    codes: Indices, ends: Indices, is_class: bool, tallies: Indices, outcome_ends: Indices
) -> int:
    """Replace outcome codes by their run numbers, in place. Returns the number of runs."""
    sizes, rank_sums, order, numbers = tallies[0], tallies[1], tallies[2], tallies[3]
    for code in range(len(sizes)):
        sizes[code] = rank_sums[code] = 0
    start = 0
    for end in ends:
        for point in range(start, end):
            sizes[codes[point]] += 1
            rank_sums[codes[point]] += start + end
        start = end
    count = 0
    for code in range(len(sizes)):
        if sizes[code]:
            place = count
            while is_class and place and _comes_first(code, order[place - 1], codes, ends, tallies):
                order[place] = order[place - 1]
                place -= 1
            order[place] = code
            count += 1
    total = 0
    for run in range(count):
        numbers[order[run]] = run
        total += sizes[order[run]]
        outcome_ends[run] = total
    for point in range(len(codes)):
        codes[point] = numbers[codes[point]]
    return count


@kernel
def score_sorted(
    columns: Floats,
    orders: Indices,
    outcomes: Indices,
    is_class: bool,
    table: Indices,
    scale: float,
) -> Floats:
    """The MIC of each row of `columns`, given the `orders` that sort them with NaN last."""
    n_points = len(outcomes)
    cells = int(max(n_points**_ALPHA, 4.0))
    most_clumps = min(_CLUMPS_PER_COLUMN * (cells // 2), n_points) + 1
    scratch = np.empty((most_clumps + 2) * (cells + 2 * LANES), dtype=np.int32)
    work = np.empty((11, n_points + 1), dtype=np.int32)
    x_ends, x_runs, x_by_y = work[5], work[6], work[7]
    y_ends, y_runs, cursors = work[8], work[9], work[10]
    tallies = np.empty((4, outcomes.max() + 1), dtype=np.int64)
    scores = np.zeros(len(columns))
    for index in range(len(columns)):
        n_observed = n_x = 0
        previous = np.nan
        for sample in orders[index]:
            value = columns[index, sample]
            if np.isnan(value):
                break
            n_x += value != previous
            x_runs[n_observed], y_runs[n_observed] = n_x - 1, outcomes[sample]
            n_observed += 1
            x_ends[n_x - 1], previous = n_observed, value
        if n_x < 2:
            continue
        y_by_x = y_runs[:n_observed]
        n_y = _number_outcomes(y_by_x, x_ends[:n_x], is_class, tallies, y_ends)
        best = _one_direction(x_ends[:n_x], y_by_x, y_ends[:n_y], table, work, scratch)
        if best >= 0:
            for run in range(n_y):
                cursors[run] = y_ends[run]
            for point, run in enumerate(y_by_x):
                cursors[run] -= 1
                x_by_y[cursors[run]] = x_runs[point]
            turned = x_by_y[:n_observed]
            other = _one_direction(y_ends[:n_y], turned, x_ends[:n_x], table, work, scratch)
            best = max(best, abs(other))
        # The score is per observed point, times their share of all points.
        scores[index] = min(abs(best) / scale / n_points, 1.0)
    return scores
