"""Parquet, read some columns at a time. Whole, Arrow's table and pandas' would each be a copy."""

from itertools import chain, islice
from typing import IO, Any

import numpy as np
import pandas as pd

from featsift.data.limits import check_size
from featsift.errors import require
from featsift.io.formats.grid import Spellings
from featsift.io.formats.source import Options, Source

# The most in one read.
_CELLS, _COLUMNS = 1_000_000, 1_000


def read_parquet(stream: IO[bytes], options: Options) -> Source:
    require("pyarrow", extra="formats", purpose="Reading Parquet")
    from pyarrow.parquet import ParquetFile

    pd.io.parquet.get_engine("pyarrow")  # This teaches Arrow the types that only pandas has.
    limit = 2**31 - 1  # The default limits refuse the metadata of very wide files.
    file = ParquetFile(stream, thrift_string_size_limit=limit, thrift_container_size_limit=limit)
    n_rows, schema = file.metadata.num_rows, file.schema_arrow
    check_size((n_rows, len(schema)))
    names = schema.names
    index_names = (schema.pandas_metadata or {}).get("index_columns", [])
    plain = _plain_columns(schema, index_names)
    rest = [name for name in names if name not in plain] if plain else None
    others = file.read(rest).to_pandas()

    is_counter = not others.index.name and isinstance(others.index, pd.RangeIndex)
    levels = [] if is_counter else others.index.names
    header = [*(str(level or "") for level in levels), *(n for n in names if n not in index_names)]
    columns = chain(
        (others.index.get_level_values(level).to_series() for level in range(len(levels))),
        (column for _, column in others.items()),
    )
    places = {name: at for at, name in enumerate(header) if at >= len(levels) and name in plain}
    numbers, spellings = np.empty((n_rows, len(header)), order="F"), Spellings()
    categorical = set()
    for at, column in zip(
        np.setdiff1d(range(len(header)), [*places.values()]), columns, strict=True
    ):
        numbers[:, at] = spellings.read_column(column, at)
        if column.dtype.name == "category":
            categorical.add(header[at].strip())
    waiting = iter(places)
    while part := list(islice(waiting, min(_CELLS // max(n_rows, 1) + 1, _COLUMNS))):
        for name, column in zip(part, file.read(part, use_threads=False).columns, strict=True):
            numbers[:, places[name]] = column.to_numpy()
    grid = spellings.to_grid([name.strip() for name in header], numbers)
    return Source(grid, categorical=categorical)


def _plain_columns(schema: Any, index_names: list[Any]) -> set[str]:
    """The numeric columns. There are none if names, by which Arrow reads, could be mistaken."""
    from pyarrow import types

    if len(set(schema.names)) < len(schema) or any(map(types.is_nested, schema.types)):
        return set()
    numeric = (f for f in schema if types.is_floating(f.type) or types.is_integer(f.type))
    return {field.name for field in numeric if field.name not in index_names}
