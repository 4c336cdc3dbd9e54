"""The default panel beside cv.glmnet's lasso and elastic net: held-out error, size and CPU time.

Each is fitted on 70% of a set's rows, at most 1,000, and judged on the rest. The error is 1 - AUC,
or the squared error over the outcome's variance. featsift gets the raw values. glmnet gets blanks
filled, and logs or clipping for the sets that you name. It needs Rscript with glmnet.
"""

import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import make_parser, show_target
from sklearn import model_selection
from sklearn.metrics import roc_auc_score

from featsift import PanelClassifier, PanelRegressor

MAX_ROWS, N_SPLITS = 1_000, 6
GLMNET = """
suppressMessages(library(glmnet))
given <- commandArgs(TRUE); setwd(given[1]); family <- given[2]
known <- read.csv("rows.csv"); n <- nrow(known)
x <- matrix(readBin("x", "double", file.size("x") / 8), ncol = as.integer(given[3]), byrow = TRUE)
y <- if (family == "gaussian") known$y else factor(known$y)
for (alpha in c(1, 0.5)) {
  took <- system.time(fit <- suppressWarnings(cv.glmnet(
    x[1:n, ], y, family = family, alpha = alpha, foldid = known$fold, nlambda = 50,
    lambda.min.ratio = if (family == "gaussian") 0.001 else 0.01)))
  size <- length(unique(unlist(predict(fit, s = "lambda.min", type = "nonzero"))))
  found <- predict(fit, x[-(1:n), ], s = "lambda.min", type = "response")
  cat(size, took[[1]] + took[[2]], found, "\\n")
}
"""


def read(path):
    arrays = dict(np.load(path))
    rows = np.random.default_rng(0).permutation(len(arrays["y"]))[:MAX_ROWS]
    y = arrays["y"] if arrays["y"].dtype.kind == "f" else pd.factorize(arrays["y"], sort=True)[0]
    groups = arrays["groups"][rows] if "groups" in arrays else None
    return arrays["X"][rows].astype(float), y[rows], groups


def splits(y, groups):
    is_classes = y.dtype.kind != "f"
    if is_classes and groups is not None:
        thirds = (
            model_selection.StratifiedGroupKFold(3, shuffle=True, random_state=seed)
            for seed in range(N_SPLITS // 3)
        )
        return [split for splitter in thirds for split in splitter.split(y, y, groups)]
    prefix = "Stratified" if is_classes else "" if groups is None else "Group"
    splitter = getattr(model_selection, f"{prefix}ShuffleSplit")
    return list(splitter(N_SPLITS, test_size=0.3, random_state=0).split(y, y, groups))


def as_an_expert_would(X, train, logs, clips):
    if logs:
        X = np.log(X.clip(0) + X[train][X[train] > 0].min())
    X = np.where(np.isnan(X), np.nan_to_num(np.nanmedian(X[train], axis=0)), X)
    return X.clip(*np.quantile(X[train], [0.01, 0.99], axis=0)) if clips else X


def run_glmnet(rscript, X, y, groups, train, test):
    """The size, CPU seconds and predictions of the lasso, and then of the elastic net."""
    is_classes, folds = y.dtype.kind != "f", np.zeros(len(train), int)
    name = "Stratified" * is_classes + "Group" * (groups is not None) + "KFold"
    splitter = getattr(model_selection, name)(5, shuffle=True, random_state=0)
    own = None if groups is None else groups[train]
    for number, (_, rows) in enumerate(splitter.split(train, y[train], own), 1):
        folds[rows] = number
    family = "gaussian" if not is_classes else "binomial" if y.max() == 1 else "multinomial"
    with tempfile.TemporaryDirectory() as folder:
        X[np.concatenate([train, test])].tofile(Path(folder, "x"))
        pd.DataFrame({"y": y[train], "fold": folds}).to_csv(Path(folder, "rows.csv"))
        (script := Path(folder, "fit.R")).write_text(GLMNET)
        command = [rscript, script, folder, family, str(X.shape[1])]
        lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    for line in lines.splitlines():
        size, seconds, *numbers = map(float, line.split())
        found = np.reshape(numbers, (-1, len(test))).T
        yield size, seconds, np.hstack([1 - found, found]) if family == "binomial" else found


def run_featsift(X, y, groups, train, test, seed):
    panel = (PanelRegressor if y.dtype.kind == "f" else PanelClassifier)(random_state=seed)
    known, start = (
        (X[train], y[train], None if groups is None else groups[train]),
        time.process_time(),
    )
    panel.fit(*known)
    seconds = time.process_time() - start
    return (
        panel.get_support().sum(),
        seconds,
        getattr(panel, "predict_proba", panel.predict)(X[test]),
    )


def judge(found, y, train, test):
    if y.dtype.kind == "f":
        return {"kind": "regression", "error": np.square(found.ravel() - y[test]).mean() / y.var()}
    is_in = y[test, None] == np.unique(y[train])
    pairs = zip(is_in.T, found.T, strict=True)
    areas = [roc_auc_score(*pair) for pair in pairs if np.ptp(pair[0].astype(int))]
    brier = np.square(found - is_in).sum(axis=1).mean() / 2
    return {"kind": "classes", "error": 1 - np.mean(areas), "brier": brier}


def main():
    parser = make_parser(__doc__)
    for name, words in (("sets", "to run"), ("logs", "to log"), ("clip", "to clip")):
        parser.add_argument(f"--{name}", nargs="+", default=[], help=f"The sets {words}.")
    parser.add_argument("--splits", type=int, default=N_SPLITS)
    parser.add_argument("--rscript", default="Rscript")
    options, rows = parser.parse_args(), []
    warnings.simplefilter("ignore")
    for name in options.sets:
        X, y, groups = read(options.data / f"{name}.npz")
        for seed, (train, test) in enumerate(splits(y, groups)[: options.splits]):
            if not rows:  # Loads the compiled kernels.
                run_featsift(X, y, groups, train, test, seed)
            prepared = as_an_expert_would(X, train, name in options.logs, name in options.clip)
            runs = [
                *run_glmnet(options.rscript, prepared, y, groups, train, test),
                run_featsift(X, y, groups, train, test, seed),
            ]
            for method, run in zip(("lasso", "elastic net", "featsift"), runs, strict=True):
                costs = {"set": name, "method": method, "size": run[0], "seconds": run[1]}
                rows.append(costs | judge(run[2], y, train, test))
    for kind, part in pd.DataFrame(rows).groupby("kind"):
        means = part.groupby(["set", "method"]).mean(numeric_only=True).unstack()
        print(f"\n{kind}\n{means.dropna(axis=1).round(3).to_string()}")
        error, seconds = means["error"].mean(), means["seconds"].sum()
        sizes = np.log(means["size"].clip(1)).mean()
        ratios = {
            "error": (error["featsift"] / error.drop("featsift").min(), 0.97),
            "size": (np.exp(sizes["featsift"] - sizes["elastic net"]), 0.4),
            "CPU time": (seconds["featsift"] / seconds["elastic net"], 0.5),
        }
        for what, (ratio, most) in ratios.items():
            show_target(f"{what} over glmnet's", f"{ratio:.2f}", f"at most {most}", ratio <= most)


if __name__ == "__main__":
    main()
