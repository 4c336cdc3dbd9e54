import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge

from featsift import InputError, Notice
from featsift.learners.objective import Objective
from featsift.methods.evolution.population import Population
from featsift.methods.evolution.problem import Problem
from featsift.methods.permutation.psefs import PSEFS
from featsift.methods.permutation.psefs_search import PSEFSEvolution, one_standard_error_choice
from featsift.runtime.arrays import NO_INDICES


def planted(n_rows=400, n_features=12):
    """Column 2 matters alone; 7 and 11 only together."""
    X = np.random.default_rng(0).normal(size=(n_rows, n_features))
    return X, 2 * (X[:, 2] > 0) + (X[:, 7] * X[:, 11] > 0)


def quick(**options):
    return PSEFS(**{"n_evaluations": 2_000, "random_state": 0} | options)


class Size(Objective):
    kept, measure, noisy = NO_INDICES, "size", True

    def __init__(self, width):
        self.columns = np.arange(width)

    def __call__(self, masks):
        return -masks.sum(axis=1).astype(float)


def children_of(masks, errors, rate, n_children=4_000):
    problem = Problem(Size(masks.shape[1]), 1, masks.shape[1], np.random.default_rng(0))
    parents = Population(masks, np.array(errors), masks.sum(axis=1), np.arange(len(masks)))
    return PSEFSEvolution(problem, n_children, rate, False).vary(parents)


def test_crossover_swaps_each_differing_bit_by_a_coin():
    masks = np.array([[1] * 40 + [0] * 40 + [1, 0], [0] * 40 + [1] * 40 + [1, 0]], dtype=bool)
    pairs = children_of(masks, [0.0, 0.0], 0.0).reshape(-1, 2, 82)
    assert (pairs[:, :, 80:] == [True, False]).all()
    crossed = pairs[(pairs[:, 0] != pairs[:, 1]).any(axis=1)]
    assert len(crossed) / len(pairs) == pytest.approx(0.5, abs=0.04)
    assert (crossed[:, 0, :80] != crossed[:, 1, :80]).all()
    swapped = (crossed[:, 0] != masks[0]).sum(axis=1)
    assert (swapped.mean(), swapped.var()) == pytest.approx((40, 20), rel=0.15)


@pytest.mark.parametrize(("errors", "share"), [([-1.0, 0.0], 0.75), ([0.0, -1.0], 0.5)])
def test_only_dominance_wins_a_duel(errors, share):
    masks = np.array([[1, 0, 0], [0, 1, 1]], dtype=bool)
    assert children_of(masks, errors, 0.0)[:, 0].mean() == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize(("rate", "flips"), [(None, 1), (0.02, 4), (1.0, 200)])
def test_mutation_rate_is_per_bit(rate, flips):
    children = children_of(np.zeros((2, 200), dtype=bool), [0.0, 0.0], rate)
    assert children.sum(axis=1).mean() == pytest.approx(flips, rel=0.06)


@pytest.mark.parametrize("options", [{}, {"version": "v2"}, {"scoring": "accuracy"}], ids=str)
def test_finds_planted_features_and_a_pair_that_matters_only_jointly(options):
    selector = quick(**options).fit(*planted())
    assert selector.get_support(indices=True).tolist() == [2, 7, 11]


@pytest.mark.parametrize(
    ("errors", "place"),
    [([0.1, 0.1, 0.1, 0.1], 2), ([0.1, 0.12, 0.3, 0.3], 1), ([0.3, 0.3, 0.3, 0.1], 3)],
)
def test_choice_is_the_smallest_good_predictor_with_a_fair_share_of_the_merit(errors, place):
    assert (
        one_standard_error_choice(
            np.array([0.1, 0.2, 0.4, 0.9]), np.array(errors), np.full(4, 0.05)
        )
        == place
    )


def test_evolution_finds_copies_that_no_single_shuffle_reveals():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    X = rng.normal(size=(60, 30))
    X[:, :8] += 9 * y[:, None]
    selector = quick(scoring="accuracy", choose="merit", max_features=8, n_evaluations=20_000)
    merits = []
    for seed in range(5):
        assert selector.set_params(random_state=seed).fit(X, y).support_[:8].sum() >= 5
        merits.append(-selector.front_.errors[-1])
    assert np.median(merits) > 0.25
    assert selector.history_.hypervolume.iloc[-1] > selector.history_.hypervolume.iloc[0]
    assert selector.history_.evaluations.iloc[-1] == pytest.approx(20_000, abs=50)


def test_final_front_is_free_of_luck():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 12)), np.arange(40) % 2
    model = RandomForestClassifier(10, random_state=0).fit(X, y)
    selector = quick(estimator=model, choose="merit", start="half", n_evaluations=10_000).fit(X, y)
    chosen, copies = selector.get_support(), np.tile(X, (500, 1, 1))
    assert np.array_equal(np.flatnonzero(chosen), selector.front_.subsets[-1])
    copies[:, :, chosen] = rng.permuted(copies[:, :, chosen], axis=1)
    shares = model.predict_proba(np.vstack([X, *copies])).reshape(-1, 40, 2)[:, np.arange(40), y]
    true_change = shares[1:].mean() - shares[0].mean()
    assert selector.front_.errors[-1] == pytest.approx(true_change, abs=0.02)
    assert selector.history_.best_error.iloc[-1] < true_change - 0.04


@pytest.mark.parametrize("estimator", [None, Ridge()])
def test_regression_with_kept_features_and_a_cap(estimator):
    X = planted(80)[0]
    y = 3 * X[:, 4] + 2 * X[:, 9]
    selector = quick(estimator=estimator, keep=[0], n_features_to_select=3).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [0, 4, 9]
    assert selector.front_.sizes.max() == 3


@pytest.mark.parametrize("scoring", [None, "accuracy"])
def test_threads_change_nothing_when_they_split_the_rows(scoring):
    one, two = (
        quick(n_jobs=n_jobs, version="v2", scoring=scoring, n_evaluations=300)
        .fit(*planted())
        .front_
        for n_jobs in (1, 2)
    )
    assert np.array_equal(one.errors, two.errors)
    assert all(map(np.array_equal, one.subsets, two.subsets))


def test_a_flat_merit_is_mentioned():
    with pytest.warns(Notice, match="No subset's shuffling"):
        quick(scoring=lambda *_: 1.0, n_evaluations=50, n_repeats=2).fit(*planted(30))


def test_bad_models_and_options_are_refused_before_the_search():
    X, y = planted(40)
    other = RandomForestClassifier(2).fit(X[:, :5], y)
    for options, message in [
        ({"estimator": other}, "fitted on 5 columns"),
        ({"estimator": RandomForestClassifier(), "prefit": True}, "not fitted"),
        ({"estimator": "forest"}, "cannot predict"),
        ({"estimator": Ridge()}, "does not suit"),
        ({"prefit": True}, "no estimator"),
        ({"version": 2}, "version is 2"),
        ({"mutation_rate": 2}, "mutation_rate is 2"),
        ({"scoring": lambda *_: np.nan}, "NaN"),
    ]:
        with pytest.raises(InputError, match=message):
            quick(**options).fit(X, y)
    quick(estimator=other, prefit=False, n_evaluations=50).fit(X, y)
