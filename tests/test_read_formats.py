import datetime
import gzip

import numpy as np
import pandas as pd
import pyarrow
import pytest
from pyarrow import parquet
from scipy import io, sparse

from featsift.errors import InputError
from featsift.io import read_table

X = np.array([[1, 0, 250], [0, 5, 6], [7, 8, 0], [2, 0, 4]])
IDS, GENES, LABELS = ["S1", "S2", "S3", "S4"], ["g1", "g2", "g3"], ["b", "a", "b", "a"]
FRAME = pd.DataFrame(X, IDS, GENES).assign(outcome=LABELS)
ROWS = ["1\t0\t7\t2", "0\t5\t8\t0", "250\t6\t0\t4"]


def gene_rows(facts=""):
    return "".join(f"{gene}\t{facts}{row}\n" for gene, row in zip(GENES, ROWS, strict=True))


HEADER = "\t".join(IDS) + "\n"
GEO = (
    '!Series_title\t"A study"\n!Series_summary\t"broken\rline"\n\n'
    '!Sample_title\t"w"\t"x"\t"y"\t"z"\n!Sample_geo_accession\t"S1"\t"S2"\t"S3"\t"S4"\n'
    '!Sample_characteristics_ch1\t"outcome: b"\t"age: 2"\t"outcome: b"\t"outcome: \ra"\n'
    '!Sample_characteristics_ch1\t"age: 1"\t"outcome: a"\t""\t"age: 4"\n'
    f'!series_matrix_table_begin\n"ID_REF"\t{HEADER}{gene_rows()}!series_matrix_table_end\n'
)
GCT = f"#1.2\n3\t4\nName\tDescription\t{HEADER}" + gene_rows("a gene\t")
GCT_3 = (
    f"#1.3\n3\t4\t1\t2\nid\tpr_gene_id\t{HEADER}outcome\t-666\tb\ta\tb\ta\n"
    "dose\t-666\t1\t-666\t3\t4\n" + gene_rows("5720\t")
)
FEATURE_COUNTS = (
    '# Program:featureCounts v2; Command:"featureCounts" "-a" "x.gtf"\n'
    "Geneid\tChr\tStart\tEnd\tStrand\tLength\tgene_name\t"
    + "\t".join(f"bam/{name}.bam" for name in IDS)
    + "\n"
    + gene_rows("1;1\t5;9\t7;12\t+;+\t900\tMYC\t")
)
ARFF_HEAD = (
    "% A comment\n@RELATION r\n@attribute g1 numeric\n@attribute 'g2' real\n"
    "@attribute g3 integer\n@attribute outcome {b,a}\n\n@data\n"
)
TEXTS = {
    "csv": FRAME.to_csv(),
    "geo": GEO,
    "gct": GCT,
    "gct 1.3": GCT_3,
    "featureCounts": FEATURE_COUNTS,
    "arff": ARFF_HEAD + FRAME.to_csv(index=False, header=False),
    "sparse arff": ARFF_HEAD + "{0 1,2 250}\n{1 5,2 6,3 a}\n{0 7,1 8}\n{0 2,2 4,3 a}\n",
    "svmlight": "# made up\n1 1:1 3:250\n-1 2:5 3:6\n1 1:7 2:8\n-1 1:2 3:4\n",
}


