"""MDL discretisation, and measures of the count table of two discrete columns.

A discrete column holds level numbers from 0. Its count of levels marks a missing value.
"""

import numpy as np

from featsift.runtime.arrays import Array, Floats, Indices
from featsift.runtime.kernels import kernel

INFO_GAIN, CHI_SQUARED, SIGNIFICANCE = range(3)


@kernel
def _best_cut(values: Floats, classes: Indices, counts: Array, table: Array, unit: float) -> int:
    """How many of these sorted rows go to the left of Fayyad and Irani's cut; 0 for no cut.

    `table[m]` is m log2 m in multiples of 1 / `unit`. As integers, the running sums never drift.
    """
    size = len(values)
    left, right = counts[0], counts[1]
    for label in range(len(left)):
        left[label] = right[label] = 0
    for label in classes:
        right[label] += 1
    whole, n_present = 0, 0
    for count in right:
        whole += table[count]
        n_present += count > 0
    in_left, in_right = 0, whole
    n_left, n_right = 0, n_present
    lowest = whole_cost = table[size] - whole
    tolerance = int(1e-12 * size * unit)
    cut, n_gaps, sides = 0, 0, 0.0
    for place in range(1, size):
        label = classes[place - 1]
        in_left += table[left[label] + 1] - table[left[label]]
        in_right += table[right[label] - 1] - table[right[label]]
        left[label] += 1
        right[label] -= 1
        n_left += left[label] == 1
        n_right -= right[label] == 0
        if values[place - 1] < values[place]:
            n_gaps += 1
            left_cost, right_cost = table[place] - in_left, table[size - place] - in_right
            if left_cost + right_cost < lowest - tolerance:
                lowest, cut = left_cost + right_cost, place
                sides = n_left * (left_cost / place) + n_right * (right_cost / (size - place))
    if not cut:
        return 0
    # This is log2(3^k - 2), without the overflow.
    delta = n_present * np.log2(3.0) + np.log2(1 - 2 * np.exp(-n_present * np.log(3.0)))
    delta += (sides - n_present * (whole_cost / size)) / unit
    return cut if (whole_cost - lowest) / unit > np.log2(n_gaps) + delta else 0


@kernel
def bin_columns(
    columns: Floats,
    orders: Indices,
    target: Indices,
    n_classes: int,
    table: Array,
    unit: float,
    codes: Array,
) -> Indices:
    """Fill `codes` with each value's bin, and return each column's number of bins.

    Each row of `columns` is one feature, and `orders` sorts it with missing values last.
    """
    n_columns, n_rows = columns.shape
    n_bins = np.empty(n_columns, np.intp)
    values, classes = np.empty(n_rows), np.empty(n_rows, np.intp)
    ends = np.empty(n_rows + 1, np.intp)
    counts = np.empty((2, n_classes), np.intp)
    for column in range(n_columns):
        order, n_observed = orders[column], 0
        for place in range(n_rows):
            values[place], classes[place] = columns[column, order[place]], target[order[place]]
            n_observed += not np.isnan(values[place])
        # Cutting the leftmost range first closes the bins in rising order.
        start, level, depth, ends[0] = 0, 0, 0, n_observed
        while depth >= 0:
            end = ends[depth]
            cut = _best_cut(values[start:end], classes[start:end], counts, table, unit)
            if cut:
                depth += 1
                ends[depth] = start + cut
            else:
                for place in range(start, end):
                    codes[column, order[place]] = level
                start, level, depth = end, level + 1, depth - 1
        for place in range(n_observed, n_rows):
            codes[column, order[place]] = level
        n_bins[column] = level
    return n_bins


