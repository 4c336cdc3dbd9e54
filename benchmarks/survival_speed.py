"""Processor time of a survival fit beside R's cv.glmnet, and of the whole command."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import make_parser, show_target

from featsift import PanelSurvival

# An elastic net with five folds and a short path, which is quicker than glmnet's defaults.
PEER = """suppressMessages({library(glmnet); library(survival)})
y <- read.csv("y.csv")
x <- matrix(readBin("x", "double", file.size("x") / 8), nrow(y), byrow = TRUE)
fit <- function() suppressWarnings(cv.glmnet(x, Surv(y$time + 1e-6, y$event), family = "cox",
  alpha = 0.5, nfolds = 5, nlambda = 50, lambda.min.ratio = 0.05))
set.seed(0); cat(median(replicate(3, sum(system.time(fit())[1:2]))))"""


def fit_seconds(X, y):
    start = time.process_time()
    PanelSurvival(n_jobs=1).fit(X, y)
    return time.process_time() - start


def main():
    parser = make_parser(__doc__)
    parser.add_argument("--rscript", default="Rscript", help="an R that has glmnet")
    args = parser.parse_args()
    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        for path in sorted(args.data.glob("surv_*.npz")):
            arrays = np.load(path)
            X = arrays["X"].astype(np.float64)
            y = pd.DataFrame({"event": arrays["event"].astype(int), "time": arrays["time"]})
            np.where(np.isnan(X), np.nanmedian(X, axis=0), X).tofile(Path(scratch, "x"))
            y.to_csv(Path(scratch, "y.csv"), index=False)
            Path(scratch, "peer.R").write_text(PEER)
            peer = float(subprocess.check_output([args.rscript, "peer.R"], cwd=scratch))
            ours = np.median([fit_seconds(X, y) for _ in range(3)])
            rows[path.stem] = {"featsift": ours, "cv.glmnet": peer, "ratio": ours / peer}
            if path.stem == "surv_dlbcl":
                table = pd.concat([y, pd.DataFrame(arrays["X"]).add_prefix("g")], axis=1)
                table.to_csv(Path(scratch, "data.csv"), index=False)
        print((table := pd.DataFrame(rows).T).round(3).to_string())
        worst = table["ratio"].max()
        show_target("a fit over cv.glmnet's, at worst", f"{worst:.2f}", "at most 0.5", worst <= 0.5)
        command = ["-m", "featsift", "select", "data.csv", "--target", "event", "--time", "time"]
        run = partial(subprocess.run, cwd=scratch, check=True, capture_output=True)
        run([sys.executable, *command])  # The first run compiles.
        start, before = time.perf_counter(), sum(os.times()[2:4])
        run([sys.executable, *command])
        seconds, used = time.perf_counter() - start, sum(os.times()[2:4]) - before
        figure = f"{seconds:.1f} s, with {used:.1f} s of processor time"
        show_target("select on surv_dlbcl", figure, "under 10 s", seconds < 10)


if __name__ == "__main__":
    main()
