import numpy as np
import pandas as pd
import pytest
import twins
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, get_scorer, make_scorer
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from featsift.data.checks import check_dataset
from featsift.data.folds import make_folds
from featsift.learners.estimator import EstimatorError
from featsift.learners.measures import MEASURES
from featsift.learners.neighbours import NeighbourError
from featsift.runtime.arrays import NO_INDICES
from featsift.runtime.lapack import solve_positive


def neighbours(X, y, groups=None, **options):
    data = check_dataset(X, y, groups=groups)
    return NeighbourError(data, np.arange(data.n_features), **options)


def masks_of(rng, n_features, sizes):
    return np.array([rng.permutation(n_features) < size for size in sizes])


@pytest.mark.parametrize("k", [1, 3, 5, 6, 13])
@pytest.mark.parametrize("n_rows", [16, 37, 130])
@pytest.mark.parametrize("regression", [False, True])
def test_neighbours_equal_scikit_learn(n_rows, k, regression):
    rng = np.random.default_rng(n_rows)
    X = rng.normal(size=(n_rows, 450)) * rng.lognormal(0, 2, 450) + 100
    y = rng.normal(size=n_rows) if regression else pd.factorize(rng.permutation(n_rows) % 4)[0]
    masks = masks_of(rng, 450, [1, 2, 12, 13, 192, 193, 450])
    model = (KNeighborsRegressor if regression else KNeighborsClassifier)(k)
    for mask, found in zip(masks, neighbours(X, y, n_neighbors=k).predict(masks), strict=True):
        distances = model.fit(scale(X[:, mask]), y).kneighbors(n_neighbors=k + 1)[0]
        tie_free = distances[:, k] > distances[:, k - 1] * (1 + 1e-5)
        assert tie_free.mean() > 0.9
        assert found[tie_free] == pytest.approx(model.predict(None)[tie_free], abs=1e-5)


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("grouped", [False, True])
def test_neighbours_equal_twin_on_tied_data(regression, grouped):
    rng = np.random.default_rng(1)
    X = rng.integers(4, size=(53, 20)).astype(float)
    y = rng.normal(size=53) if regression else pd.factorize(rng.integers(3, size=53))[0]
    groups = rng.integers(15, size=53) if grouped else None
    masks = masks_of(rng, 20, [1, 1, 2, 3, 5, 20])
    expected = [
        twins.left_out_predictions(X[:, mask], y, 5, regression=regression, groups=groups)
        for mask in masks
    ]
    assert np.allclose(neighbours(X, y, groups).predict(masks), expected, atol=1e-5)


@pytest.mark.parametrize("regression", [False, True])
def test_mostly_zero_columns_equal_twin_however_they_are_stored(regression):
    rng = np.random.default_rng(3)
    X = (
        rng.integers(1, 4, size=(70, 600))
        * (rng.random((70, 600)) < 0.02)
        * rng.lognormal(0, 5, 600)
    )
    X[:, 2:6], X[60:] = rng.normal(size=(70, 4)), X[:10]
    y = rng.normal(size=70) if regression else pd.factorize(rng.integers(3, size=70))[0]
    X = X[:, X.any(axis=0)]
    kept, columns = np.array([0, 2]), np.setdiff1d(np.arange(X.shape[1]), [0, 2])
    masks = masks_of(rng, len(columns), [0, 1, 5, 40, 200, len(columns)])
    expected = [
        twins.left_out_predictions(X[:, [*kept, *columns[mask]]], y, 5, regression=regression)
        for mask in masks
    ]
    for table in X, sparse.csr_array(X):
        objective = NeighbourError(check_dataset(table, y), columns, kept)
        assert objective._sparse
        # Far from all others, a row has neighbours that float32 cannot tell apart.
        assert np.isclose(objective.predict(masks), expected, atol=1e-5).mean() > 0.995
        alone = objective(np.eye(9, len(columns), 1, dtype=bool))
        assert objective.single_errors(range(1, 10)) == pytest.approx(alone)


def test_groups_are_left_out_whole():
    rng = np.random.default_rng(2)
    groups = np.repeat(np.arange(12), 4)
    X, y = rng.normal(size=(12, 6))[groups] + rng.normal(0, 0.01, (48, 6)), groups % 2
    expected = cross_val_predict(
        KNeighborsClassifier(), scale(X), y, groups=groups, cv=LeaveOneGroupOut()
    )
    everything = np.ones((1, 6), dtype=bool)
    assert (neighbours(X, y, groups).predict(everything) == expected).all()
    assert neighbours(X, y)(everything) == 0 < neighbours(X, y, groups)(everything)


