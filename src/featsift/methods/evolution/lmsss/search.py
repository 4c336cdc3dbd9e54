"""LMSSS's evolution, and the stage that shrinks the space before it."""

from dataclasses import dataclass

import moocore
import numpy as np

from featsift.methods.evolution.loop import Evolution
from featsift.methods.evolution.operators import flip_bits, size_uniform_masks, uniform_crossover
from featsift.methods.evolution.population import Population
from featsift.methods.evolution.problem import Problem
from featsift.runtime.arrays import Floats, Indices, Masks
from featsift.runtime.progress import should_stop
from featsift.runtime.threads import thread_map


@dataclass(eq=False)
class InitNSGA2Evolution(Evolution):
    """NSGA-II from a start that holds subsets of every size."""

    def start(self) -> Population:
        problem = self.problem
        return problem.evaluate(
            size_uniform_masks(
                problem.rng, self.population_size, problem.n_features, problem.max_size
            )
        )


@dataclass(eq=False)
class LMSSSEvolution(InitNSGA2Evolution):
    """Children lean to their better parent, and early on lost features are put back."""

    better_share: float
    reentry_generations: int

    def vary(self, parents: Population) -> Masks:
        rng = self.problem.rng
        first, second = rng.integers(len(parents), size=(2, self.population_size))
        swap = parents.errors[second] < parents.errors[first]
        better = parents.masks[np.where(swap, second, first)]
        worse = parents.masks[np.where(swap, first, second)]
        children = flip_bits(rng, uniform_crossover(rng, better, worse, self.better_share))
        if self.problem.generation <= self.reentry_generations:
            lost = np.flatnonzero(~(parents.masks.any(axis=0) | children.any(axis=0)))
            children[rng.integers(len(children), size=len(lost)), lost] = True
        return children


def smallest_masks(problem: Problem) -> Masks:
    """The leading features one at a time, and the kept features alone if there are any."""
    n_singles = min(problem.n_features, max(problem.budget // 10, 1))
    alone = int(len(problem.objective.kept) > 0)
    return np.eye(n_singles + alone, problem.n_features, k=-alone, dtype=bool)


def count_frequencies(runs: list[Evolution], elite_share: float) -> Floats:
    """Each feature's share of the most accurate subsets that the runs end with."""

    def finish(run: Evolution) -> Population | None:
        return None if should_stop() and run is not runs[0] else run.run()

    finals = thread_map(finish, runs, stage="Light runs")
    first, *others = (final for final in finals if final is not None)
    pool = sum(others, first)
    best = np.lexsort((pool.sizes, pool.errors))[: max(round(elite_share * len(pool)), 1)]
    return pool.masks[best].mean(axis=0)


def rank_by_score_and_frequency(scores: Floats, frequencies: Floats) -> Indices:
    """Order features front by front, and within a front by the two criteria's scaled sum."""
    scores = np.nan_to_num(scores, nan=-1e300, posinf=1e300, neginf=-1e300)
    criteria = np.column_stack([scores, frequencies])
    spans = np.ptp(criteria, axis=0)
    merit = (criteria / np.where(spans > 0, spans, 1)).sum(axis=1)
    return np.lexsort((-merit, moocore.pareto_rank(criteria, maximise=True)))
