"""Simulated studies in which the truth is known, to check what `evaluate` says about them."""

import argparse
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import load, show_target
from joblib import Parallel, delayed
from sklearn.metrics import balanced_accuracy_score, r2_score

from featsift import Notice, evaluate
from featsift.data.checks import infer_task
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
    "small regression": World(40, 300, 0.8, None),
}


# Small studies are drawn from these, and the true error is that of all the other rows.
REAL_STUDIES = {
    "reg_melting_point": 80,
    "reg_gdsc_mek": 100,
    "cls_alzheimer_csf": 80,
    "basehock": 80,
}


def draw_real(folder, name, rng):
    X, y = load(folder, name)
    study, rest = np.split(rng.permutation(len(y)), [REAL_STUDIES[name]])
    return (X[study], y[study], None), (X[rest], y[rest], None)


def draw_world(name, rng):
    world = WORLDS[name]
    return world.draw(rng, world.n_subjects, world.replicates), world.draw(rng, FRESH_SUBJECTS, 1)


def simulate(name, seed, args):
    warnings.simplefilter("ignore", Notice)
    rng = np.random.default_rng([seed, [*WORLDS, *REAL_STUDIES].index(name)])
    study, new = draw_world(name, rng) if name in WORLDS else draw_real(args.data, name, rng)
    X, y, groups = study
    run = partial(evaluate, make_selector(args.method), X, y, details=False, random_state=seed)
    found = run(groups=groups, n_jobs=1)
    is_regression = infer_task(pd.Series(y)) == "regression"
    score = r2_score if is_regression else balanced_accuracy_score
    truth = 1 - score(new[1], found.predict(new[0]))
    row = {
        "world": name,
        "estimate": found.error,
        "truth": truth,
        "chance": found.chance,
        "too high": truth < found.interval[0],
        "too low": truth > found.interval[1],
        "width": found.interval[1] - found.interval[0],
        "claims signal": found.has_signal,
        "doubtful": found.status == "doubtful",
    }
    if args.links and groups is None:
        # With each row as a group of its own, nothing is linked.
        row["cost of links"] = found.error - run(groups=np.arange(len(y)), n_jobs=1).error
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--studies", type=int, default=40, help="of each kind")
    parser.add_argument("--data", type=Path, help="a folder of real data sets to draw from too")
    parser.add_argument("--links", action="store_true", help="also measure what the links cost")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    seeds, names = range(args.seed, args.seed + args.studies), [*WORLDS]
    names += [*REAL_STUDIES] if args.data else []
    calls = (delayed(simulate)(name, seed, args) for seed in seeds for name in names)
    studies = pd.DataFrame(Parallel(args.jobs)(calls))
    studies["covered"] = ~(studies["too high"] | studies["too low"])
    means = studies.groupby("world", sort=False).mean()
    print(means.round(3).to_string())
    for name, world in WORLDS.items():
        if not world.effect and world.class_shares:
            gap = means.at[name, "estimate"] - means.at[name, "chance"]
            show_target(f"{name}: error - chance", f"{gap:+.3f}", "within 0.03", abs(gap) <= 0.03)
    share, least = studies["covered"].mean(), means["covered"].min()
    show_target("coverage", f"{share:.1%} of {len(studies)}", "90-99%", 0.9 <= share <= 0.99)
    show_target(f"coverage, {means['covered'].idxmin()}", f"{least:.1%}", "90%", least >= 0.9)
    claims = studies.loc[studies["world"].str.startswith("no signal"), "claims signal"]
    for label, found in (("false claims of a signal", claims), ("doubtful", studies["doubtful"])):
        show_target(
            label, f"{found.mean():.1%} of {len(found)}", "at most 5%", found.mean() <= 0.05
        )
    if args.links:
        cost = studies["cost of links"].mean()
        show_target("cost of links", f"{cost:+.3f}", "at most 0.015", cost <= 0.015)


if __name__ == "__main__":
    main()