@pytest.mark.parametrize("scoring", MEASURES)
def test_measures_equal_scikit_learn_scorers(scoring):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(60, 4))
    if MEASURES[scoring].task == "classification":
        y = np.digitize(X[:, 0] + rng.normal(size=60), [0.6] if scoring == "f1" else [-0.2, 1])
        y = pd.factorize(y)[0]  # So that both give a tied vote to the same class.
        model = KNeighborsClassifier().fit(scale(X), y)
    else:
        y = 1e4 * (X[:, 0] + rng.normal(size=60))
        model = KNeighborsRegressor().fit(scale(X), y)
    expected = (not scoring.startswith("neg_")) - get_scorer(scoring)(model, None, y)
    objective, everything = neighbours(X, y, scoring=scoring), np.ones((1, 4), dtype=bool)
    assert objective(everything) == pytest.approx([expected], rel=1e-5)
    assert 0 < objective.standard_errors(everything)[0] < expected


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        ([1, 2], 1),
        ([2, 1], 1),
        ([-1, 1], 1),
        ([True, False], True),
        (["well", "ill"], "ill"),
        ([3, 2], 2),
    ],
)
def test_f1_scores_the_class_that_scikit_learn_does(labels, positive):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(60, 2))
    y = np.array(labels)[(X[:, 0] + rng.normal(size=60) > 0.6).astype(int)]
    data, model, everything = check_dataset(X, y), KNeighborsClassifier(), np.ones((1, 2), bool)
    scorer = make_scorer(f1_score, pos_label=positive)
    expected = scorer(model.fit(scale(X), y), None, y)
    assert neighbours(X, y, scoring="f1")(everything) == pytest.approx([1 - expected])
    folds = make_folds(data.outcome, 3, rng)
    expected = cross_val_score(
        make_pipeline(StandardScaler(), model), X, y, cv=folds, scoring=scorer
    )
    objective = EstimatorError(
        data, np.arange(2), NO_INDICES, estimator=model, scoring="f1", folds=folds
    )
    assert objective(everything) == pytest.approx([1 - expected.mean()])


def test_tied_vote_goes_to_the_class_that_appears_first():
    X, everything = np.ones((5, 1)), np.ones((1, 1), dtype=bool)
    for first, other in (0, 1), (1, 0):
        y = np.array([first, first, other, other, other])
        assert neighbours(X, y).predict(everything)[0, -1] == first


def test_solver_equals_numpy_and_refuses_a_system_that_is_not_positive():
    system, right = np.array([[2.0, 1], [1, 3]]), np.array([[1.0], [2]])
    assert solve_positive(system, right) == pytest.approx(np.linalg.solve(system, right))
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        solve_positive(system - 2 * np.eye(2), right)


def test_kept_columns_are_in_every_subset():
    rng = np.random.default_rng(4)
    X, y = rng.normal(size=(40, 4)), np.arange(40) % 2
    objective = NeighbourError(check_dataset(X, y), np.array([0, 1]), np.array([3]))
    found = objective.predict(np.array([[False, False], [False, True]]))
    for columns, predictions in zip([[3], [1, 3]], found, strict=True):
        assert (predictions == twins.left_out_predictions(X[:, columns], y, 5)).all()


def test_text_levels_have_no_order():
    rng = np.random.default_rng(5)
    codes, y = rng.integers(4, size=50), rng.normal(size=50)
    everything = np.ones((1, 2), dtype=bool)
    errors = [
        neighbours(pd.DataFrame({"text": np.array(list(names))[codes], "x": y**2}), y)(everything)
        for names in ("abcd", "cadb")
    ]
    assert errors[0] == pytest.approx(errors[1], rel=1e-5)


def test_estimator_objective_equals_cross_val_score():
    rng = np.random.default_rng(6)
    X = rng.normal(size=(60, 5)) * [1, 100, 0.01, 1, 1]
    y = np.where(X[:, 0] + rng.normal(size=60) > 0, "ill", "well")
    data = check_dataset(X, y)
    folds = make_folds(data.outcome, 4, rng)
    model = LogisticRegression()
    objective = EstimatorError(
        data, np.arange(4), np.array([4]), estimator=model, scoring="neg_log_loss", folds=folds
    )
    pipeline = make_pipeline(StandardScaler(), model)
    expected = cross_val_score(pipeline, X[:, [0, 2, 4]], y, cv=folds, scoring="neg_log_loss")
    found = objective(np.array([[True, False, True, False]]))
    assert found == pytest.approx([-expected.mean()], rel=1e-4)
