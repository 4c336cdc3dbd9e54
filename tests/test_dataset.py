import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler

from featsift import InputError, Notice
from featsift.data.checks import check_dataset
from featsift.data.folds import folds_for_every_class, make_folds, sample_rows
from featsift.data.standardise import Standardiser, fill_and_encode

X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=["a", "b", "c"])
Y = pd.Series(np.arange(30) % 2)


def with_cell(value):
    changed = X.astype({"b": type(value) if isinstance(value, float) else object})
    changed.loc[7, "b"] = value
    return changed


@pytest.mark.parametrize(
    ("features", "target", "message"),
    [
        (with_cell(np.inf), Y, "'b' holds inf in row 7"),
        (sparse.csr_array(with_cell(-np.inf)), Y, "'x1' holds -inf in row 7"),
        (with_cell("n.d."), Y, "'b' is mostly numbers, but row 7 holds 'n.d.'"),
        (X.set_axis(["a", "b", "a"], axis=1), Y, "share a name: 'a'"),
        (X.assign(day=pd.Timestamp(0)), Y, "'day' has type datetime"),
        (X, Y[::-1], r"y.loc\[X.index\]"),
        (X, Y.where(Y.index != 4), r"missing \(NaN\) in 1 row\(s\): 4"),
        (X, ["a", "b", np.nan] * 10, "missing"),
        (X, Y[:20], "30 rows but y has 20"),
        (X, np.zeros((30, 2)), "one value per row"),
        (X, ["ill"] * 30, "ill in every row"),
        (X, [f"s{i}" for i in range(30)], "30 classes in 30 rows"),
        (X, Y.replace(1, np.inf), "infinity in row 1"),
        (X[:3], Y[:3], "3 sample"),
    ],
)
def test_bad_input_is_named(features, target, message):
    with pytest.raises(InputError, match=message):
        check_dataset(features, target)


@pytest.mark.parametrize(
    ("target", "task"),
    [
        (Y, "classification"),
        (Y == 1, "classification"),
        (Y + 0.5, "classification"),
        (np.arange(30) % 5 * 1.0, "classification"),
        (pd.Categorical(np.arange(30) % 15), "classification"),
        (np.arange(30) % 15, "regression"),
        (np.arange(30) % 3 / 2, "regression"),
    ],
)
def test_task_follows_the_target_unless_told(target, task):
    assert check_dataset(X, target).outcome.task == task
    assert check_dataset(X, target, task="regression").outcome.task == "regression"


def test_ids_constant_and_empty_columns_are_not_usable():
    table = X.assign(
        name=[f"s{i}" for i in range(30)],
        row=range(1, 31),
        same=2,
        none=np.nan,
        sex=["f", "m"] * 15,
    )
    data = check_dataset(table, Y)
    assert data.names[data.usable].tolist() == ["a", "b", "c", "sex"]
    assert data.names[data.take_rows(np.arange(0, 30, 3)).ids].tolist() == ["name", "row"]
    assert data.to_frame()["sex"].tolist() == table["sex"].tolist()


def test_float_arrays_are_not_copied():
    values = X.to_numpy(dtype=np.float32)
    assert np.shares_memory(check_dataset(values, Y).values, values)


def test_preparation_equals_scikit_learn():
    gappy = X.mask(X > 1)
    data, columns = check_dataset(gappy, Y), np.arange(3)
    expected = np.nan_to_num(StandardScaler().fit(gappy[:20]).transform(gappy))
    scaler = Standardiser.fit(data.take_rows(np.arange(20)), columns)
    assert scaler.transform(data, float) == pytest.approx(expected)
    assert fill_and_encode(data, columns)[0] == pytest.approx(SimpleImputer().fit_transform(gappy))


def test_text_column_varies_as_much_as_a_numeric_one():
    data = check_dataset(X.assign(site=["x", "y", "z", "x", "x"] * 6), Y)
    scaler = Standardiser.fit(data, np.array([3, 0]))
    assert np.bincount(scaler.owners, scaler.transform(data).var(axis=0)) == pytest.approx([1, 1])


@pytest.mark.parametrize("target", [Y, X["a"]])
def test_folds_hold_out_each_row_once_and_never_split_a_group(target):
    groups = np.arange(30) % 10
    folds = make_folds(check_dataset(X, target, groups=groups).outcome, 5, np.random.default_rng(0))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(30))
    assert not any(set(groups[train]) & set(groups[test]) for train, test in folds)


def test_small_classes_shrink_the_folds_or_are_named():
    with pytest.warns(Notice, match="'rare' has only 3 samples"):
        assert (
            folds_for_every_class(check_dataset(X, ["rare"] * 3 + ["usual"] * 27).outcome, 5) == 3
        )
    with pytest.raises(InputError, match="'rare' has only 1 sample"):
        folds_for_every_class(check_dataset(X, ["rare"] + ["usual"] * 29).outcome, 5)


def test_row_sample_keeps_a_rare_class():
    y = np.arange(5000) < 6
    rows = sample_rows(check_dataset(np.ones((5000, 1)), y).outcome, 100, np.random.default_rng(0))
    assert (len(set(rows)), y[rows].sum()) == (100, 6)
