import numpy as np
import pytest
from sklearn import feature_selection
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

from featsift import RFE, RFECV, InputError
from featsift.data.checks import check_dataset
from featsift.data.folds import make_folds
from featsift.methods.filters.elimination import Elimination


def table(n_features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, n_features))
    return X, X[:, [4, 1, 7]] @ [4, 3, 2] + 0.5 * rng.normal(size=80)


def ridge_elimination(X, y, step):
    def fit(rows, columns):
        return Ridge().fit(X[rows][:, columns], y[rows])

    return Elimination(fit, X, np.arange(X.shape[1]), step)


def test_step_of_one_is_scikit_learn_s():
    X, y = table(12)
    theirs = feature_selection.RFE(LogisticRegression(), n_features_to_select=1).fit(
        scale(X), y > 0
    )
    ours = RFE(estimator=LogisticRegression(), step=1).fit(X, y > 0)
    assert ours.front_.ranking.tolist() == np.argsort(theirs.ranking_).tolist()
    folds = make_folds(check_dataset(X, y).outcome, 5, np.random.default_rng(0))
    theirs = feature_selection.RFECV(Ridge(), cv=folds, scoring="r2").fit(X, y)
    order, count = ridge_elimination(X, y, 1).rank_and_size(
        12, folds, lambda model, part, rows: model.score(part, y[rows])
    )
    assert set(order[:count]) == set(theirs.get_support(indices=True))


def test_a_wide_table_takes_few_fits_and_is_ranked_to_the_end():
    widths = []

    class Counted(Ridge):
        def fit(self, X, y):
            widths.append(X.shape[1])
            return super().fit(X, y)

    X, y = table(1000)
    ranking = RFE(estimator=Counted()).fit(X, y).front_.ranking
    assert ranking[:3].tolist() == [4, 1, 7]
    assert sorted(ranking) == list(range(1000))
    assert len(widths) < 30


def test_features_dropped_together_are_ordered_by_importance():
    X, y = table(12)
    expected = np.argsort(-np.abs(Ridge().fit(X, y).coef_))
    assert ridge_elimination(X, y, 50).rank(1).tolist() == expected.tolist()


def test_cross_validation_narrows_a_wide_table_to_its_signal():
    chosen = RFECV(estimator=Ridge(), random_state=0).fit(*table(300)).get_support(indices=True)
    assert {1, 4, 7} <= set(chosen)
    assert len(chosen) < 30


def test_bad_options_are_named():
    X, y = table(1200)
    with pytest.raises(InputError, match=r"1,000 rounds.*step=0.2"):
        RFECV(step=1).fit(X, y)
    with pytest.raises(InputError, match=r"step is 1\.5"):
        RFE(step=1.5).fit(X, y)
    with pytest.raises(InputError, match="neither coef_ nor feature_importances_"):
        RFE(estimator=KNeighborsClassifier()).fit(X, y > 0)
