"""The formats of machine learning, each read by its library: .mat, h5ad, ARFF and svmlight."""

import io
import re
import warnings
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.data.limits import check_size
from featsift.errors import InputError, listed, option, require
from featsift.io.formats.annotation import describe
from featsift.io.formats.grid import Grid, Spellings
from featsift.io.formats.source import Lines, Options, Source
from featsift.io.names import locate_one, numbered


def read_mat(stream: IO[bytes], options: Options) -> Source:
    from scipy.io import loadmat, matlab, whosmat

    if matlab.matfile_version(stream)[0] == 2:
        h5py = require("h5py", extra="formats", purpose="Reading MATLAB 7.3 files")
        with h5py.File(stream) as file:
            check_size(getattr(file.get("X"), "shape", ())[::-1])
            variables = {name: file[name][()].T for name in ("X", "Y") if name in file}
    else:
        for name, shape, kind in whosmat(stream):
            check_size(shape if name == "X" else (), is_sparse=kind == "sparse")
        variables = loadmat(stream, variable_names=["X", "Y"])
    if "X" not in variables:
        raise InputError("It needs a matrix X of samples by features, and their outcome Y.")
    X = variables["X"]
    source = Source(Grid.of_numbers(numbered(X.shape[1]), X), "columns")
    if "Y" in variables:
        y = variables["Y"].ravel()
        if len(y) != X.shape[0]:
            raise InputError(f"X has {X.shape[0]:,} rows but Y has {len(y):,} values.")
        labels = np.concatenate(y) if y.dtype == object else y  # a cell array of text
        source.sheets, source.target = [Grid.of_frame(pd.DataFrame({"Y": labels}))], "Y"
    return source


def read_h5ad(stream: IO[bytes], options: Options) -> Source:
    anndata = require("anndata", extra="formats", purpose="Reading h5ad")
    with require("h5py", extra="formats", purpose="Reading h5ad").File(stream) as file:
        if (X := file.get("X")) is not None:
            is_sparse = "shape" in X.attrs
            check_size(X.attrs["shape"] if is_sparse else X.shape, is_sparse=is_sparse)
    with warnings.catch_warnings(action="ignore"):  # Repeated names are told apart later.
        data = anndata.read_h5ad(stream.name)
    matrices = {"X": data.X, **data.layers, "raw": data.raw and data.raw.X}
    names = [name for name, matrix in matrices.items() if name and matrix is not None]
    layer = names[locate_one(options.layer or "X", names, "layer")]
    genes = (data.raw if layer == "raw" else data).var
    return Source(
        Grid.of_numbers(list(genes.index), matrices[layer]),
        "columns",
        sample_ids=list(data.obs_names),
        sheets=[Grid.of_frame(data.obs)],
        annotations=describe(genes),
        categorical={
            str(name) for name, kind in data.obs.dtypes.items() if kind.name == "category"
        },
        notes=[f"Read {layer!r}; {option('layer')} takes {listed(names)}."] * (len(names) > 1),
    )


def read_arff(lines: Lines, options: Options) -> Source:
    arff = require("arff", extra="formats", purpose="Reading ARFF")
    texts = (text for _, text in lines if text.strip() and not text.lstrip().startswith("%"))
    opening: list[str] = []
    for text in texts:
        opening.append(text)
        if not text.lstrip().startswith("@"):
            break
    is_sparse = opening[-1].lstrip().startswith("{")
    spellings = Spellings()

    def numbers(rows: Iterator[Any]) -> Iterator[Any]:
        for i, row in enumerate(rows):
            cells = [row.get(j, omitted[j]) if is_sparse else row[j] for j in omitted]
            values = spellings.read([cell or "" for cell in cells], i, list(omitted))
            for j, value in zip(omitted, values, strict=True):
                row[j] = value
            yield row

    try:
        layout = arff.LOD_GEN if is_sparse else arff.DENSE_GEN
        content = arff.load(chain(opening, texts), return_type=layout)
        header = [name for name, _ in content["attributes"]]
        # A sparse row omits a nominal attribute that has its first value.
        omitted = {
            j: kind[0] if isinstance(kind, list) else ""
            for j, (_, kind) in enumerate(content["attributes"])
            if kind not in ("NUMERIC", "REAL", "INTEGER", ["0", "1"])
        }
        rows = numbers(content["data"])
        if is_sparse:
            matrix = _stack_sparse(list(rows), len(header))
        else:
            matrix = np.fromiter(rows, dtype=(float, (len(header),)))
    except arff.ArffException as error:
        raise InputError(
            f"It is not valid ARFF ({type(error).__name__}). "
            "Date attributes and row weights are not supported."
        ) from error
    grid = spellings.to_grid(header, matrix)
    return Source(grid, "columns", target=header[-1], categorical={header[j] for j in omitted})


def _stack_sparse(rows: list[dict[int, float | None]], width: int) -> sparse.csr_array:
    values = np.array([value for row in rows for value in row.values()], dtype=float)
    starts = np.cumsum([0, *map(len, rows)])
    matrix = sparse.csr_array((values, list(chain(*rows)), starts), shape=(len(rows), width))
    return matrix.sorted_indices()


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
