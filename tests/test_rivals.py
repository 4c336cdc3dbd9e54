import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

import featsift
from featsift import InputError, Notice, watch
from featsift.data.checks import check_dataset
from featsift.learners.neighbours import NeighbourError
from featsift.methods import METHODS, make_selector
from featsift.methods.evolution.operators import size_uniform_masks

RIVALS = [name for name, method in METHODS.items() if method.selector.startswith("rivals:")]
SCORED = ["sparse-ea", "mskea", "sm-moea"]


def planted(n_features, n_rows=60):
    X = np.random.default_rng(0).normal(size=(n_rows, n_features))
    return X, X[:, :4].sum(axis=1)


def fit(method, X, y, **options):
    options = {"population_size": 30, "n_evaluations": 1500, "random_state": 0} | options
    return make_selector(method, **options).fit(X, y)


def area_above(sizes, errors, largest=40):
    """The least error at each size up to `largest`, averaged. It is 1 where there is no subset."""
    return np.mean([errors[sizes <= size].min(initial=1) for size in range(1, largest + 1)])


@pytest.mark.parametrize("method", RIVALS)
def test_beats_random_search_on_the_same_budget(method):
    X, y = planted(60)
    objective = NeighbourError(check_dataset(X, y), np.arange(60))
    options = {"count_single_features": True} if method in SCORED else {}
    found, by_chance = [], []
    for seed in range(3):
        front = fit(method, X, y, random_state=seed, **options).front_
        found.append(area_above(front.sizes, front.errors))
        masks = size_uniform_masks(np.random.default_rng(seed), 1500, 60, 60)
        by_chance.append(area_above(masks.sum(axis=1), objective(masks)))
    assert np.mean(found) < 0.9 * np.mean(by_chance)


@pytest.mark.parametrize("method", SCORED)
def test_evolves_with_more_features_than_evaluations_unless_they_are_counted(method):
    X, y = planted(700, n_rows=30)
    history = fit(method, X, y, n_evaluations=600).history_
    assert history["evaluations"].iloc[[0, -1]].tolist() == [30, 600]
    assert history["hypervolume"].iloc[-1] > history["hypervolume"].iloc[0]
    with pytest.warns(Notice, match="nothing evolves"):
        counted = fit(method, X, y, n_evaluations=600, count_single_features=True)
    assert counted.history_["evaluations"].tolist() == [730]


@pytest.mark.parametrize("method", RIVALS)
@pytest.mark.parametrize(
    ("n_features", "options"),
    [
        (1, {}),
        (2, {"keep": [0]}),
        (64, {"population_size": 2, "n_evaluations": 80}),
        (65, {"population_size": 7, "max_features": 3, "keep": [9]}),
    ],
)
def test_small_spaces_and_populations(method, n_features, options):
    X, y = planted(n_features, n_rows=20)
    front = fit(method, X, y, **{"population_size": 8, "n_evaluations": 200} | options).front_
    assert 1 <= front.sizes.min() <= front.sizes.max() <= options.get("max_features", n_features)
    assert (np.diff(front.errors) < 0).all()
    assert all(set(options.get("keep", [])) <= set(subset) for subset in front.subsets)


@pytest.mark.parametrize("method", ["daea", "pm-moea", "slmea", *SCORED])
def test_failed_subsets_rank_last(method):
    def fails_on_pairs(model, X, y):
        return np.nan if X.shape[1] in (2, 3) else model.score(X, y)

    options = {"population_size": 6, "n_evaluations": 60, "cv": 2}
    with pytest.warns(Notice, match="NaN") as notices:
        selector = fit(
            method, *planted(5), estimator=LinearRegression(), scoring=fails_on_pairs, **options
        )
    assert [notice.category for notice in notices] == [Notice]
    assert not {2, 3} & set(selector.front_.sizes)


def test_sm_moea_variants_differ():
    X, y = planted(60)
    code, paper = (fit("sm-moea", X, y, variant=variant) for variant in ["code", "paper"])
    assert not code.history_.equals(paper.history_)
    assert paper.history_["hypervolume"].iloc[-1] > paper.history_["hypervolume"].iloc[0]


def test_populations_too_large_for_memory_are_refused():
    with pytest.raises(InputError, match=r"Use LMSSS.*lower population_size"):
        featsift.DAEA(population_size=50_000).fit(*planted(5000, n_rows=10))


def test_long_run_is_announced_and_can_be_stopped_among_the_single_features():
    stages = []
    with watch(lambda *step: stages.append(step), 1e-9), pytest.warns(Notice, match="minutes"):
        selector = fit("sparse-ea", *planted(600), n_evaluations=10**8)
    assert selector.partial_
    assert ("Trying single features", 600, 600) not in stages


def test_ss_nsga2_shrinks_the_space_and_has_no_voting_options():
    selector = fit("ss-nsga2", *planted(60), n_shrunk=10)
    assert set(np.concatenate(selector.front_.subsets)) <= set(selector.shrunk_space_)
    assert not {"better_share", "reentry_share"} & set(selector.get_params())
