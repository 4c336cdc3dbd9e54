"""The commands as a user meets them, start-up included, and the time to write the report."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from common import load, make_parser, seconds, show_target

from featsift import LMSSS, select
from featsift.report.files import report_files


def featsift(folder, *arguments, **environment):
    command = [sys.executable, "-m", "featsift", *arguments]
    subprocess.run(
        command, cwd=folder, env=os.environ | environment, check=True, capture_output=True
    )


def time_report(path):
    result = select(path, target="y", method=LMSSS(n_evaluations=4_000), model="linear")
    draw = partial(report_files, result)
    return seconds(draw, 1), len(draw()["report.html"].encode()) / 1e6


def main():
    args = make_parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        X, y = load(args.data, "lung_12600")
        pd.DataFrame(X).add_prefix("g").assign(y=y).to_csv(Path(folder, "lung.csv"), index=False)
        run = partial(featsift, folder)
        command = partial(run, "select", "lung.csv", "--target", "y")
        lmsss = partial(command, "--method", "lmsss", "--no-evaluate")
        run("demo")
        lmsss()
        cold = seconds(partial(lmsss, NUMBA_CACHE_DIR=str(Path(folder, "empty"))), 1)
        report, size = time_report(Path(folder, "lung.csv"))
        for name, figure, most, unit in (
            ("--help", seconds(partial(run, "--help"), 5), 0.3, "s"),
            ("compiling LMSSS's kernels", cold - seconds(lmsss, 1), 30, "s"),
            ("demo, second run", seconds(partial(run, "demo")), 10, "s"),
            ("select on lung_12600, evaluated", seconds(command), 20, "s"),
            ("drawing the report and its figures", report, 1.5, "s"),
            ("the report", size, 3, "MB"),
        ):
            show_target(name, f"{figure:.2f} {unit}", f"at most {most} {unit}", figure <= most)


if __name__ == "__main__":
    main()
