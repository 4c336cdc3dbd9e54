"""AutoSelector's held-out error beside the peers', and its free size beside its best fixed size.

Each selector is fitted on 70% of a set's rows. A linear model, an RBF support vector machine and
five nearest neighbours are trained on its panel, and their errors on the other 30% are averaged.
"""

import time
import warnings

import numpy as np
import pandas as pd
from common import load, make_parser, show_target
from joblib import Parallel, delayed
from sklearn import ensemble, linear_model, model_selection, neighbors, svm
from sklearn.feature_selection import f_classif, f_regression
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import StandardScaler, scale

from featsift import AutoSelector

SUITES = {
    "wide": (
        "colon_alon srbct lymphoma glioma leukemia_golub cns dlbcl prostate_10509 tumors11 "
        "lung_12600 tox_171 arcene micro_mass warpar10p basehock",
        (5, 10, 20, 50),
    ),
    "regression": ("liver_tox_alt riboflavin gasoline aquatic_tox_fp", (5, 10, 20, 50)),
    "nonlinear": (
        "madelon synth_cone synth_hypersphere synth_trig synth_yinyang synth_and4d "
        "synth_multicut10",
        (3, 5, 10),
    ),
}
MAX_ROWS, SMALLEST_CLASS = 600, 4


def is_regression(y):
    return y.dtype.kind == "f"


def halves(folder, name, number):
    """One split of a set whose rows and columns are shuffled and whose tiny classes are gone."""
    X, y = load(folder, name)
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(y))[:MAX_ROWS]
    X, y = X[np.ix_(rows, rng.permutation(X.shape[1]))].astype(float), y[rows]
    splitter = model_selection.ShuffleSplit
    if not is_regression(y):
        splitter = model_selection.StratifiedShuffleSplit
        is_common = pd.Series(y).groupby(y).transform("size").to_numpy() >= SMALLEST_CLASS
        X, y = X[is_common], pd.factorize(y[is_common], sort=True)[0]
    *_, (train, test) = splitter(number + 1, test_size=0.3, random_state=0).split(X, y)
    return X[train], y[train], X[test], y[test]


def panel_error(panel, X, y, new_X, new_y):
    """Balanced error, or squared error over the target's variance."""
    scaler = StandardScaler().fit(X[:, panel])
    X, new_X = scaler.transform(X[:, panel]), scaler.transform(new_X[:, panel])
    if is_regression(y):
        ridge = linear_model.RidgeCV(np.logspace(-3, 3, 13))
        models = ridge, svm.SVR(C=3), neighbors.KNeighborsRegressor()
        guesses = np.array([model.fit(X, scale(y)).predict(new_X) for model in models])
        return np.square(guesses * y.std() + y.mean() - new_y).mean() / np.append(y, new_y).var()
    even = {"class_weight": "balanced"}
    linear = linear_model.LogisticRegression(**even)
    models = linear, svm.SVC(**even), neighbors.KNeighborsClassifier()
    guesses = [model.fit(X, y).predict(new_X) for model in models]
    return 1 - np.mean([balanced_accuracy_score(new_y, one) for one in guesses])


def eliminated(X, sizes, share_kept, importance):
    alive, panels = np.arange(X.shape[1]), []
    for size in reversed(sizes):
        while len(alive) > size:
            order = np.argsort(-importance(X[:, alive]), kind="stable")
            alive = alive[order[: max(size, int(share_kept * len(alive)))]]
        panels.insert(0, alive)
    return panels


def f_test(X, y, sizes, _):
    scores = np.nan_to_num((f_regression if is_regression(y) else f_classif)(X, y)[0])
    return [np.argsort(-scores, kind="stable")[:size] for size in sizes]


def svm_rfe(X, y, sizes, _):
    model = svm.SVR(kernel="linear", C=0.1) if is_regression(y) else svm.SVC(kernel="linear")
    y = scale(y) if is_regression(y) else y
    return eliminated(scale(X), sizes, 0.8, lambda part: (model.fit(part, y).coef_ ** 2).sum(0))


def forest_rfe(X, y, sizes, _):
    kind = ensemble.RandomForestRegressor if is_regression(y) else ensemble.RandomForestClassifier
    forest = kind(max_features="sqrt", random_state=0)
    return eliminated(X, sizes, 0.5, lambda part: forest.fit(part, y).feature_importances_)


def auto(X, y, sizes, seed):
    selectors = [AutoSelector(n_features_to_select=k, random_state=seed, n_jobs=1) for k in sizes]
    return [selector.fit(X, y).get_support(indices=True) for selector in selectors]


def auto_free(X, y, _, seed):
    return auto(X, y, [None], seed)


METHODS = {method.__name__: method for method in (f_test, svm_rfe, forest_rfe, auto, auto_free)}


def run(folder, suite, name, number, method):
    warnings.simplefilter("ignore")
    X, y, *held_out = halves(folder, name, number)
    sizes = SUITES[suite][1]
    if method.startswith("auto"):
        auto(np.eye(20), np.arange(20) % 2, [2], 0)  # Loads the compiled kernels.
    start = time.process_time()
    panels = METHODS[method](X, y, sizes, number)
    # One pass of a peer serves every size, and counts as one fit.
    seconds = (time.process_time() - start) / (len(sizes) if method == "auto" else 1)
    label = {"suite": suite, "set": name, "method": method, "seconds": seconds}
    return [
        label | {"asked": size, "size": len(panel), "error": panel_error(panel, X, y, *held_out)}
        for size, panel in zip(sizes, panels, strict=False)
    ]


def show(results):
    for suite, part in results.groupby("suite", sort=False):
        errors = part.pivot_table("error", "set", "method", sort=False)
        errors.loc["mean"] = means = errors.mean()
        errors.loc["CPU seconds a fit"] = part.groupby("method").seconds.mean()
        print(f"\n{suite}\n{errors.round(3).to_string()}")
        peers = means.drop(["auto", "auto_free"], errors="ignore")
        if "auto" in means and len(peers):
            ratio = means["auto"] / peers.min()
            show_target(f"Error over {peers.idxmin()}'s", f"{ratio:.3f}", "0.88", ratio <= 0.88)
        if suite == "wide" and {"auto", "auto_free"} <= set(means.index):
            best = part[part.method == "auto"].groupby("asked").error.mean().min()
            gap, size = means["auto_free"] - best, part[part.method == "auto_free"]["size"].median()
            show_target("Free size less best fixed size", f"{gap:+.3f}", "0.02", gap <= 0.02)
            show_target("Median free size", f"{size:g}", "30", size <= 30)
    seconds = results.groupby(["method", "set"]).seconds.mean().groupby("method").mean()
    if {"auto", "forest_rfe"} <= set(seconds.index):
        ratio = seconds["auto"] / seconds["forest_rfe"]
        show_target("\nTime of a fit over forest_rfe's", f"{ratio:.2f}", "1", ratio <= 1)


def main():
    parser = make_parser(__doc__)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    runs = Parallel(args.jobs)(
        delayed(run)(args.data, suite, name, number, method)
        for suite in args.suites
        for name in SUITES[suite][0].split()
        for number in range(args.splits)
        for method in args.methods
    )
    show(pd.DataFrame([row for rows in runs for row in rows]))


if __name__ == "__main__":
    main()
