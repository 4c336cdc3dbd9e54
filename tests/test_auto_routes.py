"""The parts of AutoSelector, each against a slow twin or scikit-learn."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from featsift.data.checks import check_dataset
from featsift.methods.auto import survey, table, trial
from featsift.methods.auto.forest import importances
from featsift.methods.auto.interactions import interacting_sets
from featsift.methods.auto.kernel import KernelFit, Smoothness
from featsift.methods.auto.neighbours import Smoother, bandwidth

NONE = np.arange(0)


def prepared(X, y, groups=None):
    data = check_dataset(X, y, groups=groups)
    rows = np.arange(len(y))
    table = survey.prepare_table(data, NONE, data.usable, [rows], 100)[0]
    return table.take(rows, np.arange(table.n_features))


@pytest.fixture(params=["classes", "regression"])
def mixed(request, monkeypatch):
    """Two batches of rows, unequal classes, groups and a text column."""
    monkeypatch.setattr(table, "BATCH_ROWS", 40)
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(71, 4))).add_prefix("x")
    X["site"] = rng.choice(list("abc"), 71)
    y = X.x0 * X.x1 + (X.site == "b") + 0.1 * rng.normal(size=71)
    y = np.digitize(y, [0, 1]) if request.param == "classes" else y
    return prepared(X, y, groups=rng.integers(30, size=71))


def test_batches_are_fair_and_sorted(mixed):
    first, second = (mixed.target[rows] for rows in mixed.batches)
    assert (len(first), len(second)) == (36, 35)
    assert (np.diff(np.column_stack([first[:35], second]).ravel()) >= 0).all()


def test_kernel_slopes_are_the_derivative_of_the_loss(mixed):
    panel, settings = np.arange(5), Smoothness(sharpness=1.5, ridge=2.0)
    scale = settings.sharpness / (2 * len(panel))

    def loss(feature_weights):
        stretch = mixed.trust * np.sqrt(np.repeat(feature_weights, mixed.widths))
        total = 0
        for rows in mixed.batches:
            points, responses = mixed.values[:, rows].T * stretch, mixed.responses[rows]
            kernel = np.exp(-scale * cdist(points, points, "sqeuclidean")) + 1
            model = KernelRidge(alpha=settings.ridge, kernel="precomputed")
            model.fit(kernel, responses, sample_weight=mixed.weights[rows].astype(float))
            total += np.sum(model.dual_coef_ * responses)
        return total

    fit = KernelFit(mixed, panel, settings)
    assert fit.loss == pytest.approx(loss(np.ones(5)), rel=1e-4)
    falls = [(loss(1 - step) - loss(1 + step)) / 2e-3 for step in 1e-3 * np.eye(5)]
    assert 2 * scale * fit.slopes() == pytest.approx(falls, abs=2e-3)


def test_smoother_matches_its_twin_and_skips_own_subject(mixed):
    values = mixed.evenly_scaled(np.arange(5)).astype(float)

    def twin(panel):
        total = 0
        for rows in mixed.batches:
            points, subjects = values[mixed.outputs(panel), rows].T, mixed.subjects[rows]
            responses, weights = mixed.responses[rows], mixed.weights[rows]
            scale, prior = bandwidth(len(panel), len(points))
            near = (1 + scale * cdist(points, points, "sqeuclidean")) ** -8 * weights
            near[subjects[:, None] == subjects] = 0
            guesses = near @ responses / (near.sum(axis=1, keepdims=True) + prior)
            total += weights @ np.square(guesses - responses).sum(axis=1)
        return total / (mixed.weights @ np.square(mixed.responses).sum(axis=1))

    for start in range(5):
        joiners = np.delete(np.arange(5), start)
        expected = [twin(np.array([start, joiner])) for joiner in joiners]
        assert Smoother(mixed).losses(np.array([start]), joiners) == pytest.approx(expected, 1e-4)


def test_importances_add_up_to_the_variance_and_agree_with_extra_trees():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, size=(400, 30))
    found = prepared(X, 3 * X[:, 0] + 4 * X[:, 1] ** 2 + X[:, 2])
    gains = importances(found, np.arange(30), rng) / (100 * 400)
    forest = ExtraTreesRegressor(30, max_features=16, min_samples_split=5, random_state=0)
    expected = forest.fit(found.values.T, found.target).feature_importances_
    assert 0.93 < gains.sum() <= 1  # Nodes of under five rows are not split.
    assert gains == pytest.approx(expected, abs=0.03)
    assert found.columns[np.argsort(-gains)[:3]].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("rule", "members"),
    [
        (lambda G: (G[:, 3] > 0) ^ (G[:, 8] > 0), {3, 8}),
        (lambda G: (abs(G[:, 3]) > 0.5) ^ (abs(G[:, 8]) > 0.5), {3, 8}),
        (lambda G: G[:, 3] * G[:, 8] * G[:, 20] > 0, {3, 8, 20}),
    ],
)
def test_screen_finds_features_that_say_nothing_alone(rule, members):
    X = np.random.default_rng(0).uniform(-1, 1, size=(200, 40))
    found = prepared(X, rule(X))
    assert members in [set(found.columns[one]) for one in interacting_sets(found, np.arange(40))]


@pytest.mark.parametrize("n_features", [4, 60])
def test_trial_matches_scikit_learn(n_features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, n_features))
    found = prepared(X, X[:, 0] + rng.normal(size=50))
    test, train = np.split(rng.permutation(50), [10])
    panel = np.arange(n_features)
    points, y = found.evenly_scaled(panel).T.astype(float), found.target
    kernel = np.exp(-cdist(points, points[train], "sqeuclidean") / n_features) + 1
    curved = KernelRidge(alpha=0.5, kernel="precomputed").fit(kernel[train], y[train])
    linear = Ridge(alpha=0.05 * 40).fit(points[train], y[train])
    guesses = np.array([curved.predict(kernel[test]), linear.predict(points[test])])
    losses = trial.Trial(found, [(train, test)]).losses([panel])
    assert losses == pytest.approx(np.square(guesses - y[test]).mean(axis=0), abs=1e-3)


def test_repeated_rows_add_no_evidence_to_a_comparison():
    rng = np.random.default_rng(0)
    found = prepared(rng.normal(size=(200, 2)), rng.normal(size=200))
    gaps = np.repeat([1.2, -0.8] * 5, 20)
    folds = [(NONE, np.arange(200))]
    assert trial.Trial(found, folds).is_clearly_worse(gaps, 0 * gaps)
    grouped = replace(found, subjects=np.arange(200) // 20)
    assert not trial.Trial(grouped, folds).is_clearly_worse(gaps, 0 * gaps)


def test_each_screen_sees_only_its_own_training_rows(monkeypatch):
    monkeypatch.setattr(survey, "MAX_FEATURES", 5)
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 80)), np.arange(200) % 2
    halves = np.split(np.arange(200), 2)
    X[halves[0], 0] += 3 * y[:100]
    X[halves[1], 1] *= 1 + 4 * y[100:]
    X[halves[0], 1] = X[halves[1], 0] = 0
    data = check_dataset(X, y)
    found, allowed = survey.prepare_table(data, NONE, data.usable, halves, 1)
    screened = [set(found.columns[features]) for features in allowed]
    assert [len(columns) for columns in screened] == [5, 5]
    assert [columns & {0, 1} for columns in screened] == [{0}, {1}]


def test_only_copies_are_merged():
    X = np.array(list(combinations(range(12), 3)))
    bits = (X[:, None, :] == np.arange(12)[:, None]).any(axis=2).T[:, 1:]
    copies = np.column_stack([bits, 5 - 3 * bits[:, 7], 1e-6 * bits[:, 0]])
    assert sorted(prepared(copies, np.arange(12) % 2).columns) == list(range(219))
