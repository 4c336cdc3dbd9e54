from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import metrics
from sklearn.feature_selection import RFE, RFECV, SelectKBest, VarianceThreshold
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from featsift import InputError, Notice, evaluate
from featsift.assess.intervals import estimate_error
from featsift.data.checks import check_dataset
from featsift.methods import make_selector

QUICK = {"model": "linear", "details": False, "random_state": 0}


def anova(size=None, **options):
    return make_selector("anova", n_features_to_select=size, **options)


@pytest.fixture(scope="module")
def cohort(make_cohort):
    table = make_cohort(80)
    table["twin"] = -table["g1"] + np.random.default_rng(0).normal(0, 0.6, 80)
    return table.drop(columns=["patient", "status"]), table["status"]


@pytest.fixture(scope="module")
def result(cohort):
    return evaluate(anova(keep=["g2"], max_features=2), *cohort, positive="ill", random_state=0)


def test_equals_a_scikit_learn_pipeline_on_the_same_folds(cohort):
    X, y = cohort
    found = evaluate(
        SelectKBest(k=3),
        X,
        y,
        model=KNeighborsClassifier(),
        positive="ill",
        details=False,
        random_state=0,
    )
    pipeline = make_pipeline(SelectKBest(k=3), StandardScaler(), KNeighborsClassifier())
    expected = []
    for folds in (found.folds[:5], found.folds[5:]):
        scores = cross_val_predict(pipeline, X, y, cv=folds, method="predict_proba")[:, 0]
        predicted = np.where(scores > 0.5, "ill", "well")
        expected.append(
            {
                "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted),
                "auc": metrics.roc_auc_score(y == "ill", scores),
                "sensitivity": metrics.recall_score(y, predicted, pos_label="ill"),
                "specificity": metrics.recall_score(y, predicted, pos_label="well"),
                "f1": metrics.f1_score(y, predicted, average="weighted"),
            }
        )
    expected = pd.DataFrame(expected).mean()
    assert [found.measures[name] for name in expected.index] == pytest.approx(expected.tolist())
    assert found.error == pytest.approx(1 - expected["balanced_accuracy"])
    assert found.confusion.at["ill", "ill"] == pytest.approx(40 * expected["sensitivity"])


def test_signal_is_reported_with_baselines_and_stand_ins(result):
    assert result.has_signal
    assert result.interval[0] < result.error < result.interval[1] < 0.3
    assert len(result.subsets) == 10
    assert result.frequency[2] == 1
    errors = result.baselines["error"]
    assert errors["chance"] == pytest.approx(0.5)
    assert result.error <= errors["top by F-test"] < errors["kept features alone"]
    assert result.curve["size"].tolist() == [1, 2]
    assert result.curve["error"][0] == pytest.approx(errors["kept features alone"], abs=0.03)
    first = result.features.iloc[0]
    assert (first["feature"], first["direction"]) == ("g1", "higher in ill")
    assert [name for name, _ in first["stand_ins"]] == ["twin"]
    assert "kept features" in repr(result)


def test_predicts_new_samples_by_name(result, make_cohort):
    new = make_cohort(200, seed=1)
    assert (result.predict(new.iloc[:, ::-1]) == new["status"]).mean() > 0.85
    with pytest.raises(InputError, match="lacks 1 of the panel's 2 features: 'g1'"):
        result.predict(new.drop(columns="g1"))


def test_noise_is_no_better_than_chance_although_the_search_looks_good():
    X, y = np.random.default_rng(0).normal(size=(50, 2000)), np.arange(50) % 2
    found = evaluate(anova(10), X, y, **QUICK)
    assert found.selector.front_.errors[-1] < 0.2
    assert found.error > 0.35
    assert found.verdict.startswith("No better than chance")
    assert not found.is_stable


def test_replicates_are_no_signal_with_or_without_groups():
    rng = np.random.default_rng(1)
    groups = np.repeat(np.arange(24), 4)
    X, y = rng.normal(size=(24, 300))[groups] + rng.normal(0, 0.05, (96, 300)), groups % 2
    with pytest.warns(Notice, match="96 rows look like copies or replicates"):
        assert not evaluate(anova(20), X, y, **QUICK).has_signal
    assert not evaluate(anova(20), X, y, groups=groups, **QUICK).has_signal


class Spy(SelectKBest):
    seen: ClassVar = []

    def fit(self, X, y, groups=None):
        self.seen.append((np.asarray(X), groups))
        return super().fit(X, y)


