from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
import twins
from sklearn.feature_selection import f_classif
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from featsift import LMSSS, InputError, Notice, ShrinkSpace
from featsift.data.checks import check_dataset
from featsift.learners.neighbours import NeighbourError
from featsift.methods.evolution.lmsss.search import LMSSSEvolution
from featsift.methods.evolution.problem import Problem
from featsift.scores import mic

matplotlib.use("Agg")


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(150, 1500))).add_prefix("g")
    return X, (X["g10"] + X["g700"] - X["g1400"] > 0).to_numpy()


@pytest.fixture(scope="module")
def fitted(planted):
    return LMSSS(random_state=0).fit(*planted)


@pytest.mark.parametrize("seed", range(3))
def test_finds_the_subset_that_brute_force_finds(seed):
    """Spread evenly over the sizes, this budget would try one in seven of the subsets of four."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(100, 16))
    y = (X[:, :4].sum(axis=1) + 0.5 * rng.normal(size=100) > 0).astype(int)
    masks = np.array([np.isin(range(16), subset) for subset in combinations(range(16), 4)])
    errors = NeighbourError(check_dataset(X, y), np.arange(16), scoring="accuracy")(masks)
    selector = LMSSS(scoring="accuracy", n_evaluations=4_000, population_size=50, random_state=seed)
    front = selector.fit(X, y).front_
    assert front.errors[front.sizes == 4] == pytest.approx([errors.min()])
    assert (np.diff(front.errors) < 0).all()
    twin = [(twins.left_out_predictions(X[:, s], y, 5) != y).mean() for s in front.subsets]
    assert front.errors == pytest.approx(twin)


def test_finds_planted_features(fitted):
    assert fitted.with_size(3).get_feature_names_out().tolist() == ["g10", "g700", "g1400"]


def test_exposes_the_shrinking_stage(fitted, planted):
    assert (fitted.scores_ == mic(*planted)).all()
    filtered = ~np.isnan(fitted.frequencies_)
    assert filtered.sum() == 1000
    assert fitted.scores_[filtered].min() >= fitted.scores_[~filtered].max()
    ranks = np.full(1500, np.inf)
    ranks[filtered] = twins.fronts(-fitted.scores_[filtered], -fitted.frequencies_[filtered])
    assert len(fitted.shrunk_space_) == 200
    assert ranks[fitted.shrunk_space_].max() <= np.delete(ranks, fitted.shrunk_space_).min()
    assert set(np.concatenate(fitted.front_.subsets)) <= set(fitted.shrunk_space_)
    assert fitted.history_["evaluations"].iloc[-1] == 10_000


def test_free_size_is_the_smallest_within_a_standard_error(fitted):
    front = fitted.front_
    good = front.errors <= front.errors[-1] + front.standard_errors[-1]
    assert fitted.support_.sum() == front.sizes[good].min()


def test_front_as_table_and_plot(fitted):
    table = fitted.front_.to_frame()
    assert table["features"].map(len).tolist() == table["size"].tolist()
    assert table["size"].iloc[0] == 1
    line = fitted.front_.plot().lines[0]
    assert line.get_ydata().tolist() == table["optimistic_error"].tolist()


@pytest.mark.parametrize(("generation", "is_back"), [(2, True), (3, False)])
def test_children_follow_the_better_parent_and_lost_features_reenter(generation, is_back):
    rng = np.random.default_rng(0)
    data = check_dataset(rng.normal(size=(20, 3000)), np.arange(20) % 2)
    problem = Problem(NeighbourError(data, np.arange(3000)), 100, 3000, rng, generation=generation)
    parents = problem.evaluate(np.arange(3000) // 500 == np.array([[0], [1]]))
    parents.errors[:] = [0.2, 0.1]
    children = LMSSSEvolution(problem, 1000, 0.7, 2).vary(parents)
    # A quarter of the pairs are the better parent twice, and half are mixed.
    assert children[:, 500:1000].mean() == pytest.approx(0.25 + 0.5 * 0.7, abs=0.04)
    assert children.any(axis=0).all() == is_back


def test_shrinking_takes_any_score_and_precedes_any_selector(planted):
    shrink = ShrinkSpace(score_func=f_classif, n_shrunk=40, n_evaluations=4000, random_state=0)
    search = LMSSS(n_features_to_select=3, n_evaluations=4000, random_state=0)
    pipeline = make_pipeline(shrink, search).fit(*planted)
    assert shrink.scores_ == pytest.approx(f_classif(*planted)[0])
    assert shrink.support_.sum() == 40
    assert pipeline.get_feature_names_out().tolist() == ["g10", "g700", "g1400"]


def test_any_estimator_and_scorer():
    X = np.random.default_rng(0).normal(size=(40, 6))
    X, y = X[:, :5], X[:, 1] - X[:, 3] + X[:, 5] / 2
    selector = LMSSS(
        estimator=Ridge(), scoring="explained_variance", cv=2, max_features=2, random_state=0
    )
    selector.set_params(population_size=10, n_evaluations=200).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [1, 3]
    with pytest.raises(InputError, match="Ridge does not suit a classification"):
        selector.set_params(scoring=None).fit(X, X[:, 0] > 0)


def test_tall_table_is_sampled_with_a_notice():
    X = np.random.default_rng(0).normal(size=(20_000, 4))
    with pytest.warns(Notice, match="random 100 of the 20,000 rows"):
        selector = LMSSS(max_rows=100, n_evaluations=400, random_state=0).fit(X, X[:, 2] > 2.5)
    assert selector.support_[2]
    with pytest.raises(InputError, match="at most 10,000 rows"):
        LMSSS(max_rows=None).fit(X, X[:, 2] > 0)
