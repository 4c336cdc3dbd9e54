import numpy as np
import pytest
import twins

from featsift import InputError, Notice, watch
from featsift.learners.objective import Objective
from featsift.methods.evolution import operators
from featsift.methods.evolution.loop import Evolution
from featsift.methods.evolution.population import Population
from featsift.methods.evolution.problem import Problem


class Weights(Objective):
    """Each feature removes its own share of the error, and every call is logged."""

    measure = "test error"

    def __init__(self, n_features, fails=lambda masks: False):
        self.columns, self.kept = np.arange(n_features), np.arange(0)
        self.gains, self.fails, self.seen = 0.5 ** (1 + self.columns), fails, []

    def __call__(self, masks):
        self.seen += [mask.tobytes() for mask in masks]
        return np.where(self.fails(masks), np.nan, 1 - masks @ self.gains)


def run(objective, budget=1500, max_size=99):
    problem = Problem(objective, budget, max_size, np.random.default_rng(0))
    population = Evolution(problem, 30).run()
    return problem, problem.front(population, objective.columns.astype(str))


@pytest.mark.parametrize("seed", range(10))
def test_ranks_and_crowding_equal_twins(seed):
    sizes, errors = np.random.default_rng(seed).integers(1, 9, size=(2, 40))
    population = Population(np.zeros((40, 1), bool), errors / 10, sizes, np.arange(40))
    assert (population.ranks == twins.fronts(sizes, errors)).all()
    assert population.crowding == pytest.approx(twins.crowding(sizes, errors))
    survivors = population.best(15)
    assert (survivors.ranks == twins.fronts(survivors.sizes, survivors.errors)).all()


def test_loop_finds_the_front_within_budget_and_scores_each_mask_once():
    objective = Weights(10)
    problem, front = run(objective)
    assert [subset.tolist() for subset in front.subsets] == [list(range(k)) for k in range(1, 11)]
    assert problem.spent == 1500
    assert len(objective.seen) == len(set(objective.seen))
    assert problem.history()["hypervolume"].is_monotonic_increasing


def test_noisy_objective_is_never_cached():
    objective = Weights(4)
    objective.noisy = True
    run(objective, budget=300)
    assert len(objective.seen) == 300


def test_objective_never_sees_an_empty_or_oversized_mask():
    objective = Weights(30)
    run(objective, max_size=3)
    assert {sum(mask) for mask in objective.seen} == {1, 2, 3}


def test_failed_subsets_rank_last_and_are_counted():
    objective = Weights(8, fails=lambda masks: masks.sum(axis=1) == 1)
    with pytest.warns(Notice, match=r"NaN for \d subsets"):
        _, front = run(objective)
    assert front.sizes.tolist() == list(range(2, 9))
    with pytest.raises(InputError, match="NaN for every subset"):
        run(Weights(8, fails=lambda masks: True))


def test_time_limit_keeps_the_front_so_far():
    stages = []
    with watch(lambda *call: stages.append(call), time_limit=1e-9):
        problem, front = run(Weights(10))
    assert problem.spent == 30
    assert len(front) > 1
    assert stages == [("Searching", 30, 1500)]


def test_operators_have_their_stated_rates():
    rng = np.random.default_rng(0)
    ones = np.ones((400, 250), dtype=bool)
    assert operators.uniform_crossover(rng, ones, ~ones, 0.7).mean() == pytest.approx(0.7, abs=0.01)
    assert operators.uniform_crossover(rng, ones, ~ones).mean() == pytest.approx(0.5, abs=0.01)
    assert operators.uniform_crossover(rng, ones, ones).all()
    assert operators.flip_bits(rng, ~ones).sum() == pytest.approx(400, abs=60)
    sizes = rng.integers(0, 11, size=20_000)
    masks = operators.masks_of_sizes(rng, sizes, 10)
    assert (masks.sum(axis=1) == sizes).all()
    assert masks.mean(axis=0) == pytest.approx([0.5] * 10, abs=0.015)
    winners = operators.tournaments(rng, 20_000, np.array([0, 0, 1]), np.array([2, 1, 0]))
    assert np.bincount(winners) / 20_000 == pytest.approx([3 / 9, 5 / 9, 1 / 9], abs=0.015)
