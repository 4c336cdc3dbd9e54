"""What the commands print."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table as Grid

from featsift.api.result import Result
from featsift.data.dataset import Dataset
from featsift.errors import listed
from featsift.io import Table
from featsift.report import lists, scores, wording
from featsift.report.text import figure, printable
from featsift.result.cohort import Cohort

if TYPE_CHECKING:
    from featsift.assess.comparison import Comparison

_MOST_ROWS, _ROWS_AFTER_A_SCORE = 30, 5
_COLOURS = {"signal": "green", "doubtful": "yellow", "none": "red"}


def say(what: Any = "", style: str | None = None) -> None:
    # Without markup, a user's "[bold]" stays text.
    console = Console(markup=False, emoji=False, highlight=False)
    what = printable(what) if isinstance(what, str) else what
    console.print(what, style=style, soft_wrap=isinstance(what, str))


def grid(
    title: str, header: Sequence[str], rows: Iterable[Sequence[Any]], most: int = _MOST_ROWS
) -> None:
    table = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(printable(str(name)), overflow="fold")
    rows = list(rows)
    for row in rows[:most]:
        table.add_row(
            *(
                figure(cell) if cell is None or isinstance(cell, float) else printable(str(cell))
                for cell in row
            )
        )
    say(f"\n{title}", "bold")
    say(table)
    if len(rows) > most:
        say(f"... and {len(rows) - most:,} more")


def frame(title: str, table: pd.DataFrame, most: int = _MOST_ROWS) -> None:
    grid(title, [table.index.name or "", *table.columns], table.itertuples(name=None), most)


def understanding(table: Table, data: Dataset, source: str) -> None:
    """What was read, before any search starts."""
    text = f", {len(data.levels):,} of them text" if data.levels else ""
    say(f"{source}: {data.n_rows:,} samples, {data.n_features:,} features{text}", "bold")
    outcome = data.outcome
    say(f"  Target {table.target}, a {outcome.noun}: {outcome.summary()}")
    if table.groups is not None:
        say(f"  Groups: {outcome.n_subjects:,} values of {table.groups.name}")
    if ids := [*table.id_columns, *data.names[data.ids]]:
        say(f"  Ids, never features: {listed(ids)}")
    if n_constant := data.n_features - len(data.usable) - len(data.ids):
        say(f"  Left out: {n_constant:,} constant or empty feature(s)")
    if table.keep:
        say(f"  Always kept: {listed(table.keep, _MOST_ROWS)}")
    for note in table.notes:
        say(f"  {note}")


def _measures(titles: list[str], rows: list[tuple[str, list[scores.Shown]]]) -> None:
    grid("Measures, with 95% intervals", ["", *titles], ([name, *cells] for name, cells in rows))


def _panel(found: Result) -> None:
    method, chosen = found.method, wording.strongest_first(found)
    titles, effects = wording.effect_columns(found, chosen)
    columns = {
        "Feature": [found.label(row.feature) for row in chosen],
        "Direction": [row.direction for row in chosen],
        titles[0]: [own[0] for own in effects],
    }
    if found.evaluation:
        shares = ("always kept" if row.kept else f"{row.frequency:.0%}" for row in chosen)
        columns["Chosen in folds"] = list(shares)
    if found.lists:
        columns["Matters"] = lists.standings(found, chosen)
    title = f"{len(chosen)} feature(s), by {method.name}" + f": {method.route}" * bool(method.route)
    grid(title, list(columns), zip(*columns.values(), strict=True))


def result(found: Result) -> None:
    evaluation = found.evaluation
    colour = _COLOURS[evaluation.status] if evaluation else "default"
    say(f"\n{wording.headline(found)}", f"bold {colour}")
    for caution in evaluation.cautions if evaluation else ():
        say(f"Caution: {caution}")
    if sentence := scores.threshold_sentence(found):
        say(sentence)
    if evaluation:
        _measures(*scores.held_out_rows(found))
        others = (f"{name} {row.error:.3f}" for name, row in evaluation.baselines.items())
        error = found.outcome_kind.error_name
        say(f"\nHeld-out {error}: this selection {evaluation.error:.3f}, {', '.join(others)}")
    if evaluation and evaluation.batches:
        rows = ((one.batch, one.n_samples, one.error) for one in evaluation.batches)
        grid(f"Each {found.data.batch}", ["Batch", "Samples", "Held-out error"], rows)
    if found.tables:
        grid("What each table gives", *scores.table_rows(found))
    if found.panel:
        _panel(found)
    if found.lists:
        say(f"\n{lists.summary(found, found.lists)}")
        if sets := [one for one in found.lists.sets if set(one.features) - set(found.features)]:
            grid(
                "On that list, and not wholly in the panel",
                ["At least one of", "Probability"],
                (
                    [listed(map(found.label, one.features)), f"{one.probability:.2f}"]
                    for one in sets
                ),
                10,
            )
    say(f"\n{wording.preparation(found)}")
    grid(
        "What each further feature buys (* is chosen)",
        ["Size", *(["Held-out error"] if evaluation else []), "Search's own (optimistic)"],
        (
            [f"{row.size}{' *' * row.chosen}"]
            + ([row.held_out_error] if evaluation else [])
            + [row.optimistic_error]
            for row in found.front
            if not evaluation or row.chosen or row.held_out_error is not None
        ),
    )
    say(f"\nSaved in {found.folder}. Open {Path(found.folder or '', 'report.html')}")


def cohort(model: Result, found: Cohort, out: Path, page: Path | None) -> None:
    for note in found.notes:
        say(note)
    if score := found.score:
        say(f"\n{scores.cohort_verdict(model, score)}", "bold")
        expected = scores.expected_measures(model)
        _measures(["This cohort", "Expected"], scores.measure_rows(model, score.figures, expected))
        if (confusion := score.outcome.confusion(score.predictions.values)) is not None:
            frame("Confusion matrix, predicted in columns", confusion.astype(int))
    if rule := scores.threshold_rule(model):
        say(f"\n{rule}")
    rows = found.predictions.set_index("sample")
    # After a score, the rows must not push it off the screen.
    frame(f"{len(rows):,} sample(s) predicted", rows, _ROWS_AFTER_A_SCORE if score else _MOST_ROWS)
    say(f"\nSaved in {out}" + f". Open {page}" * bool(page))


def comparison(found: "Comparison", folder: Path) -> None:
    say(f"\n{found.significance().conclusion}", "bold")
    frame("Means over the data sets", found.summary())
    if len(found.datasets) > 1:
        frame("Held-out error", found.table("error").T)
    say(f"\nSaved in {folder}. Open {folder / 'comparison.html'}")
