import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier

from featsift import IVWFR, InputError, Notice
from featsift.data.checks import check_dataset
from featsift.datasets import make_synthselect
from featsift.learners import forests
from featsift.learners.forests import TreeTable
from featsift.methods.ivwfr.intervals import (
    FoldIntervals,
    Settings,
    aggregate,
    confidence_intervals,
    score_intervals,
)
from featsift.methods.ivwfr.search import role_score

BOUNDS = np.array([[[0.4, 0.6], [0.1, 0.2], [0, 0.04]], [[0.3, 0.7], [0.2, 0.3], [0, 0.02]]])


def quick(**options):
    return IVWFR(**{"n_estimators": 10, "n_splits": 3, "random_state": 0} | options)


def table(n_rows=60, n_features=12):
    X = np.random.default_rng(0).normal(size=(n_rows, n_features))
    return X, (X[:, 0] + X[:, 1] > 0).astype(int)


@pytest.fixture
def grown(monkeypatch):
    """The rows of every forest that is grown."""
    calls, grow = [], TreeTable.grow
    monkeypatch.setattr(
        TreeTable, "grow", lambda self, rows, *rest: calls.append(rows) or grow(self, rows, *rest)
    )
    return calls


@pytest.mark.parametrize(
    ("mean_type", "expected", "tolerance"),
    [
        ("arithmetic", [0.8, 0.4666, 0.2], {"abs": 5e-5}),
        ("geometric", [0, 0.4544, 0], {"abs": 5e-5}),
        ("harmonic", [0.00005, 0.4447, 0.0000125], {"rel": 3e-4}),
    ],
)
def test_worked_example(mean_type, expected, tolerance):
    intervals = aggregate(BOUNDS, "center")
    assert intervals.ravel() == pytest.approx([0.3667, 0.6333, 0.1625, 0.2625, 0, 0.03], abs=5e-5)
    assert score_intervals(intervals, 0.8, mean_type) == pytest.approx(expected, **tolerance)


def test_representatives_weigh_the_folds():
    # The first feature's weights are 0.4 / 0.2 : 0.3 / 0.4, and 0.6 / 0.2 : 0.7 / 0.4.
    left, right = aggregate(BOUNDS, "left"), aggregate(BOUNDS, "right")
    assert left[0, 0] == pytest.approx(np.average([0.4, 0.3], weights=[2, 0.75]), abs=1e-5)
    assert right[0, 0] == pytest.approx(np.average([0.4, 0.3], weights=[3, 1.75]), abs=1e-5)
    assert left[2] == pytest.approx([0, 0.03])


def test_intervals_are_those_of_a_scikit_learn_forest():
    X, y = table()
    forest = RandomForestClassifier(150, random_state=0).fit(X, y)
    shares = np.array([tree.feature_importances_ for tree in forest.estimators_])
    margin = 1.96 * shares.std(axis=0, ddof=1) / np.sqrt(150)
    expected = np.clip(shares.mean(axis=0) + np.outer([-1, 1], margin), 0, 1).T
    halves = np.nonzero(np.repeat(shares, 2, axis=1))  # Each feature splits twice in its tree.
    splits = halves[0], halves[1] // 2, shares[halves[0], halves[1] // 2] / 2
    assert confidence_intervals(*splits, np.arange(12)) == pytest.approx(expected)
    ranked = TreeTable.of(check_dataset(X, y), np.arange(12))
    own = forests.split_shares(ranked.grow(np.arange(60), np.arange(12), 2400, 0))
    found = confidence_intervals(*own, np.arange(12))
    assert (2.5 * margin > np.abs((found - expected).mean(axis=1))).all()
    assert np.diff(found).sum() == pytest.approx(np.diff(expected).sum() / 4, rel=0.1)


@pytest.mark.parametrize(("method", "n_chosen"), [("mean", 5), ("median", 7)])
def test_thresholds_and_the_floor_of_five(method, n_chosen):
    centres = np.array([0.6, 0.2, *np.linspace(0.03, 0.01, 11)])
    bounds = FoldIntervals(np.outer(centres, [0.9, 1.1])[None], np.arange(13), 13)
    ranked = bounds.rank(Settings(1, None, 0.8, "center", "arithmetic", method))
    assert (ranked.order.tolist(), ranked.n_chosen) == (list(range(13)), n_chosen)


@pytest.mark.parametrize("alpha", [0.8, 0.2])
def test_unused_features_never_pass_the_median(alpha):
    selector = quick(selection_method="median", alpha=alpha).fit(*table(30, 2000))
    is_used = selector.intervals_[:, 1] > 0
    assert is_used.mean() < 0.5
    assert is_used[selector.get_support()].all()


def test_finds_the_signal_and_predicts_new_rows():
    X, y, _, sources = make_synthselect("y_eq_x", n_samples=300, random_state=0)
    labels = np.array(["below", "above"])[y]
    selector = quick(n_estimators=20).fit(X[:200], labels[:200])
    assert len(set(sources[selector.get_support()]) - {-1}) == 2
    assert np.mean(sources[selector.get_support()] >= 0) > 0.7
    predicted = selector.predict(X[200:])
    assert np.mean(predicted == labels[200:]) > 0.85
    assert (selector.classes_[selector.predict_proba(X[200:]).argmax(axis=1)] == predicted).all()
    with pytest.raises(InputError, match="resized"):
        selector.with_size(2).predict(X)


