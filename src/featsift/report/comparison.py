"""A comparison's files: tidy tables and one page."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from featsift.assess.comparison import Comparison
from featsift.report.drawing import COLOURS, GREY, draw, short, size_axis
from featsift.report.html import render
from featsift.report.tables import as_csv
from featsift.result.collect import library_versions

FILES = ("runs.csv", "summary.csv", "tests.csv", "failures.csv", "comparison.html")

_MOST_FRONTS = 6
_TABLES = {
    "error": ("Held-out error", "mean", ".3f"),
    "size": ("Features chosen (median)", "median", "g"),
    "stability": ("Stability", "mean", ".2f"),
    "seconds": ("Seconds per fit (median)", "median", ".3g"),
}
_FRONT_TABLES = {"hypervolume": "Hypervolume", "igd": "IGD", "mce": "MCE"}


def comparison_files(found: Comparison, command: str, seed: int) -> dict[str, str]:
    tests = found.significance()
    summary = found.summary()
    tables = [as_csv(t) for t in (found.runs, summary.reset_index(), tests.pairs, found.failures)]
    errors = found.table("error")
    height = 0.8 + 0.3 * len(errors)
    with_fronts = found.fronts["dataset"].unique() if len(found.fronts) else []
    page = render(
        "comparison.html",
        found=found,
        summary=summary,
        tests=tests,
        tables=[(title, found.table(m, how), form) for m, (title, how, form) in _TABLES.items()],
        front_tables=[
            (f"{title}, {rows} rows", found.table(prefix + measure).dropna(axis=1, how="all"))
            for measure, title in _FRONT_TABLES.items()
            for prefix, rows in (("", "held-out"), ("train_", "training"))
            if measure in found.runs
        ],
        trade_off=draw("Error against size", _trade_off, summary.loc[errors.columns]),
        by_dataset=draw("Error by data set", _by_dataset, errors, size=(4.2, height)),
        fronts=[
            (name, draw(f"Fronts on {name}", _fronts, found.fronts, name, errors.columns))
            for name in with_fronts[:_MOST_FRONTS]
        ],
        versions=library_versions(),
        command=command,
        seed=seed,
    )
    return dict(zip(FILES, [*tables, page], strict=True))


def _style(place: int, method: str) -> dict[str, Any]:
    marker = "os^Dv"[(place + place // len(COLOURS)) % 5]
    # A leading space keeps a name that starts with an underscore in the legend.
    label = f" {short(method)}"
    # Hollow markers keep methods that tie in sight.
    return {"color": COLOURS[place % len(COLOURS)], "marker": marker, "mfc": "none", "label": label}


def _legend(ax: Axes) -> None:
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _trade_off(ax: Axes, summary: pd.DataFrame) -> None:
    for place, (method, row) in enumerate(summary.iterrows()):
        ax.plot(row["size"], row["error"], linestyle="", markersize=8, **_style(place, method))
    size_axis(ax, summary["size"])
    ax.set_ylabel("Held-out error")
    _legend(ax)


def _by_dataset(ax: Axes, errors: pd.DataFrame) -> None:
    for place, method in enumerate(errors):
        ax.plot(errors[method], range(len(errors)), linestyle="", **_style(place, method))
    ax.set_yticks(range(len(errors)), map(short, errors.index))
    ax.set(xlabel="Held-out error", ylim=(len(errors) - 0.5, -0.5))
    ax.grid(axis="y", color=GREY, alpha=0.3)
    _legend(ax)


def _fronts(ax: Axes, fronts: pd.DataFrame, dataset: str, methods: pd.Index) -> None:
    """Each method's subsets on the first split, with their training and held-out errors."""
    own = fronts[fronts["dataset"] == dataset]
    own = own[own["split"] == own["split"].min()]
    for method, rows in own.groupby("method", sort=False):
        means = rows.groupby("size")[["train", "test"]].mean()
        style: dict[str, Any] = _style(methods.get_loc(method), method) | {"markersize": 3}
        ax.plot(means.index, means["test"], **style)
        ax.plot(means.index, means["train"], ":", color=style["color"])
    size_axis(ax, own["size"])
    ax.set_ylabel("Neighbours' error")
    _legend(ax)
