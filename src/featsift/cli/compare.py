"""`featsift compare`."""

from pathlib import Path
from typing import Any

import click

from featsift.cli.options import (
    FILE,
    INTERRUPTED,
    METHODS_HELP,
    column_options,
    panel_options,
    run_options,
    split_names,
    take,
)
from featsift.cli.reading import check_table, read, reading_options, take_reading
from featsift.errors import InputError
from featsift.methods import make_selector


@click.command(epilog=METHODS_HELP)
@click.argument("data", type=FILE, nargs=-1, required=True)
@click.option(
    "--methods", metavar="A,B,C", multiple=True, required=True, callback=split_names,
    help="The methods to compare.",
)  # fmt: skip
@column_options
@panel_options
@click.option("--folds", type=click.IntRange(2), default=5, metavar="N", help="By default 5.")
@click.option("--repeats", type=click.IntRange(1), metavar="N", help="By default, for ten fits.")
@click.option(
    "--test-share",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="Use random splits that hold out this share, in place of folds.",
)
@run_options
@reading_options
def compare(data: tuple[Path, ...], methods: list[str], task: Any, **options: Any) -> None:
    """Compare methods on the same splits of one or more files."""
    from featsift.assess import tournament
    from featsift.assess.tasks import Stopped
    from featsift.cli import show
    from featsift.report.comparison import FILES, comparison_files
    from featsift.report.folder import OutputFolder
    from featsift.report.run import RunOptions
    from featsift.runtime.progress import watch

    reading, run = take_reading(options), take(options, RunOptions)
    sizes = {"n_features_to_select": options["size"], "max_features": options["max_size"]}
    selectors = {name: make_selector(name, **sizes) for name in methods}
    are_stems_distinct = len({path.stem for path in data}) == len(set(data))
    datasets, kept = {}, set()
    for path in data:
        table = read(path, reading, run.jobs)
        name = path.stem if are_stems_distinct else str(path)
        datasets[name] = check_table(table, task)
        show.understanding(table, datasets[name], name)
        kept.add(tuple(table.keep))
    if len(kept) > 1:
        raise InputError("The files spell the features of --keep differently. Rename them alike.")
    for selector in selectors.values():
        selector.set_params(keep=list(next(iter(kept))) or None)
    folder = OutputFolder.claim(run.out, Path("featsift-comparison"), FILES, run.overwrite)
    try:
        with watch(time_limit=run.time_limit) as state:
            found = tournament.compare(
                selectors,
                datasets,
                model=options["model"],
                n_folds=options["folds"],
                n_repeats=options["repeats"],
                test_share=options["test_share"],
                random_state=options["seed"],
                n_jobs=run.jobs,
                checkpoint=folder.checkpoint,
                scheduler=run.scheduler,
            )
    except Stopped as stop:
        click.echo(f"{stop} Run the same command to go on from there.", err=True)
        raise click.exceptions.Exit(INTERRUPTED if state.interrupted.is_set() else 1) from stop
    command = click.get_current_context().meta["command"]
    folder.save(comparison_files(found, command, options["seed"]), is_partial=False)
    show.comparison(found, folder.path)
