"""What every method promises, whatever the input."""

import itertools
import pickle
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import check_estimator

from featsift import InputError, Notice, PanelClassifier, evaluate
from featsift.data.checks import check_dataset
from featsift.data.outcomes import OUTCOMES
from featsift.methods import METHODS, make_selector

pytestmark = pytest.mark.filterwarnings("ignore::featsift.Notice")

# Small budgets keep the suite quick. They change no behaviour that is checked here.
QUICK = {"n_evaluations": 400, "population_size": 20, "n_estimators": 8, "n_splits": 2}

ONLY_CLASSES = {"consistency", "info-gain", "chi-squared", "significance"}
FOR_CLASSES = [method for method in METHODS if method != "cox"]
# An outcome of each kind that follows a signal.
MAKE_OUTCOME = {
    "classification": lambda signal: np.where(signal > 0, "high", "low"),
    "regression": lambda signal: 1e5 * signal,
    "survival": lambda signal: np.array(
        [(row % 5 > 0, np.exp(-value)) for row, value in enumerate(signal)],
        dtype=[("event", bool), ("time", float)],
    ),
}
# Three standard errors above guessing between two classes of 40 rows.
MOST_BY_LUCK = 0.67

# `auto` uses chance, but orders the columns by their values first.
DETERMINISTIC = ["auto", "cfs", "consistency", *(m for m in FOR_CLASSES if METHODS[m].options)]


def quick(method, **options):
    selector = make_selector(method, random_state=0, **options)
    known = selector.get_params()
    return selector.set_params(**{name: QUICK[name] for name in QUICK if name in known})


@pytest.fixture(params=FOR_CLASSES)
def selector(request):
    return quick(request.param)


def table(n_rows=48, n_features=10):
    rng = np.random.default_rng(0)
    y = rng.permutation(n_rows) % 2
    X = rng.normal(size=(n_rows, n_features))
    X[:, [2, 5]] += np.outer(y, [2.5, 1.5])
    return X, y


def outcome(selector, X, y, **options):
    fitted = clone(selector).set_params(**options).fit(X, y)
    return [s.tolist() for s in (fitted.get_support(indices=True), *fitted.front_.subsets)]


def test_passes_scikit_learn_checks(selector):
    least = {"n_evaluations": 40, "n_estimators": 2, "step": 0.6}
    selector.set_params(**{name: least[name] for name in least.keys() & selector.get_params()})
    check_estimator(selector, on_skip=None)


def test_result_ignores_labels_units_storage_and_threads(selector):
    X, y = table()
    X[np.abs(X) < 0.3] = 0
    expected = outcome(selector, X, y, n_jobs=1)
    assert 2 in expected[0]
    assert outcome(selector, X, y, n_jobs=2) == expected
    for labels in (["no", "yes"], [False, True], [-1, 1], [1.0, 2.0]):
        assert outcome(selector, X, np.array(labels)[y]) == expected
    assert outcome(selector, X * np.logspace(-12, 6, 10), y) == expected
    assert outcome(selector, sparse.csr_array(X), y) == expected


def random_table(seed):
    """Skewed columns in many units, a few of which tell classes or an outcome. Some have gaps."""
    rng = np.random.default_rng(seed)
    n_rows, n_features, n_classes = rng.integers(40, 70), rng.integers(8, 25), 2 + seed % 3
    y = rng.permutation(n_rows) % n_classes
    X = rng.normal(size=(n_rows, n_features))
    X[:, :4] += rng.normal(0, 1.5, (n_classes, 4))[y]
    X = np.exp(X / 2) * rng.lognormal(0, 3, n_features)
    X[rng.random(X.shape) < 0.03 * (seed % 2)] = np.nan
    return X, y, rng


@pytest.mark.parametrize("method", DETERMINISTIC)
@pytest.mark.parametrize("seed", range(6))
def test_column_order_units_and_label_names_change_nothing(method, seed):
    X, y, rng = random_table(seed)
    order, units = rng.permutation(X.shape[1]), 10.0 ** rng.integers(-6, 7, X.shape[1])
    names = np.array(["d", "c", "a", "b"])[y]
    expected, selector = outcome(quick(method), X, y), quick(method)
    assert outcome(selector, X * units, names) == expected
    # Consistency's merit counts rows, so its candidates tie exactly at most steps.
    if method != "consistency":
        assert [sorted(order[s]) for s in outcome(selector, X[:, order], y)] == expected


