"""Time and peak memory of every method, `evaluate`, `compare` and the readers, on many shapes.

Each case runs in a process of its own. The whole grid takes many hours, so narrow it with the
options. Needs a Unix system.
"""

import argparse
import gzip
import itertools
import multiprocessing
import resource
import shutil
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner
from scipy import io, sparse
from sklearn.datasets import dump_svmlight_file

from featsift import InputError, compare, evaluate, read_table
from featsift.cli import main as command
from featsift.methods import METHODS, make_selector

SHAPES = ["30x20", "100x2000", "200x50000", "200x500000", "2000x5000", "50000x100", "sparse"]
TARGETS = {"2": 2, "20": 20, "regression": 0}
FORMATS = ["csv", "csv.gz", "parquet", "mat", "svm", "h5ad", "arff", "xlsx"]
JOBS = [*METHODS, "evaluate", "compare", *(f"read-{name}" for name in FORMATS)]


def make_table(shape, target, has_gaps):
    rng = np.random.default_rng(0)
    if shape == "sparse":
        X = sparse.random_array((5_000, 50_000), density=0.005, dtype=np.float32, rng=rng).tocsc()
        signal = rng.standard_normal((5_000, 10), dtype=np.float32)
        X = sparse.hstack([sparse.csc_array(signal), X[:, 10:]], format="csr")
    else:
        X = rng.standard_normal(tuple(map(int, shape.split("x"))), dtype=np.float32)
        signal = X[:, :10]
    y = signal[:, :5].sum(axis=1) + signal[:, 5] * signal[:, 6] + rng.normal(0, 0.5, len(signal))
    if n_classes := min(TARGETS[target], len(y) // 5):
        y = np.argsort(np.argsort(y)) * n_classes // len(y)
    if has_gaps:
        cells = X.data if shape == "sparse" else X.ravel()
        cells[rng.integers(len(cells), size=len(cells) // 50)] = np.nan
    return X, y


def write_file(path, X, y):
    kind = path.name.removeprefix("data.")
    if kind == "svm":
        return dump_svmlight_file(X, y, str(path))
    if kind == "mat":
        return io.savemat(path, {"X": X, "Y": y[:, None]})
    if kind == "h5ad":
        import anndata

        return anndata.AnnData(X, obs={"y": y}).write_h5ad(path)
    if sparse.issparse(X):
        sys.exit()  # The other formats are dense, which `run_case` reports.
    names = [*(f"g{column}" for column in range(X.shape[1])), "y"]
    values = np.column_stack([X, y])
    if kind in {"parquet", "xlsx"}:
        frame = pd.DataFrame(values, columns=names)
        return frame.to_parquet(path) if kind == "parquet" else frame.to_excel(path, index=False)
    header = ",".join(names)
    if kind == "arff":
        header = "\n".join(["@relation r", *(f"@attribute {n} numeric" for n in names), "@data"])
    with gzip.open(path, "wt", compresslevel=1) if kind == "csv.gz" else path.open("w") as file:
        np.savetxt(file, values, fmt="%.5g", delimiter=",", header=header, comments="")


def run_command(*arguments):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    if result.exit_code:
        raise InputError(result.output.splitlines()[-1])


def prepare(job, table, path, through_command, jobs):
    """The work to time. Data that it does not need is not held."""
    if job.startswith("read-") and not through_command:
        return partial(read_table, path, target=None if path.suffix in {".mat", ".svm"} else "y")
    if through_command:
        verb, *options = {
            "evaluate": ["select"],
            "compare": ["compare", "--methods", "auto,anova"],
        }.get(job, ["select", "--no-evaluate", "--method", job if job in METHODS else "anova"])
        options += [] if path.suffix in {".mat", ".svm"} else ["--target", "y"]
        options += ["--out", path.with_name("out"), "--jobs", jobs]
        return partial(run_command, verb, path, *options)
    X, y = make_table(*table)
    if job == "evaluate":
        return partial(evaluate, make_selector("auto"), X, y, random_state=0, n_jobs=jobs)
    if job == "compare":
        return partial(compare, ["auto", "anova"], X, y, random_state=0, n_jobs=jobs)
    return partial(make_selector(job, random_state=0, n_jobs=jobs).fit, X, y)


def measure(pipe, *case):
    with warnings.catch_warnings(record=True) as notices:
        work = prepare(*case)
        start, outcome = time.perf_counter(), ""
        try:
            work()
        except InputError as error:
            outcome = f"refused: {error}"
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
    said = outcome or (f"notice: {notices[0].message}" if notices else "")
    pipe.send((time.perf_counter() - start, peak, said[:70]))


def in_own_process(work, limit):
    """What `work(pipe)` sends, or None if it takes too long or dies."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=work, args=(theirs,))
    process.start()
    theirs.close()
    try:
        return ours.recv() if ours.poll(limit) else None
    except EOFError:
        return None
    finally:
        process.kill()
        process.join()


def run_case(job, table, args):
    folder = Path(tempfile.mkdtemp())
    kind = job.removeprefix("read-") if job.startswith("read-") else "csv"
    path = folder / f"data.{'mat' if kind == 'csv' and table[0] == 'sparse' else kind}"
    try:
        if args.command or job.startswith("read-"):
            write = lambda pipe: pipe.send([write_file(path, *make_table(*table))])  # noqa: E731
            if in_own_process(write, None) is None:
                return np.nan, np.nan, "the format cannot hold this table"
        work = lambda pipe: measure(pipe, job, table, path, args.command, args.jobs)  # noqa: E731
        return in_own_process(work, args.limit) or (np.nan, np.nan, f"not done in {args.limit} s")
    finally:
        shutil.rmtree(folder)


def allowance(shape):
    """4 times the float32 matrix, or a sparse one's stored size, plus 500 MB."""
    stored = 1.3e6 * 8 if shape == "sparse" else 4 * np.prod(list(map(int, shape.split("x"))))
    return 4 * stored / 1e6 + 500


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", nargs="+", choices=JOBS, default=JOBS, metavar="JOB")
    parser.add_argument("--shapes", nargs="+", default=SHAPES)
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--gaps", nargs="+", choices=["no", "yes"], default=["no", "yes"])
    parser.add_argument("--command", action="store_true", help="go through the command")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--limit", type=int, default=300, help="seconds for one case")
    args = parser.parse_args()
    # Loading the kernels here keeps that out of every case's time.
    with warnings.catch_warnings(action="ignore"):
        for job in set(args.run) & set(METHODS):
            selector = make_selector(job, n_jobs=1)
            if "n_evaluations" in selector.get_params():
                selector.set_params(n_evaluations=1_000)
            selector.fit(*make_table("30x20", "2", False))
    print(f"{'job':18}{'shape':12}{'target':11}{'gaps':5}{'seconds':>8}{'MB':>7}{'allowed':>8}")
    for job, shape, target, gaps in itertools.product(
        args.run, args.shapes, args.targets, args.gaps
    ):
        seconds, peak, said = run_case(job, (shape, target, gaps == "yes"), args)
        allowed = allowance(shape)
        figures = f"{seconds:8.2f}{peak:7.0f}{allowed:8.0f}{' OVER' * bool(peak > allowed)}"
        print(f"{job:18}{shape:12}{target:11}{gaps:5}{figures}  {said}", flush=True)


if __name__ == "__main__":
    main()
