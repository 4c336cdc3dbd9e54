"""The figures of a selection's report. Each takes the axes to draw on."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import roc_curve

from featsift.assess.models import Predictions
from featsift.data.dataset import Dataset
from featsift.data.prepare import Standardiser
from featsift.report.drawing import BLUE, GREY, ORANGE, short, size_axis
from featsift.runtime.arrays import Array, Floats, Indices, best_first

# Beyond these, a figure only grows heavier.
MOST_ROWS_SHOWN = 30
_MOST_POINTS = 1_000
_MOST_SAMPLES = 400
_MOST_CURVES = 8


def _evenly(n_items: int, most: int) -> Indices:
    return np.unique(np.linspace(0, n_items - 1, most).round().astype(np.intp))


def error_by_size(ax: Axes, front: list[dict[str, Any]], chance: float | None, label: str) -> None:
    rows = pd.DataFrame(front).astype({"held_out_error": float, "optimistic_error": float})
    tested = rows.dropna(subset="held_out_error")
    if len(tested):
        low, high = np.array(tested["held_out_interval"].tolist()).T
        ax.fill_between(tested["size"], low, high, color=BLUE, alpha=0.12, linewidth=0)
        ax.plot(
            tested["size"], tested["held_out_error"], color=BLUE, label="Held out, 95% interval"
        )
    own = rows.dropna(subset="optimistic_error")
    ax.plot(
        own["size"], own["optimistic_error"], ".--", c=ORANGE, label="Search's own (optimistic)"
    )
    for row in rows.itertuples():
        error = row.held_out_error if len(tested) else row.optimistic_error
        colour = BLUE if len(tested) else ORANGE
        ax.plot(row.size, error, "o", color=colour, gid=f"size-{row.size}")
    if chance is not None and chance < 2 * rows["held_out_error"].max():
        ax.axhline(chance, color=GREY, linestyle=":", label="Chance")
    ax.axvline(rows["size"][rows["chosen"]].item(), color=GREY, linewidth=0.8, label="Chosen size")
    size_axis(ax, rows["size"])
    ax.set_ylabel(label)
    ax.set_ylim(bottom=min(own["optimistic_error"].min(), 0))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)


def heat_map(ax: Axes, panel: Dataset, effects: Floats, labels: list[str]) -> None:
    shown = best_first(np.abs(effects))[:MOST_ROWS_SHOWN]
    rows = np.argsort(panel.target, kind="stable")[_evenly(panel.n_rows, _MOST_SAMPLES)]
    scaler = Standardiser.fit(panel, shown)
    values, target = scaler.transform(panel.take_rows(rows)).T, panel.target[rows]
    names = [
        labels[column] + ("" if level < 0 else f" = {panel.levels[column][level]}")
        for column, level in zip(shown[scaler.owners], scaler.levels, strict=True)
    ][:MOST_ROWS_SHOWN]
    values = values[:MOST_ROWS_SHOWN]
    # Features that are high in the same samples come together.
    order = np.argsort(
        np.maximum(values, 0) @ np.arange(len(rows)) / (np.maximum(values, 0).sum(axis=1) + 1e-9)
    )
    image = ax.imshow(
        values[order], aspect="auto", cmap="RdBu_r", vmin=-2.5, vmax=2.5, interpolation="none"
    )
    ax.set_yticks(range(len(order)), [short(names[row]) for row in order], fontsize=9)
    if panel.classes is None:
        ticks = _evenly(len(rows), 5)
        ax.set_xticks(ticks, [f"{outcome:.3g}" for outcome in target[ticks]])
        ax.set_xlabel("Samples, by outcome")
    else:
        codes, starts, counts = np.unique(target, return_index=True, return_counts=True)
        classes = [short(name) for name in panel.classes[codes]]
        turned: Any = {"rotation": 45, "ha": "right"} if len("".join(classes)) > 25 else {}
        ax.set_xticks(starts + counts / 2 - 0.5, classes, fontsize=9, **turned)
        ax.vlines(starts[1:] - 0.5, -0.5, len(order) - 0.5, color="black", linewidth=1)
        ax.set_xlabel("Samples, by class")
    ax.figure.colorbar(image, ax=ax, label="z-score", fraction=0.04, pad=0.02, ticks=[-2, 0, 2])


def roc(ax: Axes, held_out: Predictions, truth: Dataset, positive: int | None) -> None:
    assert truth.classes is not None
    codes = best_first(truth.class_counts)[:_MOST_CURVES] if positive is None else [positive]
    target = np.tile(truth.target, len(held_out.scores))
    for code in codes:
        false, true, _ = roc_curve(target == code, held_out.scores[:, :, code].ravel())
        points = _evenly(len(false), _MOST_POINTS // 2)
        # A leading space keeps a class that starts with an underscore in the legend.
        ax.plot(false[points], true[points], label=f" {short(truth.classes[code])}")
    ax.plot([0, 1], [0, 1], ":", color=GREY)
    ax.set(xlabel="1 - specificity", ylabel="Sensitivity", aspect="equal")
    ax.legend(loc="lower right")


def predicted_against_observed(ax: Axes, held_out: Predictions, truth: Dataset) -> None:
    rows = _evenly(truth.n_rows, _MOST_POINTS)
    ax.plot(truth.target[rows], held_out.values[0, rows], "o", markersize=4, alpha=0.6)
    ax.axline((truth.target.mean(),) * 2, slope=1, color=GREY, linestyle=":")
    ax.xaxis.set_major_locator(MaxNLocator(5))
    ax.set(xlabel="Observed", ylabel="Predicted while held out")


def score_and_frequency(ax: Axes, selector: Any) -> None:
    in_space = np.isin(np.arange(len(selector.scores_)), selector.shrunk_space_)
    layers = (
        ("Passed the filter", ~np.isnan(selector.frequencies_) & ~in_space, GREY, 3),
        ("Shrunk space", in_space & ~selector.support_, BLUE, 4),
        ("Chosen", in_space & selector.support_, ORANGE, 7),
    )
    for name, members, colour, size in layers:
        shown = np.flatnonzero(members)[:_MOST_POINTS]
        x, y = selector.scores_[shown], selector.frequencies_[shown]
        ax.plot(x, y, "o", color=colour, markersize=size, markeredgewidth=0, label=name)
    score = "MIC" if selector.score_func is None else "Filter score"
    ax.set(xlabel=score, ylabel="Frequency in the light runs")
    ax.legend(loc="upper left")


def convergence(ax: Axes, history: pd.DataFrame) -> None:
    ax.plot(history["evaluations"], history["hypervolume"])
    ax.set(xlabel="Subsets evaluated", ylabel="Hypervolume of the front")
    ax.xaxis.set_major_locator(MaxNLocator(5))
    ax.ticklabel_format(useOffset=False, style="plain")


def ranked_features(ax: Axes, labels: list[str], spans: Array, chosen: Array, measure: str) -> None:
    """One bar per feature, from `spans[:, 0]` to `spans[:, 1]`."""
    colours = np.where(chosen, ORANGE, BLUE)
    ax.barh(range(len(labels)), spans[:, 1] - spans[:, 0], 0.6, spans[:, 0], color=colours)
    ax.set_yticks(range(len(labels)), map(short, labels), fontsize=9)
    ax.set(xlabel=measure, ylim=(len(labels) - 0.5, -0.5))