@pytest.mark.parametrize("seed", range(2))
def test_random_caps_and_kept_features_hold(selector, seed):
    X, y, rng = random_table(seed)
    kept = rng.choice(X.shape[1], rng.integers(1, 4), replace=False).tolist()
    cap = len(kept) + int(rng.integers(1, 4))
    for subset in outcome(selector, X, y, keep=kept, max_features=cap):
        assert set(kept) <= set(subset)
        assert len(set(subset)) == len(subset) <= cap


def test_frames_and_sparse_matrices_are_untouched(selector):
    X, y = table()
    X[np.abs(X) < 0.5], X[::7, 1] = 0, np.nan
    frame = pd.DataFrame(X).add_prefix("g").assign(site=np.where(X[:, 0] > 0, "a", "b"))
    stored = sparse.csc_array(X)
    stored.data[0] = 0
    before = frame.copy(), stored.copy()
    selector.fit(frame, pd.Series(y)).fit(stored, y)
    assert frame.equals(before[0])
    assert np.array_equal(stored.data, before[1].data, equal_nan=True)
    assert np.array_equal(stored.indices, before[1].indices)


def test_large_mostly_zero_table_gives_one_result_however_it_is_stored(selector, monkeypatch):
    monkeypatch.setattr("featsift.learners.neighbours._SPARSE_COLUMNS_WORTH_IT", 1)
    X, y = table(n_features=50)
    X[:, 3:][np.abs(X[:, 3:]) < 2.1], X[::9, 2] = 0, np.nan
    assert outcome(selector, sparse.csr_array(X), y) == outcome(selector, X, y)


def test_folds_that_share_a_large_table_give_the_same_result(selector, monkeypatch):
    X, y = table(n_rows=24, n_features=30)
    X[::5, 3] = np.nan
    data, rows = check_dataset(X, y), np.arange(3, 23)
    expected = outcome(selector, data.take_rows(rows), None)
    monkeypatch.setattr("featsift.data.dataset._BYTES_WORTH_A_VIEW", 0)
    fold = data.take_rows(rows)
    assert fold.values.base is X
    assert outcome(selector, fold, None) == expected


def trusting(selector, name):
    """A selector that reviews the design would leave out a column that restates the outcome."""
    return selector.set_params(trust=[name]) if "trust" in selector.get_params() else selector


def test_text_levels_have_no_order(selector):
    X, y = table(n_rows=60)
    site = 2 * (np.arange(60) % 2) + y
    frame = pd.DataFrame(X[:, 6:]).add_prefix("g").assign(site=np.array([*"abcd"])[site])
    assert outcome(trusting(selector, "site"), frame, y, n_features_to_select=1)[0] == [4]


def test_bad_data_is_refused_by_name(selector):
    X, y = table()
    frame, labels = pd.DataFrame(X).add_prefix("g"), pd.Series(y)
    for bad_X, bad_y, message in [
        (frame.assign(g3=frame.g3.mask(frame.index == 7, np.inf)), y, "'g3' holds inf in row 7"),
        (frame, labels.mask(labels.index == 5), r"missing \(NaN\) in 1 row\(s\): 5"),
        (frame, labels[::-1], r"another order. Align them with y.loc\[X.index\]"),
        (frame.rename(columns={"g1": "g0"}), y, "share a name: 'g0'"),
        (sparse.coo_array((48, 10**12)), y, "limit is 10,000,000 of each"),
        (np.broadcast_to(0.0, (10**6, 10**6)), y, "cells unless it is sparse"),
    ]:
        with pytest.raises(InputError, match=message):
            selector.fit(bad_X, bad_y)


@pytest.mark.parametrize("method", ["lmsss", "psefs", "permutation", "rfecv", "daea", "sm-moea"])
def test_nan_scores_rank_last_and_all_nan_is_an_error(method):
    X, y = table()
    calls = itertools.count(1)

    def sometimes(model, X, y):
        return np.nan if next(calls) % 11 == 0 else model.score(X, y)

    options = {"n_evaluations": 30, "population_size": 6, "n_repeats": 2, "cv": 2}
    selector = quick(method, max_features=3)
    selector.set_params(**{name: options[name] for name in options.keys() & selector.get_params()})
    with pytest.warns(Notice, match=r"NaN for \d+"):
        assert np.isfinite(selector.set_params(scoring=sometimes).fit(X, y).front_.errors).all()
    with pytest.raises(InputError, match="NaN"):
        selector.set_params(scoring=lambda *_: np.nan).fit(X, y)


