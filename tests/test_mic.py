import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import twins
from scipy import sparse
from sklearn.feature_selection import SelectKBest

from featsift.scores import mic

REFERENCE = Path(__file__).with_name("reference")


@pytest.mark.parametrize("name", ["breast_cancer", "wine", "diabetes"])
def test_matches_minepy(name):
    table = pd.read_csv(REFERENCE / f"{name}.csv")
    expected = json.loads((REFERENCE / f"{name}.json").read_text())["mic"]["scores"]
    assert mic(table.drop(columns="y"), table["y"]) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("n_classes", [0, 2, 3, 6])
@pytest.mark.parametrize("n_rows", [18, 61, 150, 420])
def test_matches_twin_on_ties_and_gaps(n_rows, n_classes):
    rng = np.random.default_rng(n_rows + n_classes)
    y = rng.permutation(n_rows) % n_classes if n_classes else rng.normal(size=n_rows).round(1)
    X = rng.normal(size=(n_rows, 4)) + np.outer(y, [0, 1, 0.5, 0])
    X[:, 1] = X[:, 1].round()
    X[:, 3] = X[:, 3] > 0
    X[rng.random(n_rows) < 0.2, 2] = np.nan
    expected = [twins.mic(column, y, classes=n_classes > 0) for column in X.T]
    assert mic(X, y) == pytest.approx(expected, abs=1e-6)


def test_class_names_do_not_matter_when_mean_ranks_tie():
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(12, 300)), np.arange(12) % 4
    assert mic(X, y) == pytest.approx(mic(X, np.array(list("cadb"))[y]), abs=1e-7)


def test_text_constant_and_empty_columns():
    y = np.arange(40) % 2
    colour = np.where(y, "red", np.where(np.arange(40) % 4, "blue", "green"))
    X = pd.DataFrame({"colour": colour, "constant": 1.0, "empty": np.nan})
    assert mic(X, y) == pytest.approx([1, 0, 0], abs=1e-6)


def test_sparse_input_and_select_k_best():
    rng = np.random.default_rng(0)
    X = rng.poisson(0.7, size=(80, 30)).astype(float)
    y = X[:, 7] > 0
    assert (mic(sparse.csr_array(X), y) == mic(X, y)).all()
    assert SelectKBest(mic, k=1).fit(X, y).get_support(indices=True) == [7]
