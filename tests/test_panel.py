import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy import sparse
from scipy.signal import savgol_filter
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import (
    SelectFromModel,
    SelectKBest,
    SequentialFeatureSelector,
    f_regression,
)
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import BayesianRidge, LogisticRegression, RidgeClassifier
from sklearn.metrics import r2_score
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.utils.estimator_checks import parametrize_with_checks

from featsift import (
    PSEFS,
    Filter,
    InputError,
    Notice,
    PanelClassifier,
    PanelRegressor,
    Result,
    compare,
    evaluate,
    load_result,
    read_table,
    select,
)

QUICK = {"model": "linear", "details": False, "random_state": 0, "n_repeats": 1}


@pytest.fixture(scope="module")
def cohort(make_cohort):
    table = make_cohort()
    return table.filter(regex=r"g\d"), table["status"]


@pytest.mark.filterwarnings("ignore::featsift.Notice")
@parametrize_with_checks([PanelClassifier(), PanelRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_classes", [2, 4, 0])
def test_kernel_model_predicts_as_scikit_learns_does(n_classes):
    X, new = np.random.default_rng(0).normal(size=(2, 80, 3))
    y = X[:, 0] * X[:, 1]
    if n_classes:
        kind, twin = PanelClassifier, SVC(C=3, class_weight="balanced")
        y = pd.qcut(y, n_classes, labels=False)
    else:
        kind, twin, y = PanelRegressor, SVR(C=3), (y - y.mean()) / y.std()
    panel = kind("anova", "none", "kernel", n_features_to_select=3).fit(X, y)
    expected = make_pipeline(StandardScaler(), twin).fit(X, y).predict(new)
    assert panel.predict(new) == pytest.approx(expected, abs=2e-3)


def test_a_pipelines_preparation_reaches_the_model():
    rng = np.random.default_rng(0)
    y, peak = rng.normal(size=60), np.exp(-np.square(np.arange(40) - 20) / 8)
    X = np.outer(y, peak) + 30 * rng.normal(size=(60, 1)) + rng.normal(0, 0.05, (60, 40))
    slope = FunctionTransformer(lambda X: savgol_filter(X, 5, 2, deriv=1))
    steps, folds = (slope, SelectKBest(f_regression, k=1)), KFold(3)
    found = evaluate(make_pipeline(*steps), X, y, cv=folds, **QUICK)
    twin = cross_val_predict(make_pipeline(*steps, BayesianRidge()), X, y, cv=folds)
    assert 1 - found.error == pytest.approx(r2_score(y, twin), abs=1e-3)
    assert r2_score(y, found.predict(X)) > 0.9


def test_an_imputer_sees_the_gaps():
    X, y = np.random.default_rng(0).normal(size=(40, 5)), np.arange(40) % 2
    X[y == 1, 3] = np.nan
    pipeline = make_pipeline(SimpleImputer(strategy="constant", fill_value=9), SelectKBest(k=1))
    found = evaluate(pipeline, X, y, **QUICK)
    assert (found.chosen.tolist(), found.error) == ([3], 0)


def test_a_model_that_saw_the_held_out_rows_is_refused(cohort):
    forest = RandomForestClassifier(3).fit(*cohort)
    for selector in (
        PSEFS(estimator=FrozenEstimator(forest)),
        make_pipeline(SelectFromModel(forest, prefit=True)),
    ):
        with pytest.raises(InputError, match="already fitted"):
            evaluate(selector, *cohort)
        with pytest.raises(InputError, match="already fitted"):
            compare([selector], *cohort)
    with pytest.raises(InputError, match="already fitted"):
        evaluate(Filter(), *cohort, model=FrozenEstimator(forest))


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_a_selectors_own_splitter(cohort, routing):
    X, y = cohort
    forward = SequentialFeatureSelector(RidgeClassifier(), n_features_to_select=1, cv=GroupKFold(2))
    pipeline = make_pipeline(Filter(n_features_to_select=2), forward)
    with config_context(enable_metadata_routing=routing):
        found = evaluate(pipeline, X, y, groups=np.arange(60) // 2, n_folds=2, **QUICK)
    assert found.features["feature"].tolist() == ["g1"]


def test_arrow_tables_keep_their_names_under_any_backend(cohort):
    table = pytest.importorskip("pyarrow").table(cohort[0])
    with parallel_config(backend="multiprocessing"):
        found = evaluate(Filter(n_features_to_select=1), table, cohort[1], n_jobs=1, **QUICK)
    assert found.features["feature"].tolist() == ["g1"]


def test_the_model_that_is_evaluated_is_the_one_that_fit_gives(cohort):
    X, y = cohort
    panel, splits = PanelClassifier(), list(ShuffleSplit(1, test_size=20, random_state=0).split(X))
    found = evaluate(panel, X, y, cv=splits, details=False)
    train, test = map(np.sort, splits[0])
    assert found.held_out_rows.tolist() == test.tolist()
    twin = panel.fit(X.iloc[train], y.iloc[train]).predict_proba(X.iloc[test])
    assert found.held_out.scores[0] == pytest.approx(twin, abs=0.02)


def test_splits_that_leak_are_refused(cohort):
    with pytest.raises(InputError, match="a row on both sides"):
        evaluate(Filter(), *cohort, cv=[(range(40), range(30, 60))])
    with pytest.raises(InputError, match="a group on both sides"):
        evaluate(Filter(), *cohort, groups=np.arange(60) % 30, cv=[(range(30), range(30, 60))])


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_log_cpm_as_a_step_equals_the_readers(form):
    rng = np.random.default_rng(0)
    counts, y = rng.poisson(rng.uniform(20, 90, (30, 1)), (30, 8)), np.arange(30) % 2
    frame = pd.DataFrame(counts).add_prefix("x").assign(y=y)
    logged = read_table(frame, target="y", log_cpm=True).X
    options = {"model": LogisticRegression(), "n_features_to_select": 3}
    twin = PanelClassifier("anova", "none", **options).fit(logged, y)
    panel = PanelClassifier("anova", "log-cpm", **options).fit(form(counts), y)
    assert panel.predict_proba(form(counts)) == pytest.approx(twin.predict_proba(logged), abs=1e-5)


def test_select_does_what_the_command_does(run, make_cohort):
    table, new = make_cohort(), make_cohort(20, 1)
    table.to_csv("data.csv", index=False)
    run("select data.csv --target status --method anova --max-size 3 --out command")
    options = {"method": "anova", "max_features": 3}
    result = select("data.csv", target="status", **options)
    result.save("python")
    for name in "features.csv", "front.csv", "panel.csv":
        assert Path("python", name).read_bytes() == Path("command", name).read_bytes()
    for other in (
        select(table, target="status", **options),
        select(table.filter(regex=r"g\d"), table["status"], **options),
        Result.load("command"),
        pickle.loads(pickle.dumps(result)),
    ):
        assert other.evaluation.error == result.evaluation.error
        assert (other.predict(new) == result.predict(new)).all()
    assert result.evaluation.verdict in repr(result)
    assert result._repr_html_().count("<") == 2  # All else is inside the frame, as text.
    with pytest.raises(InputError, match="overwrite=True"):
        result.save("python")

    page = Path("python/report.html").read_text(encoding="utf-8")
    Path("python/report.html").unlink()
    run("report python")
    assert Path("python/report.html").read_text(encoding="utf-8") == page


def test_another_librarys_model_predicts_until_it_is_saved(cohort, tmp_path):
    result = select(*cohort, method=SelectKBest(k=2), model=RidgeClassifier(), evaluate=False)
    assert (result.predict(cohort[0]) == cohort[1]).mean() > 0.8
    with pytest.warns(Notice, match="cannot predict"):
        result.save(tmp_path)
    with pytest.raises(InputError, match="JSON cannot hold"):
        Result.load(tmp_path).predict(cohort[0])


@pytest.mark.parametrize("name", ["v1-linear", "v2-linear"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda record: record["model"]["terms"].pop(0),
        lambda record: record["model"]["terms"].pop(),
        lambda record: record["model"]["terms"][0].update(coefficients=["1"]),
        lambda record: record["model"]["terms"][0].update(if_missing=None),
        lambda record: record["model"].update(intercepts=[1, 2]),
        lambda record: record["data"].update(n_samples="many"),
        lambda record: record.pop("front"),
    ],
)
def test_missing_term_or_wrong_type_is_refused(name, damage, tmp_path):
    record = json.loads((Path(__file__).parent / "results" / name / "result.json").read_bytes())
    damage(record)
    (tmp_path / "result.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="is damaged"):
        load_result(tmp_path)
