"""Synthetic tables, and the measures of recovery and stability."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier

from featsift import InputError, jaccard, kuncheva, nogueira, recovery
from featsift.datasets import SYNTHSELECT, make_psefs_regression, make_synthselect

# Rows, classes, and relevant, redundant and irrelevant columns of the published tables.
PUBLISHED = {
    "y_eq_x": (200, 2, 2, 20, 100),
    "trig": (200, 2, 2, 5, 50),
    "hypersphere": (400, 2, 3, 20, 100),
    "cone": (400, 2, 3, 20, 100),
    "and4d": (100, 2, 4, 9, 100),
    "xor5d": (100, 2, 5, 10, 100),
    "double_spiral": (200, 2, 3, 37, 263),
    "yinyang": (601, 2, 2, 10, 50),
    "multicut5": (500, 5, 6, 20, 100),
    "multicut10": (500, 10, 6, 20, 100),
}


@pytest.mark.parametrize("name", SYNTHSELECT)
def test_families_have_the_published_shape_and_true_roles(name):
    X, y, roles, sources = make_synthselect(name, random_state=0)
    counts = [np.sum(roles == role) for role in ("relevant", "redundant", "irrelevant")]
    assert (len(X), len(set(y)), *counts) == PUBLISHED[name]
    relevant, useful = np.flatnonzero(roles == "relevant"), np.flatnonzero(sources >= 0)
    assert (sources[relevant] == relevant).all()
    correlations = np.abs(np.corrcoef(X.T))
    assert correlations[useful, sources[useful]] == pytest.approx(1)
    assert correlations[np.ix_(relevant, roles == "irrelevant")].max() < 0.5
    assert (make_synthselect(name, random_state=0).X == X).all()
    assert (make_synthselect(name, random_state=1).X != X).any()


@pytest.mark.parametrize("name", SYNTHSELECT)
def test_relevant_columns_decide_the_class(name):
    X, y, _, _ = make_synthselect(
        name, n_samples=3001, n_redundant=0, n_irrelevant=0, random_state=0
    )
    model = ExtraTreesClassifier(10, random_state=0).fit(X[500:], y[500:])
    by_chance = np.bincount(y).max() / len(y)
    assert model.score(X[:500], y[:500]) > by_chance + 0.25 * (1 - by_chance)


@pytest.mark.parametrize(("number", "shape"), [(1, (1000, 1000)), (5, (600, 5000))])
def test_regression_tables(number, shape):
    X, y, roles, _ = make_psefs_regression(number, random_state=0)
    assert (X.shape, np.sum(roles == "relevant")) == (shape, shape[1] // 2)
    if number == 1:
        residue = np.linalg.lstsq(X[:, roles == "relevant"], y)[1][0]
        assert np.sqrt(residue / 500) == pytest.approx(0.1, rel=0.1)


def test_recovery():
    roles = ["relevant"] * 2 + ["redundant"] * 3 + ["irrelevant"] * 5
    assert recovery(np.arange(10), roles) == (1, 1, 1, 1)
    assert recovery([0, 2, 9, 1, 8, 3, 4, 5, 6, 7], roles) == pytest.approx((0.5, 1 / 3, 0.6, 0.6))
    assert recovery([1], roles) == (0.5, 0, 1, 0.2)
    assert np.isnan(recovery([0, 1], ["relevant", "irrelevant"]).tp_red)


def test_stability_matches_the_definitions():
    rng = np.random.default_rng(0)
    masks = rng.random((7, 40)) < np.linspace(0, 1, 40) ** 3
    subsets = [np.flatnonzero(mask) for mask in masks]
    pairs = list(combinations(masks, 2))
    assert jaccard(subsets) == pytest.approx(np.mean([sum(a & b) / sum(a | b) for a, b in pairs]))
    assert kuncheva(subsets, 40) == pytest.approx(np.mean([np.corrcoef(*p)[0, 1] for p in pairs]))
    expected = 1 - masks.var(axis=0, ddof=1).mean() / masks.var()
    assert nogueira(subsets, 40).value == pytest.approx(expected)
    equal_sizes = [rng.choice(12, 5, replace=False) for _ in range(6)]
    assert nogueira(equal_sizes, 12).value == pytest.approx(kuncheva(equal_sizes, 12))


def test_nogueira_interval_covers_the_true_value():
    rng, chances = np.random.default_rng(0), np.repeat([0.9, 0.05], [8, 32])
    truth = 1 - np.mean(chances * (1 - chances)) / (chances.mean() * (1 - chances.mean()))
    draws = ([np.flatnonzero(row) for row in rng.random((60, 40)) < chances] for _ in range(300))
    intervals = np.array([nogueira(subsets, 40).interval for subsets in draws])
    assert 0.9 < np.mean((intervals[:, 0] < truth) & (truth < intervals[:, 1])) < 0.99


def test_stability_at_the_edges():
    same = [[3, 10**11]] * 4
    assert (jaccard(same), kuncheva(same, 10**12)) == pytest.approx((1, 1))
    assert nogueira(same, 10**12) == (1, (1, 1))
    assert np.isnan([kuncheva([[0, 1]] * 2, 2), nogueira([[0, 1]] * 2, 2).value]).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make_synthselect("spiral"), "no family 'spiral'"),
        (lambda: make_synthselect("cone", n_irrelevant=-1), "n_irrelevant is -1"),
        (lambda: make_psefs_regression(0), "from 1 to 5"),
        (lambda: recovery([0, 0], ["relevant"] * 2), "distinct column indices"),
        (lambda: recovery([0], ["noise"]), "roles holds 'noise'"),
        (lambda: jaccard([[1]]), "there is 1"),
        (lambda: jaccard([[True, False]] * 2), "column indices"),
        (lambda: nogueira([[1], [5]], 5), "holds column 5"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
