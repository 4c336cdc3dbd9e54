"""What the three reproductions of the papers share."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from common import make_parser

from featsift.assess.comparison import KEYS


def parse_arguments(description, name):
    parser = make_parser(description)
    parser.add_argument("--quick", action="store_true", help="two small data sets, few splits")
    parser.add_argument("--jobs", type=int)
    default = Path(__file__).with_name("results") / name
    parser.add_argument("--out", type=Path, default=default, help="a rerun goes on from here")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    args.shared = {"random_state": 0, "n_jobs": args.jobs, "checkpoint": args.out / "trials"}
    return args


def show(title, table, digits=3):
    print(f"\n## {title}\n\n{table.round(digits).to_string(na_rep='-')}", flush=True)


def joined(*comparisons):
    """Comparisons of other methods or other data sets, on the same splits, as one."""
    datasets = pd.concat([found.datasets for found in comparisons])
    return replace(
        comparisons[0],
        runs=pd.concat([found.runs for found in comparisons], ignore_index=True),
        subsets={key: value for found in comparisons for key, value in found.subsets.items()},
        datasets=datasets[~datasets.index.duplicated()],
    )


def sizes_chosen_by(found, method):
    return found.runs[found.runs["method"] == method].set_index(["dataset", "split"])["size"]


def at_sizes(found, sizes, label=""):
    """The rankings cut at one size, or at a size for each data set and split."""
    curves = found.curves.drop_duplicates([*KEYS, "at_most"])
    if not np.isscalar(sizes):
        sizes = sizes.reindex(pd.MultiIndex.from_frame(curves[["dataset", "split"]])).to_numpy()
    runs = curves[curves["at_most"] == sizes].merge(found.runs[[*KEYS, "seconds"]])
    runs["method"] += label
    keys = runs[KEYS].itertuples(index=False, name=None)
    subsets = dict(zip(keys, map(np.array, runs.pop("columns")), strict=True))
    return replace(found, runs=runs, subsets=subsets)
