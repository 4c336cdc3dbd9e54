"""Slow, obvious versions of the core kernels. They import nothing from featsift."""

from itertools import groupby

import numpy as np
from scipy.special import xlogy
from scipy.stats import rankdata


def left_out_predictions(X, y, k, *, regression=False, groups=None):
    """Rows that tie for the k-th place share the remaining votes."""
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    groups = np.arange(len(y)) if groups is None else groups
    predictions = []
    for row in range(len(y)):
        others = groups != groups[row]
        distances = ((Z[others] - Z[row]) ** 2).sum(axis=1).round(9)
        kth = np.sort(distances)[k - 1]
        nearer, tied = distances < kth, distances == kth
        weights = nearer * tied.sum() + tied * (k - nearer.sum())
        if regression:
            predictions.append(np.average(y[others], weights=weights))
        else:
            predictions.append(np.bincount(y[others], weights).argmax())
    return np.array(predictions)


def fronts(sizes, errors):
    points = list(zip(sizes, errors, strict=True))
    ranks, left, rank = np.zeros(len(points), int), set(range(len(points))), 0

    def dominates(a, b):
        return a != b and a[0] <= b[0] and a[1] <= b[1]

    while left:
        front = {i for i in left if not any(dominates(points[j], points[i]) for j in left)}
        ranks[list(front)] = rank
        left, rank = left - front, rank + 1
    return ranks


def crowding(sizes, errors):
    points, ranks = np.column_stack([sizes, errors]), fronts(sizes, errors)
    result = np.zeros(len(points))
    for rank in set(ranks):
        members = np.flatnonzero(ranks == rank)
        members = members[np.unique(points[members], axis=0, return_index=True)[1]]
        for values in points.T:
            order = members[np.argsort(values[members])]
            result[order[[0, -1]]] = np.inf
            for before, member, after in zip(order, order[1:], order[2:], strict=False):
                result[member] += (values[after] - values[before]) / np.ptp(values[order])
    return result


def equipartition(values, n_bins):
    bins, current, held, placed, goal = np.zeros(len(values), int), 0, 0, 0, len(values) / n_bins
    for value in np.unique(values):
        size = (values == value).sum()
        if held and abs(held + size - goal) >= abs(held - goal):
            current, held = current + 1, 0
            goal = (len(values) - placed) / (n_bins - current)
        bins[values == value] = current
        held, placed = held + size, placed + size
    return bins


def mic_direction(x, y):
    cells, best = max(len(x) ** 0.6, 4), 0
    for asked in range(2, int(cells / 2) + 1):
        rows, most = equipartition(y, asked), int(cells / asked)
        if rows.max() == 0:
            continue

        def kind(value, rows=rows):
            found = set(rows[x == value])
            return ("pure", found.pop()) if len(found) == 1 else ("mixed", value)

        clumps = np.zeros(len(x), int)
        for number, (_, values) in enumerate(groupby(np.unique(x), kind)):
            clumps[np.isin(x, list(values))] = number
        if clumps.max() + 1 > 15 * most:
            clumps = equipartition(clumps, 15 * most)
        counts = np.zeros((clumps.max() + 2, rows.max() + 1))
        np.add.at(counts, (clumps + 1, rows), 1)
        between = counts.cumsum(axis=0)[None] - counts.cumsum(axis=0)[:, None]
        total = between.sum(axis=2)
        cost = xlogy(total, abs(total)) - xlogy(between, abs(between)).sum(axis=2)
        cost[total < 0] = np.inf
        least = cost[0]
        for columns in range(2, most + 1):
            least = (least[:, None] + cost).min(axis=0)
            information = (cost[0, -1] - least[-1]) / len(x)
            best = max(best, information / np.log(min(columns, rows.max() + 1)))
    return best


def mic(x, y, *, classes):
    observed = ~np.isnan(x)
    x, y = x[observed], y[observed]
    if classes:
        ranks = rankdata(x)
        order = sorted(
            set(y), key=lambda c: (ranks[y == c].mean(), (y == c).sum(), sorted(x[y == c]))
        )
        y = np.array([order.index(label) for label in y])
    return max(mic_direction(x, y), mic_direction(y, x)) * observed.mean()
