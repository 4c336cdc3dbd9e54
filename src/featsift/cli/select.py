"""`featsift select`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from featsift.cli.options import (
    FILE,
    INTERRUPTED,
    METHODS_HELP,
    column_options,
    panel_options,
    parse_settings,
    run_options,
    take,
    together,
)
from featsift.cli.reading import check_table, read, reading_options, take_reading
from featsift.methods import DEFAULT_METHOD, make_selector

if TYPE_CHECKING:
    from featsift.data.readers import Table
    from featsift.report.record import Record

selection_options = together(
    click.option(
        "--method", default=DEFAULT_METHOD, metavar="NAME", help=f"By default {DEFAULT_METHOD}."
    ),
    click.option(
        "--set",
        "settings",
        metavar="NAME=VALUE",
        multiple=True,
        callback=parse_settings,
        help="An option of the method, under its Python name. Repeatable.",
    ),
    panel_options,
    click.option("--positive", metavar="CLASS", help="The class that sensitivity refers to."),
    click.option("--no-evaluate", is_flag=True, help="Skip the test on held-out samples."),
    run_options,
)


@click.command(epilog=METHODS_HELP)
@click.argument("data", type=FILE)
@column_options
@selection_options
@reading_options
def select(data: Path, **options: Any) -> None:
    """Choose a panel of features from DATA, and test it on held-out samples."""
    reading = take_reading(options)
    make_selector(options["method"], **options["settings"])  # Fail before a long read.
    select_from(read(data, reading, options["jobs"]), data.name, **options)


def select_from(table: "Table", source: str, *, task: Any = "auto", **options: Any) -> "Record":
    """Run a selection with the values of `selection_options`, and show and save it."""
    from featsift.assess.study import Study
    from featsift.cli import show
    from featsift.report.record import Provenance
    from featsift.report.run import RunOptions, run_selection

    context = click.get_current_context()
    method, seed = options["method"], options["seed"]
    data = check_table(table, task)
    show.understanding(table, data, source)
    shared = {
        "n_features_to_select": options["size"],
        "max_features": options["max_size"],
        "keep": table.keep or None,
        "random_state": seed,
    }
    selector = make_selector(method, **shared | options["settings"])
    outcome = run_selection(
        table,
        Study(data, selector, options["model"], options["positive"], seed),
        Provenance(context.meta["command"], source, method, seed),
        take(options, RunOptions),
        context.meta["notices"],
        evaluate=not options["no_evaluate"],
    )
    show.result(outcome.record, outcome.folder)
    if outcome.was_interrupted:
        context.exit(INTERRUPTED)
    return outcome.record
