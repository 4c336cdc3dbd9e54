"""The tables and targets that scale.py prints from its log."""

import pandas as pd
from common import show_target
from scale_tables import SHAPES

_LONG_SECONDS = 20
_KIND = ["job", "target", "gaps", "through"]


def summarise(log, jobs):
    runs = pd.read_json(log, lines=True, dtype={"target": str})
    most = runs[runs["cores"] == runs["cores"].max()]
    for through, rows in most.groupby("through", sort=False):
        print(f"\nThe slowest case in seconds, and the highest peak in MB, through {through}:\n")
        _print_table(rows, jobs)
    print("\nCases:", runs["outcome"].value_counts().to_dict())
    _show("Peak memory over the allowance", runs["mb"] / runs["allowed"], runs, "at most", 1)
    done = runs[runs["outcome"] == "done"]
    by_shape = done.pivot_table("seconds", [*_KIND, "cores"], "shape").reindex(columns=SHAPES)
    growth = by_shape["200x500000"] / by_shape["200x50000"]
    _show("Ten times the features", growth, by_shape.index.to_frame(), "at most", 12)
    by_cores = done.pivot_table("seconds", [*_KIND, "shape"], "cores").reindex(columns=[1, 2])
    gain = (by_cores[1] / by_cores[2])[by_cores[1] > _LONG_SECONDS]
    _show("Two cores on long jobs", gain, by_cores.index.to_frame(), "at least", 1.7)
    auto = runs[(runs["job"] == "auto") & runs["shape"].isin(["200x500000", "50000x100"])]
    _show("AutoSelector's seconds on the largest", auto["seconds"], auto, "at most", 60)


def _print_table(runs, jobs):
    shapes = [
        shape for shape in dict.fromkeys([*SHAPES, *runs["shape"]]) if shape in {*runs["shape"]}
    ]
    print("| Job |", " | ".join(shape.replace("x", " x ") for shape in shapes), "|")
    print("|---" * (len(shapes) + 1) + "|")
    for job in jobs:
        if len(own := runs[runs["job"] == job]):
            print(f"| `{job}` |", " | ".join(_cell(own[own["shape"] == s]) for s in shapes), "|")


def _cell(runs):
    ran = runs[runs["outcome"] != "refused"]
    if ran.empty:
        return "refused" if len(runs) else ""
    slowest = ran.loc[ran["seconds"].idxmax()]
    seconds = format(round(slowest["seconds"], 2), ".0f" if slowest["seconds"] >= 10 else ".2g")
    mark = {"done": "", "stopped": "> ", "failed": "failed at "}[slowest["outcome"]]
    return f"{mark}{seconds} ({ran['mb'].max():,.0f})"


def _show(name, figures, cases, side, bound):
    """The target's range over the cases that it applies to, and each one that misses it."""
    if (figures := figures.dropna()).empty:
        return
    missed = figures[figures > bound if side == "at most" else figures < bound]
    found = f"{figures.min():.2f} to {figures.max():.2f}, median {figures.median():.2f}"
    show_target(name, f"{found}, in {len(figures)} cases", f"{side} {bound}", missed.empty)
    for index, figure in missed.items():
        print(f"  {figure:.2f}", *cases.loc[index].reindex(["shape", *_KIND]).dropna())