def test_other_selectors_get_groups_and_gaps_filled_from_training_rows_alone():
    X, y = np.random.default_rng(2).normal(size=(40, 3)), np.arange(40) // 2 % 2
    X[::5, 0] = np.nan
    evaluate(Spy(k=1), X, y, groups=np.arange(40) // 2, **QUICK)
    assert len(Spy.seen) == 11
    for values, groups in Spy.seen:
        assert set(np.unique(groups, return_counts=True)[1]) == {2}
        is_gap = ~np.isin(values[:, 0], X[:, 0])
        assert values[is_gap, 0] == pytest.approx(values[~is_gap, 0].mean())


@pytest.mark.parametrize(
    "selector",
    [
        RFE(RidgeClassifier(), n_features_to_select=2, step=5),
        make_pipeline(VarianceThreshold(), StandardScaler(), SelectKBest(k=2)),
    ],
)
def test_takes_any_selector(selector, cohort):
    X, y = cohort
    found = evaluate(selector, X.drop(columns="twin"), y, n_repeats=1, **QUICK)
    assert found.features["feature"].tolist() == ["g1", "g2"]


def test_names_and_groups_reach_the_steps_of_a_pipeline(cohort):
    X, y = cohort
    X = pd.concat([pd.DataFrame({"site": ["a", "b", "c", "a"] * 20, "same": 1}), X], axis=1)
    steps = (
        anova(3, keep=["g7"]),
        RFECV(RidgeClassifier(), cv=GroupKFold(2), min_features_to_select=3),
    )
    pipeline = make_pipeline(*steps).set_output(transform="pandas")
    found = evaluate(pipeline, X, y, groups=np.arange(80) // 2, n_repeats=1, **QUICK)
    assert "g7" in X.columns[found.chosen]
    assert found.selector.get_feature_names_out().tolist() == X.columns[found.chosen].tolist()


def test_regression_and_the_choice_of_a_kernel_model():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(120, 2))
    for y, kind in ((X[:, 0], "linear"), (X[:, 0] ** 2, "gaussian-process")):
        y = 1e4 * (y + rng.normal(0, 0.2, 120))
        found = evaluate(anova(2), X, y, n_repeats=1, details=False, random_state=0)
        assert (found.model.kind, found.has_signal) == (kind, True)
        assert found.error == pytest.approx(1 - metrics.r2_score(y, found.held_out.values[0]))


def test_same_result_on_sparse_input_and_two_threads(cohort):
    X, y = cohort
    one = evaluate(anova(), X, y, n_jobs=1, **QUICK)
    two = evaluate(anova(), sparse.csr_array(X), y, n_jobs=2, **QUICK)
    assert (one.error, one.interval, one.stability) == (two.error, two.interval, two.stability)


def test_interval_of_a_fixed_model_is_wilsons():
    y = np.arange(400) % 2
    predicted = np.where(np.arange(400) < 40, 1 - y, y)
    found = estimate_error(
        predicted, check_dataset(np.ones((400, 1)), y).outcome, is_fixed_model=True
    )
    expected = stats.binomtest(40, 400).proportion_ci(method="wilson")
    assert found == pytest.approx((0.1, *expected), abs=1e-3)


def test_interval_of_a_small_regression_leaves_room_for_what_more_rows_may_reveal():
    y = np.random.default_rng(0).normal(size=40)
    outcome, guesses = check_dataset(np.ones((40, 1)), y).outcome, np.full(40, y.mean())
    assert estimate_error(guesses, outcome, is_fixed_model=True) == pytest.approx((1, 1, 1))
    assert estimate_error(guesses, outcome) == pytest.approx((1, np.exp(-4.5 / 40**0.5), 1))


def test_small_classes_and_bad_arguments(cohort):
    X, y = cohort
    with pytest.warns(Notice, match="3 folds are used"):
        assert len(evaluate(anova(2), X, ["rare"] * 3 + list(y[3:]), **QUICK).subsets) == 12
    with pytest.raises(InputError, match="'rare' has only 1 sample"):
        evaluate(anova(2), X, ["rare", *y[1:]])
    with pytest.raises(InputError, match="no class 'sick'"):
        evaluate(anova(2), X, y, positive="sick")
    with pytest.raises(InputError, match="not a feature selector"):
        evaluate(LogisticRegression(), X, y)


def test_views_of_a_large_table_change_nothing_for_another_librarys_selector(monkeypatch):
    X = np.random.default_rng(0).normal(size=(30, 90))
    X[::7, 5], y = np.nan, X[:, 0] > 0

    def run():
        result = evaluate(SelectKBest(k=3), X, y, model="linear", n_repeats=1, random_state=0)
        return result.error, result.baselines["error"].tolist(), result.curve["error"].tolist()

    expected = run()
    monkeypatch.setattr("featsift.data.dataset._BYTES_WORTH_A_VIEW", 0)
    assert run() == expected
