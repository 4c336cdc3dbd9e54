"""The figures of a selection's report. Each takes the axes to draw on."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from msgspec.structs import asdict
from sklearn.metrics import roc_curve

from featsift.data.dataset import Dataset
from featsift.data.outcomes import Outcome, Predictions
from featsift.data.standardise import Standardiser
from featsift.methods.diagnostics import Bars, Shrinking
from featsift.report.drawing import BLUE, GREY, ORANGE, short, size_axis
from featsift.result.schema import FrontRow
from featsift.runtime.arrays import Array, Indices, best_first
from featsift.scores import pearson

# Beyond these, a figure only grows heavier.
MOST_ROWS_SHOWN = 30
_MOST_POINTS = 1_000
_MOST_SAMPLES = 400
_MOST_CURVES = 8


def _evenly(n_items: int, most: int) -> Indices:
    return np.unique(np.linspace(0, n_items - 1, most).round().astype(np.intp))


def error_by_size(ax: Axes, front: list[FrontRow], chance: float | None, label: str) -> None:
    rows = pd.DataFrame(map(asdict, front)).astype(
        {"held_out_error": float, "optimistic_error": float}
    )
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
    ax.set_ylim(bottom=min([0, *own["optimistic_error"]]))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)


def heat_map(ax: Axes, panel: Dataset, labels: list[str]) -> None:
    outcome = panel.outcome
    shown = best_first(pearson(panel))[:MOST_ROWS_SHOWN]
    rows = np.argsort(outcome.values, kind="stable")[_evenly(panel.n_rows, _MOST_SAMPLES)]
    scaler = Standardiser.fit(panel, shown)
    values, target = scaler.transform(panel.take_rows(rows)).T, outcome.values[rows]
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
    if outcome.classes is None:
        ticks = _evenly(len(rows), 5)
        ax.set_xticks(ticks, [f"{outcome:.3g}" for outcome in target[ticks]])
        ax.set_xlabel("Samples, by outcome")
    else:
        codes, starts, counts = np.unique(target, return_index=True, return_counts=True)
        classes = [short(name) for name in outcome.classes[codes]]
        turned: Any = {"rotation": 45, "ha": "right"} if len("".join(classes)) > 25 else {}
        ax.set_xticks(starts + counts / 2 - 0.5, classes, fontsize=9, **turned)
        ax.vlines(starts[1:] - 0.5, -0.5, len(order) - 0.5, color="black", linewidth=1)
        ax.set_xlabel("Samples, by class")
    ax.figure.colorbar(image, ax=ax, label="z-score", fraction=0.04, pad=0.02, ticks=[-2, 0, 2])


def roc(ax: Axes, held_out: Predictions, truth: Outcome, positive: Any) -> None:
    named = truth.positive_class(positive)
    codes = best_first(truth.counts)[:_MOST_CURVES] if named is None else [named]
    target = np.tile(truth.values, len(held_out.scores))
    for code in codes:
        false, true, _ = roc_curve(target == code, held_out.scores[:, :, code].ravel())
        points = _evenly(len(false), _MOST_POINTS // 2)
        # A leading space keeps a class that starts with an underscore in the legend.
        ax.plot(false[points], true[points], label=f" {short(truth.classes[code])}")
    ax.plot([0, 1], [0, 1], ":", color=GREY)
    ax.set(xlabel="1 - specificity", ylabel="Sensitivity", aspect="equal")
    ax.legend(loc="lower right")


def predicted_against_observed(ax: Axes, held_out: Predictions, truth: Outcome) -> None:
    rows = _evenly(truth.n_rows, _MOST_POINTS)
    ax.plot(truth.values[rows], held_out.values[0, rows], "o", markersize=4, alpha=0.6)
    ax.axline((truth.values.mean(),) * 2, slope=1, color=GREY, linestyle=":")
    ax.xaxis.set_major_locator(MaxNLocator(5))
    ax.set(xlabel="Observed", ylabel="Predicted while held out")


def score_and_frequency(ax: Axes, shrinking: Shrinking) -> None:
    layers = (
        ("Passed the filter", shrinking.passed, GREY, 3),
        ("Shrunk space", shrinking.searched, BLUE, 4),
        ("Chosen", shrinking.chosen, ORANGE, 7),
    )
    for name, points, colour, size in layers:
        x, y = points.reshape(-1, 2).T
        ax.plot(x, y, "o", color=colour, markersize=size, markeredgewidth=0, label=name)
    ax.set(xlabel=shrinking.measure, ylabel="Frequency in the light runs")
    ax.legend(loc="upper left")


def convergence(ax: Axes, history: Array) -> None:
    ax.plot(*history.T)
    ax.set(xlabel="Subsets evaluated", ylabel="Hypervolume of the front")
    ax.xaxis.set_major_locator(MaxNLocator(5))
    ax.ticklabel_format(useOffset=False, style="plain")


def ranked_features(ax: Axes, labels: list[str], bars: Bars) -> None:
    colours, spans = np.where(bars.chosen, ORANGE, BLUE), bars.spans
    ax.barh(range(len(labels)), spans[:, 1] - spans[:, 0], 0.6, spans[:, 0], color=colours)
    ax.set_yticks(range(len(labels)), map(short, labels), fontsize=9)
    ax.set(xlabel=bars.measure, ylim=(len(labels) - 0.5, -0.5))
