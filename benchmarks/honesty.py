"""Simulated studies in which the truth is known, to check what `evaluate` says about them."""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd
from common import show_target
from joblib import Parallel, delayed
from sklearn.metrics import balanced_accuracy_score, r2_score

from featsift import evaluate
from featsift.methods import make_selector

FRESH_SUBJECTS = 4_000


@dataclass(frozen=True)
class World:
    """Features come in correlated blocks of ten, and the first of five blocks carry the signal."""

    n_subjects: int
    n_features: int
    effect: float
    class_shares: tuple[float, ...] | None = (0.5, 0.5)
    replicates: int = 1

    def draw(self, rng, n_subjects, replicates):
        blocks = rng.standard_normal((n_subjects, self.n_features // 10), dtype=np.float32)
        X = rng.standard_normal((n_subjects, self.n_features), dtype=np.float32)
        X = 0.8 * X + 0.6 * np.repeat(blocks, 10, axis=1)
        if self.class_shares is None:
            y = self.effect * X[:, :50:10].sum(axis=1) + rng.normal(size=n_subjects)
        else:
            edges = np.cumsum(self.class_shares) * n_subjects
            y = rng.permutation(np.searchsorted(edges, np.arange(n_subjects) + 0.5))
            marked = np.arange(5) % len(self.class_shares) == y[:, None]
            X[:, :50:10] += self.effect * marked
        groups = np.repeat(np.arange(n_subjects), replicates)
        noise = rng.standard_normal((len(groups), self.n_features), dtype=np.float32)
        return X[groups] + 0.05 * noise, y[groups], groups if replicates > 1 else None


WORLDS = {
    "no signal": World(60, 300, 0),
    "no signal, 4 rows a subject": World(40, 300, 0, replicates=4),
    "no signal, 3 unequal classes": World(80, 300, 0, (0.6, 0.25, 0.15)),
    "no signal, regression": World(60, 300, 0, None),
    "weak": World(60, 300, 0.8),
    "strong": World(50, 300, 1.5),
    "large study": World(200, 300, 0.7),
    "1 in 5 ill": World(100, 300, 1.1, (0.8, 0.2)),
    "3 unequal classes": World(80, 300, 1.6, (0.6, 0.25, 0.15)),
    "4 rows a subject": World(40, 300, 1.3, replicates=4),
    "regression": World(80, 300, 0.6, None),
}


def simulate(name, method, seed):
    world, rng = WORLDS[name], np.random.default_rng([seed, list(WORLDS).index(name)])
    X, y, groups = world.draw(rng, world.n_subjects, world.replicates)
    selector = make_selector(method)
    found = evaluate(selector, X, y, groups=groups, details=False, random_state=rng, n_jobs=1)
    X, y, _ = world.draw(rng, FRESH_SUBJECTS, 1)
    score = r2_score if world.class_shares is None else balanced_accuracy_score
    truth = 1 - score(y, found.predict(X))
    return {
        "world": name,
        "estimate": found.error,
        "truth": truth,
        "chance": found.chance,
        "covered": found.interval[0] <= truth <= found.interval[1],
        "width": found.interval[1] - found.interval[0],
        "claims signal": found.has_signal,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--studies", type=int, default=40, help="of each kind")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    seeds = range(args.seed, args.seed + args.studies)
    calls = (delayed(simulate)(name, args.method, seed) for seed in seeds for name in WORLDS)
    studies = pd.DataFrame(Parallel(args.jobs)(calls))
    means = studies.groupby("world", sort=False).mean()
    print(means.round(3).to_string())
    for name, world in WORLDS.items():
        if not world.effect and world.class_shares:
            gap = means.at[name, "estimate"] - means.at[name, "chance"]
            show_target(f"{name}: error - chance", f"{gap:+.3f}", "within 0.03", abs(gap) <= 0.03)
    is_null = studies["world"].str.startswith("no signal")
    for label, rows in (("all studies", studies), ("studies with signal", studies[~is_null])):
        share = rows["covered"].mean()
        figure = f"{share:.1%} of {len(rows)}"
        show_target(f"coverage, {label}", figure, "90-99%", 0.9 <= share <= 0.99)
    claims = studies.loc[is_null, "claims signal"]
    figure = f"{claims.mean():.1%} of {len(claims)}"
    show_target("false claims of a signal", figure, "at most 5%", claims.mean() <= 0.05)


if __name__ == "__main__":
    main()