@pytest.mark.filterwarnings("ignore::featsift.Notice")
def test_regression_on_text_and_gaps():
    X, _ = table(120, 6)
    frame = pd.DataFrame(X).add_prefix("x").assign(x1=np.where(X[:, 1] > 0, "high", "low"))
    y = 1e-9 * (X[:, 0] + 3 * (X[:, 1] > 0))
    frame.loc[::9, "x2"] = np.nan
    selector = quick(max_features=2).fit(frame, y)
    assert selector.get_feature_names_out().tolist() == ["x0", "x1"]
    low = frame["x1"] == "low"
    assert np.abs(selector.predict(frame[low]) - y[low]).mean() < 0.2 * y.std()
    assert not hasattr(selector, "predict_proba")
    assert clone(selector).fit(frame, y * 1e12).intervals_ == pytest.approx(selector.intervals_)
    with pytest.raises(ValueError, match="same order"):
        selector.predict(frame.iloc[:, ::-1])


def test_outliers_and_tiny_sparse_values_do_no_harm(monkeypatch):
    X, y = table()
    X[np.abs(X) < 0.5] = 0
    expected = quick().fit(X, y).intervals_
    wild = np.where(np.equal(X, X.max(axis=0)), 1e30, X)
    assert (quick().fit(wild, y).intervals_ == expected).all()
    monkeypatch.setattr(forests, "_MAX_SPARSE_SHARE", 1)
    X = sparse.csr_array(np.maximum(X, 0) * 1e-12)
    y = X[:, [0, 1]].sum(axis=1) > 0
    selector = quick().fit(X, y)
    assert set(selector.front_.ranking[:2]) == {0, 1}
    assert (selector.predict(X) == y).all()


def test_forests_get_stratified_samples_and_whole_groups(grown):
    X, y = table()[0], np.arange(60) % 3 == 0
    quick(fold_size=0.5).fit(X, y)
    assert {(len(rows), y[rows].sum()) for rows in grown[:-1]} <= {(30, 9), (30, 10), (30, 11)}
    grown.clear()
    quick().fit(X, y, groups=np.arange(60) // 4)
    assert all(set(np.bincount(rows // 4)) == {0, 4} for rows in grown[:-1])
    grown.clear()
    with pytest.warns(Notice, match="random 30 of the 60 rows"):
        quick(max_rows=30).fit(X, y)
    assert [len(rows) for rows in grown] == [20, 20, 20, 30]


def test_role_score():
    roles = np.array(["relevant"] * 2 + ["redundant"] * 2 + ["irrelevant"] * 4)
    assert role_score(np.arange(8), roles) == 1
    assert role_score(np.arange(8)[::-1], roles) == 0
    assert role_score(np.array([0, 2, 1, 4, 3]), roles) == pytest.approx((1 + 0.5 + 0.5) / 3)


@pytest.mark.parametrize("by_roles", [True, False])
def test_tuning_mends_bad_settings_and_reuses_forests(by_roles, grown):
    pytest.importorskip("optuna")
    X, y, roles, _ = make_synthselect("trig", n_samples=60, n_irrelevant=25, random_state=0)
    options = {"max_features": 5}
    tuned = quick(alpha=0, tuning_trials=14, roles=roles if by_roles else None, **options)
    trials = tuned.fit(X, y).trials_
    assert len(trials) == 14
    assert tuned.settings_["alpha"] >= 0.5
    assert trials["score"].max() > trials["score"][0] + 0.1
    distinct = trials[["n_splits", "fold_size"]].drop_duplicates()
    assert len(distinct) < 14
    n_fold_forests = sum(len(rows) not in (40, 60) for rows in grown)
    assert n_fold_forests <= 3 * distinct["n_splits"].sum() + tuned.settings_["n_splits"]
    assert (quick(**tuned.settings_, **options).fit(X, y).scores_ == tuned.scores_).all()


def test_plot_shows_each_interval_under_its_literal_name():
    X, y = table()
    selector = quick().fit(pd.DataFrame(X).add_prefix(r"$\oops$"), y)
    ax = selector.plot(8, Figure().subplots())
    ax.figure.draw_without_rendering()
    best = selector.front_.ranking[:8]
    drawn = [line[:, 0] for lines in ax.collections for line in lines.get_segments()]
    assert np.array(drawn) == pytest.approx(selector.intervals_[best])
    assert ax.get_yticklabels()[0].get_text() == rf"$\oops${best[0]}"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 2}, "alpha is 2"),
        ({"fold_size": 0}, "fold_size is 0"),
        ({"mean_type": "median"}, "mean_type is 'median'"),
        ({"roles": ["relevant"] * 12}, "Set tuning_trials"),
        ({"roles": ["relevant"], "tuning_trials": 2}, "one role for each column"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        quick(**options).fit(*table())