def write_xlsx(path):
    with path.open("wb") as file, pd.ExcelWriter(file, "openpyxl") as book:
        pd.DataFrame([["Read me"]]).to_excel(book, sheet_name="Notes", header=False, index=False)
        FRAME.to_excel(book, sheet_name="Data", startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "A title"


def write_mat_73(path):
    h5py = pytest.importorskip("h5py")  # It is late to have wheels for a new Python.
    with h5py.File(path, "w", userblock_size=512) as file:
        file["X"], file["Y"] = X.T, [[1.0, -1, 1, -1]]
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def write_h5ad(path):
    anndata = pytest.importorskip("anndata")
    # Objects, because not every version of anndata writes pandas' own strings.
    ids, genes = pd.Index(IDS, dtype=object), pd.Index(GENES, dtype=object)
    obs = pd.DataFrame({"outcome": LABELS}, ids, dtype=object).assign(age=[1, 2, 3, 4])
    var = pd.DataFrame({"gene_symbols": ["A", "B", "C"]}, genes, dtype=object)
    data = anndata.AnnData(sparse.csr_matrix(X), obs, var, layers={"doubled": 2.0 * X})
    data.raw = data[:, 1:].copy()
    data.write_h5ad(path)


WRITERS = {
    "xlsx": write_xlsx,
    "parquet": FRAME.to_parquet,
    "mat": lambda path: io.savemat(path, {"X": X.astype("uint8"), "Y": [[1], [-1], [1], [-1]]}),
    "mat 7.3": write_mat_73,
    "h5ad": write_h5ad,
}
NAMELESS = {"mat", "mat 7.3", "svmlight"}


@pytest.fixture
def save(tmp_path):
    def save(content, name="data"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def sample(tmp_path, save):
    """Write the same data in a format, and return the arguments that read it."""

    def sample(kind):
        path = tmp_path / "data"
        WRITERS[kind](path) if kind in WRITERS else save(TEXTS[kind])
        if kind == "gct":
            return {"path": path, "samples": save("4 2 1\n# b a\n0 1 0 1\n", "cls")}
        if kind in NAMELESS or "arff" in kind:
            return {"path": path}
        sheet = save(FRAME[["outcome"]][::-1].to_csv(), "sheet") if "Counts" in kind else None
        return {"path": path, "target": "outcome", "samples": sheet}

    return sample


def dense(table):
    return table.X.toarray() if sparse.issparse(table.X) else table.X.to_numpy()


@pytest.mark.parametrize("kind", [*TEXTS, *WRITERS])
def test_every_format_gives_the_same_data(sample, kind):
    table = read_table(**sample(kind))
    np.testing.assert_array_equal(dense(table), X)
    assert dense(table).dtype.kind == "f"
    assert sparse.issparse(table.X) == (kind in {"sparse arff", "svmlight", "h5ad"})
    assert table.y.tolist() == ([1, -1, 1, -1] if kind in NAMELESS else LABELS)
    assert table.feature_names == (["x1", "x2", "x3"] if kind in NAMELESS else GENES)
    assert table.sample_ids == (list("1234") if kind in NAMELESS or "arff" in kind else IDS)


@pytest.mark.parametrize("kind", TEXTS)
def test_text_formats_may_be_gzipped_and_saved_on_windows(sample, save, kind):
    arguments = sample(kind)
    save(gzip.compress(TEXTS[kind].replace("\n", "\r\n").encode("utf-8-sig")))
    np.testing.assert_array_equal(dense(read_table(**arguments)), X)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GEO.replace(gene_rows(), ""), "table is empty.*samples="),
        (GEO.replace("!series_matrix_table_end\n", ""), "cut off"),
        (GCT.replace("3\t4", "5\t4", 1), "declares 5 rows and 4 samples but holds 3 and 4"),
        (TEXTS["arff"] + "1,2,3,a,{5}\n", "weights"),
        ("Status\ta.bam\nAssigned\t5\n", "summary of featureCounts"),
        ("1 1:1 2000000000:1\n", "the limit is"),
        ("#1.2\n9000000\t9000\nName\tDescription\tS1\n", "the limit is"),
        pytest.param(("a" + "," * 10_000_001 + "\n") * 2, "the limit is", id="wide"),
        (b"\xd0\xcf\x11\xe0", "starts as a workbook"),
    ],
)
def test_refusals_name_the_cause(save, content, message):
    with pytest.raises(InputError, match=message):
        read_table(save(content), target="outcome")


def test_geo_characteristics_are_read_by_key_and_can_serve_as_a_sheet(sample, save):
    table = read_table(**sample("geo"), keep=["age"])
    np.testing.assert_array_equal(table.X["age"], [1, 2, np.nan, 4])
    counts = save("gene,z,y,x,w\ng,1,2,3,4\n", "counts")
    table = read_table(counts, samples=save(GEO.replace(gene_rows(), "")), target="outcome")
    assert table.y.tolist() == LABELS[::-1]


