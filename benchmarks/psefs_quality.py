"""Held-out quality of PSEFS's subsets, what its bank of permutations costs, and planted features.

python benchmarks/psefs_quality.py DATA
python benchmarks/psefs_quality.py DATA --parts held-out --options '{"version": "v1"}'
"""

import json
import warnings

import numpy as np
from common import load, make_parser, show_target, split
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from featsift import PSEFS, Notice
from featsift.data.checks import check_dataset
from featsift.methods.evolution.problem import Problem
from featsift.methods.permutation.merit import PermutationLoss
from featsift.methods.permutation.permuted_model import train_model
from featsift.methods.permutation.psefs_search import PSEFSEvolution
from featsift.runtime.arrays import NO_INDICES

LARGEST_MEDIANS = {"colon_alon": 57, "lung_12600": 200, "tumors11": 300, "micro_mass": 159}


def held_out(arguments):
    print(f"{'':16}{'all':>8}{'chosen':>8}{'size':>6}  (accuracy, or R² for a regression)")
    gains = {}
    for name in arguments.sets:
        X, y = load(arguments.data, name)
        rows = []
        for seed in range(arguments.splits):
            X_train, X_test, y_train, y_test = split(X, y, 0.8, seed)
            selector = PSEFS(random_state=seed, **arguments.options).fit(X_train, y_train)
            if selector.task_ == "regression":
                forest = RandomForestRegressor(max_features="sqrt", random_state=seed)
            else:
                forest = RandomForestClassifier(random_state=seed)
            scores = [
                forest.fit(X_train[:, columns], y_train).score(X_test[:, columns], y_test)
                for columns in (slice(None), selector.support_)
            ]
            rows.append([*scores, selector.support_.sum()])
        (full, chosen, _), size = np.mean(rows, axis=0), np.median(rows, axis=0)[2]
        gains[name] = chosen - full, size
        print(f"{name:16}{full:8.3f}{chosen:8.3f}{size:6.0f}", flush=True)
    if set(gains) == set(LARGEST_MEDIANS):
        mean = np.mean([gain for gain, _ in gains.values()])
        show_target("Mean change in accuracy", f"{mean:+.3f}", "-0.010 or more", mean >= -0.01)
        for name, most in LARGEST_MEDIANS.items():
            size = gains[name][1]
            show_target(f"Median size on {name}", f"{size:.0f}", f"at most {most}", size <= most)


def bank(arguments):
    """An overfitted bank would give the evolved subsets more merit than fresh permutations do."""
    print("Mean merit of the last population, evolved from random halves")
    print(f"{'':12}{'bank size':>10}{'as seen':>9}{'on bank':>9}{'fresh':>9}{'excess':>8}")
    for name in ("colon_alon", "lung_12600"):
        X, _, y, _ = split(*load(arguments.data, name), 0.8, 0)
        data, rng = check_dataset(X, y), np.random.default_rng(0)
        fitted = train_model(data, None, rng, hold_out=False)
        for size in (1, 4, 32):
            loss = PermutationLoss(fitted, data.usable, NO_INDICES, rng, n_repeats=size)
            problem = Problem(loss, 100_000, data.n_features, rng)
            last = PSEFSEvolution(problem, 50, None, ranked_start=False).run()
            seen = -last.errors.mean()
            banked = -np.mean([loss(last.masks) for _ in range(512)])
            fresh = -loss.repeated(last.masks.__getitem__, len(last), 512).mean()
            print(
                f"{name:12}{size:10}{seen:9.3f}{banked:9.3f}{fresh:9.3f}{banked / fresh - 1:8.1%}"
            )


def planted(arguments):
    print("Columns 0 and 1 matter alone; 2 and 3 only jointly")
    for n_rows, n_features in ((400, 20), (600, 50), (1_000, 100)):
        found, sizes = 0, []
        for seed in range(arguments.splits):
            X = np.random.default_rng(seed).normal(size=(n_rows, n_features))
            y = X[:, 0] + X[:, 1] + 1.5 * np.sign(X[:, 2] * X[:, 3]) > 0
            support = PSEFS(random_state=seed, **arguments.options).fit(X, y).support_
            found += support[:4].all()
            sizes.append(support.sum())
        print(
            f"{n_rows} x {n_features}: all four in {found} of {arguments.splits} tables, "
            f"median size {np.median(sizes):.0f}",
            flush=True,
        )


PARTS = {"held-out": held_out, "bank": bank, "planted": planted}

if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sets", nargs="+", default=list(LARGEST_MEDIANS))
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--options", type=json.loads, default={}, help="for PSEFS, as JSON")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", Notice)
    for part in arguments.parts:
        PARTS[part](arguments)