@kernel
def _count_table(first: Array, n_first: int, second: Array, n_second: int) -> Floats:
    """Counts of each pair of levels, with missing values shared out in proportion.

    The last column and the last row hold the totals.
    """
    table = np.zeros((n_first + 1, n_second + 1))
    # Two integer tallies in turn: a row seldom has to wait for the count of the row before.
    tallies = np.zeros((n_first + 1, n_second + 1, 2), np.int32)
    for row in range(len(first)):
        tallies[first[row], second[row], row & 1] += 1
    # Rows with each level, whether or not the other column is observed.
    of_first, of_second = np.zeros(n_first + 1), np.zeros(n_second + 1)
    for a in range(n_first + 1):
        for b in range(n_second + 1):
            table[a, b] = tallies[a, b, 0] + tallies[a, b, 1]
            of_first[a] += table[a, b]
            of_second[b] += table[a, b]
    seen_first, seen_second = len(first) - of_first[-1], len(first) - of_second[-1]
    seen_both = seen_first + seen_second + table[-1, -1] - len(first)
    growth = table[-1, -1] / seen_both if seen_both else 0.0
    for a in range(n_first):
        for b in range(n_second):
            table[a, b] += table[a, b] * growth + of_first[a] / seen_first * table[-1, b]
            table[a, b] += of_second[b] / seen_second * table[a, -1]
    for b in range(n_second + 1):
        table[-1, b] = 0
    for a in range(n_first):
        table[a, -1] = 0
        for b in range(n_second):
            table[a, -1] += table[a, b]
            table[-1, b] += table[a, b]
        table[-1, -1] += table[a, -1]
    return table


@kernel
def _entropies(table: Floats) -> tuple[float, float]:
    """The joint entropy in bits, and the sum of the two marginal ones."""
    joint = marginal = 0.0
    last_row, last_column = table.shape[0] - 1, table.shape[1] - 1
    for a in range(last_row + 1):
        for b in range(last_column + 1):
            share = table[a, b] / table[-1, -1]
            if 0 < share < 1:
                if a == last_row or b == last_column:
                    marginal -= share * np.log2(share)
                else:
                    joint -= share * np.log2(share)
    return joint, marginal


@kernel
def _ratio(part: float, whole: float) -> float:
    return part / whole if whole > 0 else 0.0


@kernel
def table_scores(codes: Array, n_levels: Indices, target: Array, n_classes: int) -> Floats:
    """Each column's information gain, chi-squared and significance, of shape (3, n_columns)."""
    scores = np.zeros((3, len(codes)))
    for column in range(len(codes)):
        n_bins = n_levels[column]
        if n_bins < 2:
            continue
        table = _count_table(codes[column], n_bins, target, n_classes)
        joint, marginal = _entropies(table)
        total = table[-1, -1]
        # Weka pads the table with a row and a column of zeros. Each adds 1 to one sum.
        chi_squared, to_class, from_class = 0.0, 1.0, 1.0
        for a in range(n_bins):
            for b in range(n_classes):
                cell, in_bin, in_class = table[a, b], table[a, -1], table[-1, b]
                expected = in_bin * in_class / total
                chi_squared += (cell - expected) ** 2 / expected
                to_class += max(cell / in_bin, _ratio(in_class - cell, total - in_bin))
                from_class += max(cell / in_class, _ratio(in_bin - cell, total - in_class))
        scores[INFO_GAIN, column] = max(marginal - joint, 0.0)
        scores[CHI_SQUARED, column] = chi_squared
        scores[SIGNIFICANCE, column] = (
            to_class / (n_bins + 1) - 1 + (from_class / (n_classes + 1) - 1) / 2
        )
    return scores


@kernel
def uncertainties(codes: Array, n_levels: Indices, other: Array, n_other: int) -> Floats:
    """Each column's symmetrical uncertainty with `other`; NaN where either has one level."""
    result = np.empty(len(codes))
    for column in range(len(codes)):
        result[column] = np.nan
        if n_levels[column] > 1 and n_other > 1:
            table = _count_table(codes[column], n_levels[column], other, n_other)
            joint, marginal = _entropies(table)
            result[column] = max(2 * (marginal - joint) / marginal, 0.0)
    return result
