"""The splits of one fully grown random-forest tree, for callers that need only importances.

It follows scikit-learn's rules: the best Gini or variance split among a few drawn columns, until
nodes are pure. Most of scikit-learn's time goes into sorting each node's values. Here they are
ranks, so marking them in a bit set and reading it back sorts them in linear time.

Both criteria maximise, over the two sides, the sum of squared totals divided by the side's weight.
For classes there is a total of weights per class; a regression has one, of weighted outcomes.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from featsift.runtime.arrays import Array, Floats, Indices
from featsift.runtime.kernels import kernel


@kernel
def tree_splits(
    ranks: Floats,
    rows: Indices,
    weights: Floats,
    slots: Indices,
    outcomes: Floats,
    columns: Indices,
    n_tried: int,
    rng: np.random.Generator,
) -> Floats:
    """Each split's column and the weighted impurity that it removes, of shape (n_splits, 2).

    `ranks` has a row per column. Each of the tree's `rows` adds its weight times its outcome to
    the total numbered by its slot. `rows` and `columns`, which lists all columns, are reordered.
    """
    n_rows, n_slots = ranks.shape[1], 0
    for slot in slots:
        n_slots = max(n_slots, slot + 1)
    splits, n_splits = np.empty((len(rows), 2)), 0
    totals, left = np.empty(n_slots), np.empty(n_slots)
    # The rows of one rank form a chain from `heads` through `links`.
    heads, links = np.full(n_rows, -1, np.intp), np.empty(n_rows, np.intp)
    marks = np.zeros(n_rows // 64 + 1, np.uint64)
    ends = np.empty(len(rows) + 1, np.intp)
    start, depth, ends[0] = 0, 0, len(rows)
    while depth >= 0:
        node = rows[start : ends[depth]]
        weight, squares, is_pure = 0.0, 0.0, True
        totals.fill(0)
        for row in node:
            weight += weights[row]
            totals[slots[row]] += weights[row] * outcomes[row]
            is_pure &= slots[row] == slots[node[0]] and outcomes[row] == outcomes[node[0]]
        for total in totals:
            squares += total * total

        best, best_column, best_rank = -1.0, -1, np.intp(0)
        for draw in range(0 if is_pure else len(columns)):
            # Constant columns count as tried, but the draws go on until one has varied.
            if draw >= n_tried and best_column >= 0:
                break
            pick = draw + int(rng.random() * (len(columns) - draw))
            column = columns[pick]
            columns[pick], columns[draw] = columns[draw], column
            for signed_row in node:
                row = np.uintp(signed_row)
                rank = np.uintp(np.intp(ranks[column, row]))
                links[row], heads[rank] = heads[rank], signed_row
                marks[rank // np.uintp(64)] |= np.uint64(1) << rank % np.uintp(64)
            left.fill(0)
            on_left, left_squares, right_squares = 0.0, 0.0, squares
            for word in range(len(marks)):
                bits, marks[word] = marks[word], 0
                while bits:
                    rank = np.uintp(word * 64) + trailing_zeros(bits)
                    bits &= bits - np.uint64(1)
                    link, heads[rank] = heads[rank], -1
                    while link >= 0:
                        row = np.uintp(link)
                        own, amount = np.uintp(slots[row]), weights[row] * outcomes[row]
                        left_squares += amount * (amount + 2 * left[own])
                        right_squares += amount * (amount - 2 * (totals[own] - left[own]))
                        left[own] += amount
                        on_left += weights[row]
                        link = links[row]
                    on_right = weight - on_left
                    scaled = left_squares * on_right + right_squares * on_left
                    if scaled > best * on_left * on_right and on_right:
                        best, best_column = scaled / (on_left * on_right), column
                        best_rank = np.intp(rank)

        if best_column < 0:
            start, depth = ends[depth], depth - 1
        else:
            splits[n_splits, 0], splits[n_splits, 1] = best_column, best - squares / weight
            n_splits, depth = n_splits + 1, depth + 1
            ends[depth] = start + _move_left(node, ranks[best_column], best_rank)
    return splits[:n_splits]


@kernel
def _move_left(rows: Indices, ranks: Array, highest: np.intp) -> int:
    """Put the rows up to this rank first, and count them."""
    count = 0
    for place in range(len(rows)):
        row = rows[place]
        if ranks[row] <= highest:
            rows[place], rows[count] = rows[count], row
            count += 1
    return count
