"""Parquet, read some columns at a time. Whole, Arrow's table and pandas' would each be a copy."""

from itertools import compress
from typing import IO

import numpy as np
import pandas as pd

from featsift.data.limits import check_size
from featsift.data.readers.grid import Spellings
from featsift.data.readers.source import Options, Source
from featsift.errors import require

_CELLS_PER_READ, _COLUMNS_PER_READ = 1_000_000, 1_000


def read_parquet(stream: IO[bytes], options: Options) -> Source:
    arrow = require("pyarrow", extra="formats", purpose="Reading Parquet")
    from pyarrow.parquet import ParquetFile

    limit = 2**31 - 1  # The default limits refuse the metadata of very wide files.
    file = ParquetFile(stream, thrift_string_size_limit=limit, thrift_container_size_limit=limit)
    n_rows, schema = file.metadata.num_rows, file.schema_arrow
    check_size((n_rows, len(schema)))
    stored_index = (schema.pandas_metadata or {}).get("index_columns", [])
    kinds = {f.name: f.type for f in schema if f.name not in stored_index}
    is_plain = arrow.types.is_floating, arrow.types.is_integer
    plain = {name: None for name, kind in kinds.items() if any(test(kind) for test in is_plain)}
    other_names = [name for name in kinds if name not in plain]
    others = file.read(other_names, use_pandas_metadata=True).to_pandas()
    index = others.index.to_frame()
    if not others.index.name and isinstance(others.index, pd.RangeIndex):
        index = index.iloc[:, :0]
    header = [*(str(name or "") for name in others.index.names[: index.shape[1]]), *kinds]
    places = {name: place for place, name in enumerate(kinds, index.shape[1])}

    numbers, spellings = np.empty((n_rows, len(header)), order="F"), Spellings()
    columns = [column for frame in (index, others) for _, column in frame.items()]
    where = [*range(index.shape[1]), *(places[name] for name in other_names)]
    for place, column in zip(where, columns, strict=True):
        numbers[:, place] = spellings.read_column(column, place)
    names, step = list(plain), min(_CELLS_PER_READ // max(n_rows, 1) + 1, _COLUMNS_PER_READ)
    for start in range(0, len(names), step):
        part = file.read(names[start : start + step], use_threads=False)
        for name, column in zip(part.column_names, part.columns, strict=True):
            numbers[:, places[name]] = column.to_numpy()
    header = [name.strip() for name in header]
    is_category = (column.dtype.name == "category" for column in columns)
    categorical = {header[place] for place in compress(where, is_category)}
    return Source(spellings.to_grid(header, numbers), categorical=categorical)
