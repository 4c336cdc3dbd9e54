"""The formats that a library reads whole: DataFrames, Parquet, Feather, h5ad and svmlight."""

import io
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from featsift.data.limits import check_size
from featsift.errors import InputError, listed, option, require
from featsift.io.formats.annotation import describe
from featsift.io.formats.grid import Grid, Spellings
from featsift.io.formats.source import Lines, Options, Source
from featsift.io.names import locate_one

# The most in one read of Parquet. Whole, Arrow's table and pandas' would each be a copy.
_CELLS, _COLUMNS = 1_000_000, 1_000


def read_frame(frame: pd.DataFrame) -> Source:
    """A table in memory, with samples as rows. An index that is not numbers holds their ids."""
    is_counter = not frame.index.name and pd.api.types.is_integer_dtype(frame.index)
    return Source(Grid.of_frame(frame if is_counter else frame.reset_index()), "columns")


def read_feather(path: Path, options: Options) -> Source:
    feather = require("pyarrow.feather", extra="formats", purpose="Reading Feather")
    return Source(read_frame(feather.read_table(path).to_pandas(integer_object_nulls=True)).grid)


def read_parquet(path: Path, options: Options) -> Source:
    parquet = require("pyarrow.parquet", extra="formats", purpose="Reading Parquet")
    from pyarrow import types

    pd.io.parquet.get_engine("pyarrow")  # This teaches Arrow the types that only pandas has.
    # The default limits refuse the metadata of very wide files.
    limits = dict.fromkeys(["thrift_string_size_limit", "thrift_container_size_limit"], 2**31 - 1)
    with path.open("rb") as stream:
        file = parquet.ParquetFile(stream, **limits)
        n_rows, schema = file.metadata.num_rows, file.schema_arrow
        check_size((n_rows, len(schema)))
        # Arrow reads by name, so it must read all at once if a name could be mistaken.
        if len(set(schema.names)) < len(schema) or any(map(types.is_nested, schema.types)):
            return Source(read_frame(file.read().to_pandas(integer_object_nulls=True)).grid)
        # pandas' index is stored last, or as a mere range, which is worth reading if it is named.
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        ranges = [one for one in index if isinstance(one, dict) and one["name"]]
        names = sorted(schema.names, key=lambda name: name not in index)
        header = [re.sub(r"__index_level_\d+__", "", name).strip() for name in names]
        numbers, spellings = np.empty((n_rows, len(ranges + names)), order="F"), Spellings()
        for one in ranges:
            header.insert(0, str(one["name"]))
            numbers[:, 0] = one["start"] + one["step"] * np.arange(n_rows)
        step = min(_CELLS // max(n_rows, 1) + 1, _COLUMNS)
        for start in range(0, len(names), step):
            part = file.read(names[start : start + step], use_threads=False)
            for place, column in enumerate(part.columns, len(ranges) + start):
                is_whole = types.is_integer(column.type) and not column.null_count
                is_plain = is_whole or types.is_floating(column.type)
                cells = (
                    column.to_numpy() if is_plain else column.to_pandas(integer_object_nulls=True)
                )
                numbers[:, place] = spellings.read_column(cells, place)
    grid = spellings.to_grid(header, numbers)
    grid.declared = frozenset(one.name.strip() for one in schema if types.is_dictionary(one.type))
    return Source(grid)


def read_h5ad(path: Path, options: Options) -> Source:
    with require("h5py", extra="formats", purpose="Reading h5ad").File(path) as file:
        if (X := file.get("X")) is not None:
            is_sparse = "shape" in X.attrs
            check_size(X.attrs["shape"] if is_sparse else X.shape, is_sparse=is_sparse)
        if "obs" not in file:
            raise InputError(
                f"It is an HDF5 file of {listed(file)}, but not h5ad. Scanpy can read those of "
                "10x Genomics and Loom, and save them as h5ad."
            )
    with warnings.catch_warnings(action="ignore"):  # Repeated names are told apart later.
        data = require("anndata", extra="formats", purpose="Reading h5ad").read_h5ad(path)
    matrices = {"X": data.X, **data.layers, "raw": data.raw and data.raw.X}
    names = [name for name, matrix in matrices.items() if name and matrix is not None]
    layer = names[locate_one(options.layer or options.layout.layer or "X", names, "layer")]
    genes = (data.raw if layer == "raw" else data).var
    grid = Grid.of_numbers(list(genes.index), matrices[layer])
    source = Source(grid, "columns", sample_ids=list(data.obs_names), annotations=describe(genes))
    source.sheets, source.layout.layer = [Grid.of_frame(data.obs)], layer
    # anndata makes a level of any text, even of "NA".
    source.categorical, source.sheets[0].declared = set(source.sheets[0].declared), frozenset()
    if len(names) > 1:
        source.notes.append(f"Read {layer!r}; {option('layer')} takes {listed(names)}.")
    return source


def read_svmlight(lines: Lines, options: Options) -> Source:
    from sklearn.datasets import load_svmlight_file

    stream = io.BytesIO("\n".join(text for _, text in lines).encode())
    # Features are named by the index as written, so names agree from one file to the next.
    X, y, queries = load_svmlight_file(stream, zero_based=True, query_id=True)
    expected = [int(name[1:]) for name in options.expected_features if re.fullmatch(r"x\d+", name)]
    width = max(X.shape[1], max(expected, default=0) + 1)
    check_size((len(y), width - 1), is_sparse=True)
    X.resize(len(y), width)
    first = 0 if 0 in expected or 0 in X.indices else 1
    grid = Grid.of_numbers([f"x{j}" for j in range(first, width)], X[:, first:])
    sheet = pd.DataFrame({"label": y} | ({"qid": queries} if len(queries) else {}))
    return Source(grid, "columns", sheets=[Grid.of_frame(sheet)], target="label")
