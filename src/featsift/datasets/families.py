"""The relevant columns and labels of the ten SynthSelect families.

The families are those of Mitra, Ali, Varam, Sulieman and Kamalov, Mathematics 12(4), 570, 2024.
Distributions are estimated from their published tables. Where a published formula does not give
those tables' labels, the rule here is fitted to the tables.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from featsift.runtime.arrays import Array, Floats


class Family(NamedTuple):
    """`draw(n_rows, rng)` gives the relevant columns and the labels. The counts are published."""

    draw: Callable[[int, Generator], tuple[Floats, Array]]
    n_samples: int
    n_redundant: int
    n_irrelevant: int
    # The share of the irrelevant columns that copy another of them.
    copied_noise: float = 0


def _normal(
    means: list[float],
    spreads: list[float],
    rule: Callable[..., Array],
    n_rows: int,
    rng: Generator,
) -> tuple[Floats, Array]:
    X = rng.normal(means, spreads, (n_rows, len(means)))
    return X, rule(*X.T)


def _bits(
    n_bits: int, rule: Callable[..., Array], n_rows: int, rng: Generator
) -> tuple[Floats, Array]:
    patterns = np.resize(rng.permutation(2**n_bits), n_rows)
    X = patterns[:, None] >> np.arange(n_bits) & 1
    return X.astype(np.float64), rule(*X.T)


def _double_spiral(n_rows: int, rng: Generator) -> tuple[Floats, Array]:
    per_arm = -(-n_rows // 2)
    z = np.resize(np.linspace(0, 2 * np.pi + 1, per_arm), n_rows)
    y = np.arange(n_rows) >= per_arm
    radius = np.where(y, -z, z)
    return np.column_stack([radius * np.cos(6 * z), radius * np.sin(6 * z), z]), y


def _yinyang(n_rows: int, rng: Generator) -> tuple[Floats, Array]:
    grid = np.mgrid[25:700:25, 25:700:25].reshape(2, -1).T.astype(np.float64)
    disc = grid[np.hypot(*(grid - 348).T) <= 348]
    X = disc[np.resize(rng.permutation(len(disc)), n_rows)]
    left, right = (np.hypot(*(X - (centre, 348)).T) for centre in (173, 523))
    return X, np.select(
        [left < 45, right < 45, left < 175, right < 175], [0, 1, 1, 0], X[:, 1] < 348
    )


def _multicut(
    scales: tuple[float, float, float],
    rule: Callable[..., Floats],
    edges: Array,
    classes: list[int],
    n_rows: int,
    rng: Generator,
) -> tuple[Floats, Array]:
    X, bins = np.empty((n_rows, 6)), np.full(n_rows, -1)
    while n_left := np.count_nonzero(outside := (bins < 0) | (bins >= len(classes))):
        X[outside, :2] = rng.normal([-10, 10], 5, (n_left, 2))
        X[outside, 2:] = rng.gamma([10, 15, 1, 1], [*scales, 0.05], (n_left, 4))
        bins = np.digitize(rule(X.T), edges) - 1
    return X, np.array(classes)[bins]


_in_space = partial(_normal, [5, 0, 10], [9, 25, 25])
_multicut5 = partial(
    _multicut,
    (2.5, 2, 0.15),
    lambda x: x[0] * x[5] - 5 * x[1] * x[4] + 7 * x[5],
    np.array([-65, -45, -40, -35, -30, -20, -10, 0, 5]),
    [1, 3, 2, 1, 3, 4, 5, 2],
)
_multicut10 = partial(
    _multicut,
    (0.25, 0.2, 0.1),
    lambda x: np.array([1, -2, 5, -4, 8, -7]) @ x,
    np.arange(-65, 11, 5),
    [1, 2, 3, 4, 1, 5, 6, 7, 8, 9, 10, 2, 3, 4, 5],
)

FAMILIES = {
    "y_eq_x": Family(partial(_normal, [1.5, 1.4], [4.6, 2.7], lambda a, b: b > a), 200, 20, 100),
    "trig": Family(
        partial(_normal, [2, -2], [2, 1], lambda a, b: b > 2 * np.sin(a) - 2), 200, 5, 50
    ),
    "hypersphere": Family(
        partial(_in_space, lambda a, b, c: a**2 + b**2 + c**2 < 900), 400, 20, 100
    ),
    "cone": Family(partial(_in_space, lambda a, b, c: a**2 + b**2 < c**2), 400, 20, 100),
    "and4d": Family(partial(_bits, 4, lambda a, b, c, d: a & b | c & d), 100, 9, 100),
    "xor5d": Family(partial(_bits, 5, lambda *bits: np.sum(bits, axis=0) % 2), 100, 10, 100),
    "double_spiral": Family(_double_spiral, 200, 37, 263, copied_noise=23 / 263),
    "yinyang": Family(_yinyang, 601, 10, 50),
    "multicut5": Family(_multicut5, 500, 20, 100),
    "multicut10": Family(_multicut10, 500, 20, 100),
}