def test_evaluation_shrinks_folds_and_sees_no_signal_in_noise(selector):
    X = np.random.default_rng(0).normal(size=(82, 500))
    y = np.array(["rare"] * 2 + ["a", "b"] * 40)
    selector.set_params(n_features_to_select=20)
    with pytest.warns(Notice, match="'rare' has only 2 samples, so 2 folds"):
        result = evaluate(
            selector, X, y, model="linear", n_repeats=1, details=False, random_state=0
        )
    assert len(result.chosen)
    assert result.verdict.startswith("No better than chance")
    assert result.measures["accuracy"] < MOST_BY_LUCK


def test_the_noise_above_would_show_a_leak():
    X, y = np.random.default_rng(0).normal(size=(82, 500))[2:], ["a", "b"] * 40
    leaked = quick("anova", n_features_to_select=20).fit_transform(X, y)
    assert cross_val_score(LogisticRegression(), leaked, y, cv=2).mean() > MOST_BY_LUCK + 0.1


def test_works_in_a_grid_search_over_a_pipeline(selector):
    pipeline = Pipeline([("select", selector), ("model", GaussianNB())])
    search = GridSearchCV(pipeline, {"select__max_features": [2]}, cv=2, error_score="raise")
    assert search.fit(*table()).best_score_ > 0.7


def test_inputs_and_global_random_state_are_untouched(selector):
    X, y = table()
    X[::7, 1] = np.nan
    X.flags.writeable = y.flags.writeable = False
    before = pickle.dumps((np.random.get_state(), random.getstate()))  # noqa: NPY002
    selector.set_params(random_state=None).fit(X, y)
    # Drawing from either generator would have moved it on.
    assert pickle.dumps((np.random.get_state(), random.getstate())) == before  # noqa: NPY002


@pytest.mark.parametrize("option", ["n_features_to_select", "max_features"])
def test_size_cap_and_kept_features_hold(selector, option):
    X, y = table()
    for subset in outcome(selector, X, y, keep=[9], **{option: 3}):
        assert 9 in subset
        assert len(subset) <= 3
    assert outcome(selector, X, y, keep=[0, 9], **{option: 2})[0] == [0, 9]
    with pytest.raises(InputError, match="always kept"):
        outcome(selector, X, y, keep=[0, 9], **{option: 1})


def test_size_beyond_the_table_gives_all_that_vary(selector):
    X, y = table(n_features=6)
    X[:, 1], X[:, 4] = 3, np.nan
    assert outcome(selector, X, y, n_features_to_select=50)[0] == [0, 2, 3, 5]


def test_separating_column_comes_first(selector):
    X, y = table()
    X[:, 7] = y
    assert outcome(selector, X, y, n_features_to_select=1)[0] == [7]


def test_pure_noise_still_gives_a_feature_unless_errors_are_controlled(selector):
    X, y = table()
    chosen = outcome(selector, np.delete(X, [2, 5], axis=1), y)[0]
    assert bool(chosen) == ("fdr" not in selector.get_params())


def test_frame_with_text_gaps_ids_and_groups(selector):
    X, y = table()
    frame = pd.DataFrame(X[:, 6:]).add_prefix("g").mask(X[:, 6:] > 1.2)
    frame["site"] = np.where(y, "b", np.where(X[:, 0] > 0, "a", "c"))
    frame.loc[3, "site"] = None
    frame["name"], frame["row"] = [f"s{i}" for i in range(48)], range(48)
    trusting(selector, "site").set_params(n_features_to_select=2).set_output(transform="pandas")
    with pytest.warns(Notice, match="only label the rows.*'name', 'row'"):
        chosen = selector.fit_transform(frame, y, groups=np.arange(48) // 2)
    assert chosen["site"].equals(frame["site"])
    assert not {4 + 1, 4 + 2} & set(np.concatenate(selector.front_.subsets))
    with pytest.raises(ValueError, match="same order"):
        selector.transform(frame.iloc[:, ::-1])


def test_numbered_columns_are_never_taken_by_position(selector):
    X, y = table()
    with pytest.raises(InputError, match="same order"):
        selector.fit(pd.DataFrame(X), y).transform(pd.DataFrame(X).iloc[:, ::-1])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("task", OUTCOMES)
def test_declared_outcomes_are_learnt_and_others_refused_by_name(method, task):
    selector, (X, _) = quick(method), table()
    y = MAKE_OUTCOME[task](X[:, 3] + 0.1 * X[:, 0])
    only = dict.fromkeys(ONLY_CLASSES, "classification") | {"cox": "survival"}
    assert selector.takes(task) == (only.get(method, task) == task)
    if selector.takes(task):
        assert 3 in outcome(selector, X, y, max_features=2)[0]
    else:
        with pytest.raises(InputError, match=f"does not take a {task}"):
            selector.fit(X, y)


def test_class_names_never_break_a_tie(selector):
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(48, 10)), rng.permutation(48) % 4
    fronts = [clone(selector).fit(X, np.array([*names])[y]).front_ for names in ("abcd", "dbac")]
    assert fronts[0].to_frame().equals(fronts[1].to_frame())


