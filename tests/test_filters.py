"""The filter scores, CFS and consistency."""

import json
from functools import partial
from pathlib import Path

import filter_twins as twins
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import feature_selection
from sklearn.preprocessing import scale

from featsift import CFS, Consistency, Filter, InputError, Notice, scores, watch
from featsift.data.checks import check_dataset
from featsift.runtime.threads import use_threads
from featsift.scores import relief

REFERENCE = Path(__file__).with_name("reference")
CLASSES, REGRESSIONS = ["breast_cancer", "wine", "mixed_class"], ["diabetes", "mixed_reg"]
BINNED = ["info_gain", "chi_squared", "significance"]


def reference(name):
    table = pd.read_csv(REFERENCE / f"{name}.csv")
    return table.drop(columns="y"), table["y"], json.loads((REFERENCE / f"{name}.json").read_text())


def messy(seed, n_rows=45, n_classes=3):
    """Numbers with ties and gaps, a constant, and two text columns. Class 0 has two rows."""
    rng = np.random.default_rng(seed)
    y = np.maximum(rng.permutation(n_rows) % max(n_classes, 3), 1)
    y[:2] = 0
    X = pd.DataFrame((rng.normal(size=(n_rows, 8)) + np.outer(y, 3 * rng.random(8))).round())
    X = X.add_prefix("x").clip(-4, 8).assign(x4=1.0)
    X[["x6", "x7"]] = (X[["x6", "x7"]] // 2).map(lambda value: f"level {value}")
    X = X.mask(rng.random(X.shape) < [0, 0, 0.2, 0.1, 0, 0, 0.15, 0])
    return X, y if n_classes else y + rng.normal(size=n_rows)


@pytest.mark.parametrize(
    ("name", "score"),
    [(name, score) for name in CLASSES for score in BINNED]
    + [(name, score) for name in CLASSES + REGRESSIONS for score in ("correlation", "relieff")],
)
def test_scores_match_weka(name, score):
    X, y, weka = reference(name)
    expected = np.array(weka[score]["scores"])
    if score == "correlation":
        expected = np.abs(expected)
    if (name, score) == ("mixed_class", "significance"):
        # Weka truncates the table's total when missing values make its cells fractions.
        expected[[3, 6, 7]] = 0.5918256, 0.4782453, 0.4963459
    assert getattr(scores, score)(X, y) == pytest.approx(expected, abs=1e-6, rel=0)


@pytest.mark.parametrize("name", CLASSES + REGRESSIONS)
def test_cfs_matches_weka(name):
    X, y, weka = reference(name)
    for key, selector in (("selected", CFS()), ("searched", CFS(locally_predictive=False))):
        assert selector.fit(X, y).get_support(indices=True).tolist() == weka["cfs"][key]
        assert selector.merit_ == pytest.approx(weka["cfs"]["merit"], abs=1e-6)


@pytest.mark.parametrize("name", CLASSES)
def test_consistency_matches_weka(name):
    X, y, weka = reference(name)
    selector = Consistency().fit(X, y)
    assert selector.get_support(indices=True).tolist() == weka["consistency"]["selected"]
    assert selector.merit_ == pytest.approx(weka["consistency"]["merit"], abs=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_binned_methods_match_twins(seed):
    X, y = messy(seed)
    bins = [twins.bins(X[name], y) for name in X]
    expected = [twins.info_gain(column, y) for column in bins]
    assert scores.info_gain(X, y) == pytest.approx(expected, abs=1e-9)
    for selector, merit in (
        (CFS(locally_predictive=False), twins.cfs_merit(bins, y)),
        (Consistency(), twins.consistency_merit(bins, y)),
    ):
        subset, best = twins.best_first(merit, len(bins))
        assert set(selector.fit(X, y).get_support(indices=True)) == subset
        assert selector.merit_ == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize("n_classes", [0, 4])
@pytest.mark.parametrize("panel_cells", [16 * 48, 32 * 48, 10**6])
def test_relieff_matches_twin_on_tied_distances(n_classes, panel_cells, monkeypatch):
    monkeypatch.setattr(relief, "_PANEL_CELLS", panel_cells)
    X, y = messy(n_classes, n_classes=n_classes)
    groups = np.arange(len(y)) // 3
    found = scores.relieff(check_dataset(X, y, groups=groups), n_neighbors=4)
    assert found == pytest.approx(twins.relieff(X, y, groups, 4, n_classes > 0), abs=1e-6)


def test_relieff_does_not_overflow_on_many_full_range_columns():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.random((20, 700)) < 0.9).astype(float), np.arange(20) % 2
    expected = twins.relieff(X, y, np.arange(20), 3, True)
    assert scores.relieff(X, y, n_neighbors=3) == pytest.approx(expected, abs=1e-6)


def test_classical_scores_match_their_libraries():
    X, y, _ = reference("diabetes")
    high = y > y.median()
    assert scores.anova(X, y) == pytest.approx(feature_selection.f_regression(X, y)[0])
    assert scores.anova(X, high) == pytest.approx(feature_selection.f_classif(X, high)[0])
    for target in (y, high):
        for score, test in ((scores.pearson, stats.pearsonr), (scores.spearman, stats.spearmanr)):
            assert score(X, target) == pytest.approx([abs(test(X[c], 1.0 * target)[0]) for c in X])
    rng = np.random.default_rng(0)
    X = rng.normal(size=(len(y), 3)) + np.outer(y / 50, [0, 1, 3])
    expected = feature_selection.mutual_info_classif(X, high, random_state=0)
    assert scores.mutual_info(X, high) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", ["anova", "pearson", "spearman", "correlation", *BINNED])
def test_class_names_do_not_matter(name):
    X, y, _ = reference("wine")
    renamed = y.map(dict(zip(y.unique(), "cab", strict=True)))
    assert getattr(scores, name)(X, renamed) == pytest.approx(getattr(scores, name)(X, y))


@pytest.mark.parametrize("n_classes", [0, 2, 5])
@pytest.mark.parametrize("n_rows", [60, 333])
def test_mutual_information_is_scikit_learn_s_with_and_without_ties(n_rows, n_classes):
    rng = np.random.default_rng(n_rows)
    y = rng.permutation(n_rows) % n_classes if n_classes else rng.normal(size=n_rows).round(1)
    X = rng.normal(size=(n_rows, 6)) + np.outer(y, [0, 0.5, 3, 1, 2, 0.5])
    X[:, 3], X[:, 4], X[:, 5] = X[:, 3].round(), X[:, 4].clip(0), np.exp(X[:, 5])
    if n_classes > 2:
        y[0] = n_classes  # A class of one row.
    test = (
        feature_selection.mutual_info_classif
        if n_classes
        else feature_selection.mutual_info_regression
    )
    expected = [
        test(scale(X[:, [c]]), y if n_classes else scale(y), random_state=7)[0] for c in range(6)
    ]
    assert scores.mutual_info(X, y, random_state=7) == pytest.approx(expected, abs=1e-9)
    assert max(expected) > 0.3


def test_anova_survives_a_large_offset_and_perfect_separation():
    rng = np.random.default_rng(0)
    y, noise = np.arange(30) % 3, rng.normal(size=30)
    found = scores.anova(np.column_stack([noise, noise + 1e8, *(rng.random((20, 1)) * y + 1)]), y)
    assert found[1] == pytest.approx(found[0], rel=1e-5)
    assert np.isposinf(found[2:]).all()


@pytest.mark.parametrize("name", sorted(set(scores.__all__) - {"mic", "cox"}))
def test_scores_ignore_storage_and_threads_across_blocks(name, monkeypatch):
    monkeypatch.setattr("featsift.data.dataset.BLOCK_CELLS", 40 * 70)
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    X = (rng.normal(size=(40, 300)) + y[:, None] * rng.random(300) * 2).clip(0)
    X[3, 5], X[:, 7] = np.nan, 0
    score = getattr(scores, name)
    with use_threads(1):
        expected = score(X, y)
    with use_threads(2):
        assert (score(X, y) == expected).all()
    assert score(sparse.csr_array(X), y) == pytest.approx(expected, abs=1e-9)
    assert expected[7] == 0 < expected.max()


def test_regression_cfs_ignores_units_and_storage():
    X, y, weka = reference("diabetes")
    X = sparse.csr_array((X - X.min()).to_numpy() * np.logspace(-9, 9, X.shape[1]))
    assert CFS().fit(X, y * 1e-9).get_support(indices=True).tolist() == weka["cfs"]["selected"]


def test_cfs_does_not_pick_a_copy_of_a_kept_feature():
    X, y, _ = reference("mixed_class")
    X["twin"] = X["signal"]
    assert "signal" in CFS().fit(X, y).get_feature_names_out()
    chosen = CFS(keep=["twin"], max_features=3).fit(X, y).get_feature_names_out()
    assert len(chosen) == 3
    assert "signal" not in chosen


def test_stopped_search_keeps_its_best_so_far():
    X, y, _ = reference("wine")
    with watch(progress=False, time_limit=1e-9):
        selector = CFS().fit(X, y)
    assert selector.partial_
    assert selector.get_support().sum() == 1


def test_uninformative_tables_are_flagged():
    X, y = np.random.default_rng(0).normal(size=(60, 3)), np.arange(60) % 2
    for selector in (CFS(), Consistency()):
        with pytest.warns(Notice, match="found no feature"):
            chosen = selector.fit(X, y).get_support(indices=True)
        assert chosen.tolist() == [scores.anova(X, y).argmax()]
    X[:, 2] += 5 * y
    with pytest.warns(Notice, match="1 of the chosen features score 0"):
        binned = Filter(score_func="info_gain", n_features_to_select=2).fit(X, y)
    assert (binned.front_.ranking == np.argsort(-scores.anova(X, y))).all()
    weak = np.random.default_rng(0).normal(size=(60, 300)) + 0.25 * y[:, None]
    unsized = Filter(score_func="info_gain").fit(weak, y)
    assert (unsized.scores_[unsized.support_] > 0).all()
    X = pd.DataFrame({"barcode": [f"b{min(row, 57)}" for row in range(60)], "g": X[:, 2]})
    with pytest.warns(Notice, match="'barcode', whose levels seldom repeat"):
        assert Consistency().fit(X, y).get_feature_names_out().tolist() == ["g"]


def test_filter_takes_any_score_function():
    X, y, _ = reference("mixed_class")
    own = Filter(score_func=partial(scores.relieff, n_neighbors=3), n_features_to_select=2)
    assert (own.fit(X, y).scores_ == scores.relieff(X, y, n_neighbors=3)).all()
    other = Filter(score_func=feature_selection.f_classif, n_features_to_select=3).fit(X, y)
    assert set(other.get_support(indices=True)) == set(np.argsort(-scores.anova(X, y))[:3])


def test_bad_input_is_named():
    X, y, _ = reference("diabetes")
    with pytest.raises(InputError, match="Information gain needs classes"):
        scores.info_gain(X, y)
    with pytest.raises(InputError, match="n_neighbors is 0"):
        scores.relieff(X, y, n_neighbors=0)
    with pytest.raises(InputError, match="score_func is 'relief'"):
        Filter(score_func="relief").fit(X, y)
    codes = pd.DataFrame({"code": [f"c{row // 2}" for row in range(9000)]})
    with pytest.raises(InputError, match="'code' has 4,500 levels"):
        CFS().fit(codes, np.arange(9000) % 2)
