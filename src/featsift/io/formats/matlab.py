"""MATLAB files: a matrix of samples by features, and vectors that describe the samples."""

import pickle
import sys
from pathlib import Path
from subprocess import PIPE, Popen
from typing import IO, Any, cast

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.data.limits import check_size
from featsift.errors import InputError, listed, option, require
from featsift.io.formats.cells import to_text
from featsift.io.formats.grid import Grid
from featsift.io.formats.source import Options, Source
from featsift.io.names import numbered
from featsift.runtime.arrays import as_dense

# A damaged file can crash SciPy's reader outright, so that gets a process of its own.
_LOAD = "import pickle,scipy.io,sys; pickle.dump(scipy.io.loadmat(sys.argv[1]),sys.stdout.buffer,5)"


def read_mat(path: Path, options: Options) -> Source:
    variables = {name: one for name, one in _load(path).items() if np.ndim(one) in (1, 2)}
    matrices = [
        n for n, one in variables.items() if one.dtype.kind in "biuf" and 1 not in one.shape
    ]
    named = [name for name in (options.layer, options.layout.layer, "X") if name in variables]
    if (options.layer and options.layer not in named) or not (named or len(matrices) == 1):
        sizes = [f"{name} {one.shape}" for name, one in variables.items()]
        raise InputError(
            f"It holds the variables {listed(sizes, 20)}. "
            f"Name the matrix of samples by features with {option('layer')}."
        )
    X = variables.pop(layer := [*named, *matrices][0])
    check_size(X.shape, is_sparse=sparse.issparse(X))
    for one in filter(sparse.issparse, [X, *variables.values()]):
        one.check_format()
    source = Source(Grid.of_numbers(numbered(X.shape[1]), X), "columns")
    source.layout.layer = layer
    vectors = {
        name: [_cell(cell) for cell in as_dense(one).ravel()]
        for name, one in variables.items()
        if max(one.shape) == np.prod(one.shape) == X.shape[0]
    }
    if "Y" in variables and "Y" not in vectors:
        raise InputError(f"{layer} has {X.shape[0]:,} rows but Y has shape {variables['Y'].shape}.")
    if vectors:
        source.sheets = [Grid.of_frame(pd.DataFrame(vectors))]
        source.target = (
            "Y" if "Y" in vectors else next(iter(vectors)) if len(vectors) == 1 else None
        )
    return source


def _cell(cell: Any) -> str:
    """An element of a vector or of a cell array, as text."""
    parts = np.ravel(cell).tolist()
    return " ".join(part if isinstance(part, str) else to_text(part) for part in parts)


def _load(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        is_hdf5 = file.read(10) == b"MATLAB 7.3"
    if is_hdf5:
        with require("h5py", extra="formats", purpose="Reading MATLAB 7.3").File(path) as file:
            return {name: _from_hdf5(item) for name, item in file.items() if name[0] != "#"}
    command = [sys.executable, "-PWignore", "-c", _LOAD, str(path)]
    with Popen(command, stdout=PIPE, stderr=PIPE) as child:
        try:
            variables = pickle.load(cast(IO[bytes], child.stdout))
        except (EOFError, pickle.UnpicklingError):
            said = child.communicate()[1].decode(errors="replace").strip().rpartition("\n")[2]
            raise ValueError(f"it is damaged or cut off ({said or 'the reader crashed'})") from None
    return {name: one for name, one in variables.items() if name[0] != "_"}


def _from_hdf5(item: Any) -> Any:
    """A variable of version 7.3, as SciPy gives those of earlier versions. A struct is None."""
    if "MATLAB_sparse" in item.attrs:
        shape = int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1
        return sparse.csc_array(tuple(item[key][()] for key in ("data", "ir", "jc")), shape=shape)
    if item.attrs.get("MATLAB_empty") or not hasattr(item, "shape"):
        return None if not hasattr(item, "shape") else np.empty(0)
    check_size(item.shape[::-1])
    values = item[()].T
    if item.attrs.get("MATLAB_class") in (b"char", "char"):
        return np.array(["".join(map(chr, row)) for row in values])
    if values.dtype == object:  # A cell array refers to its cells.
        return np.frompyfunc(lambda cell: _from_hdf5(item.file[cell]), 1, 1)(values)
    return values