def test_class_with_one_row_is_named(selector):
    X, y = table()
    with pytest.warns(Notice, match="one row each.*'lone'"):
        selector.fit(X, np.array(["lone", *np.array(["a", "b"])[y[1:]]]))


def test_sample_weights_are_refused(selector):
    X, y = table()
    for estimator in selector, PanelClassifier(selector):
        with pytest.raises(InputError, match="does not take sample_weight"):
            estimator.fit(X, y, sample_weight=np.ones(48))


@pytest.mark.parametrize("method", ["anova", "ivwfr", "permutation"])
def test_arrow_table_keeps_its_names_and_types(method):
    pyarrow = pytest.importorskip("pyarrow")
    X, y = table()
    frame = pd.DataFrame(X).add_prefix("g").assign(site=np.where(X[:, 0] > 0, "a", "b"))
    selector = quick(method, n_features_to_select=2).set_output(transform="pandas")
    assert selector.fit_transform(pyarrow.table(frame), y).equals(frame[["g2", "g5"]])
    for use in filter(None, [selector.transform, getattr(selector, "predict", None)]):
        with pytest.raises(ValueError, match="same order"):
            use(pyarrow.table(frame.iloc[:, ::-1]))


@pytest.mark.parametrize("method", ["anova", "psefs"])
def test_judging_a_sample_of_the_rows_is_announced(method, monkeypatch):
    monkeypatch.setattr("featsift.methods.prefixes._MAX_ROWS", 30)
    with pytest.warns(Notice, match="neighbours .* random 30 of the 48 rows"):
        quick(method).fit(*table())


@pytest.mark.parametrize("method", ["daea", "psefs", "permutation", "rfecv"])
def test_named_scorers_take_text_labels_or_say_why_not(method):
    X, y = table()
    options = {"n_evaluations": 12, "population_size": 6, "n_repeats": 2, "cv": 2}
    selector = quick(method, scoring="recall", max_features=3)
    selector.set_params(**{name: options[name] for name in options.keys() & selector.get_params()})
    text = np.array(["well", "ill"])[y]
    assert outcome(selector, X, text) == outcome(selector, X, y)
    with pytest.raises(InputError, match=r"needs two classes.*'recall_macro'"):
        selector.fit(X, np.arange(48) % 3)
    with pytest.raises(InputError, match="'neg_max_error' does not suit"):
        selector.set_params(scoring="neg_max_error").fit(X, text)


def test_fitted_selectors_load_in_a_new_process():
    X, y = table()
    fitted = [quick(method).fit(X, y) for method in FOR_CLASSES]
    script = (
        "import pickle, sys; X, fitted = pickle.load(sys.stdin.buffer);"
        "pickle.dump([selector.transform(X) for selector in fitted], sys.stdout.buffer)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script], input=pickle.dumps((X, fitted))
    )
    for selector, reduced in zip(fitted, pickle.loads(output), strict=True):
        assert (selector.transform(X) == reduced).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_features_to_select": 0.5}, "n_features_to_select is 0.5"),
        ({"max_features": 0}, "max_features is 0"),
        ({"keep": ["x22"]}, "no feature named 'x22'. Did you mean 'x2'"),
        ({"keep": [10]}, "position from 0 to 9"),
        ({"task": "classes"}, "task is 'classes'"),
        ({"random_state": -1}, "random_state is -1"),
    ],
)
def test_bad_options_are_named(selector, options, message):
    with pytest.raises(InputError, match=message):
        selector.set_params(**options).fit(*table())
