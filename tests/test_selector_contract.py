"""What every method promises, whatever the input."""

import pickle
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from featsift import InputError, Notice
from featsift.methods import METHODS, make_selector

pytestmark = pytest.mark.filterwarnings("ignore::featsift.Notice")

# Small budgets keep the suite quick. They change no behaviour that is checked here.
QUICK = {"n_evaluations": 400, "population_size": 20, "n_estimators": 8, "n_splits": 2}


def quick(method, **options):
    selector = make_selector(method, random_state=0, **options)
    known = selector.get_params()
    return selector.set_params(**{name: QUICK[name] for name in QUICK if name in known})


@pytest.fixture(params=METHODS)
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


def test_inputs_and_global_random_state_are_untouched(selector):
    X, y = table()
    X[::7, 1] = np.nan
    X.flags.writeable = y.flags.writeable = False
    before = pickle.dumps((np.random.get_state(), random.getstate()))  # noqa: NPY002
    selector.set_params(random_state=None).fit(X, y)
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


def test_pure_noise_still_gives_a_feature(selector):
    X, y = table()
    assert outcome(selector, np.delete(X, [2, 5], axis=1), y)[0]


def test_frame_with_text_gaps_ids_and_groups(selector):
    X, y = table()
    frame = pd.DataFrame(X[:, 6:]).add_prefix("g").mask(X[:, 6:] > 1.2)
    frame["site"] = np.where(y, "b", np.where(X[:, 0] > 0, "a", "c"))
    frame.loc[3, "site"] = None
    frame["name"], frame["row"] = [f"s{i}" for i in range(48)], range(48)
    selector.set_params(n_features_to_select=2).set_output(transform="pandas")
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


def test_regression_finds_the_signal_or_is_refused(selector):
    X, _ = table()
    try:
        chosen = outcome(selector, X, 1e5 * (X[:, 3] + 0.1 * X[:, 0]), max_features=2)[0]
    except InputError as error:
        chosen = None if "class" in str(error) else []
    assert chosen is None or 3 in chosen


def test_class_with_one_row_is_named(selector):
    X, y = table()
    with pytest.warns(Notice, match="one row each.*'lone'"):
        selector.fit(X, np.array(["lone", *np.array(["a", "b"])[y[1:]]]))


def test_sample_weights_are_refused(selector):
    X, y = table()
    with pytest.raises(TypeError, match="sample_weight"):
        selector.fit(X, y, sample_weight=np.ones(48))


def test_fitted_selectors_load_in_a_new_process():
    X, y = table()
    fitted = [quick(method).fit(X, y) for method in METHODS]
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
