"""The options that say how to read a data file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_OPTIONS = [
    click.option("--samples", type=_FILE, help="Sample sheet, joined by id, or a CLS file."),
    click.option("--sample-id", metavar="COLUMN", help="The column that holds the sample ids."),
    click.option("--annotation", type=_FILE, help="Table of gene symbols and descriptions."),
    click.option(
        "--features-in",
        type=click.Choice(["rows", "columns"]),
        help="Which way round the table is, where the names do not tell.",
    ),
    click.option("--log-cpm", is_flag=True, help="Turn raw counts into log2 counts per million."),
    click.option(
        "--categorical",
        metavar="COLUMN",
        multiple=True,
        help="Read this column as categories although it holds numbers. Repeatable.",
    ),
    click.option(
        "--text-as-missing", is_flag=True, help="Read words in columns of numbers as missing."
    ),
    click.option(
        "--encoding", metavar="NAME", default="utf-8-sig", help="If not UTF-8: cp1252, utf-16, ..."
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--no-header", is_flag=True, help="The file has no names: use x1, x2, ..."),
    click.option("--worksheet", metavar="NAME", help="The sheet to read from an xlsx file."),
    click.option("--samples-worksheet", metavar="NAME", help="The same, for --samples."),
    click.option("--layer", metavar="NAME", help="The h5ad layer to read instead of X, or 'raw'."),
]


def reading_options(command: Command) -> Command:
    """Add options whose names are keywords of `featsift.read_table`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
