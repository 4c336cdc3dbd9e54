"""Simulated survival studies in which the truth is known, to check what `evaluate` says."""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd
from common import show_target
from joblib import Parallel, delayed

from featsift import PanelSurvival, evaluate

FRESH_SUBJECTS = 4_000


@dataclass(frozen=True)
class World:
    """Features come in correlated blocks of ten, and the first of five blocks set the hazard.

    Follow-up is even from 0 to `longest`, where the mean time at a risk of 0 is 1.
    """

    n_subjects: int
    effect: float
    longest: float
    replicates: int = 1
    tick: float = 1e-9
    is_shuffled: bool = False

    def draw(self, rng, n_subjects, replicates):
        blocks = rng.standard_normal((n_subjects, 30))
        X = 0.8 * rng.standard_normal((n_subjects, 300)) + 0.6 * np.repeat(blocks, 10, axis=1)
        ends = rng.exponential(np.exp(-self.effect * X[:, :50:10].sum(axis=1)))
        leaves = rng.uniform(0, self.longest, n_subjects)
        y = pd.DataFrame(
            {"event": ends < leaves, "time": np.ceil(np.fmin(ends, leaves) / self.tick)}
        )
        groups = np.repeat(np.arange(n_subjects), replicates)
        rows = rng.permutation(n_subjects)[groups] if self.is_shuffled else groups
        X = X[groups] + 0.05 * rng.standard_normal((len(groups), 300))
        return X, y.iloc[rows].reset_index(drop=True), groups if replicates > 1 else None


WORLDS = {
    "shuffled, light censoring": World(80, 0.5, 10, is_shuffled=True),
    "shuffled, heavy censoring": World(120, 0.5, 0.35, is_shuffled=True),
    "shuffled, 3 rows a subject": World(50, 0.5, 3, replicates=3, is_shuffled=True),
    "weak, light censoring": World(100, 0.3, 10),
    "strong, light censoring": World(100, 0.7, 15),
    "tied times, light censoring": World(150, 0.4, 10, tick=0.5),
    "weak, heavy censoring": World(200, 0.4, 0.35),
    "strong, heavy censoring": World(150, 0.8, 0.2),
}


def simulate(name, method, seed):
    world, rng = WORLDS[name], np.random.default_rng([seed, list(WORLDS).index(name)])
    X, y, groups = world.draw(rng, world.n_subjects, world.replicates)
    panel = PanelSurvival(method)
    found = evaluate(panel, X, y, groups=groups, details=False, random_state=rng, n_jobs=1)
    truth = 1 - found.panel.score(*world.draw(rng, FRESH_SUBJECTS, 1)[:2])
    return {
        "world": name,
        "censored": 1 - y["event"].mean(),
        "estimated C": 1 - found.error,
        "true C": 1 - truth,
        "covered": found.interval[0] <= truth <= found.interval[1],
        "width": found.interval[1] - found.interval[0],
        "claims signal": found.has_signal,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--studies", type=int, default=50, help="of each kind")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    seeds = range(args.seed, args.seed + args.studies)
    calls = (delayed(simulate)(name, args.method, seed) for seed in seeds for name in WORLDS)
    studies = pd.DataFrame(Parallel(args.jobs)(calls))
    print(studies.groupby("world", sort=False).mean().round(3).to_string())
    is_shuffled = studies["world"].str.startswith("shuffled")
    mean, claims = studies.loc[is_shuffled, ["estimated C", "claims signal"]].astype(float).mean()
    show_target("C when shuffled", f"{mean:.3f}", "within 0.02 of 0.5", abs(mean - 0.5) <= 0.02)
    figure = f"{claims:.1%} of {is_shuffled.sum()}"
    show_target("false claims of a signal", figure, "at most 5%", claims <= 0.05)
    for kind in ("light", "heavy"):
        covered = studies.loc[~is_shuffled & studies["world"].str.contains(kind), "covered"]
        figure, is_met = f"{covered.mean():.1%} of {len(covered)}", 0.9 <= covered.mean() <= 0.99
        show_target(f"coverage with signal, {kind} censoring", figure, "90-99%", is_met)


if __name__ == "__main__":
    main()
