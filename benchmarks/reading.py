"""Time `read_table` beside `pandas.read_csv`, on one table written either way round.

python benchmarks/reading.py [--samples 200] [--features 50000] [--repeats 3]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from featsift.io import read_table

# Name: number format, share of missing cells
CASES = {"4 decimals": ("%.4f", 0), "15 digits, 1% NA": ("%.15g", 0.01), "counts": ("%d", 0)}


def write(path: Path, header: list[str], labels: list[str], values: np.ndarray, form: str) -> None:
    template = ",".join([form] * values.shape[1])
    with path.open("w") as file:
        print(",".join(header), file=file)
        for label, row in zip(labels, values, strict=True):
            print(label, (template % tuple(row.tolist())).replace("nan", "NA"), sep=",", file=file)


def seconds(read: Callable[[], object]) -> tuple[float, float]:
    """Return wall-clock and CPU time."""
    wall, cpu = time.perf_counter(), time.process_time()
    read()
    return time.perf_counter() - wall, time.process_time() - cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--features", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    genes = [f"gene{j}" for j in range(args.features)]
    ids = [f"S{i}" for i in range(args.samples)]
    labelled = [f"{name},{'ab'[i % 2]}" for i, name in enumerate(ids)]
    print("| Values | Genes in | featsift, s (CPU) | pandas, s (CPU) | Ratio |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path, sheet = Path(folder, "data.csv"), Path(folder, "samples.csv")
        sheet.write_text("\n".join(["id,class", *labelled]))
        for case, (form, missing) in CASES.items():
            values = rng.lognormal(4, 1.5, (args.samples, args.features))
            values[rng.random(values.shape) < missing] = np.nan
            for way in "columns", "rows":
                if way == "columns":
                    write(path, ["id", "class", *genes], labelled, values, form)
                else:
                    write(path, ["gene", *ids], genes, values.T, form)
                samples = sheet if way == "rows" else None
                readers = [
                    partial(read_table, path, target="class", samples=samples),
                    partial(pd.read_csv, path),
                ]
                runs = [[seconds(read) for read in readers] for _ in range(args.repeats)]
                ours, theirs = np.min(runs, axis=0)
                times = " | ".join(f"{wall:.2f} ({cpu:.2f})" for wall, cpu in (ours, theirs))
                print(f"| {case} | {way} | {times} | {ours[0] / theirs[0]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
