"""What the reader of one format is given, and what it hands back."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import pandas as pd

from featsift.io.formats.grid import Grid, Positions
from featsift.io.names import locate, locate_one
from featsift.runtime.records import Record

Lines = Iterator[tuple[int, str]]  # line number, text


class Layout(Record):
    """How a file was understood. It settles what a later file of new samples leaves open."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    n_unnamed_columns: int | None = None  # where the file had no header
    worksheet: str | None = None
    layer: str | None = None
    features_in: str | None = None
    sample_id: str | None = None
    feature_column: str | None = None  # the column that named the features
    value_column: str | None = None  # of a long table
    sample_affix: tuple[str, str] | None = None  # what marked the samples among other columns
    example_names: tuple[str, ...] = ()  # of features
    text_as_missing: bool = False
    outcome_as: str | None = None  # "text" or "pairs", if its numbers are not meant as such


@dataclass(frozen=True)
class Options:
    """How to read one file; see `read_table`."""

    encoding: str
    decimal: str | None = None
    no_header: bool = False
    worksheet: str | None = None
    layer: str | None = None
    expected_features: Collection[str] = ()
    label_names: Collection[str] = ()  # folded names of columns whose spelling matters
    all_labels: bool = False  # every column's spelling matters, as in a sample sheet
    layout: Layout = field(default_factory=Layout)  # that of the training data


@dataclass
class Source:
    """A grid with whatever its format says about it."""

    grid: Grid
    features_in: str | None = None  # "rows" or "columns", where the format fixes it
    fact_columns: int | None = None  # how many columns precede the samples, where declared
    sample_ids: list[str] = field(default_factory=list)
    sheets: list[Grid] = field(default_factory=list)  # facts about the samples, in their order
    annotations: pd.DataFrame = field(default_factory=pd.DataFrame)  # by feature position
    target: str | None = None  # the format's own outcome
    categorical: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    group: str | None = None  # the subjects, where the outcome's coding gives them
    flagged: set[int] = field(default_factory=set)  # features marked as contaminants or decoys
    layout: Layout = field(default_factory=Layout)

    def __post_init__(self) -> None:
        self.categorical |= self.grid.declared

    def names(self) -> list[str]:
        return [name for grid in [*self.sheets, self.grid] for name in grid.header]

    def resolve(self, name: str, argument: str) -> str:
        """Return the file's spelling of a name that the user gave with `argument`."""
        names = self.names()
        return names[locate(name, names, argument)[0]]

    def find(self, name: str, argument: str) -> tuple[Grid, int]:
        """Find one column, in a sheet before the data."""
        name = self.resolve(name, argument)
        grid = next(grid for grid in [*self.sheets, self.grid] if name in grid.header)
        return grid, locate_one(name, grid.header, argument)

    def keep_samples(self, rows: Positions) -> None:
        self.grid = self.grid.take(rows)
        self.sheets = [sheet.take(rows) for sheet in self.sheets]
        if self.sample_ids:
            self.sample_ids = [self.sample_ids[row] for row in rows]
