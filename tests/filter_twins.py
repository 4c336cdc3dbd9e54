"""Slow, obvious versions of the filters. They share no code with featsift."""

from collections import Counter, defaultdict
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd


def entropy(counts):
    shares = np.ravel(counts)[np.ravel(counts) > 0] / np.sum(counts)
    return -shares @ np.log2(shares)


def cuts(values, y):
    gaps = np.unique(values)[:-1]
    if not len(gaps):
        return []

    def bits(labels):
        return entropy(np.bincount(labels))

    splits = [(y[values <= gap], y[values > gap]) for gap in gaps]
    costs = np.array([sum(len(side) * bits(side) for side in sides) for sides in splits]) / len(y)
    best = np.flatnonzero(costs <= costs.min() + 1e-12)[0]
    delta = np.log2(3 ** len(set(y)) - 2) - len(set(y)) * bits(y)
    delta += sum(len(set(side)) * bits(side) for side in splits[best])
    if bits(y) - costs[best] <= max((np.log2(len(gaps)) + delta) / len(y), 1e-12):
        return []
    low = values <= gaps[best]
    return [*cuts(values[low], y[low]), gaps[best], *cuts(values[~low], y[~low])]


def bins(column, y):
    """Level numbers, and -1 for missing."""
    if column.dtype.kind != "f":
        return pd.factorize(column)[0]
    known = column.notna().to_numpy()
    return np.where(known, np.searchsorted(cuts(column[known].to_numpy(), y[known]), column), -1)


def filled_table(first, second):
    table = np.zeros((first.max() + 1, second.max() + 1))
    both = (first >= 0) & (second >= 0)
    np.add.at(table, (first[both], second[both]), 1)
    complete = table / table.sum()
    for a, b in zip(first[~both], second[~both], strict=True):
        if a >= 0:
            table[a] += np.bincount(second[second >= 0]) / np.sum(second >= 0)
        elif b >= 0:
            table[:, b] += np.bincount(first[first >= 0]) / np.sum(first >= 0)
        else:
            table += complete
    return table


def info_gain(first, second):
    table = filled_table(first, second)
    return entropy(table.sum(axis=0)) + entropy(table.sum(axis=1)) - entropy(table)


def uncertainty(first, second, if_one_level):
    table = filled_table(first, second)
    if 1 in table.shape:
        return if_one_level
    marginal = entropy(table.sum(axis=0)) + entropy(table.sum(axis=1))
    return float(np.float32(2 * (marginal - entropy(table)) / marginal))


def cfs_merit(columns, y):
    relevance = [uncertainty(column, y, 0) for column in columns]
    redundancy = cache(lambda f, g: uncertainty(columns[f], columns[g], 1))

    def merit(subset):
        pairs = sum(redundancy(f, g) for f, g in combinations(sorted(subset), 2))
        return sum(relevance[f] for f in subset) / np.sqrt(len(subset) + 2 * pairs or 1)

    return merit


def consistency_merit(columns, y):
    def merit(subset):
        groups = defaultdict(Counter)
        for row, label in enumerate(y):
            groups[tuple(columns[f][row] for f in subset)][label] += 1
        return sum(max(group.values()) for group in groups.values()) / len(y)

    return merit


def best_first(merit, n_features):
    merit, best = cache(merit), frozenset()
    queue, stale = [best], 0
    while queue and stale < 5:
        head = queue.pop(0)
        stale += 1
        for child in (head | {f} for f in range(n_features) if f not in head):
            queue = sorted([*queue, child], key=lambda subset: -merit(subset))[:5]
            if merit(child) - merit(best) > 1e-5:
                best, stale = child, 0
    return best, merit(best)


def differences(column):
    missing = column.isna().to_numpy()
    if column.dtype.kind != "f":
        codes = pd.factorize(column)[0]
        either = missing[:, None] | missing
        return np.where(either, 1 - 1 / column.nunique(), codes[:, None] != codes)
    values = column.to_numpy()
    if np.nanmin(values) == np.nanmax(values):
        return np.zeros((len(values), len(values)))
    z = (values - np.nanmin(values)) / (np.nanmax(values) - np.nanmin(values))
    apart = np.abs(z[:, None] - z)
    apart[missing] = np.where(missing, 1, np.maximum(z, 1 - z))
    apart[:, missing] = apart[missing].T
    return apart


def relieff(X, y, groups, k, is_classes):
    apart = np.stack([differences(X[name]) for name in X], axis=-1)
    orders = np.argsort(apart.sum(axis=-1).round(9), axis=1, kind="stable")
    others = [order[groups[order] != group] for order, group in zip(orders, groups, strict=True)]
    if not is_classes:
        rows, near = np.repeat(np.arange(len(y)), k), np.ravel([order[:k] for order in others])
        d_y, d_f = np.abs(y[rows] - y[near]) / np.ptp(y), apart[rows, near]
        a, b, c = d_y.mean(), d_f.mean(axis=0), d_y @ d_f / len(d_y)
        return c / a - (b - c) / (1 - a)
    weights = np.zeros(X.shape[1])
    for row, order in enumerate(others):
        for label in set(y[order]):
            share = -1 if label == y[row] else np.mean(y == label) / np.mean(y != y[row])
            weights += share * apart[row, order[y[order] == label][:k]].mean(axis=0)
    return weights / len(y)