def test_formats_carry_their_annotations(sample):
    assert set(read_table(**sample("gct")).annotations["description"]) == {"a gene"}
    assert set(read_table(**sample("featureCounts")).annotations["symbol"]) == {"MYC"}
    assert read_table(**sample("h5ad")).annotations["symbol"].tolist() == ["A", "B", "C"]
    assert read_table(**sample("gct 1.3"), keep=["dose"]).X["dose"].isna().sum() == 1


@pytest.mark.parametrize(
    ("cls", "labels", "note"),
    [
        ("4 2 1\n#a b\nb a b a", LABELS, "b is b, a is a."),
        ("4 2 1\n# b a\n1 0 1 0", LABELS, "1 is b, 0 is a. They are paired by first appearance"),
        ("#numeric\n#dose\n0.5 1 2 4", [0.5, 1, 2, 4], ""),
    ],
)
def test_cls_says_which_label_is_which_class(save, cls, labels, note):
    table = read_table(save(GCT), samples=save(cls, "cls"))
    assert table.y.tolist() == labels
    assert note in " ".join(table.notes)


def test_cls_counts_are_checked(save):
    for cls, message in ("3 2 1\n# a b\n0 1 0", "3 labels"), ("4 2 1\n# a b\n0 1 0", "declares 4"):
        with pytest.raises(InputError, match=message):
            read_table(save(GCT), samples=save(cls, "cls"))


