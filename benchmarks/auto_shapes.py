"""AutoSelector's time and peak memory on large tables, each with five planted features."""

import argparse
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import sparse

from featsift import AutoSelector

SHAPES = "30x20 100x2000 200x50000 200x500000 2000x5000 50000x100 sparse5000x50000"
N_PLANTED = 5


def make_table(shape, n_classes):
    rng = np.random.default_rng(0)
    size = tuple(map(int, shape.removeprefix("sparse").split("x")))
    if shape.startswith("sparse"):
        X = sparse.random_array(size, density=0.01, format="csc", dtype=np.float32, rng=rng)
        planted = X[:, :N_PLANTED].toarray() + (rng.random((size[0], N_PLANTED)) < 0.2)
        X = sparse.hstack([planted, X[:, N_PLANTED:]], format="csc", dtype=np.float32)
    else:
        X = rng.standard_normal(size, dtype=np.float32)
        planted = X[:, :N_PLANTED]
    signal = planted.sum(axis=1)
    y = signal + 0.2 * signal.std() * rng.standard_normal(size[0])
    return X, y.argsort().argsort() * n_classes // len(y) if n_classes else y


def measure(shape, n_classes, n_jobs):
    warnings.simplefilter("ignore")
    AutoSelector().fit(*make_table("30x20", 2))
    X, y = make_table(shape, n_classes)
    selector = AutoSelector(task="classification" if n_classes else "regression", random_state=0)
    start, cpu_start = time.perf_counter(), time.process_time()
    chosen = selector.set_params(n_jobs=n_jobs).fit(X, y).get_support(indices=True)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return (
        f"{shape:>17} {n_classes:7} {seconds:8.1f} {cpu_seconds:6.1f} {megabytes:8.0f} "
        f"{len(chosen):5} {(chosen < N_PLANTED).sum():8}  {selector.route_}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", default=SHAPES.split())
    parser.add_argument("--classes", nargs="+", type=int, default=[2], help="0 is a regression")
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    print(f"{'shape':>17} classes  seconds    CPU  peak MB  size  planted  route")
    # A new process for each table keeps the peaks apart.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for shape in args.shapes:
            for n_classes in args.classes:
                print(pool.submit(measure, shape, n_classes, args.jobs).result(), flush=True)


if __name__ == "__main__":
    main()
