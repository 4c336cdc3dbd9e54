"""The generated tables of scale.py, in memory and as files."""

import gzip
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import io, sparse

SHAPES = ["30x20", "100x2000", "200x50000", "200x500000", "2000x5000", "50000x100", "sparse"]
TARGETS = {"2": 2, "20": 20, "regression": 0}
FORMATS = ["csv", "csv.gz", "gct", "geo", "parquet", "mat", "svm", "h5ad", "arff", "xlsx"]
# These say themselves which column is the outcome.
SELF_LABELLED = {"mat", "svm"}

_SPARSE_SHAPE, _DENSITY, _N_DENSE_COLUMNS = (5_000, 50_000), 0.005, 10
_EXCEL_COLUMNS = 16_384


class Recipe(NamedTuple):
    shape: str
    target: str
    gaps: str

    @property
    def size(self):
        return _SPARSE_SHAPE if self.shape == "sparse" else tuple(map(int, self.shape.split("x")))

    @property
    def allowed_megabytes(self):
        """4 times the float32 matrix, or a sparse one's stored size, plus 500 MB."""
        bytes_per_cell = 8 * _DENSITY if self.shape == "sparse" else 4
        return 4 * bytes_per_cell * np.prod(self.size) / 1e6 + 500

    def fits_in(self, kind):
        if self.shape == "sparse":
            return kind in {"mat", "svm", "h5ad"}
        if kind == "svm":  # Nobody keeps a large dense table in it.
            return np.prod(self.size) <= 10**6
        return kind != "xlsx" or self.size[1] < _EXCEL_COLUMNS


def make_table(recipe):
    """Normal noise. The outcome is five columns' sum plus two more's product. Gaps are 2%."""
    rng, is_sparse = np.random.default_rng(0), recipe.shape == "sparse"
    if is_sparse:
        X = sparse.random_array(recipe.size, density=_DENSITY, dtype=np.float32, random_state=rng)
        signal = rng.standard_normal((X.shape[0], _N_DENSE_COLUMNS), dtype=np.float32)
        X = sparse.hstack([sparse.csc_array(signal), X.tocsc()[:, _N_DENSE_COLUMNS:]], "csr")
    else:
        signal = X = rng.standard_normal(recipe.size, dtype=np.float32)
    y = signal[:, :5].sum(axis=1) + signal[:, 5] * signal[:, 6] + rng.normal(0, 0.5, len(signal))
    if n_classes := min(TARGETS[recipe.target], len(y) // 5):
        y = np.argsort(np.argsort(y)) * n_classes // len(y)
    if recipe.gaps == "yes":
        cells = X.data if is_sparse else X.ravel()
        cells[rng.integers(len(cells), size=len(cells) // 50)] = np.nan
    return X, y


def write_table(path, kind, recipe):
    """The outcome is called y."""
    X, y = make_table(recipe)
    genes = [f"g{column}" for column in range(X.shape[1])]
    if kind == "svm":
        with path.open("w") as file:
            for outcome, row in zip(y, sparse.csr_matrix(X), strict=True):
                print(outcome, *map("{}:{:.5g}".format, row.indices + 1, row.data), file=file)
    elif kind == "mat":
        io.savemat(path, {"X": X, "Y": y[:, None]}, appendmat=False)
    elif kind == "h5ad":
        import anndata

        anndata.AnnData(X, obs={"y": y}).write_h5ad(path)
    elif kind == "parquet":
        pd.DataFrame(X, columns=genes).assign(y=y).to_parquet(path)
    elif kind == "xlsx":
        pd.DataFrame(X, columns=genes).assign(y=y).to_excel(path, index=False)
    else:
        with gzip.open(path, "wt", compresslevel=1) if kind == "csv.gz" else path.open("w") as file:
            lines = _by_gene if kind in {"gct", "geo"} else _by_sample
            file.writelines(f"{line}\n" for line in lines(kind, X, y, genes))


def _numbers(rows, separator):
    template = separator.join(["%.5g"] * rows.shape[1])
    return (template % tuple(row.tolist()) for row in rows)


def _by_sample(kind, X, y, genes):
    if kind == "arff":
        yield from ["@relation r", *(f"@attribute {n} numeric" for n in [*genes, "y"]), "@data"]
    else:
        yield ",".join([*genes, "y"])
    missing = "?" if kind == "arff" else "NA"
    for line, outcome in zip(_numbers(X, ","), y, strict=True):
        yield f"{line.replace('nan', missing)},{outcome}"


def _by_gene(kind, X, y, genes):
    samples = "\t".join(f"GSM{row}" for row in range(len(y)))
    if kind == "gct":
        yield from ["#1.3", f"{len(genes)}\t{len(y)}\t0\t1", f"id\t{samples}"]
        yield "\t".join(["y", *map(str, y)])
    else:
        yield f"!Sample_geo_accession\t{samples}"
        yield "\t".join(["!Sample_characteristics_ch1", *(f"y: {outcome}" for outcome in y)])
        yield from ["!series_matrix_table_begin", f"ID_REF\t{samples}"]
    yield from map("\t".join, zip(genes, _numbers(X.T, "\t"), strict=True))
    if kind == "geo":
        yield "!series_matrix_table_end"