def test_a_workbook_may_hold_the_matrix_and_its_sheet(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        genes = [datetime.datetime(2024, 3, 1), "g2", "g3"]
        pd.DataFrame(X.T / 8, genes, IDS).to_excel(book, sheet_name="Genes")
        FRAME[["outcome"]].to_excel(book, sheet_name="Samples")
    arguments = {"samples": path, "target": "outcome"}
    with pytest.raises(InputError, match=r"'Genes', 'Samples'.*worksheet="):
        read_table(path, **arguments)
    table = read_table(path, worksheet="genes", samples_worksheet="Samples", **arguments)
    np.testing.assert_array_equal(table.X, X / 8)
    assert "Excel seems to have turned 1 name" in table.notes[-1]


@pytest.mark.parametrize(
    "index",
    [
        None,
        pd.Index(IDS, name="id"),
        pd.Index([7001, 9002, 8003, 3004]),
        pd.RangeIndex(50, 54, name="id"),
    ],
)
def test_parquet_columns_of_every_kind_keep_their_places(tmp_path, monkeypatch, index):
    monkeypatch.setattr("featsift.io.formats.libraries._COLUMNS", 2)
    columns = {
        "a": np.float32([1.5, 2, np.nan, 4]),
        "grade": pd.Categorical(["1", "2", "1", None]),
        "a.b": pd.array([5, None, 7, 9], "Int64"),
        "sex": ["m", "f", "f", "m"],
        "c": np.uint8([3, 1, 4, 1]),
    }
    frame = pd.DataFrame(columns, index)
    frame.assign(y=[1, 0, 1, 0]).to_parquet(tmp_path / "data")
    table = read_table(tmp_path / "data", target="y")
    assert table.feature_names == list(columns)
    assert table.sample_ids == [str(name) for name in (range(1, 5) if index is None else index)]
    numeric = ["a", "a.b", "c"]
    np.testing.assert_array_equal(table.X[numeric], frame[numeric].astype(float))
    assert table.X["grade"].cat.codes.tolist() == [0, 1, 0, -1]
    assert table.X["sex"].tolist() == columns["sex"]


def test_parquet_columns_of_one_name_both_stay(tmp_path):
    columns = [[0.5, 1.5, 0.1], [9.5, 3.5, 4.2], list("aba")]
    parquet.write_table(pyarrow.table(columns, names=["g", "g", "y"]), tmp_path / "data")
    table = read_table(tmp_path / "data", target="y")
    assert table.X.to_dict("list") == {"g": columns[0], "g (2)": columns[1]}


def test_workbook_with_errors_and_a_note_beside_it(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        FRAME.to_excel(book, sheet_name="Data")
        book.sheets["Data"]["B2"], book.sheets["Data"]["H4"] = "#SPILL!", "check this"
    table = read_table(tmp_path / "book.xlsx", target="outcome")
    np.testing.assert_array_equal(table.X, np.where(X == 1, np.nan, X))


def test_declared_size_is_refused_before_the_matrix_is_made(tmp_path):
    io.savemat(tmp_path / "tall.mat", {"X": sparse.csc_array((2_000_000_000, 1))})
    with pytest.raises(InputError, match="2,000,000,000 rows"):
        read_table(tmp_path / "tall.mat")
    with pytest.importorskip("h5py").File(tmp_path / "huge.h5ad", "w") as file:
        file.create_dataset("X", (10**6, 10**6), "f4", chunks=True)
    with pytest.raises(InputError, match="unless it is sparse"):
        read_table(tmp_path / "huge.h5ad", target="y")


def test_h5ad_layers_and_sparse_counts(sample):
    np.testing.assert_array_equal(read_table(**sample("h5ad"), layer="doubled").X, 2 * X)
    assert read_table(**sample("h5ad"), layer="raw").feature_names == ["g2", "g3"]
    table = read_table(**sample("h5ad"), log_cpm=True, keep=["age"])
    expected = np.log2(1 + 1e6 * X / X.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(table.X.toarray(), np.c_[expected, 1:5])


def test_svmlight_names_agree_between_files(save):
    table = read_table(save("1 qid:3 2:5\n0 qid:4 1:1\n"), expected_features=["x4"], group="qid")
    assert table.feature_names == ["x1", "x2", "x3", "x4"]
    assert table.groups.tolist() == ["3", "4"]
    assert read_table(save("1 0:5 1:1\n")).feature_names == ["x0", "x1"]


def test_arff_nominals_are_categories_and_the_last_may_be_a_feature(save):
    path = save("@relation r\n@attribute a {1,2,3}\n@attribute b real\n@data\n3,?\n?,2\n")
    table = read_table(path, target_optional=True, expected_features=["a", "b"])
    assert table.y is None
    assert table.X["a"].cat.codes.tolist() == [0, -1]
    np.testing.assert_array_equal(table.X["b"], [np.nan, 2])


def attempt(arguments):
    """Return the table, or None if it is refused in one line."""
    try:
        return read_table(**arguments)
    except InputError as error:
        message = str(error)
    assert "\n" not in message
    return None


@pytest.mark.parametrize("kind", [*TEXTS, *WRITERS])
def test_a_cut_off_file_is_never_silently_misread(sample, save, kind):
    arguments = sample(kind)
    content = arguments["path"].read_bytes()
    for end in np.unique(np.linspace(0, len(content) - 1, 2 if kind == "mat" else 40).astype(int)):
        save(content[:end])
        table = attempt(arguments)
        if table is not None and "cut off" not in str(table.notes):
            np.testing.assert_array_equal(dense(table), X[: len(table.y), : table.X.shape[1]])
            # A format that declares no size cannot show a cut at the end of a line.
            sizeless = {"csv", "arff", "sparse arff", "featureCounts", "svmlight"}
            assert table.X.shape == X.shape or (kind in sizeless and content[:end].endswith(b"\n"))


@pytest.mark.parametrize("kind", TEXTS)
def test_a_damaged_file_never_gives_a_traceback(sample, save, kind):
    arguments = sample(kind)
    rng = np.random.default_rng(0)
    pieces = [b"", b"\t", b",", b'"', b"\n", b"\0", b"\xff", b"#", b"9", b"x", b" ", b"{", b":"]
    n_refused = 0
    for _ in range(60):
        content = bytearray(TEXTS[kind].encode())
        for start in rng.integers(len(content), size=2):
            content[start : start + rng.integers(4)] = pieces[rng.integers(len(pieces))]
        save(bytes(content))
        if (table := attempt(arguments)) is None:
            n_refused += 1
        else:
            assert table.X.shape == (len(table.y), len(set(table.feature_names)))
    assert 0 < n_refused < 60
