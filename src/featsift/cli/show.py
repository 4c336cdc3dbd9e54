"""What the commands print."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table as Grid

from featsift.assess.comparison import Comparison
from featsift.assess.verdict import describe_error
from featsift.data.dataset import Dataset
from featsift.data.features import listed
from featsift.data.readers import Table
from featsift.report import wording
from featsift.report.html import figure, significant
from featsift.report.predict import CohortScore
from featsift.report.record import Record, label

_MOST_ROWS = 30


def say(what: Any = "", style: str | None = None) -> None:
    # Without markup, a user's "[bold]" stays text.
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(what, style=style, soft_wrap=isinstance(what, str))


def grid(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(str(name), overflow="fold")
    rows = list(rows)
    for row in rows[:_MOST_ROWS]:
        table.add_row(
            *(
                figure(cell) if cell is None or isinstance(cell, float) else str(cell)
                for cell in row
            )
        )
    say(f"\n{title}", "bold")
    say(table)
    if len(rows) > _MOST_ROWS:
        say(f"... and {len(rows) - _MOST_ROWS:,} more")


def frame(title: str, table: pd.DataFrame) -> None:
    grid(title, [table.index.name or "", *table.columns], table.itertuples(name=None))


def understanding(table: Table, data: Dataset, source: str) -> None:
    """What was read, before any search starts."""
    text = f", {len(data.levels):,} of them text" if data.levels else ""
    say(f"{source}: {data.n_rows:,} samples, {data.n_features:,} features{text}", "bold")
    if data.classes is None:
        outcome = f"from {data.target.min():.4g} to {data.target.max():.4g}"
    else:
        pairs = zip(data.classes[:_MOST_ROWS], data.class_counts, strict=False)
        outcome = ", ".join(f"{name} ({count})" for name, count in pairs)
    say(f"  Target {getattr(table.y, 'name', '')}, a {data.task}: {outcome}")
    if table.groups is not None:
        say(f"  Groups: {data.subjects.max() + 1:,} values of {table.groups.name}")
    if ids := [*table.id_columns, *data.names[data.ids]]:
        say(f"  Ids, never features: {listed(ids)}")
    if n_constant := data.n_features - len(data.usable) - len(data.ids):
        say(f"  Left out: {n_constant:,} constant or empty feature(s)")
    if table.keep:
        say(f"  Always kept: {listed(table.keep, _MOST_ROWS)}")
    for note in table.notes:
        say(f"  {note}")


def _measures(measures: dict[str, float], positive: Any) -> None:
    main = [key for key in measures if key not in {"precision", "recall", "f1"}]
    suffix = f" (positive class: {positive})" if "sensitivity" in measures else ""
    say(
        ", ".join(f"{wording.MEASURE_NAMES[key]} {significant(measures[key])}" for key in main)
        + suffix
    )


def result(record: Record, folder: Path) -> None:
    evaluation = record["evaluation"]
    say(f"\n{wording.headline(record)}", "bold")
    if evaluation:
        _measures(evaluation["measures"], record["data"]["positive"])
        others = (f"{name} {row['error']:.3f}" for name, row in evaluation["baselines"].items())
        error = wording.error_name(record["data"]["task"])
        say(f"Held-out {error}: this selection {evaluation['error']:.3f}, {', '.join(others)}")
    route = record["method"]["route"]
    grid(
        f"{len(record['panel'])} feature(s), by {record['method']['name']}"
        + (f": {route}" if route else ""),
        ["Feature", "Direction", *(["Chosen in folds"] if evaluation else [])],
        (
            [label(record, row["feature"]), row["direction"]]
            + (["always kept" if row["kept"] else f"{row['frequency']:.0%}"] if evaluation else [])
            for row in sorted(record["panel"], key=lambda row: -row.get("frequency", 0))
        ),
    )
    grid(
        "What each further feature buys (* is chosen)",
        ["Size", *(["Held-out error"] if evaluation else []), "Search's own (optimistic)"],
        (
            [f"{row['size']}{' *' * row['chosen']}"]
            + ([row["held_out_error"]] if evaluation else [])
            + [row["optimistic_error"]]
            for row in record["front"]
            if not evaluation or row["chosen"] or row["held_out_error"] is not None
        ),
    )
    say(f"\nSaved in {folder}. Open {folder / 'report.html'}")


def cohort(table: Table, predictions: pd.DataFrame, score: CohortScore | None, out: Path) -> None:
    for note in table.notes:
        say(note)
    frame(f"{len(predictions):,} sample(s) predicted", predictions.set_index("sample"))
    if score:
        is_classification = score.confusion is not None
        found = f": {describe_error(score.estimate, is_classification)}" if score.estimate else ""
        if score.is_of_training_samples:
            found = ". They all trained this model, so these figures flatter it and test nothing."
        say(f"\nOn the {score.n_samples:,} with a known outcome{found}", "bold")
        _measures(score.measures, score.positive)
        if score.confusion is not None:
            frame("Confusion matrix, predicted in columns", score.confusion.astype(int))
    say(f"\nSaved in {out}")


def comparison(found: Comparison, folder: Path) -> None:
    say(f"\n{found.significance().conclusion}", "bold")
    frame("Means over the data sets", found.summary())
    if len(found.datasets) > 1:
        frame("Held-out error", found.table("error").T)
    say(f"\nSaved in {folder}. Open {folder / 'comparison.html'}")
